"""The walked building's plan: three floors of boxes, in metres east, north and up.

On each floor a corridor runs east from the lift's hall, past the toilets, to a T-junction. Its north arm
turns a corner to a room, and its south arm ends at the stairwell.
"""

from dataclasses import dataclass

FLOORS = (1, 2, 3)
STOREY = 3.2
HALLS = {1: "Lobby", 2: "Landing", 3: "Landing"}
ROOMS = {1: "Kitchen", 2: "Library", 3: "Study"}
LOOKS_LIKE = {1: 1, 2: 2, 3: 2}  # Floor 3 has the paint of floor 2, and most of its pictures.
DOOR_WIDTH = 1.2
# The middle of each doorway, on every floor.
LIFT_DOOR, HALL_DOOR, TOILET_DOOR, ROOM_DOOR, STAIR_DOOR = (2.5, 3), (5, 1), (8, 0), (8, 5.5), (11.5, -3)
DOORWAYS = (LIFT_DOOR, HALL_DOOR, TOILET_DOOR, ROOM_DOOR, STAIR_DOOR)


@dataclass(frozen=True)
class Cell:
    """A box. Cells of one kind are open to each other where they touch; others need a doorway."""

    floor: int
    kind: str
    west: float
    east: float
    south: float
    north: float
    rises: tuple[float, float] = (0, 0)  # of its south and north edges, above the floor

    @property
    def place(self) -> str | None:
        names = {"hall": HALLS[self.floor], "room": ROOMS[self.floor], "lift": None}
        name = names.get(self.kind, self.kind.title())
        return name and f"Floor {self.floor}/{name}"

    @property
    def is_flight(self) -> bool:
        return self.rises[0] != self.rises[1]

    def height(self, y: float) -> float:
        share = (y - self.south) / (self.north - self.south)
        return (self.floor - 1) * STOREY + self.rises[0] + share * (self.rises[1] - self.rises[0])

    def holds(self, x: float, y: float, margin: float = 0) -> bool:
        return (
            self.west + margin <= x <= self.east - margin and self.south + margin <= y <= self.north - margin
        )


def cells_of(floor: int) -> list[Cell]:
    cells = [
        Cell(floor, "hall", 0, 5, -1.5, 3),
        Cell(floor, "lift", 1.6, 3.4, 3, 4.8),
        Cell(floor, "corridor", 5, 10.5, 0, 2),
        Cell(floor, "corridor", 10.5, 12.5, -3, 6.5),
        Cell(floor, "corridor", 8, 10.5, 4.5, 6.5),
        Cell(floor, "toilets", 6.3, 9.7, -3.2, 0),
        Cell(floor, "room", 3.8, 8, 3.3, 7.7),
        Cell(floor, "stairs", 10.1, 12.9, -5, -3),
    ]
    flights = [
        Cell(floor, "stairs", 10.1, 11.4, -7.8, -5, (STOREY / 2, 0)),
        Cell(floor, "stairs", 10.1, 12.9, -9.4, -7.8, (STOREY / 2, STOREY / 2)),
        Cell(floor, "stairs", 11.6, 12.9, -7.8, -5, (STOREY / 2, STOREY)),
    ]
    return cells + flights * (floor != FLOORS[-1])
