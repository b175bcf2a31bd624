"""The names of the photo methods, apart from their code so that naming one imports nothing."""

from typing import Literal

PhotoMethod = Literal["fused", "bow", "bow-h", "bow-h-pv", "bow-f", "bow-f-pv"]
