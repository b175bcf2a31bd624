"""The cues that the decision weighs. More of each is better, and none has a step in it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ipos.arrays import Array
from ipos.photos.fused.observe import Evidence
from ipos.photos.fused.twins import USUAL_SHARED

Doubt = Literal["little_match", "rival", "twin", "small_map"]

GROUNDS = {  # Either is enough to name a place. The cues of the photo come first, then those of the map.
    "detail": (
        "detail",
        "vote_lead",
        "new_standpoint",
        "glanced",
        "unlike_twins",
        "no_clones",
        "enough_places",
    ),
    "layout": ("patches", "patch_lead", "keypoint_lead", "new_light", "no_twins", "variety", "many_places"),
}
DOUBTS: dict[Doubt, tuple[str, ...]] = {
    "little_match": ("patches",),
    "rival": ("vote_lead", "patch_lead", "keypoint_lead", "no_clones"),
    "twin": ("detail", "new_standpoint", "unlike_twins", "no_twins", "variety", "new_light"),
    "small_map": ("enough_places", "many_places"),
}

CHANCE_COUNT = 3  # votes or keypoints that an unrelated place gets
CHANCE_PATCHES = 10  # Far above this, more patches no longer tell a place from its twin.
SAME_SPOT = 30  # pixels of shift, about a patch
LONE_RIVAL = 0.25  # A building's only place must lead an imagined rival with this share of its keypoints.
STRAY_TWINS = 0.2  # the share of photos that find a twin by chance, among corridors with the same fittings
FEW_SHARED, MANY_SHARED = 5, 40  # keypoints: twins that share fewer differ plainly; with more they are clones
CLONE_VOTES = 60  # A place's photos give a twin or a neighbour fewer; a clone gets more.
ENOUGH_PLACES = 4  # Twins that a building has show among so many.
RICH_VIEW = 0.74  # the most variety that the fitted places have; nothing is known beyond it


def measure(evidence: Sequence[Evidence]) -> dict[str, Array]:
    """Each is (places,), scaled to a spread of about one. A rival is the best other place, cue by cue."""
    table = np.array(evidence, float).reshape(-1, len(Evidence._fields))
    others = ~np.eye(len(table), dtype=bool)[..., None]
    own, rival = (
        dict(zip(Evidence._fields, rows.T, strict=True))
        for rows in (table, (table * others).max(axis=1, initial=0))
    )
    imagined = LONE_RIVAL * own["keypoints"] * (own["places"] == 1)
    return {
        "detail": _log(own["verified_votes"]),
        "vote_lead": _log(own["votes"]) - _log(rival["votes"]),
        # A twin matches well only from the very spot of a map photo; the place itself does from a step away.
        "new_standpoint": np.log(own["shift"] + SAME_SPOT),
        "glanced": own["glanced"],  # The same votes from fewer keypoints say more.
        # An unmapped twin will share about as much detail as the mapped ones share with each other.
        "unlike_twins": -np.log(np.minimum(own["shared_keypoints"], MANY_SHARED) + FEW_SHARED),
        # Of two clones, one wins many votes just by being photographed from nearer here.
        "no_clones": -np.log1p((own["impostor_votes"] / CLONE_VOTES) ** 3),
        "enough_places": -3 / np.minimum(own["places"], ENOUGH_PLACES),
        "patches": -3 * CHANCE_PATCHES / (own["patches"] + CHANCE_PATCHES),
        "patch_lead": 4 * own["patch_votes"] / (own["patch_votes"] + rival["patch_votes"] + CHANCE_COUNT),
        "keypoint_lead": _log(own["keypoints"]) - _log(rival["keypoints"] + imagined),
        # In the map's own light, the place itself would have shown its detail.
        "new_light": -3 * own["same_light"],
        # Among twins, a lead in layout shows only which was photographed from nearest here.
        "no_twins": -np.log1p(_twin_odds(own["twins"])),
        # Plain corridors, lobbies and stairwells are what buildings repeat.
        "variety": 10 * np.minimum(own["variety"], RICH_VIEW),
        # A lead over a few places is easily had by one that is missing from the map.
        "many_places": -3 / own["places"],
    }


def beats_chance(evidence: Evidence) -> bool:
    return evidence.patches > CHANCE_PATCHES or evidence.verified_votes > CHANCE_COUNT


def twin_risk(evidence: Evidence) -> tuple[float, float]:
    """From 0 to 1: that the map has twins that share detail, and that it is too small to show them."""
    twins = 1 - 1 / (1 + _twin_odds(np.asarray(evidence.twins)))
    missing = max(ENOUGH_PLACES - evidence.places, 0) / (ENOUGH_PLACES - 1)
    return float(twins * min(evidence.shared_keypoints / USUAL_SHARED, 1)), missing**2


def _twin_odds(share: Array) -> Array:
    return (share / STRAY_TWINS) ** 4


def _log(count: Array) -> Array:
    return np.log(count + CHANCE_COUNT)
