"""The walked building in three dimensions: what is seen from any standpoint, and where one can go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ipos.arrays import Array
from ipos.sample import textures
from ipos.sample.camera import FOCAL_35MM, SIZE, Face, photograph, pose_at
from ipos.sample.plan import DOOR_WIDTH, DOORWAYS, FLOORS, LOOKS_LIKE, Cell, cells_of
from ipos.sample.rooms import BAY, CEILING, EAST, NORTH, OUTWARDS, PHONE_HEIGHT, UP, cabinet

DOOR_HEIGHT = 2.1
STRIDE = 0.1  # metres; a longer step is checked piece by piece
# The share of the pictures that are not standard on a look-alike floor: rooms differ more than corridors.
OWN_PICTURES = {"hall": 0.6, "room": 0.8, "toilets": 0.5}
OWN_ELSEWHERE = 0.3
FURNISHED = ("hall", "room")


@dataclass(frozen=True)
class Opening:
    """A way from one cell into the next, whose ends are on the floor, left and right as one leaves."""

    start: Cell
    end: Cell
    left: Array
    right: Array

    @property
    def middle(self) -> Array:
        return (self.left + self.right) / 2

    @property
    def is_door(self) -> bool:
        return self.start.kind != self.end.kind


class World:
    """A position is that of the feet: metres east, north and up. The seed decides only the looks."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self.cells = [cell for floor in FLOORS for cell in cells_of(floor)]
        self._openings = {cell: list(_openings(cell, self.cells)) for cell in self.cells}
        doors = [opening for found in self._openings.values() for opening in found if opening.is_door]
        self.doors = [
            door for door in doors if door.start.place and door.end.place
        ]  # each in both directions
        self.lifts = [door for door in doors if not door.end.place]  # from each floor into the car
        self.flights = [cell for cell in self.cells if cell.is_flight]

    def cell_at(self, position: Array) -> Cell | None:
        x, y, z = position
        return next((c for c in self.cells if c.holds(x, y) and -0.5 < z - c.height(y) < 2), None)

    def place_at(self, position: Array) -> str | None:
        """None in the lift, or outside."""
        cell = self.cell_at(position)
        return cell.place if cell else None

    def step(self, position: Array, move: Sequence[float] | Array) -> Array | None:
        """Where moving so far east and north leads, up or down any stairs. None if a wall is in the way."""
        cell = self.cell_at(position)
        pieces = np.linspace(0, 1, 2 + int(np.hypot(*move) / STRIDE))[1:]
        for x, y in position[:2] + np.outer(pieces, move):
            if cell and not cell.holds(x, y):
                ways = (way for way in self._openings[cell] if way.end.holds(x, y))
                cell = next((way.end for way in ways if _is_abreast(way, x, y)), None)
        return np.array([x, y, cell.height(y)]) if cell else None

    def view(
        self, position: Array, heading: float, pitch: float = 0, roll: float = 0, size: tuple[int, int] = SIZE
    ) -> Array:
        """What a phone at chest height sees: (height, width, 3) uint8."""
        return self.photograph(pose_at(position + PHONE_HEIGHT * UP, heading, pitch, roll), size)

    def photograph(self, pose: Array, size: tuple[int, int] = SIZE, lens: float = FOCAL_35MM) -> Array:
        pose = pose.copy()
        pose[:2, 3] += 1e-4 * np.pi  # An opening cannot be seen from exactly within it.
        cell = self.cell_at(pose[:3, 3])
        return photograph(self._faces[cell] if cell else [], pose, size, lens)

    @cached_property
    def _faces(self) -> dict[Cell, list[Face]]:
        faces: dict[Cell, list[Face]] = {cell: [] for cell in self.cells}
        for cell, own in faces.items():
            for way in self._openings[cell]:
                top = (DOOR_HEIGHT if way.is_door else CEILING) * UP
                own.append(Face(way.left + top, way.right - way.left, -top, faces[way.end]))
            own += _Decorator(cell, self._seed).faces(self._openings[cell])
        return faces


def _openings(cell: Cell, cells: list[Cell]) -> Iterator[Opening]:
    for other in cells:
        low = np.array([max(cell.west, other.west), max(cell.south, other.south)], float)
        high = np.array([min(cell.east, other.east), min(cell.north, other.north)], float)
        if (
            min(high - low) != 0
            or max(high - low) < 1
            or abs(cell.height(low[1]) - other.height(low[1])) > 0.01
        ):
            continue
        if cell.kind != other.kind:
            doorways = [at for at in np.array(DOORWAYS) if (low <= at).all() and (at <= high).all()]
            if not doorways:
                continue
            half = DOOR_WIDTH / 2 * np.sign(high - low)
            low, high = doorways[0] - half, doorways[0] + half
        ends = [np.array([x, y, cell.height(y)]) for x, y in (low, high)]
        centre = np.array([cell.west + cell.east, cell.south + cell.north, 0]) / 2
        yield Opening(cell, other, *ends[:: 1 if np.cross(ends[1] - centre, ends[0] - centre)[2] > 0 else -1])


def _is_abreast(way: Opening, x: float, y: float) -> bool:
    width = (way.right - way.left)[:2]
    return bool(0 <= ([x, y] - way.left[:2]) @ width <= width @ width)


class _Decorator:
    def __init__(self, cell: Cell, seed: int) -> None:
        self._cell, twin, number = cell, LOOKS_LIKE[cell.floor], cells_of(cell.floor).index(cell)
        self._rng = np.random.default_rng([seed, twin, number])
        self._own = np.random.default_rng([seed, cell.floor, number, 1])
        colours = np.random.default_rng([seed, twin, *cell.kind.encode()])
        self._paint, self._trim = textures.colour(colours, 0.22, 1.05), textures.colour(colours, 0.6, 0.5)
        self._tiles = textures.colour(colours, 0.25, 0.6)
        self._furniture: list[Face] = []

    def faces(self, openings: list[Opening]) -> list[Face]:
        cell, rng = self._cell, self._rng
        width, depth = cell.east - cell.west, cell.north - cell.south
        south_west, north_west = (np.array([cell.west, y, cell.height(y)]) for y in (cell.south, cell.north))
        across, northwards = width * EAST, north_west - south_west
        if cell.is_flight:
            floor = textures.treads(rng, width, depth, self._tiles)
        else:
            floor = textures.tiles(rng, width, depth, self._tiles, side=0.5)
        faces = [
            Face(north_west, across, -northwards, floor),
            Face(south_west + CEILING * UP, across, northwards, textures.ceiling(rng, width, depth)),
        ]
        corners = [north_west, north_west + across, south_west + across, south_west, north_west]
        for side, outwards in enumerate(OUTWARDS.values()):
            start = corners[side]
            ways = [way for way in openings if np.cross(UP, way.right - way.left) @ outwards > 0.5]
            for way in sorted(ways, key=lambda way: float(np.linalg.norm(way.left - corners[side]))):
                faces += self._wall(start, way.left, outwards)
                faces += [self._lintel(way)] if way.is_door else []
                start = way.right
            faces += self._wall(start, corners[side + 1], outwards)
        return faces + self._furniture

    def _wall(self, left: Array, right: Array, outwards: Array) -> list[Face]:
        rng, width = self._rng, float(np.linalg.norm((right - left)[:2]))
        if width < 0.1:
            return []
        texture = textures.wall(rng, width, CEILING, self._paint, self._trim)
        bays = int(width / (BAY - 0.15))
        if width > 1.7:
            name = (self._cell.place or "Lift").replace("/", " ")
            textures.hang(texture, textures.sign(rng, name, 1.6), width / 2, 0.3)
        for middle in np.linspace(0, width, bays + 1)[1:-1] if bays else [width / 2] * (width > 0.3):
            for top in (1, 1.3, 1.6):  # Without these labels, a mapper who turns by the wall sees nothing.
                textures.hang(
                    texture, textures.sign(rng, rng.choice(textures.WORDS.split()), 0.28), middle, top
                )
        for share in (np.arange(bays) + 0.5) / max(bays, 1):
            seeds = rng.integers(2**32), self._own.integers(2**32)
            picture_rng = np.random.default_rng(
                seeds[self._own.random() < OWN_PICTURES.get(self._cell.kind, OWN_ELSEWHERE)]
            )
            picture = textures.poster if rng.random() < 0.75 else textures.noticeboard
            textures.hang(texture, picture(picture_rng), share * width, rng.uniform(0.75, 0.9))
            if self._cell.kind in FURNISHED and abs(outwards @ NORTH) and bays > 2 and rng.random() < 0.5:
                self._furniture += cabinet(
                    rng, left + share * (right - left), outwards, 0.85, textures.drawers
                )
        texture[:, :3] = texture[:, -3:] = self._trim
        return [Face(left + CEILING * UP, right - left, -CEILING * UP, texture)]

    def _lintel(self, way: Opening) -> Face:
        height, name = CEILING - DOOR_HEIGHT, (way.end.place or "Lift").rpartition("/")[2].upper()
        texture = textures.plain(self._rng, DOOR_WIDTH, height, self._paint)
        textures.hang(texture, textures.sign(self._rng, name, 1.1), DOOR_WIDTH / 2, 0.35)
        return Face(way.left + CEILING * UP, way.right - way.left, -height * UP, texture)
