"""A rendered building that is mapped by folders of photos, and so is quicker to index than the sample."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ipos.arrays import Array
from ipos.light.simulation import Scene, write_room
from ipos.sample.camera import heading_of, intrinsics
from ipos.sample.rooms import Plan, Room
from ipos.sample.stills import UNMAPPED, save_photo

MAPPED = {
    "Floor 1/Lobby": Plan((0, 0, 0), (7.2, 6), {"north": "LIFT", "east": "CORRIDOR", "west": "EXIT"}),
    "Floor 1/Corridor": Plan((9, 0, 0), (10.8, 3), {"north": "KITCHEN", "south": "STAIRS", "west": "LOBBY"}),
    "Floor 1/Kitchen": Plan((9, 4, 0), (6, 5), {"south": "CORRIDOR"}),
    "Floor 2/Landing": Plan((0, 0, 3.2), (7.2, 6), {"north": "LIFT", "east": "CORRIDOR"}),
    "Floor 2/Corridor": Plan(
        (9, 0, 3.2), (10.8, 3), {"north": "LIBRARY", "east": "OFFICE", "south": "STAIRS", "west": "LANDING"}
    ),
    "Floor 2/Library": Plan((9, 4, 3.2), (7.2, 5), {"south": "CORRIDOR"}),
}

# Fractions of a room's tour. Queries fall between the map's standpoints.
MAP_TURNS = np.arange(8) / 8
QUERY_TURNS = np.array([0.5, 2.5, 5.5]) / 8


@dataclass(frozen=True)
class Sample:
    map: Path  # a building's folder
    queries: Path  # PLACE/query_N.jpg
    unmapped: Path  # PLACE/unmapped_N.jpg, of a room that is not in the map
    poses: dict[str, Array]  # (4, 4) camera to world, by each photo's name below one of those folders
    intrinsics: Array  # (3, 3)
    light: Scene  # the room that vlc/lab surveys


def render_building(out: Path, seed: int = 0) -> Sample:
    """Write the synthetic building into `out`. The same seed gives the same photos."""
    rng = np.random.default_rng(seed)
    mapped, unmapped = (
        {place: Room(place.replace("/", " "), plan, rng) for place, plan in plans.items()}
        for plans in (MAPPED, UNMAPPED)
    )
    lab = Scene.with_grid(size=(6, 5), leds=(3, 2))
    sample = Sample(out / "sample", out / "queries", out / "unmapped", {}, intrinsics(), lab)
    sample.poses.update(_tour(mapped, MAP_TURNS, sample.map, "map"))
    _write_positions(sample.poses, sample.map / "photos.csv")
    sample.poses.update(_tour(mapped, QUERY_TURNS, sample.queries, "query"))
    sample.poses.update(_tour(unmapped, MAP_TURNS[::2], sample.unmapped, "unmapped"))
    (sample.map / "building.yaml").write_bytes(Path(__file__).with_suffix(".yaml").read_bytes())
    write_room(lab, sample.map / "vlc/lab", seed=seed)
    return sample


def _tour(rooms: dict[str, Room], turns: Array, folder: Path, stem: str) -> dict[str, Array]:
    poses = {}
    for place, room in rooms.items():
        for number, turn in enumerate(turns, 1):
            name = f"{place}/{stem}_{number}.jpg"
            poses[name] = room.standpoint(turn)
            save_photo(room.photograph(poses[name]), folder / name)
    return poses


def _write_positions(poses: dict[str, Array], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["photo", "x", "y", "heading"])
        for name, pose in poses.items():
            table.writerow([name, *pose[:2, 3].round(2), round(heading_of(pose)) % 360])
