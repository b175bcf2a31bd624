"""Fetching `ipos.supplies` from the index bucket, where the supply function has put them."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from ipos import supplies
from ipos.cloud.bucket import Bucket, Changed
from ipos.errors import SetupError
from ipos.saving import replacing


def use_bucket(index: Bucket) -> None:
    """Only a deployed function has IPOS_SUPPLIES."""
    if prefix := os.environ.get("IPOS_SUPPLIES"):
        supplies.provide(cache(lambda name: _fetch(index, prefix, name)))


def _fetch(index: Bucket, prefix: str, name: str) -> Path:
    """A name without a suffix is a folder, and is stored as a zip file."""
    path = Path(tempfile.gettempdir(), "ipos-supplies", name)
    stored = path if path.suffix else path.with_suffix(".zip")
    path.parent.mkdir(exist_ok=True)
    try:
        with replacing(stored) as partial:
            index.download(prefix + stored.name, partial)
    except Changed as error:
        raise SetupError(f"{prefix}{stored.name} is missing from the index bucket") from error
    if stored != path:
        shutil.unpack_archive(stored, path)
    return path
