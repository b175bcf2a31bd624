"""photos.csv: where each map photo was taken, and which way it faces."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ipos.arrays import Array
from ipos.building.names import composed
from ipos.building.photos import PhotoTable
from ipos.errors import InputError
from ipos.index import Problem
from ipos.mapping.catalogue import MapPhoto
from ipos.tables import SUMMARY, read_table

FILE = "photos.csv"
COLUMNS = ("photo", "x", "y", "heading", "bearing")  # The last two are the same thing.
_DIRECTION = re.compile("heading|bearing|direction|azimuth|compass|yaw|facing|angle", re.IGNORECASE)


class Positions(NamedTuple):
    rows: dict[str, Array]  # x, y and heading, NaN where not given, by the photo's name as written
    problems: list[Problem]


def read_positions(path: Path) -> Positions:
    table = read_table(path, required=COLUMNS[:1], optional=COLUMNS[1:], name=FILE)
    directions, unread = [column for column in COLUMNS[3:] if column in table], table.others(COLUMNS)
    if len(directions) > 1:
        raise InputError(f"{FILE}: keep only one of the columns heading and bearing")
    if not directions and (meant := next(filter(_DIRECTION.search, unread), None)):
        raise InputError(
            f"{FILE}: the column {meant[:60]!r} is not understood; if it holds degrees clockwise from true "
            "north, name it heading and save the file as CSV UTF-8"
        )
    if not directions and "x" not in table:
        raise InputError(f"{FILE}: no column named heading, or x and y")
    direction = directions[0] if directions else "heading"
    values = np.column_stack([table.numbers(column) for column in ("x", "y", direction)])
    positions: dict[str, Array] = {}
    for row, (name, given) in enumerate(zip(table.texts("photo", required=True), values, strict=True)):
        if SUMMARY.fullmatch(name):
            continue
        x, y, heading = given
        if np.isnan(x) != np.isnan(y):
            raise table.error(row, "x" if np.isnan(x) else "y", "give both x and y, or neither")
        if abs(heading) > 360:
            raise table.error(row, direction, f"{heading:g} is not between -360 and 360 degrees")
        name = composed(name.replace("\\", "/").removeprefix("./"))
        if not np.array_equal(positions.setdefault(name, given), given, equal_nan=True):
            raise table.error(row, "photo", f"{name} is listed earlier with other values")
    problems = [Problem(file=FILE, cause=f"the column {column[:60]!r} is not used") for column in unread]
    return Positions(positions, problems)


def photo_table(photos: Sequence[MapPhoto], positions: Positions) -> tuple[PhotoTable, list[Problem]]:
    """A photo's own compass reading is never used: steel and wiring turn it far off indoors."""
    spellings, problems = _spellings(photos), [*positions.problems]
    given = np.full((len(photos), 3), np.nan)
    listed: dict[str, str] = {}  # the first name given to each file
    for name, values in positions.rows.items():
        found = spellings.get(name) or spellings.get(name.casefold(), set())
        if len({photos[number].file for number in found}) == 1:
            first = listed.setdefault(photos[min(found)].file, name)
            if not np.array_equal(positions.rows[first], values, equal_nan=True):
                raise InputError(f"{FILE}: {first} and {name} are one photo, with different values")
            for number in found:  # The heading of a 360° photo is that of its centre.
                given[number] = values + np.array([0, 0, photos[number].facts.yaw])
        else:
            cause = "fits several photos; give its folder too" if found else "is not among the indexed photos"
            problems.append(Problem(file=FILE, cause=f"{name} {cause}"))
    files = {file: number for number, file in enumerate(dict.fromkeys(photo.file for photo in photos))}
    table = PhotoTable(
        sources=np.array([files[photo.file] for photo in photos]),
        seconds=np.array([photo.facts.seconds for photo in photos], float),
        positions=given[:, :2],
        headings=given[:, 2],
        focals=np.array([photo.facts.focal for photo in photos], float),
        sizes=np.array([photo.facts.size for photo in photos]),
    )
    return table, problems


def _spellings(photos: Sequence[MapPhoto]) -> dict[str, set[int]]:
    """The photos that a name may mean: a whole path as it is, or in any case, or without its folder."""
    spellings: dict[str, set[int]] = {}
    for number, photo in enumerate(photos):
        for file in (photo.file, *photo.copies) if photo.facts.seconds is None else ():
            for name in (file, file.casefold(), PurePosixPath(file).name.casefold()):
                spellings.setdefault(name, set()).add(number)
    return spellings
