"""Small copies of the map photos, and their names. Only mappers may read this part of an index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ipos import arrays
from ipos.arrays import Array
from ipos.photos.decode import Photo, resized

SIDE = 320  # pixels
QUALITY = 60


def thumbnail(photo: Photo) -> Array:
    return jpeg_of(resized(photo.rgb, SIDE), QUALITY)


def jpeg_of(rgb: Array, quality: int) -> Array:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


@dataclass(frozen=True)
class Thumbnails:
    names: list[str]
    starts: Array  # (photos + 1,) into `data`
    data: Array

    @classmethod
    def of(cls, names: list[str], jpegs: Sequence[Array]) -> "Thumbnails":
        copies = [jpeg.copy() for jpeg in jpegs]
        return cls(names, np.cumsum([0, *map(len, copies)]), np.concatenate(copies))

    def jpeg(self, photo: int) -> Array:
        return self.data[self.starts[photo] : self.starts[photo + 1]]

    def save(self, path: Path) -> None:
        arrays.save(path, {"starts": self.starts, "data": self.data}, self.names)

    @classmethod
    def load(cls, path: Path) -> "Thumbnails":
        stored, names = arrays.load(path)
        return cls(names, **stored)
