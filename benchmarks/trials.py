"""The evidence of every scenario's queries, kept so that the decision can be refitted in seconds."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from benchmarks.common import cache_folder
from benchmarks.feature_cache import EXTRACTORS, digest, remembered, source_digest, version
from benchmarks.photo_sets import PhotoSets, Shot, place_numbers
from benchmarks.scenarios import Scenario, scenarios
from ipos.photos import fused
from ipos.photos.fused.observe import Evidence, looks
from ipos.photos.fused.sight import Sight

DECIDING = {"decide", "cues", "follow", "locator"}  # These modules cannot change the evidence.


@dataclass(frozen=True)
class Trial:
    building: str  # the map's
    row: str
    shot: Shot
    truth: int | None
    looks: list[dict[int, Evidence]]

    @property
    def places(self) -> int:
        return next(iter(self.looks[-1].values())).places


def run_trials(sets: PhotoSets, seed: int) -> list[Trial]:
    sources = [path for path in sorted(Path(fused.__file__).parent.glob("*.py")) if path.stem not in DECIDING]
    code = digest(source_digest(*sources).encode(), *(version(name).encode() for name in EXTRACTORS))
    trials = []
    for scenario in tqdm(list(scenarios(sets, seed)), "Gathering evidence", disable=None):
        path = cache_folder() / f"evidence-{code}" / digest(repr(scenario).encode())
        trials += remembered(path, partial(_gather, scenario))
    return trials


def _gather(scenario: Scenario) -> list[Trial]:
    index, places, trials = scenario.build(), place_numbers(scenario.map)[0], []
    for row, shots in scenario.rows.items():
        for shot in shots:
            truth = places.index(shot.place) if scenario.truth(shot) else None
            seen = [look.evidence for look in looks(Sight(shot.photo()), index)]
            trials.append(Trial(scenario.building, row, shot, truth, seen))
    return trials
