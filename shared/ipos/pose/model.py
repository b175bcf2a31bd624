"""Compact 3D models: one averaged descriptor for each point (thesis, section 9.2.1)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ipos import arrays
from ipos.arrays import Array
from ipos.pose.cameras import Camera
from ipos.pose.matching import Gallery


@dataclass(frozen=True)
class Model:
    points: Array  # (p, 3) float64
    descriptors: Array  # (p, 128) uint8
    starts: Array  # (photos + 1,) each photo's rows of `sightings`
    sightings: Array  # (s,) the points that each photo sees, photo by photo
    gallery: Gallery
    camera: Camera  # the mapper's usual one

    @property
    def visibility(self) -> Array:
        """(p,) how many photos see each point."""
        return np.bincount(self.sightings, minlength=len(self.points))

    def seen_in(self, photos: Array) -> Array:
        """The numbers of the points that any of `photos` sees."""
        return np.unique(
            np.concatenate([self.sightings[self.starts[i] : self.starts[i + 1]] for i in photos])
        )


@dataclass(frozen=True)
class PoseIndex:
    models: Mapping[str, Model]  # by place

    def save(self, path: Path) -> None:
        arrays.save_tree(path, self)

    @classmethod
    def load(cls, path: Path) -> "PoseIndex":
        stored, meta = arrays.load(path)
        is_format_1 = not isinstance(meta.get("models.keys"), list)
        return arrays.unflatten(cls, dict(_renamed(stored, meta)) if is_format_1 else stored | meta)


def _renamed(stored: Mapping[str, Array], cameras: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Format 1 kept its arrays as PLACE/NAME, and each place's camera in the header."""
    yield "models.keys", list(cameras)
    for number, (place, camera) in enumerate(cameras.items()):
        yield from ((f"models.{number}.camera.{name}", value) for name, value in camera.items())
        for name in ("points", "descriptors", "starts", "sightings", "gallery.words", "gallery.vectors"):
            yield f"models.{number}.{name}", stored[f"{place}/{name.removeprefix('gallery.')}"]
