"""Rendered buildings, so that the decision meets twins and shared fittings in more than one set."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from ipos.sample import textures
from ipos.sample.rooms import Plan, Room

PLANS = (
    Plan((0, 0, 0), (7.2, 6), {"north": "LIFT", "east": "CORRIDOR"}),
    Plan((0, 0, 0), (12, 3), {"south": "STAIRS", "west": "LOBBY"}),
    Plan((0, 0, 0), (6, 5), {"south": "CORRIDOR"}),
)
VIEWS, QUERIES = 12, 6  # per room


def twins(out: Path) -> None:
    """Floors that share their rooms, and differ in signs, a few posters and wear."""
    for floor in range(1, 10):
        rng = np.random.default_rng(floor)
        for number, plan in enumerate(PLANS):
            room = Room(f"Floor {floor}", plan, np.random.default_rng(100 + number))
            _wear(room, rng)
            _tour(room, rng, out, f"Floor {floor}/{number}", mapped=floor <= 6)


def clones(out: Path) -> None:
    """Pairs of rooms that do not differ at all, so that any answer is a guess."""
    rng = np.random.default_rng(0)
    for number in range(4):
        room = Room("Office", PLANS[number % 3], np.random.default_rng(200 + number))
        for side in ("east", "west"):
            _tour(room, rng, out, f"Office {number} {side}/0", mapped=True)


def rooms(out: Path) -> None:
    """Different rooms with the same doors, lamps and furniture."""
    rng = np.random.default_rng(0)
    for number in range(12):
        room = Room(f"Room {number}", PLANS[number % 3], np.random.default_rng(300 + number))
        _tour(room, rng, out, f"Room {number}/0", mapped=number < 6)


RENDERED: dict[str, Callable[[Path], None]] = {render.__name__: render for render in (twins, clones, rooms)}


def _tour(room: Room, rng: Generator, out: Path, stem: str, mapped: bool) -> None:
    tours = {"query" if mapped else "unmapped": rng.random(QUERIES)}
    if mapped:
        tours["map"] = (np.arange(VIEWS) + rng.uniform(-0.5, 0.5, VIEWS)) / VIEWS % 1
    for folder, turns in tours.items():
        for view, turn in enumerate(turns):
            pose = room.standpoint(turn)
            pose[:2, 3] += rng.uniform(-0.45, 0.45, 2)
            path = out / folder / f"{stem}_{view:02}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(room.photograph(pose)).save(path, quality=88)


def _wear(room: Room, rng: Generator) -> None:
    for face in room.shell:
        if face.down[2] and rng.random() < 0.35:
            middle = rng.uniform(1, np.linalg.norm(face.across) - 1)
            textures.hang(face.texture, textures.poster(rng), middle, 0.7)
        height, width = face.texture.shape[:2]
        marks = cv2.resize(rng.normal(1, 0.012, (height // 12, width // 12)), (width, height))
        face.texture[:] = np.clip(face.texture * marks[..., None], 0, 255)
