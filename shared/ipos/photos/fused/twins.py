"""Tells places that look alike from places that merely see each other.

Neighbours share one view, at their common door, and every photo near it resembles that same view. Twins,
such as identical floors, pair off view by view along their whole length.
"""

import numpy as np

from ipos.arrays import Array
from ipos.photos.fused.features import MapPhotos
from ipos.photos.fused.verify import match_keypoints, match_patches

NEARLY = 0.9  # of the best likeness, to count as equal to it
MIN_PATCHES = 40
PLACES_TRIED = 2
PAIRS_TRIED = 48
USUAL_SHARED, USUAL_PAIRS = 25, 3  # Identical floors share so many keypoints; that counts as three pairs.


def find_twins(photos: MapPhotos) -> Array:
    """(photos,): each photo's twin in another place, or -1."""
    places, starts = photos.places, photos.first_photos
    likest, likeness = _likest_in_each_place(photos)
    own = np.arange(len(photos)), places
    mutual = likeness >= NEARLY * likeness[likest, places[:, None]]
    doorway = likeness >= NEARLY * np.maximum.reduceat(likeness, starts)[places]
    mutual[own] = False
    partners = np.full(len(photos), -1, np.int32)
    for photo, row in enumerate(np.where(mutual, likeness, -np.inf)):
        for place in np.argsort(-row)[:PLACES_TRIED]:
            if (
                mutual[photo, place]
                and not doorway[photo, place]
                and _alike(photos, photo, likest[photo, place])
            ):
                partners[photo] = likest[photo, place]
                break
    return partners


def shared_keypoints(photos: MapPhotos, twins: Array) -> float:
    """How many a photo and its twin typically match. Corridors that are merely alike share almost none."""
    twinned = np.flatnonzero(twins >= 0)
    tried = twinned[:: 1 + len(twinned) // PAIRS_TRIED]
    counts = [len(match_keypoints(photos.keypoints_of(n), photos.keypoints_of(twins[n]))) for n in tried]
    return (sum(counts) + USUAL_SHARED * USUAL_PAIRS) / (len(counts) + USUAL_PAIRS)


def _likest_in_each_place(photos: MapPhotos) -> tuple[Array, Array]:
    """Both (photos, places): the likest photo there, and its cosine."""
    likest = np.empty((len(photos), len(photos.first_photos)), np.int32)
    likeness = np.empty(likest.shape, np.float32)
    for place in range(likest.shape[1]):
        members = photos.of_place(place)
        table = photos.unit_summaries @ photos.unit_summaries[members].T
        likest[:, place], likeness[:, place] = members.start + table.argmax(axis=1), table.max(axis=1)
    return likest, likeness


def _alike(photos: MapPhotos, first: int, second: int) -> bool:
    return len(match_patches(photos.patches_of(first), photos.patches_of(second))) >= MIN_PATCHES
