"""Nearest centres and k-means, as matrix products in blocks."""

from collections.abc import Iterator

import numpy as np

from ipos.arrays import Array

BLOCK_SCORES = 2**20  # float32 scores held at once: 4 MB, which stays in cache


def neighbours(points: Array, centres: Array, count: int = 1) -> tuple[Array, Array]:
    """Indices of the centres nearest to each point, and their Euclidean distances.

    `points` (n, d) and `centres` (k, d) may be of any number type. Both results are (n, min(count, k)),
    nearest first.
    """
    centres = np.asarray(centres, np.float32)
    half_norms = np.einsum("kd,kd->k", centres, centres) / 2
    found = np.empty((len(points), min(count, len(centres))), np.intp)
    squares = np.empty(found.shape, np.float32)
    step = max(256, BLOCK_SCORES // max(1, len(centres)))
    for start in range(0, len(points), step):
        block = np.asarray(points[start : start + step], np.float32)
        scores = block @ centres.T
        scores -= half_norms
        rows, norms = np.arange(len(block)), np.einsum("nd,nd->n", block, block)
        for rank in range(found.shape[1]):  # For a few neighbours, argmax again is quicker than a partition.
            best = found[start : start + step, rank] = scores.argmax(axis=1)
            squares[start : start + step, rank] = norms - 2 * scores[rows, best]
            scores[rows, best] = -np.inf
    return found, np.sqrt(np.maximum(squares, 0))


def nearest(points: Array, centres: Array, count: int = 1) -> Array:
    """The indices alone of `neighbours`: (n,) when `count` is 1."""
    found, _ = neighbours(points, centres, count)
    return found[:, 0] if count == 1 else found


def members(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label in use, with the rising positions that hold it."""
    order = np.argsort(labels, kind="stable")
    used, starts = np.unique(labels[order], return_index=True)
    return zip(used.tolist(), np.split(order, starts[1:]), strict=False)


def group_sums(points: Array, groups: Array, count: int) -> Array:
    """(count, d) float32: the sum of the `points` (n, d) in each of the `groups` (n,)."""
    width = points.shape[1]
    sums = np.zeros(count * width, np.float32)
    step = BLOCK_SCORES // width
    for start in range(0, len(points), step):  # `add.at` is quick only on flat arrays of one type.
        cells = groups[start : start + step, None].astype(np.intp) * width + np.arange(width)
        np.add.at(sums, cells.ravel(), np.asarray(points[start : start + step], np.float32).ravel())
    return sums.reshape(count, width)


def moved_centres(points: Array, groups: Array, centres: Array) -> Array:
    """Each centre moved to the mean of its group. A centre with no points stays where it is."""
    sizes = np.bincount(groups, minlength=len(centres)).astype(np.float32)[:, None]
    return np.where(sizes > 0, group_sums(points, groups, len(centres)) / np.maximum(sizes, 1), centres)


def kmeans(points: Array, k: int, iterations: int = 10, seed: int = 0) -> Array:
    """(min(k, n), d) float32 centres of `points` (n, d), by Lloyd's algorithm from a random sample."""
    chosen = np.random.default_rng(seed).choice(len(points), min(k, len(points)), replace=False)
    centres = points[chosen].astype(np.float32)
    for _ in range(iterations if len(centres) else 0):
        centres = moved_centres(points, nearest(points, centres), centres)
    return centres
