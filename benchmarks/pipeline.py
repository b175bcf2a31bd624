"""From upload to ready, through `ipos serve`: whole buildings, small changes, hazards and closing."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import requests

from benchmarks.common import argument_parser, print_table
from ipos.building.files import list_folder, place_of
from ipos.cloud import sync, transfer
from ipos.cloud.bucket import in_parallel
from ipos.cloud.stack import Stack
from ipos.cloud.uploads import Uploads
from ipos.cloud.watch import hurry, wait_for_build
from ipos.local.client import connect

TIMEOUT = 1800  # seconds
PUBLIC = "public: true\n"
TRICKLE_SECONDS = 2.5
HAZARDS = 8

Row = tuple[object, ...]


@contextmanager
def served() -> Iterator[tuple[str, Stack]]:
    command = [str(Path(sys.executable).with_name("ipos")), "serve", "--port", "0", "--s3-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as serve:
        try:
            assert serve.stdout
            api, endpoint = re.findall(r"http://\S+", serve.stdout.readline() + serve.stdout.readline())
            yield f"{api}/v1/buildings", connect("ipos", endpoint)
        finally:
            serve.terminate()


def timed(stack: Stack, title: str, folder: Path) -> Row:
    """What `ipos upload` does, without starting Python."""
    start, building = time.perf_counter(), folder.name
    plan = sync.plan_upload(sync.read_folder(folder, building), Uploads.list(stack.uploads, building))
    transfer.upload(plan)
    state = wait_for_build(stack, building, TIMEOUT, hurry(stack, plan.sent))
    assert state.status == "ready", state.cause
    ready = time.perf_counter() - start
    wait_for_build(stack, building, TIMEOUT, until=lambda state: state.is_complete)
    return title, len(plan.sent), f"{ready:.1f}", f"{time.perf_counter() - start:.1f}"


def uploads(stack: Stack, datasets: Path, scratch: Path) -> Iterator[Row]:
    for name in ("corridors", "tower"):
        folder = shutil.copytree(datasets / "photos" / name / "map", scratch / name)
        (folder / "building.yaml").write_text(PUBLIC)
        yield timed(stack, name, folder)
        query, path = next(iter(list_folder(datasets / "photos" / name / "query").items()))
        shutil.copy(path, folder / place_of(query) / f"more{path.suffix}")
        yield timed(stack, f"{name}, one more photo", folder)
    shutil.copytree(
        datasets / "light/massey", scratch / "light/vlc/lab", ignore=shutil.ignore_patterns("points*")
    )
    yield timed(stack, "a light room (massey)", scratch / "light")


def seconds_until(change: Callable[[], object], seen: Callable[[], bool]) -> float:
    start = time.perf_counter()
    change()
    while not seen():
        time.sleep(0.05)
    return time.perf_counter() - start


def urgent_changes(url: str, stack: Stack, building: str, queries: Path) -> Iterator[Row]:
    """Written straight to the bucket, while photos keep the workers extracting and building."""
    bucket, photos, stop = stack.uploads, list_folder(queries), Event()
    place, url = place_of(next(iter(photos))), f"{url}/{building}"

    def trickle() -> None:
        for name in cycle(photos):
            bucket.upload(f"{building}/{place_of(name)}/more {Path(name).name}", photos[name])
            if stop.wait(TRICKLE_SECONDS):
                return

    def hazard(text: str) -> float:
        settings = f"{PUBLIC}links: [{{between: [{place}, Porch], by: door, hazard: {text}}}]"
        time.sleep(1)
        return seconds_until(
            lambda: bucket.write(f"{building}/building.yaml", settings.encode()),
            lambda: text in requests.get(f"{url}/route", {"from": place, "to": "Porch"}).text,
        )

    (feeder := Thread(target=trickle)).start()
    yield f"a hazard, with a photo every {TRICKLE_SECONDS} s", max(hazard(f"Wet {n}") for n in range(HAZARDS))
    stop.set()
    feeder.join()
    in_parallel(lambda name: bucket.upload(f"{building}/Burst/{name}", photos[name]), photos)
    yield f"a hazard, after a burst of {len(photos)} photos", hazard("Loose rail")
    closed = seconds_until(
        lambda: bucket.write(f"{building}/building.yaml", b""), lambda: not requests.get(url).ok
    )
    yield "made private", closed


def main() -> None:
    datasets = argument_parser(__doc__).parse_args().datasets
    with served() as (url, stack), TemporaryDirectory() as scratch:
        header = ["Upload", "Files sent", "Ready (s)", "With the thesis's index and the report (s)"]
        print_table(header, uploads(stack, datasets, Path(scratch)))
        changes = urgent_changes(url, stack, "tower", datasets / "photos/tower/query")
        print_table(["Change", "Heard after, at worst (s)"], ((title, f"{s:.1f}") for title, s in changes))


if __name__ == "__main__":
    main()
