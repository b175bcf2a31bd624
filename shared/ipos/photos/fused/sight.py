"""A visitor's photo. Its features take most of a query's time, so each is extracted only when asked for."""

from dataclasses import dataclass
from functools import cached_property

from ipos.arrays import Array
from ipos.photos.decode import Photo
from ipos.photos.fused.describe import learned_patches, quick_sift
from ipos.photos.sift import Sift
from ipos.photos.upright import find_turn, turned

GLANCE_PIXELS = 35_000  # a third of a map photo's: enough for most views, in a third of the time


@dataclass(frozen=True)
class Sight:
    taken: Photo
    turn: int = 0  # quarter turns that are thought to make it upright

    @cached_property
    def photo(self) -> Photo:
        return turned(self.taken, self.turn)

    @cached_property
    def glance(self) -> Sift:
        return quick_sift(self.photo, GLANCE_PIXELS)

    @cached_property
    def sift(self) -> Sift:
        return quick_sift(self.photo)

    @cached_property
    def patches(self) -> tuple[Array, Array]:
        """Tokens and light."""
        return learned_patches(self.photo)

    @cached_property
    def righted(self) -> "Sight | None":
        """The same photo another way up, if that looks more upright."""
        turn = find_turn(self.photo)
        return Sight(self.taken, (self.turn + turn) % 4) if turn else None
