"""What a photo method decided, before it is put into words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ipos.photos.fused.observe import Observation
from ipos.photos.fused.sight import Sight
from ipos.photos.fused.verify import Matches, match_keypoints


@dataclass(frozen=True)
class PhotoFix:
    """Places are numbered as in the manifest, and map photos as in the table of photos."""

    place: int | None
    sights: Sequence[Sight]  # the newest last, each the way up that it was judged
    observations: Sequence[Observation] = ()  # one for each, from `fused`
    chance: float | None = None  # of the best place, whether or not it is named
    resembled: list[int] = field(default_factory=list)  # when none is named; the likeliest first
    within: str | None = None  # a folder that holds all of those, if the photos surely show one
    verified: bool = True  # False when retrieval alone decided
    leader: int | None = None  # when none is named: the likeliest for a lone photo

    @property
    def look_alike(self) -> bool:
        return len(self.resembled) > 1

    @property
    def matches(self) -> dict[int, Matches]:
        """The newest photo's in the named place, by map photo, most first."""
        return (
            self.observations[-1].matches(self.place) if self.observations and self.place is not None else {}
        )

    @cached_property
    def keypoints(self) -> int:
        """Most that a glance shares with a photo of the places claimed. It compares between buildings."""
        counts = [0]
        for sight, seen in zip(self.sights, self.observations, strict=False):
            ours = seen.index.vocabularies.keypoints(sight.glance)
            for place in self.resembled if self.place is None else [self.place]:
                theirs = map(seen.index.photos.keypoints_of, list(seen.matches(place))[:2])
                counts += [len(match_keypoints(ours, photo)) for photo in theirs]
        return max(counts)


Recognise = Callable[[Sequence[Sight]], PhotoFix]  # up to four photos of one spot, in one building
