"""The chance that each place is the right one, and whether that is enough to name it.

Each set of grounds in `cues.GROUNDS` is a logistic regression, and their odds add.
`python -m benchmarks.fit_decision` refits the weights.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ipos.arrays import Array
from ipos.photos.fused.cues import DOUBTS, GROUNDS, Doubt, beats_chance, measure
from ipos.photos.fused.observe import Evidence

THRESHOLD = 0.85  # the chance at which a place is named
HOPELESS = 0.01  # After a look at the layout, more keypoints do not lift a chance this low to THRESHOLD.
ALIKE_PATCHES = 20  # distinct patches; other buildings' photos seldom reach half as many
ALIKE_SHARE = 0.6  # of the best place's, to be its rival
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
BIAS = "bias"
USUAL = "usual"  # beside the grounds in the weights: the mean of each cue over right answers

Odds = dict[int, float]  # by place: how many times likelier it is to be right than wrong
Weights = Mapping[str, Mapping[str, float]]  # by grounds, then by cue


def odds(evidence: Mapping[int, Evidence]) -> Odds:
    return dict(zip(evidence, np.sum([*odds_by_grounds(evidence).values()], axis=0).tolist(), strict=True))


def odds_by_grounds(evidence: Mapping[int, Evidence]) -> dict[str, Array]:
    """Each is (places,)."""
    return _weighed(_surpluses(evidence))


def main_doubt(evidence: Mapping[int, Evidence], place: int) -> Doubt:
    """The doubt whose cues, if they were as good as a right answer's usually are, would help `place` most."""
    if not beats_chance(evidence[place]):
        return "little_match"
    surpluses, number = _surpluses(evidence), list(evidence).index(place)

    def odds_without(doubt: Doubt) -> float:
        mended = surpluses | {cue: np.maximum(surpluses[cue], 0) for cue in DOUBTS[doubt]}
        return sum(values[number] for values in _weighed(mended).values())

    return max(DOUBTS, key=odds_without)


def chance_of(value: float) -> float:
    """Odds as a probability."""
    return value / (1 + value)


def best_odds(photos: Sequence[Odds]) -> Odds:
    """A place counts by its best photo, so that sending one view twice adds nothing."""
    return {place: max(each.get(place, 0) for each in photos) for photo in photos for place in photo}


def choose(photos: Sequence[Odds]) -> tuple[int | None, float]:
    """The place, if it is sure enough, and the best place's chance."""
    best = best_odds(photos)
    if not best:
        return None, 0
    leader = max(best, key=best.__getitem__)
    tries = max(1, len(photos) / 2)  # More photos are more chances for an unmapped twin to pass.
    chance = best[leader] / (tries + sum(best.values()))
    contested = sum(chance_of(value) >= THRESHOLD for value in best.values()) > 1
    return (leader if chance >= THRESHOLD and not contested else None), chance


def is_settled(photo: Odds, layout_seen: bool) -> bool:
    place, chance = choose([photo])
    return place is not None or (chance < HOPELESS and layout_seen)


def resembled(evidence: Mapping[int, Evidence]) -> set[int]:
    """The place that the photo shows, or else those that match about as well as the best, if any does."""
    if (place := choose([odds(evidence)])[0]) is not None:
        return {place}
    most = max((each.patches for each in evidence.values()), default=0)
    alike = {place for place, each in evidence.items() if each.patches >= ALIKE_SHARE * most}
    return alike if most >= ALIKE_PATCHES else set()


@cache
def shipped_weights() -> Weights:
    return json.loads(WEIGHTS_FILE.read_bytes())


def _surpluses(evidence: Mapping[int, Evidence]) -> dict[str, Array]:
    usual = shipped_weights()[USUAL]
    return {cue: values - usual[cue] for cue, values in measure(list(evidence.values())).items()}


def _weighed(surpluses: Mapping[str, Array]) -> dict[str, Array]:
    weights = shipped_weights()
    return {
        name: np.exp(weights[name][BIAS] + sum(weights[name][cue] * surpluses[cue] for cue in cues))
        for name, cues in GROUNDS.items()
    }
