"""The HTTP API: picks a function by the template's routes, and speaks payload format 2.0 to it."""

import json
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from threading import Semaphore
from typing import Any
from urllib.parse import unquote
from uuid import uuid4
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wrappers import Request, Response

from ipos.local.function import Function, FunctionError
from ipos.local.template import ACCOUNT, events_of

DEFAULT_ROUTE = "$default"
MAX_BODY_BYTES = 10 * 2**20  # API Gateway's limit
CONCURRENCY = 2  # workers for each function; further requests wait


class Gateway:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._routes: dict[str, tuple[Function, Semaphore]] = {}
        for function in functions.values():
            target = function, Semaphore(CONCURRENCY)
            for route in events_of(function.properties, "HttpApi"):
                key = f"{route['Method']} {route['Path']}" if "Path" in route else DEFAULT_ROUTE
                self._routes[key] = target

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._answer(Request(environ))(environ, start_response)

    def _answer(self, request: Request) -> Response:
        body = request.stream.read(MAX_BODY_BYTES + 1)
        if len(body) > MAX_BODY_BYTES:
            return _refusal(413, "Request Entity Too Large")
        line = f"{request.method} {_path(request)}"
        route = next((key for key in self._routes if _matches(key, line)), DEFAULT_ROUTE)
        function, slots = self._routes[route]
        try:
            with slots:
                reply = function.invoke(http_event(request, body, route))
        except FunctionError:
            return _refusal(500, "Internal Server Error")
        content = reply.get("body") or ""
        content = b64decode(content) if reply.get("isBase64Encoded") else content
        return Response(content, reply["statusCode"], reply.get("headers"))


def _matches(route: str, request_line: str) -> bool:
    pattern = re.sub(r"\{\w+\}", "[^/]+", re.sub(r"\{\w+\+\}", ".+", route))
    return re.fullmatch(pattern, request_line) is not None


def _path(request: Request) -> str:
    return request.environ["RAW_URI"].partition("?")[0]


def http_event(request: Request, body: bytes, route: str = DEFAULT_ROUTE) -> dict[str, Any]:
    path = unquote(_path(request))
    event: dict[str, Any] = {
        "version": "2.0",
        "routeKey": route,
        "rawPath": path,  # decoded, despite its name
        "rawQueryString": request.environ["QUERY_STRING"],
        "headers": {name.lower(): value for name, value in request.headers},
        "requestContext": {
            "accountId": ACCOUNT,
            "apiId": "local",
            "domainName": request.headers.get("Host", ""),
            "http": {"method": request.method, "path": path, "sourceIp": request.remote_addr},
            "requestId": str(uuid4()),
            "routeKey": route,
            "stage": "$default",
            "timeEpoch": round(time.time() * 1000),
        },
        "isBase64Encoded": bool(body),
    }
    if body:
        event["body"] = b64encode(body).decode()
    if request.args:
        event["queryStringParameters"] = {name: ",".join(values) for name, values in request.args.lists()}
    return event


def _refusal(status: int, message: str) -> Response:
    """In API Gateway's own words."""
    return Response(json.dumps({"message": message}), status, mimetype="application/json")
