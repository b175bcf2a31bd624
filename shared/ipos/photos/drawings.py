"""Tells plans, signs' artwork and screenshots from views."""

import numpy as np

from ipos.arrays import Array

FLAT_SHARE = 0.6
MIN_LINES = 0.002  # share of pixels on a hard edge, which a blank photo lacks
HARD_EDGE = 40  # grey levels


def is_drawing(grey: Array) -> bool:
    """Most of it is a few exact shades, with hard lines between. No lens and no lighting are so even."""
    steps = abs(np.diff(grey.astype(np.int16), axis=1))
    counts = np.bincount(grey[:, 1:][steps == 0], minlength=256)
    counts[0] = 0  # A dark photo has that much pure black.
    return bool(
        np.sort(counts)[-4:].sum() > FLAT_SHARE * grey.size and (steps > HARD_EDGE).mean() > MIN_LINES
    )
