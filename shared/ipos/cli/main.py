"""The `ipos` command: its subcommands, and the one place where errors become exit codes."""

from importlib import import_module
from typing import Any

import click

from ipos.cli.output import printable
from ipos.errors import InputError, SetupError

# Each is the command of that name in the module of that name, which is imported only when it is run.
COMMANDS = {
    "demo": "Map a synthetic building on the local stack, and query it.",
    "studio": "Map a building in your browser.",
    "index": "Index a building's folder on this machine.",
    "locate": "Say where photos were taken.",
    "track": "Follow a walk, given as photos or a video.",
    "route": "Give directions from one place to another.",
    "evaluate": "Measure an index on labelled photos.",
    "report": "Open the map report: what is recognised, and what to photograph next.",
    "reconstruct": "Make a place's 3D model.",
    "vlc": "Position by visible light.",
    "serve": "Run the stack on this machine.",
    "upload": "Publish a building's folder on a stack.",
    "undo": "Put a building back as it was before the last upload.",
    "status": "Show the buildings of a stack.",
    "reindex": "Build a stack's indexes again.",
    "keys": "Manage the access keys of private buildings.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"ipos.cli.{name}"), name) if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, SetupError, TimeoutError) as error:
            raise click.ClickException(printable(str(error))) from error
        except BrokenPipeError:
            raise  # Click ends quietly.
        except OSError as error:
            if error.strerror is None:
                raise
            source = "" if error.filename is None else f"{error.filename}: "
            raise click.ClickException(printable(f"{source}{error.strerror}")) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ipos")
def main() -> None:
    """Indoor positioning from one photo or from LED signal strengths."""
