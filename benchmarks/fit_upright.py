"""Refits which way is up on the real sets' photos, and writes the weights into the package."""

import json

import numpy as np

from benchmarks.common import argument_parser, print_table
from benchmarks.photo_sets import PhotoSets
from ipos.arrays import Array
from ipos.photos.upright import CLEARLY_UPRIGHT, SURE_LEAD, WEIGHTS_FILE, squared, summary

STEPS = {"tower": 3, "office": 3, "corridors": 1, "campus": 1, "library": 2, "lounge": 3}  # for even shares
RIDGE = 0.01


def fit(summaries: Array) -> Array:
    """Least squares on (photos, 4 turns, d), to 1 for the upright one and 0 for the others."""
    rows = summaries.reshape(-1, summaries.shape[2])
    shrink = RIDGE * np.diag([1] * (rows.shape[1] - 1) + [0])
    return np.linalg.solve(rows.T @ rows + shrink, rows.T @ np.tile([1, 0, 0, 0], len(summaries)))


def rates(scores: Array) -> list[str]:
    """Of (photos, 4 turns), in percent: map photos that end upright, if they come so and if not."""
    shown = np.stack([np.roll(scores, -turn, axis=1) for turn in range(4)], axis=1)
    turns = (shown + np.array([SURE_LEAD, 0, 0, 0])).argmax(axis=2) * (shown[..., 0] <= CLEARLY_UPRIGHT)
    upright = (turns + np.arange(4)) % 4 == 0
    return [f"{100 * share.mean():.1f}" for share in (upright[:, 0], upright[:, 1:])]


def main() -> None:
    sets, summaries = PhotoSets(argument_parser(__doc__).parse_args().datasets), {}
    for name, step in STEPS.items():
        shots = sets(name, "map", "query-reverse") + sets(name, "query-night")[::2]
        squares = (squared(shot.photo()) for shot in shots[::step])
        summaries[name] = np.array([[summary(np.rot90(each, turn)) for turn in range(4)] for each in squares])
    held_out = [
        own @ fit(np.concatenate([summaries[other] for other in STEPS if other != name]))
        for name, own in summaries.items()
    ]
    scores = np.concatenate(held_out)
    print_table(
        ["Photos, held out", "Upright, left so", "Turned, put right"], [[len(scores), *rates(scores)]]
    )
    WEIGHTS_FILE.write_text(json.dumps(fit(np.concatenate([*summaries.values()])).round(3).tolist()) + "\n")


if __name__ == "__main__":
    main()
