"""Named arrays in one memory-mapped file: a header length, a JSON header, then aligned raw bytes."""

import json
import mmap
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ipos.errors import DamagedFile
from ipos.saving import replacing

Array = NDArray[Any]
T = TypeVar("T")
ALIGNMENT = 64  # bytes; a cache line, and enough for any SIMD load


def save(path: Path, arrays: Mapping[str, Array], meta: Any = None) -> None:
    """Write `arrays` and any JSON value `meta`."""
    layout, size = {}, 0
    for name, array in arrays.items():
        layout[name] = (array.dtype.str, array.shape, size)
        size += _aligned(array.nbytes)
    header = json.dumps({"arrays": layout, "size": size, "meta": meta}).encode()
    header = header.ljust(_aligned(len(header) + 8) - 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for array in arrays.values():
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            file.write(bytes(-array.nbytes % ALIGNMENT))


def load(path: Path, *, mapped: bool = True) -> tuple[dict[str, Array], Any]:
    """Read-only arrays and `meta`. A mapping holds a file descriptor: read thousands with `mapped=False`."""
    try:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read()
        start = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:start])
        if len(data) != start + header["size"]:
            raise ValueError("wrong length")
    except ValueError as error:
        raise DamagedFile(f"{path.name}: the file is cut short or damaged") from error
    return {
        name: np.frombuffer(data, dtype, prod(shape), start + offset).reshape(shape)
        for name, (dtype, shape, offset) in header["arrays"].items()
    }, header["meta"]


def save_tree(path: Path, tree: Any, **extra: Any) -> None:
    """Write nested dataclasses. What is not an array goes in the header, with `extra`."""
    leaves = flatten(tree)
    stored = {name: leaf for name, leaf in leaves.items() if isinstance(leaf, np.ndarray)}
    save(path, stored, {name: leaf for name, leaf in leaves.items() if name not in stored} | extra)


def load_tree(kind: type[T], path: Path) -> T:
    stored, meta = load(path)
    return unflatten(kind, stored | meta)


def flatten(tree: Any, prefix: str = "") -> dict[str, Any]:
    """The arrays of a dataclass of arrays, mappings and more such dataclasses, under dotted names."""
    if isinstance(tree, Mapping):
        values = (flatten(value, f"{prefix}{number}.") for number, value in enumerate(tree.values()))
        return {f"{prefix}keys": list(tree)} | {
            name: leaf for value in values for name, leaf in value.items()
        }
    if not is_dataclass(tree):
        return {prefix.removesuffix("."): tree}
    branches = (flatten(getattr(tree, field.name), f"{prefix}{field.name}.") for field in fields(tree))
    return {name: array for branch in branches for name, array in branch.items()}


def unflatten(kind: type[T], arrays: Mapping[str, Any], prefix: str = "") -> T:
    """The inverse of `flatten`."""
    if get_origin(kind) is Mapping:
        keys, held = enumerate(arrays[f"{prefix}keys"]), get_args(kind)[1]
        return cast(T, {key: unflatten(held, arrays, f"{prefix}{number}.") for number, key in keys})
    if not is_dataclass(kind):
        return arrays[prefix.removesuffix(".")]
    return kind(**{name: unflatten(hint, arrays, f"{prefix}{name}.") for name, hint in _hints(kind).items()})


_hints = cache(get_type_hints)


def _aligned(size: int) -> int:
    return size + -size % ALIGNMENT
