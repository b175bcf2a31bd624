"""The few SQS operations that the project uses, on one queue."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel

from ipos.cloud.bucket import batches, in_parallel

SQS_BATCH = 10  # entries; the most that one batch request takes


@dataclass(frozen=True)
class Queue:
    client: Any
    url: str

    def sibling(self, name: str) -> "Queue":
        """Another queue of the same account and region."""
        return Queue(self.client, f"{self.url.rpartition('/')[0]}/{name}")

    def send(self, jobs: Iterable[BaseModel], **options: object) -> None:
        """`options` go to each entry of SendMessageBatch. Bodies are ASCII: SQS refuses some of Unicode."""
        entries = [{"MessageBody": json.dumps(job.model_dump()), **options} for job in jobs]
        self._batched("send_message_batch", entries)

    @contextmanager
    def leased(self, receipts: list[str], seconds: int) -> Iterator[None]:
        """Hide messages only `seconds` at a time, so that they return soon after a worker fails or dies."""
        finished = Event()
        entries = [{"ReceiptHandle": receipt, "VisibilityTimeout": seconds} for receipt in receipts]

        def renew() -> None:
            # Every job is safe to repeat, so a lost lease only costs time.
            with suppress(BotoCoreError, ClientError):
                self._batched("change_message_visibility_batch", entries)

        def keep_renewing() -> None:
            while not finished.wait(seconds / 3):
                renew()

        renew()
        renewer = Thread(target=keep_renewing)
        renewer.start()
        try:
            yield
        finally:
            finished.set()
            renewer.join()

    def _batched(self, operation: str, entries: list[Any]) -> None:
        def call(batch: list[Any]) -> None:
            numbered = [{"Id": str(number), **entry} for number, entry in enumerate(batch)]
            reply = getattr(self.client, operation)(QueueUrl=self.url, Entries=numbered)
            for error in reply.get("Failed", []):  # They come back inside a 200 reply.
                raise ClientError({"Error": error}, operation)

        in_parallel(call, batches(entries, SQS_BATCH))
