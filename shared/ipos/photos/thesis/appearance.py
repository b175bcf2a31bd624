"""The colour and texture histograms that the SH, SSH and LBP verifiers compare (sections 7.1.2 to 7.1.4)."""

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import Photo
from ipos.photos.sift import Sift

HUES, PATTERNS = 180, 256  # bins
REGION = 5  # pixels across, around each keypoint
RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]  # a 3 × 3 window, clockwise

# Where each histogram lies in the result of `appearance`.
GLOBAL_HUE = slice(0, HUES)
LOCAL_HUE = slice(HUES, 2 * HUES)
LOCAL_PATTERNS = slice(2 * HUES, 2 * HUES + PATTERNS)


def appearance(photo: Photo, sift: Sift) -> Array:
    """(616,) float32: three histograms end to end. Each sums to 1, or to 0 for want of keypoints."""
    hue = cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2HSV)[..., 0]
    patterns = _binary_patterns(_regions(photo.grey, sift.points))
    parts = (hue, HUES), (_regions(hue, sift.points), HUES), (patterns, PATTERNS)
    histograms = [np.bincount(values.ravel(), minlength=bins) / max(values.size, 1) for values, bins in parts]
    return np.concatenate(histograms, dtype=np.float32)


def histogram_distance(first: Array, second: Array) -> float:
    """Half the χ² of equation 6.3, so that it runs from 0 to 1 as section 7.1.2 says."""
    used = first + second > 0
    return float(np.sum((first - second)[used] ** 2 / (first + second)[used]) / 2)


def _regions(channel: Array, points: Array) -> Array:
    """(n, REGION, REGION) pixels around `points` (n, 2)."""
    padded = np.pad(channel, REGION // 2, mode="edge")
    x, y = np.minimum(points.round().astype(int), np.array(channel.shape[::-1]) - 1).T
    return np.lib.stride_tricks.sliding_window_view(padded, (REGION, REGION))[y, x]


def _binary_patterns(regions: Array) -> Array:
    """One byte for each 3 × 3 window, with a bit set for each neighbour brighter than the centre."""
    inner = REGION - 2
    brighter = [regions[:, y : y + inner, x : x + inner] > regions[:, 1:-1, 1:-1] for y, x in RING]
    return np.packbits(brighter, axis=0)
