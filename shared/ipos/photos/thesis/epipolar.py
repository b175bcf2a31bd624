"""RANSAC over the normalised eight-point algorithm (section 7.1.6), many samples at a time.

OpenCV's RANSAC draws seven points, and below 15 points ignores the threshold, which changes the FM variants.
"""

import numpy as np

from ipos.arrays import Array

SAMPLE = 8
MAX_DISTANCE = 1.0  # pixels from the epipolar line, in both photos
BATCH, BATCHES = 125, 4  # samples; the thesis's adaptive count has no bound when the photos do not match


def has_inliers(first: Array, second: Array, needed: float) -> bool:
    """Whether a fundamental matrix fits `needed` of the corresponding points (n, 2)."""
    if len(first) < SAMPLE:
        return False
    (first, first_scale), (second, second_scale) = _normalised(first), _normalised(second)
    equations = (second[:, :, None] * first[:, None, :]).reshape(-1, 9)  # equation 7.7
    random = np.random.default_rng(0)  # so that an answer can be repeated
    for _ in range(BATCHES):
        samples = random.random((BATCH, len(first))).argpartition(SAMPLE - 1)[:, :SAMPLE]
        matrices = _eight_point(equations[samples])
        residuals = np.abs(matrices.reshape(-1, 9) @ equations.T)
        fits = _near(residuals, matrices[:, :2] @ first.T, second_scale)
        fits &= _near(residuals, matrices.mT[:, :2] @ second.T, first_scale)
        if fits.sum(axis=1).max() >= needed:
            return True
    return False


def _near(residuals: Array, normals: Array, scale: float) -> Array:
    """From x'Fx (samples, n) and the normals (samples, 2, n) of one photo's epipolar lines."""
    return residuals**2 < (MAX_DISTANCE * scale) ** 2 * (normals**2).sum(axis=1)


def _normalised(points: Array) -> tuple[Array, float]:
    """(n, 3) homogeneous points about their centroid, at a mean distance of √2, and the scale applied."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    scale = np.sqrt(2) / max(np.linalg.norm(centred, axis=1).mean(), 1)
    return np.c_[centred * scale, np.ones(len(points))], scale


def _eight_point(equations: Array) -> Array:
    """(samples, 3, 3) matrices of rank 2, from (samples, 8, 9) equations."""
    null_vectors = np.linalg.qr(equations.mT, mode="complete").Q[:, :, -1]
    u, singular, vt = np.linalg.svd(null_vectors.reshape(-1, 3, 3))
    return (u[:, :, :2] * singular[:, None, :2]) @ vt[:, :2]
