"""`ipos locate`."""

import json
import sys
from pathlib import Path
from typing import get_args

import click
from tqdm import tqdm

from ipos.answers import Answer
from ipos.cli.output import printable
from ipos.errors import InputError
from ipos.index import Index
from ipos.locator import find, load
from ipos.methods import PhotoMethod
from ipos.photos.recognisers import recogniser
from ipos.saving import replacing

photo_method = click.option(
    "--method", type=click.Choice(get_args(PhotoMethod)), default="fused", show_default=True
)


@click.command()
@click.argument("index", type=click.Path(path_type=Path))
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True)
@photo_method
@click.option("--together", is_flag=True, help="Judge up to four photos from one spot as one query.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")
@click.option(
    "--explain",
    metavar="OUT.html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the candidates, their matches and the reason for each answer.",
)
def locate(
    index: Path,
    photos: tuple[str, ...],
    method: PhotoMethod,
    together: bool,
    as_json: bool,
    explain: Path | None,
) -> None:
    """Say where each PHOTO was taken."""
    if explain and method != "fused":
        raise click.UsageError("--explain is for the fused method")
    if explain and explain.suffix.lower() not in {".html", ".htm"}:  # A forgotten name would cost a photo.
        raise click.UsageError(f"--explain {explain}: the page's name must end in .html")
    opened, chosen = Index.open(index), recogniser(method)
    load(opened, chosen)
    groups = [photos] if together else [(photo,) for photo in photos]
    failed, explained = False, []
    for group in tqdm(groups, "Locating", unit="photo", leave=False, delay=1, disable=None):
        try:
            fix, answer = find(opened, group, chosen)
        except InputError as error:  # The other photos are still answered.
            tqdm.write(printable(f"Error: {error}"), sys.stderr)
            failed = True
            continue
        fields = {"photo": group[0] if len(group) == 1 else group} | answer.to_json()
        tqdm.write(json.dumps(fields) if as_json else printable(answer_line(", ".join(group), answer)))
        if explain:
            explained.append((group, fix, answer))
    if explain:
        from ipos.reports.explanation import Case, explanation_page  # Jinja is slow to load.

        with replacing(explain) as page:
            page.write_text(explanation_page(opened, [Case(*case) for case in explained]), encoding="utf-8")
    sys.exit(int(failed))


def answer_line(name: str, answer: Answer) -> str:
    sure = f" (confidence {answer.confidence:.2f})" if answer.confidence else ""
    return f"{name}: {answer.speech}{sure}"
