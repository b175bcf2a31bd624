"""Which photos of a place overlap, and which of their features correspond."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import kmeans, neighbours
from ipos.photos.sift import Sift
from ipos.photos.vectors import root, vlad

WORDS = 32
TRAINING_DESCRIPTORS = 20_000
PARTNERS = 12  # photos that each one is matched with
RATIO = 0.85  # looser than Lowe's 0.8, as geometry weeds out the rest

Matches = dict[tuple[int, int], Array]  # two photos' numbers -> (n, 2) numbers of their features


def ratio_test(a: Array, b: Array, ratio: float) -> Array:
    """(n, 2) rows of descriptors `a` and of their clear nearest neighbours in `b`, clearest first."""
    if len(b) < 2:
        return np.empty((0, 2), np.intp)
    found, distances = neighbours(a, b, 2)
    ratios = (distances[:, 0] + 1e-3) / (distances[:, 1] + 1e-3)
    rows = np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < ratio)]
    return np.column_stack([rows, found[rows, 0]])


def match(a: Array, b: Array) -> Array:
    """(n, 2) one-to-one matches between two sets of SIFT descriptors, clearest first."""
    pairs = ratio_test(root(a), root(b), RATIO)
    return pairs[np.sort(np.unique(pairs[:, 1], return_index=True)[1])]


@dataclass(frozen=True)
class Gallery:
    """A place's photos as VLAD vectors over their RootSIFT."""

    words: Array  # (WORDS, 128)
    vectors: Array  # (photos, WORDS * 128)

    @classmethod
    def of(cls, sifts: Sequence[Sift]) -> "Gallery":
        step = 1 + sum(map(len, sifts)) // TRAINING_DESCRIPTORS
        words = kmeans(root(np.concatenate([sift.descriptors[::step] for sift in sifts])), WORDS)
        return cls(words, np.stack([vlad(root(sift.descriptors), words) for sift in sifts]))

    def most_like(self, sift: Sift, count: int) -> Array:
        return np.argsort(-(self.vectors @ vlad(root(sift.descriptors), self.words)))[:count]

    def pairs(self) -> list[tuple[int, int]]:
        """Each photo with those most like it, and with the next two, which on a walk overlap it."""
        count = len(self.vectors)
        ranked = np.argsort(-(self.vectors @ self.vectors.T), axis=1)[:, : PARTNERS + 1].tolist()
        alike = {(min(i, j), max(i, j)) for i, row in enumerate(ranked) for j in row if i != j}
        return sorted(alike | {(i, i + step) for step in (1, 2) for i in range(count - step)})


def match_photos(sifts: Sequence[Sift], pairs: Iterable[tuple[int, int]]) -> Matches:
    return {(i, j): match(sifts[i].descriptors, sifts[j].descriptors) for i, j in pairs}
