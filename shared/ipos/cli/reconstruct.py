"""`ipos reconstruct`: a place's 3D model."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ipos.errors import InputError

if TYPE_CHECKING:
    from ipos.mapping.reconstruct import Fragment

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NAMES_SHOWN = 8


@click.command()
@click.argument("place", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--poses", type=FILE, help="Lines of a photo's name and its 4×4 camera-to-world matrix.")
@click.option("--intrinsics", type=FILE, help="The 3×3 camera matrix, in the photos' own pixels.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: PLACE/sparse]")
@click.option("--force", is_flag=True, help="Replace a model that is already there.")
def reconstruct(
    place: Path, poses: Path | None, intrinsics: Path | None, out: Path | None, force: bool
) -> None:
    """Make a place's 3D model, for 6-DoF poses.

    PLACE is the folder of its photos or videos. With --poses the model is triangulated in their frame and
    units. Without, it comes from structure from motion, in a frame and scale of its own.
    """
    if not find_spec("pycolmap"):
        raise InputError("this command needs pycolmap; install it with: pip install 'pycolmap>=4.2'")
    from ipos.mapping.reconstruct import reconstruct_place

    out = out or place / "sparse"
    if not force and any(out.rglob("cameras.*")):
        raise InputError(f"{out}: already holds a model; use --force to replace it")
    outcome = reconstruct_place(place, out, poses, intrinsics)
    for problem in outcome.problems:
        click.echo(f"Left out {problem.file}: {problem.cause}")
    for number, fragment in enumerate(outcome.fragments, 1):
        click.echo(
            f"{f'Fragment {number}' if len(outcome.fragments) > 1 else 'Model'}: {_describe(fragment)}"
        )
    if not outcome.written:
        advice = (
            "poses must be camera to world, with x right, y down and z forward"
            if poses
            else "take five photos or more, step sideways between them, and overlap them by two thirds"
        )
        raise InputError(f"{place}: no model can be trusted, so none was written; {advice}")
    if missing := [name for name in outcome.photos if name not in outcome.written.photos]:
        more = f" and {len(missing) - NAMES_SHOWN} more" if len(missing) > NAMES_SHOWN else ""
        click.echo(
            f"Not in the model, for want of overlap or a right pose: {', '.join(missing[:NAMES_SHOWN])}{more}"
        )
    click.echo(f"Wrote {out} with {len(outcome.written.photos)} of {len(outcome.photos)} photos.")


def _describe(fragment: "Fragment") -> str:
    span = f" ({fragment.photos[0]} to {fragment.photos[-1]})" if fragment.photos else ""
    sizes = f"{len(fragment.photos)} photos{span}, {fragment.points:,} points, {fragment.error:.2f} px error"
    return f"{sizes}. Doubtful: {fragment.doubt}" if fragment.doubt else sizes
