"""What a walk's earlier frames say about its next one.

A frame that is sure by itself earns credit, which lowers the bar for the next two if they lead to the same
place or a level neighbour. Agreement alone earns none: an unmapped floor resembles the same mapped one frame
after frame. For that reason, a walk among twins must clear a higher bar than one photo to gain a place.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pydantic import BaseModel, Field

from ipos.photos.fused.cues import beats_chance, twin_risk
from ipos.photos.fused.decide import Odds, choose, odds
from ipos.photos.fused.observe import Evidence

MAX_GAP = 6  # seconds between frames; a lift ride takes longer
HELD_FRAMES = 2  # so a place is let go within two frames of leaving the map
STEP = 4  # Credit is this many times a sure frame's odds. It falls by as much with each frame and each jump.
MAX_CREDIT = 64
RIVAL_DISCOUNT = 3  # Rivals share the credit, less this: it excuses little evidence, but not a tie.
REACH = 4  # map photos that two frames may lie apart, however close in time: a recording may be replayed
PHOTOS_PER_SECOND = 2  # and more for each second: a map's frames, passed at a brisk walk
MAX_MISSES = 3
# Among twins, by how many times its own height the bar rises:
TRY_BAR = 1  # for any frame, as a walk is many tries
MISS_BAR = 2  # for each frame just before that was not placed
LEAP_BAR = 15  # for a place that the last one does not lead to


class Memory(BaseModel):
    """The caller holds it. A forged one can only lower the bar for its own next frames, by MAX_CREDIT."""

    map: int  # FusedIndex.checksum
    seconds: float = Field(allow_inf_nan=False)  # of the last frame
    place: int = -1  # the last one named
    photo: int = Field(default=-1, ge=-1, lt=2**31)  # the map photo that matched best there
    credit: float = Field(default=1, ge=1, le=MAX_CREDIT)
    unsure: int = Field(default=0, ge=0, le=HELD_FRAMES)  # frames since the one that earned it
    misses: int = Field(default=0, ge=0, le=MAX_MISSES)  # frames in a row that were not placed
    turn: int = Field(default=0, ge=0, le=3)  # how the phone was held


@dataclass(frozen=True)
class Expectation:
    memory: Memory
    seconds: float  # of the new frame
    ahead: Collection[int] = ()  # places that can be reached with no lift or stairs, the last one included

    def odds(self, evidence: Mapping[int, Evidence]) -> Odds:
        """Only the frame's own leader gains on the others, so the walk never overrules what is seen."""
        if not (alone := odds(evidence)):
            return alone
        leader = max(alone, key=alone.__getitem__)
        if (credit := self._credit(leader, evidence[leader])) > 1:
            own, others = credit, max(credit / RIVAL_DISCOUNT, 1)
        else:
            own = others = 1 / self._bar(leader, evidence[leader])
        return {place: value * (own if place == leader else others) for place, value in alone.items()}

    def after(self, place: int | None, evidence: Mapping[int, Evidence], turn: int) -> Memory:
        """`place` is the one that the new frame was given."""
        before, alone = self.memory, odds(evidence)
        changes = {"seconds": self.seconds, "unsure": min(before.unsure + 1, HELD_FRAMES)}
        if place is None:
            return before.model_copy(update=changes | {"misses": min(before.misses + 1, MAX_MISSES)})
        changes |= {"place": place, "photo": evidence[place].photo, "misses": 0, "turn": turn}
        if choose([alone])[0] == place:
            changes |= {"credit": round(min(STEP * alone[place], MAX_CREDIT)), "unsure": 0}
        return before.model_copy(update=changes)

    def _credit(self, place: int, evidence: Evidence) -> float:
        memory = self.memory
        if place not in self.ahead or memory.unsure == HELD_FRAMES or not beats_chance(evidence):
            return 1
        reach = REACH + PHOTOS_PER_SECOND * (self.seconds - memory.seconds)
        jumps = place != memory.place or abs(evidence.photo - memory.photo) > reach
        return memory.credit / STEP ** (memory.unsure + jumps)

    def _bar(self, place: int, evidence: Evidence) -> float:
        memory = self.memory
        recent = memory.place >= 0 and memory.misses < MAX_MISSES
        leaps = recent and place != memory.place and place not in self.ahead
        mapped_twins, missing_places = twin_risk(evidence)
        tries = TRY_BAR + MISS_BAR * memory.misses
        return 1 + tries * max(mapped_twins, missing_places) + LEAP_BAR * leaps * mapped_twins
