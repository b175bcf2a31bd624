"""Builds `fused` from the index before it, when few photos have changed."""

import hashlib
from contextlib import suppress

import numpy as np

from ipos import arrays
from ipos.arrays import Array
from ipos.building.names import composed
from ipos.errors import DamagedFile
from ipos.index import FUSED, PART_FORMATS
from ipos.mapping.catalogue import Catalogue
from ipos.mapping.parts import Job
from ipos.photos.fused.build import build_fused, update_fused
from ipos.photos.fused.features import MapPhotos
from ipos.photos.fused.index import FusedIndex

ROWS = "rows.arrays"  # what each photo of the index is, and how many have changed since it was built whole
MIN_PHOTOS = 300  # A smaller map is built whole in a second or so, unless only its labels have changed.
MAX_CHANGED = 0.1  # of the photos; beyond it, the vocabularies may no longer suit the building


def write_fused(job: Job, catalogue: Catalogue) -> FusedIndex:
    descriptions, places = catalogue.each(lambda extract: extract.description), catalogue.place_numbers
    keys = keys_of(job, catalogue)
    if patch := _patch(job, keys):
        before, rows, changed = patch
        rows = np.where(_stayed_together(before.photos, rows, places), rows, -1)
        fused = update_fused(before, rows, descriptions, places)
    else:
        fused, changed = build_fused(descriptions, places), 0
    fused.save(job.out / FUSED)
    arrays.save(job.out / ROWS, {"keys": keys}, changed)
    return fused


def keys_of(job: Job, catalogue: Catalogue) -> Array:
    """A hash of each photo's content, and of the format in which it is indexed."""
    records = {composed(name): job.sources.record(name) for name in job.sources.places}
    texts = (repr((records[photo.file], photo.frame, PART_FORMATS["photos"])) for photo in catalogue.photos)
    return np.frombuffer(b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts), np.uint64)


def rows_among(earlier: list[int], keys: Array) -> Array:
    """The number of each of `keys` among the `earlier` ones, or -1."""
    rows = {key: row for row, key in enumerate(earlier)}
    return np.array([rows.get(key, -1) for key in keys.tolist()])


def _patch(job: Job, keys: Array) -> tuple[FusedIndex, Array, int] | None:
    """The index before, each photo's row in it or -1, and the changes so far. `ipos reindex` gets none."""
    part = job.index.parts.get("photos")
    if not part or not part.fingerprint or ROWS not in part.files:
        return None
    with suppress(DamagedFile, FileNotFoundError):
        stored, changed = job.index.part(ROWS, arrays.load)
        changed += len(np.setxor1d(stored["keys"], keys))
        if changed <= (MAX_CHANGED * len(keys) if len(keys) >= MIN_PHOTOS else 0):
            return job.index.part(FUSED, FusedIndex.load), rows_among(stored["keys"].tolist(), keys), changed
    return None


def _stayed_together(before: MapPhotos, rows: Array, places: Array) -> Array:
    """Whether each photo is still with all of its earlier place, whose features stand in for its repeats."""
    homes = np.full(len(before), -1)
    homes[rows[rows >= 0]] = places[rows >= 0]
    least, most = (extreme.reduceat(homes, before.first_photos) for extreme in (np.minimum, np.maximum))
    return (least == most)[before.places[rows]] & (homes[rows] == places)
