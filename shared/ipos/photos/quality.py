"""Why a photo is hard to place. This only words a refusal or a report; it never decides one."""

from typing import Literal

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import resized

Flaw = Literal["too_dark", "blurred", "featureless"]

SMALL_SIDE = 160  # pixels
DARK_LEVEL = 80  # of 255: the brightest twentieth of a dark photo stays below it
EDGE_LEVEL = 12  # grey levels between neighbouring pixels, at SMALL_SIDE
MIN_EDGE_SHARE = 0.02
MIN_SHARPNESS = 0.355  # A shake of 9 pixels or more gives about 0.3, and a sharp photo 0.5 to 0.9.


def find_flaw(grey: Array) -> Flaw | None:
    """Give a small photo at its own size: enlarging it would blur it."""
    small = resized(grey, SMALL_SIDE)
    if _level(small, 0.95) < DARK_LEVEL:
        return "too_dark"
    if (cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2))) > EDGE_LEVEL).mean() < MIN_EDGE_SHARE:
        return "featureless"
    return "blurred" if sharpness(grey) < MIN_SHARPNESS else None


def sharpness(grey: Array) -> float:
    """How steep the strongest edges are, in the direction where they are least so. 1 is a perfect step."""

    def steepness(down: int, across: int) -> float:
        narrow, wide = (_strongest_step(grey, down * span, across * span) for span in (2, 8))
        return narrow / max(wide, 1)

    return min(steepness(*direction) for direction in ((0, 1), (1, 0), (1, 1), (1, -1)))


def _strongest_step(grey: Array, down: int, across: int) -> int:
    height, width = grey.shape
    shifted = grey[8 + down : height - 8 + down, 8 + across : width - 8 + across]
    return _level(cv2.absdiff(grey[8:-8:3, 8:-8], shifted[::3]), 0.998)


def _level(pixels: Array, share: float) -> int:
    """The grey level that `share` of the pixels do not exceed."""
    counts = cv2.calcHist([pixels], [0], None, [256], [0, 256])
    return int(counts.cumsum().searchsorted(share * pixels.size))
