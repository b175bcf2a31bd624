"""From a mapper's folder to a checked plan of what `ipos upload` would change."""

import hashlib
import os
import re
import socket
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ipos.building.files import MEDIA, Kind, kind_of, list_folder
from ipos.building.names import composed
from ipos.cloud import checks, layout
from ipos.cloud.plan import Plan, compare
from ipos.cloud.uploads import CONTENT, Uploads
from ipos.errors import InputError
from ipos.index import Problem
from ipos.mapping.building import STRAY
from ipos.mapping.parts import Source, Sources


@dataclass(frozen=True)
class Folder:
    building: str
    origin: str
    files: dict[str, Path]  # those worth sending, by composed name
    left_out: list[Problem]


def id_for(folder: Path) -> str:
    """The folder's own name where that is an id; "Café Block" gives "Cafe-Block"."""
    name = folder.resolve().name if folder.name in ("", "..") else folder.name
    letters = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    building = name if layout.is_building_id(name) else "-".join(layout.BUILDING_ID.findall(letters))
    # Dropping letters could give two buildings one id.
    if not layout.is_building_id(building) or re.search(r"[^\W\x00-\x7f]", letters):
        raise InputError(f"{folder}: its name gives no building id; use {layout.BUILDING_ID_RULE}")
    return building


def read_folder(folder: Path, building: str) -> Folder:
    files: dict[str, Path] = {}
    left_out = []
    for name, path in list_folder(folder).items():
        if kind_of(name) is not Kind.UNUSED and not (path.is_file() and os.access(path, os.R_OK)):
            raise InputError(f"{path}: the file cannot be read")
        try:
            checks.check_file(building, name, path)
        except InputError as error:
            if kind_of(name) not in {*MEDIA, Kind.UNUSED}:
                raise type(error)(f"{name}: {error}") from error
            left_out.append(Problem(file=composed(name).encode(errors="replace").decode(), cause=str(error)))
            continue
        if files.setdefault(composed(name), path) != path:
            raise InputError(f"{path}: another file has the same name, with its accents encoded differently")
    if not any(kind_of(name) in CONTENT for name in files):
        raise InputError(f"{folder}: nothing to index: put photos in a folder for each place")
    origin = hashlib.sha256(os.fsencode(f"{socket.gethostname()} {folder.resolve()}")).hexdigest()
    return Folder(building, origin, files, left_out)


def plan_upload(folder: Folder, uploads: Uploads, *, delete: bool = False, same: bool = False) -> Plan:
    """Raises InputError for what would spoil the map. `same` vouches that it is the stored building."""
    old = uploads.sources.files
    spellings = {composed(name): name for name in old}
    paths = {spellings.get(name, name): path for name, path in folder.files.items()}
    together = Sources(folder.building, dict.fromkeys([*old, *paths], Source("", 0)))
    strays = sorted(together.stray_tables & paths.keys())  # They may be anything, so they stay here.
    paths = {name: path for name, path in paths.items() if name not in strays}
    plan = compare(uploads, folder.origin, paths, folder.left_out, delete=delete)
    plan.left_out += [Problem(file=name, cause=STRAY) for name in strays]
    with TemporaryDirectory() as scratch:
        if not same:
            checks.check_same_building(plan, Path(scratch))
        checks.rehearse(plan, Path(scratch))
    return plan
