"""Connected components."""

import numpy as np

from ipos.arrays import Array


def components(count: int, first: Array, second: Array) -> Array:
    """For each of `count` nodes, the lowest one that the edges from `first` to `second` chain it to."""
    labels = np.arange(count)
    while (labels[first] != labels[second]).any():
        lowest = np.minimum(labels[first], labels[second])
        np.minimum.at(labels, first, lowest)
        np.minimum.at(labels, second, lowest)
        labels = labels[labels]
    return labels
