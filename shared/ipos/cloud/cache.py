"""Published parts, downloaded a file at a time and kept on disk and in memory within one bound."""

import gc
import shutil
import tempfile
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ipos.cloud import digests, layout
from ipos.cloud.bucket import Bucket, in_parallel
from ipos.cloud.state import Published, State
from ipos.index import MANIFEST, Index, Manifest, Part, is_readable, read_table

MAX_OPEN = 64  # indexes; each mapped file holds a file descriptor, and Lambda allows 1,024


def use_empty_scratch() -> Path:
    """Lambda keeps /tmp when it restarts a process, so what dead workers left there would fill the disk."""
    folder = Path(tempfile.gettempdir(), "ipos")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tempfile.tempdir = str(folder)
    return folder


class File(NamedTuple):
    building: str
    version: str
    name: str
    size: int  # bytes

    @classmethod
    def of(cls, building: str, part: Published, name: str) -> "File":
        return cls(building, part.version, name, part.files[name])

    @property
    def key(self) -> str:
        return layout.file_key(self.building, self.version, self.name)


class IndexCache:
    """Files are memory-mapped, so `limit` bytes bounds both. Only one index that is larger can exceed it."""

    def __init__(self, bucket: Bucket, folder: Path, limit: int) -> None:
        self._bucket, self._folder, self._limit = bucket, folder, limit
        self._files: OrderedDict[File, Path] = OrderedDict()  # least recently used first
        self._open: OrderedDict[str, tuple[Mapping[str, Published], Index]] = OrderedDict()  # by building

    def open(self, building: str, parts: Mapping[str, Published]) -> Index:
        files = {File.of(building, part, name) for part in parts.values() for name in part.files}
        for file in [file for file in self._files if file.building == building and file not in files]:
            self._evict(file)
        # Checked at every use: reading a mapped file that has been cut short kills the process.
        self.fetch([file for file in files if file in self._files or file.name == MANIFEST])
        if building not in self._open or self._open[building][0] != parts:
            named = {file.name: file for file in files}
            table = _table(building, parts, lambda file: self._files[file].read_bytes())
            self._open[building] = parts, Index(table, lambda name: self.fetch([named[name]])[0])
        self._open.move_to_end(building)
        if len(self._open) > MAX_OPEN:
            self._close(next(iter(self._open)))
        return self._open[building][1]

    def fetch(self, files: Sequence[File], digest: str | None = None) -> list[Path]:
        """Their local paths, which last until the next call. `digest` may hold copies of them."""
        missing = [file for file in files if not self._is_intact(file)]
        for file in missing:
            if file in self._files:
                self._evict(file)
        for file in files:
            self._files[file] = self._folder / "+".join((*file[:2], *file.name.split("/")))
            self._files.move_to_end(file)
        if missing:
            self._make_room(keep={file.building for file in files})
            self._folder.mkdir(parents=True, exist_ok=True)
            paths = {file.key: self._files[file] for file in missing}
            size = sum(file.size for file in missing)
            for key, data in digests.members(self._bucket, digest, list(paths), size) if digest else ():
                paths.pop(key).write_bytes(data)
            in_parallel(lambda key: self._bucket.download(key, paths[key]), paths)
        return [self._files[file] for file in files]

    def clear(self) -> None:
        self._files.clear()
        for building in list(self._open):
            self._close(building)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _is_intact(self, file: File) -> bool:
        path = self._files.get(file)
        return path is not None and path.is_file() and path.stat().st_size == file.size

    def _make_room(self, keep: set[str]) -> None:
        excess = sum(file.size for file in self._files) - self._limit
        for file in [file for file in self._files if file.building not in keep]:
            if excess <= 0:
                break
            self._evict(file)
            excess -= file.size

    def _evict(self, file: File) -> None:
        self._close(file.building)
        self._files.pop(file).unlink(missing_ok=True)

    def _close(self, building: str) -> None:
        """A deleted file keeps its space while it is mapped, and an index is in reference cycles."""
        if self._open.pop(building, None):
            gc.collect()


def readable(state: State, names: Iterable[str] | None = None) -> dict[str, Published]:
    """The published parts of these names, or all, as far as this release can read them."""
    parts = {name: state.parts[name] for name in names or state.parts if name in state.parts}
    return {name: part for name, part in parts.items() if is_readable(name, part.format)}


def read_manifest(bucket: Bucket, state: State, names: Iterable[str] | None = None) -> Manifest:
    """What the parts say, without their files. Raises Changed if one has just been replaced."""
    return Index(
        _table(state.id, readable(state, names), lambda file: bucket.read(file.key)[0]), Path
    ).manifest


def _table(building: str, parts: Mapping[str, Published], read: Callable[[File], bytes]) -> dict[str, Part]:
    manifests = {name: File.of(building, part, MANIFEST) for name, part in parts.items()}
    tables = {file: read_table(read(file)) for file in set(manifests.values())}
    return {name: tables[file][name] for name, file in manifests.items()}
