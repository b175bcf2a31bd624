"""`ipos undo`."""

import click

from ipos.cli.builds import follow_build, show_outcome
from ipos.cli.output import say
from ipos.cli.target import waiting_options, with_stack
from ipos.cloud import layout, transfer
from ipos.cloud.stack import Stack
from ipos.cloud.uploads import Uploads
from ipos.cloud.watch import wait_until_deleted
from ipos.errors import NotFound


@click.command()
@click.argument("building", metavar="ID")
@waiting_options
@with_stack
def undo(stack: Stack, building: str, wait: bool, timeout: int) -> None:
    """Put a building back as it was before the last `ipos upload`, finished or not.

    Your own folder stays as it is.
    """
    uploads = Uploads.list(stack.uploads, layout.checked_id(building))
    if not uploads.entries:
        raise NotFound(f"{building}: no such building")
    undone, skipped = transfer.undo(uploads)
    say(f"{building}: files put back or removed: {len(undone):,}")
    for name in skipped:
        say(f"Left as it is, since something else has changed it: {name}", err=True)
    if not Uploads.list(stack.uploads, building).stored:
        if wait:
            wait_until_deleted(stack, building, timeout)
        say(f"{building}: deleted, as that was its first upload")
    elif wait:
        show_outcome(stack, state := follow_build(stack, building, timeout))
        if state.status == "failed":
            raise SystemExit(1)
