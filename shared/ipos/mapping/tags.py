"""The tags of files on disk, which are hashes of their content. Footage is hashed only once."""

import hashlib
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ipos.building.files import MEDIA, Kind, kind_of, version_of
from ipos.errors import naming
from ipos.mapping.parts import Source

MAX_HASHED_BYTES = 4 * 2**30  # past every limit on a file, which will be refused unread
TICK = 2  # seconds, on FAT; a file that is written again so soon may keep its version


class Tags:
    def __init__(self, path: Path | None = None) -> None:
        """`path` is where an earlier run may have saved them."""
        self._earlier: dict[str, str] = {}  # by each file's version and name
        self._current: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._earlier = json.loads(path.read_bytes()) if path else {}

    def of(self, paths: dict[str, Path]) -> dict[str, Source]:
        with ThreadPoolExecutor() as pool:
            return dict(zip(paths, pool.map(self._source, paths, paths.values()), strict=True))

    def save(self, path: Path) -> None:
        with suppress(OSError):  # They only save time.
            path.write_text(json.dumps(self._current), encoding="utf-8")

    def _source(self, name: str, path: Path) -> Source:
        with naming(path):
            facts, version = path.stat(), version_of(path)
            if (
                kind_of(name) is Kind.UNUSED
                or facts.st_size > MAX_HASHED_BYTES
                or not os.access(path, os.R_OK)
            ):
                unread = f"{name} {facts.st_size}".encode(errors="replace")
                return Source(hashlib.sha1(unread).hexdigest(), facts.st_size)
            is_settled = kind_of(name) in MEDIA and abs(time.time() - facts.st_mtime) > TICK
            tag = self._earlier.get(key := f"{version} {name}") or content_tag(path)
        if is_settled:
            self._current[key] = tag
        return Source(tag, facts.st_size)


def content_tag(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()
