"""What the benchmarks share: where the public data is, and how a table is printed."""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    folder = os.environ.get("IPOS_DATASETS")
    parser.add_argument("--datasets", type=Path, default=folder, required=not folder, help="or IPOS_DATASETS")
    return parser


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row as soon as it is ready."""
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def cache_folder() -> Path:
    """For features and evidence that several benchmarks share. Delete it after changing the extractors."""
    folder = Path(__file__).parents[1] / ".benchmark_cache"
    folder.mkdir(exist_ok=True)
    return folder
