"""Routes that serve the phone app. Each file has its own, so no path from a request reaches the disk.

The page holds its scripts, styles and sentences. Every request is a Lambda execution, and a new account
may have only one free.
"""

import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache, partial
from graphlib import TopologicalSorter
from http import HTTPStatus
from pathlib import Path
from string import Template

from aws_lambda_powertools.event_handler import Request, Response
from aws_lambda_powertools.event_handler.api_gateway import Router

import ipos
from ipos.api.handler import REPLY_HEADERS
from ipos.building.sentences import APP

FOLDER = Path(ipos.__file__).parent / "web"
FILES = {
    "worker.js": "text/javascript; charset=utf-8",
    "manifest.webmanifest": "application/manifest+json",
    "icon-192.png": "image/png",
    "icon-512.png": "image/png",
}
IMPORT = re.compile(r'^import (?:\* as )?(.+) from "\./(\w+)\.js";$', re.MULTILINE)
EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (\w+))", re.MULTILINE)

Content = tuple[bytes, dict[str, str]]  # with its headers


def create_router() -> Router:
    router = Router()
    contents = {f"/{name}": partial(_file, name) for name in FILES}
    for rule, content in (contents | {"/": _page, "/index.html": _page}).items():
        router.get(rule, include_in_schema=False, enable_validation=False, compress=True)(_route(content))
    return router


def _route(content: Callable[[], Content]) -> Callable[[Request], Response[bytes]]:
    def send(request: Request) -> Response[bytes]:
        body, headers = content()
        tag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        headers = headers | {"Cache-Control": "no-cache", "ETag": f"W/{tag}"}  # Weak, as it may be gzipped.
        if tag in request.headers.get("if-none-match", ""):
            return Response(HTTPStatus.NOT_MODIFIED.value, body=b"", headers=headers, compress=False)
        return Response(HTTPStatus.OK.value, body=body, headers=headers)

    return send


def _file(name: str) -> Content:
    return (FOLDER / name).read_bytes(), {"Content-Type": FILES[name]}


@cache
def _page() -> Content:
    script, style = _script(), _text("app.css")
    icon = f"data:image/svg+xml;base64,{b64encode(_text('icon.svg').encode()).decode()}"
    page = Template(_text("index.html")).substitute(
        script=script, style=style, icon=icon, sentences=json.dumps(APP)
    )
    allowed = (
        f"script-src {_digest(script)}; style-src {_digest(style)}; img-src 'self' data:; worker-src 'self'"
    )
    return page.encode(), {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": f"{REPLY_HEADERS['Content-Security-Policy']}; {allowed}",
    }


def _script() -> str:
    """The modules as one, each in a function of its own and after those that it imports."""
    sources = {path.stem: _text(path.name) for path in sorted(FOLDER.glob("*.js")) if path.name not in FILES}
    imports = {name: [module for _, module in IMPORT.findall(source)] for name, source in sources.items()}
    parts = []
    for name in TopologicalSorter(imports).static_order():
        body = EXPORT.sub("", IMPORT.sub(r"const \1 = $\2;", sources[name]))
        exports = ", ".join(EXPORT.findall(sources[name]))
        parts.append(f"const ${name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n")
    return "".join(parts)


def _text(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
