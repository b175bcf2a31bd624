"""Under 100 KB that say what a building looks like, to shortlist it without loading its index."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ipos import arrays
from ipos.arrays import Array
from ipos.photos.clustering import kmeans
from ipos.photos.fused.describe import Description, gist
from ipos.photos.vectors import unit

VIEWS = 256


def write_signature(photos: Sequence[Description], out: Path) -> None:
    """Keeps the building's most typical views."""
    views = kmeans(_gists(photo.tokens for photo in photos), VIEWS)
    arrays.save(out, {"views": np.rint(views * 127 / abs(views).max()).astype(np.int8)})


def likeliest(photos: Iterable[Array], signatures: Mapping[str, Path]) -> list[str]:
    """The keys of `signatures`, from the building most like the photos. `photos` gives each one's tokens."""
    gists = _gists(photos)

    def resemblance(key: str) -> float:
        views = arrays.load(signatures[key])[0]["views"].astype(np.float32)
        lengths = np.sqrt(np.einsum("vd,vd->v", views, views)) + 1e-9
        return float((gists @ views.T / lengths).max(axis=1).mean())

    return sorted(signatures, key=resemblance, reverse=True)


def _gists(photos: Iterable[Array]) -> Array:
    return unit(np.stack([gist(tokens) for tokens in photos]))
