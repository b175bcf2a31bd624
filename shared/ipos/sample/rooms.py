"""Box-shaped rooms with doors, posters and furniture, and where a person would stand to photograph them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ipos.arrays import Array
from ipos.sample import textures
from ipos.sample.camera import Face, photograph, pose_at

# Metres.
CEILING = 2.8
PHONE_HEIGHT = 1.45
BAY = 1.4  # Each stretch of wall this wide holds one door, picture or piece of furniture.
FURNITURE_WIDTH, FURNITURE_DEPTH = 1.1, 0.45
CLEARANCE = 1.1  # between the camera and the walls

EAST, NORTH, UP = np.eye(3)
OUTWARDS = {"north": NORTH, "east": EAST, "south": -NORTH, "west": -EAST}


@dataclass(frozen=True)
class Plan:
    centre: tuple[float, float, float]  # of the floor
    size: tuple[float, float]  # west to east, south to north
    doors: dict[str, str]  # the label on the door in the middle of each wall that has one


class Room:
    def __init__(self, name: str, plan: Plan, rng: Generator) -> None:
        self._centre, self._size, self._rng = np.array(plan.centre), np.array([*plan.size, 0]), rng
        self._paint, self._trim = textures.colour(rng, 0.22, 1.05), textures.colour(rng, 0.6, 0.5)
        self._furniture: list[list[Face]] = []
        self.shell = self._floor_and_ceiling()
        self.shell += [self._wall(OUTWARDS[side], name, plan.doors.get(side)) for side in OUTWARDS]

    def standpoint(self, turn: float) -> Array:
        """A (4, 4) pose, `turn` (0 to 1) of the way through a tour that covers the room."""
        reach = self._size / 2 - [CLEARANCE, CLEARANCE, 0]
        if self._size[0] > 2 * self._size[1]:  # a corridor: walk east, then back west
            leg, along = divmod(2 * turn, 1)
            heading = 90 + 180 * leg + self._rng.uniform(-18, 18)
            offset = reach * EAST * (1.4 * along - 1) * (1 - 2 * leg)
        else:  # back to the wall, looking across
            heading = 360 * turn + self._rng.uniform(-5, 5)
            offset = -0.6 * reach * [np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn), 0]
        position = self._centre + offset + PHONE_HEIGHT * UP + self._rng.uniform(-0.15, 0.15, 3)
        return pose_at(position, heading, pitch=self._rng.uniform(-6, 2))

    def photograph(self, pose: Array) -> Array:
        far_first = sorted(self._furniture, key=lambda box: -np.linalg.norm(box[0].corner - pose[:3, 3]))
        return photograph(self.shell + [face for box in far_first for face in box], pose)

    def _floor_and_ceiling(self) -> list[Face]:
        width, depth, _ = self._size
        south_west = self._centre - self._size / 2
        floor = textures.tiles(self._rng, width, depth, textures.colour(self._rng, 0.25, 0.6), side=0.6)
        ceiling = textures.ceiling(self._rng, width, depth)
        return [
            Face(south_west + depth * NORTH, width * EAST, -depth * NORTH, floor),
            Face(south_west + CEILING * UP, width * EAST, depth * NORTH, ceiling),
        ]

    def _wall(self, outwards: Array, name: str, door: str | None) -> Face:
        rng, right = self._rng, np.cross(outwards, UP)
        width = abs(right @ self._size)
        foot = self._centre + outwards * self._size / 2 - right * width / 2
        texture = textures.wall(rng, width, CEILING, self._paint, self._trim)
        textures.hang(texture, textures.sign(rng, name, 1.6), width / 2, 0.15)
        each_side = int((width / BAY - 1) / 2)
        for bay in range(-each_side, each_side + 1):
            middle = width / 2 + bay * BAY
            if door and bay == 0:
                textures.hang(texture, textures.door(rng, door), middle, CEILING - 2.1)
            elif rng.random() < 0.18:
                self._furniture.append(
                    cabinet(rng, foot + middle * right, outwards, 1.9, textures.bookshelves)
                )
            else:
                picture = textures.poster if rng.random() < 0.75 else textures.noticeboard
                textures.hang(texture, picture(rng), middle, rng.uniform(0.6, 0.75))
                if rng.random() < 0.4:
                    self._furniture.append(
                        cabinet(rng, foot + middle * right, outwards, 0.85, textures.drawers)
                    )
        return Face(foot + CEILING * UP, width * right, -CEILING * UP, texture)


def cabinet(
    rng: Generator, foot: Array, outwards: Array, height: float, front: Callable[..., Array]
) -> list[Face]:
    """A box with the middle of its back edge at `foot`."""
    across = FURNITURE_WIDTH * np.cross(outwards, UP)
    back, down = FURNITURE_DEPTH * outwards, -height * UP
    corner = foot - across / 2 - back - down
    side = textures.plain(rng, FURNITURE_DEPTH, height, (135, 100, 70))
    top = textures.plain(rng, FURNITURE_WIDTH, FURNITURE_DEPTH, (190, 155, 115))
    return [
        Face(corner, across, down, front(rng, FURNITURE_WIDTH, height)),
        Face(corner + back, -back, down, side),
        Face(corner + across, back, down, side),
        Face(corner + back, across, -back, top),
    ]
