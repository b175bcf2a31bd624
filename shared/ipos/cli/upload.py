"""`ipos upload`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from ipos.cli.builds import follow_build, send_files, show_outcome
from ipos.cli.output import say
from ipos.cli.target import waiting_options, with_stack
from ipos.cloud import layout, sync
from ipos.cloud.checks import AnotherBuilding
from ipos.cloud.plan import Plan
from ipos.cloud.stack import Stack
from ipos.cloud.uploads import Uploads
from ipos.cloud.watch import hurry, wait_until_deleted
from ipos.errors import InputError

SHOWN = 12  # lines for each kind of change


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--building", metavar="ID", help="The building's id.  [default: the folder's name]")
@click.option("--delete", is_flag=True, help="Also delete uploaded files that the folder no longer has.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before a large deletion.")
@click.option("--same-building", is_flag=True, help="It is the stored building, though their photos differ.")
@waiting_options
@with_stack
def upload(
    stack: Stack,
    folder: Path,
    building: str | None,
    delete: bool,
    dry_run: bool,
    yes: bool,
    same_building: bool,
    wait: bool,
    timeout: int,
) -> None:
    """Publish a building's FOLDER on a stack, all or nothing, and wait for its index.

    Only new and changed files are sent, so run it again after an interruption. `ipos undo` takes it back.
    """
    building = layout.checked_id(building) if building is not None else sync.id_for(folder)
    local, stored = sync.read_folder(folder, building), Uploads.list(stack.uploads, building)
    try:
        plan = sync.plan_upload(local, stored, delete=delete, same=same_building)
    except AnotherBuilding as error:
        raise InputError(
            f"{error}. Give it an id of its own with --building, or add --same-building"
        ) from error
    _show(plan)
    if dry_run:
        return
    if plan.deletes_much and not yes:
        question = f"Delete {len(plan.deleted):,} of {building}'s {len(stored.sources.files):,} files?"
        if not click.confirm(f"{question} (--yes skips this question)", err=True):
            raise click.Abort
    if not stored.stored:
        wait_until_deleted(stack, building, timeout)
    send_files(plan)
    unchanged = len(plan.paths) - len(plan.sent) - len(plan.moved)
    moved = f", {len(plan.moved):,} moved" if plan.moved else ""
    say(f"{building}: {len(plan.sent):,} sent, {unchanged:,} unchanged, {len(plan.deleted):,} deleted{moved}")
    if plan.kept:
        say(f"Only in the stack: {len(plan.kept):,}, such as {plan.kept[0]}; --delete removes them.")
    failed = bool(plan.held_back)
    if wait:
        state = follow_build(stack, building, timeout, hurry(stack, plan.sent))
        show_outcome(stack, state, told=plan.left_out)
        failed |= state.status == "failed"
    if failed:
        raise SystemExit(1)


def _show(plan: Plan) -> None:
    old = plan.before.sources.files
    _list("add", (_folder(name) for name in plan.sent if name not in old))
    _list("replace", (_folder(name) for name in plan.sent if name in old))
    _list("move", (f"{_folder(source)} to {_folder(target)}" for source, target in plan.moved.items()))
    _list("delete", map(_folder, plan.deleted))


def _list(verb: str, things: Iterable[str]) -> None:
    counts = Counter(things)
    for thing, count in list(counts.items())[:SHOWN]:
        say(
            f"{verb:>9} {thing}"
            + (f" ({count:,} {'file' if count == 1 else 'files'})" if "/" in thing else "")
        )
    if len(counts) > SHOWN:
        say(f"{verb:>9} files in {len(counts) - SHOWN:,} more folders")


def _folder(name: str) -> str:
    """With its slash. A file at the top stands for itself."""
    return name[: name.rfind("/") + 1] or name
