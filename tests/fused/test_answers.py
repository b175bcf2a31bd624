"""The default method, on the rendered building."""

import io
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import ipos
from benchmarks.degrade import DEGRADATIONS
from ipos.building.files import list_folder, place_of
from ipos.index import REPORT, SIGNATURE
from ipos.locator import locate_among
from ipos.photos.decode import decode
from ipos.sample.camera import heading_of
from ipos.sample.rooms import Plan, Room

KITCHEN, LOBBY = "Floor 1/Kitchen", "Floor 1/Lobby"


def jpeg(pixels):
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, "JPEG", quality=90)
    return data.getvalue()


@pytest.fixture(scope="module")
def index(sample_index):
    return ipos.Index.open(sample_index)


@pytest.fixture(scope="module")
def kitchen(sample):
    return (sample.queries / KITCHEN / "query_1.jpg").read_bytes()


def test_queries_get_their_place_and_a_true_heading(sample, index):
    turns = []
    for name, path in list_folder(sample.queries).items():
        answer = ipos.locate(index, [path])
        assert (answer.place, answer.confidence >= 0.85) == (place_of(name), True)
        if answer.heading is not None:
            turns.append(abs((answer.heading - heading_of(sample.poses[name]) + 180) % 360 - 180))
    assert len(turns) >= 12
    assert max(turns) < 30


def test_an_unmapped_room_is_never_named(sample, index):
    photos = list(list_folder(sample.unmapped).values())
    assert {ipos.locate(index, group).place for group in [photos, *([photo] for photo in photos)]} == {None}


@pytest.mark.parametrize("spoil", DEGRADATIONS.values())
def test_spoilt_photos_are_mostly_placed_and_never_misplaced(sample, index, spoil):
    rng, places = np.random.default_rng(0), []
    for path in sorted((sample.queries / KITCHEN).iterdir())[:4]:
        places.append(ipos.locate(index, [jpeg(spoil(decode(path.read_bytes()).rgb, rng))]).place)
    assert set(places) <= {KITCHEN, None}
    assert places.count(KITCHEN) >= 2


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_sideways_photo_gets_the_upright_answer(index, kitchen, turn):
    upright, sideways = (ipos.locate(index, [jpeg(np.rot90(decode(kitchen).rgb, n))]) for n in (0, turn))
    assert (sideways.place, sideways.heading) == (KITCHEN, pytest.approx(upright.heading, abs=5))


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("too_dark", lambda rgb: rgb // 30),
        ("blurred", lambda rgb: cv2.blur(rgb, (25, 1))),
        ("featureless", lambda rgb: np.full_like(rgb, 180)),
        ("unknown", lambda rgb: rgb[::-1].copy()),
    ],
)
def test_a_refusal_says_why_and_what_to_do(sample, index, reason, spoil):
    stranger = decode(min(sample.unmapped.rglob("*.jpg")).read_bytes()).rgb
    answer = ipos.locate(index, [jpeg(spoil(stranger))])
    assert (answer.status, answer.reason) == ("no_match", reason)
    assert "try again" in answer.speech


def test_photos_that_disagree_give_no_match(sample, index, kitchen):
    answer = ipos.locate(index, [kitchen, sample.queries / LOBBY / "query_1.jpg"])
    assert (answer.place, answer.reason) == (None, "look_alike")


def test_a_blank_photo_takes_nothing_from_a_good_one_but_the_heading(index, kitchen):
    answer = ipos.locate(index, [kitchen, jpeg(np.zeros((480, 640, 3), np.uint8))])
    assert (answer.place, answer.heading) == (KITCHEN, None)


@pytest.mark.parametrize("count", [0, 5])
def test_one_to_four_photos(index, kitchen, count):
    with pytest.raises(ipos.InputError, match="1 to 4"):
        ipos.locate(index, [kitchen] * count)


def test_identical_rooms_give_their_floor_and_no_more(sample, tmp_path):
    room = Room("Office", Plan((0, 0, 0), (6, 5), {"south": "CORRIDOR"}), np.random.default_rng(3))
    shutil.copytree(sample.map / LOBBY, tmp_path / "map" / LOBBY)
    for name in ("East", "West"):
        (tmp_path / "map/Floor 3" / name).mkdir(parents=True)
        for view in range(8):
            photo = jpeg(room.photograph(room.standpoint(view / 8)))
            (tmp_path / f"map/Floor 3/{name}/{view}.jpg").write_bytes(photo)
    ipos.index_folder(tmp_path / "map", tmp_path / "index")
    index = ipos.Index.open(tmp_path / "index")
    for turn in (0.05, 0.3, 0.55, 0.8):
        answer = ipos.locate(index, [jpeg(room.photograph(room.standpoint(turn)))])
        assert (answer.place, answer.reason, answer.within) == (None, "look_alike", "Floor 3")
        assert "somewhere in Floor 3" in answer.speech
    assert "Floor 3/East and Floor 3/West" in (tmp_path / "index" / REPORT).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def office(sample, tmp_path_factory):
    out = tmp_path_factory.mktemp("office")
    ipos.index_folder(sample.unmapped, out)
    return out


def test_a_one_place_building_refuses_strangers(sample, office):
    index = ipos.Index.open(office)
    assert {ipos.locate(index, [path]).place for path in list_folder(sample.queries).values()} == {None}


def test_only_a_shortlist_of_buildings_is_opened(sample_index, office, kitchen):
    folders, opened = {f"office-{number}": office for number in range(8)} | {"sample": sample_index}, []

    def open_index(building):
        opened.append(building)
        return ipos.Index.open(folders[building])

    answer = locate_among({key: folder / SIGNATURE for key, folder in folders.items()}, open_index, [kitchen])
    assert (answer.building, answer.place, len(opened)) == ("sample", KITCHEN, 3)


@pytest.mark.parametrize("count", [0, 2])
def test_no_building_or_two_that_claim_the_photo_give_no_match(sample_index, kitchen, count):
    signatures = {str(number): sample_index / SIGNATURE for number in range(count)}
    answer = locate_among(signatures, lambda _: ipos.Index.open(sample_index), [kitchen])
    assert (answer.status, answer.building) == ("no_match", None)


def dimmed(photo):
    return jpeg(decode(photo).rgb // 3)


@pytest.fixture(scope="module")
def doubled(sample, tmp_path_factory):
    """The sample, with a renamed folder left behind."""
    folder = tmp_path_factory.mktemp("doubled")
    for place in {place_of(name) for name in list_folder(sample.queries)}:
        shutil.copytree(sample.map / place, folder / "map" / place)
    shutil.copytree(sample.map / KITCHEN, folder / "map/Floor 1/Canteen")
    ipos.index_folder(folder / "map", folder / "index")
    return folder / "index"


def test_a_folder_that_is_mapped_twice_harms_no_other(sample, doubled):
    index = ipos.Index.open(doubled)
    for name, path in list_folder(sample.queries).items():
        answer = ipos.locate(index, [path])
        expected = (None, "look_alike") if place_of(name) == KITCHEN else (place_of(name), None)
        assert (answer.place, answer.reason) == expected


@pytest.mark.parametrize(("spoil", "reason"), [(bytes, "look_alike"), (dimmed, "too_dark")])
def test_a_building_that_has_the_room_twice_is_a_rival(sample_index, doubled, kitchen, spoil, reason):
    folders, photo = {"once": sample_index, "twice": doubled}, spoil(kitchen)
    assert ipos.locate(ipos.Index.open(sample_index), [photo]).place == KITCHEN
    signatures = {key: folder / SIGNATURE for key, folder in folders.items()}
    answer = locate_among(signatures, lambda key: ipos.Index.open(folders[key]), [photo])
    assert (answer.place, answer.building, answer.reason) == (None, None, reason)


def test_an_earlier_photo_does_not_say_where_the_newest_is(sample, doubled, kitchen):
    index, stranger = ipos.Index.open(doubled), min(sample.unmapped.rglob("*.jpg"))
    assert ipos.locate(index, [kitchen]).within == "Floor 1"
    assert ipos.locate(index, [kitchen, stranger]).within is None
    assert ipos.locate(index, [sample.queries / LOBBY / "query_1.jpg", kitchen]).place is None


def test_a_small_sharp_photo_is_not_blurred(sample, index):
    stranger = decode(min(sample.unmapped.rglob("*.jpg")).read_bytes()).rgb
    small = cv2.resize(stranger, (160, 120), interpolation=cv2.INTER_AREA)
    assert ipos.locate(index, [jpeg(small)]).reason in ("unknown", "look_alike")
    assert ipos.locate(index, [jpeg(cv2.blur(small, (11, 1)))]).reason == "blurred"
