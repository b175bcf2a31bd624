"""What an hour of hands-free guidance costs: simulated journeys, answered by the built query function."""

import argparse
import json
from collections import Counter
from statistics import mean
from urllib.parse import urlencode

from PIL import Image

from benchmarks import cost
from benchmarks.common import print_table
from benchmarks.deployment import deployed, walked_sample
from benchmarks.journeys import Journey, Phone, Service, as_frame
from benchmarks.sandbox import Sandbox
from benchmarks.visitor import Visitor
from ipos.guidance.messages import Guidance

HEADER_BYTES = 1000  # allowed for a request and its reply, beside the state
HOURLY_READS = 2 * 3600 // 15  # of the building's document and a key, by one instance


def over_http(query: Sandbox, tally: Counter[str]) -> Service:
    state = ""

    def service(visitor: Visitor, **options: object) -> Guidance:
        nonlocal state
        frame, asked = as_frame(Image.fromarray(visitor.view())), options | {"time": visitor.seconds}
        reply = query.ask("POST", f"/v1/buildings/b/track?{urlencode(asked, True)}", frame, state)
        moved = HEADER_BYTES + len(frame) + len(state) + len(json.dumps(reply))
        tally.update(frames=1, missed=reply["place"] is None, bytes=moved)
        state = reply["state"]
        return Guidance.model_validate(reply["guidance"])

    return service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=12, help="journeys")
    with deployed(parser) as (deployment, options), deployment.start("QueryFunction") as query:
        (sample, index), tally = walked_sample(), Counter()
        deployment.publish(index, "b")
        query.ask("GET", "/v1/buildings/b")
        with deployment.metered(query) as usage:
            for seed in range(options.count):
                journey = Phone(Journey.draw(sample.world, seed), over_http(query, tally)).run()
                tally.update(seconds=journey.visitor.seconds, sent=journey.frames)
    frames = usage["http_request"] = tally["frames"]
    del usage["s3_read"]  # They go by the clock.
    hour = cost.scaled(usage, 3600 / frames) + cost.Usage(s3_read=HOURLY_READS)
    figures = {
        "Frames": frames,
        "Not recognised": f"{tally['missed'] / frames:.0%}",
        "Processor time, mean (ms)": f"{1000 * mean(query.durations[1:]):.1f}",
        "An hour at one a second": f"${cost.dollars(hour):.4f}",
        "Its data (MB)": f"{3600 * tally['bytes'] / frames / 1e6:.0f}",
        "Frames a second that the app sent": f"{tally['sent'] / tally['seconds']:.2f}",
    }
    print_table(list(figures), [list(figures.values())])


if __name__ == "__main__":
    main()
