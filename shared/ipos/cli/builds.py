"""What the commands show of an upload and of the build that follows it."""

import time
from collections.abc import Callable, Collection

from tqdm import tqdm

from ipos.cli.output import say
from ipos.cloud import transfer
from ipos.cloud.plan import Plan
from ipos.cloud.stack import Stack
from ipos.cloud.state import State
from ipos.cloud.uploads import Uploads
from ipos.cloud.watch import Watcher, current_manifest, wait_for_build
from ipos.index import Problem

COUNT_SECONDS = 2  # between listings of the records, which cost far more than reading the status


def send_files(plan: Plan) -> None:
    for problem in plan.left_out:
        say(f"Not sent: {problem.file}: {problem.cause}", err=True)
    for cause in plan.held_back:
        say(f"Not sent: {cause}", err=True)
    title, total = f"Uploading {plan.before.building}", transfer.bytes_to_send(plan)
    with tqdm(desc=title, total=total, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        transfer.upload(plan, bar.update)


def follow_build(
    stack: Stack,
    building: str,
    timeout: float,
    on_poll: Watcher = lambda uploads, state: None,
    until: Callable[[State], bool] = lambda state: True,
) -> State:
    counted_at = 0.0
    told: set[str | None] = {None}

    def show(uploads: Uploads, state: State | None) -> None:
        nonlocal counted_at
        on_poll(uploads, state)
        if state and state.status == "failed" and not state.settled and state.cause not in told:
            told.add(state.cause)
            say(f"{building}: {state.cause}", err=True)
        if not bar.disable and time.monotonic() - counted_at > COUNT_SECONDS:
            counted_at, left = time.monotonic(), len(uploads.unextracted(stack.index))
            bar.total, bar.n = len(uploads.sources.places), len(uploads.sources.places) - left
            bar.set_description(f"{'Extracting' if left else 'Building'} {building}")

    with tqdm(desc=f"Waiting for {building}", unit="file", smoothing=0, leave=False, disable=None) as bar:
        return wait_for_build(stack, building, timeout, show, until)


def summary(state: State) -> str:
    facts = [state.status, "public" if state.public else "private"]
    if state.serving:
        newest = max(part.at for part in state.serving.values())
        content = f"{state.photos:,} photos" if state.photos else "light rooms"
        age = f"index of {content} from {newest:%Y-%m-%d %H:%M} UTC"
        facts.append(age if state.status == "ready" else f"{age} still serving")
    return f"{state.id}: {', '.join(facts)}" + (f": {state.cause}" if state.cause else "")


def show_outcome(stack: Stack, state: State, told: Collection[Problem] = ()) -> None:
    say(summary(state))
    manifest = current_manifest(stack, state.id)
    if state.serving:
        rooms = f"; light rooms: {', '.join(manifest.rooms)}" if manifest.rooms else ""
        say(f"  places: {len(manifest.places):,}{rooms}")
    for problem in manifest.problems:
        if problem not in told:
            say(f"  {problem.file}: {problem.cause}")
