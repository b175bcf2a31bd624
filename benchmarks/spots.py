"""Where in a place a photo was taken: in the real lounge, and all over the rendered building."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import ipos
from benchmarks.common import argument_parser, print_table
from benchmarks.journeys import add_building, as_frame, open_building
from benchmarks.visitor import Visitor
from ipos.building.course import Spot, towards
from ipos.locator import answer_to, read_sights
from ipos.photos.fused.locator import judge
from ipos.sample.camera import heading_of
from ipos.sample.mapper import RATE
from ipos.sample.plan import FLOORS, STOREY
from ipos.sample.walked import Walked
from ipos.walks.spots import find_stand
from ipos.walks.surveyor import HELD_OUT

STANDPOINTS = 600
CLEAR = [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]  # metres from any wall


def find(index: ipos.Index, photo: Path | bytes) -> tuple[str | None, Spot | None]:
    fix, stand = find_stand(index, judge(read_sights([photo]), index))
    return answer_to(index, fix, stand).place, stand.spot


def row(name: str, places: list[bool | None], errors: list[tuple[float, float]]) -> list[object]:
    metres, degrees = np.percentile(abs(np.array(errors)), [50, 95, 100], axis=0).T
    counts = [len(places), places.count(True), places.count(False), len(errors)]
    return [
        name,
        *counts,
        " / ".join(map("{:.2f}".format, metres)),
        " / ".join(map("{:.0f}".format, degrees)),
    ]


def lounge(folder: Path, work: Path, step: int) -> list[object]:
    """Mapped by every so many of its photos, with their recorded positions."""
    truth = {}
    for name, *numbers in map(str.split, (folder / "poses.txt").read_text().splitlines()):
        pose = np.array(numbers, float).reshape(4, 4)
        truth[folder / name] = -pose[0, 3], pose[2, 3], np.degrees(np.arctan2(-pose[0, 2], pose[2, 2])) % 360
    (place := work / f"map{step}/Lounge").mkdir(parents=True)
    lines = ["photo,x,y,heading"]
    for photo in sorted((folder / "map/Lounge").iterdir())[::step]:
        (place / photo.name).symlink_to(photo.resolve())
        lines.append(",".join([f"Lounge/{photo.name}", *map(str, truth[photo])]))
    (place.parent / "photos.csv").write_text("\n".join(lines))
    ipos.index_folder(place.parent, work / f"index{step}", variants=False)
    index, places, errors = ipos.Index.open(work / f"index{step}"), [], []
    for photo in sorted((folder / "query/Lounge").iterdir()):
        (named, spot), (x, y, heading) = find(index, photo), truth[photo]
        places.append(True if named else None)
        if spot:
            phone = spot.point + towards(spot.facing, HELD_OUT)
            errors.append((phone - complex(y, x), (spot.facing - heading + 180) % 360 - 180))
    return row(f"Lounge, {len(lines) - 1} photos", places, errors)


def visitors(sample: Walked) -> Iterator[Visitor]:
    rng, world = np.random.default_rng(0), sample.world
    while True:
        feet = np.array([rng.uniform(0, 13), rng.uniform(-5, 8), STOREY * rng.integers(len(FLOORS))])
        if world.place_at(feet) and all(world.step(feet, aside) is not None for aside in CLEAR):
            yield Visitor(world, feet, rng.uniform(0, 360), rng)


def rendered(sample: Walked, index: ipos.Index) -> list[object]:
    """A chart has its own axes, so a spot is measured from the nearest map photo."""
    walks, places, errors = index.walks, [], []
    trail, truths = walks.photo_points, [sample.walks[walks.names[n]] for n in walks.walk[walks.photo_points]]
    moments = np.rint(walks.seconds[trail] * RATE).astype(int)
    feet = np.array([truth.feet[moment] for truth, moment in zip(truths, moments, strict=True)])
    headings = [heading_of(truth.poses[moment]) for truth, moment in zip(truths, moments, strict=True)]
    spins = np.exp(1j * np.radians(headings - walks.photo_headings))
    for _, visitor in zip(range(STANDPOINTS), visitors(sample), strict=False):
        named, spot = find(index, as_frame(Image.fromarray(visitor.view())))
        places.append(named and named == sample.world.place_at(visitor.feet))
        if spot:
            own = walks.chart[trail] == spot.chart
            spin = np.exp(1j * np.angle(np.nansum(spins[own])))
            near = np.flatnonzero(own)[np.linalg.norm(feet[own] - visitor.feet, axis=1).argmin()]
            walked = (visitor.feet - feet[near]) @ [1j, 1, 0]
            turn = np.angle(towards(spot.facing - heading_of(visitor.pose())) * spin, deg=True)
            errors.append(((spot.point - walks.points[trail[near]]) * spin - walked, turn))
    return row("Rendered, by walks", places, errors)


def main() -> None:
    add_building(parser := argument_parser(__doc__))
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        rows = [lounge(options.datasets / "photos/lounge", work, step) for step in (1, 8)]
        rows.append(rendered(*open_building(options, work)))
    print_table(["Map", "Photos", "Right", "Wrong", "Spots", "Metres out", "Degrees out"], rows)


if __name__ == "__main__":
    main()
