"""What `sam build` makes: linted, measured, and run as Lambda would run it."""

import io
import json
import subprocess
from importlib.metadata import version
from math import dist
from pathlib import Path

import av
import pillow_heif
import pytest
from PIL import Image

from benchmarks.artefacts import ROOT, SAM_PYTHON, Artefacts, Runtime, find_runtime_python, sam
from benchmarks.sandbox import drain_queues, http_event, sandbox
from ipos.cloud.keys import create_key
from ipos.local.cloud import local_cloud
from tests.stack import upload

UNZIPPED_LIMIT = 250 * 2**20  # bytes, for a function with its layers
ROOM = 10 * 2**20  # to grow in
MAX_LAYERS = 5
FUNCTIONS = ("IndexFunction", "QueryFunction", "VlcFunction", "SupplyFunction")
KITCHEN = "Floor 1/Kitchen"

pytestmark = pytest.mark.skipif(not SAM_PYTHON.exists(), reason="`make test` installs the SAM CLI")


@pytest.fixture(scope="module")
def artefacts(tmp_path_factory):
    return Artefacts.build(tmp_path_factory.mktemp("with space") / "build")


@pytest.fixture(scope="module")
def cloud():
    with local_cloud("built") as cloud:
        yield cloud


@pytest.fixture(scope="module")
def start(artefacts, cloud, tmp_path_factory, sample):
    """Starts a built function, once the built index function has indexed the sample building."""
    python = find_runtime_python() or pytest.skip("running the artefacts needs python3.13")
    runtime = Runtime.install(python, tmp_path_factory.mktemp("runtime"))
    with sandbox(artefacts, runtime, cloud, "SupplyFunction") as supplier:
        supplier.invoke({})
    upload(cloud.stack.uploads, sample.map, "sample")
    cloud.stack.uploads.write(
        f"sample/{KITCHEN}/more.heic", heic_of(sample.queries / KITCHEN / "query_2.jpg")
    )
    cloud.stack.uploads.write(f"sample/{KITCHEN}/walk.mp4", video_of(sample.map / KITCHEN / "map_1.jpg"))
    with sandbox(artefacts, runtime, cloud, "IndexFunction") as indexer:
        state = drain_queues(cloud, indexer, "sample")
    assert state.status == "ready", state.cause
    return lambda function: sandbox(artefacts, runtime, cloud, function)


@pytest.fixture(scope="module")
def query(start):
    with start("QueryFunction") as running:
        yield running


def heic_of(photo):
    pillow_heif.from_pillow(Image.open(photo)).save(data := io.BytesIO())
    return data.getvalue()


def video_of(photo):
    data, image = io.BytesIO(), Image.open(photo)
    with av.open(data, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=10, width=image.width, height=image.height)
        for frame in [*(av.VideoFrame.from_image(image) for _ in range(10)), None]:
            container.mux(stream.encode(frame))
    return data.getvalue()


def test_template_passes_lint():
    sam("validate", "--lint", "--template", ROOT / "template.yaml")


def test_transformed_template_passes_lint(tmp_path):
    """Only here do circular dependencies and short visibility timeouts show."""
    transform = [SAM_PYTHON, Path(__file__).with_name("transform.py"), ROOT / "template.yaml"]
    transformed = tmp_path / "transformed.json"
    transformed.write_bytes(subprocess.check_output(transform))
    assert "AWS::Serverless" not in transformed.read_text()
    lint = subprocess.run([SAM_PYTHON.with_name("cfn-lint"), transformed], capture_output=True, text=True)
    assert lint.returncode == 0, lint.stdout


@pytest.mark.parametrize("function", FUNCTIONS)
def test_function_fits_lambda(artefacts, function):
    assert len(artefacts.folders(function)) - 1 <= MAX_LAYERS
    assert artefacts.unzipped_bytes(function) < UNZIPPED_LIMIT - ROOM


def test_vlc_function_has_neither_opencv_nor_the_model(artefacts):
    names = {path.name for folder in artefacts.folders("VlcFunction") for path in folder.rglob("*")}
    assert "numpy" in names
    assert not names & {"cv2", "PIL", "onnxruntime", "model.onnx"}


def test_every_photo_and_the_video_are_indexed(query, sample):
    assert query.ask("GET", "/v1/buildings/sample")["photos"] == len(list(sample.map.rglob("*.jpg"))) + 2


@pytest.mark.parametrize("method", ["fused", "bow-f-pv"])
def test_photo_is_located(query, sample, method):
    photo = (sample.queries / KITCHEN / "query_1.jpg").read_bytes()
    assert query.ask("POST", f"/v1/buildings/sample/locate?method={method}", photo)["place"] == KITCHEN


@pytest.mark.parametrize("form", ["PNG", "WEBP"])
def test_trimmed_decoders_read_other_formats(query, sample, form):
    photo = io.BytesIO()
    Image.open(sample.queries / KITCHEN / "query_1.jpg").save(photo, form)
    assert query.ask("POST", "/v1/locate", photo.getvalue())["place"] == KITCHEN


def test_libheif_is_fetched_only_for_a_caller_with_a_key(query, sample, cloud):
    event = http_event("POST", "/v1/locate", heic_of(sample.queries / KITCHEN / "query_1.jpg"))
    assert query.invoke(event)["statusCode"] == 415 and not list(query.tmp.rglob("libheif*"))
    event["headers"]["authorization"] = f"Bearer {create_key(cloud.stack.index, 'sample')[0]}"
    assert json.loads(query.invoke(event)["body"])["place"] == KITCHEN


def test_the_layers_hold_the_versions_under_test(artefacts):
    shipped = [path.stem.split("-") for path in artefacts.folder.glob("*Layer/python/*.dist-info")]
    assert len(shipped) > 10 and shipped == [[name, version(name)] for name, _ in shipped]


def test_app_routes_and_openapi_document_are_served(query):
    assert query.invoke(http_event("GET", "/"))["statusCode"] == 200
    assert "/v1/locate" in query.ask("GET", "/openapi.json")["paths"]
    assert query.ask("GET", "/v1/buildings/sample/route?from=Floor+1/Lobby&to=Floor+2/Library")["steps"]


def test_light_fix_is_solved(start, sample):
    body = json.dumps({"rss": sample.light.reading(2.0, 3.0)}).encode()
    with start("VlcFunction") as vlc:
        fix = vlc.ask("POST", "/v1/buildings/sample/vlc/lab/locate", body)
    assert dist((fix["x"], fix["y"]), (2.0, 3.0)) < 0.3
