"""Approximate nearest neighbours. Takes the place of the thesis's k-d trees, as it runs on BLAS."""

from dataclasses import dataclass

import numpy as np

from ipos.arrays import Array
from ipos.photos.clustering import members, nearest, neighbours

CHUNK = 2**16  # queries searched at once, to bound memory


@dataclass(frozen=True)
class CellSearch:
    """Points filed under their nearest centre. A query looks only in the cells nearest to it."""

    centres: Array  # (cells, d) float32
    starts: Array  # (cells + 1,) rows of `points`
    points: Array  # (n, d), cell by cell

    @classmethod
    def over(cls, points: Array, centres: Array) -> tuple["CellSearch", Array]:
        """The search, and the order in which it holds `points`."""
        cells = neighbours(points, centres)[0].ravel()
        used, sizes = np.unique(cells, return_counts=True)
        order = np.argsort(cells, kind="stable")
        return cls(centres[used], np.r_[0, sizes.cumsum()], points[order]), order

    def neighbours(self, queries: Array, count: int, probes: int) -> tuple[Array, Array]:
        """Rows of `points` and their distances, (n, count), nearest first; -1 and infinity past the last."""
        found = np.full((len(queries), count), -1, np.int32)
        distances = np.full(found.shape, np.inf, np.float32)
        for start in range(0, len(queries) if len(self.points) else 0, CHUNK):
            chunk = slice(start, start + CHUNK)
            found[chunk], distances[chunk] = self._search(queries[chunk], count, probes)
        return found, distances

    def _search(self, queries: Array, count: int, probes: int) -> tuple[Array, Array]:
        cells = nearest(queries, self.centres, probes).reshape(len(queries), -1)
        found = np.full((cells.size, count), -1, np.int32)
        distances = np.full(found.shape, np.inf, np.float32)
        for cell, visits in members(cells.ravel().astype(np.int16)):  # numpy radix-sorts 16 bits
            start, stop = self.starts[cell : cell + 2]
            rows, apart = neighbours(queries[visits // cells.shape[1]], self.points[start:stop], count)
            found[visits, : rows.shape[1]] = start + rows
            distances[visits, : rows.shape[1]] = apart
        found, distances = found.reshape(len(queries), -1), distances.reshape(len(queries), -1)
        best = np.argsort(distances, axis=1)[:, :count]
        return np.take_along_axis(found, best, 1), np.take_along_axis(distances, best, 1)
