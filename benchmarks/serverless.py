"""Sizes, cold starts, warm times and costs of the built functions, on the tower and the Massey light room."""

import csv
import json
import shutil
from math import ceil
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks import cost
from benchmarks.common import argument_parser, print_table
from benchmarks.cost import Usage, dollars, scaled
from benchmarks.deployment import Deployment, deployed
from benchmarks.sandbox import drain_queues
from ipos.cloud import sync, transfer
from ipos.cloud.uploads import Uploads

COLD_STARTS = 5
WARM_REQUESTS = 100
METERED_BYTES = 512 * 1024  # API Gateway's unit of a request


def time_request(deployment: Deployment, function: str, target: str, bodies: list[bytes]) -> list[str]:
    """Cold is from starting the process to its first answer."""
    method, cold, cold_usage = "POST" if bodies[0] else "GET", [], Usage()
    bodies = [bodies[number * len(bodies) // WARM_REQUESTS] for number in range(WARM_REQUESTS)]
    for body in bodies[:: WARM_REQUESTS // COLD_STARTS]:
        with deployment.start(function) as running, deployment.metered(running) as usage:
            running.ask(method, target, body)
        cold += running.durations
        cold_usage += usage
    with deployment.start(function) as running:
        running.ask(method, target, bodies[0])
        with deployment.metered(running) as warm_usage:
            for body in bodies:
                running.ask(method, target, body)
    warm = quantiles(running.durations[1:], n=20)
    gateway = dollars(Usage(http_request=sum(ceil(max(1, len(body)) / METERED_BYTES) for body in bodies)))
    each = (dollars(warm_usage) / WARM_REQUESTS, dollars(cold_usage) / COLD_STARTS)
    return [
        f"{median(cold):.2f}",
        *(f"{1000 * seconds:.1f}" for seconds in (warm[9], warm[18])),
        *(f"${1000 * (own + gateway / WARM_REQUESTS):.4f}" for own in each),
    ]


def print_requests(deployment: Deployment, queries: Path, points: Path) -> None:
    photos = [path.read_bytes() for path in sorted(queries.glob("query*/**/*.jpg"))]
    rows = csv.DictReader(points.read_text().splitlines())
    readings = [{"rss": {led: float(row[led]) for led in row if led not in {"x", "y"}}} for row in rows]
    building, light = "/v1/buildings/b", "/v1/buildings/b/vlc/lab/locate"
    requests = {
        "Photo": ("QueryFunction", f"{building}/locate", photos),
        "Describe a building": ("QueryFunction", building, [b""]),
        "Light fix": ("VlcFunction", light, [json.dumps(each).encode() for each in readings]),
        "1,000 light fixes in one batch": ("VlcFunction", light, [json.dumps(readings[:1000]).encode()]),
    }
    header = ["Request", "Cold (s)", "Warm, median (ms)", "Warm, 95% (ms)", "1,000 warm", "1,000 cold"]
    print_table(header, ([name, *time_request(deployment, *each)] for name, each in requests.items()))


def index_building(deployment: Deployment, folder: Path) -> dict[str, Usage]:
    """What that uses, and what the building then uses in an idle month."""
    cloud, stack = deployment.cloud, deployment.cloud.stack
    plan = sync.plan_upload(sync.read_folder(folder, "b"), Uploads.list(stack.uploads, "b"))
    with deployment.start("IndexFunction") as indexer:
        with deployment.metered(indexer) as indexing:
            transfer.upload(plan)
            photos = drain_queues(cloud, indexer, "b").photos
        # Not seen by moto's server: S3's event for each upload, and Lambda receiving and deleting each batch.
        indexing["sqs"] += len(plan.files) + 2 * len(indexer.durations)
        for _ in range(2):  # The first also tidies up after the build.
            with deployment.metered(indexer) as review:
                indexer.invoke({"detail-type": "Scheduled Event"})
                drain_queues(cloud, indexer, "b")
    stored = sum(entry.size for bucket in (stack.uploads, stack.index) for _, entry in bucket.scan(""))
    return {
        "1,000 photos uploaded and indexed": scaled(indexing, 1000 / photos),
        "A month of hourly reviews": scaled(review, cost.HOURS),
        f"A month of storage ({stored / 1e6:.0f} MB)": Usage(stored_gb_month=stored / cost.GB),
    }


def main() -> None:
    with deployed(argument_parser(__doc__)) as (deployment, options), TemporaryDirectory() as scratch:
        template, size = deployment.cloud.template, deployment.artefacts.unzipped_bytes
        print_table(["Function", "MB"], ([name, f"{size(name) / 1e6:.1f}"] for name in template.functions()))
        tower, light = options.datasets / "photos/tower", options.datasets / "light/massey"
        folder = shutil.copytree(tower / "map", Path(scratch, "b"))
        shutil.copytree(light, folder / "vlc/lab", ignore=shutil.ignore_patterns("points*"))
        (folder / "building.yaml").write_text("public: true")
        uses = index_building(deployment, folder) | cost.standing_charges(template)
        print_table(["Use", "Cost"], ([name, f"${dollars(usage):.3f}"] for name, usage in uses.items()))
        print_requests(deployment, tower, light / "points.csv")


if __name__ == "__main__":
    main()
