"""The usual open recipe: float DINOv2-small with VLAD (as in AnyLoc), then SIFT on the top 12."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import kmeans
from ipos.photos.decode import Photo
from ipos.photos.dinov2 import WIDTH
from ipos.photos.export import build_graph, find_weights
from ipos.photos.model import open_session, patch_tokens
from ipos.photos.sift import extract_sift
from ipos.photos.vectors import root, unit, vlad
from ipos.pose.matching import ratio_test

BLOCKS = 10
WORDS = 32
VERIFIED = 12
RATIO = 0.8
MAX_ERROR = 12  # pixels
MIN_INLIERS = 20


@dataclass(frozen=True)
class View:
    tokens: Array
    points: Array
    descriptors: Array

    @classmethod
    def of(cls, photo: Photo) -> "View":
        sift, tokens = extract_sift(photo.grey), patch_tokens(photo.rgb, _float_model())
        return cls(unit(tokens.reshape(-1, WIDTH)), sift.points, root(sift.descriptors))


class Baseline:
    def __init__(self, views: Sequence[View], places: Array) -> None:
        self._views, self._places = views, places
        self._words = kmeans(np.concatenate([view.tokens[:: 1 + len(views) // 100] for view in views]), WORDS)
        self._summaries = np.stack([vlad(view.tokens, self._words) for view in views])

    def locate(self, query: View) -> int | None:
        retrieved = np.argsort(-(self._summaries @ vlad(query.tokens, self._words)))[:VERIFIED]
        inliers = [_inliers(query, self._views[number]) for number in retrieved]
        return int(self._places[retrieved[np.argmax(inliers)]]) if max(inliers) >= MIN_INLIERS else None


def _inliers(query: View, photo: View) -> int:
    pairs = ratio_test(query.descriptors, photo.descriptors, RATIO)
    pairs = pairs[np.unique(pairs[:, 1], return_index=True)[1]]
    if len(pairs) < MIN_INLIERS:
        return 0
    _, mask = cv2.findHomography(
        query.points[pairs[:, 0]], photo.points[pairs[:, 1]], cv2.USAC_DEFAULT, MAX_ERROR
    )
    return 0 if mask is None else int(mask.sum())


@cache
def _float_model() -> Any:
    return open_session(build_graph(find_weights(), BLOCKS, quantised=False))
