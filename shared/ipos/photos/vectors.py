"""Small operations on rows of descriptors."""

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import group_sums, nearest

BYTE_SCALE = 254  # The components of our unit vectors almost never pass one half.


def unit(vectors: Array) -> Array:
    """Scaled to length one along the last axis; zero stays zero."""
    return vectors / (np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None] + np.float32(1e-9))


def distance(cosines: Array) -> Array:
    """Between unit vectors. Never quite zero, so that two perfect matches tie."""
    return np.sqrt(np.maximum(2 - 2 * cosines, 0.01))


def root(descriptors: Array) -> Array:
    """RootSIFT (Arandjelović and Zisserman, 2012): float32 unit vectors."""
    return unit(np.sqrt(descriptors, dtype=np.float32))


def vlad(vectors: Array, words: Array) -> Array:
    """One unit vector for a whole photo: the residuals of `vectors` (n, d) from `words` (k, d)."""
    groups = nearest(vectors, words)
    return unit(unit(group_sums(vectors - words[groups], groups, len(words))).ravel())


def to_bytes(vectors: Array) -> Array:
    return np.clip(np.rint(vectors * BYTE_SCALE), -127, 127).astype(np.int8)


def from_bytes(stored: Array) -> Array:
    return stored * np.float32(1 / BYTE_SCALE)


def principal_axes(sample: Array, count: int, whitening: float) -> Array:
    """(d + 1, count) for `project`: the main axes of `sample` (n, d), and then the offset.

    Each axis is divided by its variance to the power `whitening`.
    """
    mean = sample.sum(axis=0) / max(len(sample), 1)
    variances, axes = np.linalg.eigh(((sample - mean).T @ (sample - mean)).astype(np.float64))
    floor = variances.mean() / 10 + 1e-9  # A blank or tiny map has axes with no variance at all.
    axes = (axes / (variances + floor) ** whitening)[:, : -count - 1 : -1]
    return np.vstack([axes, -mean @ axes]).astype(np.float32)


def project(vectors: Array, axes: Array) -> Array:
    return unit(vectors @ axes[:-1] + axes[-1])


def highest(scores: Array, count: int, above: float = -np.inf) -> list[int]:
    """Where the `count` highest scores are, best first."""
    return [int(n) for n in np.argsort(-scores, kind="stable")[:count] if scores[n] > above]
