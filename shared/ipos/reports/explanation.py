"""The page behind `ipos locate --explain`: each candidate, its matches, and what decided."""

from collections.abc import Sequence
from dataclasses import dataclass

from ipos.answers import Answer
from ipos.building.photos import PhotoTable
from ipos.index import STANDPOINTS, THUMBNAILS, Index
from ipos.photos.fix import PhotoFix
from ipos.photos.fused.cues import Doubt
from ipos.photos.fused.decide import (
    THRESHOLD,
    best_odds,
    chance_of,
    choose,
    main_doubt,
    odds,
    odds_by_grounds,
)
from ipos.photos.fused.observe import Observation
from ipos.reports.pages import render
from ipos.reports.thumbnails import Thumbnails, thumbnail

DOUBTS: dict[Doubt, str] = {
    "little_match": "too little of the view matches it",
    "rival": "another mapped place matches about as much of the view",
    "twin": "too little fine detail sets it apart: a look-alike, mapped or not, could match as well",
    "small_map": "the map has too few places to rule out a look-alike that it lacks",
}
GROUNDS = {
    "detail": "fine detail that no other place explains",
    "layout": "a layout that no other place has",
}


@dataclass(frozen=True)
class Case:
    names: Sequence[str]
    fix: PhotoFix
    answer: Answer


def explanation_page(index: Index, cases: Sequence[Case]) -> str:
    return render(
        "explanation.html",
        cases=cases,
        places=index.manifest.places,
        thumbnails=index.part(THUMBNAILS, Thumbnails.load),
        sizes=index.part(STANDPOINTS, PhotoTable.load).sizes,
        threshold=THRESHOLD,
        thumbnail=thumbnail,
        ranked=_ranked,
        why_withheld=_why_withheld,
    )


def _why_withheld(fix: PhotoFix, places: Sequence[str]) -> str:
    by_photo = [odds(seen.evidence) for seen in fix.observations]
    best = best_odds(by_photo)
    sure = [places[place] for place in best if chance_of(best[place]) >= THRESHOLD]
    if len(sure) > 1:
        return f"There is enough to name each of {' and '.join(sure)}, and they cannot both be right."
    leader = max(best, key=best.__getitem__)
    if choose(by_photo)[0] is not None:
        return f"An earlier photo shows {places[leader]}, but the newest looks like somewhere else."
    if sure:
        return f"{places[leader]} would just pass, but not with the chances of the other places and photos."
    seen = max(fix.observations, key=lambda seen: odds(seen.evidence).get(leader, 0))
    return f"{places[leader]} comes first, but {DOUBTS[main_doubt(seen.evidence, leader)]}."


def _ranked(seen: Observation) -> list[tuple[int, float, str]]:
    """The places with any match to show, likeliest first, each with its chance and the reason for it."""
    grounds, rows = odds_by_grounds(seen.evidence), []
    for number, (place, value) in enumerate(odds(seen.evidence).items()):
        if chance_of(value) >= THRESHOLD:
            reason = GROUNDS[max(grounds, key=lambda name: grounds[name][number])]
        else:
            reason = DOUBTS[main_doubt(seen.evidence, place)]
        if seen.matches(place):
            rows.append((place, chance_of(value), reason))
    return sorted(rows, key=lambda row: -row[1])
