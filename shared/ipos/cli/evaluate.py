"""`ipos evaluate`."""

from pathlib import Path

import click

from ipos import evaluation
from ipos.cli.locate import photo_method
from ipos.cli.output import say
from ipos.cli.thesis_options import query_options
from ipos.evaluation import NO_MATCH, Metrics
from ipos.index import Index
from ipos.methods import PhotoMethod
from ipos.photos.thesis.options import QueryOptions

FOLDER = click.Path(path_type=Path)


@click.command()
@click.argument("index", type=FOLDER)
@click.argument("queries", type=FOLDER)
@click.option("--unmapped", type=FOLDER, help="Photos of places that are not in the map.")
@photo_method
@click.option("--together", type=click.IntRange(1, 4), default=1, help="Photos of a place in each query.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object, with rates from 0 to 1.")
@query_options
def evaluate(
    index: Path,
    queries: Path,
    unmapped: Path | None,
    method: PhotoMethod,
    together: int,
    as_json: bool,
    query_options: QueryOptions,
) -> None:
    """Measure an INDEX on QUERIES, which holds a folder of photos for each place."""
    options = None if query_options == QueryOptions() else query_options
    metrics = evaluation.evaluate(Index.open(index), queries, unmapped, method, together, options)
    for line in [metrics.model_dump_json()] if as_json else [*_rates(metrics), "", *_confusion(metrics)]:
        say(line)


def _rates(metrics: Metrics) -> list[str]:
    lines = [f"{metrics.method}: {metrics.queries} queries of mapped places, {metrics.unmapped} unmapped"]
    for name, field in type(metrics).model_fields.items():
        if field.description:
            rate = getattr(metrics, name)
            lines.append(f"{name:4}{'-' if rate is None else format(rate, '.1%'):>7}  {field.description}")
    return [*lines, f"Latency: median {metrics.median_ms:.0f} ms, 95th percentile {metrics.p95_ms:.0f} ms"]


def _confusion(metrics: Metrics) -> list[str]:
    """A row for each true place and a numbered column for each answer."""
    answers = {answer for row in metrics.confusion.values() for answer in row}
    names = [*metrics.confusion, *sorted(answers - {*metrics.confusion, NO_MATCH})]
    width = max(map(len, names))
    lines = [f"{'Confusion':{width + 4}}" + "".join(f"{n:5}" for n in range(1, len(names) + 1)) + "  none"]
    for number, name in enumerate(names, 1):
        row = metrics.confusion.get(name, {})
        cells = "".join(f"{row.get(answer, '.'):>5}" for answer in names)
        lines.append(f"{number:3} {name:{width}}{cells}{row.get(NO_MATCH, '.'):>6}")
    return lines
