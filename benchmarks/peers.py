"""How often the usual open recipe and BoWLocator are right and wrong, on the same photos."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.baseline import Baseline, View
from benchmarks.common import argument_parser, print_table
from benchmarks.thesis import TESTS, ask, numbers, rates, shots, truths

THESIS = ("bow-h-pv", "bow-f-pv")


@cache
def baseline(photos: Path, building: str) -> Baseline:
    mapped = shots(photos, building, "map")
    return Baseline([View.of(shot.photo) for shot in mapped], np.array(numbers(photos, building, mapped)))


def row(photos: Path, test: str) -> list[str]:
    recipe = baseline(photos, TESTS[test][0])
    found = [[recipe.locate(View.of(shot.photo)) for shot in shots(photos, *TESTS[test])]]
    found += [ask(photos, test, method) for method in THESIS]
    return [test, *(rates(each, truths(photos, test)) for each in found)]


def main() -> None:
    photos = argument_parser(__doc__).parse_args().datasets / "photos"
    cv2.setNumThreads(1)
    header = ["Right / wrong, %", *(f"`{name}`" for name in ("baseline", *THESIS))]
    print_table(header, (row(photos, test) for test in TESTS))


if __name__ == "__main__":
    main()
