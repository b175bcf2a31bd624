"""Reduced feature sets: a place's matching features, averaged along tracks (section 8.2)."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import group_sums, kmeans, members, nearest, neighbours
from ipos.photos.thesis.descriptors import MATCH_DISTANCES

# Algorithm 7 compares every pair of a place's features. Two limits make it linear: a track stays within a run
# of consecutive photos, and within one k-means cell of that run's features.
RUN_PHOTOS = 100
CELL_FEATURES = 4000
SAMPLE_STEP = 25  # k-means sees one feature in this many

# (descriptors so far, their tracks, newcomers, the track that each one wants) -> may it join?
Admission = Callable[[Array, Array, Array, Array], Array]


def _less_strict(descriptors: Array, tracks: Array, newcomers: Array, wanted: Array) -> Array:
    return np.ones(len(newcomers), bool)


def _strict(descriptors: Array, tracks: Array, newcomers: Array, wanted: Array) -> Array:
    """A newcomer must match every feature of the track."""
    claimants = np.full(len(descriptors), -1)
    claimants[wanted] = np.arange(len(wanted))
    rows = np.flatnonzero(claimants[tracks] >= 0)
    claimant = claimants[tracks[rows]]
    far = (
        np.linalg.norm(descriptors[rows] - newcomers[claimant], axis=1) >= MATCH_DISTANCES[newcomers.shape[1]]
    )
    return np.bincount(claimant[far], minlength=len(newcomers)) == 0


@dataclass(frozen=True)
class Reduction:
    admits: Admission | None  # None: no feature joins another
    shortest: int  # tracks with fewer features are dropped


REDUCTIONS = {
    "sift": Reduction(None, 1),
    "st": Reduction(_strict, 1),
    "lt": Reduction(_less_strict, 1),
    "stf": Reduction(_strict, 2),
    "ltf": Reduction(_less_strict, 2),
}


def find_tracks(descriptors: Array, photos: Array, reduction: Reduction) -> Array:
    """(n,): for each feature of one run, the row of its track's first feature. `photos` (n,) must rise."""
    tracks = np.arange(len(descriptors))
    if reduction.admits and len(descriptors):
        centres = kmeans(descriptors[::SAMPLE_STEP], ceil(len(descriptors) / CELL_FEATURES), iterations=5)
        for _, rows in members(nearest(descriptors, centres)):
            tracks[rows] = rows[_grow(descriptors[rows].astype(np.float32), photos[rows], reduction.admits)]
    return tracks


def _grow(descriptors: Array, photos: Array, admits: Admission) -> Array:
    """Photo by photo, each feature joins the track whose first feature is nearest, or starts its own."""
    tracks = np.arange(len(descriptors))
    for _, rows in list(members(photos))[1:]:
        earlier = slice(rows[0])
        firsts = np.flatnonzero(tracks[earlier] == np.arange(rows[0]))
        found, distances = (column[:, 0] for column in neighbours(descriptors[rows], descriptors[firsts]))
        matched = np.argsort(distances)[: np.count_nonzero(distances < MATCH_DISTANCES[descriptors.shape[1]])]
        wanted, closest = np.unique(firsts[found[matched]], return_index=True)  # one per track and photo
        newcomers = rows[matched[closest]]
        admitted = admits(descriptors[earlier], tracks[earlier], descriptors[newcomers], wanted)
        tracks[newcomers[admitted]] = wanted[admitted]
    return tracks


def average_tracks(descriptors: Array, tracks: Array, reduction: Reduction) -> tuple[Array, Array]:
    """The mean descriptor (m, d) uint8 of each track that is kept, and the row of its first feature (m,)."""
    firsts, numbers, lengths = np.unique(tracks, return_inverse=True, return_counts=True)
    kept = lengths >= reduction.shortest
    means = group_sums(descriptors, numbers, len(firsts))[kept] / lengths[kept, None].astype(np.float32)
    return means.round().astype(np.uint8), firsts[kept]
