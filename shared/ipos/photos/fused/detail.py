"""What a photo's keypoints say of each place. They tell identical floors apart, and fail at night."""

from dataclasses import dataclass, field

import numpy as np

from ipos.arrays import Array
from ipos.photos.fused.features import Keypoints
from ipos.photos.fused.index import FusedIndex
from ipos.photos.fused.verify import Matches, match_keypoints
from ipos.photos.fused.vote import Votes, vote, weigh
from ipos.photos.vectors import distance, highest

PLACES = 3
PHOTOS = 3  # verified in the leading place; one is enough to show what a rival explains
MIN_PHOTO_VOTES = 0.5  # Below this, a photo is not worth verifying.
MAX_WEIGHT = 2  # votes for one keypoint, however well it matches


@dataclass(frozen=True)
class Detail:
    """The defaults are those of a place that was not worth verifying."""

    votes: float = 0  # from the whole building's inverted lists
    verified_votes: float = 0  # those that also fit the geometry
    keypoints: float = 0  # verified with the best map photo, whether or not a rival explains them too
    shift: float = 0  # pixels that they moved: how far the standpoint is from the best map photo's
    matches: dict[int, Matches] = field(default_factory=dict)  # by map photo


def compare_detail(query: Keypoints, index: FusedIndex, hidden: Array | None = None) -> dict[int, Detail]:
    """For the places with most votes. `hidden` marks map photos to leave out."""
    votes, photos = vote(query, index, hidden), index.photos
    weights = votes.weights
    place_votes = votes.tally(weights, votes.places, len(photos.first_photos))
    photo_votes = np.bincount(votes.photos, weights, len(photos))
    verified: dict[int, dict[int, Matches]] = {}
    for place in highest(place_votes, PLACES, above=0):
        own = photos.of_place(place)
        shown = [own.start + n for n in highest(photo_votes[own], 1 if verified else PHOTOS, MIN_PHOTO_VOTES)]
        verified[place] = {n: match_keypoints(query, photos.keypoints_of(n)) for n in shown}
    return {place: _detail(place, place_votes[place], votes, verified) for place in verified}


def _detail(place: int, place_votes: float, votes: Votes, verified: dict[int, dict[int, Matches]]) -> Detail:
    """The vote again, among verified matches, with exact distances where the inverted lists only sampled."""
    own = {photo: matches for photo, matches in verified[place].items() if len(matches)}
    if not own:
        return Detail(place_votes)
    cosines = np.zeros(len(votes.cells))
    for matches in own.values():
        np.maximum.at(cosines, matches.features, matches.cosines[matches.features])
    rivals = [m.distances for other, found in verified.items() if other != place for m in found.values()]
    weights = weigh(distance(cosines), np.min([votes.distances_outside(place), *rivals], axis=0))
    (verified_votes,) = votes.tally(np.minimum(weights, MAX_WEIGHT), np.zeros(len(weights)), 1)
    best = max(own.values(), key=len)
    shift = float(np.median(abs(best.here - best.there)))
    return Detail(place_votes, verified_votes, len(best), shift, own)
