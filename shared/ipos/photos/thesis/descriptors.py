"""Shorter SIFT descriptors, cut from the 4 × 4 grid of orientation histograms (section 5.2.2)."""

from collections.abc import Callable

import numpy as np

from ipos.arrays import Array

BINS = 8
# Cells of the grid, numbered row by row.
CENTRE = [5, 6, 9, 10]
SIDES = ([1, 4, 7, 13], [2, 8, 11, 14])  # top, left, right and bottom: each side's two middle cells

# Two features match below this distance: section 5.3, but for 96 dimensions, where 7.1.1 raises it from 160.
MATCH_DISTANCES = {128: 170, 96: 170, 64: 150, 32: 90}


def _without_corners(cells: Array) -> Array:
    return cells[:, sorted(CENTRE + SIDES[0] + SIDES[1])]


def _sides_averaged(cells: Array) -> Array:
    sides = (cells[:, SIDES[0]].astype(np.uint16) + cells[:, SIDES[1]] + 1) // 2
    return np.concatenate([cells[:, CENTRE], sides.astype(np.uint8)], axis=1)


LAYOUTS: dict[int, Callable[[Array], Array]] = {
    128: lambda cells: cells,
    96: _without_corners,
    64: _sides_averaged,
    32: lambda cells: cells[:, CENTRE],
}


def shortened(descriptors: Array, dimensions: int) -> Array:
    """(n, 128) uint8 to (n, dimensions) uint8. As in the thesis, the result is not normalised again."""
    return LAYOUTS[dimensions](descriptors.reshape(-1, 16, BINS)).reshape(-1, dimensions)
