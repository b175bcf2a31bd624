"""Names of places: when two spellings are one, and how they nest and sort."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches


def composed(name: str) -> str:
    """One spelling for accents: macOS decomposes them in file names, and keyboards do not."""
    return unicodedata.normalize("NFC", name)


def tidy(text: str) -> str:
    return composed(" ".join(text.split()))


def place_name(typed: str) -> str:
    return "/".join(filter(None, map(tidy, re.split(r"[/\\]", typed))))


def place_key(name: str) -> str:
    """What two spellings of one place share: case, accents' form, spacing and slashes do not count."""
    return place_name(name).casefold()


def folders_of(place: str) -> list[str]:
    """From the outermost folder to the place itself: "A/B" gives "A" and "A/B"."""
    parts = place.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def one_spelling(places: Iterable[str]) -> dict[str, str]:
    """For each of `places`, its name with every folder spelt as it was first spelt."""
    first: dict[str, str] = {}
    spelt = {}
    for place in places:
        name = ""
        for part in place.split("/"):
            path = f"{name}/{part}" if name else part
            name = first.setdefault(place_key(path), path)
        spelt[place] = name
    return spelt


def natural(name: str) -> list[int | str]:
    """Sorts "Floor 2" before "Floor 10", and a walk's numbered photos in walking order."""
    return [int(part) if n % 2 else part.casefold() for n, part in enumerate(re.split(r"([0-9]+)", name))]


def suggestion(word: str, known: Iterable[str]) -> str:
    """A question to end a message with, or nothing when no known word is close."""
    spellings = {other.casefold(): other for other in known}
    close = get_close_matches(word.casefold(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""
