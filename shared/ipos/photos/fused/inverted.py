"""Inverted lists over a building's SIFT vocabulary, for finding each query feature's near neighbours.

Lists are stored as equal blocks of 128-bit sketches, so that a query scans a fixed number of entries
with a few array operations. Only the nearest sketches are then compared exactly.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import kmeans, members, nearest
from ipos.photos.vectors import BYTE_SCALE, from_bytes

BLOCK = 32  # entries
PROBES = 6  # words tried for each query feature
LISTS_SCANNED = 4  # the scan stops after this many lists' worth of entries
ANGLE_WEIGHT = 0.6  # Phones are held upright, so a word holds features of one orientation.
TRAINING_PER_WORD = 30
NEIGHBOURS = 5  # compared exactly, once in the whole building and once outside the best place
BARRED = np.uint32(1 << 24)  # a rank beyond any sketch distance
SAME_TRACK = 0.96  # cosine above which a feature repeats another of its place


@dataclass(frozen=True)
class InvertedLists:
    words: Array  # (words, d + 2) float32
    first_blocks: Array  # (words + 1,)
    sketches: Array  # (2, blocks, BLOCK) uint64
    features: Array  # (blocks, BLOCK) int32; lists are padded with their last entry
    places: Array  # (blocks, BLOCK) uint16


def build_lists(descriptors: Array, angles: Array, places: Array) -> InvertedLists:
    """From every map feature: `descriptors` (n, d) int8, `angles` (n,) in radians, `places` (n,)."""
    size = int(2 * len(descriptors) ** 0.5)
    sample = np.random.default_rng(0).permutation(len(descriptors))[: size * TRAINING_PER_WORD]
    words = kmeans(_keys(from_bytes(descriptors[sample]), angles[sample]), size, iterations=5)
    return _lists(words, _labels(descriptors, angles, words), descriptors, places)


def update_lists(
    before: InvertedLists, sources: Array, descriptors: Array, angles: Array, places: Array
) -> InvertedLists:
    """The same with the words of `before`. `sources` (n,) numbers each feature there; -1 if new."""
    earlier = np.full(max(sources.max(initial=0), before.features.max()) + 1, -1, np.int32)
    earlier[before.features] = np.repeat(np.arange(len(before.words)), np.diff(before.first_blocks))[:, None]
    labels, new = earlier[sources], sources < 0
    labels[new] = _labels(descriptors[new], angles[new], before.words)
    return _lists(before.words, labels, descriptors, places)


def _labels(descriptors: Array, angles: Array, words: Array) -> Array:
    labels = np.empty(len(descriptors), np.int32)
    for start in range(0, len(labels), 2**16):
        part = slice(start, start + 2**16)
        labels[part] = nearest(_keys(from_bytes(descriptors[part]), angles[part]), words)
    return labels


def _lists(words: Array, labels: Array, descriptors: Array, places: Array) -> InvertedLists:
    """`labels` gives each feature's word, or -1 for a repeat that is already known to be left out."""
    listed = np.flatnonzero(labels >= 0).astype(np.int32)
    lists = {word: _reduced(listed[own], descriptors, places) for word, own in members(labels[listed])}
    blocks = [np.pad(own, (0, -len(own) % BLOCK), "edge").reshape(-1, BLOCK) for own in lists.values()]
    features = np.concatenate([np.empty((0, BLOCK), np.int32), *blocks])
    sketches = [_sketch(from_bytes(descriptors[block])) for block in [features[:0], *blocks]]
    first_blocks = np.cumsum([0, *map(len, blocks)])
    return InvertedLists(
        words[list(lists)], first_blocks, np.concatenate(sketches, 1), features, places[features]
    )


def _reduced(features: Array, descriptors: Array, places: Array) -> Array:
    """BoWLocator's reduced set: one feature stands for the track of its repeats within a place."""
    kept = []
    for part in np.array_split(features, len(features) // 1024 + 1):  # bounds the cost of a crowded word
        vectors = from_bytes(descriptors[part])
        same = (vectors @ vectors.T > SAME_TRACK) & (places[part, None] == places[part])
        np.fill_diagonal(same, True)
        earliest, own = same.argmax(axis=1), np.arange(len(part))
        kept.append(part[(earliest == own) | (earliest[earliest] != earliest)])
    return np.concatenate(kept)


def neighbours(
    lists: InvertedLists, stored: Array, descriptors: Array, angles: Array, barred: Array | None = None
) -> tuple[Array, Array]:
    """Map features near each of `descriptors` (n, d), and their cosines: both (n, 2 · NEIGHBOURS).

    The second half lie outside the nearest one's place. A cosine is -1 where none was found.
    `stored` holds the map's descriptors, and `barred` marks any that may not be found.
    """
    blocks = _blocks_to_scan(lists, _keys(descriptors, angles))
    bits = np.zeros((len(blocks), blocks.shape[1] * BLOCK), np.uint8)
    for theirs, ours in zip(lists.sketches, _sketch(descriptors), strict=True):
        differing = theirs.take(blocks, 0).reshape(len(blocks), -1)
        differing ^= ours[:, None]
        bits += np.bitwise_count(differing)
    # With its column in the low bits, partitioning the distances is a much quicker argpartition.
    ranks = bits.astype(np.uint32) << 16
    ranks |= np.arange(ranks.shape[1], dtype=np.uint32)
    if barred is not None:
        ranks |= barred[lists.features.take(blocks, 0)].reshape(ranks.shape) * BARRED
    places = lists.places.take(blocks, 0).reshape(ranks.shape)
    rows = np.arange(len(blocks))[:, None]

    def compare_nearest() -> tuple[Array, Array, Array]:
        ranked = np.partition(ranks, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        columns = ranked & 0xFFFF
        features = lists.features[blocks[rows, columns // BLOCK], columns % BLOCK]
        cosines = np.einsum("nkd,nd->nk", stored.take(features, 0).astype(np.float32), descriptors)
        return features, np.where(ranked < BARRED, cosines / BYTE_SCALE, -1), places[rows, columns]

    features, cosines, found_places = compare_nearest()
    best_place = found_places[rows, cosines.argmax(axis=1, keepdims=True)]
    ranks |= (places == best_place) * BARRED
    others, other_cosines, _ = compare_nearest()
    return np.hstack([features, others]), np.hstack([cosines, other_cosines])


def _blocks_to_scan(lists: InvertedLists, keys: Array) -> Array:
    """(n, budget): the blocks of each key's nearest words, in order."""
    budget = -(-LISTS_SCANNED * len(lists.features) // len(lists.words))
    probes = nearest(keys, lists.words, PROBES)
    sizes = np.diff(lists.first_blocks)[probes]
    ends = np.minimum(sizes.cumsum(axis=1), budget)
    ends[:, -1] = budget  # Short lists run on into the next words', which does no harm.
    taken = np.diff(ends, prepend=0)
    offsets = np.repeat(lists.first_blocks[probes] - (ends - taken), taken.ravel())
    return (offsets.reshape(-1, budget) + np.arange(budget)) % len(lists.features)


def _keys(descriptors: Array, angles: Array) -> Array:
    direction = ANGLE_WEIGHT * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return np.hstack([descriptors, direction.astype(np.float32)])


def _sketch(descriptors: Array) -> Array:
    """(2, ...) uint64: the side of each plane that a descriptor lies on."""
    bits = np.packbits(descriptors @ _planes(descriptors.shape[-1]) > 0, axis=-1)
    return np.moveaxis(bits.view(np.uint64), -1, 0)


@cache
def _planes(width: int) -> Array:
    """(width, 2 · width): the coordinate planes, then as many from a Hadamard rotation."""
    index = np.arange(width)
    hadamard = 1 - 2 * (np.bitwise_count(index[:, None] & index) % 2).astype(np.float32)
    return np.hstack([np.eye(width, dtype=np.float32), hadamard])
