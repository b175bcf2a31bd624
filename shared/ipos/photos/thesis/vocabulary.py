"""Visual words by approximate k-means (section 6.2.2)."""

from math import isqrt

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import kmeans, moved_centres
from ipos.photos.thesis.search import CellSearch

MAX_WORDS = 30_000  # section 10.2
FEATURES_PER_WORD = 4  # about the thesis's ratio in its smallest building: 455 photos of 250 features
TRAINING_PER_WORD = 20  # features sampled for k-means
ITERATIONS = 3
PROBES = 3  # cells searched for a feature's word


def train_vocabulary(descriptors: Array, words: int | None = None) -> CellSearch:
    """At most one word per descriptor. The words are the search's `points`."""
    words = words or min(MAX_WORDS, len(descriptors) // FEATURES_PER_WORD + 1)
    sample = descriptors[np.random.default_rng(0).permutation(len(descriptors))[: words * TRAINING_PER_WORD]]
    centres = sample[:words].astype(np.float32)
    vocabulary, _ = CellSearch.over(centres, kmeans(centres, isqrt(words), iterations=5))
    for _ in range(ITERATIONS):
        centres = moved_centres(sample, quantise(sample, vocabulary)[:, 0], vocabulary.points)
        vocabulary, _ = CellSearch.over(centres, vocabulary.centres)
    return vocabulary


def quantise(descriptors: Array, vocabulary: CellSearch, assignments: int = 1) -> Array:
    """(n, assignments): each feature's nearest words (equations 6.1 and 6.2); -1 if there are too few."""
    return vocabulary.neighbours(descriptors, assignments, PROBES)[0]
