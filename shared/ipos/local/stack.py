"""The whole stack, running: moto, the functions, their queues and the HTTP API."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

from ipos.local.cloud import LocalCloud
from ipos.local.function import Function
from ipos.local.gateway import Gateway
from ipos.local.loopback import serving
from ipos.local.queues import pump
from ipos.local.template import events_of

ENVIRONMENT = {"IPOS_REFRESH_SECONDS": "0.5"}  # Reads are neither billed nor far away.


@dataclass(frozen=True)
class LocalStack:
    cloud: LocalCloud
    functions: dict[str, Function]  # by logical id
    url: str
    log: Path


@contextmanager
def local_stack(
    cloud: LocalCloud, log: Path, port: int = 0, environment: Mapping[str, str] | None = None
) -> Iterator[LocalStack]:
    """The functions append to `log`. `environment` overrides the template's."""
    overrides = {**ENVIRONMENT, **(environment or {})}
    functions = {
        name: Function(properties, cloud.environment(name) | overrides, log)
        for name, properties in cloud.template.functions().items()
        if name != "SupplyFunction"
    }
    stop = Event()
    with ExitStack() as cleanup:  # Undone from the bottom up.
        for function in functions.values():
            for source in events_of(function.properties, "SQS"):
                for _ in range(source["ScalingConfig"]["MaximumConcurrency"]):
                    thread = Thread(target=pump, args=(source, function.invoke, stop), daemon=True)
                    thread.start()
                    cleanup.callback(thread.join)
            cleanup.callback(function.stop)
            cleanup.callback(stop.set)
        yield LocalStack(cloud, functions, cleanup.enter_context(serving(Gateway(functions), port)), log)
