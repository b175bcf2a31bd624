"""`ipos report`."""

import shutil
import webbrowser
from pathlib import Path
from tempfile import mkdtemp

import click

from ipos.cli.builds import follow_build, summary
from ipos.cli.output import say
from ipos.cli.target import BUILD_TIMEOUT, Target, with_target
from ipos.cloud import layout, sync
from ipos.cloud.state import existing_building
from ipos.errors import InputError, NotFound
from ipos.index import MANIFEST, REPORT, Index
from ipos.saving import replacing


@click.command()
@click.argument("source", metavar="INDEX_OR_BUILDING")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the page here instead of opening it."
)
@with_target
def report(source: str, out: Path | None, target: Target) -> None:
    """Open the map report: what is recognised, what looks alike, what to photograph next.

    Give a folder made by `ipos index`, or a stack's building: its id, or the folder that you uploaded.
    """
    if out and out.is_file() and out.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"--out {out}: that would overwrite a file; the page's name should end in .html")
    if Path(source, MANIFEST).is_file():
        page = Index.open(source).part(REPORT, Path)
        if out:
            with replacing(out) as partial:
                shutil.copyfile(page, partial)
    else:
        building = sync.id_for(Path(source)) if Path(source).is_dir() else layout.checked_id(source)
        page = out or Path(mkdtemp(prefix="ipos-report-"), f"{building}.html")  # Only this user can read it.
        _fetch(target, building, page)
    say(str(out or page))
    if not out:
        webbrowser.open(page.resolve().as_uri())


def _fetch(target: Target, building: str, page: Path) -> None:
    with target.opened() as stack:
        state = existing_building(stack.index, building)
        if state.status == "ready":  # The report comes a little after.
            state = follow_build(stack, building, BUILD_TIMEOUT, until=lambda state: state.is_complete)
        if "report" not in state.parts:
            raise NotFound(f"there is no report; {summary(state)}")
        if state.status != "ready":
            say(f"This report may be of an earlier index; {summary(state)}", err=True)
        with replacing(page) as partial:
            stack.index.download(layout.file_key(building, state.parts["report"].version, REPORT), partial)
