"""The sample building as a mapper hands it in: a labelled video for each floor, and one of the stairs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from ipos.light.simulation import Scene, write_room
from ipos.sample.mapper import Move, Walk, film, label, walk
from ipos.sample.plan import FLOORS, STOREY
from ipos.sample.rooms import Room
from ipos.sample.stills import UNMAPPED, save_photo
from ipos.sample.world import World

PACE = 1.2  # metres a second

# From the lift into each room and back, so that every stretch is seen both ways.
OUT: list[Move] = [(2.5, 1), (11.5, 1), (11.5, 5.5), (6, 5.5), (11.5, 5.5)]
BACK: list[Move] = [(11.5, 1), (8, 1), (8, -1.4), (8, 1), (2.5, 1), (2.5, 2.3)]
CLIMB: list[Move] = [(11.5, -4), (10.75, -4.6), (10.75, -8.6), (12.25, -8.6), (12.25, -4.6), (11.5, -4)]
BY_LIFT: list[Move] = [(2.5, 0.8), (2.5, 3.7), "lift"]
WALKS: dict[str, tuple[int, list[Move]]] = {  # the floor on which each starts, and its moves
    "floor1": (1, [(2.5, 2.9), *OUT, (11.5, -4.4), *BACK]),
    "floor2": (1, [*BY_LIFT, *OUT, (11.5, -1.8), *BACK]),
    "floor3": (2, [*BY_LIFT, *OUT, (11.5, -1.8), *BACK]),
    "stairs": (1, [(11.5, 1.5), *CLIMB, (11.5, 0.5), *CLIMB, (11.5, 0.5)]),
}
# Where a visitor stands on each floor, off the mapper's line: x, y and heading.
VISITS = [
    *[(3.6, 1.3, 265), (2.8, 0.7, 80), (2.2, 1.4, 8)],
    *[(6.3, 1.3, 95), (11.2, 2.2, 352), (11.8, 4.2, 186)],
    *[(6.5, 5.3, 280), (6.4, 5.3, 20), (6.3, 5.8, 98)],
    *[(8.2, -0.9, 185), (7.8, -1.3, 355)],
]


@dataclass(frozen=True)
class Walked:
    map: Path  # a building's folder
    queries: Path  # PLACE/query_N.jpg
    unmapped: Path  # PLACE/unmapped_N.jpg, of a room that is not in the map
    world: World
    walks: dict[str, Walk]  # by the video's name
    light: Scene  # the room that vlc/lab surveys


def plan_walked(out: Path, seed: int = 0) -> Walked:
    """What `render_walked` writes into `out`, without writing it."""
    world, rng = World(seed), np.random.default_rng(seed)
    walks = {f"{name}.mp4": walk(world, floor, moves, PACE, rng) for name, (floor, moves) in WALKS.items()}
    lab = Scene.with_grid(size=(6, 5), leds=(3, 2))
    return Walked(out / "sample", out / "queries", out / "unmapped", world, walks, lab)


def render_walked(out: Path, seed: int = 0) -> Walked:
    """Write the synthetic building into `out`. The same seed gives the same files."""
    sample = plan_walked(out, seed)
    _photograph(sample, seed)
    with ThreadPoolExecutor() as pool:  # OpenCV releases the GIL.
        list(pool.map(lambda name: film(sample.world, sample.walks[name], sample.map / name), sample.walks))
    for name, walked in sample.walks.items():
        label(sample.world, walked, (sample.map / name).with_suffix(".csv"))
    (sample.map / "building.yaml").write_bytes(files(__package__).joinpath("walked.yaml").read_bytes())
    write_room(sample.light, sample.map / "vlc/lab", seed=seed)
    return sample


def _photograph(sample: Walked, seed: int) -> None:
    taken: list[str | None] = []
    for floor in FLOORS:
        for x, y, heading in VISITS:
            feet = np.array([x, y, (floor - 1) * STOREY])
            taken.append(place := sample.world.place_at(feet))
            path = sample.queries / f"{place}/query_{taken.count(place)}.jpg"
            save_photo(sample.world.view(feet, heading, pitch=-3), path)
    for place, plan in UNMAPPED.items():
        room = Room(place.replace("/", " "), plan, np.random.default_rng(seed))
        for number in range(1, 5):
            path = sample.unmapped / f"{place}/unmapped_{number}.jpg"
            save_photo(room.photograph(room.standpoint(number / 4)), path)
