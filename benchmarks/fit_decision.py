"""Refits the weights of `fused`'s decision on every set, and writes them into the package."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.common import argument_parser
from benchmarks.feature_cache import cached_features
from benchmarks.photo_sets import CLEAN, PhotoSets
from benchmarks.rendered_sets import RENDERED
from benchmarks.scenarios import MIXED, MIXED_FROM, STRANGERS
from benchmarks.trials import Trial, run_trials
from ipos.arrays import Array
from ipos.photos.fused.cues import GROUNDS, measure
from ipos.photos.fused.decide import BIAS, THRESHOLD, USUAL, WEIGHTS_FILE, Weights

RIDGE = 1.0
SEEDS = (100, 101)  # folder orders, other than those that the decision is judged on
SMALL_ROW = 50  # queries
UNMAPPED_ODDS = 0.95  # a building's unmapped look-alikes weigh this much beside its mapped places
SMALL_MAP, SMALL_MAP_UNMAPPED = 3, 1.3  # With up to three places, more of a building is not in its map.
# Rows that count for more or less: the only real night, and what no method could answer.
ROW_WEIGHTS = {"at night": 2, "driven the other way": 0.3, "rendered twins, maps of": 0.05}
COST = THRESHOLD / (1 - THRESHOLD)  # of a wrong answer, beside a refusal
# A map's cues are the same for all its photos, so six buildings are too few to fit them.
STATED = {
    "unlike_twins": 1.3,
    "no_clones": 1.5,
    "enough_places": 1.8,
    "no_twins": 1.5,
    "variety": 7,
    "many_places": 4,
}
AT_LEAST = {"patches": 1}  # It alone turns away other buildings where the map is rich and has no twins.
GROUPS = dict.fromkeys(RENDERED, "rendered") | {"lounge": "library"}


def importance(trials: Sequence[Trial]) -> Array:
    """Buildings count equally, a long row by its square root, and a simulated change of photo for half."""
    sizes = Counter(trial.row for trial in trials)
    weights = np.array([max(sizes[trial.row] / len(SEEDS), SMALL_ROW) ** -0.5 for trial in trials])
    weights /= [1 if trial.shot.change in (CLEAN, "small") else 2 for trial in trials]
    buildings = np.array([GROUPS.get(trial.building, trial.building) for trial in trials])
    mapped = np.array([trial.truth is not None for trial in trials])
    unmapped = ~mapped & [trial.row != STRANGERS for trial in trials]
    for own in (buildings == name for name in set(buildings)):
        if (own & unmapped).any():
            weights[own & unmapped] *= (
                UNMAPPED_ODDS * weights[own & mapped].sum() / weights[own & unmapped].sum()
            )
        weights[own] /= weights[own].sum()
    weights[unmapped & [trial.places <= SMALL_MAP for trial in trials]] *= SMALL_MAP_UNMAPPED
    for words, weight in ROW_WEIGHTS.items():
        weights[[words in trial.row for trial in trials]] *= weight
    return weights / weights.mean() / len(SEEDS)


def fit(trials: Sequence[Trial]) -> Weights:
    """Maximum likelihood, with no weight below zero: more evidence may never lower the odds."""
    looks = [
        (trial, seen, weight / 2)
        for trial, weight in zip(trials, importance(trials), strict=True)
        for seen in trial.looks[1:]  # those with both kinds of feature
    ]
    measured = [measure(list(seen.values())) for _, seen, _ in looks]
    cues = {cue: np.concatenate([each[cue] for each in measured]) for cue in measured[0]}
    right = np.array([place == trial.truth for trial, seen, _ in looks for place in seen])
    counts = np.array([weight for _, seen, weight in looks for _ in seen])
    usual = {cue: round(values[right].mean(), 3) for cue, values in cues.items()}
    designs = [
        np.column_stack([*(cues[cue] - usual[cue] for cue in used), np.ones(len(right))])
        for used in GROUNDS.values()
    ]
    parts = zip(GROUNDS.items(), _maximise(designs, right, counts), strict=True)
    return {name: dict(zip([*used, BIAS], part, strict=True)) for (name, used), part in parts} | {
        USUAL: usual
    }


def fit_without(building: str, trials: Sequence[Trial]) -> Weights:
    """Fitted on no query of that building, and on no map that holds any of it."""
    barred = {building, *MIXED_FROM} if building == MIXED else {building}
    barred |= {MIXED} if building in MIXED_FROM else set()
    return fit([trial for trial in trials if not barred & {trial.building, trial.shot.building}])


def fitting_trials(sets: PhotoSets) -> list[Trial]:
    return [trial for seed in SEEDS for trial in run_trials(sets, seed)]


def _maximise(designs: Sequence[Array], right: Array, counts: Array) -> list[Array]:
    """The weights of each of the grounds, with its bias last.

    Wrong places are weighed by their cost, which makes the fit best at the threshold, and the bias undoes it.
    """
    names = [name for used in GROUNDS.values() for name in (*used, BIAS)]
    counts = counts * np.where(right, 1, COST)
    cuts = np.cumsum([design.shape[1] for design in designs])
    slopes = np.array(names) != BIAS

    def loss(values: Array) -> tuple[float, Array]:
        grounds = np.stack(list(map(np.matmul, designs, np.split(values, cuts[:-1]))))
        total = np.logaddexp.reduce(grounds)
        pulls = (expit(total) - right) * counts * np.exp(grounds - total)
        shrink = RIDGE * values * slopes
        value = counts @ (np.logaddexp(0, total) - right * total) + shrink @ values / 2
        return value, np.concatenate(list(map(np.matmul, pulls, designs))) + shrink

    limits = {BIAS: (None, None)} | {name: (weight, weight) for name, weight in STATED.items()}
    bounds = [limits.get(name, (AT_LEAST.get(name, 0), None)) for name in names]
    best = minimize(loss, slopes * 1.0, jac=True, bounds=bounds).x + np.log(COST) * ~slopes
    return np.split(best.round(3), cuts[:-1])


def main() -> None:
    sets = PhotoSets(argument_parser(__doc__).parse_args().datasets)
    with cached_features():
        trials = fitting_trials(sets)
    WEIGHTS_FILE.write_text(json.dumps(fit(trials), indent=2) + "\n")
    print(f"Fitted on {len(trials):,} queries:\n{WEIGHTS_FILE.read_text()}")


if __name__ == "__main__":
    main()
