"""Options that choose among the thesis's variants. Each decorator hands its command one dataclass."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from ipos.photos.thesis.options import CHOICES, RANGES, BowOptions, QueryOptions

Command = Callable[..., Any]

HELP = {
    "dimensions": "Length of a SIFT descriptor.",
    "words": "Vocabulary size; by default one word per 4 features, up to 30,000.",
    "assignments": "Words per feature; more than 1 is soft assignment.",
    "reduced_set": "Features kept for post-verification and naive matching; sift keeps all.",
    "overlap": "Rank groups of photos that share over this percentage of features; 0 is one group per place.",
    "appearance": "Keep the histograms that the sh, ssh and lbp verifiers need.",
    "ranking": "Weighting scheme, or naive matching.",
    "votes": "Top photos that must agree to skip verification; 0 always verifies.",
    "verifier": "Replaces the method's verifier.",
    "rule": "How photos judged together give one answer.",
}


def _option(name: str, default: Any) -> Callable[[Command], Command]:
    kind: dict[str, Any] = {"is_flag": True}
    if name in CHOICES:
        kind = {"type": click.Choice(CHOICES[name])}
    elif name in RANGES:
        kind = {"type": click.IntRange(*RANGES[name])}
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, default=default, show_default=True, help=f"bow methods: {HELP[name]}", **kind)


def _options(keyword: str, bundle: type[BowOptions | QueryOptions]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(*args: Any, **values: Any) -> Any:
            chosen = bundle(**{field.name: values.pop(field.name) for field in fields(bundle)})
            return command(*args, **values, **{keyword: chosen})

        for field in reversed(fields(bundle)):
            _option(field.name, field.default)(bundled)
        return bundled

    return decorate


build_options = _options("bow_options", BowOptions)
query_options = _options("query_options", QueryOptions)
