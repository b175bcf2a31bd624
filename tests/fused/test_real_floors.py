"""Real look-alike floors: three are mapped, and two are not. The figures are in docs/benchmarks.md."""

import pytest

import ipos
from benchmarks.photo_sets import Shot
from benchmarks.photos import follow, walks
from benchmarks.scenarios import Scenario
from ipos.evaluation import group_photos
from ipos.photos.upright import turned

MAPPED, UNMAPPED = ("Floor 5", "Floor 6", "Floor 9"), ("Floor 7", "Floor 8")


@pytest.fixture(scope="module")
def shots(datasets):
    def of(folder, places):
        found = group_photos(datasets / "photos/tower" / folder, 1)
        return [Shot("tower", folder, place, path) for place, (path,) in found if place in places]

    return of


@pytest.fixture(scope="module")
def index(shots, tmp_path_factory):
    return Scenario("tower", shots("map", MAPPED), {}).open(tmp_path_factory.mktemp("floors"))


def said(index, queries):
    alone = [ipos.locate(index, [shot.path]).place for shot in queries]
    along = [each.place for walk in walks(queries) for each in follow(index, walk, [s.photo() for s in walk])]
    return alone, along


def test_mapped_floors_are_mostly_named_and_never_wrongly(index, shots):
    queries = shots("query", MAPPED)
    for places, least in zip(said(index, queries), (0.6, 0.7), strict=True):
        assert all(place in (None, shot.place) for place, shot in zip(places, queries, strict=True))
        assert sum(map(bool, places)) >= least * len(queries)


def test_unmapped_floors_are_seldom_named(index, shots):
    queries = shots("query", UNMAPPED) + shots("unmapped", UNMAPPED)[::2]
    alone, along = said(index, queries)
    assert (len(queries), sum(map(bool, alone)) <= 2, sum(map(bool, along)) <= 1) == (36, True, True)


def test_sideways_photos_do_as_well(index, shots):
    photos = [shot.photo() for shot in shots("query", MAPPED)[::4]]
    upright = [ipos.locate(index, [photo]).place for photo in photos]
    sideways = [ipos.locate(index, [turned(photo, 1 + n % 3)]).place for n, photo in enumerate(photos)]
    assert sum(a != b for a, b in zip(upright, sideways, strict=True)) <= 1
