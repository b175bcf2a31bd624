"""What both HTTP functions share: configuration, error handling, logging and the Lambda entry point."""

import os
import re
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, quote

import boto3
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, CORSConfig, Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.config import Config
from pydantic import BaseModel, Field

from ipos.api import problems
from ipos.api.telemetry import logger, metrics
from ipos.cloud import supplies
from ipos.cloud.access import Directory
from ipos.cloud.bucket import CLIENT_CONFIG, Bucket, Changed
from ipos.cloud.cache import IndexCache, use_empty_scratch
from ipos.errors import DamagedFile, InputError, SetupError, Unfinished

Event = dict[str, Any]
Handler = Callable[[Event, LambdaContext], dict[str, Any]]

# Someone is waiting, and API Gateway gives up after 30 s.
IMPATIENT = Config(connect_timeout=2, read_timeout=5, retries={"mode": "standard", "total_max_attempts": 3})
PREFLIGHT_SECONDS = 7200  # the longest that Chromium remembers one
RETRIES = 2
LATE_PART_SECONDS = 15  # that a request waits for a part which follows "ready", such as the thesis's index
REPLY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Environment(BaseModel):
    index_bucket: str = Field(alias="INDEX_BUCKET")
    cache_mb: float = Field(alias="IPOS_CACHE_MB", gt=0)
    # Half of the 30 s in which a change takes effect. The index function has the other half.
    refresh_seconds: float = Field(15, alias="IPOS_REFRESH_SECONDS", ge=0, le=15)


class Api(APIGatewayHttpResolver):
    def __init__(self, *routers: Router) -> None:
        super().__init__(enable_validation=True, cors=_cors(os.environ.get("IPOS_CORS_ORIGINS", "")))
        self._patterns: list[tuple[str, re.Pattern[str]]] = []
        for router in routers:
            self.include_router(router)
        self.use([_retry_with_fresh_index])
        self.not_found(self._no_route)
        self.exception_handler(InputError)(problems.bad_input)
        self.exception_handler(SetupError)(problems.setup_fault)
        self.exception_handler(RequestValidationError)(problems.bad_parameters)
        self.exception_handler(problems.STORAGE_FAULTS)(problems.storage_fault)

    def route(self, rule: str, method: Any, *arguments: Any, **options: Any) -> Any:
        """Keeps each route's pattern, to tell a wrong method from a wrong address."""
        pattern = re.compile(re.sub(r"<\w+>", "[^/]+", re.escape(rule)))
        self._patterns += [(each, pattern) for each in ([method] if isinstance(method, str) else method)]
        return super().route(rule, method, *arguments, **options)

    def _no_route(self, _error: Exception) -> Response:
        path = self.current_event.path
        allowed = ", ".join(method for method, pattern in self._patterns if pattern.fullmatch(path))
        if allowed:
            return problems.problem(HTTPStatus.METHOD_NOT_ALLOWED, f"use {allowed}", {"Allow": allowed})
        return problems.problem(HTTPStatus.NOT_FOUND, "there is nothing at this address")


def create_handler(api: Api) -> Handler:
    environment = Environment.model_validate(os.environ)
    bucket = Bucket(boto3.client("s3", config=CLIENT_CONFIG.merge(IMPATIENT)), environment.index_bucket)
    supplies.use_bucket(bucket)
    directory = Directory(bucket, environment.refresh_seconds)
    cache = IndexCache(bucket, use_empty_scratch() / "cache", int(environment.cache_mb * 2**20))

    @logger.inject_lambda_context(log_event=False)  # Said outright, so that no variable can turn it on.
    @metrics.log_metrics(capture_cold_start_metric=True)
    def handler(event: Event, context: LambdaContext) -> dict[str, Any]:
        started = time.perf_counter()
        api.append_context(directory=directory, cache=cache)
        reply = api.resolve(_routable(event), context)
        reply["headers"] = REPLY_HEADERS | reply["headers"]
        method, path, status = (
            event["requestContext"]["http"]["method"],
            event["rawPath"],
            reply["statusCode"],
        )
        if not (path.endswith("/track") and status == HTTPStatus.OK):  # A line for each frame would be dear.
            spent = round(1000 * (time.perf_counter() - started), 1)
            logger.info("answered", method=method, path=path, status=status, milliseconds=spent)
        return reply

    return handler


def _cors(listed: str) -> CORSConfig | None:
    """Keys travel in a header and never in a cookie, so another site gains nothing that it lacks."""
    if not (origins := [origin.rstrip("/") for origin in listed.replace(",", " ").split()]):
        return None
    return CORSConfig(origins[0], origins[1:], ["Track-State"], ["Retry-After"], PREFLIGHT_SECONDS)


def _routable(event: Event) -> Event:
    """HTTP APIs decode the path, but Powertools' routes match only some characters, so encode it again.

    The query is read as a form is, with `+` for a space and an empty value for none.
    """
    query = {name: ",".join(values) for name, values in parse_qs(event["rawQueryString"]).items()}
    return event | {"rawPath": quote(event["rawPath"], safe="/%"), "queryStringParameters": query}


def _retry_with_fresh_index(api: Api, next_middleware: NextMiddleware) -> Response:
    deadline, faults = time.monotonic() + LATE_PART_SECONDS, 0
    while True:
        try:
            return next_middleware(api)
        except Unfinished:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
        except (Changed, DamagedFile) as error:  # A part has been replaced, or the building deleted.
            if (faults := faults + 1) > RETRIES:
                raise
            if isinstance(error, DamagedFile):
                logger.warning("cached index is damaged", cause=str(error))
                api.context["cache"].clear()
        api.context["directory"].forget()
