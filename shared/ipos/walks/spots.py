"""From a frame to where the visitor stands.

A view does not say which place one is in: a walk's frames before a door show the room behind it. So the
view gives the floor and a spot, and the spot gives the place.
"""

from dataclasses import dataclass, replace

import numpy as np

from ipos.building.course import SURVEYED, Spot, starts, towards
from ipos.building.model import Place
from ipos.index import Index
from ipos.photos.fix import PhotoFix
from ipos.photos.fused.decide import choose, odds
from ipos.photos.fused.locator import judge_without
from ipos.photos.fused.sight import Sight
from ipos.photos.fused.verify import Matches
from ipos.walks.surveyor import Found, Surveyor

# Metres
CLEARLY_NEARER = 1  # one place's trail than another's
SEEN_THROUGH = 4  # from a door, within which a map photo may show the other side
ASTRIDE, BRISK = 1.5, 1.6  # between two spots: by their errors, and for each second
DOORWAY = 0.5  # from a door, within which a spot may lie on either side of it

# A place elsewhere is a twin if it has this share of the matches, or matches beside nearly all of them.
TWIN_SHARE, NEARLY_ALL = 0.5, 0.9
BESIDE = 60  # pixels
STRAY_VOTES = 5


@dataclass(frozen=True)
class Stand:
    """All that one frame says of where the visitor is."""

    place: Place | None = None
    spot: Spot | None = None
    is_charted: bool = False  # The map photos here lie close together, so another frame may give a spot.
    on_stairs: bool = False
    beside: Place | None = None  # the place next door, if they may as well be in that
    is_doubted: bool = False  # It was recognised out of reach of the last, so one of them is wrong.
    zoom: float = 0  # of the lens, as in a Resection


def find_stand(index: Index, fix: PhotoFix, zoom: float = 0) -> tuple[PhotoFix, Stand]:
    """With nothing known of earlier frames. The fix is withdrawn or granted as the geometry requires."""
    if fix.place is not None and len(fix.observations) > 1:
        by_photo = [odds(each.evidence) for each in fix.observations]
        if choose(by_photo[-1:])[0] != fix.place:  # An earlier photo named it, so that is the one to check.
            best = int(np.argmax([each.get(fix.place, 0) for each in by_photo]))
            alone = replace(fix, sights=[fix.sights[best]], observations=[fix.observations[best]])
            checked, stand = find_stand(index, alone, zoom)
            return replace(fix, place=checked.place, resembled=checked.resembled), replace(stand, spot=None)
    surveyor, sight = index.derived(Surveyor), fix.sights[-1]
    leader = fix.leader if fix.place is None else fix.place
    if leader is None:
        return fix, Stand()
    place = index.building[index.manifest.places[leader]]
    named = Stand(None if fix.place is None else place)
    spots = map(surveyor.spot_of, fix.observations[-1].matches(leader) if fix.observations else ())
    if not (near := next(filter(None, spots), None)) or (near.chart == SURVEYED and not named.place):
        return fix, named
    level = index.building.level_with({place})
    matches = surveyor.matches(sight, surveyor.in_sight(level, near))
    found = surveyor.find(sight, matches, zoom)
    if near.chart != SURVEYED:
        if not named.place and found:  # Neighbours cancel each other's votes.
            fix = judge_without(fix, index, surveyor.in_sight(level - {place}, near))
        if fix.place is None:
            return fix, named
        if (twin := _twin(index, sight, place, matches)) is not None:
            return replace(fix, place=None, resembled=[leader, twin]), Stand()
    if found:
        return fix, _stand_at(index, found, place)
    doors = [door for leg in index.building.legs_from(place) for door in starts(index.building, leg, near)]
    if near.chart != SURVEYED and any(abs(door.point - near.point) < SEEN_THROUGH for door in doors):
        return replace(fix, place=None), Stand()
    return fix, Stand(place, is_charted=any(surveyor.survey_of(photo).has_distances for photo in matches))


def stand_near(index: Index, sight: Sight, last: Stand, seconds: float) -> Stand | None:
    """For a visitor who cannot have changed floors in the `seconds` since `last`."""
    if not (last.place and last.spot):
        return None
    surveyor = index.derived(Surveyor)
    among = surveyor.in_sight(index.building.level_with({last.place}, links=2), last.spot)
    found = surveyor.find(sight, surveyor.matches(sight, among), last.zoom)
    if not (found and abs(found.spot.point - last.spot.point) < ASTRIDE + BRISK * seconds):
        return None
    return _stand_at(index, found, surveyor.place_of(found.photo))


def is_outvoted(index: Index, fix: PhotoFix, place: Place) -> bool:
    """Whether the frame speaks for somewhere else, too weakly to name it but enough to doubt `place`."""
    elsewhere = index.derived(Surveyor).elsewhere(index.building.level_with({place}, links=2))
    votes = [0.0, 0.0]
    for each in fix.observations[-1].evidence.values():
        side = int(elsewhere[each.photo])
        votes[side] = max(votes[side], each.verified_votes)
    return votes[1] > 2 * votes[0] + STRAY_VOTES


def _twin(index: Index, sight: Sight, place: Place, matches: dict[int, Matches]) -> int | None:
    """A place elsewhere that shows the same things. Then only the mapper's standpoint decided the vote."""
    surveyor = index.derived(Surveyor)
    theirs = surveyor.matches(sight, surveyor.elsewhere(index.building.level_with({place}, links=2)))
    if not (matches and theirs):
        return None
    most, rival = (max(map(len, each.values())) for each in (matches, theirs))
    own, other = (np.concatenate([found.here for found in each.values()]) for each in (matches, theirs))
    is_twin = (
        rival > TWIN_SHARE * most or (abs(own[:, None] - other).min(axis=1) < BESIDE).mean() > NEARLY_ALL
    )
    return int(surveyor.places[next(iter(theirs))]) if is_twin else None


def _stand_at(index: Index, found: Found, seen: Place) -> Stand:
    """In the place whose trail is nearest. Between two, their door decides, as a wall may be in the way."""
    building, walks, spot = index.building, index.walks, found.spot
    stand = Stand(seen, spot, True, zoom=found.zoom)
    if spot.chart == SURVEYED:
        return stand
    gaps = {}
    for place in building.level_with({seen}):
        trail = walks.trail_of(place.name)
        if len(trail := trail[walks.chart[trail] == spot.chart]):
            apart = abs(walks.points[trail] - spot.point)
            gaps[place] = apart.min(), trail[apart.argmin()]
    nearest, *others = sorted(gaps, key=gaps.__getitem__)
    stand = replace(stand, place=nearest, on_stairs=bool(walks.on_stairs[gaps[nearest][1]]))
    if not others or gaps[other := others[0]][0] - gaps[nearest][0] > CLEARLY_NEARER:
        return stand
    legs = [leg for leg in building.legs_from(nearest) if leg.end is other]
    doors = [door for leg in legs for door in starts(building, leg, spot) if door.facing is not None]
    if not (door := min(doors, key=lambda door: abs(door.point - spot.point), default=None)):
        return replace(stand, beside=other)
    past = ((spot.point - door.point) / towards(door.facing or 0)).real
    if past > 0:
        return replace(stand, place=other, beside=nearest)
    return replace(stand, beside=other if past > -DOORWAY else None)
