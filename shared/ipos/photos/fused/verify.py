"""Geometric verification: mutual matches that move together with their neighbours.

A corridor seen from a step further on fits no single homography, but each small region of it does fit a
similarity. Checking neighbours against each other needs no sampling, so it is quick and repeatable.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import LONG_SIDE
from ipos.photos.fused.features import Keypoints, Patches
from ipos.photos.vectors import distance

MAX_TURN = np.deg2rad(30)
MAX_LOG_SCALE = 1.0
MIN_SIFT_COSINE = 0.7
MAX_CHECKED = 200  # matches, best first
SUPPORTERS = 3
SAME_POINT = 3  # pixels; SIFT repeats a keypoint for each of its orientations
STRETCH = 0.3  # share of the distance between two matches by which they may disagree


@dataclass(frozen=True)
class Matches:
    """Verified matches from a query to one map photo."""

    features: Array  # (n,) numbers of the query's keypoints or patches
    partners: Array  # (n,) and of the map photo's
    here: Array  # (n,) complex x + iy in the query's pixels
    there: Array  # (n,) the same in the map photo's
    cosines: Array  # for every keypoint or patch of the query, that of its nearest in the map photo

    @cached_property
    def distances(self) -> Array:
        return distance(self.cosines)

    def __len__(self) -> int:
        return len(self.features)


def match_keypoints(query: Keypoints, photo: Keypoints) -> Matches:
    ours, theirs, cosines = _mutual(query.descriptors, photo.descriptors)
    here, there = query.frames[ours], photo.frames[theirs]
    turn, log_scale = (there - here)[:, 2:].T
    likely = (np.cos(turn) > np.cos(MAX_TURN)) & (abs(log_scale) < MAX_LOG_SCALE)
    likely = np.flatnonzero(likely & (cosines[ours] > MIN_SIFT_COSINE))[:MAX_CHECKED]
    start, end = (points[likely, 0] + 1j * points[likely, 1] for points in (here, there))
    kept = _supported(start, end, np.exp(log_scale + 1j * turn)[likely], radius=150, slack=5)
    return Matches(ours[likely][kept], theirs[likely][kept], start[kept], end[kept], cosines)


def match_patches(query: Patches, photo: Patches) -> Matches:
    ours, theirs, cosines = _mutual(query.descriptors, photo.descriptors)
    start, end = _centres(query)[ours], _centres(photo)[theirs]
    side = _side(query)
    scale = np.full(len(ours), _side(photo) / side, np.complex64)
    kept = _supported(start, end, scale, radius=3.3 * side, slack=0.7 * side)
    return Matches(ours[kept], theirs[kept], start[kept], end[kept], cosines)


def _mutual(ours: Array, theirs: Array) -> tuple[Array, Array, Array]:
    """Pairs of rows that are each other's nearest, best first, and the best cosine of each of `ours`."""
    if not len(ours) or not len(theirs):
        return np.empty(0, np.intp), np.empty(0, np.intp), np.zeros(len(ours), np.float32)
    table = ours @ theirs.T
    partners = table.argmax(axis=1)
    cosines = table[np.arange(len(ours)), partners]
    mutual = np.flatnonzero(cosines >= table.max(axis=0)[partners])
    mutual = mutual[np.argsort(-cosines[mutual])]
    return mutual, partners[mutual], cosines


def _supported(start: Array, end: Array, similarity: Array, radius: float, slack: float) -> Array:
    """Which matches have SUPPORTERS within `radius` pixels that land where their `similarity` predicts."""
    lengths = abs(start - start[:, None])
    first, second = np.nonzero((lengths < radius) & (lengths > SAME_POINT))
    predicted = similarity[first] * (start[second] - start[first])
    agree = np.zeros(lengths.shape, bool)
    agree[first, second] = abs(end[second] - end[first] - predicted) < slack + STRETCH * abs(predicted)
    return (agree & agree.T).sum(axis=1) >= SUPPORTERS


def repetitiveness(photo: Patches) -> Array:
    """(patches,): each patch's best cosine with a patch of the same photo that does not touch it."""
    flat, centres = photo.descriptors, _centres(photo)
    apart = abs(centres - centres[:, None]) > 1.5 * _side(photo)
    return (flat @ flat.T * apart).max(axis=1)


def _side(photo: Patches) -> float:
    """Of a patch, in pixels."""
    return LONG_SIDE / max(photo.tokens.shape[:2])


def _centres(photo: Patches) -> Array:
    return _grid(*photo.tokens.shape[:2]) * _side(photo)


@cache
def _grid(rows: int, columns: int) -> Array:
    return (np.arange(columns) + 0.5 + 1j * (np.arange(rows)[:, None] + 0.5)).ravel().astype(np.complex64)
