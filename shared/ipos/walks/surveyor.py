"""Finds a frame's spot among the map photos of a neighbourhood. Each photo is surveyed when first needed."""

from collections.abc import Collection
from functools import lru_cache
from math import degrees, exp
from typing import NamedTuple

import numpy as np

from ipos.arrays import Array
from ipos.building.course import SURVEYED, Spot, towards
from ipos.building.model import Place
from ipos.building.photos import PhotoTable
from ipos.index import FUSED, STANDPOINTS, Index
from ipos.photos.decode import focal_length
from ipos.photos.fused.index import FusedIndex
from ipos.photos.fused.sight import Sight
from ipos.photos.fused.verify import Matches, match_keypoints
from ipos.photos.fused.vote import CHANCE_DISTANCE, vote
from ipos.photos.vectors import highest
from ipos.walks.resection import MIN_MATCHES, Shared, Standpoint, Survey, View, resect, survey

# Metres
HELD_OUT = 0.25  # from the body, which spots and trails follow, to the phone
IN_SIGHT = 7  # between a frame and a map photo that it may match
NEIGHBOURLY = 3.5  # between a photo and those that it is surveyed from
DIFFERENT = 0.4  # between two of those, with half a metre added for each radian

OVERLAP = 1.2  # radians between two views that still share something
NEIGHBOURS, PHOTOS = 7, 5  # matched for a survey, and for a frame
PHONE_LENS = 26  # mm; main cameras have 23 to 29
SURVEYS_KEPT = 2000  # of about 30 KB


class Found(NamedTuple):
    spot: Spot
    photo: int  # that matches best
    zoom: float


class Surveyor:
    def __init__(self, index: Index) -> None:
        self._fused = index.part(FUSED, FusedIndex.load)
        self._table, self._building = index.part(STANDPOINTS, PhotoTable.load), index.building
        self._named = [index.building[name] for name in index.manifest.places]
        self.places = self._fused.photos.places
        self.survey_of = lru_cache(SURVEYS_KEPT)(self._survey_anew)
        walks, count = index.walks, len(self._table.headings)
        frames = np.flatnonzero(walks.photo_points >= 0)
        trail = walks.photo_points[frames]
        self._headings = np.radians(self._table.headings, dtype=float)
        self._headings[frames] = np.radians(walks.photo_headings[frames])
        self._charts, self._on_stairs = np.full(count, SURVEYED), np.zeros(count, bool)
        self._charts[frames], self._on_stairs[frames] = walks.chart[trail], walks.on_stairs[trail]
        self._points = self._table.positions @ [1j, 1] * index.building.metres_per_unit
        self._points[frames] = walks.points[trail] + HELD_OUT * np.exp(1j * self._headings[frames])
        self._points[np.isnan(self._headings)] = np.nan

    def spot_of(self, photo: int) -> Spot | None:
        point = self._points[photo]
        return Spot(int(self._charts[photo]), complex(point)) if np.isfinite(point) else None

    def place_of(self, photo: int) -> Place:
        return self._named[self.places[photo]]

    def in_sight(self, places: Collection[Place], spot: Spot, metres: float = IN_SIGHT) -> Array:
        """Marks the map photos of `places` that were taken near `spot`."""
        return self._within(places) & (self._charts == spot.chart) & (abs(self._points - spot.point) < metres)

    def elsewhere(self, places: Collection[Place]) -> Array:
        """Marks the map photos that cannot show `places`. One on a flight may show either floor."""
        return ~self._within(places) & ~self._on_stairs

    def matches(self, sight: Sight, among: Array) -> dict[int, Matches]:
        """By map photo, most first."""
        keypoints = self._fused.vocabularies.keypoints(sight.glance)
        votes = vote(keypoints, self._fused, ~among)
        likeness = np.bincount(votes.photos, (CHANCE_DISTANCE - votes.distances) ** 2, len(among)) * among
        tried = {
            n: match_keypoints(keypoints, self._fused.photos.keypoints_of(n))
            for n in highest(likeness, PHOTOS, 0)
        }
        return {
            n: tried[n] for n in sorted(tried, key=lambda n: -len(tried[n])) if len(tried[n]) >= MIN_MATCHES
        }

    def find(self, sight: Sight, matches: dict[int, Matches], zoom: float = 0) -> Found | None:
        """`zoom` is what earlier frames showed of the lens, as in a Resection."""
        size = sight.photo.size
        focal = sight.photo.focal or focal_length(PHONE_LENS, *size)
        shared = [
            Shared(self.survey_of(photo), found.partners, _centred(found.here, size, focal) / exp(zoom))
            for photo, found in matches.items()
        ]
        if not (shared and (found := resect(shared))):
            return None
        best, facing = next(iter(matches)), degrees(found.heading)
        spot = Spot(int(self._charts[best]), found.point - towards(facing, HELD_OUT), facing)
        return Found(spot, best, zoom + found.zoom)

    def _within(self, places: Collection[Place]) -> Array:
        return np.array([place in places for place in self._named])[self.places]

    def _survey_anew(self, photo: int) -> Survey:
        photos, views = self._fused.photos, []
        keypoints = photos.keypoints_of(photo)
        for other in self._neighbours(photo):
            if len(found := match_keypoints(keypoints, photos.keypoints_of(other))) >= MIN_MATCHES:
                views.append(View(self._standpoint(other), found.features, self._seen(other, found.there)))
        return survey(self._standpoint(photo), self._seen(photo, keypoints.frames[:, :2] @ [1, 1j]), views)

    def _neighbours(self, photo: int) -> list[int]:
        """The likest, less any that repeats a standpoint."""
        level = self._building.level_with({self.place_of(photo)})
        spot = Spot(self._charts[photo], self._points[photo])
        turns = np.exp(1j * (self._headings - self._headings[photo]))
        near = np.flatnonzero(self.in_sight(level, spot, NEIGHBOURLY) & (turns.real > np.cos(OVERLAP)))
        summaries, chosen = self._fused.photos.unit_summaries, [photo]
        for other in near[np.argsort(-summaries[near] @ summaries[photo])].tolist():
            apart = abs(self._points[chosen] - self._points[other]) + abs(turns[chosen] - turns[other]) / 2
            if len(chosen) <= NEIGHBOURS and apart.min() >= DIFFERENT:
                chosen.append(other)
        return chosen[1:]

    def _standpoint(self, photo: int) -> Standpoint:
        return Standpoint(self._points[photo], self._headings[photo], self._on_stairs[photo])

    def _seen(self, photo: int, pixels: Array) -> Array:
        size, focal = self._table.sizes[photo], self._table.focals[photo]
        return _centred(pixels, size, focal if np.isfinite(focal) else focal_length(PHONE_LENS, *size))


def _centred(pixels: Array, size: tuple[int, int], focal: float) -> Array:
    return (pixels - complex(*size) / 2) / focal
