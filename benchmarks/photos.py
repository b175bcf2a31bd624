"""How often `fused` is right and wrong, on single photos and on walks, through the public entry points."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise, tee
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from tqdm import tqdm

import ipos
from benchmarks.common import argument_parser, cache_folder, print_table
from benchmarks.feature_cache import cached_features, remembered, source_digest
from benchmarks.fit_decision import fit_without, fitting_trials
from benchmarks.photo_sets import REAL, PhotoSets, Shot
from benchmarks.scenarios import STRANGERS, Scenario, scenarios
from ipos.index import SIGNATURE
from ipos.locator import locate_among
from ipos.photos.decode import Photo
from ipos.photos.fused import decide, locator
from ipos.photos.fused.decide import Weights, shipped_weights
from ipos.tracking import track

REBUILDS = 5
TOWER_INTERVAL = 4  # seconds between its queries; the other sets' are taken as 1
TURNED = ("tower", "office", "corridors", "campus by day", "campus at night")
CONFIDENCE_BINS = (0.85, 0.95, 0.99, 1)
ONE, WALK, HELD_OUT, SHIPPED = "One photo", "Walk", "held out", "as shipped"


class Said(NamedTuple):
    row: str
    column: str
    truth: str | None
    said: str | None
    confidence: float | None = None


def rebuild(sets: PhotoSets, seed: int, held_out: dict[str, Weights]) -> list[Said]:
    """Builds every map with its folders in the order that `seed` gives, and asks it everything."""
    plain = list(scenarios(sets, seed))
    results, whole = [], {}
    with TemporaryDirectory() as work:
        for number, scenario in enumerate(tqdm([*plain, *turned(plain, seed)], "Asking", disable=None)):
            index = scenario.open(folder := Path(work, str(number)))
            if STRANGERS in scenario.rows:
                whole.setdefault(scenario.building, (index, folder / SIGNATURE))
            weights = {HELD_OUT: held_out[scenario.building], SHIPPED: shipped_weights()}
            for row, shots in scenario.rows.items():
                results += ask(index, scenario, row, shots, weights)
        with deciding_by(held_out["tower"]):
            results += ask_floors(sets, seed, Path(work, "floors"))
            results += ask_leaving(sets, whole["tower"][0])
        results += ask_buildings(sets, seed, whole, held_out)
    return results


def turned(plain: Iterable[Scenario], seed: int) -> Iterator[Scenario]:
    """The main sets on their side or upside down, another way in each rebuild."""

    def turn(shots: Iterable[Shot]) -> list[Shot]:
        return [replace(shot, turn=1 + seed % 3) for shot in shots]

    for scenario in plain:
        if rows := {row: shots for row, shots in scenario.rows.items() if row in TURNED}:
            yield replace(scenario, rows={f"{row}, queries turned": turn(rows[row]) for row in rows})
            yield replace(
                scenario, map=turn(scenario.map), rows={f"{row}, map turned": rows[row] for row in rows}
            )


def ask(
    index: ipos.Index, scenario: Scenario, row: str, shots: Sequence[Shot], weights: dict[str, Weights]
) -> Iterator[Said]:
    for walk in walks(shots):
        photos, truths = [shot.photo() for shot in walk], [scenario.truth(shot) for shot in walk]
        with matching_once():
            for name, chosen in weights.items():
                with deciding_by(chosen):
                    alone, along = (
                        [ipos.locate(index, [photo]) for photo in photos],
                        follow(index, walk, photos),
                    )
                for column, answers in ((ONE, alone), (WALK, along)):
                    for truth, answer in zip(truths, answers, strict=True):
                        yield Said(row, f"{column}, {name}", truth, answer.place, answer.confidence)


def walks(shots: Iterable[Shot]) -> list[list[Shot]]:
    """Each of the tower's clips is a walk, and so is each other set's folder of queries."""
    return [list(walk) for _, walk in groupby(shots, lambda shot: (shot.building, shot.folder, shot.clip))]


def follow(index: ipos.Index, walk: Sequence[Shot], photos: Sequence[Photo]) -> list[ipos.Answer]:
    answers, interval = [], TOWER_INTERVAL if walk[0].building == "tower" else 1
    for number, photo in enumerate(photos):
        answers.append(track(index, photo, answers[-1].state if answers else None, number * interval))
    return answers


def ask_leaving(sets: PhotoSets, index: ipos.Index) -> Iterator[Said]:
    """Each unmapped clip, straight after the same part of the floor above, with no time for stairs."""
    mapped = walks(sets("tower", "query"))
    for away in walks(sets("tower", "unmapped")):
        floor, _, part = away[0].clip.partition("_")
        above = f"f{int(floor[1:]) + 1:02}_"
        for before in (w for w in mapped if w[0].clip.startswith(above) and part.split("_")[0] in w[0].clip):
            walk = before + away
            answers = follow(index, walk, [shot.photo() for shot in walk])[len(before) :]
            for number, answer in enumerate(answers):
                row = f"tower, after leaving the map, {'first two' if number < 2 else 'later'} frames"
                yield Said(row, f"{WALK}, {HELD_OUT}", None, answer.place)


def ask_floors(sets: PhotoSets, seed: int, folder: Path) -> Iterator[Said]:
    """Each clip is a place in its floor's folder, mapped twice, so that only `within` can answer."""
    photos = sets("tower", "map")
    halves = [replace(shot, place=f"{shot.place}/{shot.clip} {half}") for half in "ab" for shot in photos]
    index = Scenario("tower", halves, {}).shuffled(seed).open(folder)
    for shot in sets("tower", "query")[seed % 2 :: 2] + sets("tower", "unmapped"):
        answer, mapped = ipos.locate(index, [shot.photo()]), shot.folder == "query"
        row = f"`within`: tower with every clip mapped twice{'' if mapped else ', unmapped floors'}"
        floor = answer.within or (answer.place and answer.place.partition("/")[0])
        yield Said(row, f"{ONE}, {HELD_OUT}", shot.place if mapped else None, floor)


def ask_buildings(
    sets: PhotoSets, seed: int, whole: dict[str, tuple[ipos.Index, Path]], held_out: dict[str, Weights]
) -> Iterator[Said]:
    for name in REAL:
        for shot in sets(name, "query", "query-night")[seed % REBUILDS :: REBUILDS]:
            for row, offered in (("any of six", REAL), ("its own left out", set(REAL) - {name})):
                with deciding_by(held_out[name]):
                    signatures = {key: whole[key][1] for key in offered}
                    answer = locate_among(signatures, lambda key: whole[key][0], [shot.photo()])
                truth = f"{name} {shot.place}" if name in offered else None
                said = answer.building and f"{answer.building} {answer.place}"
                yield Said(f"choosing the building, {row}", f"{ONE}, {HELD_OUT}", truth, said)


@contextmanager
def deciding_by(weights: Weights) -> Iterator[None]:
    with patch.object(decide, "shipped_weights", lambda: weights):
        yield


@contextmanager
def matching_once() -> Iterator[None]:
    """What a photo shows depends on neither the weights nor the walk, so one look serves every column."""
    looks, seen = locator.looks, {}

    def once(sight, index, hidden=None):
        if hidden is not None:
            return looks(sight, index, hidden)
        (kept,) = seen.setdefault((id(sight.taken), sight.turn), tee(looks(sight, index), 1))
        return copy.copy(kept)

    with patch.object(locator, "looks", once):
        yield


def rates(results: Sequence[Said]) -> str:
    """Right / wrong in percent, or only the share named where nothing should be."""
    if not results:
        return ""
    wrong = 100 * np.mean([each.said not in (None, each.truth) for each in results])
    if all(each.truth is None for each in results):
        return f"{wrong:.1f} named"
    return f"{100 * np.mean([each.said == each.truth for each in results]):.1f} / {wrong:.1f}"


def rate_rows(rebuilds: Sequence[Sequence[Said]], columns: Sequence[str]) -> Iterator[list[object]]:
    cells = defaultdict(lambda: defaultdict(lambda: [[] for _ in rebuilds]))
    for number, results in enumerate(rebuilds):
        for each in results:
            cells[each.row][each.column][number].append(each)
    for row, by_column in cells.items():
        first = next(iter(by_column.values()))
        shares = [100 * np.mean([each.said is not None for each in results]) for results in first]
        means = [rates([each for results in by_column[column] for each in results]) for column in columns]
        yield [row, len(first[0]), *means, f"{min(shares):.1f} to {max(shares):.1f}"]


def confidence_rows(results: Iterable[Said]) -> Iterator[list[object]]:
    named = [each for each in results if each.confidence and each.column == f"{ONE}, {HELD_OUT}"]
    for low, high in pairwise(CONFIDENCE_BINS):
        inside = [each for each in named if low <= each.confidence < high]
        right = np.mean([each.said == each.truth for each in inside])
        yield [
            f"{low} to {high}",
            len(inside),
            f"{np.mean([e.confidence for e in inside]):.3f}",
            f"{right:.3f}",
        ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(REBUILDS), help="one for each rebuild")
    arguments = parser.parse_args()
    sets = PhotoSets(arguments.datasets)
    with cached_features():
        trials = fitting_trials(sets)
        held_out = {name: fit_without(name, trials) for name in {trial.building for trial in trials}}
        code = [
            *Path(ipos.__file__).parent.rglob("*.py"),
            decide.WEIGHTS_FILE,
            *Path(__file__).parent.glob("*.py"),
        ]
        folder = cache_folder() / f"answers-{source_digest(*sorted(code))}"
        rebuilds = [remembered(folder / str(n), partial(rebuild, sets, n, held_out)) for n in arguments.seeds]
    columns = [f"{column}, {name}" for name in (HELD_OUT, SHIPPED) for column in (ONE, WALK)]
    print_table(["Right / wrong, %", "Queries", *columns, "Named, by rebuild"], rate_rows(rebuilds, columns))
    everything = (each for results in rebuilds for each in results)
    print_table(["Confidence", "Answers", "Mean confidence", "Share right"], confidence_rows(everything))


if __name__ == "__main__":
    main()
