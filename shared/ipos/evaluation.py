"""The thesis's metrics (its equations 4.1 to 4.6) on folders of labelled photos."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field
from tqdm import tqdm

from ipos.building.files import Kind, kind_of, list_folder, place_of
from ipos.building.names import natural
from ipos.errors import InputError
from ipos.index import Index
from ipos.locator import find
from ipos.methods import PhotoMethod
from ipos.photos.recognisers import recogniser

NO_MATCH = "(no match)"


class Metrics(BaseModel):
    """Rates are shares from 0 to 1, and None when there is nothing to count."""

    method: PhotoMethod
    queries: int
    unmapped: int
    Ca: float | None = Field(description="named correctly")
    Wm: float | None = Field(description="named wrongly")
    Rnd: float | None = Field(description="no match")
    Fa: float | None = Field(description="of the unmapped photos, named")
    Wc: float | None = Field(description="decided by voting alone, without verifying")
    Nc: float | None = Field(description="of those, correct")
    confusion: dict[str, dict[str, int]]  # the true place, then the answer
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Tried:
    truth: str
    place: str | None
    verified: bool
    elapsed_ms: float


def evaluate(
    index: Index,
    queries: str | Path,
    unmapped: str | Path | None = None,
    method: PhotoMethod = "fused",
    together: int = 1,
    options: object = None,
) -> Metrics:
    """`queries` holds PLACE/photo for mapped places. Each run of `together` photos there is one query.

    `options` choose among the method's variants.
    """
    chosen = recogniser(method, options)

    def answer_all(groups: list[tuple[str, list[Path]]]) -> list[Tried]:
        results = []
        for truth, paths in tqdm(groups, "Locating", unit="query", disable=None):
            fix, answer = find(index, paths, chosen)
            results.append(Tried(truth, answer.place, fix.verified, answer.elapsed_ms))
        return results

    groups, strangers = (
        group_photos(Path(queries), together),
        group_photos(Path(unmapped), together) if unmapped else [],
    )
    if strays := sorted({truth for truth, _ in groups} - set(index.manifest.places)):
        raise InputError(
            f"{Path(queries, strays[0])}: not a place in the index; unmapped photos go under --unmapped"
        )
    return _metrics(method, answer_all(groups), answer_all(strangers))


def group_photos(folder: Path, size: int) -> list[tuple[str, list[Path]]]:
    """Runs of up to `size` photos of one place, in name order, with that place."""
    files, places = list_folder(folder), defaultdict(list)
    for name in sorted(files, key=natural):
        if kind_of(name) is Kind.PHOTO:
            places[place_of(name)].append(files[name])
    if not places:
        raise InputError(f"{folder}: holds no photos")
    return [
        (place, paths[at : at + size]) for place, paths in places.items() for at in range(0, len(paths), size)
    ]


def _metrics(method: PhotoMethod, mapped: Sequence[Tried], unmapped: Sequence[Tried]) -> Metrics:
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for result in mapped:
        confusion[result.truth][result.place or NO_MATCH] += 1
    median, p95 = np.percentile([result.elapsed_ms for result in (*mapped, *unmapped)], [50, 95]).round(1)
    return Metrics(
        method=method,
        queries=len(mapped),
        unmapped=len(unmapped),
        Ca=_share([result.place == result.truth for result in mapped]),
        Wm=_share([result.place not in (None, result.truth) for result in mapped]),
        Rnd=_share([result.place is None for result in mapped]),
        Fa=_share([result.place is not None for result in unmapped]),
        Wc=_share([not result.verified for result in mapped]),
        Nc=_share([result.place == result.truth for result in mapped if not result.verified]),
        confusion={truth: dict(answers) for truth, answers in confusion.items()},
        median_ms=median,
        p95_ms=p95,
    )


def _share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None
