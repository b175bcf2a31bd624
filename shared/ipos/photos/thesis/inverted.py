"""The inverted index and the weighting schemes that rank what it retrieves (sections 6.2.3 to 6.2.5).

A document is a map photo or, in chapter 8, a group of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ipos.arrays import Array

RETRIEVED = 200  # documents; algorithm 12
BM25_K1, BM25_B = 2, 0.75  # equation 6.7


@dataclass(frozen=True)
class InvertedIndex:
    starts: Array  # (words + 1,) each word's postings
    documents: Array  # (postings,)
    counts: Array  # (postings,) float32, occurrences of the word in the document
    lengths: Array  # (documents,) words in each

    @classmethod
    def of(cls, words: Array, owners: Array, word_count: int, document_count: int) -> "InvertedIndex":
        """From `words` (features, assignments), where -1 is none, and each feature's document."""
        key = np.min_scalar_type((word_count + 1) * document_count)  # These are the build's peak of memory.
        keys = words.astype(key) * document_count + owners.astype(key)[:, None]
        keys, counts = np.unique(keys[words >= 0], return_counts=True)
        documents = (keys % document_count).astype(np.int32)
        starts = np.searchsorted(keys, np.arange(word_count + 1) * document_count)
        return cls(
            starts, documents, counts.astype(np.float32), np.bincount(documents, counts, document_count)
        )

    @cached_property
    def idf(self) -> Array:
        return np.log(len(self.lengths) / np.maximum(np.diff(self.starts), 1))

    @cached_property
    def ntfidf_sums(self) -> Array:
        """(documents,) the sum of each one's ntfidf histogram."""
        weighted = self.counts * np.repeat(self.idf, np.diff(self.starts))
        return np.bincount(self.documents, weighted, len(self.lengths)) / np.maximum(self.lengths, 1)


class SharedWords:
    """Every posting of a query's words. Sums over whole histograms need only these."""

    def __init__(self, words: Array, index: InvertedIndex) -> None:
        words, counts = np.unique(words[words >= 0], return_counts=True)
        sizes = index.starts[words + 1] - index.starts[words]
        postings = np.repeat(index.starts[words + 1] - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        self.index = index
        self.documents = index.documents[postings]
        self.idf = np.repeat(index.idf[words], sizes)
        self.in_query, self.query_length = np.repeat(counts, sizes), counts.sum()
        self.in_document, self.document_length = index.counts[postings], index.lengths[self.documents]

    def per_document(self, terms: Array | None = None) -> Array:
        return np.bincount(self.documents, terms, len(self.index.lengths))

    def ntf_overlap(self) -> Array:
        """4qd / (q + d) for each posting. Equation 6.3 equals Σq + Σd less the sum of these."""
        query, document = self.in_query / self.query_length, self.in_document / self.document_length
        return 4 * query * document / (query + document)


def _ntf(shared: SharedWords) -> Array:
    """χ² between the histograms of equation 6.4."""
    return 2 - shared.per_document(shared.ntf_overlap())


def _ntfidf(shared: SharedWords) -> Array:
    """χ² between the histograms of equation 6.6, less the query's own sum, which changes no rank."""
    return shared.index.ntfidf_sums - shared.per_document(shared.idf * shared.ntf_overlap())


def _bm25(shared: SharedWords) -> Array:
    """The score of equation 6.7, negated."""
    damping = BM25_K1 * (1 - BM25_B + BM25_B * shared.document_length / shared.index.lengths.mean())
    saturated = shared.in_document * (BM25_K1 + 1) / (shared.in_document + damping)
    return -shared.per_document(shared.in_query * shared.idf * saturated)


WEIGHTINGS: dict[str, Callable[[SharedWords], Array]] = {"ntf": _ntf, "ntfidf": _ntfidf, "bm25": _bm25}


def most_first(counts: Array) -> Array:
    """Up to RETRIEVED positions of `counts`, highest first, without those of zero."""
    return np.argsort(-counts, kind="stable")[: min(RETRIEVED, np.count_nonzero(counts))]


def rank_by_words(words: Array, index: InvertedIndex, weighting: str) -> Array:
    """The documents that share most words with the query, nearest first."""
    shared = SharedWords(words, index)
    retrieved = most_first(shared.per_document())
    return retrieved[np.argsort(WEIGHTINGS[weighting](shared)[retrieved], kind="stable")]
