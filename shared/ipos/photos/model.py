"""The learned features: DINOv2-small's patch tokens, in int8 on ONNX Runtime."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ipos import supplies
from ipos.arrays import Array
from ipos.errors import SetupError
from ipos.photos.dinov2 import PATCH, REVISION, WIDTH

GRAPH_FORMAT = 1  # Raise it when `export` writes another graph.
PATCHES = 256  # at most, per photo


def model_path() -> Path:
    """The .onnx file that IPOS_MODEL names, or one made on first use and cached."""
    if (named := os.environ.get("IPOS_MODEL", "")).endswith(".onnx"):
        if not Path(named).is_file():
            raise SetupError(f"IPOS_MODEL: {named} does not exist")
        return Path(named)
    if supplied := supplies.find(supplies.MODEL):
        return supplied
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cached = caches / "ipos" / f"dinov2-small-{REVISION[:7]}-{GRAPH_FORMAT}.onnx"
    if not cached.is_file():
        from ipos.photos.export import export

        export(cached)
    return cached


def open_session(model: Path | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Photos are processed in parallel instead.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@cache
def session() -> Any:
    return open_session(model_path())


def patch_tokens(rgb: Array, model: Any) -> Array:
    """(rows, columns, WIDTH) float32, on a grid with the photo's own proportions."""
    aspect = rgb.shape[1] / rgb.shape[0]
    short = round((PATCHES / max(aspect, 1 / aspect)) ** 0.5)
    rows, columns = (short, PATCHES // short) if aspect >= 1 else (PATCHES // short, short)
    small = cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
    (tokens,) = model.run(None, {"pixels": small.transpose(2, 0, 1)[None].astype(np.float32)})
    return tokens[0, 1:].reshape(rows, columns, WIDTH)
