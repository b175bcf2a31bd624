"""The corners of a walked line. Sway and sidesteps are not corners, and a rounded one counts once."""

from itertools import pairwise

import numpy as np

from ipos.arrays import Array

SWAY = 0.5  # metres by which a straight may be left
ROUNDING = 1.3  # metres at each end of a straight that belong to its corner
MIN_STRAIGHT = 1.3  # metres between two corners
WIDE_CORNER, WIDE_TURN = 2.5, 120  # metres and degrees within which two turns to one side are one
MIN_TURN = 25  # degrees


def find_corners(line: Array) -> list[tuple[int, float]]:
    """For each, its point's number and the degrees turned, positive to the right. `line` is (n, 2) metres."""
    points = line[:, 1] + 1j * line[:, 0]  # so that angles are clockwise
    along = np.append(0, abs(np.diff(points)).cumsum())

    def course(start: int, end: int) -> complex:
        rounded = start > 0, end < len(points) - 1
        margin = min(ROUNDING, (along[end] - along[start]) / (3 if all(rounded) else 1.2))
        ends = along[start] + margin * rounded[0], along[end] - margin * rounded[1]
        return complex(np.diff(np.interp(ends, along, points))[0])

    bends = _bends(points)
    while len(bends) > 2:
        courses = np.array([course(*ends) for ends in pairwise(bends)])
        turns, lengths = np.angle(courses[1:] * courses[:-1].conj(), deg=True), np.diff(along[bends])
        wide = (turns[1:] * turns[:-1] > 0) & (abs(turns[1:] + turns[:-1]) < WIDE_TURN)
        room = lengths[1:-1] / np.where(wide, WIDE_CORNER, MIN_STRAIGHT)
        if abs(turns).min() < MIN_TURN:
            del bends[abs(turns).argmin() + 1]
        elif room.min(initial=1) < 1:
            first = int(room.argmin())
            pair = slice(first + 1, first + 3)
            bends[pair] = [round(np.average(bends[pair], weights=abs(turns[first : first + 2])))]
        else:
            return list(zip(bends[1:-1], turns.tolist(), strict=True))
    return []


def _bends(points: Array) -> list[int]:
    """The ends, and the points that a line must keep to stay within SWAY (Douglas and Peucker)."""
    kept, waiting = {0, len(points) - 1}, [(0, len(points) - 1)]
    while waiting:
        start, end = waiting.pop()
        offsets, chord = points[start : end + 1] - points[start], points[end] - points[start]
        apart = abs(
            offsets - chord * np.clip((offsets * np.conj(chord)).real / max(abs(chord) ** 2, 1e-9), 0, 1)
        )
        if apart.max() > SWAY:
            kept.add(middle := start + int(apart.argmax()))
            waiting += [(start, middle), (middle, end)]
    return sorted(kept)
