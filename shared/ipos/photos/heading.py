"""Which way the visitor faces, and roughly where they stand, from the map photos that they match."""

from collections.abc import Mapping

import numpy as np

from ipos.arrays import Array
from ipos.building.photos import PhotoTable
from ipos.photos.decode import USUAL_LENS, Photo, focal_length
from ipos.photos.fused.verify import Matches

MIN_MATCHES = 20
AGREEING = np.deg2rad(30)
MIN_AGREEMENT = 0.75  # share of the weight


def find_bearings(
    photo: Photo, matches: Mapping[int, Matches], table: PhotoTable
) -> tuple[int | None, tuple[float, float] | None]:
    """The heading and position, each None unless known. `matches` are by map photo."""
    shown = [number for number, found in matches.items() if len(found) >= MIN_MATCHES]
    weights = (
        np.array([len(matches[number]) for number in shown], float) ** 3
    )  # The closest views count most.
    headings = np.array([_heading(photo, matches[number], table, number) for number in shown])
    return _consensus(headings, weights), _position(table.positions[shown], weights)


def _heading(photo: Photo, matches: Matches, table: PhotoTable, number: int) -> float:
    """Radians: a thing lies in the same direction from both cameras, wherever it falls in each frame."""
    there = _azimuths(matches.there, table.sizes[number], table.focals[number])
    here = _azimuths(matches.here, np.array(photo.size), photo.focal or np.nan)
    return np.deg2rad(table.headings[number]) + np.median(there - here)


def _azimuths(points: Array, size: Array, focal: float) -> Array:
    if np.isnan(focal):
        focal = focal_length(USUAL_LENS, *size)
    return np.arctan((points.real - size[0] / 2) / focal)


def _consensus(headings: Array, weights: Array) -> int | None:
    known = np.isfinite(headings)
    if not known.any():
        return None
    headings, weights = headings[known], weights[known]
    agree = np.cos(headings - headings[:, None]) > np.cos(AGREEING)
    group = agree[(agree @ weights).argmax()]
    if weights[group].sum() < MIN_AGREEMENT * weights.sum():
        return None
    return round(float(np.angle(weights[group] @ np.exp(1j * headings[group]), deg=True))) % 360


def _position(positions: Array, weights: Array) -> tuple[float, float] | None:
    known = np.isfinite(positions[:, 0])
    if not known.any():
        return None
    x, y = np.average(positions[known], axis=0, weights=weights[known])
    return round(float(x), 2), round(float(y), 2)
