"""A building's vocabularies, and its photos stored compactly in their terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import kmeans
from ipos.photos.decode import LONG_SIDE
from ipos.photos.dinov2 import WIDTH
from ipos.photos.fused.describe import Description, directions, gist
from ipos.photos.model import PATCHES
from ipos.photos.sift import Sift
from ipos.photos.vectors import from_bytes, principal_axes, project, root, to_bytes, unit, vlad

DIMENSIONS = 64  # of both kinds of descriptor, once projected
SIFT_WHITENING = 0.25
TOKEN_WHITENING = 0.5
VLAD_WORDS = 32
TRAINING_PHOTOS = 200
COPY = 0.82  # cosine of imprints; a resized or recompressed copy stays above it
# A keypoint is stored as four bytes: x, y, angle in radians, log of size.
KEYPOINT_STEPS = np.array([LONG_SIDE / 255, LONG_SIDE / 255, 2 * np.pi / 255, 1 / 40], np.float32)


@dataclass(frozen=True)
class Keypoints:
    """A photo's SIFT features in one building's terms."""

    frames: Array  # (n, 4): x, y, angle in radians, log of size
    descriptors: Array  # (n, DIMENSIONS) unit vectors


@dataclass(frozen=True)
class Patches:
    """A photo's learned features in one building's terms."""

    tokens: Array  # (rows, columns, DIMENSIONS) unit vectors
    light: Array  # (rows · columns,) brightness

    @cached_property
    def descriptors(self) -> Array:
        """(rows · columns, DIMENSIONS) unit vectors, less what all share, such as light and camera."""
        flat = self.tokens.reshape(-1, DIMENSIONS)
        return unit(flat - flat.mean(axis=0))


@dataclass(frozen=True)
class Vocabularies:
    sift_axes: Array
    token_axes: Array
    vlad_words: Array

    def keypoints(self, sift: Sift) -> Keypoints:
        frames = np.column_stack([sift.points, np.deg2rad(sift.angles), np.log(sift.sizes)])
        return Keypoints(frames, project(root(sift.descriptors), self.sift_axes))

    def patches(self, tokens: Array, light: Array) -> Patches:
        return Patches(project(directions(tokens), self.token_axes), light.ravel())

    def summarise(self, photo: Patches) -> Array:
        return vlad(photo.tokens.reshape(-1, DIMENSIONS), self.vlad_words)


class StoredPhoto(NamedTuple):
    """One photo's share of MapPhotos."""

    keypoints: Array
    descriptors: Array
    grid: Array
    patches: Array
    light: Array
    variety: np.float32
    summary: Array


@dataclass(frozen=True)
class MapPhotos:
    places: Array  # (photos,) uint16
    first_features: Array  # (photos + 1,)
    keypoints: Array  # (features, 4) uint8
    descriptors: Array  # (features, DIMENSIONS) int8
    grids: Array  # (photos, 2): rows and columns
    patches: Array  # (photos, PATCHES, DIMENSIONS) int8
    light: Array  # (photos, PATCHES) uint8
    variety: Array  # (photos,) the variance of the photo's unit tokens
    summaries: Array  # (photos, VLAD_WORDS · DIMENSIONS) int8

    @classmethod
    def of(cls, photos: Iterable[StoredPhoto], places: Array) -> "MapPhotos":
        keypoints, descriptors, *others = zip(*photos, strict=True)
        firsts = np.cumsum([0, *map(len, keypoints)])
        joined = np.concatenate(keypoints), np.concatenate(descriptors), *map(np.array, others)
        return cls(places.astype(np.uint16), firsts, *joined)

    def __getitem__(self, photo: int) -> StoredPhoto:
        own = slice(*self.first_features[photo : photo + 2])
        others = (
            each[photo] for each in (self.grids, self.patches, self.light, self.variety, self.summaries)
        )
        return StoredPhoto(self.keypoints[own], self.descriptors[own], *others)

    def __len__(self) -> int:
        return len(self.places)

    def keypoints_of(self, photo: int) -> Keypoints:
        own = slice(*self.first_features[photo : photo + 2])
        return Keypoints(self.keypoints[own] * KEYPOINT_STEPS, from_bytes(self.descriptors[own]))

    def patches_of(self, photo: int) -> Patches:
        rows, columns = self.grids[photo]
        tokens = from_bytes(self.patches[photo, : rows * columns]).reshape(rows, columns, -1)
        return Patches(tokens, self.light[photo, : rows * columns])

    def photo_of(self, features: Array) -> Array:
        return np.searchsorted(self.first_features, features, side="right") - 1

    def of_place(self, place: int) -> slice:
        return slice(*self.places.searchsorted(np.array([place, place + 1], np.uint16)).tolist())

    @cached_property
    def first_photos(self) -> Array:
        """(places,)"""
        return np.flatnonzero(np.diff(self.places.astype(int), prepend=-1))

    def imprints(self, photos: Array | slice) -> Array:
        """(n, d) unit vectors of some patches, in position. Their cosine passes COPY only for copies."""
        some = self.patches[photos, ::7]
        return unit(some.reshape(-1, some.shape[1] * DIMENSIONS).astype(np.float32))

    @cached_property
    def unit_summaries(self) -> Array:
        return unit(self.summaries.astype(np.float32))


def train_vocabularies(photos: Sequence[Description]) -> Vocabularies:
    chosen = np.unique(np.linspace(0, len(photos) - 1, TRAINING_PHOTOS).astype(int))
    step = 1 + len(chosen) // 50
    descriptors, tokens = [], []
    for photo in map(photos.__getitem__, chosen):
        descriptors.append(root(photo.sift.descriptors[::step]))
        tokens.append(directions(photo.tokens).reshape(-1, WIDTH)[::step].copy())
    token_axes = principal_axes(np.concatenate(tokens), DIMENSIONS, TOKEN_WHITENING)
    words = kmeans(project(np.concatenate(tokens), token_axes), VLAD_WORDS)
    return Vocabularies(
        principal_axes(np.concatenate(descriptors), DIMENSIONS, SIFT_WHITENING), token_axes, words
    )


def encode_photo(photo: Description, vocabularies: Vocabularies) -> StoredPhoto:
    points, learned = vocabularies.keypoints(photo.sift), vocabularies.patches(photo.tokens, photo.light)
    padding = (0, PATCHES - len(learned.light))
    return StoredPhoto(
        np.clip(np.rint(points.frames / KEYPOINT_STEPS), 0, 255).astype(np.uint8),
        to_bytes(points.descriptors),
        np.array(learned.tokens.shape[:2]),
        np.pad(to_bytes(learned.tokens.reshape(-1, DIMENSIONS)), (padding, (0, 0))),
        np.pad(learned.light, padding),
        1 - np.square(gist(photo.tokens)).sum(),
        to_bytes(vocabularies.summarise(learned) * VLAD_WORDS**0.5),
    )
