"""The buckets and queues of one stack, deployed or local."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from ipos.cloud.bucket import CLIENT_CONFIG, Bucket
from ipos.cloud.queue import Queue
from ipos.errors import NotFound


@dataclass(frozen=True)
class Stack:
    uploads: Bucket
    index: Bucket
    extractions: Queue  # takes Extract and Review jobs
    api_url: str | None = None

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, str], client: Callable[..., Any]) -> "Stack":
        """`outputs` are the template's, and `client` is boto3's function of that name."""
        s3, sqs = (client(service, config=CLIENT_CONFIG) for service in ("s3", "sqs"))
        return cls(
            Bucket(s3, outputs["UploadsBucket"]),
            Bucket(s3, outputs["IndexBucket"]),
            Queue(sqs, outputs["ExtractQueue"]),
            outputs.get("ApiUrl"),
        )

    @classmethod
    def deployed(cls, session: Any, name: str) -> "Stack":
        try:
            (found,) = session.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        except ClientError as error:
            if error.response["Error"]["Code"] != "ValidationError":
                raise
            raise NotFound(f"there is no stack {name!r} in {session.region_name}") from error
        outputs = {output["OutputKey"]: output["OutputValue"] for output in found.get("Outputs", [])}
        if "ExtractQueue" not in outputs:
            raise NotFound(f"the stack {name!r} is not a deployed iPoS stack ({found['StackStatus']})")
        return cls.from_outputs(outputs, session.client)
