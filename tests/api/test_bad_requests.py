"""Whatever is wrong with a request, the reply is a 4xx problem document that names the cause."""

import io
import subprocess
import sys
from http.client import HTTPConnection

import pytest
from openapi_spec_validator import validate
from PIL import Image

from ipos.api.bodies import MAX_BODY

LOCATE = "/v1/buildings/sample/locate"
LIGHT = "/v1/buildings/sample/vlc/lab/locate"
ROUTE = "/v1/buildings/sample/route"
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="photo"\r\n\r\nx\r\n'
SCHEMATHESIS = """
[parameters]
"path.id" = "sample"
"path.room" = "lab"
"query.from" = "Floor 1/Lobby"
"query.to" = "Floor 2/Library"

[checks]
# No schema can say that bytes must be a usable photo, or that a word must name one of the room's LEDs.
positive_data_acceptance.expected-statuses = [200, 404, 422]
negative_data_rejection.expected-statuses = ["4xx"]
# A light room may be named "locate", so that address takes GET as well.
allow_header_conformance.enabled = false
"""


def bomb():
    """100 megapixels in a few kilobytes."""
    data = io.BytesIO()
    Image.new("1", (10_000, 10_000)).save(data, "PNG")
    return data.getvalue()


BAD = {
    "no body": ("POST", LOCATE, {}, 422, "no body"),
    "not an image": ("POST", LOCATE, {"data": b"<html>"}, 422, "not a JPEG"),
    "too large": ("POST", LOCATE, {"data": bytes(MAX_BODY + 1)}, 413, "4 MiB"),
    "bomb": ("POST", "/v1/locate", {"data": bomb}, 413, "megapixels"),
    "many parts": ("POST", LOCATE, {"data": PART * 50_000, "headers": MULTIPART}, 422, "at most 4"),
    "no parts": ("POST", LOCATE, {"data": b"--b--", "headers": MULTIPART}, 422, "no photo"),
    "cut multipart": ("POST", LOCATE, {"data": PART, "headers": MULTIPART}, 422, "multipart"),
    "no boundary": (
        "POST",
        LOCATE,
        {"data": PART, "headers": {"Content-Type": "multipart/x"}},
        422,
        "boundary",
    ),
    "unknown method": ("POST", f"{LOCATE}?method=best", {"data": b"x"}, 422, "method:"),
    "repeated method": ("POST", f"{LOCATE}?method=bow&method=bow", {"data": b"x"}, 422, "method:"),
    "half a position": ("GET", "/v1/buildings?lat=1", {}, 422, "lon"),
    "position off the globe": ("GET", "/v1/buildings?lat=91&lon=0", {}, 422, "lat:"),
    "position not a number": ("GET", "/v1/buildings?lat=0&lon=nan", {}, 422, "lon:"),
    "no destination": ("GET", f"{ROUTE}?from=Lobby", {}, 422, "to:"),
    "unknown place": ("GET", f"{ROUTE}?from=Floor+1/Lobby&to=Moon", {}, 404, "Moon"),
    "unknown way": ("GET", f"{ROUTE}?from=a&to=b&avoid=stares", {}, 422, "avoid:"),
    "unknown room": ("POST", "/v1/buildings/sample/vlc/lob/locate", {"data": b"{}"}, 404, "'lab'"),
    "deep JSON": ("POST", LIGHT, {"data": b"[" * 1_000_000}, 422, "JSON"),
    "not UTF-8": ("POST", LIGHT, {"data": b'{"\xff": 1}'}, 422, "JSON"),
    "unknown LED": ("POST", LIGHT, {"json": {"rss": {"L99": 1}}}, 422, "L99"),
    "negative power": ("POST", LIGHT, {"json": {"rss": {"L1": -1}}}, 422, "L1"),
    "NaN power": ("POST", LIGHT, {"data": b'{"rss": {"L2": NaN}}'}, 422, "L2"),
    "wrong verb": ("GET", LIGHT, {}, 405, "POST"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_request_is_refused_with_its_cause(call, case):
    method, path, options, status, cause = BAD[case]
    reply = call(
        method, path, **{name: value() if callable(value) else value for name, value in options.items()}
    )
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/problem+json")
    assert reply.json()["status"] == status and cause in reply.json()["detail"]


@pytest.mark.parametrize(
    "path",
    [
        "/../template.yaml",
        "/%2e%2e/api/web.py",
        "/sample/Floor%201/Kitchen/map_1.jpg",
        "/v1/buildings/sample/Floor%201/Kitchen/map_1.jpg",
        "/v1/buildings/sample/private/report.html",
        "/v1/buildings/..",
        "/v1/buildings/..%2Fkeys%2F",
        "/v1/buildings/sample%00",
        "/v1/buildings/sample%0A",
        "/v1/buildings/%ff%F0%9F%8F%A2",
        "/v1/buildings/<id>",
        "/v1/buildings/" + "a" * 5000,
    ],
    ids=lambda path: path[:50],
)
def test_odd_path_finds_nothing(served, path):
    connection = HTTPConnection(served.url.removeprefix("http://"))  # which, unlike requests, tidies no path
    connection.request("GET", path)
    assert connection.getresponse().status == 404


def test_openapi_document_is_valid_and_covers_both_functions(call):
    document = call("GET", "/openapi.json").json()
    validate(document)
    bodies = {path for path, methods in document["paths"].items() if "requestBody" in methods.get("post", {})}
    light = {
        f"/v1/buildings/{{id}}/vlc{room}/{verb}" for room in ("", "/{room}") for verb in ("locate", "track")
    }
    assert bodies == {"/v1/locate", "/v1/buildings/{id}/locate", "/v1/buildings/{id}/track", *light}


def test_schemathesis_finds_no_fault(served, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"]
    options = ["--phases", "coverage,fuzzing", "--max-examples", "10", "--generation-deterministic"]
    run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
