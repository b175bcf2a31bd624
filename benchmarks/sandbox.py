"""One built function under awslambdaric, with only its own layers, driven over a loopback Runtime API."""

import ctypes
import json
import os
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from werkzeug.wrappers import Request, Response

from benchmarks.artefacts import Artefacts, Runtime
from ipos.cloud.state import State, existing_building
from ipos.local import gateway
from ipos.local.cloud import MOTO_LOCK, LocalCloud, backend
from ipos.local.loopback import serving
from ipos.local.queues import POLL_SECONDS, deliver
from ipos.local.template import events_of

TIMEOUT = 120  # seconds


@dataclass(frozen=True)
class RuntimeApi:
    events: Queue[Any] = field(default_factory=Queue)
    replies: Queue[tuple[str, bytes]] = field(default_factory=Queue)  # "response" or "error", and the payload

    @Request.application
    def __call__(self, request: Request) -> Response:
        if request.method == "POST":
            self.replies.put((request.path.rpartition("/")[2], request.get_data()))
            return Response(status=202)
        event = json.dumps(self.events.get())
        headers = {
            "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(round(1000 * (time.time() + TIMEOUT))),
            "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:123456789012:function:ipos",
        }
        return Response(event, headers=headers, content_type="application/json")


@dataclass(frozen=True)
class Sandbox:
    properties: dict[str, Any]  # the function's, in the template
    api: RuntimeApi
    pid: int
    tmp: Path  # the function's /tmp
    log: Path
    durations: list[float] = field(default_factory=list)  # processor seconds; the first includes starting up

    def invoke(self, event: Any) -> Any:
        self.api.events.put(event)
        try:
            outcome, payload = self.api.replies.get(timeout=TIMEOUT)
        except Empty:
            raise RuntimeError(f"the function did not answer:\n{self.log.read_text()}") from None
        self.durations.append(_processor_seconds(self.pid) - sum(self.durations))
        if outcome != "response":
            raise RuntimeError(f"the function failed: {payload.decode()}")
        return json.loads(payload)

    def ask(self, method: str, target: str, body: bytes = b"", state: str = "") -> Any:
        """The JSON that an HTTP request is answered with. Raises unless the status is 200."""
        reply = self.invoke(http_event(method, target, body) | {"headers": {"track-state": state}})
        if reply["statusCode"] != 200:
            raise RuntimeError(f"{method} {target}: {reply['body']}")
        return json.loads(reply["body"])


def http_event(method: str, target: str, body: bytes = b"") -> dict[str, Any]:
    return gateway.http_event(Request.from_values(target, method=method), body)


@contextmanager
def sandbox(
    artefacts: Artefacts, runtime: Runtime, cloud: LocalCloud, function: str, **overrides: str
) -> Iterator[Sandbox]:
    """Starts the process, as a cold start does. `overrides` replace variables of the template."""
    (code, *layers), api = artefacts.folders(function), RuntimeApi()
    properties = cloud.template.functions()[function]
    with tempfile.TemporaryDirectory() as scratch, serving(api, 0) as url:
        tmp, log = Path(scratch, "tmp"), Path(scratch, "log")
        tmp.mkdir()
        environment = {
            **{name: _in_layers(value, layers) for name, value in cloud.environment(function).items()},
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(properties["MemorySize"]),
            "AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://"),
            "PYTHONDONTWRITEBYTECODE": "1",  # /opt and /var/task are read-only
            "PYTHONPATH": os.pathsep.join([*(f"{layer}/python" for layer in layers), str(runtime.packages)]),
            "TMPDIR": str(tmp),
            "IPOS_SUPPLIES": "".join(f"supplies/{name}/" for name in cloud.stack.index.folders("supplies/")),
            **overrides,
        }
        command = [runtime.python, "-S", "-m", "awslambdaric", "app.lambda_handler"]  # -S: no site-packages
        with log.open("wb") as output:
            process = subprocess.Popen(command, cwd=code, env=environment, stdout=output, stderr=output)
        try:
            yield Sandbox(properties, api, process.pid, tmp, log)
        finally:
            process.kill()
            process.wait()
            api.events.put(None)  # Ends the request that was waiting for an event.


def drain_queues(cloud: LocalCloud, indexer: Sandbox, building: str) -> State:
    """Feeds the template's queues to the one index function until no message is left in any."""
    sources = events_of(cloud.template.functions()["IndexFunction"], "SQS")
    while any(map(holds_messages, sources)):
        if not any(deliver(source, indexer.invoke) for source in sources):
            time.sleep(POLL_SECONDS)
    return existing_building(cloud.stack.index, building)


def holds_messages(source: dict[str, Any]) -> bool:
    with MOTO_LOCK:
        queue = backend("sqs").get_queue(source["Queue"].rpartition(":")[2])
        return bool(queue.approximate_number_of_messages + queue.approximate_number_of_messages_delayed)


def _processor_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def _in_layers(value: str, layers: list[Path]) -> str:
    """Lambda unpacks every layer into /opt."""
    if not value.startswith("/opt/"):
        return value
    (path,) = (path for layer in layers if (path := layer / value.removeprefix("/opt/")).exists())
    return str(path)
