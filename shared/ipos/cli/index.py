"""`ipos index`."""

from pathlib import Path

import click
from tqdm import tqdm

from ipos.cli.output import say
from ipos.cli.thesis_options import build_options
from ipos.index import BOW
from ipos.mapping.folder import index_folder
from ipos.photos.thesis.bow import BowIndex
from ipos.photos.thesis.options import BowOptions


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Index folder.")
@build_options
def index(folder: Path, out: Path, bow_options: BowOptions) -> None:
    """Index a building's FOLDER on this machine."""
    with tqdm(bar_format="{l_bar}{bar}| {elapsed}", leave=False, miniters=0, disable=None) as bar:

        def show(doing: str, done: float, total: float) -> None:
            bar.desc, bar.total = doing, total
            bar.update(done - bar.n)

        manifest = index_folder(folder, out, bow_options, progress=show)
    for problem in manifest.problems:
        say(f"{problem.file}: {problem.cause}", err=True)
    counts = f"photos: {manifest.photos}, places: {len(manifest.places)}, light rooms: {len(manifest.rooms)}"
    say(f"Indexed {folder} ({counts}). For its report: ipos report {out}")
    if manifest.photos and bow_options.overlap is not None:
        say(f"Sc {BowIndex.load(out / BOW).clustering_rate:.1f}%")
