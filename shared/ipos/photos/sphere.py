"""360° pictures (equirectangular), as the flat views that a visitor's phone would take."""

from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import LONG_SIDE, Photo, focal_length, resized

WIDTH = 3072  # pixels round the horizon: about a view's own resolution
VIEW = LONG_SIDE, LONG_SIDE * 3 // 4
FOCAL = focal_length(24, *VIEW)  # 72° across


@dataclass(frozen=True)
class Sphere(Photo):
    """The view through the picture's centre, and the picture."""

    whole: Array = field(kw_only=True)

    @classmethod
    def of(cls, rgb: Array) -> "Sphere":
        whole = resized(rgb, min(WIDTH, rgb.shape[1]))
        return cls(_flat(whole, 0), FOCAL, whole=whole)

    def view(self, yaw: float) -> Photo:
        """`yaw` is in degrees to the right of the centre."""
        return Photo(_flat(self.whole, yaw), FOCAL)


def is_sphere(grey: Array) -> bool:
    """Its sides meet, and its top and bottom rows are each one spot. Some flat photos are 2 to 1 as well."""
    height, width = grey.shape
    if abs(width - 2 * height) > 2:
        return False
    pixels = resized(grey, 256).astype(float)
    seam, apart = (abs(pixels[:, 0] - pixels[:, column]).mean() for column in (-1, 128))
    beside = abs(pixels[:, [0, -2]] - pixels[:, [1, -1]]).mean()
    poles, middle = pixels[[0, -1]].std(axis=1).mean(), pixels[32:96].std(axis=1).mean()
    return bool(seam < min(2 * beside + 2, apart / 2) and poles < middle / 2)


def _flat(whole: Array, yaw: float) -> Array:
    return cv2.remap(whole, *_lookup(*whole.shape[:2], yaw), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@lru_cache(maxsize=8)
def _lookup(height: int, width: int, yaw: float) -> tuple[Array, Array]:
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in VIEW))
    across, down = np.arctan2(x, FOCAL) / (2 * np.pi) + yaw / 360, np.arctan2(y, np.hypot(x, FOCAL)) / np.pi
    return (across + 0.5) % 1 * width - 0.5, (down + 0.5) * height - 0.5
