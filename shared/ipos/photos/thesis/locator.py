"""BoWLocator (algorithm 12): rank, vote, verify, post-verify."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ipos.arrays import Array
from ipos.errors import InputError
from ipos.index import BOW, Index
from ipos.photos.decode import Photo
from ipos.photos.fix import PhotoFix, Recognise
from ipos.photos.fused.sight import Sight
from ipos.photos.sift import Sift, extract_sift
from ipos.photos.thesis.appearance import appearance
from ipos.photos.thesis.bow import BowIndex
from ipos.photos.thesis.descriptors import MATCH_DISTANCES, shortened
from ipos.photos.thesis.inverted import most_first, rank_by_words
from ipos.photos.thesis.options import QueryOptions
from ipos.photos.thesis.verify import HISTOGRAMS, VERIFIERS, Described, Pair
from ipos.photos.thesis.vocabulary import quantise

VERIFIED = 100  # top photos tried; algorithm 12
TRUSTED = 10  # a match among this many top photos needs no post-verification
NAIVE_PROBES = 6  # cells searched for a feature's nearest neighbour
PUBLISHED = QueryOptions()


@dataclass(frozen=True)
class Stages:
    votes: int
    verifier: str | None = None
    post_verifies: bool = False


METHODS = {  # section 10.4
    "bow": Stages(1),
    "bow-h": Stages(3, "hm"),
    "bow-h-pv": Stages(3, "hm", post_verifies=True),
    "bow-f": Stages(3, "fm-20-20"),
    "bow-f-pv": Stages(3, "fm-20-20", post_verifies=True),
}


@dataclass(frozen=True)
class Decision:
    place: int | None
    voted: bool = False  # the voting module decided alone; Wc and Nc count these


def load(index: Index, method: str, options: QueryOptions | None) -> Recognise:
    bow = index.part(BOW, BowIndex.load)

    def recognise(sights: Sequence[Sight]) -> PhotoFix:
        decision = locate([sight.photo for sight in sights], bow, method, options or PUBLISHED)
        return PhotoFix(decision.place, sights, verified=not decision.voted)

    return recognise


def locate(
    photos: Sequence[Photo], bow: BowIndex, method: str, options: QueryOptions = PUBLISHED
) -> Decision:
    """One decision for one or more photos of a place."""
    decisions = (decide(photo, extract_sift(photo.grey), bow, method, options) for photo in photos)
    return RULES[options.rule](decisions)


def decide(
    photo: Photo, sift: Sift, bow: BowIndex, method: str, options: QueryOptions = PUBLISHED
) -> Decision:
    stages = _stages(method, options, bow)
    histograms = appearance(photo, sift) if stages.verifier in HISTOGRAMS else np.empty(0)
    query = Described(sift.points, shortened(sift.descriptors, bow.options.dimensions), histograms)
    ranked = [
        np.flatnonzero(bow.labels.documents == document) for document in rank(query, bow, options.ranking)
    ]

    voters = [int(bow.labels.places[photos[0]]) for photos in ranked[: stages.votes]]
    if len(voters) == stages.votes and len(set(voters)) == 1:
        return Decision(voters[0], voted=True)
    if stages.verifier is None:
        return Decision(None)

    for position, number in enumerate(islice((photo for photos in ranked for photo in photos), VERIFIED)):
        candidate, place = bow.features.of(int(number)), int(bow.labels.places[number])
        if len(candidate.points) and VERIFIERS[stages.verifier](Pair(query, candidate)):
            trusted = position < TRUSTED or not stages.post_verifies
            return Decision(place if trusted or place == post_verify(query, bow) else None)
    return Decision(None)


def rank(query: Described, bow: BowIndex, ranking: str) -> Array:
    """Documents, best first."""
    if ranking == "naive":
        return naive_match(query, bow, bow.labels.documents)
    return rank_by_words(
        quantise(query.descriptors, bow.vocabulary, bow.options.assignments), bow.inverted, ranking
    )


def post_verify(query: Described, bow: BowIndex) -> int | None:
    """The place whose reduced set matches most features."""
    places = naive_match(query, bow, bow.labels.places)
    return int(places[0]) if len(places) else None


def naive_match(query: Described, bow: BowIndex, labels: Array) -> Array:
    """Section 5.3: each feature votes for its nearest neighbour's label (one per photo). Most votes first."""
    found, distances = bow.reduced.neighbours(query.descriptors, 1, NAIVE_PROBES)
    matched = found[distances < MATCH_DISTANCES[bow.options.dimensions]]
    return most_first(np.bincount(labels[bow.labels.origins[matched]]))


def _stages(method: str, options: QueryOptions, bow: BowIndex) -> Stages:
    if method not in METHODS:
        raise InputError(f"method: {method!r} is not one of {', '.join(METHODS)}")
    usual = METHODS[method]
    votes = usual.votes if options.votes is None else options.votes
    if options.verifier and votes == 1:
        raise InputError("verifier: one vote always decides, so it would never run; use bow-h, or more votes")
    if options.verifier in HISTOGRAMS and not bow.options.appearance:
        raise InputError(f"verifier: {options.verifier} needs an index built with --appearance")
    return Stages(votes, options.verifier or usual.verifier, usual.post_verifies)


def _first(decisions: Iterator[Decision]) -> Decision:
    """HMb and FMb: the next photo counts only if the last gave no decision."""
    return next((decision for decision in decisions if decision.place is not None), Decision(None))


def _unanimous(decisions: Iterator[Decision]) -> Decision:
    """HMd to HMf and FMd to FMf: every photo must name the same place."""
    every = list(decisions)
    if len({decision.place for decision in every}) != 1:
        return Decision(None)
    return Decision(every[0].place, all(decision.voted for decision in every))


def _first_or_rest(decisions: Iterator[Decision]) -> Decision:
    """HMc and FMc: if the first photo gives no decision, all the others must agree."""
    first = next(decisions)
    return first if first.place is not None else _unanimous(decisions)


RULES: dict[str, Callable[[Iterator[Decision]], Decision]] = {  # section 7.3.4
    "unanimous": _unanimous,
    "first": _first,
    "first-or-rest": _first_or_rest,
}
