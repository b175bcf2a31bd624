"""Keeps what the extractors return for given pixels, so that rebuilds and reruns cost only the matching."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import onnxruntime

from benchmarks.common import cache_folder
from ipos.photos import model, sift, upright
from ipos.photos.decode import Photo
from ipos.photos.fused import describe, sight
from ipos.saving import replacing

EXTRACTORS = {
    "quick_sift": (describe, sight),
    "learned_patches": (describe, sight),
    "find_turn": (upright, sight),
}


def digest(*parts: bytes) -> str:
    return hashlib.sha1(b"".join(parts), usedforsecurity=False).hexdigest()[:16]


def source_digest(*paths: Path) -> str:
    return digest(*(path.read_bytes() for path in paths))


@cache
def version(name: str) -> str:
    """Changes with the extractor's code, the model and the libraries."""
    files = [Path(inspect.getfile(module)) for module in (EXTRACTORS[name][0], sift)]
    files += [upright.WEIGHTS_FILE] if name == "find_turn" else []
    libraries = f"{cv2.__version__} {onnxruntime.__version__} {model.PATCHES}"
    return digest(source_digest(*files, model.model_path()).encode(), libraries.encode())


def remembered(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


@contextmanager
def cached_features() -> Iterator[None]:
    cv2.setNumThreads(1)
    with ExitStack() as stack:
        for name, (home, user) in EXTRACTORS.items():
            cached = _cached(getattr(home, name), cache_folder() / f"{name}-{version(name)}")
            for module in (home, user):
                stack.enter_context(patch.object(module, name, cached))
        yield


def _cached(extract: Callable[..., Any], folder: Path) -> Callable[..., Any]:
    def cached(photo: Photo, *arguments: Any) -> Any:
        key = digest(photo.rgb[::4].tobytes(), repr((photo.size, arguments)).encode())
        return remembered(folder / key, lambda: extract(photo, *arguments))

    return cached
