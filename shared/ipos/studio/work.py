"""Long work, done beside the pages, which ask how far it has come."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from ipos.errors import InputError, SetupError

Progress = Callable[[str, float | None], None]  # what is being done, and what share of it if that is known
EXPECTED = (InputError, SetupError, OSError)


class Stopped(Exception):
    """The studio is closing."""


class Activity:
    def __init__(self) -> None:
        self.steps: dict[object, tuple[str, float | None]] = {}  # each task's last progress
        self.finished = 0  # Pages look again when this changes.
        self.closing = Event()
        self._threads: list[Thread] = []

    @contextmanager
    def task(self, doing: str) -> Iterator[Progress]:
        def progress(doing: str, share: float | None) -> None:
            if self.closing.is_set():
                raise Stopped
            self.steps[progress] = doing, share

        try:
            progress(doing, None)
            yield progress
        finally:
            self.steps.pop(progress, None)
            self.finished += 1

    def start(self, work: Callable[[], object]) -> None:
        def run() -> None:
            with suppress(Stopped):
                work()

        self._threads = [*filter(Thread.is_alive, self._threads), Thread(target=run, daemon=True)]
        self._threads[-1].start()

    def close(self) -> None:
        """Native code that is still running when Python ends would crash it."""
        self.closing.set()
        for thread in self._threads:
            thread.join()


def cause_of(error: Exception) -> str:
    """For the page. A fault of our own also goes to the terminal, whole."""
    if isinstance(error, Stopped):
        raise error
    if not isinstance(error, EXPECTED):
        logging.getLogger(__name__).error("The studio failed", exc_info=error)
        return f"The studio failed ({type(error).__name__}); its terminal has the details."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
