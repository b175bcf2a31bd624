"""Lambda's side of an SQS event source: take a batch, invoke the function, delete what it finished."""

from collections.abc import Callable
from threading import Event
from typing import Any

from ipos.local.cloud import MOTO_LOCK, backend
from ipos.local.function import FunctionError
from ipos.local.template import REGION

POLL_SECONDS = 0.05
FIRST_LEASE_SECONDS = 30  # on AWS, a worker that dies while starting holds its messages for 16 minutes

Invoke = Callable[[dict[str, Any]], Any]


def pump(source: dict[str, Any], invoke: Invoke, stop: Event) -> None:
    """`source` is the Properties of an SQS event in the template."""
    delivered = False
    while not stop.wait(0 if delivered else POLL_SECONDS):
        delivered = deliver(source, invoke)


def deliver(source: dict[str, Any], invoke: Invoke) -> bool:
    """Pass on one batch, and say whether there was any. Polling moto's store costs far less than its HTTP."""
    sqs, name = backend("sqs"), source["Queue"].rpartition(":")[2]
    with MOTO_LOCK:
        messages = sqs.receive_message(name, source["BatchSize"], 0, FIRST_LEASE_SECONDS)
    if not messages:
        return False
    try:
        reply = invoke({"Records": [_record(message, source["Queue"]) for message in messages]})
    except FunctionError:
        return True  # They come back when their visibility runs out.
    failed = {failure["itemIdentifier"] for failure in reply["batchItemFailures"]}
    finished = [
        {"Id": each.id, "ReceiptHandle": each.receipt_handle} for each in messages if each.id not in failed
    ]
    with MOTO_LOCK:
        sqs.delete_message_batch(name, finished)
    return True


def _record(message: Any, queue_arn: str) -> dict[str, Any]:
    return {
        "messageId": message.id,
        "receiptHandle": message.receipt_handle,
        "body": message.body,
        "attributes": {
            "ApproximateReceiveCount": str(message.approximate_receive_count),
            "SentTimestamp": str(message.sent_timestamp),
        },
        "messageAttributes": {},
        "md5OfBody": message.body_md5,
        "eventSource": "aws:sqs",
        "eventSourceARN": queue_arn,
        "awsRegion": REGION,
    }
