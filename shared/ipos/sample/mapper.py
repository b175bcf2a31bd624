"""A mapper who walks through the rendered building with a phone in hand, and labels the video."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from ipos.arrays import Array
from ipos.sample.camera import FOCAL_35MM, pose_at
from ipos.sample.plan import STOREY
from ipos.sample.rooms import PHONE_HEIGHT, UP
from ipos.sample.world import World

RATE = 6  # frames a second
VIDEO_SIZE = 640, 360
TICKS = 8  # steps of the simulation for each frame
TURNING = 90  # degrees a second, on the spot
CLIMBING = 0.7  # of the pace
REACH = 0.25  # metres from the body to the phone
STEPS = 1.8  # a second

# A point to walk to, or something to do where one stands. The lift goes up one floor.
Move = tuple[float, float] | Literal["pause", "look", "lift"]


@dataclass(frozen=True)
class Walk:
    """The truth about each frame."""

    feet: Array  # (frames, 3)
    poses: Array  # (frames, 4, 4) camera to world
    in_lift: Array  # (frames,) the doors are shut, and there is nothing to see


def walk(world: World, floor: int, moves: Sequence[Move], pace: float, rng: Generator) -> Walk:
    """From the first of `moves`. Corners are rounded, and the hand sways with each step."""
    track = np.array(_track(world, floor, moves, pace))
    seconds = np.arange(len(track)) / (RATE * TICKS)
    feet = np.column_stack([_smoothed(track[:, :2], 0.3), track[:, 2]])
    walking = _smoothed(np.linalg.norm(np.gradient(track[:, :2], axis=0), axis=1) > 0, 0.3)[:, 0]
    stride, step = (walking * np.sin(share * np.pi * STEPS * seconds) for share in (1, 2))
    wander = _smoothed(rng.normal(size=(len(track), 3)), 0.6)
    angles = wander / wander.std(axis=0) * [3, 2, 1.5] + np.column_stack([1.5 * stride, step, stride])
    angles[:, 0] += _smoothed(track[:, 3], 0.4)[:, 0]
    angles[:, 1] += rng.uniform(-10, 0)
    east, north = np.sin(np.radians(angles[:, 0])), np.cos(np.radians(angles[:, 0]))
    hand = [REACH * east + 0.02 * stride * north, REACH * north - 0.02 * stride * east, 0.015 * step]
    phones = (feet + np.column_stack(hand) + PHONE_HEIGHT * UP)[::TICKS]
    poses = [pose_at(phone, *turned) for phone, turned in zip(phones, angles[::TICKS], strict=True)]
    return Walk(feet[::TICKS], np.array(poses), track[::TICKS, 4] > 0)


def film(world: World, walked: Walk, path: Path, lens: float = FOCAL_35MM) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, VIDEO_SIZE)
    for pose, blind in zip(walked.poses, walked.in_lift, strict=True):
        pixels = cv2.cvtColor(world.photograph(pose, VIDEO_SIZE, lens), cv2.COLOR_RGB2BGR)
        writer.write(np.full_like(pixels, 120) if blind else pixels)
    writer.release()


def label(world: World, walked: Walk, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table, frame, last = csv.writer(file), 0, None
        table.writerow(["seconds", "place", "by"])
        for place, frames in groupby(map(world.place_at, walked.feet)):
            by = ""
            if last and place:
                same_floor = place.partition("/")[0] == last.partition("/")[0]
                way = "stairs" if place.endswith("Stairs") else "lift"
                by = "door" if same_floor else f"{way} {'up' if place > last else 'down'}"
            table.writerow([round(frame / RATE, 1), place, by])
            frame, last = frame + len(list(frames)), place or last


def _track(world: World, floor: int, moves: Sequence[Move], pace: float) -> list[list[float]]:
    """For each tick: x, y, z, heading, and whether the lift is moving."""
    tick = 1 / (RATE * TICKS)
    here, heading = np.array([*moves[0], (floor - 1) * STOREY], float), np.nan
    track: list[list[float]] = []

    def stand(seconds: float, *turns: float, blind: bool = False) -> None:
        offsets = np.interp(np.arange(0, seconds, tick), np.linspace(0, seconds, len(turns) + 1), [0, *turns])
        track.extend([*here, heading + offset, blind] for offset in offsets)

    for move in moves[1:]:
        if move == "pause":
            stand(2)
        elif move == "look":
            stand(4, -70, 0, 70, 0)
        elif move == "lift":
            stand(1, blind=True)
            here, heading = here + STOREY * UP, heading + 180
            stand(1.5, blind=True)
        else:
            way = move - here[:2]
            course = np.degrees(np.arctan2(*way))
            heading = heading if np.isfinite(heading) else course
            turn = (course - heading + 179) % 360 - 179
            if abs(turn) > 120:
                stand(abs(turn) / TURNING, turn)
            heading += turn
            while (left := np.hypot(*(move - here[:2]))) > 1e-6:
                climbing = (cell := world.cell_at(here)) and cell.is_flight
                stride = min(left, pace * tick * (CLIMBING if climbing else 1))
                if (there := world.step(here, (move - here[:2]) * stride / left)) is None:
                    raise ValueError(f"a wall stands between {here} and {move}")
                here = there
                track.append([*here, heading, False])
    return track


def _smoothed(values: Array, seconds: float) -> Array:
    columns = values.reshape(len(values), -1).astype(float)
    return cv2.GaussianBlur(columns, (1, 0), 0, None, seconds * RATE * TICKS, cv2.BORDER_REFLECT)
