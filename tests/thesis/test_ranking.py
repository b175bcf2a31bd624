"""Chapters 5 and 6, against the thesis's figures and equations written out in full."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipos.photos.thesis.descriptors import shortened
from ipos.photos.thesis.inverted import WEIGHTINGS, InvertedIndex, SharedWords, rank_by_words

WORDS = 12
bags = st.lists(st.integers(0, WORDS - 1), min_size=1, max_size=15)


@pytest.mark.parametrize(
    ("dimensions", "cells"),
    [
        (128, range(16)),
        (96, [1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14]),
        (64, [5, 6, 9, 10, 1.5, 6, 9, 13.5]),
        (32, [5, 6, 9, 10]),
    ],
)
def test_shorter_descriptors_keep_or_average_cells_of_the_grid(dimensions, cells):
    def descriptor(numbers):
        return (16 * np.array(numbers)[:, None] + np.arange(8)).reshape(1, -1).astype(np.uint8)

    np.testing.assert_array_equal(shortened(descriptor(range(16)), dimensions), descriptor(cells))


def inverted(documents):
    owners = np.repeat(np.arange(len(documents)), [len(words) for words in documents])
    return InvertedIndex.of(np.concatenate(documents)[:, None], owners, WORDS, len(documents))


def chi_square(first, second):
    return sum((a - b) ** 2 / (a + b) for a, b in zip(first, second, strict=True) if a + b)


@given(bags, st.lists(bags, min_size=1, max_size=6))
def test_weightings_follow_equations_6_3_to_6_7(query, documents):
    q = np.bincount(query, minlength=WORDS)
    counts = np.array([np.bincount(words, minlength=WORDS) for words in documents])
    idf = np.log(len(documents) / np.maximum((counts > 0).sum(axis=0), 1))
    average = counts.sum(axis=1).mean()
    expected = {
        "ntf": [chi_square(q / q.sum(), d / d.sum()) for d in counts],
        "ntfidf": [chi_square(idf * q / q.sum(), idf * d / d.sum()) - idf @ q / q.sum() for d in counts],
        "bm25": [-sum(q * idf * d * 3 / (d + 2 * (0.25 + 0.75 * d.sum() / average))) for d in counts],
    }
    shared = SharedWords(np.array(query), inverted(documents))
    for name, weighting in WEIGHTINGS.items():
        np.testing.assert_allclose(weighting(shared), expected[name], atol=1e-6)


def test_only_the_200_documents_that_share_most_words_are_ranked():
    closest = [1]  # nearest by χ², but it shares one word where the others share two
    index = inverted([closest, [5], *[[1, 2, *[3] * 9]] * 200])
    assert rank_by_words(np.array([1, 2]), index, "ntf").tolist() == list(range(2, 202))
    assert rank_by_words(np.array([5]), index, "ntf").tolist() == [1]
