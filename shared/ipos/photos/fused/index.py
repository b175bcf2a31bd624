"""The part of a building's index that `fused` reads."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ipos import arrays
from ipos.arrays import Array
from ipos.photos.fused.features import COPY, MapPhotos, Vocabularies
from ipos.photos.fused.inverted import InvertedLists
from ipos.photos.fused.twins import shared_keypoints


@dataclass(frozen=True)
class FusedIndex:
    vocabularies: Vocabularies
    photos: MapPhotos
    lists: InvertedLists
    twins: Array  # (photos,) each one's twin in another place, or -1
    impostors: Array  # (places,) the verified votes that its photos typically give another place without it

    @cached_property
    def twin_shares(self) -> Array:
        """(places,): the share of photos with a twin, half by the place and half by the whole building."""
        twinned = self.twins >= 0
        anywhere = twinned[~self._copied].sum() / max((~self._copied).sum(), 1)
        return (self._by_place(twinned) + anywhere) / 2

    @cached_property
    def shared_keypoints(self) -> float:
        return shared_keypoints(self.photos, np.where(self._copied, -1, self.twins))

    @cached_property
    def varieties(self) -> Array:
        """(places,)"""
        return self._by_place(self.photos.variety)

    @cached_property
    def checksum(self) -> int:
        """Tells this map from other buildings' and from its own other versions."""
        return zlib.crc32(self.photos.places.tobytes(), zlib.crc32(self.photos.variety.tobytes()))

    @cached_property
    def _copied(self) -> Array:
        """(photos,): whose twin is a copy. A folder that was uploaded twice says nothing of the building."""
        twinned, copied = self.twins >= 0, np.zeros(len(self.twins), bool)
        pair = self.photos.imprints(twinned), self.photos.imprints(self.twins[twinned])
        copied[twinned] = np.einsum("nd,nd->n", *pair) > COPY
        return copied

    def _by_place(self, values: Array) -> Array:
        return np.bincount(self.photos.places, values) / np.bincount(self.photos.places)

    def save(self, path: Path) -> None:
        arrays.save_tree(path, self)

    @classmethod
    def load(cls, path: Path) -> "FusedIndex":
        return arrays.load_tree(cls, path)
