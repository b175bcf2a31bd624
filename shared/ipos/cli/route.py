"""`ipos route`: spoken directions from an index, with no AWS."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from ipos.building.routes import plan_route
from ipos.building.search import parse_avoid
from ipos.building.speech import Style, Units
from ipos.cli.output import say
from ipos.index import Index


def route_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `avoid`, `style` and `units`."""
    avoid = click.option(
        "--avoid",
        multiple=True,
        metavar="WAY[:PLACE]",
        callback=lambda _context, _option, ways: parse_avoid(",".join(ways)),
        help="A way not to use, such as stairs, or only the one at a place, such as 'lift:Floor 1/Lobby'.",
    )
    style = click.option(
        "--style", type=click.Choice(get_args(Style)), default="sides", help="How turns are given."
    )
    units = click.option("--units", type=click.Choice(get_args(Units)), default="metres", help="For lengths.")
    return avoid(style(units(command)))


@click.command()
@click.argument("index", type=click.Path(path_type=Path))
@click.argument("start", metavar="FROM")
@click.argument("goal", metavar="TO")
@route_options
@click.option("--heading", type=click.IntRange(0, 360), help="Degrees clockwise from north that you face.")
@click.option("--json", "as_json", is_flag=True, help="Print the route as the HTTP API returns it.")
def route(index: Path, start: str, goal: str, as_json: bool, **options: Any) -> None:
    """Give directions from one place to another.

    TO may be a kind of place, such as toilet, for the nearest one.
    """
    found = plan_route(Index.open(index).building, start, goal, **options)
    if as_json:
        click.echo(found.model_dump_json())
        return
    say(found.speech)
    for number, step in enumerate(found.steps, 1):
        say(f"{number}. {step.speech}")
