"""Groups of overlapping photos within a place (section 8.2.3), and their Sc metric."""

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import members
from ipos.photos.components import components


def overlaps(tracks: Array, photos: Array, photo_count: int) -> Array:
    """The image correlation matrix: the percentage of photo i's features that share a track with photo j."""
    seen = np.zeros((photo_count, len(tracks)), np.float32)
    seen[photos, tracks] = 1
    return 100 * (seen @ seen.T) / np.maximum(seen.sum(axis=1, keepdims=True), 1)


def group_photos(overlap: Array, threshold: float) -> Array:
    """Algorithm 8: for each photo, the first of those chained to it by overlaps above `threshold`."""
    return components(len(overlap), *np.nonzero(overlap > threshold))


def clustering_rate(groups: Array, places: Array) -> float:
    """Sc (equation 4.7): the percentage of a place's photos that are grouped with another, averaged."""
    grouped = np.bincount(groups)[groups] > 1
    return float(100 * np.mean([grouped[photos].mean() for _, photos in members(places)]))
