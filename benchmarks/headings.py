"""Headings and positions on the library set, whose photos have both recorded."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ipos
from benchmarks.common import argument_parser, print_table
from ipos.mapping.positions import read_positions


def main() -> None:
    library = argument_parser(__doc__).parse_args().datasets / "photos/library"
    with TemporaryDirectory() as work:
        building, out = Path(work, "library"), Path(work, "index")
        building.mkdir()
        (building / "Library").symlink_to((library / "map/Library").resolve())
        shutil.copyfile(library / "map-truth.csv", building / "photos.csv")
        ipos.index_folder(building, out, variants=False)
        index, truth = ipos.Index.open(out), read_positions(library / "query-truth.csv").rows
        answers = [ipos.locate(index, [library / "query" / name]) for name in truth]
    errors = np.array([(answer.x, answer.y, answer.heading) for answer in answers], float) - [*truth.values()]
    turns = abs((errors[:, 2] + 180) % 360 - 180)
    given = turns[~np.isnan(turns)]
    row = [
        len(turns),
        f"{len(given) / len(turns):.1%}",
        f"{(given <= 45).mean():.1%}",
        f"{np.median(given):.0f}°",
    ]
    header = ["Queries", "With a heading", "Of those, within 45°", "Median error", "Median position error"]
    print_table(header, [[*row, f"{np.nanmedian(np.hypot(*errors[:, :2].T)):.1f}"]])


if __name__ == "__main__":
    main()
