"""Logs and metrics. They never hold a photo, a key, the caller's position or the place that was found."""

import warnings
from collections import Counter
from collections.abc import Iterable

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit

logger = Logger()
metrics = Metrics()
warnings.filterwarnings("ignore", "No application metrics to publish")  # Only some routes have any.


def count(names: Iterable[str]) -> None:
    for name, times in Counter(names).items():
        metrics.add_metric(name, MetricUnit.Count, times)


def time_locating(milliseconds: float) -> None:
    metrics.add_metric("LocateMilliseconds", MetricUnit.Milliseconds, milliseconds)
