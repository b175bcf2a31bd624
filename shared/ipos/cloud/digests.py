"""Every building's document in one zip file, and every signature in another.

They spare a cold function, or a command, one request for each building. They may be behind: a member's
name says which version it is, and readers fetch what they do not find.
"""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from zipfile import ZipFile

from ipos.cloud import layout
from ipos.cloud.bucket import Bucket, Changed, batches, in_parallel
from ipos.cloud.state import State, read_with_etag
from ipos.index import SIGNATURE

DOCUMENTS, SIGNATURES = f"{layout.DIGESTS}buildings.zip", f"{layout.DIGESTS}signatures.zip"
FEW = 8  # So many objects are quicker to fetch one by one.
LEAST_SHARE = 0.04  # So are fewer than this share of a digest, such as one campus's signatures.

Tag = tuple[str, str]  # a building's id and its document's ETag


def listed(index: Bucket) -> list[Tag]:
    return [(layout.building_of(name), entry.etag) for name, entry in index.scan(layout.BUILDINGS)]


def read_buildings(index: Bucket) -> list[State]:
    return sorted(read_documents(index, listed(index)).values(), key=lambda state: state.id)


def read_documents(index: Bucket, tags: Collection[Tag]) -> dict[Tag, State]:
    """A document that has changed since it was listed comes under its new tag."""
    stored = dict(members(index, DOCUMENTS, ["/".join(tag) for tag in tags]))
    found = {
        tag: State.model_validate_json(stored[name]) for tag in tags if (name := "/".join(tag)) in stored
    }
    read = in_parallel(lambda tag: read_with_etag(index, tag[0]), set(tags) - set(found))
    return found | {(state.id, etag): state for state, etag in read if state and etag}


def members(
    index: Bucket, digest: str, names: Collection[str], size: float = inf
) -> Iterator[tuple[str, bytes]]:
    """Those of `names` that the digest holds, unless their number or `size` is not worth its download."""
    if len(names) > FEW:
        with _opened(index, digest, size / LEAST_SHARE) as stored:
            yield from ((name, stored.read(name)) for name in set(names) & set(stored.namelist()))


def refresh(index: Bucket, *, tolerated: int = FEW) -> None:
    """Writes both again if more than `tolerated` buildings have changed, or any has been deleted."""
    tags = listed(index)
    if len(tags) <= FEW:
        index.delete(layout.DIGESTS + name for name in index.entries(layout.DIGESTS))
        return
    with _opened(index, DOCUMENTS) as stored:
        held = dict(name.split("/") for name in stored.namelist())
    if len(set(tags) - held.items()) <= tolerated and held.keys() <= dict(tags).keys():
        return
    states = read_documents(index, tags)
    photos = ((state.id, state.serving["photos"]) for state in states.values() if state.photos)
    signatures = {layout.file_key(building, part.version, SIGNATURE) for building, part in photos}
    with _rewritten(index, SIGNATURES) as add:
        for key, data in members(index, SIGNATURES, list(signatures)):
            add(key, data)
            signatures.remove(key)
        for batch in batches(list(signatures), 100):
            with suppress(Changed):  # Readers will fetch these themselves.
                for key, (data, _) in zip(batch, in_parallel(index.read, batch), strict=True):
                    add(key, data)
    with _rewritten(index, DOCUMENTS) as add:
        for tag, state in states.items():
            add("/".join(tag), state.model_dump_json().encode())


@contextmanager
def _opened(index: Bucket, digest: str, max_bytes: float = inf) -> Iterator[ZipFile]:
    """Empty if there is none, or it is larger."""
    with TemporaryFile() as file:
        with suppress(Changed), index.open(digest) as (body, entry):
            if entry.size <= max_bytes:
                shutil.copyfileobj(body, file)
        with ZipFile(file, "a") as stored:
            yield stored


@contextmanager
def _rewritten(index: Bucket, digest: str) -> Iterator[Callable[[str, bytes], None]]:
    with TemporaryDirectory() as scratch:
        with ZipFile(Path(scratch, "digest"), "w") as new:
            yield new.writestr
        index.upload(digest, Path(scratch, "digest"))
