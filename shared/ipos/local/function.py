"""A Lambda function as a pool of worker processes, each with one event at a time and a /tmp of its own."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Timer
from typing import Any

from ipos.local.loopback import HOST
from ipos.local.template import PROJECT


class FunctionError(Exception):
    """The handler raised, died or ran out of time."""


class Worker:
    def __init__(self, handler: str, environment: Mapping[str, str], log: Path) -> None:
        self._scratch = TemporaryDirectory(prefix="ipos-worker-")
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "ipos.local.runtime", handler],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env={**environment, "TMPDIR": self._scratch.name},
                start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers.
            )

    def ask(self, event: Any, timeout: float) -> bytes:
        """The reply, which is empty if the worker died."""
        assert self.process.stdin and self.process.stdout
        deadline = Timer(timeout, self.process.kill)
        deadline.start()
        try:
            self.process.stdin.write(json.dumps(event).encode() + b"\n")
            self.process.stdin.flush()
            return self.process.stdout.readline()
        except (OSError, ValueError):  # The pipe is broken, or `stop` has closed it.
            return b""
        finally:
            deadline.cancel()

    def stop(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:  # closes the pipes and waits
            pass
        self._scratch.cleanup()


class Function:
    def __init__(self, properties: dict[str, Any], environment: Mapping[str, str], log: Path) -> None:
        self.properties, self._log = properties, log
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        # What a deployment supplies through the bucket is installed here.
        given = {name: value for name, value in environment.items() if name != "IPOS_SUPPLIES"}
        path = [str(PROJECT / properties["CodeUri"]), given.get("PYTHONPATH"), inherited.get("PYTHONPATH")]
        self._environment = {
            **inherited,
            **given,
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(properties["MemorySize"]),
            "no_proxy": ",".join(
                filter(None, [inherited.get("no_proxy") or inherited.get("NO_PROXY"), HOST])
            ),
        }
        self.busy: set[Worker] = set()
        self._idle: list[Worker] = []
        self._lock, self._stopped = Lock(), False

    def invoke(self, event: Any) -> Any:
        worker = self._take()
        reply = worker.ask(event, self.properties["Timeout"])
        alive = reply.endswith(b"\n")
        with self._lock:
            self.busy.discard(worker)
            if alive:
                self._idle.append(worker)
        if not alive:
            worker.stop()
            last_line = self._log.read_bytes().rstrip().rpartition(b"\n")[2][:300].decode(errors="replace")
            raise self._failure(f"a worker died or timed out, and the log ends: {last_line}")
        answer = json.loads(reply)
        if "error" in answer:
            raise self._failure(answer["error"])
        return answer["result"]

    def warm(self) -> None:
        """Start a worker now, so that the first event does not wait for its imports."""
        with self._lock:
            self._idle.append(self._start())

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            workers = [*self.busy, *self._idle]
        for worker in workers:
            worker.stop()

    def _failure(self, cause: str) -> FunctionError:
        if not self._stopped:
            logging.getLogger(__name__).error("%s: %s", self.properties["CodeUri"], cause)
        return FunctionError(cause)

    def _take(self) -> Worker:
        with self._lock:
            if self._stopped:
                raise FunctionError("the stack is stopping")
            worker = self._idle.pop() if self._idle else self._start()
            self.busy.add(worker)
            return worker

    def _start(self) -> Worker:
        return Worker(self.properties["Handler"], self._environment, self._log)
