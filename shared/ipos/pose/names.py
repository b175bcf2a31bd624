"""Which photo another tool's file means by a name."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from pathlib import PurePosixPath

from ipos.building.files import PHOTO_SUFFIXES
from ipos.building.names import composed


def pair_names(photos: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """For each photo that has one, the name that means it.

    Names start from any folder, and may be those of converted copies (IMG_1.jpg for IMG_1.HEIC). The name
    that shares the longest tail with the photo's wins; a tie gives none.
    """
    by_stem = defaultdict(list)
    for name in names:
        by_stem[_parts(name)[0]].append(name)
    paired = {}
    for photo in photos:
        candidates = by_stem[_parts(photo)[0]]
        likeness = [_likeness(photo, name) for name in candidates]
        if candidates and likeness.count(max(likeness)) == 1:
            paired[photo] = candidates[likeness.index(max(likeness))]
    return paired


def _likeness(photo: str, name: str) -> tuple[int, bool]:
    shared = sum(takewhile(bool, map(eq, _parts(photo), _parts(name))))
    return shared, _path(photo).name == _path(name).name


def _parts(name: str) -> tuple[str, ...]:
    """From the file's name, less a photo's suffix, up to the top folder."""
    path = _path(name)
    return (path.stem if path.suffix in PHOTO_SUFFIXES else path.name), *path.parent.parts[::-1]


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(composed(name).casefold().replace("\\", "/"))
