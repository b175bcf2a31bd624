"""A building's data for BoWLocator (section 10.2): features, vocabulary, inverted index and reduced sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np

from ipos import arrays
from ipos.arrays import Array
from ipos.errors import InputError
from ipos.photos.clustering import members
from ipos.photos.sift import MAX_POINTS, Sift
from ipos.photos.thesis import grouping
from ipos.photos.thesis.descriptors import shortened
from ipos.photos.thesis.inverted import InvertedIndex
from ipos.photos.thesis.options import BowOptions
from ipos.photos.thesis.search import CellSearch
from ipos.photos.thesis.tracks import REDUCTIONS, RUN_PHOTOS, average_tracks, find_tracks
from ipos.photos.thesis.verify import Described
from ipos.photos.thesis.vocabulary import quantise, train_vocabulary

PUBLISHED = BowOptions()


@dataclass(frozen=True)
class MapFeatures:
    starts: Array  # (photos + 1,) each photo's rows
    points: Array  # (n, 2) float32
    descriptors: Array  # (n, dimensions) uint8
    appearances: Array  # (photos, 616) float32; (photos, 0) unless the options ask

    def of(self, photo: int) -> Described:
        rows = slice(*self.starts[photo : photo + 2])
        return Described(self.points[rows], self.descriptors[rows], self.appearances[photo])


@dataclass(frozen=True)
class Labels:
    places: Array  # (photos,)
    documents: Array  # (photos,) what is ranked: the number of the photo itself, or of its group
    origins: Array  # (reduced features,) the photo where each one's track begins


@dataclass(frozen=True)
class BowIndex:
    options: BowOptions
    features: MapFeatures
    vocabulary: CellSearch
    inverted: InvertedIndex
    reduced: CellSearch
    labels: Labels

    @property
    def clustering_rate(self) -> float | None:
        """Sc in percent, if photos are grouped."""
        if self.options.overlap is None:
            return None
        return grouping.clustering_rate(self.labels.documents, self.labels.places)

    def save(self, path: Path) -> None:
        arrays.save_tree(path, self)

    @classmethod
    def load(cls, path: Path) -> "BowIndex":
        return arrays.load_tree(cls, path)


def build_bow(
    sifts: Sequence[Sift],
    places: Array,
    out: Path,
    options: BowOptions = PUBLISHED,
    appearances: Sequence[Array] | None = None,
) -> None:
    """Reads each of `sifts` once. `places` numbers each photo's place; a place's photos are consecutive."""
    if options.appearance and appearances is None:
        raise InputError("appearance: the map photos' histograms were not given")
    features = _gather(sifts, options.dimensions, appearances or [np.empty(0)] * len(sifts))
    reduced, origins, documents = _reduce(features, places, options)
    if options.overlap is None:
        descriptors, owners = features.descriptors, np.repeat(documents, np.diff(features.starts))
    else:
        descriptors, owners = reduced, documents[origins]
    vocabulary = train_vocabulary(descriptors, options.words)
    words = quantise(descriptors, vocabulary, options.assignments)
    inverted = InvertedIndex.of(words, owners, len(vocabulary.points), int(documents.max()) + 1)
    search, order = CellSearch.over(reduced, vocabulary.centres)
    BowIndex(options, features, vocabulary, inverted, search, Labels(places, documents, origins[order])).save(
        out
    )


def _gather(sifts: Sequence[Sift], dimensions: int, appearances: Sequence[Array]) -> MapFeatures:
    # Filled in place: joining a list would hold every descriptor twice. Pages never written cost nothing.
    points = np.empty((len(sifts) * MAX_POINTS, 2), np.float32)
    descriptors = np.empty((len(points), dimensions), np.uint8)
    starts = [0]
    for sift in sifts:
        starts.append(starts[-1] + min(len(sift), MAX_POINTS))
        points[starts[-2] : starts[-1]] = sift.points[:MAX_POINTS]
        descriptors[starts[-2] : starts[-1]] = shortened(sift.descriptors[:MAX_POINTS], dimensions)
    used = slice(starts[-1])
    return MapFeatures(np.array(starts), points[used], descriptors[used], np.array(appearances, np.float32))


def _reduce(features: MapFeatures, places: Array, options: BowOptions) -> tuple[Array, Array, Array]:
    """The reduced features, the photo that each comes from, and each photo's document."""
    reduction = REDUCTIONS[options.reduced_set]
    reduced, origins, leaders = [], [], np.arange(len(places))
    for run in _runs(places):
        starts = features.starts[run[0] : run[-1] + 2]
        descriptors = features.descriptors[starts[0] : starts[-1]]
        photos = np.repeat(np.arange(len(run)), np.diff(starts))
        tracks = find_tracks(descriptors, photos, reduction)
        means, firsts = average_tracks(descriptors, tracks, reduction)
        reduced.append(means)
        origins.append(run[photos[firsts]].astype(np.int32))
        if options.overlap:
            overlaps = grouping.overlaps(tracks, photos, len(run))
            leaders[run] = run[grouping.group_photos(overlaps, options.overlap)]
    groups = places if options.overlap == 0 else leaders  # T = 0 is one set per place (section 8.3).
    documents = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    return np.concatenate(reduced), np.concatenate(origins), documents


def _runs(places: Array) -> Iterator[Array]:
    for _, photos in members(places):
        yield from np.array_split(photos, ceil(len(photos) / RUN_PHOTOS))
