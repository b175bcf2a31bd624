"""Telling that a building has been deleted, even if its folder was filled again before the stack looked."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain, islice

from ipos.building.files import Kind, kind_of
from ipos.cloud import layout
from ipos.cloud.bucket import TICK, Bucket
from ipos.cloud.stack import Stack
from ipos.cloud.state import State
from ipos.cloud.uploads import Uploads, is_same_building
from ipos.index import part_kind

FIRST_PAGE = 20  # keys; a search for one file nearly always ends among them


def is_empty(uploads: Bucket, building: str) -> bool:
    return not any(_upload_times(uploads, building))


def emptied_at(stack: Stack, state: State, removed: Mapping[str, datetime]) -> datetime | None:
    """The time of one of these removals, if it left none of the building's files.

    Moving or rewriting every file also leaves nothing older than a removal. But that keeps the content,
    and does not bring a removed name back.
    """
    since = {name: when for name, when in removed.items() if state.born + TICK <= when}
    when = min(since.values(), default=None)
    if not when or any(time + TICK <= when for time in _upload_times(stack.uploads, state.id)):
        return None
    now = Uploads.list(stack.uploads, state.id).sources
    records = stack.index.scan(layout.folder(layout.RECORDS, state.id))
    before = {record for record, entry in records if entry.modified + TICK <= when}
    before |= {p.fingerprint for name, p in state.parts.items() if part_kind(name) == "light" and p.at < when}
    after = {*map(now.record, now.places), *(now.parts[n] for n in now.parts if part_kind(n) == "light")}
    return when if since.keys() & now.files.keys() or not is_same_building(before, after) else None


def _upload_times(uploads: Bucket, building: str) -> Iterator[datetime]:
    prefix = layout.upload_key(building)
    # Backups sort early, and may be thousands.
    later = uploads.scan(prefix, MaxKeys=FIRST_PAGE, StartAfter=f"{prefix}{layout.JOURNAL}")
    found = chain(islice(later, FIRST_PAGE), uploads.scan(prefix))
    return (entry.modified for name, entry in found if kind_of(name) is not Kind.CLUTTER)
