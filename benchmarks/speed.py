"""Processor time on one core: queries beside the baseline, and building a map."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import ipos
from benchmarks.baseline import Baseline, View
from benchmarks.common import argument_parser, print_table
from benchmarks.feature_cache import cached_features
from benchmarks.photo_sets import REAL, PhotoSets, Shot, map_description, place_numbers
from benchmarks.photos import TOWER_INTERVAL, walks
from benchmarks.rendered_sets import RENDERED
from benchmarks.scenarios import Scenario
from ipos.index import FUSED
from ipos.photos.decode import decode
from ipos.photos.fused.build import build_fused, update_fused
from ipos.photos.fused.index import FusedIndex
from ipos.reports.findings import examine
from ipos.tracking import track

RACES = {"tower": ("query", "unmapped"), "office": ("query", "query-run2"), "campus": ("query-night",)}


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def build_row(scenario: Scenario) -> list[object]:
    photos, (names, places) = [map_description(shot) for shot in scenario.map], place_numbers(scenario.map)
    whole, fused = timed(partial(build_fused, photos, places))
    rows = np.append(np.arange(len(photos) - 1), -1)
    update, _ = timed(partial(update_fused, fused, rows, photos, places))
    report, findings = timed(partial(examine, fused, names, np.arange(len(photos)), [None] * len(photos)))
    times = (f"{seconds:.1f}" for seconds in (whole, update, report))
    return [scenario.building, len(photos), *times, f"{findings.rate:.0%}", len(findings.strays)]


def race(
    name: str, indexes: Mapping[str, ipos.Index], photos: Sequence[Shot], queries: list[Shot]
) -> Iterator[list]:
    """From JPEG bytes to the answer. The contenders take turns walk by walk, so all meet the same machine."""
    baseline = Baseline([View.of(shot.photo()) for shot in photos], place_numbers(photos)[1])
    contenders = {"`baseline`": lambda data: baseline.locate(View.of(decode(data)))}
    contenders |= {
        label: lambda data, index=index: ipos.locate(index, [data]) for label, index in indexes.items()
    }
    times, index = defaultdict(list), next(iter(indexes.values()))
    for walk in walks(queries):
        frames = [shot.path.read_bytes() for shot in walk]
        for label, answer in contenders.items():
            answer(frames[0])
            times[label] += [timed(partial(answer, frame))[0] for frame in frames]
        last, interval = None, TOWER_INTERVAL if name == "tower" else 1
        for number, frame in enumerate(frames):
            seconds, now = timed(partial(track, index, frame, last and last.state, number * interval))
            times["a frame after one that was placed" if last and last.place else "any other frame"].append(
                seconds
            )
            last = now
    usual = np.median(times["`baseline`"])
    for label, seconds in times.items():
        figures = np.median(seconds), np.mean(seconds), np.percentile(seconds, 95)
        ratios = (f"{each / usual:.2f}" for each in figures[:2])
        yield [name, label, len(seconds), *(f"{1000 * each:.0f}" for each in figures), *ratios]


def main() -> None:
    sets = PhotoSets(argument_parser(__doc__).parse_args().datasets)
    maps = {name: Scenario(name, sets(name, "map"), {}) for name in REAL}
    every = [replace(s, place=f"{name}/{s.place}") for name in (*REAL, *RENDERED) for s in sets(name, "map")]
    maps["all"] = Scenario("all sets as one", every, {})
    with TemporaryDirectory() as work, threadpool_limits(1):
        with cached_features():
            header = [
                "Map",
                "Photos",
                "Build (s)",
                "One more photo (s)",
                "Report (s)",
                "Expected",
                "Misfiled",
            ]
            print_table(header, map(build_row, maps.values()))
            indexes = {name: maps[name].open(Path(work, name)) for name in (*RACES, "all")}
        size = Path(work, "all", FUSED).stat().st_size / len(
            indexes["all"].part(FUSED, FusedIndex.load).photos
        )
        print(f"{size / 1000:.0f} KB of index for each photo\n")
        races = []
        for name, folders in RACES.items():
            larger = {"one photo, all sets as one map": indexes["all"]} if name == "tower" else {}
            races += race(
                name, {"one photo": indexes[name]} | larger, sets(name, "map"), sets(name, *folders)
            )
        header = [
            "Set",
            "What",
            "Photos",
            "Median (ms)",
            "Mean",
            "95%",
            "Median ÷ baseline",
            "Mean ÷ baseline",
        ]
        print_table(header, races)


if __name__ == "__main__":
    main()
