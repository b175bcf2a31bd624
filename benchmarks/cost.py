"""What measured use would cost on AWS, at list prices for us-east-1 and before any free allowance."""

from collections import Counter
from typing import Any, get_args

from ipos.answers import Reason
from ipos.local.template import Template

Usage = Counter[str]  # amounts, by the names in PRICES

GB = 2**30
HOURS = 730  # in a month
PRICES = {  # US dollars
    "gb_second": 0.0000166667,
    "disk_gb_second": 0.0000000309,  # above the 512 MB that every function has
    "invocation": 0.20e-6,
    "http_request": 1.00e-6,  # for each 512 KB begun
    "s3_read": 0.40e-6,
    "s3_write": 5.00e-6,
    "sqs": 0.50e-6,  # the FIFO price, taken for the standard queues too
    "free": 0,
    "log_gb": 0.50,
    "stored_gb_month": 0.023,
    "alarm_month": 0.10,
    "dashboard_month": 3.00,
    "metric_month": 0.30,  # by the hour, for each hour in which the metric has a value
}
PLATFORM_LOG_BYTES = 300  # Lambda's own START, END and REPORT lines
POLLS_AN_HOUR = 5 * 3600 // 20  # Lambda holds five 20 s polls open on each queue
# Query: one for each reason, Located, NoMatch, LocateMilliseconds and ColdStart. VLC: the last four.
HTTP_METRICS = len(get_args(Reason)) + 4 + 4


def dollars(usage: Usage) -> float:
    return sum(PRICES[name] * amount for name, amount in usage.items())


def scaled(usage: Usage, factor: float) -> Usage:
    return Usage({name: amount * factor for name, amount in usage.items()})


def running(function: dict[str, Any], seconds: float, invocations: int, log_bytes: int) -> Usage:
    """`function` is its Properties in the template."""
    extra_disk = function.get("EphemeralStorage", {"Size": 512})["Size"] - 512
    return Usage(
        gb_second=seconds * function["MemorySize"] / 1024,
        disk_gb_second=seconds * extra_disk / 1024,
        invocation=invocations,
        log_gb=(log_bytes + invocations * PLATFORM_LOG_BYTES) / GB,
    )


def standing_charges(template: Template) -> dict[str, Usage]:
    """What a month costs whether or not there are buildings or queries."""
    events = (event for function in template.functions().values() for event in function["Events"].values())
    queues = sum(event["Type"] == "SQS" for event in events)
    return {
        "Lambda polling the queues": Usage(sqs=queues * POLLS_AN_HOUR * HOURS),
        "Alarms": Usage(alarm_month=len(template.resources("AWS::CloudWatch::Alarm"))),
        "Dashboard": Usage(dashboard_month=len(template.resources("AWS::CloudWatch::Dashboard"))),
        "Metrics, if each has a value in every hour": Usage(metric_month=HTTP_METRICS),
    }
