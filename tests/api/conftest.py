import json
import shutil
import tempfile
from contextlib import ExitStack

import pytest
import requests
from werkzeug.test import Client

from ipos.cloud import layout
from ipos.cloud.state import read_building
from ipos.local.function import Function
from ipos.local.gateway import Gateway


@pytest.fixture(scope="session")
def call(served):
    """Makes a request to the shared stack."""

    def request(method, path, key=None, headers=None, **options):
        headers = (headers or {}) | ({"Authorization": f"Bearer {key}"} if key else {})
        return requests.request(method, served.url + path, headers=headers, timeout=60, **options)

    return request


@pytest.fixture(scope="session")
def kitchen(sample):
    return (sample.queries / "Floor 1/Kitchen/query_1.jpg").read_bytes()


@pytest.fixture(scope="session")
def reading(sample):
    """What a sensor reads at (2, 3) in the sample's light room."""
    return json.dumps({"rss": sample.light.reading(2.0, 3.0)})


@pytest.fixture(scope="session")
def annex(served, sample, tmp_path_factory):
    """A private building of two places, far from the sample. Gives a photo of its "Office"."""
    folder = tmp_path_factory.mktemp("annex")
    shutil.copytree(sample.unmapped / "Floor 2/Office", folder / "Office")
    shutil.copytree(sample.map / "vlc/lab", folder / "vlc/Café #1")
    (folder / "building.yaml").write_text(
        "name: Annex\nposition: {lat: 51.5, lon: 0}\nlinks: [{between: [Office, 'C++ lab, east'], by: door}]"
    )
    assert served.publish(folder, "annex").status == "ready"
    return (folder / "Office/unmapped_1.jpg").read_bytes()


@pytest.fixture
def publish_copy(served):
    """Publishes the sample's index under another id or version, without the wait for a build."""
    index, written = served.index, []

    def publish(building, version, **fields):
        state = read_building(index, "sample")
        parts = {}
        for number, (name, part) in enumerate(state.parts.items()):
            parts[name] = part.model_copy(update={"version": f"{version}-{number}"})
            for file in part.files:
                written.append(layout.file_key(building, parts[name].version, file))
                index.write(written[-1], index.read(layout.file_key("sample", part.version, file))[0])
        copy = state.changed(**{"id": building, "parts": parts} | fields)
        written.append(layout.building_key(building))
        index.write(written[-1], copy.model_dump_json().encode())
        return copy

    yield publish
    index.delete(written)


@pytest.fixture
def own_query_function(served, tmp_path, monkeypatch):
    """Starts a query function with these variables and its /tmp below `tmp_path`, and gives its client."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with ExitStack() as cleanup:

        def start(**variables):
            properties = served.functions["QueryFunction"].properties
            function = Function(properties, served.cloud.environment("QueryFunction") | variables, served.log)
            cleanup.callback(function.stop)
            return Client(Gateway({"QueryFunction": function}))

        yield start
