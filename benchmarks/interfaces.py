"""Every feature through the library, the command line and HTTP, on small and large inputs."""

import shutil
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import requests
from PIL import Image

import ipos
from benchmarks.common import argument_parser, print_table
from benchmarks.deployment import walked_sample
from benchmarks.pipeline import served, timed
from ipos.cloud.keys import create_key
from ipos.cloud.stack import Stack
from ipos.photos import video

REPEATS = 3
FRAMES = 30  # of a walk
START, GOAL = "Floor 1/Kitchen", "Floor 2/Library"
Work = Callable[[], object]


class Feature(NamedTuple):
    name: str
    library: Work | None = None
    command: tuple[object, ...] | None = None
    http: Work | None = None


def milliseconds(work: Work | None) -> str:
    """The quickest of a few runs after a first."""
    if not work:
        return ""
    best = 1000 * min(timeit.repeat(work, repeat=1 + REPEATS, number=1)[1:])
    return f"{best:,.{1 if best < 10 else 0}f}"


def run(*arguments: object) -> None:
    subprocess.run(
        [Path(sys.executable).with_name("ipos"), *map(str, arguments)], check=True, capture_output=True
    )


class Features:
    def __init__(self, datasets: Path, work: Path, url: str, stack: Stack) -> None:
        self.sample, index = walked_sample()
        self.datasets, self.work, self.url, self.stack = datasets, work, f"{url}/sample", stack
        self.folder, self.http = shutil.copytree(index, work / "index"), requests.Session()
        self.http.headers["Authorization"] = f"Bearer {create_key(stack.index, 'sample')[0]}"  # for HEIC

    def __iter__(self) -> Iterator[Feature]:
        yield Feature("`--help`", command=("--help",))
        yield from self.publishing()
        index = ipos.Index.open(self.folder)
        yield from self.locating(index)
        yield from self.walking(index)
        yield from self.light()

    def post(self, route: str, **body: object) -> dict:
        reply = self.http.post(f"{self.url}/{route}", **body)
        reply.raise_for_status()
        return reply.json()

    def publishing(self) -> Iterator[Feature]:
        source, endpoint = self.sample.map, ("--endpoint", self.stack.uploads.client.meta.endpoint_url)
        timed(self.stack, "", source)
        index = partial(ipos.index_folder, source, self.folder)
        yield Feature("Index again, unchanged", index, ("index", source, "--out", self.folder))
        yield Feature("Upload again, unchanged", command=("upload", source, *endpoint))
        yield Feature(
            "A building's status", None, ("status", "sample", *endpoint), partial(self.http.get, self.url)
        )

    def locating(self, index: ipos.Index) -> Iterator[Feature]:
        queries, large = sorted((self.sample.queries / START).iterdir()), self.work / "large.jpg"
        Image.open(queries[0]).resize((4032, 3024)).save(large, quality=92)
        cases = {
            "a 640 px JPEG": queries[:1],
            "three together": queries[:3],
            "a 12-megapixel JPEG": [large],
            "a 12-megapixel HEIC": [self.datasets / "formats/phones/iphone_13_pro_max.HEIC"],
        }
        for name, photos in cases.items():
            data = [photo.read_bytes() for photo in photos]
            http = partial(self.post, "locate", files=[("photo", each) for each in data])
            command = ("locate", self.folder, *photos, "--together")
            yield Feature(f"Locate {name}", partial(ipos.locate, index, data), command, http)

    def walking(self, index: ipos.Index) -> Iterator[Feature]:
        """The frames are from the map's own video, one a second."""
        paths = [self.work / f"{second}.jpg" for second in range(FRAMES)]
        for path, frame in zip(
            paths, islice(video.looks(self.sample.map / "floor1.mp4"), 0, None, 10), strict=False
        ):
            Image.fromarray(frame.photo.rgb).save(path, quality=60)
        frames = [path.read_bytes() for path in paths]

        def follow(to: str | None, state: str = "") -> None:
            for second, frame in enumerate(frames):
                state = ipos.track(index, frame, state, second, to=to).state

        def follow_over_http(to: str | None, state: str = "") -> None:
            for second, frame in enumerate(frames):
                query = {"to": to, "time": second}
                state = self.post("track", data=frame, params=query, headers={"Track-State": state})["state"]

        for name, to in {"Follow": None, "Guide along": GOAL}.items():
            command = ("track", self.folder, *paths, *(["--to", to] if to else []))
            yield Feature(
                f"{name} {FRAMES} frames", partial(follow, to), command, partial(follow_over_http, to)
            )
        for name, to in {"Route to another floor": GOAL, "Route to the nearest toilet": "toilet"}.items():
            http = partial(self.http.get, f"{self.url}/route", params={"from": START, "to": to})
            library = partial(ipos.plan_route, index.building, START, to)
            yield Feature(
                name, library, ("route", self.folder, START, to), lambda get=http: get().raise_for_status()
            )

    def light(self) -> Iterator[Feature]:
        tables, file = (
            [self.sample.map / f"vlc/lab/{name}.csv" for name in ("leds", "survey")],
            self.work / "room",
        )
        yield Feature(
            "Fit a light room", partial(ipos.fit_room, *tables), ("vlc", "fit", *tables, "--out", file)
        )
        room, rss = ipos.Room.load(file), self.sample.light.reading(2, 3)
        solvers = {
            "locate": partial(ipos.locate_light, room),
            "track": lambda each: ipos.LightTrack(room).step(each),
        }
        for verb, solve in solvers.items():
            for size in (1, 1000):
                readings, table = [{"time": at, "rss": rss} for at in range(size)], self.work / f"{size}.csv"
                rows = [["time", *rss], *([at, *rss.values()] for at in range(size))]
                table.write_text("\n".join(",".join(map(str, row)) for row in rows))
                yield Feature(
                    f"Light, {verb}: {size:,}",
                    partial(solve, [ipos.Reading(**each) for each in readings]),
                    ("vlc", verb, file, table),
                    partial(self.post, f"vlc/lab/{verb}", json=readings),
                )


def main() -> None:
    datasets = argument_parser(__doc__).parse_args().datasets
    with TemporaryDirectory() as folder, served() as (url, stack):
        rows = (
            [
                name,
                milliseconds(library),
                milliseconds(command and partial(run, *command)),
                milliseconds(http),
            ]
            for name, library, command, http in Features(datasets, Path(folder), url, stack)
        )
        print_table(["Milliseconds", "Library, warm", "Command line", "HTTP (`ipos serve`), warm"], rows)


if __name__ == "__main__":
    main()
