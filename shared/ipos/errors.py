"""Faults that a user can put right. Each message names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, argument or request that cannot be used."""


class TooLarge(InputError):
    """Input past a stated limit."""


class NotFound(InputError):
    """A building, place, room or route that does not exist."""


class NotReady(InputError):
    """The building exists, but what was asked for is not indexed."""


class Unfinished(NotReady):
    """A part that is built after the rest of the index."""


class NeedsKey(InputError):
    """Input that only a caller with an access key may send."""


class DamagedFile(InputError):
    """A stored index or feature file that is cut short or is not ours."""


class SetupError(RuntimeError):
    """iPoS itself lacks something, such as its model. No input is at fault."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the name of the input before the cause of any fault in reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
