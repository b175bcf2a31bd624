"""Reaching a local stack. Its names come from the template, and it takes any credentials."""

from typing import Any

import boto3
from botocore.config import Config

from ipos.cloud.stack import Stack
from ipos.local.template import REGION, Template

NEARBY = Config(retries={"mode": "standard", "total_max_attempts": 2}, proxies={})


def connect(name: str, endpoint: str, caller: str = "local") -> Stack:
    """`caller` stands in for an access key, so that the user's real one is never used."""
    session = boto3.Session(caller, "local", region_name=REGION)

    def client(service: str, config: Config) -> Any:
        return session.client(service, endpoint_url=endpoint, config=config.merge(NEARBY))

    outputs = Template(name, endpoint.rstrip("/")).outputs()
    del outputs["ApiUrl"]  # It has a port of its own.
    return Stack.from_outputs(outputs, client)
