"""The output of `sam build`, and the stand-in for Lambda's Python runtime that it runs on."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[1]
SAM_PYTHON = Path(sys.prefix, "sam/bin/python")  # where `make test` installs requirements-sam.txt


def sam(*arguments: str | Path) -> None:
    """Run the SAM CLI offline: without telemetry, and as if it had just looked for a newer release."""
    with tempfile.TemporaryDirectory() as settings:
        Path(settings, "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
        environment = os.environ | {"SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": settings}
        _run([SAM_PYTHON, "-m", "samcli", *arguments], environment)


def find_runtime_python() -> str | None:
    """Python 3.13, found as layers/Makefile finds it."""
    if not shutil.which("python3.13"):
        return None
    command = ["python3.13", "-c", "import sys; print(sys.executable)"]
    found = subprocess.run(
        command, env=os.environ | {"PYENV_VERSION": "3.13"}, capture_output=True, text=True
    )
    return found.stdout.strip() or None


@dataclass(frozen=True)
class Runtime:
    python: str
    packages: Path

    @classmethod
    def install(cls, python: str, folder: Path) -> "Runtime":
        pip = [sys.executable, "-m", "pip", "--python", python]
        _run([*pip, "install", "--target", folder, "--requirement", ROOT / "layers/runtime.txt"])
        return cls(python, folder)


@dataclass(frozen=True)
class Artefacts:
    folder: Path

    @classmethod
    def build(cls, folder: Path) -> "Artefacts":
        sam("build", "--parallel", "--template", ROOT / "template.yaml", "--build-dir", folder)
        return cls(folder)

    @cached_property
    def _resources(self) -> dict[str, Any]:
        return yaml.safe_load((self.folder / "template.yaml").read_bytes())["Resources"]

    def folders(self, function: str) -> list[Path]:
        """The function's code, then its layers."""
        layers = self._resources[function]["Properties"]["Layers"]
        return [self.folder / function, *(self.folder / layer["Ref"] for layer in layers)]

    def unzipped_bytes(self, function: str) -> int:
        paths = (path for folder in self.folders(function) for path in folder.rglob("*"))
        return sum(path.stat().st_size for path in paths if path.is_file())


def _run(command: list[str | Path], environment: dict[str, str] | None = None) -> None:
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
