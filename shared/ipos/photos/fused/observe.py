"""What one photo shows of each place that it could be. Nothing here decides or remembers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ipos.arrays import Array
from ipos.photos.fused.detail import Detail, compare_detail
from ipos.photos.fused.index import FusedIndex
from ipos.photos.fused.layout import Layout, compare_layout
from ipos.photos.fused.sight import Sight
from ipos.photos.fused.verify import Matches


class Evidence(NamedTuple):
    """For one place: the numbers of its Detail and its Layout, and what the map knows of it."""

    votes: float
    verified_votes: float
    keypoints: float
    shift: float
    patches: float
    patch_votes: float
    same_light: float
    glanced: bool
    twins: float
    variety: float
    impostor_votes: float
    shared_keypoints: float
    places: int  # in the building
    photo: int  # the map photo that matches best, or -1


@dataclass(frozen=True)
class Observation:
    index: FusedIndex
    details: Mapping[int, Detail]
    layouts: Mapping[int, Layout]  # empty at first
    glanced: bool = False  # the details come from a glance

    @cached_property
    def evidence(self) -> dict[int, Evidence]:
        return {place: self._evidence(place) for place in [*self.details, *self.layouts]}

    def matches(self, place: int) -> dict[int, Matches]:
        """By map photo, most first: for each, whichever kind it has more of."""
        both = [*self.detail(place).matches.items(), *self.layout(place).matches.items()]
        best: dict[int, Matches] = {}
        for photo, found in sorted(both, key=lambda item: -len(item[1])):
            best.setdefault(photo, found)
        return best

    def detail(self, place: int) -> Detail:
        return self.details.get(place, Detail())

    def layout(self, place: int) -> Layout:
        return self.layouts.get(place, Layout())

    def _evidence(self, place: int) -> Evidence:
        seen = vars(self.detail(place)) | vars(self.layout(place))
        del seen["matches"]
        return Evidence(
            **seen,
            glanced=self.glanced,
            twins=self.index.twin_shares[place],
            variety=self.index.varieties[place],
            impostor_votes=self.index.impostors[place],
            shared_keypoints=self.index.shared_keypoints,
            places=len(self.index.impostors),
            photo=next(iter(self.matches(place)), -1),
        )


def looks(sight: Sight, index: FusedIndex, hidden: Array | None = None) -> Iterator[Observation]:
    """Ever closer and slower looks at one photo. `hidden` marks map photos to leave out."""
    words = index.vocabularies
    glimpsed = compare_detail(words.keypoints(sight.glance), index, hidden)
    yield Observation(index, glimpsed, {}, glanced=True)
    layouts = compare_layout(words.patches(*sight.patches), index, hidden)
    yield Observation(index, glimpsed, layouts, glanced=True)
    yield Observation(index, compare_detail(words.keypoints(sight.sift), index, hidden), layouts)


def observe_map_photo(photo: int, index: FusedIndex, hidden: Array) -> Iterator[Observation]:
    """The same for one of the map's own photos."""
    details = compare_detail(index.photos.keypoints_of(photo), index, hidden)
    yield Observation(index, details, {})
    yield Observation(index, details, compare_layout(index.photos.patches_of(photo), index, hidden))
