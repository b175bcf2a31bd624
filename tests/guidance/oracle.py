"""Guidance in the rendered building with a perfect camera, and its links surveyed by hand."""

import numpy as np

from ipos.building.course import SURVEYED, Spot
from ipos.building.model import Building
from ipos.building.settings import Link, Settings
from ipos.guidance.guide import guide
from ipos.guidance.journey import Wishes
from ipos.guidance.progress import Progress
from ipos.sample.camera import heading_of
from ipos.sample.plan import FLOORS, HALLS, LIFT_DOOR
from ipos.state_token import seal, unseal
from ipos.walks.spots import Stand


def name_of(cell):
    """A place with `at` must be convex, so each arm of a corridor is one."""
    return cell.place + (f" {cell.south}" if cell.kind == "corridor" and cell.south else "")


def surveyed(world):
    links = []
    cells = [cell for cell in world.cells if cell.place and not cell.is_flight]
    for door in [way for cell in cells for way in world._openings[cell] if way.end in cells]:
        if name_of(door.start) < name_of(door.end):
            east, north, _ = door.right - door.left
            bearing = np.degrees(np.arctan2(-north, east)) % 360
            links.append(
                Link(
                    between=[name_of(door.start), name_of(door.end)],
                    by="door" if door.is_door else "corridor",
                    at_back=tuple(door.middle[:2]),
                    at=tuple(door.middle[:2]),
                    bearing=bearing,
                )
            )
    stairs, halls = [f"Floor {n}/Stairs" for n in FLOORS], [f"Floor {n}/{HALLS[n]}" for n in FLOORS]
    ends = {"going": "up", "bearing": 180, "bearing_back": 180, "at": (11.5, -5), "at_back": (11.5, -5)}
    links += [Link(between=stairs[n : n + 2], by="stairs", **ends) for n in (0, 1)]
    links.append(
        Link(between=halls, by="lift", going="up", at=LIFT_DOOR, at_back=LIFT_DOOR, bearing=0, bearing_back=0)
    )
    return Building(Settings(links=links), [name for link in links for name in link.between])


def oracle(building, seed=0):
    """Positions are off by 15 cm and headings by 2 degrees, and one frame in twenty is not recognised."""
    rng, state = np.random.default_rng(seed), None

    def service(visitor, **wishes):
        nonlocal state
        pose, stand = visitor.pose(), Stand()
        if (cell := visitor.world.cell_at(visitor.feet)).place and rng.random() > 0.05:
            x, y = visitor.feet[:2] + rng.normal(0, 0.15, 2)
            spot = Spot(SURVEYED, complex(y, x), heading_of(pose) + rng.normal(0, 2))
            stand = Stand(building[name_of(cell)], spot, True, y < -5)
        guidance, progress = guide(
            building, Wishes(**wishes), stand, visitor.seconds, unseal(Progress, state)
        )
        state = seal(progress)
        assert unseal(Progress, state)
        return guidance

    return service
