"""Maps, and what each is asked. The decision is fitted on these, and judged one building at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.photo_sets import REAL, PhotoSets, Shot, changed, degraded, map_description, only, without
from benchmarks.photo_sets import place_numbers as numbered
from ipos import arrays
from ipos.building.photos import PhotoTable
from ipos.index import FUSED, PART_FORMATS, SIGNATURE, STANDPOINTS, Index, Part
from ipos.photos.fused.build import build_fused
from ipos.photos.fused.index import FusedIndex
from ipos.photos.signature import write_signature

STRANGER_STEP = 5  # Each of five rebuilds gets another fifth of the other buildings' photos.
FEW_FLOORS = ([4], [6], [11], [7, 9], [3, 10], [11, 13], [4, 5, 6], [9, 10, 11], [3, 7, 13])
MIXED, MIXED_FROM = "mixed", ("office", "corridors", "library", "lounge")
STRANGERS = "other buildings' photos"


@dataclass(frozen=True)
class Scenario:
    building: str
    map: list[Shot]
    rows: dict[str, list[Shot]]  # the queries, by the row of the results that they count towards

    def shuffled(self, seed: int) -> "Scenario":
        """With the folders in another order, which changes the vocabularies."""
        places = np.random.default_rng(seed).permutation(numbered(self.map)[0]).tolist()
        return replace(self, map=sorted(self.map, key=lambda shot: places.index(shot.place)))

    def build(self) -> FusedIndex:
        return build_fused([map_description(shot) for shot in self.map], numbered(self.map)[1])

    def open(self, folder: Path) -> Index:
        """The map's photos part, as `ipos index` writes it but from cached features."""
        self.build().save(folder / FUSED)
        write_signature([map_description(shot) for shot in self.map], folder / SIGNATURE)
        count = len(self.map)
        unknown, pairs = np.full(count, np.nan), np.full((count, 2), np.nan)
        arrays.save_tree(
            folder / STANDPOINTS, PhotoTable(np.arange(count), unknown, pairs, unknown, unknown, pairs)
        )
        facts = {"photos": count, "places": numbered(self.map)[0]}
        part = Part(format=PART_FORMATS["photos"], files=[FUSED, SIGNATURE, STANDPOINTS], facts=facts)
        return Index({"photos": part}, folder.joinpath)

    def truth(self, shot: Shot) -> str | None:
        """None when the right answer is "no match"."""
        mapped = any((each.building, each.place) == (shot.building, shot.place) for each in self.map)
        return shot.place if mapped else None


def scenarios(sets: PhotoSets, seed: int) -> Iterator[Scenario]:
    for make in (_tower, _office, _corridors, _campus, _one_place, _mixed, _rendered):
        for scenario in make(sets):
            if scenario.building in REAL and len(scenario.map) == len(sets(scenario.building, "map")):
                strangers = sets.strangers(scenario.building)[seed % STRANGER_STEP :: STRANGER_STEP]
                scenario.rows[STRANGERS] = strangers
            yield scenario.shuffled(seed)


def _tower(sets: PhotoSets) -> Iterator[Scenario]:
    photos, queries, unmapped = (sets("tower", folder) for folder in ("map", "query", "unmapped"))
    rows = {"tower": queries, "tower, unmapped floors": unmapped}
    rows |= {f"{row}, degraded": degraded(shots) for row, shots in rows.items()}
    yield Scenario("tower", photos, rows)
    for first in (2, 3, 4):
        out = sets.places("tower")[first::3]
        rows = {
            "tower, three more floors out": only(queries, out) + unmapped,
            "tower, the eight floors left": without(queries, out)[::4],
        }
        yield Scenario("tower", without(photos, out), rows)
    for number, floors in enumerate(FEW_FLOORS):
        kept = [f"Floor {floor}" for floor in floors]
        rows = {
            "tower, maps of one to three floors, the rest": without(queries + unmapped, kept)[
                number % 3 :: 3
            ],
            "tower, maps of one to three floors": only(queries, kept)[::2],
        }
        yield Scenario("tower", only(photos, kept), rows)


def _office(sets: PhotoSets) -> Iterator[Scenario]:
    photos, queries = sets("office", "map"), sets("office", "query", "query-run2")
    reverse = sets("office", "query-reverse")
    rows = {"office": queries, "office, driven the other way": reverse}
    yield Scenario("office", photos, rows | {"office, degraded": degraded(sets("office", "query"))})
    for place in numbered(queries)[0]:
        rows = {"office, the asked place removed": only(queries, [place])}
        yield Scenario("office", without(photos, [place]), rows)


def _corridors(sets: PhotoSets) -> Iterator[Scenario]:
    photos, queries = sets("corridors", "map"), sets("corridors", "query")
    yield Scenario("corridors", photos, {"corridors": queries, "corridors, degraded": degraded(queries)})
    small_photos, small_queries = changed(photos, "small"), changed(queries, "small")
    yield Scenario("corridors", small_photos, {"corridors, 160 × 120": small_queries})
    for place in sets.places("corridors"):
        for mapped, asked in ((photos, queries), (small_photos, small_queries)):
            rows = {"corridors, the asked one removed": only(asked, [place])}
            yield Scenario("corridors", without(mapped, [place]), rows)
        rows = {
            "corridors, maps of one, the rest": without(queries, [place]),
            "corridors, maps of one": only(queries, [place]),
        }
        yield Scenario("corridors", only(photos, [place]), rows)


def _campus(sets: PhotoSets) -> Iterator[Scenario]:
    photos, day, night = (sets("campus", folder) for folder in ("map", "query", "query-night"))
    places = sets.places("campus")
    rows = {"campus by day": day, "campus at night": night, "campus, degraded": degraded(day)}
    yield Scenario("campus", photos, rows)
    yield Scenario("campus", changed(photos, "small"), {"campus by day, 160 × 120": changed(day, "small")})
    for first in (0, 2, 5):
        kept, near = places[first : first + 3], places[max(first - 1, 0) : first + 4]  # Neighbours see them.
        rows = {
            "campus, three sections, by day": only(day, kept),
            "campus, three sections, at night": only(night, kept),
            "campus, three sections, the rest": without(day + night, near),
        }
        yield Scenario("campus", only(photos, kept), rows)


def _one_place(sets: PhotoSets) -> Iterator[Scenario]:
    for name in ("library", "lounge"):
        yield Scenario(name, sets(name, "map"), {f"{name}, one place": sets(name, "query")})


def _mixed(sets: PhotoSets) -> Iterator[Scenario]:
    """Unlike places as one building, where nothing warns of the other corridors."""
    places = ["Library", "Lounge", "Corridor B", "Desks", "Window aisle"]
    photos = sets("library", "map")[::3] + sets("lounge", "map")[::6]
    photos += only(sets("corridors", "map") + sets("office", "map"), places)
    corridors = sets("corridors", "query")
    queries = [shot for name in ("library", "lounge", "office") for shot in sets(name, "query")[::2]]
    queries += only(corridors, places)
    rows = {
        "five unlike places": queries[::2],
        "five unlike places, simulated night": changed(queries, "night"),
        "five unlike places, other corridors": without(corridors + changed(corridors, "night"), places),
        STRANGERS: (sets("tower", "query") + sets("campus", "query", "query-night"))[::3],
    }
    yield Scenario(MIXED, photos, rows)


def _rendered(sets: PhotoSets) -> Iterator[Scenario]:
    for name, label in (
        ("twins", "rendered twin floors"),
        ("rooms", "rendered rooms with the same fittings"),
    ):
        rows = {label: sets(name, "query"), f"{label}, unmapped": sets(name, "unmapped")}
        yield Scenario(name, sets(name, "map"), rows)
    yield Scenario("clones", sets("clones", "map"), {"rendered identical rooms": sets("clones", "query")})
    small = [("rooms", [f"Room {n}" for n in numbers]) for numbers in ("0", "02", "135")]
    small += [("twins", [f"Floor {n}" for n in numbers]) for numbers in ("1", "23", "456")]
    for name, kept in small:
        rows = {
            f"rendered {name}, maps of one to three, the rest": sets(name, "unmapped"),
            f"rendered {name}, maps of one to three": only(sets(name, "query"), kept)[::2],
        }
        yield Scenario(name, only(sets(name, "map"), kept), rows)
