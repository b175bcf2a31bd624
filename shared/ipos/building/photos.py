"""The model's table of photos: where, when and which way each map photo or video frame was taken."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ipos import arrays
from ipos.arrays import Array


@dataclass(frozen=True)
class PhotoTable:
    """A row for each map photo, place by place and in walking order. NaN where a value is not known."""

    sources: Array  # (photos,) numbers the file; the frames of one video share it
    seconds: Array  # (photos,) into its video
    positions: Array  # (photos, 2)
    headings: Array  # (photos,) degrees clockwise from north
    focals: Array  # (photos,) pixels
    sizes: Array  # (photos, 2) width and height

    @classmethod
    def load(cls, path: Path) -> "PhotoTable":
        stored, _ = arrays.load(path)
        count = len(stored["sizes"])
        format_1 = {"sources": np.arange(count), "seconds": np.full(count, np.nan)}  # had neither
        return arrays.unflatten(cls, format_1 | stored)
