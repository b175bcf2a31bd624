"""Indexes a folder on disk, with the steps that the index function takes."""

import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

from ipos.building.files import MEDIA, Kind, kind_of, list_folder
from ipos.errors import InputError, naming
from ipos.index import Manifest
from ipos.mapping import photos
from ipos.mapping.draft import RECORDS, Draft, drafting
from ipos.mapping.parts import LATE, Job, Sources, build_part, record_name
from ipos.mapping.records import write_record, write_rejection
from ipos.mapping.tags import Tags, content_tag
from ipos.photos.model import session
from ipos.photos.thesis.options import BowOptions
from ipos.tables import MAX_BYTES as MAX_TABLE_BYTES

TAGS = "tags.json"  # among the records
EDITED = {Kind.SETTINGS, Kind.POSITIONS, Kind.LABELS}
VARIANTS = ("poses", "thesis")

Progress = Callable[[str, float, float], object]  # what is being done, how much of it so far, and in all


def index_folder(
    folder: str | Path,
    out: str | Path,
    bow: BowOptions | None = None,
    *,
    variants: bool = True,
    progress: Progress = lambda doing, done, total: None,
) -> Manifest:
    """Builds the index of a building's `folder` in `out`, or brings the index there up to date.

    Without `variants` it has no thesis index and no poses. A part that fails stays as it was, and InputError
    names the cause once the others are in place.
    """
    folder, out, bow = Path(folder), Path(out), bow or BowOptions()
    if out.resolve().is_relative_to(folder.resolve()):
        inside = (out.resolve() / "file").relative_to(folder.resolve())
        if kind_of(inside.as_posix()) is not Kind.CLUTTER:
            raise InputError(f"{out}: choose a folder outside the building's own")
    originals = list_folder(folder)
    with drafting(out) as draft:
        originals |= _snapshot(originals, draft.scratch())
        tags = Tags(draft.records / TAGS)
        sources = read_sources(folder.resolve().name, originals, tags)
        parts = [part for part in sources.parts if variants or part not in VARIANTS]
        faults = _Build(sources, originals, draft, bow, progress).run(parts)
        if set(draft.parts) - {"building", "report"}:  # It can answer something.
            draft.commit(records={sources.record(name) for name in sources.places})
        tags.save(draft.records / TAGS)
        manifest = draft.index().manifest
    if faults:
        raise type(faults[0])("; ".join(map(str, faults)))
    return manifest


def _snapshot(paths: dict[str, Path], scratch: Path) -> dict[str, Path]:
    """Copies of the files that a mapper may edit during the build, which several parts must read alike."""
    copies: dict[str, Path] = {}
    for name, path in paths.items():
        with naming(path):
            if kind_of(name) in EDITED and path.is_file() and path.stat().st_size <= MAX_TABLE_BYTES:
                copies[name] = shutil.copyfile(path, scratch / str(len(copies)))
    return copies


def read_sources(building: str, paths: dict[str, Path], tags: Tags | None = None) -> Sources:
    return Sources(building, (tags or Tags()).of(paths))


def record_path(out: Path, file: Path) -> Path:
    """Where a build into `out` will look for the record of that photo or video."""
    return out / RECORDS / record_name(file.name, content_tag(file))


class _Build:
    def __init__(
        self, sources: Sources, originals: dict[str, Path], draft: Draft, bow: BowOptions, progress: Progress
    ) -> None:
        self._progress = progress
        self._sources, self._originals, self._draft, self._bow = sources, originals, draft, bow
        self._paths = originals | {name: draft.records / sources.record(name) for name in sources.places}

    def run(self, parts: list[str]) -> list[InputError]:
        """The faults of the parts that failed. A fault in building.yaml stops everything, and is raised."""
        self._build("building")
        faults: dict[str, InputError] = {}
        for part in parts:
            try:
                if not (part in LATE and "photos" in faults):
                    self._update(part)
            except InputError as fault:
                faults[part] = fault
        self._draft.keep_only(parts)
        return list(faults.values())

    def _update(self, part: str) -> None:
        if part != "building" and not self._draft.has(part, self._fingerprint(part)):
            if part == "photos":
                photos.check(self._job(part))
            if part in ("photos", *LATE):
                self._extract_missing()
            self._build(part)
            if part == "photos":
                self._build("building")  # It no longer has to hold the warnings of the old photos.

    def _build(self, part: str) -> None:
        options = {"options": self._bow, "originals": self._originals} if part == "thesis" else {}
        self._progress(f"Building {part!r}", 0, 1)
        built = build_part(job := self._job(part), **options)
        self._draft.add(part, built.model_copy(update={"fingerprint": self._fingerprint(part)}), job.out)

    def _fingerprint(self, part: str) -> str:
        return self._sources.parts[part] + (repr(self._bow) if part == "thesis" else "")

    def _job(self, part: str) -> Job:
        paths = {name: self._paths[name] for name in self._sources.read_by(part)}
        return Job(part, self._sources, paths, self._draft.index(), self._draft.scratch())

    def _extract_missing(self) -> None:
        names = {self._paths[name]: name for name in self._sources.named(*MEDIA)}
        missing = [name for record, name in names.items() if not record.is_file()]
        if not missing:
            return
        session()
        sizes = {name: self._sources.files[name].size for name in missing}
        shares, so_far, total, lock = dict.fromkeys(missing, 0.0), 0.0, sum(sizes.values()), Lock()

        def extract(name: str) -> None:
            def advance(share: float) -> None:
                nonlocal so_far
                with lock:
                    so_far, shares[name] = so_far + (share - shares[name]) * sizes[name], share
                    self._progress("Extracting", min(so_far, total), total)

            self._extract(name, advance)
            advance(1)

        with ThreadPoolExecutor(os.cpu_count()) as pool:  # OpenCV and ONNX Runtime release the GIL.
            list(pool.map(extract, missing))

    def _extract(self, name: str, advance: Callable[[float], None]) -> None:
        try:
            write_record(name, self._originals[name], self._paths[name], lambda look, share: advance(share))
        except OSError as error:
            if error.filename != str(self._originals[name]):
                raise
            if isinstance(error, FileNotFoundError):  # Its content is not at fault, so no record may say so.
                raise InputError(f"{name}: was moved during the build; index the folder again") from error
            write_rejection(f"cannot be read: {error.strerror}", self._paths[name])
