"""Random walks through the sample building, with their true corners. All of it is synthetic."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from ipos.sample.mapper import RATE, Move, Walk, film, label, walk
from ipos.sample.walked import CLIMB
from ipos.sample.world import World

HALL, OUTSIDE_TOILETS, JUNCTION, CORNER = (2.5, 1), (8, 1), (11.5, 1), (11.5, 5.5)
# From the junction to each end of a floor.
ARMS = [
    [OUTSIDE_TOILETS, HALL, (2.5, 3.9)],
    [OUTSIDE_TOILETS, (8, -2)],
    [CORNER, (5.5, 5.5)],
    [(11.5, -2)],
]
LENSES, PACES = (22, 34), (0.8, 1.4)  # mm and metres a second, from the least to the most


@dataclass(frozen=True)
class Trial:
    video: Path
    truth: Walk
    pace: float
    corners: list[tuple[float, float]]  # seconds and degrees, except on the stairs
    climbs: bool


def trial(folder: Path, seed: int) -> Trial:
    """Each seed has other decor, and its own route, lens and pace. The video is rendered unless it exists."""
    rng, world, climbs = np.random.default_rng(seed), World(seed), seed % 3 == 0
    arms = [ARMS[number] for number in rng.permutation(3 if climbs else 4)[: 2 if climbs else 3]]
    points = [*arms[0][::-1]]
    for arm in arms[1:]:
        shared = arm[0] == points[-1]
        points += [*([] if shared else [JUNCTION]), *arm[shared:], *arm[-2::-1]]
    points = [*points, JUNCTION, *CLIMB, (11.5, -1)] if climbs else points[: len(points) - len(arms[-1]) + 1]
    moves: list[Move] = [points[0]]
    for start, end in pairwise(points):
        if rng.random() < 0.3 and end[1] > -3 and np.hypot(*np.subtract(end, start)) > 3:
            moves += [tuple(np.mean([start, end], axis=0)), rng.choice(["pause", "look"])]
        moves += [end, *[rng.choice(["pause", "look"])] * (rng.random() < 0.15 and end[1] > -3)]
    pace, lens = rng.uniform(*PACES), rng.uniform(*LENSES)
    truth, video = walk(world, int(rng.integers(1, 3)), moves, pace, rng), folder / f"{seed}/walk.mp4"
    if not video.with_suffix(".csv").exists():
        film(world, truth, video, lens)
        label(world, truth, video.with_suffix(".csv"))
    return Trial(video, truth, pace, _corners(points, truth), climbs)


def _corners(points: list[tuple[float, float]], truth: Walk) -> list[tuple[float, float]]:
    line, feet = np.array(points) @ [1j, 1], truth.feet[:, :2] @ [1j, 1]
    corners, frame = [], 0
    for point, turn in zip(
        line[1:-1], np.angle(np.diff(line)[1:] / np.diff(line)[:-1], deg=True), strict=True
    ):
        near = abs(feet[frame:] - point) < 0.4
        frame += int(near.argmax())
        if abs(turn) > 1 and point.real > -3:
            corners.append((frame / RATE, turn))
    return corners
