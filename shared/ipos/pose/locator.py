"""The pose of a photo in a place that has a 3D model.

This is the thesis's hybrid matching: the place is already known, and only its model is searched.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from ipos.answers import Pose
from ipos.arrays import Array
from ipos.photos.decode import USUAL_LENS, Photo
from ipos.photos.sift import Sift
from ipos.pose.cameras import Camera, quaternion_of
from ipos.pose.matching import match
from ipos.pose.model import Model, PoseIndex
from ipos.pose.solve import MAX_ERROR, Fit, ransac, refine

SHORTLIST = 15  # map photos whose points are matched
LENSES = (USUAL_LENS, 42, 16)  # mm, full-frame equivalent: starting points for an unknown camera
# Standard deviations of the focal length, as shares of it.
UNKNOWN_FOCAL = 0.5
EXIF_FOCAL = 0.05  # rounded to the millimetre, and left as it was by cropping
KNOWN_FOCAL = 1e-4
SAME_FOCAL = 0.03  # a share; phones differ by more, and focusing changes one by less

MIN_INLIERS = 30  # As in COLMAP. A door or a floor that two rooms share gives up to about 25.
MAX_POSITION_SPREAD = 0.03  # of the distance to the scene


def estimate_pose(
    poses: PoseIndex, place: str, photo: Photo, sift: Sift, camera: Camera | None = None
) -> Pose | None:
    """None if the place has no model or the pose fails its checks. `camera` is the photo's, if calibrated."""
    if place not in poses.models or len(sift) < MIN_INLIERS:
        return None
    model = poses.models[place]
    seen = model.seen_in(model.gallery.most_like(sift, SHORTLIST))
    features, matched = match(sift.descriptors, model.descriptors[seen]).T
    # SIFT repeats a keypoint for each of its orientations, and a repeat is no new evidence.
    pixels, firsts = np.unique(sift.points[features], axis=0, return_index=True)
    points = model.points[seen[matched[firsts]]]
    if camera:
        fit = _solve(points, pixels, camera.resized(photo.size), KNOWN_FOCAL)
    else:
        fit = _as_mapper(points, pixels, photo, model) or _as_stranger(points, pixels, photo)
    if fit is None or fit.position_spread > MAX_POSITION_SPREAD:
        return None
    position, rotation = fit.view.position.round(4), quaternion_of(fit.view.rotation).round(6)
    return Pose(position=tuple(position), rotation=tuple(rotation), inliers=fit.count)


def _as_mapper(points: Array, pixels: Array, photo: Photo, model: Model) -> Fit | None:
    """Borrow the mapper's principal point and distortion, if the focal length then comes out as theirs."""
    if not model.camera.has_shape(photo.size):
        return None
    camera = model.camera.resized(photo.size)
    fit = _solve(points, pixels, camera, UNKNOWN_FOCAL)
    if fit is None or fit.position_spread > MAX_POSITION_SPREAD:
        return None
    return fit if abs(np.log(fit.view.camera.focal / camera.focal)) < SAME_FOCAL + fit.focal_spread else None


def _as_stranger(points: Array, pixels: Array, photo: Photo) -> Fit | None:
    fits = []
    for camera, spread in _guesses(photo):
        if fit := _solve(points, pixels, camera, spread):
            fits.append(fit)
            if 2 * fit.count > len(points):
                break
    return max(fits, key=lambda fit: fit.count, default=None)


def _guesses(photo: Photo) -> Iterator[tuple[Camera, float]]:
    if photo.focal:
        yield Camera.centred(photo.size, photo.focal), EXIF_FOCAL
    for lens in LENSES:
        yield Camera.of_lens(photo.size, lens), UNKNOWN_FOCAL


def _solve(points: Array, pixels: Array, camera: Camera, focal_spread: float) -> Fit | None:
    start = ransac(points, pixels, camera, cv2.SOLVEPNP_AP3P, 2 * MAX_ERROR)  # loose: the focal is a guess
    fit = start and refine(start.view, points, pixels, focal_spread)
    return fit if fit and fit.count >= MIN_INLIERS else None
