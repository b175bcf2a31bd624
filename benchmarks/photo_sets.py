"""The photo sets, and changed copies of their photos."""

import inspect
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import degrade, rendered_sets
from benchmarks.common import cache_folder
from benchmarks.feature_cache import source_digest
from ipos.arrays import Array
from ipos.evaluation import group_photos
from ipos.photos.decode import Photo, decode
from ipos.photos.fused.describe import Description, describe
from ipos.photos.upright import turned, upright
from ipos.saving import replacing

REAL = ("tower", "office", "corridors", "campus", "library", "lounge")
CLEAN = "clean"


@dataclass(frozen=True)
class Shot:
    building: str
    folder: str  # map, unmapped, query or query-SOMETHING
    place: str
    original: Path
    change: str = CLEAN
    turn: int = 0  # quarter turns

    @property
    def key(self) -> str:
        return f"{self.building}/{self.folder}/{self.original.parent.name}/{self.original.stem}.{self.change}"

    @property
    def clip(self) -> str:
        """The tower's photos are named for their videos, such as f03_stairs_main_004."""
        return self.original.stem.rpartition("_")[0] if self.building == "tower" else ""

    @property
    def path(self) -> Path:
        if self.change == CLEAN:
            return self.original
        path = _made_by(degrade) / f"{self.key}.jpg"
        if not path.exists():
            rng = np.random.default_rng(zlib.crc32(self.key.encode()))
            pixels = degrade.CHANGES[self.change](decode(self.original.read_bytes()).rgb, rng)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                Image.fromarray(pixels).save(partial, quality=92)
        return path

    def photo(self) -> Photo:
        return turned(decode(self.path.read_bytes()), self.turn)


class PhotoSets:
    def __init__(self, datasets: Path) -> None:
        roots = {name: datasets / "photos" / name for name in REAL}
        for name, render in rendered_sets.RENDERED.items():
            roots[name] = _made_by(rendered_sets) / name
            if not roots[name].is_dir():
                render(roots[name])
        self._shots = [shot for name, root in roots.items() for shot in _list_shots(name, root)]

    def __call__(self, building: str, *folders: str) -> list[Shot]:
        """In walking order."""
        return [shot for shot in self._shots if shot.building == building and shot.folder in folders]

    def places(self, building: str) -> list[str]:
        return place_numbers(self(building, "map"))[0]

    def strangers(self, building: str) -> list[Shot]:
        """Every other real building's queries."""
        others = (other for other in REAL if other != building)
        return [shot for other in others for shot in self(other, "query", "query-night", "unmapped")]


def changed(shots: Iterable[Shot], change: str) -> list[Shot]:
    return [replace(shot, change=change) for shot in shots]


def degraded(shots: Iterable[Shot]) -> list[Shot]:
    """Each under one of the degradations, in turn."""
    names = list(degrade.DEGRADATIONS)
    return [replace(shot, change=names[number % len(names)]) for number, shot in enumerate(shots)]


def only(shots: Iterable[Shot], places: Sequence[str]) -> list[Shot]:
    return [shot for shot in shots if shot.place in places]


def without(shots: Iterable[Shot], places: Sequence[str]) -> list[Shot]:
    return [shot for shot in shots if shot.place not in places]


@cache
def map_description(shot: Shot) -> Description:
    """As a map's record has it."""
    return describe(upright(shot.photo()))


def place_numbers(shots: Sequence[Shot]) -> tuple[list[str], Array]:
    places = list(dict.fromkeys(shot.place for shot in shots))
    return places, np.array([places.index(shot.place) for shot in shots])


@cache
def _made_by(module: object) -> Path:
    return cache_folder() / f"photos-{source_digest(Path(inspect.getfile(module)))}"


def _list_shots(building: str, root: Path) -> Iterator[Shot]:
    for folder in sorted(path for path in root.iterdir() if path.is_dir()):
        for place, (path,) in group_photos(folder, 1):
            yield Shot(building, folder.name, place, path)
