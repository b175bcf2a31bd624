"""Properties of the search, the verification and the decision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipos.photos.fused.decide import THRESHOLD, choose, main_doubt, odds
from ipos.photos.fused.features import Keypoints
from ipos.photos.fused.inverted import build_lists, neighbours
from ipos.photos.fused.observe import Evidence
from ipos.photos.fused.verify import match_keypoints
from ipos.photos.sift import extract_sift
from ipos.photos.vectors import to_bytes, unit
from tests.fused.evidence import BY_DETAIL, BY_NIGHT, CHANCE, TWIN

SEEDS = st.integers(0, 2**32 - 1)
SHARES = dict.fromkeys(["same_light", "twins", "variety", "glanced"], st.floats(0, 1))
EVIDENCE = st.builds(
    Evidence, **dict.fromkeys(Evidence._fields, st.floats(0, 300)) | SHARES | {"places": st.just(5)}
)
PHOTO_ODDS = st.dictionaries(st.integers(0, 3), st.floats(0, 1e6), min_size=1)


def named(*evidence):
    return choose([odds(dict(enumerate(evidence)))])[0]


def test_descriptors_are_bytes():
    grey = np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8)
    assert (len(sift := extract_sift(grey)) > 0, sift.descriptors.dtype) == (True, np.uint8)


def random_units(rng, count):
    return unit(rng.standard_normal((count, 64), np.float32))


@given(SEEDS, st.integers(1, 600))
def test_the_lists_find_a_feature_and_never_a_barred_one(seed, count):
    rng = np.random.default_rng(seed)
    vectors, angles = random_units(rng, count), rng.uniform(0, 2 * np.pi, count)
    stored, places = to_bytes(vectors), rng.integers(0, 3, count, np.uint16)
    lists = build_lists(stored, angles, places)
    features, cosines = neighbours(lists, stored, vectors, angles)
    assert (features[np.arange(count), cosines.argmax(axis=1)] == np.arange(count)).mean() > 0.8
    features, cosines = neighbours(lists, stored, vectors, angles, barred=places == 0)
    assert (places[features[cosines > -1]] != 0).all()


def test_repeats_are_merged_within_a_place_only():
    stored = np.tile(to_bytes(random_units(np.random.default_rng(0), 50)), (4, 1))
    lists = build_lists(stored, np.zeros(200), np.repeat([0, 0, 0, 1], 50).astype(np.uint16))
    kept = set(lists.features.ravel().tolist())
    assert kept >= {*range(50), *range(150, 200)}
    assert len(kept) < 110  # A copy may fall in another word, where two centres tie.


@given(SEEDS, st.floats(-0.4, 0.4), st.floats(-0.5, 0.5))
def test_matches_verify_only_when_they_move_together(seed, turn, log_scale):
    rng = np.random.default_rng(seed)
    descriptors, points = random_units(rng, 100), rng.uniform(0, 480, (100, 2)) @ [1, 1j]

    def photo(at, angle=0.0, log_size=0.0):
        keypoints = np.column_stack([at.real, at.imag, np.full(100, angle), np.full(100, log_size)])
        return Keypoints(keypoints, descriptors)

    moved = photo(points * np.exp(log_scale + 1j * turn) + 40, turn, log_scale)
    assert len(match_keypoints(photo(points), moved)) > 80
    assert len(match_keypoints(photo(points), photo(rng.permutation(points)))) < 20


def test_the_shipped_weights_name_a_visit_and_neither_a_twin_nor_a_stranger():
    assert named(BY_DETAIL, TWIN) == named(BY_NIGHT, CHANCE) == 0
    assert named(TWIN, TWIN._replace(votes=4, verified_votes=2)) is None
    assert named(CHANCE, CHANCE._replace(votes=0, patch_votes=0)) is None


@pytest.mark.parametrize(
    ("doubt", "own", "rival"),
    [
        ("little_match", CHANCE._replace(patch_votes=8), CHANCE),
        ("rival", BY_DETAIL, BY_DETAIL),
        ("twin", BY_NIGHT._replace(twins=0.8, same_light=0.9, variety=0.7), CHANCE),
        ("small_map", BY_DETAIL._replace(verified_votes=35, votes=45, places=1), None),
    ],
)
def test_a_refusal_names_its_doubt(doubt, own, rival):
    evidence = [own, rival] if rival else [own]
    assert (named(*evidence), main_doubt(dict(enumerate(evidence)), 0)) == (None, doubt)


@pytest.mark.parametrize("field", Evidence._fields)
@given(EVIDENCE, EVIDENCE)
def test_there_are_no_cliffs(field, own, rival):
    nudged = own._replace(**{field: getattr(own, field) * 1.01})
    assert 0.5 < odds({0: nudged, 1: rival})[0] / odds({0: own, 1: rival})[0] < 2


@given(EVIDENCE)
def test_places_with_equal_evidence_are_never_named(evidence):
    assert named(evidence, evidence) is None


@given(st.lists(PHOTO_ODDS, min_size=1, max_size=4))
def test_a_place_is_named_only_if_no_photo_names_another(photos):
    place, chance = choose(photos)
    assert (place, pytest.approx(chance)) == choose(photos[::-1])
    if place is not None:
        assert chance >= THRESHOLD
        assert {choose([photo])[0] for photo in photos} <= {place, None}


@given(PHOTO_ODDS, st.integers(2, 4))
def test_repeating_a_photo_adds_no_confidence(photo, times):
    assert choose([photo] * times)[1] <= choose([photo])[1]
