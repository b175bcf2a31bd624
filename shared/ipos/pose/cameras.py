"""Cameras and their poses. Axes are x right, y down, z forward; the first pixel's centre is (0, 0)."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import focal_length

Size = tuple[int, int]  # width, height
UNDISTORT_STOP = (cv2.TERM_CRITERIA_COUNT, 20, 0.0)  # The default five steps leave pixels of error.


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    fisheye: bool = False

    @classmethod
    def centred(cls, size: Size, focal: float) -> "Camera":
        width, height = size
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def of_lens(cls, size: Size, millimetres: float) -> "Camera":
        """By its full-frame equivalent focal length."""
        return cls.centred(size, focal_length(millimetres, *size))

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def focal(self) -> float:
        return (self.fx + self.fy) / 2

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def has_shape(self, size: Size) -> bool:
        """Whether a photo of `size` can be this camera's picture, resized."""
        return abs(self.width * size[1] / (self.height * size[0]) - 1) < 0.01

    def resized(self, size: Size) -> "Camera":
        x, y = size[0] / self.width, size[1] / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(self, width=size[0], height=size[1], fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy)

    def normalised(self, pixels: Array) -> Array:
        """Where the rays through `pixels` (n, 2) meet the plane z = 1."""
        points: Array = pixels.astype(np.float64).reshape(-1, 1, 2)
        if len(points) and self.fisheye:
            return cv2.fisheye.undistortPoints(points, self.matrix, np.array(self.distortion))[:, 0]
        if len(points) and any(self.distortion):
            points = cv2.undistortImagePoints(
                points, self.matrix, np.array(self.distortion), None, UNDISTORT_STOP
            )
        return (points.reshape(-1, 2) - (self.cx, self.cy)) / (self.fx, self.fy)


@dataclass(frozen=True)
class View:
    """A camera somewhere in a model."""

    camera: Camera
    rotation: Array  # (3, 3), camera to world
    position: Array  # (3,)

    def rays(self, pixels: Array) -> Array:
        """(n, 3) unit directions, in the world, of `pixels` (n, 2)."""
        rays = np.column_stack([self.camera.normalised(pixels), np.ones(len(pixels))])
        return rays @ self.rotation.T / np.linalg.norm(rays, axis=1, keepdims=True)


def rotation_of(quaternion: Array) -> Array:
    """(3, 3) from w, x, y, z."""
    w, axis = quaternion[0], quaternion[1:]
    sine = np.linalg.norm(axis)
    return cv2.Rodrigues(axis * (2 * np.arctan2(sine, w) / sine if sine else 0))[0]


def quaternion_of(rotation: Array) -> Array:
    """w, x, y, z from (3, 3)."""
    vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = np.linalg.norm(vector)
    return np.array([np.cos(angle / 2), *vector * np.sinc(angle / (2 * np.pi)) / 2])
