"""Chapter 7's verifiers, each on both sides of its threshold."""

import numpy as np
import pytest

from ipos.photos.decode import Photo
from ipos.photos.sift import Sift
from ipos.photos.thesis.appearance import (
    GLOBAL_HUE,
    LOCAL_HUE,
    LOCAL_PATTERNS,
    appearance,
    histogram_distance,
)
from ipos.photos.thesis.verify import HISTOGRAMS, VERIFIERS, Described, Pair

SAME = np.ones(616)


def pair(in_query, in_candidate, distances, histograms=(SAME, SAME)):
    """Feature i of the query lies `distances[i]` from feature i of the candidate, and far from the rest."""
    descriptors = np.random.default_rng(0).integers(0, 256, (len(in_query), 96)).astype(np.float32)
    moved = descriptors + np.outer(distances, np.eye(96)[0])
    query = Described(np.float32(in_query), moved, histograms[0])
    return Pair(query, Described(np.float32(in_candidate), descriptors, histograms[1]))


def scattered(count, seed=1):
    return np.random.default_rng(seed).uniform(0, 480, (count, 2))


def two_views(count):
    scene = np.random.default_rng(3).uniform([-2, -2, 3], [2, 2, 9], (count, 3))
    return [300 + 500 * view[:, :2] / view[:, 2:] for view in (scene, scene + np.array([0.6, 0.1, 0.4]))]


@pytest.mark.parametrize(("third", "accepted"), [(149, True), (151, False)])
def test_sd_needs_three_correspondences_under_150(third, accepted):
    assert VERIFIERS["sd"](pair(scattered(4), scattered(4), [0, 0, third, 200])) == accepted


@pytest.mark.parametrize("verifier", ["sh", "ssh", "lbp"])
@pytest.mark.parametrize(
    ("shared", "third", "accepted"), [(0.51, 0, True), (0.49, 0, False), (1, 151, False)]
)
def test_histogram_verifiers_need_sd_and_their_own_histogram_within_a_half(verifier, shared, third, accepted):
    histograms = np.tile(np.eye(2), 308)  # nothing in common
    histograms[:, HISTOGRAMS[verifier]] = 0
    histograms[:, HISTOGRAMS[verifier]][:, :3] = [shared, 1 - shared, 0], [shared, 0, 1 - shared]
    assert VERIFIERS[verifier](pair(scattered(3), scattered(3), [0, 0, third], histograms)) == accepted


def test_histograms_of_a_red_photo_with_a_blue_patch():
    rgb = np.full((10, 20, 3), (255, 0, 0), np.uint8)
    rgb[3:8, 10:15] = 0, 0, 200
    rgb[5, 12] = 0, 0, 255
    found = appearance(Photo(rgb), Sift(np.array([[12.2, 4.9]]), np.zeros(1), np.ones(1), np.zeros((1, 128))))
    assert found[GLOBAL_HUE][[0, 120]].tolist() == [175 / 200, 25 / 200]
    assert found[LOCAL_HUE][120] == 1
    # The bright pixel is the centre of one window, and each of the eight neighbours in another.
    np.testing.assert_allclose(found[LOCAL_PATTERNS][[0, 1, 2, 4, 8, 16, 32, 64, 128]], 1 / 9)
    assert histogram_distance(np.eye(2)[0], np.eye(2)[1]) == 1


def test_hm_needs_three_homographies_and_so_five_close_correspondences():
    points = scattered(12)
    assert VERIFIERS["hm"](pair(points, 0.8 * points + 9, [100] * 5 + [151] * 7))
    assert not VERIFIERS["hm"](pair(points, 0.8 * points + 9, [100] * 4 + [151] * 8))


def test_hm_rejects_points_that_fix_no_homography():
    assert not VERIFIERS["hm"](pair(scattered(10), np.full((10, 2), 50), np.arange(10)))


def test_hm_as_published_accepts_unrelated_points_because_each_sample_vouches_for_itself():
    assert VERIFIERS["hm"](pair(scattered(10), scattered(10, seed=2), np.arange(10)))


@pytest.mark.parametrize(
    ("verifier", "used"),
    [("fm-20-20", 80), ("fm-25-25", 100), ("fm-25-40", 100), ("fm-50-20", 200), ("fm-top10-75", 10)],
)
def test_fm_variants_look_only_at_their_closest_correspondences(verifier, used):
    first, second = two_views(400)
    closest = np.arange(400)[:, None] < used
    wrong, distances = scattered(400), np.linspace(0, 200, 400)
    assert VERIFIERS[verifier](pair(first, np.where(closest, second, wrong), distances))
    assert not VERIFIERS[verifier](pair(first, np.where(closest, wrong, second), distances))


@pytest.mark.parametrize(
    ("verifier", "used", "needed"),
    [
        ("fm-20-20", 80, 16),
        ("fm-25-25", 100, 25),
        ("fm-25-40", 100, 40),
        ("fm-50-20", 200, 40),
        ("fm-top10-20", 10, 2),
        ("fm-top10-75", 10, 7.5),
        ("fm-top30-20", 30, 6),
    ],
)
def test_fm_variants_ask_for_their_share_of_inliers(verifier, used, needed, monkeypatch):
    monkeypatch.setattr(
        "ipos.photos.thesis.verify.has_inliers", lambda first, _, needed: (len(first), needed)
    )
    assert VERIFIERS[verifier](pair(*two_views(400), np.zeros(400))) == (used, needed)


def test_fm_survives_outliers_and_needs_eight_points():
    first, second = two_views(400)
    second[::3] = scattered(134)
    assert VERIFIERS["fm-25-40"](pair(first, second, np.linspace(0, 200, 400)))
    assert VERIFIERS["fm-top10-20"](pair(*two_views(8), np.zeros(8)))
    assert not VERIFIERS["fm-top10-20"](pair(*two_views(7), np.zeros(7)))
