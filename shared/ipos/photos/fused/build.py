"""Builds the part of an index that `fused` reads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ipos.arrays import Array
from ipos.photos.fused.describe import Description
from ipos.photos.fused.detail import compare_detail
from ipos.photos.fused.features import (
    KEYPOINT_STEPS,
    MapPhotos,
    Vocabularies,
    encode_photo,
    train_vocabularies,
)
from ipos.photos.fused.index import FusedIndex
from ipos.photos.fused.inverted import InvertedLists, build_lists, update_lists
from ipos.photos.fused.twins import find_twins

IMPOSTORS_PER_PLACE = 3


def build_fused(photos: Sequence[Description], places: Array) -> FusedIndex:
    """`places` numbers each photo's place, in rising order. `photos` is read one at a time."""
    vocabularies = train_vocabularies(photos)
    stored = MapPhotos.of((encode_photo(photo, vocabularies) for photo in photos), places)
    return _measured(vocabularies, stored, build_lists(*_features(stored)))


def update_fused(before: FusedIndex, rows: Array, photos: Sequence[Description], places: Array) -> FusedIndex:
    """A quicker `build_fused` for a map that has hardly changed: it keeps the vocabularies of `before`.

    `rows` numbers each photo there, or is -1 for one that is new to its place. Only those are read.
    """
    old, vocabularies = before.photos, before.vocabularies
    if not len(before.lists.words):
        return build_fused(photos, places)
    stored = MapPhotos.of(
        (old[row] if row >= 0 else encode_photo(photos[n], vocabularies) for n, row in enumerate(rows)),
        places,
    )
    sizes = np.diff(stored.first_features)
    sources = np.arange(sizes.sum()) + np.repeat(old.first_features[rows] - stored.first_features[:-1], sizes)
    sources[np.repeat(rows < 0, sizes)] = -1
    return _measured(vocabularies, stored, update_lists(before.lists, sources, *_features(stored)))


def _features(photos: MapPhotos) -> tuple[Array, Array, Array]:
    places = np.repeat(photos.places, np.diff(photos.first_features))
    return photos.descriptors, photos.keypoints[:, 2] * KEYPOINT_STEPS[2], places


def _measured(vocabularies: Vocabularies, photos: MapPhotos, lists: InvertedLists) -> FusedIndex:
    count = len(photos.first_photos)
    index = FusedIndex(vocabularies, photos, lists, find_twins(photos), np.zeros(count))
    return replace(index, impostors=np.array([_impostor_votes(index, place) for place in range(count)]))


def _impostor_votes(index: FusedIndex, place: int) -> float:
    """Shows some of a place's photos to the map without that place: this is what its twins score here.

    The median passes over a photo that really does see into the next room.
    """
    hidden = index.photos.places == place
    if not (index.twins[hidden] >= 0).any():
        return 0
    middles = (np.arange(IMPOSTORS_PER_PLACE) + 0.5) / IMPOSTORS_PER_PLACE
    sample = index.photos.first_photos[place] + (middles * hidden.sum()).astype(int)
    details = (compare_detail(index.photos.keypoints_of(photo), index, hidden) for photo in sample)
    return float(np.median([max((d.verified_votes for d in found.values()), default=0) for found in details]))
