"""What the serverless benchmarks run on: the built functions and moto, with their use metered."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cost
from benchmarks.artefacts import Artefacts, Runtime, find_runtime_python
from benchmarks.common import cache_folder
from benchmarks.sandbox import Sandbox, sandbox
from ipos.cloud import layout
from ipos.cloud.state import Published, State
from ipos.index import MANIFEST, SIGNATURE, Index
from ipos.local.cloud import LocalCloud, Middleware, local_cloud
from ipos.mapping.folder import index_folder
from ipos.sample.walked import Walked, plan_walked, render_walked


@dataclass(frozen=True)
class Deployment:
    artefacts: Artefacts
    runtime: Runtime
    cloud: LocalCloud
    calls: Counter[str]  # to AWS, by `price_class`

    def start(self, function: str, **overrides: str) -> AbstractContextManager[Sandbox]:
        return sandbox(self.artefacts, self.runtime, self.cloud, function, **overrides)

    @contextmanager
    def metered(self, running: Sandbox) -> Iterator[cost.Usage]:
        """Yields a Usage that is filled in at the end."""
        usage, calls = cost.Usage(), self.calls.copy()
        done, logged = len(running.durations), running.log.stat().st_size
        yield usage
        durations, logged = running.durations[done:], running.log.stat().st_size - logged
        usage += cost.running(running.properties, sum(durations), len(durations), logged)
        usage += self.calls - calls

    def publish(
        self, index: Path, building: str, version: str = "1", whole: bool = True, **fields: object
    ) -> None:
        """Serve what `ipos index` wrote. A building that is never opened needs only its signature."""
        bucket, parts = self.cloud.stack.index, {}
        for number, (name, part) in enumerate(Index.open(index).parts.items()):
            sizes = {file: (index / file).stat().st_size for file in (MANIFEST, *part.files)}
            own, photos = f"{version}-{number}", part.facts.get("photos", 0)
            parts[name] = Published(
                version=own, format=part.format, at=datetime.now(UTC), files=sizes, photos=photos
            )
            for file in sizes if whole else sizes.keys() & {SIGNATURE}:
                bucket.upload(layout.file_key(building, own, file), index / file)
        state = State(id=building, public=True, status="ready", parts=parts, **fields)
        bucket.write(layout.building_key(building), state.model_dump_json().encode())


@contextmanager
def deployed(parser: argparse.ArgumentParser) -> Iterator[tuple[Deployment, argparse.Namespace]]:
    parser.add_argument("--build", type=Path, help="the output of an earlier `sam build`, to save building")
    options, calls = parser.parse_args(), Counter()
    python = find_runtime_python() or sys.exit("running the artefacts needs python3.13")
    with TemporaryDirectory() as scratch, local_cloud(middleware=_counting(calls)) as cloud:
        built = (
            Artefacts(options.build.resolve()) if options.build else Artefacts.build(Path(scratch, "build"))
        )
        deployment = Deployment(built, Runtime.install(python, Path(scratch, "runtime")), cloud, calls)
        with deployment.start("SupplyFunction") as supplier:
            supplier.invoke({})
        yield deployment, options


def walked_sample() -> tuple[Walked, Path]:
    """The synthetic building and its index, which are made once."""
    folder = cache_folder() / "walked"
    if not (folder / "index" / MANIFEST).exists():
        index_folder(render_walked(folder / "sample").map, folder / "index")
    return plan_walked(folder / "sample"), folder / "index"


def _counting(calls: Counter[str]) -> Middleware:
    def middleware(moto):
        def counted(environ, start_response):
            calls[price_class(environ)] += 1
            return moto(environ, start_response)

        return counted

    return middleware


def price_class(environ: dict) -> str:
    """S3 charges for a listing as for a write, and nothing for a deletion."""
    if "HTTP_X_AMZ_TARGET" in environ:
        return "sqs"
    if environ["REQUEST_METHOD"] == "PUT" or "list-type" in environ["QUERY_STRING"]:
        return "s3_write"
    return "s3_read" if environ["REQUEST_METHOD"] in {"GET", "HEAD"} else "free"
