"""What a photo's learned patches say of each place. They survive the night, and cannot tell floors apart."""

from dataclasses import dataclass, field

import numpy as np

from ipos.arrays import Array
from ipos.photos.fused.features import Patches
from ipos.photos.fused.index import FusedIndex
from ipos.photos.fused.verify import Matches, match_patches, repetitiveness
from ipos.photos.fused.vote import weigh
from ipos.photos.vectors import highest

PLACES = 4
PHOTOS = 5  # verified in each
CHANCE_DISTANCE = 1.1  # Unrelated patches come this close.
DISTINCT_MARGIN = 0.1  # of cosine, by which a patch's match must beat the rest of its own photo
FLAT_LIGHT = 200  # grey levels squared; keeps a correlation of few or even patches near one


@dataclass(frozen=True)
class Layout:
    """The defaults are those of a place that was not worth verifying."""

    patches: float = 0  # verified with the best map photo, less bare wall and floor
    patch_votes: float = 0  # by how far each verified patch's match beats every rival's
    same_light: float = 1  # the correlation of brightness over verified patches; near zero by night
    matches: dict[int, Matches] = field(default_factory=dict)  # by map photo


def compare_layout(query: Patches, index: FusedIndex, hidden: Array | None = None) -> dict[int, Layout]:
    """For the places with the likest photos. `hidden` marks map photos to leave out."""
    photos = index.photos
    likeness = photos.unit_summaries @ index.vocabularies.summarise(query)
    if hidden is not None:
        likeness[hidden] = -np.inf
    verified = {}
    for place in highest(np.maximum.reduceat(likeness, photos.first_photos), PLACES):
        members = photos.of_place(place)
        shown = [members.start + n for n in highest(likeness[members], PHOTOS)]
        verified[place] = {n: match_patches(query, photos.patches_of(n)) for n in shown}
    nearest = {place: np.min([m.distances for m in own.values()], axis=0) for place, own in verified.items()}
    repeats, chance = repetitiveness(query), np.full(len(query.light), CHANCE_DISTANCE)
    layouts = {}
    for place, own in verified.items():
        photo, best = max(own.items(), key=lambda item: len(item[1]))
        rivals = np.min([chance, *(nearest[other] for other in verified if other != place)], axis=0)
        light = _correlation(query.light[best.features], photos.light[photo, best.partners])
        fitting = np.unique(np.concatenate([matches.features for matches in own.values()]))
        votes = weigh(nearest[place], rivals)[fitting].sum()
        layouts[place] = Layout(_distinct(best, repeats), votes, light, own)
    return layouts


def _distinct(matches: Matches, repeats: Array) -> float:
    """Bare wall and floor line up between any two corridors, but resemble themselves just as much."""
    margins = (matches.cosines - repeats)[matches.features]
    return np.interp(margins, [-DISTINCT_MARGIN, DISTINCT_MARGIN], [0, 1]).sum()


def _correlation(ours: Array, theirs: Array) -> float:
    a, b = (light - light.sum() / max(len(light), 1) for light in (ours, theirs))
    return (a @ b + FLAT_LIGHT) / np.sqrt((a @ a + FLAT_LIGHT) * (b @ b + FLAT_LIGHT))
