"""A pinhole camera that photographs textured rectangles.

The world's axes are east, north and up, in metres. The camera's are right, down and forward, as in OpenCV.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import focal_length

SIZE = 640, 480
FOCAL_35MM = 27  # mm; a phone's main camera

# Painting at twice the size and averaging keeps distant textures from turning to noise.
_TO_CANVAS = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
_SQUARE = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)])


@dataclass(frozen=True)
class Face:
    """A rectangle, visible only from the side on which its texture reads correctly."""

    corner: Array  # (3,) the texture's top left
    across: Array  # (3,) along its top edge
    down: Array  # (3,) along its left edge
    texture: "Array | list[Face]"  # (height, width, 3) uint8, or for an opening the faces beyond it


def intrinsics(size: tuple[int, int] = SIZE, lens: float = FOCAL_35MM) -> Array:
    focal = focal_length(lens, *size)
    return np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])


def pose_at(position: Array, heading: float, pitch: float, roll: float = 0) -> Array:
    """(4, 4) camera to world. Degrees: `heading` clockwise from north, `pitch` above the horizon."""
    turn, tilt, lean = np.radians([heading, pitch, roll])
    forward = np.array([np.sin(turn) * np.cos(tilt), np.cos(turn) * np.cos(tilt), np.sin(tilt)])
    right = np.array([np.cos(turn), -np.sin(turn), 0])
    right = right * np.cos(lean) + np.cross(forward, right) * np.sin(lean)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, position])
    return pose


def heading_of(pose: Array) -> float:
    return float(np.degrees(np.arctan2(pose[0, 2], pose[1, 2])) % 360)


def photograph(
    faces: Iterable[Face], pose: Array, size: tuple[int, int] = SIZE, lens: float = FOCAL_35MM
) -> Array:
    """(height, width, 3) uint8. Later faces hide earlier ones."""
    width, height = 2 * size[0], 2 * size[1]
    canvas = np.zeros((height, width, 3), np.uint8)
    projection = _TO_CANVAS @ intrinsics(size, lens) @ pose[:3, :3].T

    def draw(faces: Iterable[Face], window: Array) -> None:
        """A homogeneous point p is in the `window`, and so before the camera, where each row · p ≥ 0."""
        for face in faces:
            plane = projection @ np.array([face.across, face.down, face.corner - pose[:3, 3]]).T
            if np.linalg.det(plane) <= 0 or len(outline := _clipped(_SQUARE @ plane.T, window)) < 3:
                continue
            if isinstance(face.texture, list):
                corners = _SQUARE @ plane.T
                draw(face.texture, np.vstack([window, np.cross(corners, corners[[1, 2, 3, 0]])]))
            else:
                _paint(canvas, face.texture, plane, outline)

    draw(faces, np.array([[1, 0, 0], [-1, 0, width - 1], [0, 1, 0], [0, -1, height - 1]]))
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)


def _paint(canvas: Array, texture: Array, plane: Array, outline: Array) -> None:
    """`plane` (3, 3) takes the unit square to homogeneous pixels."""
    pixels = (outline[:, :2] / outline[:, 2:]).round().astype(np.int32)
    left, top, width, height = cv2.boundingRect(pixels)
    to_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]])
    homography = to_window @ plane @ np.diag([1 / texture.shape[1], 1 / texture.shape[0], 1])
    warped = cv2.warpPerspective(texture, homography, (width, height), borderMode=cv2.BORDER_REPLICATE)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(mask, pixels - np.array([left, top], np.int32), (1,))
    cv2.copyTo(warped, mask, canvas[top : top + height, left : left + width])


def _clipped(polygon: Array, window: Array) -> Array:
    """The part in the window (Sutherland and Hodgman's algorithm)."""
    outside = polygon @ window.T < 0
    if outside.all(axis=0).any():
        return polygon[:0]
    for edge in window[outside.any(axis=0)]:
        kept, sides = [], (polygon @ edge).tolist()
        for end, after in enumerate(sides):
            start, before = polygon[end - 1], sides[end - 1]
            if before >= 0:
                kept.append(start)
            if before * after < 0:
                kept.append(start + (polygon[end] - start) * (before / (before - after)))
        polygon = np.array(kept).reshape(-1, 3)
    return polygon
