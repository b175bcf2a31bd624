"""Poses and intrinsics that the mapper already has, from a headset, an AR session or a calibration."""

import re
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.errors import InputError, TooLarge
from ipos.pose.cameras import Camera, Size
from ipos.pose.colmap import MAX_COORDINATE

MAX_BYTES = 50 * 10**6
MAX_OFF_CENTRE = 0.12  # of the photo's width or height
SEPARATORS = (";", None, ",")  # None is white space. Beside the first two, a comma is a decimal mark.
NUMBER = re.compile(r"(?<![\w.:/+-])[+-]?\d[\d.eE+-]*+(?![\w:/])")  # but not part of a name or a time


def read_poses(path: Path) -> dict[str, Array]:
    """Each line is a photo's name, then a (4, 4) camera-to-world matrix row by row."""
    poses = {}
    for where, line in _lines(path):
        before, numbers = _split(line, 16)
        if not (before and len(numbers)):
            raise InputError(f"{where}: expected a photo's name and 16 numbers, none of them NaN or huge")
        (name,) = before
        if name in poses:
            raise InputError(f"{where}: {name} is listed twice")
        pose = numbers.reshape(4, 4)
        rotation = cv2.Rodrigues(cv2.Rodrigues(pose[:3, :3])[0])[0]  # the nearest true rotation
        if not np.allclose(pose[3], [0, 0, 0, 1]) or not np.allclose(rotation, pose[:3, :3], atol=0.02):
            raise InputError(f"{where}: expected a rotation and a position, row by row, ending 0 0 0 1")
        pose[:3, :3] = rotation
        poses[name] = pose
    return poses


def read_intrinsics(path: Path) -> Array:
    """A (3, 3) camera matrix, row by row."""
    lines = [re.sub(r"[][]", "", line) for _, line in _lines(path)]  # NumPy and JSON write brackets.
    rows = [_split(line, 9 if len(lines) == 1 else 3) for line in lines]
    values = np.array([value for before, numbers in rows if not before for value in numbers])
    if len(values) != 9 or not np.allclose(values[[3, 6, 7, 8]], [0, 0, 0, 1]) or values[[0, 4]].min() < 1:
        raise InputError(f"{path}: expected three rows in pixels: fx 0 cx, 0 fy cy and 0 0 1")
    return values.reshape(3, 3)


def calibrated_camera(matrix: Array, size: Size) -> Camera:
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    if np.abs(np.divide((cx, cy), size) - 0.5).max() > MAX_OFF_CENTRE:
        raise InputError(
            f"the principal point ({cx:.0f}, {cy:.0f}) is off the middle of {size[0]} × {size[1]} pixels; "
            "the intrinsics are for another size or orientation"
        )
    return Camera(*size, fx, fy, cx, cy)


def _lines(path: Path) -> list[tuple[str, str]]:
    """Lines from the first with three numbers, less blanks and comments. Each has its place in the file."""
    if path.stat().st_size > MAX_BYTES:
        raise TooLarge(f"{path}: over the limit of {MAX_BYTES // 10**6} MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    placed = ((f"{path}: line {number}", line.strip().strip(",;")) for number, line in enumerate(lines, 1))
    written = ((where, line) for where, line in placed if line and not line.startswith("#"))
    return list(dropwhile(lambda pair: len(NUMBER.findall(pair[1])) < 3, written))


def _split(line: str, count: int) -> tuple[list[str], Array]:
    """What comes before the last `count` numbers, and those numbers, or else none."""
    for separator in SEPARATORS:
        cells = [cell.strip('", \t') for cell in line.rsplit(separator, count)]
        with suppress(ValueError):
            numbers = np.array([float(cell.replace(",", ".")) for cell in cells[-count:]])
            if len(numbers) == count and (np.abs(numbers) < MAX_COORDINATE).all():
                return cells[:-count], numbers
    return [line], np.empty(0)
