"""The thesis's variants, by name. The defaults are BoWLocator's (section 10.2)."""

from dataclasses import dataclass

from ipos.errors import InputError

# The tables that these name are not imported, so that the command line starts without numpy.
CHOICES: dict[str, tuple[str | int, ...]] = {
    "dimensions": (128, 96, 64, 32),
    "reduced_set": ("sift", "st", "lt", "stf", "ltf"),
    "ranking": ("ntf", "ntfidf", "bm25", "naive"),
    "verifier": (
        *("sd", "sh", "ssh", "lbp", "hm"),
        *("fm-20-20", "fm-25-25", "fm-25-40", "fm-50-20", "fm-top10-20", "fm-top10-75", "fm-top30-20"),
    ),
    "rule": ("unanimous", "first", "first-or-rest"),
}
RANGES = {"words": (1, 200_000), "assignments": (1, 10), "overlap": (0, 100), "votes": (0, 200)}


@dataclass(frozen=True)
class BowOptions:
    """What is fixed when the index is built."""

    dimensions: int = 96
    words: int | None = None  # None: by the size of the map
    assignments: int = 1  # words per feature; more than one is soft assignment
    reduced_set: str = "ltf"
    overlap: float | None = None  # T, percent: rank groups of photos by their reduced sets, not photos
    appearance: bool = False  # keep the histograms that the sh, ssh and lbp verifiers compare

    def __post_init__(self) -> None:
        _check(self)
        if self.overlap and self.reduced_set == "sift":
            raise InputError("overlap: it is measured on tracks, and the reduced set 'sift' has none")


@dataclass(frozen=True)
class QueryOptions:
    """What may change from one query to the next. None leaves a stage as the method has it."""

    ranking: str = "ntf"
    votes: int | None = None  # top photos that must agree for an answer without verification; 0: no voting
    verifier: str | None = None
    rule: str = "unanimous"  # for several photos

    def __post_init__(self) -> None:
        _check(self)


def _check(options: BowOptions | QueryOptions) -> None:
    for name, value in vars(options).items():
        if value is None:
            continue
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(f"{name}: {value!r} is not one of {', '.join(map(str, CHOICES[name]))}")
        if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
            raise InputError(f"{name}: {value} is not from {RANGES[name][0]} to {RANGES[name][1]}")
