"""Does a candidate photo show what the query shows? The verification methods of section 7.1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import neighbours
from ipos.photos.thesis import appearance
from ipos.photos.thesis.descriptors import MATCH_DISTANCES
from ipos.photos.thesis.epipolar import has_inliers

STRICTNESS = 150 / 170  # verification's share of the matching distance; algorithm 2
MIN_CORRESPONDENCES = 3  # algorithms 2 to 5
MAX_HISTOGRAM_DISTANCE = 0.5  # algorithms 3 and 4
BEST_CORRESPONDENCES, HOMOGRAPHIES, MIN_HOMOGRAPHIES = 10, 15, 3  # algorithm 5
WINDOW = 3  # pixels across; algorithm 5

# The same draws for every pair, so that an answer can be repeated.
_DRAWS = np.random.default_rng(0).permutation(list(combinations(range(BEST_CORRESPONDENCES), 4)))


@dataclass(frozen=True)
class Described:
    points: Array  # (n, 2) float32
    descriptors: Array  # (n, dimensions) uint8
    appearance: Array  # (616,), or empty where no verifier needs it


class Pair:
    """Two photos with features, and their correspondences: each query feature's nearest, closest first."""

    def __init__(self, query: Described, candidate: Described) -> None:
        found, distances = (column[:, 0] for column in neighbours(query.descriptors, candidate.descriptors))
        order = np.argsort(distances, kind="stable")
        self.query, self.candidate = query, candidate
        self.in_query, self.in_candidate = query.points[order], candidate.points[found[order]]
        self.limit = MATCH_DISTANCES[query.descriptors.shape[1]] * STRICTNESS
        self.close = int(np.count_nonzero(distances < self.limit))


def _sift_distance(pair: Pair) -> bool:
    """Algorithm 2."""
    return pair.close >= MIN_CORRESPONDENCES


def _histograms(pair: Pair, part: slice) -> bool:
    """Algorithms 3 and 4."""
    query, candidate = pair.query.appearance[part], pair.candidate.appearance[part]
    return _sift_distance(pair) and appearance.histogram_distance(query, candidate) <= MAX_HISTOGRAM_DISTANCE


def _homography(pair: Pair) -> bool:
    """Algorithm 5. As published, the four points that fix a homography also count in its favour."""
    draws = _DRAWS[_DRAWS.max(axis=1) < pair.close][:HOMOGRAPHIES]
    matrices = [cv2.getPerspectiveTransform(pair.in_candidate[draw], pair.in_query[draw]) for draw in draws]
    return sum(_perspective_count(pair, h) >= MIN_CORRESPONDENCES for h in matrices) >= MIN_HOMOGRAPHIES


def _perspective_count(pair: Pair, homography: Array) -> int:
    """Close correspondences whose candidate point lands in the window around their query point."""
    moved = cv2.perspectiveTransform(pair.in_candidate[None, : pair.close], homography)[0]
    return int(np.count_nonzero(np.abs(moved - pair.in_query[: pair.close]).max(axis=1) <= WINDOW / 2))


def _fundamental(pair: Pair, inliers: int, percent: int = 100, top: int | None = None) -> bool:
    """Algorithm 6: of the closest `percent` (or the `top`) correspondences, `inliers` percent must fit."""
    count = len(pair.in_query[:top]) * percent // 100
    return has_inliers(pair.in_query[:count], pair.in_candidate[:count], count * inliers / 100)


HISTOGRAMS = {"sh": appearance.GLOBAL_HUE, "ssh": appearance.LOCAL_HUE, "lbp": appearance.LOCAL_PATTERNS}
VERIFIERS: dict[str, Callable[[Pair], bool]] = {
    "sd": _sift_distance,
    **{name: partial(_histograms, part=part) for name, part in HISTOGRAMS.items()},
    "hm": _homography,
    "fm-20-20": partial(_fundamental, percent=20, inliers=20),  # BoWLocator's; section 10.2
    "fm-25-25": partial(_fundamental, percent=25, inliers=25),
    "fm-25-40": partial(_fundamental, percent=25, inliers=40),
    "fm-50-20": partial(_fundamental, percent=50, inliers=20),
    "fm-top10-20": partial(_fundamental, top=10, inliers=20),
    "fm-top10-75": partial(_fundamental, top=10, inliers=75),
    "fm-top30-20": partial(_fundamental, top=30, inliers=20),
}
