"""The document that describes a building, and changing it safely among concurrent workers."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel
from pydantic_core import from_json

from ipos.building.settings import Position
from ipos.cloud import layout
from ipos.cloud.bucket import Bucket, Changed
from ipos.errors import NotFound
from ipos.index import MANIFEST, is_readable, part_kind, read_table

Status = Literal["indexing", "ready", "failed"]


class Published(BaseModel):
    """One finished part. Its files never change."""

    version: str
    format: int
    fingerprint: str = ""
    at: datetime
    files: dict[str, int]  # sizes in bytes, the manifest's included
    photos: int = 0


class Failure(BaseModel):
    """The same inputs are not tried again."""

    fingerprint: str
    cause: str  # names files, so for mappers only


class State(BaseModel):
    """Exists while the building has uploads. Always replaced whole, with If-Match."""

    id: str
    born: datetime = datetime.min.replace(tzinfo=UTC)  # tells it from an earlier building with the same id
    public: bool = False  # Closing takes seconds; opening waits until the index is that of the uploads.
    name: str | None = None
    position: Position | None = None

    parts: dict[str, Published] = {}  # the last good one of each, which serves whatever the status
    failures: dict[str, Failure] = {}
    status: Status = "indexing"  # of the newest uploads
    cause: str | None = None  # of a failed or stalled status; for mappers only
    settled: str | None = None  # the fingerprint of the uploads that a build has last been through

    settings_seen: list[str] = []  # the ETag of each building.yaml, when it was last looked at
    awaited: str | None = None  # a photo that had no record when a build was last tried
    redone: int = 0  # times that `ipos reindex` has been heard

    @property
    def serving(self) -> dict[str, Published]:
        """The parts that answer queries. Photos never do without the building's warnings."""
        parts = {name: part for name, part in self.parts.items() if is_readable(name, part.format)}
        kinds = {"light", *(["building", "photos", "thesis", "poses"] if "building" in parts else [])}
        parts = {name: part for name, part in parts.items() if part_kind(name) in kinds}
        return parts if {"photos", "light"} & set(map(part_kind, parts)) else {}

    @property
    def version(self) -> str | None:
        """Changes whenever a serving part does."""
        versions = sorted(part.version for part in self.serving.values())
        return hashlib.sha256(str(versions).encode()).hexdigest()[:32] if versions else None

    @property
    def photos(self) -> int:
        return sum(part.photos for part in self.serving.values())

    @property
    def is_complete(self) -> bool:
        """Whether the late parts are done too. The report is the last."""
        report = self.parts.get("report")
        return self.status == "failed" or bool(report and report.fingerprint == self.settled)

    def keys(self) -> set[str]:
        """Of every file that it refers to."""
        files = ((part.version, file) for part in self.parts.values() for file in part.files)
        return {layout.file_key(self.id, *file) for file in files}

    def changed(self, **fields: Any) -> "State":
        return self.model_copy(update=fields)


Edit = Callable[[State | None], State | None]  # None is no document


def read_building(index: Bucket, building: str) -> State | None:
    return read_with_etag(index, building)[0]


def existing_building(index: Bucket, building: str) -> State:
    if state := read_building(index, layout.checked_id(building)):
        return state
    raise NotFound(f"{building}: no such building")


def converge(index: Bucket, building: str, edit: Edit, *, once: bool = False) -> State | None:
    """Apply `edit` until it changes nothing, or just `once`, and return the result.

    The pass after a successful write matters when `edit` looks at the uploads: they may have changed
    meanwhile, and the worker that saw the change may have found nothing to do.
    Files that the document stops referring to are deleted. A reader that misses one reads it again.
    """
    while True:
        old, etag = read_with_etag(index, building)
        new = edit(old)
        if new == old:
            return new
        with suppress(Changed):
            index.swap(layout.building_key(building), new.model_dump_json().encode() if new else None, etag)
            index.delete((old.keys() if old else set()) - (new.keys() if new else set()))
            if once:
                return new


def amend(
    index: Bucket, building: str, *, when: Callable[[State], bool] = lambda _: True, **fields: Any
) -> State | None:
    """Set `fields`, if the building exists and `when` holds for it."""
    return converge(index, building, lambda old: old.changed(**fields) if old and when(old) else old)


def read_with_etag(index: Bucket, building: str) -> tuple[State | None, str | None]:
    try:
        data, etag = index.read(layout.building_key(building))
    except Changed:
        return None, None
    stored = from_json(data)
    if current := stored.get("current"):
        stored["parts"] = _parts_of_first_format(index, building, current)
    return State.model_validate(stored), etag


def _parts_of_first_format(index: Bucket, building: str, current: dict[str, Any]) -> dict[str, Published]:
    """Such a document names one version that holds every part. They serve until each is built again."""
    try:
        table = read_table(index.read(layout.file_key(building, current["version"], MANIFEST))[0])
    except Changed:
        return {}
    return {
        name: Published(
            version=current["version"],
            format=part.format,
            at=current["at"],
            files={file: current["parts"][file] for file in (MANIFEST, *part.files)},
            photos=part.facts.get("photos", 0),
        )
        for name, part in table.items()
    }
