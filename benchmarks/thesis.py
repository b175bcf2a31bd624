"""Reruns the comparisons of the thesis's chapters 5 to 8 on the real photo sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.common import argument_parser, print_table
from ipos.evaluation import group_photos
from ipos.photos.decode import Photo, decode
from ipos.photos.sift import Sift, extract_sift
from ipos.photos.thesis.appearance import appearance
from ipos.photos.thesis.bow import BowIndex, build_bow
from ipos.photos.thesis.locator import RULES, Decision, decide
from ipos.photos.thesis.options import BowOptions, QueryOptions

TESTS = {  # the building, and its folders of queries
    "tower": ("tower", "query"),
    "tower, unmapped floors": ("tower", "unmapped"),
    "office": ("office", "query", "query-run2"),
    "corridors": ("corridors", "query"),
    "campus by day": ("campus", "query"),
    "campus at night": ("campus", "query-night"),
}
RANKED, DECIDED = ("tower", "campus at night"), ("tower", "tower, unmapped floors", "campus at night")
USUAL = BowOptions(appearance=True)  # The histograms change nothing but what can be asked.
RANKINGS = {  # how the index is built, and how it is asked
    "The defaults": (USUAL, "ntf"),
    **{f"{n} dimensions": (BowOptions(dimensions=n), "ntf") for n in (128, 64, 32)},
    **{f"{n:,} words": (BowOptions(words=n), "ntf") for n in (1000, 10_000, 50_000)},
    **{ranking: (USUAL, ranking) for ranking in ("ntfidf", "bm25")},
    "3 words for each feature": (BowOptions(assignments=3), "ntf"),
    **{f"naive, {kind}": (BowOptions(reduced_set=kind), "naive") for kind in ("sift", "st", "stf")},
    **{f"st, groups at T = {t}": (BowOptions(reduced_set="st", overlap=t), "ntf") for t in (0, 20)},
}
VERIFIERS = ("sd", "sh", "ssh", "lbp", "hm", "fm-20-20", "fm-25-40", "fm-top10-20")
DRAWS = 2000  # random pairs of one place's photos


@dataclass(frozen=True)
class Shot:
    photo: Photo
    sift: Sift
    place: str


@cache
def shots(photos: Path, building: str, *folders: str) -> list[Shot]:
    named = (pair for folder in folders for pair in group_photos(photos / building / folder, 1))
    decoded = ((decode(path.read_bytes()), place) for place, (path,) in named)
    return [Shot(photo, extract_sift(photo.grey), place) for photo, place in decoded]


def numbers(photos: Path, building: str, some: Sequence[Shot]) -> list[int]:
    """Of each shot's place, or -1 if that is not in the map."""
    places = list(dict.fromkeys(shot.place for shot in shots(photos, building, "map")))
    return [places.index(shot.place) if shot.place in places else -1 for shot in some]


@cache
def index(photos: Path, building: str, options: BowOptions) -> BowIndex:
    mapped = shots(photos, building, "map")
    appearances = [appearance(shot.photo, shot.sift) for shot in mapped] if options.appearance else None
    places = np.array(numbers(photos, building, mapped))
    with TemporaryDirectory() as work:
        build_bow([shot.sift for shot in mapped], places, Path(work, "bow"), options, appearances)
        return BowIndex.load(Path(work, "bow"))


@cache
def ask(photos: Path, test: str, method: str, options: BowOptions = USUAL, **choices) -> list[int | None]:
    bow, asked = index(photos, TESTS[test][0], options), shots(photos, *TESTS[test])
    return [decide(shot.photo, shot.sift, bow, method, QueryOptions(**choices)).place for shot in asked]


def truths(photos: Path, test: str) -> list[int]:
    return numbers(photos, TESTS[test][0], shots(photos, *TESTS[test]))


def rates(found: Sequence[int | None], truth: Sequence[int]) -> str:
    """Right / wrong in percent, or only the share named where nothing should be."""
    right, named = 100 * np.equal(found, truth).mean(), 100 * np.not_equal(found, None).mean()
    return f"{named:.0f} named" if max(truth) < 0 else f"{right:.0f} / {named - right:.0f}"


def ranking_rows(photos: Path) -> Iterator[list[str]]:
    for label, (options, ranking) in RANKINGS.items():
        right = (np.equal(ask(photos, t, "bow", options, ranking=ranking), truths(photos, t)) for t in RANKED)
        tower = index(photos, "tower", options)
        kept = 100 * len(tower.reduced.points) / len(tower.features.points)
        yield [label, *(f"{100 * each.mean():.0f}" for each in right), f"{kept:.0f}" * (ranking == "naive")]


def in_pairs(photos: Path, test: str, verifier: str, rule: str) -> str:
    found, truth = ask(photos, test, "bow-h", verifier=verifier), truths(photos, test)
    places, random = np.array([shot.place for shot in shots(photos, *TESTS[test])]), np.random.default_rng(0)
    pairs = [random.choice(np.flatnonzero(places == p), 2, False) for p in random.choice(places, DRAWS)]
    together = [RULES[rule](Decision(found[n]) for n in pair).place for pair in pairs]
    return rates(together, [truth[first] for first, _ in pairs])


def decision_rows(photos: Path) -> Iterator[list[str]]:
    def row(label: str, method: str, **choices) -> list[str]:
        return [label, *(rates(ask(photos, t, method, **choices), truths(photos, t)) for t in DECIDED)]

    yield from (row(f"{votes} votes alone", "bow", votes=votes) for votes in (3, 5))
    yield from (row(verifier, "bow-h", verifier=verifier) for verifier in VERIFIERS)
    for verifier, rule in (("hm", "unanimous"), ("fm-20-20", "unanimous"), ("fm-20-20", "first")):
        yield [f"{verifier}, two photos, {rule}", *(in_pairs(photos, t, verifier, rule) for t in DECIDED)]


def main() -> None:
    photos = argument_parser(__doc__).parse_args().datasets / "photos"
    cv2.setNumThreads(1)
    print_table(["First place is right, %", *RANKED, "The tower's features kept, %"], ranking_rows(photos))
    print_table(["Right / wrong, %", *DECIDED], decision_rows(photos))


if __name__ == "__main__":
    main()
