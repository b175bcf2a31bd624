"""Changing an index folder so that a fault or a full disk leaves the index that was there."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from ipos import arrays
from ipos.errors import InputError
from ipos.index import MANIFEST, Index, Part, Table, is_readable, read_table

DRAFT = ".draft"  # inside the index folder, so that finishing takes only renames, and no space
RECORDS = ".records"  # the features of each photo and video, so that only new ones are extracted again
_OUR_FILE = re.compile(r"((light|private)/)?\w+\.(arrays|html|json)")


class Draft:
    def __init__(self, folder: Path) -> None:
        self._folder, self.records = folder, folder / RECORDS
        self._old = _parts_in(folder)
        self.parts = {name: part for name, part in self._old.items() if is_readable(name, part.format)}
        self._new: dict[str, Path] = {}  # where each file lies that is not yet in its place

    def index(self) -> Index:
        return Index(self.parts, self._path)

    def has(self, name: str, fingerprint: str) -> bool:
        part = self.parts.get(name)
        return bool(part and part.fingerprint == fingerprint and all(map(self._is_whole, part.files)))

    def scratch(self) -> Path:
        return Path(mkdtemp(dir=self._folder / DRAFT))

    def add(self, name: str, part: Part, folder: Path) -> None:
        self.parts[name] = part
        self._new |= {file: folder / file for file in part.files}

    def keep_only(self, names: Collection[str]) -> None:
        self.parts = {name: part for name, part in self.parts.items() if name in names}

    def commit(self, records: Collection[str]) -> None:
        """The manifest goes first and comes back last, so that half an index never opens."""
        table = self.scratch() / MANIFEST
        table.write_text(Table(parts=self.parts).model_dump_json(), encoding="utf-8")
        for file in self._new:
            (self._folder / file).parent.mkdir(exist_ok=True)
        if self._new:
            (self._folder / MANIFEST).unlink(missing_ok=True)
        for file, path in (self._new | {MANIFEST: table}).items():
            path.replace(self._folder / file)
        self._new = {}
        for file in _files_of(self._old) - _files_of(self.parts):
            (self._folder / file).unlink(missing_ok=True)
        for path in self.records.glob("*/*"):
            if path.relative_to(self.records).as_posix() not in records:
                path.unlink()

    def _path(self, file: str) -> Path:
        return self._new.get(file, self._folder / file)

    def _is_whole(self, file: str) -> bool:
        try:
            return self._path(file).is_file() and (
                not file.endswith(".arrays") or bool(arrays.load(self._path(file)))
            )
        except InputError:
            return False


@contextmanager
def drafting(folder: Path) -> Iterator[Draft]:
    draft = Draft(folder)
    shutil.rmtree(folder / DRAFT, ignore_errors=True)  # A killed run leaves one.
    (folder / DRAFT).mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(folder / DRAFT)
        with suppress(OSError):
            folder.rmdir()  # if nothing came of it


def _parts_in(folder: Path) -> dict[str, Part]:
    """Refuses a folder that holds anything but an index, since its files might be overwritten."""
    if not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir()):
        return {}
    with suppress(InputError, FileNotFoundError):
        parts = read_table((folder / MANIFEST).read_bytes())
        if all(map(_OUR_FILE.fullmatch, _files_of(parts))):
            return parts
    if (folder / RECORDS).is_dir():  # Ours all the same, with a manifest that is damaged or newer.
        return {}
    raise InputError(f"{folder}: holds other files; choose a new or empty folder")


def _files_of(parts: dict[str, Part]) -> set[str]:
    return {file for part in parts.values() for file in part.files}
