import json
import shutil

import pytest

import ipos
from tests.mapping.helpers import run

KITCHEN, LOBBY = "Floor 1/Kitchen", "Floor 1/Lobby"


@pytest.fixture
def labelled(sample, tmp_path):
    """Under Kitchen: two of its photos, one of the lobby and one of an unmapped room."""
    photos = [sample.map / KITCHEN / "map_1.jpg", sample.map / KITCHEN / "map_2.jpg"]
    photos += [sample.map / LOBBY / "map_1.jpg", min(sample.unmapped.rglob("*.jpg"))]
    (tmp_path / KITCHEN).mkdir(parents=True)
    for number, photo in enumerate(photos):
        shutil.copy(photo, tmp_path / KITCHEN / f"{number}.jpg")
    return tmp_path


def test_rates_and_confusion(sample_index, labelled):
    arguments = ["evaluate", sample_index, labelled, "--unmapped", labelled]
    metrics = json.loads(run(*arguments, "--json").stdout)
    assert metrics.items() >= {"Ca": 0.5, "Wm": 0.25, "Rnd": 0.25, "Fa": 0.75, "Wc": 0, "Nc": None}.items()
    assert metrics["confusion"] == {KITCHEN: {KITCHEN: 2, LOBBY: 1, "(no match)": 1}}
    assert "Ca    50.0%" in run(*arguments).stdout


def test_voting_is_counted_for_the_thesis_methods(sample_index, labelled):
    metrics = ipos.evaluate(ipos.Index.open(sample_index), labelled, method="bow")
    assert (metrics.Wc, metrics.Rnd) == (1, 0)
    assert metrics.Nc == metrics.Ca >= 0.5


def test_photos_can_be_judged_in_pairs(sample_index, labelled):
    metrics = ipos.evaluate(ipos.Index.open(sample_index), labelled, together=2)
    assert (metrics.queries, metrics.Ca) == (2, 0.5)


def test_a_folder_that_is_no_place_is_named(sample, sample_index):
    with pytest.raises(ipos.InputError, match="Office: not a place in the index"):
        ipos.evaluate(ipos.Index.open(sample_index), sample.unmapped)


def test_a_real_building(datasets, tmp_path):
    ipos.index_folder(datasets / "photos/corridors/map", tmp_path, variants=False)
    strangers = datasets / "photos/campus/query-night"
    metrics = ipos.evaluate(ipos.Index.open(tmp_path), datasets / "photos/corridors/query", strangers)
    assert metrics.Ca >= 37 / 39
    assert metrics.Wm == metrics.Fa == 0
