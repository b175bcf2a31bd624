import shutil

import cv2
import numpy as np
import pytest

from ipos.photos.decode import decode
from ipos.photos.sift import extract_sift
from ipos.pose.cameras import View, rotation_of
from ipos.pose.known import calibrated_camera


class Rendered:
    """The sample building's photos with their features and true poses, by name."""

    def __init__(self, sample):
        self.sample = sample
        self.camera = calibrated_camera(sample.intrinsics, (640, 480))
        self._loaded = {}

    def load(self, name):
        if name not in self._loaded:
            folder = self.sample.map if "/map_" in name else self.sample.queries
            photo = decode((folder / name).read_bytes())
            self._loaded[name] = photo, extract_sift(photo.grey)
        return self._loaded[name]

    def names(self, place, kind="map"):
        return [name for name in self.sample.poses if name.startswith(f"{place}/{kind}_")]

    def features(self, place):
        return {name: (self.load(name)[1], (640, 480)) for name in self.names(place)}

    def views(self, place):
        poses = {name: self.sample.poses[name] for name in self.names(place)}
        return {name: View(self.camera, pose[:3, :3], pose[:3, 3]) for name, pose in poses.items()}

    def copy(self, place, building):
        return shutil.copytree(self.sample.map / place, building / place)

    def assert_close(self, pose, name):
        """Within 5 cm and half a degree of the truth."""
        truth = self.sample.poses[name]
        turn = cv2.Rodrigues(rotation_of(np.array(pose.rotation)).T @ truth[:3, :3])[0]
        assert np.linalg.norm(pose.position - truth[:3, 3]) < 0.05
        assert np.degrees(np.linalg.norm(turn)) < 0.5


@pytest.fixture(scope="session")
def rendered(sample):
    return Rendered(sample)
