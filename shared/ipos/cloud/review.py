"""Comparing a building's index with its uploads, without waiting for an event."""

from ipos.cloud import digests, layout
from ipos.cloud.build import due
from ipos.cloud.changes import follow_uploads, mark_stale
from ipos.cloud.cleanup import drop_files
from ipos.cloud.crashes import crash_markers
from ipos.cloud.jobs import Review, extractions
from ipos.cloud.keys import revoke_all
from ipos.cloud.stack import Stack
from ipos.cloud.state import State, converge
from ipos.cloud.uploads import Uploads


def review_all(stack: Stack) -> None:
    """Deleted buildings too, where anything of theirs is left."""
    areas = (layout.INDEXES, layout.PRIVATE, layout.RECORDS, layout.CRASHES)
    leftovers = (name for area in areas for name in stack.index.folders(area))
    names = {*stack.uploads.folders(), *dict(digests.listed(stack.index)), *leftovers}
    stack.extractions.send(Review(building=name) for name in sorted(names) if layout.is_building_id(name))
    revoke_all(stack.index, lambda grant: not grant.ahead and grant.building not in names)
    digests.refresh(stack.index, tolerated=0)


def review(stack: Stack, job: Review) -> bool:
    """Queue the extractions that are missing, and say whether a Build job has anything to do."""
    if job.redo != "nothing":
        _forget(stack, job)
    state, _ = follow_uploads(stack, job.building)
    uploads = Uploads.list(stack.uploads, job.building)
    if (
        state
        and state.status != "indexing"
        and uploads.are(state.settled)
        and not due(state, uploads.sources)
    ):
        drop_files(stack, job.building)
        return False
    mark_stale(stack, job.building)
    if uploads.journal.finished:
        stack.extractions.send(extractions(job.building, uploads.unextracted(stack.index)))
    return True


def _forget(stack: Stack, job: Review) -> None:
    """Forget what each part was built from, and every failure and crash, so that all are tried again."""

    def edit(old: State | None) -> State | None:
        if old is None:
            return None
        parts = {name: part.model_copy(update={"fingerprint": ""}) for name, part in old.parts.items()}
        return old.changed(
            parts=parts, failures={}, status="indexing", cause=None, settled=None, redone=old.redone + 1
        )

    folder = layout.folder(layout.RECORDS, job.building)
    markers = crash_markers(stack.index, job.building)
    records = stack.index.entries(folder) if job.redo == "features" else set(markers.values())
    stack.index.delete(folder + record for record in records)
    stack.index.delete(markers)
    converge(stack.index, job.building, edit, once=True)
