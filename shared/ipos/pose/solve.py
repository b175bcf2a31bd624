"""A camera's pose and focal length from 2D to 3D correspondences, and how far to trust them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.pose.cameras import Camera, View

MAX_ERROR = 6.0  # pixels
ROBUST_SCALE = 2.0  # pixels, of the Cauchy loss
MIN_NOISE = 0.5  # pixels
RANSAC_ITERATIONS = 500
STEPS = 10


@dataclass(frozen=True)
class Fit:
    view: View
    inliers: Array  # (n,) bool
    position_spread: float = np.inf  # one standard deviation, as a share of the distance to the scene
    focal_spread: float = np.inf  # one standard deviation, as a share of the focal length

    @property
    def count(self) -> int:
        return int(self.inliers.sum())


def ransac(points: Array, pixels: Array, camera: Camera, solver: int, max_error: float) -> Fit | None:
    """The pose that brings most `points` (n, 3) within `max_error` of their `pixels` (n, 2)."""
    if len(points) < 6:
        return None
    centre = points.mean(axis=0)  # OpenCV works in float32, too coarse for a model in map coordinates.
    found, turn, shift, _ = cv2.solvePnPRansac(
        points - centre,
        camera.normalised(pixels) * camera.focal,
        np.diag([camera.focal, camera.focal, 1]),
        np.zeros(4),  # no distortion
        iterationsCount=RANSAC_ITERATIONS,
        reprojectionError=max_error,
        flags=solver,
    )
    if not found or not np.isfinite([turn, shift]).all():
        return None
    rotation = cv2.Rodrigues(turn)[0].T
    view = View(camera, rotation, centre - rotation @ shift.ravel())
    return Fit(view, errors(view, points, pixels) < max_error)


def errors(view: View, points: Array, pixels: Array) -> Array:
    """(n,) pixels between each projected point and its feature; infinite for points behind the camera."""
    local = (points - view.position) @ view.rotation
    projected = local[:, :2] / np.maximum(local[:, 2:], 1e-9)
    distances = np.linalg.norm(projected - view.camera.normalised(pixels), axis=1) * view.camera.focal
    return np.where(local[:, 2] > 0, distances, np.inf)


def refine(view: View, points: Array, pixels: Array, focal_spread: float) -> Fit | None:
    """Robust Gauss-Newton on the pose and on the log of a zoom of the camera, which is 0 ± `focal_spread`."""
    prior, rotation, position, zoom = view.camera, view.rotation, view.position, 0.0
    observed = prior.normalised(pixels) * prior.focal
    for _ in range(STEPS):
        local = (points - position) @ rotation
        ahead = local[:, 2] > 1e-9
        projected, jacobian = _project(local[ahead], prior.focal * np.exp(zoom))
        residuals = observed[ahead] - projected
        squares = (residuals**2).sum(axis=1)
        close = squares < MAX_ERROR**2
        if close.sum() < 6:
            return None
        variance = max(squares[close].mean() / 2, MIN_NOISE**2)
        weights = (squares < (3 * MAX_ERROR) ** 2) / (1 + squares / ROBUST_SCALE**2) / variance
        weighted = (jacobian * weights[:, None, None]).reshape(-1, 7)
        information, gradient = weighted.T @ jacobian.reshape(-1, 7), weighted.T @ residuals.ravel()
        information[6, 6] += focal_spread**-2
        gradient[6] -= zoom * focal_spread**-2
        try:
            covariance = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            return None
        step = covariance @ gradient
        position, zoom = position + rotation @ step[3:6], np.clip(zoom + step[6], -2, 2)
        rotation = rotation @ cv2.Rodrigues(step[:3])[0]
    view = View(replace(prior, fx=prior.fx * np.exp(zoom), fy=prior.fy * np.exp(zoom)), rotation, position)
    spreads = np.sqrt(np.abs(np.diag(covariance)))
    distance = np.median(local[ahead][close, 2])
    return Fit(
        view, errors(view, points, pixels) < MAX_ERROR, np.linalg.norm(spreads[3:6]) / distance, spreads[6]
    )


def _project(local: Array, focal: float) -> tuple[Array, Array]:
    """Pixels (n, 2) from the principal point, and their derivatives (n, 2, 7) by turn, move and zoom."""
    nearness = 1 / local[:, 2]
    x, y, zero = local[:, 0] * nearness, local[:, 1] * nearness, np.zeros(len(local))
    jacobian = [
        [x * y, -1 - x * x, y, -nearness, zero, x * nearness, x],
        [1 + y * y, -x * y, -x, zero, -nearness, y * nearness, y],
    ]
    return focal * np.column_stack([x, y]), focal * np.array(jacobian).transpose(2, 0, 1)
