"""`ipos demo`."""

import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import click

from ipos.cli.builds import follow_build, show_outcome
from ipos.cli.serve import started
from ipos.cli.target import BUILD_TIMEOUT
from ipos.sample.walked import Walked, render_walked

ROUTE = "Floor 1/Lobby", "Floor 1/Kitchen"
LIGHT_POINTS = ((1.5, 1.0), (3.0, 2.5), (4.5, 3.5))  # metres


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the rendered building and its queries here.",
)
def demo(out: Path | None) -> None:
    """Map a synthetic building on the local stack, and ask it where photos and light readings were taken."""
    with TemporaryDirectory() as scratch:
        click.echo("Filming four walks through a synthetic building, and uploading them to a local stack.")
        sample = render_walked(out or Path(scratch))
        with started([sample.map], port=0, s3_port=0) as local:
            state = follow_build(local.cloud.stack, sample.map.name, BUILD_TIMEOUT)
            show_outcome(local.cloud.stack, state)
            if state.status != "ready":
                raise SystemExit(1)
            url = f"{local.url}/v1/buildings/{state.id}"
            _show_photos(url, sample)
            _show_route(url)
            _show_light(url, sample)
    click.echo("\nNow your own: film a walk through each floor, and run `ipos studio FOLDER`.")


def _show_photos(url: str, sample: Walked) -> None:
    _ask(url, None)  # loads the index
    groups = {
        "A new photo of each place (floors 2 and 3 look alike)": sorted(sample.queries.rglob("query_2.jpg")),
        "A room that is not in the map": sorted(sample.unmapped.rglob("*.jpg"))[:1],
    }
    for title, photos in groups.items():
        click.echo(f"\n{title}:")
        for photo in photos:
            answer = _ask(f"{url}/locate", photo.read_bytes(), "image/jpeg")
            taken = "/".join(photo.parts[-3:-1])
            click.echo(f'  {taken:<17} {answer["elapsed_ms"]:4.0f} ms  "{answer["speech"]}"')


def _show_route(url: str) -> None:
    route = _ask(f"{url}/route?{urlencode({'from': ROUTE[0], 'to': ROUTE[1]})}", None)
    click.echo(f"\nA route that the walks and their labels give:\n  {route['speech']}")
    for step in route["steps"]:
        click.echo(f"  {step['speech']}")


def _show_light(url: str, sample: Walked) -> None:
    click.echo("\nSimulated light readings:")
    for x, y in LIGHT_POINTS:
        fix = _ask(f"{url}/vlc/lab/locate", json.dumps({"rss": sample.light.reading(x, y)}).encode())
        found = "no match"
        if fix["status"] == "located":
            error = math.dist((x, y), (fix["x"], fix["y"]))
            found = f"({fix['x']:.2f}, {fix['y']:.2f}) m, {100 * error:.1f} cm off"
        click.echo(f"  at ({x:.2f}, {y:.2f}) m: {found}")


def _ask(url: str, body: bytes | None, content_type: str = "application/json") -> Any:
    try:
        with build_opener(ProxyHandler({})).open(Request(url, body, {"Content-Type": content_type})) as reply:
            return json.load(reply)
    except HTTPError as error:
        raise click.ClickException(f"{url} answered {error.code}: {error.read().decode()}") from error
