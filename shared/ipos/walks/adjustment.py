"""Bundle adjustment with priors, for a few cameras.

Axes are east, north and up. A point lies on a ray from one camera, at a nearness of 1 / metres. The
priors keep the answer sane where there is little parallax.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ipos.arrays import Array

NOISE = 0.004  # radians; two pixels
FITS = 3 * NOISE
NEAREST, FURTHEST = 3, 0.02  # 1 / metres
ROUNDS = 7


@dataclass(frozen=True)
class Cameras:
    centres: Array  # (k, 3)
    headings: Array  # (k,) radians
    doubts: Array  # (k, 7) standard deviations: metres along the axes, radians about them, log of the zoom


@dataclass(frozen=True)
class Points:
    camera: Array  # (m,)
    rays: Array  # (m, 3) in that camera's axes
    nearness: Array
    doubts: Array


@dataclass(frozen=True)
class Sightings:
    camera: Array  # (n,) never the point's own
    point: Array  # Each is seen at least once.
    seen: Array  # (n,) complex: right + down × i of the centre, in focal lengths


@dataclass(frozen=True)
class Adjusted:
    moved: Array  # (k, 7) as in Cameras.doubts
    turns: Array  # (k, 3, 3) from each camera's right, down and forward
    nearness: Array  # (m,)
    doubts: Array  # (m,) taking the cameras as right
    fits: Array  # (n,) for each sighting


def adjust(cameras: Cameras, points: Points, sightings: Sightings, start: Array | None = None) -> Adjusted:
    """`start` is a close guess at `moved`."""
    moved, nearness = np.zeros(cameras.doubts.shape) if start is None else start.copy(), points.nearness
    stiffness, levels = cameras.doubts.ravel() ** -2.0, np.array([*map(level, cameras.headings)])
    cells = (sightings.point[:, None] * moved.size + np.arange(moved.size)).ravel()
    for left in range(ROUNDS, 0, -1):
        turns = np.array([cv2.Rodrigues(each[3:6])[0] for each in moved]) @ levels
        misses, by_camera, by_point = _linearise(cameras, moved, turns, points, nearness, sightings)
        errors = np.linalg.norm(misses, axis=1)
        noise = NOISE * max(1, 2.0 ** (left - 3))  # Coarse at first, so that outliers cannot take hold.
        weights = (1 / (noise * np.hypot(1, errors / (2 * noise))))[:, None]  # Cauchy's
        misses, by_camera, by_point = misses * weights, by_camera * weights[:, None], by_point * weights
        # Only the cameras set the scale: hundreds of weak priors would outweigh them.
        expected = points.nearness * np.median(nearness / points.nearness)
        # The points are eliminated first (Schur's complement), so that their number costs little.
        own = np.bincount(sightings.point, (by_point**2).sum(axis=1), len(nearness)) + points.doubts**-2
        pull = np.bincount(sightings.point, (by_point * misses).sum(axis=1), len(nearness))
        pull = (pull + (nearness - expected) / points.doubts**2) / own
        shared = np.bincount(cells, (by_camera @ by_point[:, :, None]).ravel()).reshape(len(nearness), -1)
        jacobian, follows = by_camera.transpose(0, 2, 1).reshape(-1, moved.size), shared / own[:, None]
        system = jacobian.T @ jacobian - shared.T @ follows + np.diag(stiffness)
        step = np.linalg.solve(
            system, jacobian.T @ misses.ravel() + stiffness * moved.ravel() - shared.T @ pull
        )
        moved -= step.reshape(moved.shape)
        nearness = np.clip(nearness - pull + follows @ step, FURTHEST, NEAREST)
    return Adjusted(moved, turns, nearness, own**-0.5, errors < FITS)


def level(heading: float) -> Array:
    """(3, 3) from a level camera's right, down and forward."""
    sin, cos = np.sin(heading), np.cos(heading)
    return np.array([[cos, 0, sin], [-sin, 0, cos], [0, -1, 0]])


def rays_through(seen: Array) -> Array:
    rays = np.column_stack([seen.real, seen.imag, np.ones(len(seen))])
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _linearise(
    cameras: Cameras, moved: Array, turns: Array, points: Points, nearness: Array, sightings: Sightings
) -> tuple[Array, Array, Array]:
    """Each sighting's miss (n, 2), and its slopes by the cameras (n, 7k, 2) and by its point (n, 2)."""
    camera, host, near = sightings.camera, points.camera[sightings.point], nearness[sightings.point, None]
    centres, zoom = cameras.centres + moved[:, :3], np.exp(moved[camera, 6:])
    ray, baseline = (
        np.einsum("nij,nj->ni", turns[host], points.rays[sightings.point]),
        centres[host] - centres[camera],
    )
    towards = ray + near * baseline
    own = np.einsum("nji,nj->ni", turns[camera], towards)
    depth = own[:, 2:].clip(0.1)
    image = own[:, :2] / depth
    # An error in the point's own ray looks larger from nearer.
    share = 2**0.5 / np.hypot(1, 1 / np.linalg.norm(towards, axis=1, keepdims=True).clip(0.1))
    across = (turns[camera, :, :2] - turns[camera, :, 2:] * image[:, None]) * (share * zoom / depth)[:, None]
    slopes, rows = np.zeros((len(camera), len(moved), 7, 2)), np.arange(len(camera))
    slopes[rows, host, :3], slopes[rows, host, 3:6] = across * near[:, None], _cross(ray) @ across
    slopes[rows, camera, :3], slopes[rows, camera, 3:6] = -across * near[:, None], -_cross(towards) @ across
    slopes[rows, camera, 6] = share * zoom * image
    misses = share * (zoom * image - np.column_stack([sightings.seen.real, sightings.seen.imag]))
    return misses, slopes.reshape(len(camera), -1, 2), np.einsum("nij,ni->nj", across, baseline)


def _cross(vectors: Array) -> Array:
    """(n, 3, 3): row i is how each vector moves when turned about axis i."""
    return (vectors @ _TURNS).reshape(-1, 3, 3)


_TURNS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)
