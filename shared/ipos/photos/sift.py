"""SIFT keypoints and descriptors, shared by every photo method."""

from dataclasses import dataclass

import cv2
import numpy as np

from ipos.arrays import Array

MAX_POINTS = 1000
CONTRAST_THRESHOLD = 0.02  # half OpenCV's default: indoor walls are plain

# Once glibc has freed a block this large, it keeps smaller ones for reuse instead of unmapping them
# (mallopt(3), M_MMAP_THRESHOLD). Page faults on SIFT's pyramids otherwise take 45% of its time.
np.empty(31 * 2**20, np.uint8)


@dataclass(frozen=True)
class Sift:
    """Strongest point first."""

    points: Array  # (n, 2) float32, x and y in pixels
    angles: Array  # (n,) float32, degrees
    sizes: Array  # (n,) float32, diameter in pixels
    descriptors: Array  # (n, 128) uint8, of length 512

    def __len__(self) -> int:
        return len(self.points)


def extract_sift(grey: Array, max_points: int = MAX_POINTS, contrast: float = CONTRAST_THRESHOLD) -> Sift:
    detector = cv2.SIFT.create(max_points, 3, contrast, 10, 1.6, cv2.CV_8U, False)
    keypoints, descriptors = detector.detectAndCompute(grey, None)  # type: ignore[call-overload]
    table = np.array([(*k.pt, k.angle, k.size, k.response) for k in keypoints], np.float32).reshape(-1, 5)
    order = np.argsort(-table[:, 4], kind="stable")[:max_points]
    descriptors = descriptors[order] if keypoints else np.empty((0, 128), np.uint8)
    return Sift(table[order, :2], table[order, 2], table[order, 3], descriptors)
