"""Each SIFT feature votes for the place of its nearest neighbour, by how far that beats every other place.

What identical floors share matches all of them about equally, and so casts almost no vote.
"""

from dataclasses import dataclass

import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import LONG_SIDE
from ipos.photos.fused.features import KEYPOINT_STEPS, Keypoints
from ipos.photos.fused.index import FusedIndex
from ipos.photos.fused.inverted import neighbours
from ipos.photos.fused.verify import MAX_TURN
from ipos.photos.vectors import distance

CHANCE_DISTANCE = 0.75  # Unrelated features come this close, even when no other place offers one.
FULL_VOTE_RATIO = 0.7
CELL = 40  # pixels
CELLS_ACROSS = LONG_SIDE // CELL + 1


@dataclass(frozen=True)
class Votes:
    """One for each of the query's features."""

    photos: Array  # the map photo with the nearest neighbour
    places: Array
    distances: Array  # to that neighbour
    runners_up: Array  # the distance to the nearest neighbour in any other place
    cells: Array  # the part of the query that the feature lies in

    @property
    def weights(self) -> Array:
        return weigh(self.distances, self.runners_up)

    def distances_outside(self, place: int) -> Array:
        return np.where(self.places == place, self.runners_up, self.distances)

    def tally(self, weights: Array, groups: Array, count: int) -> Array:
        """(count,) totals. Each cell's share is damped, so that one poster cannot outvote a whole view."""
        pairs, members = np.unique(groups.astype(np.intp) * CELLS_ACROSS**2 + self.cells, return_inverse=True)
        return np.bincount(pairs // CELLS_ACROSS**2, np.log1p(np.bincount(members, weights)), count)


def vote(query: Keypoints, index: FusedIndex, hidden: Array | None = None) -> Votes:
    """`hidden` marks map photos to leave out."""
    if not len(query.frames) or not len(index.lists.words):
        return Votes(*np.empty((5, 0), np.intp))
    stored, angles = index.photos, query.frames[:, 2]
    barred = None if hidden is None else np.repeat(hidden, np.diff(stored.first_features))
    features, cosines = neighbours(index.lists, stored.descriptors, query.descriptors, angles, barred)
    upright = np.cos(stored.keypoints[features, 2] * KEYPOINT_STEPS[2] - angles[:, None]) > np.cos(MAX_TURN)
    distances = np.where(upright, np.minimum(distance(cosines), CHANCE_DISTANCE), CHANCE_DISTANCE)
    photos = stored.photo_of(features)
    best = photos[np.arange(len(photos)), distances.argmin(axis=1)]
    elsewhere = stored.places[photos] != stored.places[best, None]
    runners_up = distances.min(axis=1, where=elsewhere, initial=CHANCE_DISTANCE)
    cells = (query.frames[:, :2] // CELL).astype(np.intp) @ [1, CELLS_ACROSS]
    return Votes(best, stored.places[best], distances.min(axis=1), runners_up, cells)


def weigh(own: Array, rival: Array) -> Array:
    """A soft ratio test on distances: nothing for a tie, and one vote at FULL_VOTE_RATIO."""
    return (np.maximum(1 - own / rival, 0) / (1 - FULL_VOTE_RATIO)) ** 2
