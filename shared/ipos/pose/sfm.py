"""COLMAP's triangulation and structure from motion, run on our own features. Needs pycolmap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycolmap

from ipos.arrays import Array
from ipos.photos.sift import Sift
from ipos.pose.cameras import Camera
from ipos.pose.colmap import PIXEL_CENTRE
from ipos.pose.matching import Matches

EPIPOLAR_ERROR = 2.0  # pixels
MIN_PAIR_INLIERS = 20
MIN_FRAGMENT = 5  # photos
# When two solutions agree. In a real room, sound models differed by 0.016 at most and bent ones by 0.09.
MAX_GAP = 0.03  # between cameras, as a share of the distance to the scene
MAX_TURN = np.radians(3)
MIN_AGREED = 0.9  # of the cameras


@dataclass(frozen=True)
class Shot:
    name: str
    sift: Sift  # what COLMAP is given
    indexed: Sift  # what an index build will have
    camera: Camera  # at the working size; shots with equal cameras share one in the model
    measured: bool  # the focal length is not a guess


@dataclass(frozen=True)
class Solution:
    model: pycolmap.Reconstruction
    doubt: str | None = None


class Project:
    """A COLMAP database in the folder `work`. If `calibrated`, the cameras stay as they are."""

    def __init__(self, shots: Sequence[Shot], matches: Matches, work: Path, calibrated: bool) -> None:
        pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value  # We report the outcome ourselves.
        self._work, self._database, self._calibrated = work, work / "database.db", calibrated
        with pycolmap.Database.open(self._database) as database, pycolmap.DatabaseTransaction(database):
            owners = {shot.camera: shot for shot in shots}
            ids = {
                camera: database.write_camera(_camera(shot, calibrated)) for camera, shot in owners.items()
            }
            for shot in shots:
                number = database.write_image(pycolmap.Image(shot.name, camera_id=ids[shot.camera]))
                database.write_keypoints(number, shot.sift.points + PIXEL_CENTRE)
            for (i, j), pairs in matches.items():
                database.write_matches(i + 1, j + 1, _epipolar(shots[i].sift, shots[j].sift, pairs))
        options = pycolmap.TwoViewGeometryOptions()
        options.ransac.random_seed = 0
        pycolmap.geometric_verification(self._database, two_view_geometry_options=options)
        if not calibrated:
            pycolmap.calibrate_view_graph(self._database, pycolmap.ViewGraphCalibrationOptions(random_seed=0))

    def triangulate(self, poses: Sequence[Array]) -> Solution:
        """Points from the shots' `poses` (4, 4), camera to world, which stay as they are."""
        model = pycolmap.Reconstruction()
        with pycolmap.Database.open(self._database) as database:
            for camera in database.read_all_cameras():
                model.add_camera_with_trivial_rig(camera)
            for number, pose in enumerate(poses, 1):
                model.add_image_with_trivial_frame(
                    database.read_image(number), pycolmap.Rigid3d(pose[:3]).inverse()
                )
        options = self._options(seed=0)
        options.triangulation.ignore_two_view_tracks = False
        return Solution(
            pycolmap.triangulate_points(
                model,
                self._database,
                self._work,
                self._work,
                options=options,
                refine_intrinsics=not self._calibrated,
            )
        )

    def from_motion(self, on_photo: Callable[..., Any]) -> list[Solution]:
        """Fragments, each in a frame of its own. `on_photo` is called as each photo joins one.

        Incremental mapping finds which photos hang together rigidly, but can bend them without any sign.
        Global mapping bends only across weak links. So each fragment is solved both ways, and compared.
        """
        fragments = pycolmap.incremental_mapping(
            self._database, self._work, self._work, self._options(seed=0), next_image_callback=on_photo
        )
        large = (model for model in fragments.values() if model.num_reg_images() >= MIN_FRAGMENT)
        return [solution for model in large for solution in self._check(model)]

    def _check(self, fragment: pycolmap.Reconstruction) -> Iterator[Solution]:
        """The fragment, and if that is doubtful, the part of it on which the solvers do agree."""
        names = [image.name for image in fragment.images.values()]
        model = self._map_globally(names)
        agreed = _agreed(model, fragment)
        if len(agreed) < MIN_AGREED * len(names):  # Another start often gives an unbent incremental model.
            retried = ((_agreed(model, other), other) for other in self._map_incrementally(names))
            agreed, fragment = max([(agreed, fragment), *retried], key=lambda pair: len(pair[0]))
        if len(agreed) < MIN_AGREED * len(names):
            yield Solution(fragment, f"two solvers agree on only {len(agreed)} of its cameras")
            if len(agreed) < MIN_FRAGMENT:
                return
            names, model = agreed, self._map_globally(agreed)
            agreed = _agreed(model, fragment)
        if model and len(agreed) >= MIN_AGREED * len(names):
            for frame in [image.frame_id for image in model.images.values() if image.name not in agreed]:
                model.deregister_frame(frame)
            yield Solution(model)

    def _map_incrementally(self, names: list[str]) -> Iterable[pycolmap.Reconstruction]:
        options = self._options(seed=1)
        options.image_names, options.multiple_models = names, False
        return pycolmap.incremental_mapping(self._database, self._work, self._work, options).values()

    def _map_globally(self, names: list[str]) -> pycolmap.Reconstruction | None:
        options = pycolmap.GlobalPipelineOptions(image_names=names, random_seed=0, multiple_models=False)
        adjustment = options.mapper.bundle_adjustment
        adjustment.refine_focal_length = adjustment.refine_extra_params = not self._calibrated
        return pycolmap.global_mapping(self._database, self._work, self._work, options).get(0)

    def _options(self, seed: int) -> pycolmap.IncrementalPipelineOptions:
        options = pycolmap.IncrementalPipelineOptions(
            extract_colors=False,
            random_seed=seed,
            min_model_size=MIN_FRAGMENT,
            structure_less_registration_fallback=False,  # It joins photos whose scale nothing fixes.
        )
        options.ba_refine_focal_length = options.mapper.abs_pose_refine_focal_length = not self._calibrated
        options.ba_refine_extra_params = options.mapper.abs_pose_refine_extra_params = not self._calibrated
        return options


def _agreed(model: pycolmap.Reconstruction | None, other: pycolmap.Reconstruction) -> list[str]:
    """The photos that both models put in one spot, facing one way, once the models are aligned."""
    if model is None or not model.num_points3D():
        return []
    shared = sorted(set(model.reg_image_ids()) & set(other.reg_image_ids()))
    max_gap = MAX_GAP * _distance_to_scene(model)
    alignment = len(shared) >= 3 and pycolmap.align_reconstructions_via_proj_centers(other, model, max_gap)
    if not alignment:
        return []
    images = [(model.image(number), other.image(number)) for number in shared]
    gaps = np.linalg.norm(
        [a.projection_center() - alignment * b.projection_center() for a, b in images], axis=1
    )
    # Turns are compared with each other: aligning a straight walk leaves the roll about its line open.
    turns = np.array([(a.cam_from_world().inverse() * b.cam_from_world()).rotation.quat for a, b in images])
    alike = (np.abs(turns @ turns.T) > np.cos(MAX_TURN / 2)) & (gaps < max_gap)
    return [images[row][0].name for row in np.flatnonzero(alike[alike.sum(axis=1).argmax()])]


def _distance_to_scene(model: pycolmap.Reconstruction) -> float:
    centres = {number: model.image(number).projection_center() for number in model.reg_image_ids()}
    sights = [point.xyz - centres[point.track.elements[0].image_id] for point in model.points3D.values()]
    return np.median(np.linalg.norm(sights, axis=1))


def _epipolar(a: Sift, b: Sift, pairs: Array) -> Array:
    """The `pairs` that fit one fundamental matrix. COLMAP's own check is slow until outliers are gone."""
    if len(pairs) >= MIN_PAIR_INLIERS:
        here, there = a.points[pairs[:, 0]], b.points[pairs[:, 1]]
        _, fits = cv2.findFundamentalMat(here, there, cv2.USAC_PROSAC, EPIPOLAR_ERROR, 0.999, 1000)
        if fits is not None and fits.sum() >= MIN_PAIR_INLIERS:
            return pairs[fits.ravel() > 0].astype(np.uint32)
    return np.empty((0, 2), np.uint32)


def _camera(shot: Shot, calibrated: bool) -> pycolmap.Camera:
    camera = shot.camera
    centre = [camera.cx + PIXEL_CENTRE, camera.cy + PIXEL_CENTRE]
    return pycolmap.Camera(
        model="PINHOLE" if calibrated else "SIMPLE_RADIAL",
        params=[camera.fx, camera.fy, *centre] if calibrated else [camera.focal, *centre, 0],
        width=camera.width,
        height=camera.height,
        has_prior_focal_length=shot.measured,
    )
