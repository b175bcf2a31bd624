"""`ipos status`."""

import json

import click

from ipos.cli.builds import show_outcome, summary
from ipos.cli.output import say
from ipos.cli.target import with_stack
from ipos.cloud import layout
from ipos.cloud.digests import read_buildings
from ipos.cloud.stack import Stack
from ipos.cloud.state import State, existing_building
from ipos.cloud.watch import current_manifest


@click.command()
@click.argument("building", required=False)
@click.option("--json", "as_json", is_flag=True, help="One JSON object per building.")
@with_stack
def status(stack: Stack, building: str | None, as_json: bool) -> None:
    """Show every building of a stack, or one with its problems."""
    states = [existing_building(stack.index, building)] if building else read_buildings(stack.index)
    for state in states:
        if as_json:
            click.echo(_as_json(stack, state, detailed=bool(building)))
        elif building:
            show_outcome(stack, state)
        else:
            say(summary(state))
    if building:
        return
    for folder in stack.uploads.folders():
        if not layout.is_building_id(folder):
            say(f"{folder}: never indexed: a building's id is {layout.BUILDING_ID_RULE}", err=True)
    if not states:
        say("No buildings yet. Add one with `ipos upload FOLDER`.", err=True)
    if stack.api_url:
        say(f"App and API: {stack.api_url}", err=True)


def _as_json(stack: Stack, state: State, *, detailed: bool) -> str:
    shown = state.model_dump(
        mode="json", include={"id", "name", "public", "position", "status", "cause", "parts"}
    )
    shown |= {"version": state.version, "photos": state.photos}
    if detailed:
        shown |= current_manifest(stack, state.id).model_dump(include={"places", "rooms", "problems"})
    return json.dumps(shown)
