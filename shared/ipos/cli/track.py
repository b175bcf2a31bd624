"""`ipos track`."""

import json
import sys
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import click

from ipos.building.files import Kind, kind_of
from ipos.building.kinds import find_goals
from ipos.building.search import Avoided
from ipos.cli.locate import answer_line
from ipos.cli.output import say
from ipos.cli.route import route_options
from ipos.errors import InputError, naming
from ipos.index import Index
from ipos.locator import PhotoSource, load
from ipos.photos import video
from ipos.tracking import track as track_frame


@click.command()
@click.argument("index", type=click.Path(path_type=Path))
@click.argument("frames", metavar="FRAME...", nargs=-1, required=True)
@click.option(
    "--interval",
    metavar="SECONDS",
    type=click.FloatRange(0, 3600),
    default=1,
    show_default=True,
    help="The time from one photo to the next.",
)
@click.option("--to", metavar="PLACE", help="Guide to this place, or to the nearest of this kind.")
@route_options
@click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")
def track(index: Path, frames: tuple[str, ...], interval: float, as_json: bool, **wishes: Any) -> None:
    """Follow one walk, given as photos in order or as one video.

    Each answer rests on that frame and earlier ones only.
    """
    opened, state, failed = Index.open(index), None, False
    load(opened)
    Avoided.read(opened.building, wishes["avoid"])  # Refused once, and not for each frame.
    if wishes["to"]:
        find_goals(opened.building, wishes["to"])
    cues: list[tuple[float, str]] = []
    for name, seconds, frame in _timed(frames, interval):
        try:
            answer = track_frame(opened, frame, state, seconds, **wishes)
        except InputError as error:  # The walk goes on.
            say(f"Error: {error}", err=True)
            failed = True
            continue
        state, fields = answer.state, {"photo": name, "seconds": round(seconds, 3)} | answer.to_json()
        del fields["state"]
        _print_due(cues, seconds)
        say(json.dumps(fields) if as_json else answer_line(name, answer))
        cues = (
            [(seconds + cue.after, cue.speech) for cue in answer.guidance.cues]
            if answer.guidance and not as_json
            else []
        )
    _print_due(cues, inf)
    sys.exit(int(failed))


def _print_due(cues: list[tuple[float, str]], seconds: float) -> None:
    for due, speech in cues:
        if due <= seconds:
            say(f"  at {due:.1f} s: {speech}")


def _timed(frames: tuple[str, ...], interval: float) -> Iterator[tuple[str, float, PhotoSource]]:
    if all(kind_of(Path(frame).name) is not Kind.VIDEO for frame in frames):
        yield from ((frame, number * interval, frame) for number, frame in enumerate(frames))
    elif len(frames) > 1:
        raise click.UsageError("give photos, or one video")
    else:
        with naming(frames[0]):
            for frame in video.frames(Path(frames[0])):
                yield video.frame_name(frames[0], frame.seconds), frame.seconds, frame.photo
