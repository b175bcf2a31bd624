"""Deleting what was derived from photos and buildings that are gone, and what dead workers left."""

from datetime import UTC, datetime, timedelta

from ipos.cloud import layout
from ipos.cloud.crashes import crash_markers
from ipos.cloud.jobs import extractions
from ipos.cloud.stack import Stack
from ipos.cloud.state import read_building
from ipos.cloud.uploads import Uploads
from ipos.mapping.parts import Sources

ABANDONED = timedelta(minutes=20)  # longer than a worker can live, so it will never publish the file


def clean_up(stack: Stack, building: str) -> None:
    """Derived objects are listed before what they derive from, so that nothing new is taken for an orphan."""
    drop_files(stack, building)
    _drop_records(stack, building)


def drop_files(stack: Stack, building: str) -> None:
    folders = (layout.folder(area, building) for area in (layout.INDEXES, layout.PRIVATE))
    found = {folder + name: entry for folder in folders for name, entry in stack.index.scan(folder)}
    if state := read_building(stack.index, building):
        old = {key for key, entry in found.items() if datetime.now(UTC) - entry.modified > ABANDONED}
        stack.index.delete(old - state.keys())
    else:
        stack.index.delete(found)


def _drop_records(stack: Stack, building: str) -> None:
    records = set(stack.index.entries(layout.folder(layout.RECORDS, building)))
    markers, uploads = crash_markers(stack.index, building), Uploads.list(stack.uploads, building)
    if uploads.stored and not uploads.journal.finished:
        return
    sources = uploads.sources
    wanted = {*map(sources.record, sources.places), *sources.parts.values()} if uploads.stored else set()
    orphans = records - wanted
    stack.index.delete(layout.record_key(building, record) for record in orphans)
    stack.index.delete(key for key, job in markers.items() if job not in wanted)
    if orphans:
        # A photo that came back just now may have been skipped because its record was still there.
        now = Sources(building, Uploads.list(stack.uploads, building).stored)
        stack.extractions.send(extractions(building, (n for n in now.places if now.record(n) in orphans)))
