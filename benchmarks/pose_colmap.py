"""The peer in the pose benchmark: pycolmap's own SIFT, matcher, triangulation and pose estimator."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pycolmap

from ipos.arrays import Array
from ipos.pose.cameras import Camera
from ipos.pose.colmap import PIXEL_CENTRE

ONE_THREAD = {"num_threads": 1}


class ColmapLocaliser:
    """Default settings on one thread. Which photos to match is given to it, and is not timed."""

    SHORTLIST = 5  # map photos for each query

    def __init__(
        self, poses: Mapping[Path, Array], camera: Camera, pairs: Sequence[tuple[int, int]], work: Path
    ) -> None:
        pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value
        self._database, self._pairs = work / "peer.db", work / "pairs.txt"
        self._names = [path.name for path in poses]
        self._parameters = [camera.fx, camera.fy, camera.cx + PIXEL_CENTRE, camera.cy + PIXEL_CENTRE]
        self._size = {"width": camera.width, "height": camera.height}
        self._extract(list(poses))
        self._match([(self._names[i], self._names[j]) for i, j in pairs])
        model = pycolmap.Reconstruction()
        with pycolmap.Database.open(self._database) as database:
            model.add_camera_with_trivial_rig(*database.read_all_cameras())
            for path, pose in poses.items():
                known = database.read_image_with_name(path.name)
                image = pycolmap.Image(known.name, camera_id=known.camera_id, image_id=known.image_id)
                model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(pose[:3]).inverse())
        self._model = pycolmap.triangulate_points(model, self._database, work, work)
        self._seen = {
            image.name: (image.image_id, [p.point3D_id if p.has_point3D() else None for p in image.points2D])
            for image in self._model.images.values()
        }

    def correspond(self, query: Path, shortlist: Sequence[int]) -> tuple[Array, Array]:
        """The query's pixels (n, 2) and their points (n, 3)."""
        self._extract([query])
        self._match([(query.name, self._names[number]) for number in shortlist])
        with pycolmap.Database.open(self._database) as database:
            query_id = database.read_image_with_name(query.name).image_id
            keypoints, found = database.read_keypoints(query_id), set()
            for image_id, points in (self._seen[self._names[number]] for number in shortlist):
                matches = database.read_two_view_geometry(query_id, image_id).inlier_matches
                found |= {(here, points[there]) for here, there in matches.tolist() if points[there]}
        points = [self._model.point3D(point).xyz for _, point in found]
        return keypoints[[here for here, _ in found], :2], np.reshape(points, (-1, 3))

    def solve(self, pixels: Array, points: Array, calibrated: bool) -> Array | None:
        """(3, 4), camera to world, if it has as many inliers as COLMAP's mapper asks of a photo."""
        camera = pycolmap.Camera(model="PINHOLE", params=self._parameters, **self._size)
        if not calibrated:  # COLMAP's own first guess
            camera = pycolmap.Camera.create_from_model_name(
                0, "SIMPLE_PINHOLE", 1.2 * camera.width, **self._size
            )
        result = pycolmap.estimate_and_refine_absolute_pose(
            pixels,
            points,
            camera,
            {"estimate_focal_length": not calibrated},
            {"refine_focal_length": not calibrated},
        )
        if not result or result["num_inliers"] < pycolmap.IncrementalMapperOptions().abs_pose_min_num_inliers:
            return None
        return result["cam_from_world"].inverse().matrix()

    def _extract(self, paths: Sequence[Path]) -> None:
        reader = {"camera_model": "PINHOLE", "camera_params": ",".join(map(str, self._parameters))}
        names = [path.name for path in paths]
        pycolmap.extract_features(self._database, paths[0].parent, names, "SINGLE", reader, ONE_THREAD)

    def _match(self, pairs: Sequence[tuple[str, str]]) -> None:
        self._pairs.write_text("".join(f"{a} {b}\n" for a, b in pairs))
        pycolmap.match_image_pairs(self._database, ONE_THREAD, {"match_list_path": self._pairs})
