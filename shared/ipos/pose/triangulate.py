"""3D points from features matched between photos whose poses are known."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ipos.arrays import Array
from ipos.photos.components import components
from ipos.pose.matching import Matches

MAX_ERROR = np.radians(0.5)  # between a ray and its point: 5 pixels at the working size
MIN_PARALLAX = np.radians(1.5)  # as in COLMAP; less leaves the depth unknown
MIN_PAIR_MATCHES = 10
REWEIGHTINGS = 6
SURE_MATCHES = 100  # Chance gives two photos about 40.
MIN_AGREEMENT = 0.8  # On a real walk, right poses scored 1, and poses in three other conventions 0.15 to 0.6.


class Rays(NamedTuple):
    """One photo's features in the world."""

    origin: Array  # (3,)
    directions: Array  # (n, 3), of unit length


def meeting(a: Rays, b: Rays, pairs: Array) -> Array:
    """(n,) whether each of the `pairs` (n, 2) of rays meets ahead of both cameras, or is parallel."""
    u, v = a.directions[pairs[:, 0]], b.directions[pairs[:, 1]]
    baseline = b.origin - a.origin
    baseline = baseline / max(np.linalg.norm(baseline), 1e-12)
    along_u, along_v, cosine = u @ baseline, v @ baseline, np.einsum("nd,nd->n", u, v)
    # The triple product, squared, is the Gram determinant of the three directions.
    volume = 1 + 2 * along_u * along_v * cosine - along_u**2 - along_v**2 - cosine**2
    coplanar = volume < MAX_ERROR**2 * (2 - along_u**2 - along_v**2)
    ahead = (along_u > cosine * along_v) & (cosine * along_u > along_v)
    return (coplanar & ahead) | (cosine > np.cos(2 * MAX_ERROR))


def consistent(rays: Sequence[Rays], matches: Matches) -> Matches:
    """The matches that the poses allow."""
    return {(i, j): pairs[meeting(rays[i], rays[j], pairs)] for (i, j), pairs in matches.items()}


def agreement(matches: Matches, allowed: Matches) -> float:
    """Of the photos that surely overlap another, the share whose pose fits that of any partner.

    One partner is enough, as repeated tiles and shelves also match photos that do not overlap.
    """
    overlapping = {photo for key, pairs in matches.items() if len(pairs) >= SURE_MATCHES for photo in key}
    fitting = (
        key for key, pairs in allowed.items() if 4 * len(pairs) >= max(len(matches[key]), SURE_MATCHES)
    )
    return len(overlapping & set(chain(*fitting))) / len(overlapping) if overlapping else 1.0


def triangulate(rays: Sequence[Rays], matches: Matches) -> tuple[Array, Array]:
    """Points (p, 3), and for every feature of every photo in turn its point's number, or -1."""
    counts = [len(photo.directions) for photo in rays]
    photos = np.repeat(np.arange(len(rays)), counts)
    tracks = _tracks(np.cumsum([0, *counts]), matches)
    features = np.flatnonzero(np.bincount(tracks)[tracks] > 1)
    tracks = np.unique(tracks[features], return_inverse=True)[1]
    origins = np.array([photo.origin for photo in rays])[photos[features]]
    directions = np.concatenate([photo.directions for photo in rays])[features]

    points, errors = _intersect(origins, directions, tracks)
    fits = errors < MAX_ERROR
    sound = _parallax(points[tracks] - origins, tracks, fits) > MIN_PARALLAX
    fits &= sound[tracks]
    point_of = np.full(len(photos), -1)
    point_of[features[fits]] = (np.cumsum(sound) - 1)[tracks[fits]]
    return points[sound], point_of


def _tracks(starts: Array, matches: Matches) -> Array:
    """A label for every feature, shared by those that a chain of matches joins."""
    strong = [pairs + starts[[i, j]] for (i, j), pairs in matches.items() if len(pairs) >= MIN_PAIR_MATCHES]
    return components(starts[-1], *np.concatenate([np.empty((0, 2), np.intp), *strong]).T)


def _intersect(origins: Array, directions: Array, tracks: Array) -> tuple[Array, Array]:
    """The point nearest each track's rays, by reweighted least squares, and each ray's error in radians."""
    across = np.eye(3) - directions[:, :, None] * directions[:, None, :]
    terms = np.column_stack([across.reshape(-1, 9), np.einsum("nij,nj->ni", across, origins)])
    weights = np.ones(len(tracks))
    for _ in range(REWEIGHTINGS):
        sums = _sums(terms * (weights / np.bincount(tracks, weights)[tracks])[:, None], tracks)
        points = np.linalg.solve(sums[:, :9].reshape(-1, 3, 3) + 1e-12 * np.eye(3), sums[:, 9:, None])[..., 0]
        offsets = points[tracks] - origins
        distances = np.maximum(np.linalg.norm(offsets, axis=1), 1e-9)
        errors = np.linalg.norm(offsets / distances[:, None] - directions, axis=1)
        weights = 1 / (distances**2 * (1 + (2 * errors / MAX_ERROR) ** 2))
    return points, errors


def _parallax(offsets: Array, tracks: Array, used: Array) -> Array:
    """For each track, twice the spread of the directions from which it is seen: for two rays, their angle."""
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
    sums = _sums(np.column_stack([directions, np.ones(len(tracks))]) * used[:, None], tracks)
    mean_lengths = np.linalg.norm(sums[:, :3], axis=1) / np.maximum(sums[:, 3], 1)
    return np.where(sums[:, 3] > 1, 2 * np.arccos(np.minimum(mean_lengths, 1)), 0)


def _sums(rows: Array, tracks: Array) -> Array:
    """In float64, unlike `group_sums`: nearly parallel rays need every digit."""
    return np.column_stack([np.bincount(tracks, column) for column in rows.T])
