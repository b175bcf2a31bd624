"""Which place each photo, and each moment of each video, shows: by its folder, or by its walk's labels."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from ipos.building.names import one_spelling
from ipos.errors import InputError, TooLarge
from ipos.mapping.parts import Sources, check_place_count
from ipos.walks.labels import Label, read_labels

LANDMARKS = 5  # for each place
MAX_LABELS = 20_000  # in a building


class Places:
    def __init__(self, sources: Sources, paths: Mapping[str, Path]) -> None:
        """`paths` need only hold the label files. Raises InputError for a fault in one."""
        self._sources, read, count = sources, {}, 0
        owners: dict[str, str] = {}
        for video, (name, *others) in sources.labels.items():
            if others:
                raise InputError(f"{name} and {others[0]}: keep only one of them")
            if owners.setdefault(name, video) != video:
                raise InputError(f"{name}: fits both {owners[name]} and {video}; rename one of them")
            read[video] = read_labels(paths[name], name)
            if (count := count + len(read[video])) > MAX_LABELS:
                raise TooLarge(f"the walks' labels come to more than {MAX_LABELS:,} rows")
        typed = [*sources.places.values(), *(label.place for labels in read.values() for label in labels)]
        spelt = one_spelling(dict.fromkeys(typed))
        self.walks = {
            video: [replace(label, place=spelt[label.place]) for label in labels]
            for video, labels in read.items()
        }
        self.names = sorted(set(spelt.values()) - {""})
        check_place_count(len(self.names))

    def labels(self, name: str) -> list[Label]:
        """A photo or video in a place's folder shows that place throughout."""
        return self.walks.get(name) or [Label(0, self._sources.places[name])]

    def at(self, name: str, seconds: float | None) -> str:
        """Empty where it is in no place."""
        labels = self.labels(name)
        number = bisect_right(labels, seconds or 0, key=lambda label: label.seconds)
        return labels[number - 1].place if number else ""

    def landmarks(self) -> dict[str, list[str]]:
        """A sample of each place's content that depends on no name, by which a move is noticed."""
        marks = defaultdict(set)
        for name in self._sources.places:
            for place, mark in self._marks(name) if self._sources.files[name].size else ():
                marks[place].add(mark)
        return {place: sorted(found)[:LANDMARKS] for place, found in marks.items() if place}

    def homes(self, landmark: str) -> set[str]:
        """The places that hold that content now."""
        tag, _, seconds = landmark.partition("@")
        if seconds:
            return {self.at(name, float(seconds)) for name in self._by_tag.get(tag, ())}
        return {label.place for name in self._by_tag.get(tag, ()) for label in self.labels(name)}

    def _marks(self, name: str) -> Iterator[tuple[str, str]]:
        tag = self._sources.files[name].tag
        if name not in self.walks:
            yield self._sources.places[name], tag
            return
        last = self.walks[name][-1]
        for label, following in pairwise([*self.walks[name], replace(last, seconds=last.seconds + 4)]):
            yield label.place, f"{tag}@{(label.seconds + following.seconds) / 2:.2f}"

    @cached_property
    def _by_tag(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._sources.places:
            names[self._sources.files[name].tag].append(name)
        return names
