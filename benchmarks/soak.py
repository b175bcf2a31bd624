"""Many copies of the synthetic building: mixed requests over more than a cache holds, then cold starts."""

import argparse
import json
import random
import re
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.deployment import Deployment, deployed, walked_sample
from benchmarks.sandbox import Sandbox, http_event
from ipos.building.settings import Position
from ipos.cloud import digests, layout

BUILDINGS, MANY = 8, 1000  # a degree of latitude apart; the rest are never opened
CACHE_MB = "200"  # about half of them
REPUBLISH_EVERY = 200  # requests
ROWS = 3


class Soak:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment, (sample, self.index) = deployment, walked_sample()
        self.photos = [path.read_bytes() for path in sorted(sample.queries.rglob("*.jpg"))]
        self.reading = {"rss": sample.light.reading(2, 3)}
        self.random, self.versions, self.requests = random.Random(0), count(), 0
        for number in range(BUILDINGS):
            self.republish(number)

    def republish(self, number: int) -> None:
        """The old version goes at once, so functions that still remember it must recover."""
        bucket, folder = self.deployment.cloud.stack.index, layout.folder(layout.INDEXES, f"b{number}")
        old, version = [folder + name for name in bucket.entries(folder)], str(next(self.versions))
        self.deployment.publish(self.index, f"b{number}", version, position=Position(lat=number, lon=0))
        bucket.delete(old)

    def step(self, query: Sandbox, vlc: Sandbox) -> None:
        number, photo = self.random.randrange(BUILDINGS), self.random.choice(self.photos)
        building = f"/v1/buildings/b{number}"
        mix = [  # how often, the status, and the request
            (5, 200, "POST", f"{building}/locate", photo),
            (8, 200, "POST", f"{building}/track?to=toilet", photo),
            (1, 200, "POST", f"{building}/locate?method=bow-h-pv", photo),
            (2, 200, "POST", f"/v1/locate?lat={number}&lon=0", photo),
            (1, 200, "POST", "/v1/locate", photo),
            (2, 200, "GET", building),
            (1, 200, "GET", "/v1/buildings"),
            (1, 200, "GET", f"{building}/route?from=Floor+1/Lobby&to=Floor+2/Library"),
            (1, 422, "POST", f"{building}/locate", photo[:100]),
            (4, 200, "POST", f"{building}/vlc/lab/locate", json.dumps(self.reading).encode()),
            (1, 200, "POST", f"{building}/vlc/lab/locate", json.dumps([self.reading] * 100).encode()),
        ]
        ((_, status, *request),) = self.random.choices(mix, [often for often, *_ in mix])
        reply = (vlc if "/vlc/" in request[1] else query).invoke(http_event(*request))
        assert reply["statusCode"] == status, (request[:2], reply)
        self.requests += 1
        if self.requests % REPUBLISH_EVERY == 0:
            self.republish(number)

    def footprints(self, minutes: float) -> Iterator[list[int]]:
        """The requests so far, and the most that the functions held during each part of the time."""
        start = self.deployment.start
        with start("QueryFunction", IPOS_CACHE_MB=CACHE_MB) as query, start("VlcFunction") as vlc:
            for _ in range(ROWS):
                end, samples = time.monotonic() + 60 * minutes / ROWS, []
                while time.monotonic() < end:
                    self.step(query, vlc)
                    samples.append([*footprint(query), footprint(vlc)[0]])
                yield [self.requests, *map(max, zip(*samples, strict=True))]

    def among_many(self) -> Iterator[list[object]]:
        deployment = self.deployment
        for number in range(BUILDINGS, MANY):
            deployment.publish(self.index, f"c{number}", whole=False, position=Position(lat=-1, lon=0))
        digests.refresh(deployment.cloud.stack.index)
        for method, target in (
            ("GET", "/v1/buildings"),
            ("POST", "/v1/locate?lat=0&lon=0"),
            ("POST", "/v1/locate"),
        ):
            with deployment.start("QueryFunction") as query:
                with deployment.metered(query) as cold:
                    query.ask(method, target, self.photos[0])
                for _ in range(5):
                    query.ask(method, target, self.photos[0])
            first, *warm = query.durations
            yield [target, cold["s3_read"] + cold["s3_write"], f"{first:.2f}", f"{1000 * min(warm):.0f}"]


def footprint(function: Sandbox) -> tuple[int, int, int]:
    """Resident megabytes, megabytes in /tmp, and open files. Linux only."""
    process = Path("/proc", str(function.pid))
    resident = 1024 * int(re.findall(r"VmRSS:\s*(\d+)", (process / "status").read_text())[0])
    stored = sum(path.stat().st_size for path in function.tmp.rglob("*") if path.is_file())
    return round(resident / 1e6), round(stored / 1e6), len(list((process / "fd").iterdir()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2)
    with deployed(parser) as (deployment, options):
        soak = Soak(deployment)
        header = ["Requests", "Query (MB)", "Its /tmp (MB)", "Its open files", "VLC (MB)"]
        print_table(header, soak.footprints(options.minutes))
        print_table([f"{MANY:,} buildings", "S3 calls, cold", "Cold (s)", "Warm (ms)"], soak.among_many())


if __name__ == "__main__":
    main()
