"""Giving up on work that keeps killing its worker. A dead worker reports nothing, so it leaves a marker."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from ipos.cloud import layout
from ipos.cloud.bucket import Bucket
from ipos.errors import InputError

MAX_CRASHES = 3


@contextmanager
def crash_guard(index: Bucket, building: str, job: str, cause: str) -> Iterator[None]:
    """Raises InputError(cause) once the block has failed MAX_CRASHES times for `job`, but for bad input.

    Keep S3 calls out of the block, or throttling would count against the job.
    """
    folder = layout.crash_folder(building, job)
    if len(index.entries(folder)) >= MAX_CRASHES:
        raise InputError(cause)
    marker = folder + uuid4().hex
    index.write(marker, b"")
    try:
        yield
    except InputError:
        index.delete([marker])
        raise
    index.delete([marker])


def crash_markers(index: Bucket, building: str) -> dict[str, str]:
    """The job of each marker, by its key."""
    folder = layout.folder(layout.CRASHES, building)
    return {folder + name: name.rpartition("/")[0] for name in index.entries(folder)}
