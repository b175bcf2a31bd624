"""Following a walk: what is remembered, for how long, and what a state cannot do."""

import json
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import ipos
from ipos.cli.main import main
from ipos.photos.decode import decode
from ipos.photos.fused.decide import choose, odds
from ipos.photos.fused.follow import MAX_CREDIT, MAX_GAP, Expectation, Memory
from ipos.photos.fused.locator import judge
from ipos.photos.fused.sight import Sight
from ipos.photos.upright import turned
from ipos.state_token import seal, unseal
from ipos.tracking import _ahead, expect, remember, track
from tests.fused.evidence import BY_DETAIL, CHANCE, TWIN

KITCHEN, LOBBY = "Floor 1/Kitchen", "Floor 1/Lobby"
SURE = {0: BY_DETAIL, 1: TWIN}
PLAIN = {0: TWIN._replace(votes=22, verified_votes=14), 1: TWIN._replace(votes=6, verified_votes=2)}
ELSEWHERE = {0: CHANCE, 1: CHANCE._replace(votes=2)}


def follow(index, frame, memory, seconds):
    """Recognition alone, with the memory unsealed."""
    expectation = expect(index, memory, seconds)
    fix = judge([Sight(frame, expectation.memory.turn)], index, expectation.odds)
    return fix, remember(expectation, fix)


def walk(*frames, ahead=(0,)):
    memory, places = Memory(map=0, seconds=0), []
    for seconds, evidence in enumerate(frames):
        expectation = Expectation(memory, seconds, ahead if memory.place >= 0 else ())
        places.append(choose([expectation.odds(evidence)])[0])
        memory = expectation.after(places[-1], evidence, 0)
    return places


def test_a_plain_stretch_keeps_the_place_for_two_frames_at_most():
    assert choose([odds(PLAIN)])[0] is None
    assert walk(SURE, *[PLAIN] * 4, SURE, PLAIN) == [0, 0, 0, None, None, 0, 0]


def test_agreeing_frames_earn_nothing():
    assert walk(*[PLAIN] * 20) == [None] * 20


def test_a_frame_that_shows_nothing_is_not_named_from_memory():
    assert walk(SURE, ELSEWHERE, ELSEWHERE, PLAIN) == [0, None, None, None]


def test_a_match_that_jumps_across_the_map_is_held_less():
    far = PLAIN | {0: PLAIN[0]._replace(photo=50)}
    assert (walk(SURE, PLAIN, PLAIN), walk(SURE, PLAIN, far)) == ([0, 0, 0], [0, 0, None])


def test_only_a_level_neighbour_gains():
    other = {0: PLAIN[1], 1: PLAIN[0]}
    assert (walk(SURE, other), walk(SURE, other, ahead=(0, 1))) == ([0, None], [0, 1])


def test_among_twins_a_leap_to_another_place_needs_more_than_one_photo_does():
    fair = {0: TWIN, 1: BY_DETAIL._replace(votes=70, verified_votes=45)}
    assert (walk(fair), walk(SURE, fair)) == ([1], [0, None])


def test_memory_never_overrules_what_is_seen():
    assert walk(SURE, {0: TWIN, 1: BY_DETAIL._replace(votes=150, verified_votes=110)}) == [0, 1]


@pytest.fixture(scope="module")
def index(sample_index):
    return ipos.Index.open(sample_index)


@pytest.fixture(scope="module")
def frames(sample):
    return [path for place in (KITCHEN, LOBBY) for path in sorted((sample.queries / place).iterdir())[:2]]


def test_no_credit_crosses_stairs_or_a_lift(index):
    names = index.manifest.places
    for number, name in enumerate(names):
        assert {names[n].partition("/")[0] for n in _ahead(index, number)} <= {name.partition("/")[0]}
    assert names.index("Floor 1/Corridor") in _ahead(index, names.index(KITCHEN))


@pytest.mark.parametrize(
    ("change", "seconds", "kept"),
    [({}, 1, True), ({}, MAX_GAP + 1, False), ({}, -1, False), ({"map": 1}, 1, False)],
)
def test_a_stale_or_foreign_memory_is_dropped(index, frames, change, seconds, kept):
    _, memory = follow(index, decode(frames[0].read_bytes()), None, 0)
    blank = decode(cv2.imencode(".png", np.zeros((48, 64), np.uint8))[1].tobytes())
    fix, after = follow(index, blank, memory.model_copy(update=change), seconds)
    assert (fix.place, after.place == memory.place) == (None, kept)


@given(st.text(max_size=200))
def test_text_is_no_state(text):
    assert unseal(Memory, text) is None


@pytest.mark.parametrize("place", [-7, 0, 1, 2, 10**30])
def test_a_forged_state_names_no_stranger(sample, index, frames, place):
    state = unseal(Memory, track(index, frames[0], seconds=0).state)
    forged = state.model_copy(update={"place": place, "photo": -(10**30), "credit": MAX_CREDIT})
    assert track(index, min(sample.unmapped.rglob("*.jpg")), seal(forged), 1).place is None
    assert unseal(Memory, seal(state.model_copy(update={"credit": 1e9}))) is None


def test_an_unmapped_room_with_the_same_fittings_is_let_go_within_two_frames(sample, index, frames):
    state, places = None, []
    for seconds, frame in enumerate(frames[:2] + sorted(sample.unmapped.rglob("*.jpg")) * 2):
        answer = track(index, frame, state, seconds)
        state, places = answer.state, [*places, answer.place]
    assert (places[:2], set(places[4:])) == ([KITCHEN] * 2, {None})


def test_how_the_phone_is_held_is_remembered(index, frames):
    first, second = (turned(decode(path.read_bytes()), 1) for path in frames[:2])
    _, memory = follow(index, first, None, 0)
    fix, _ = follow(index, second, memory, 1)
    assert (memory.turn, index.manifest.places[fix.place]) == (3, KITCHEN)
    assert len(next(iter(fix.matches.values()))) > 20


def test_the_command_answers_each_frame_and_passes_over_a_bad_one(sample_index, frames, tmp_path):
    (tmp_path / "bad.jpg").write_text("no photo")
    given = [*map(str, frames[:2]), str(tmp_path / "bad.jpg"), *map(str, frames[2:])]
    result = CliRunner().invoke(main, ["track", str(sample_index), *given, "--interval", "2", "--json"])
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["seconds"], each["place"]) for each in answers] == [
        *((0, KITCHEN), (2, KITCHEN)),
        *((6, LOBBY), (8, LOBBY)),
    ]
    assert (result.exit_code, "bad.jpg" in result.stderr) == (1, True)


def test_the_command_follows_a_video(sample_index, frames, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "walk.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 5, (640, 480))
    for path in np.repeat(frames, 5):
        video.write(cv2.resize(cv2.imread(str(path)), (640, 480)))
    video.release()
    result = CliRunner().invoke(main, ["track", str(sample_index), str(tmp_path / "walk.mp4"), "--json"])
    places = [json.loads(line)["place"] for line in result.stdout.splitlines()]
    assert list(dict.fromkeys(places)) == [KITCHEN, LOBBY]
    shutil.copy(frames[0], tmp_path / "a.jpg")
    mixed = ["track", str(sample_index), str(tmp_path / "walk.mp4"), str(tmp_path / "a.jpg")]
    assert "photos, or one video" in CliRunner().invoke(main, mixed).stderr
