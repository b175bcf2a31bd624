"""The photo methods behind one table. Each loads its part of an index, and gives a function of photos."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import get_args

from ipos.errors import InputError
from ipos.index import Index
from ipos.methods import PhotoMethod
from ipos.photos.fix import Recognise

Recogniser = Callable[[Index], Recognise]

_FAMILIES = {"fused": "ipos.photos.fused.locator:load", "bow": "ipos.photos.thesis.locator:load"}


def recogniser(method: PhotoMethod, options: object = None) -> Recogniser:
    """`options` choose among a method's variants. Only the method that is asked for is imported."""
    if method not in get_args(PhotoMethod):
        raise InputError(f"method: choose one of {', '.join(get_args(PhotoMethod))}")
    return partial(resolve_name(_FAMILIES[method.partition("-")[0]]), method=method, options=options)
