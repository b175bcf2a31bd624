import re

import pytest
from click.testing import CliRunner

from ipos.cli.main import main
from tests.pipeline.site import Site
from tests.stack import running_stack


@pytest.fixture(scope="package")
def cues(tmp_path_factory):
    return tmp_path_factory.mktemp("cues")


@pytest.fixture(scope="package")
def faulty_stack(tmp_path_factory, cues, pytestconfig):
    """Two workers on each queue, short waits, and an index function that dies on cue."""
    environment = {
        "PYTHONPATH": str(pytestconfig.rootpath),
        "FAULTS": str(cues),
        "IPOS_REFRESH_SECONDS": "0",
        "BUILD_DELAY_SECONDS": "1",
        "LEASE_SECONDS": "2",
    }
    with running_stack("faulty", tmp_path_factory.mktemp("faulty"), environment) as stack:
        stack.functions["IndexFunction"].properties["Handler"] = "tests.pipeline.faulty.lambda_handler"
        yield stack


@pytest.fixture
def site(faulty_stack, sample, request):
    """A new building with nothing uploaded yet."""
    site = Site(faulty_stack, re.sub(r"\W", "-", request.node.name)[-60:].strip("_-"), sample)
    yield site
    faulty_stack.guard.fault = lambda call: None
    site.remove_all()


@pytest.fixture
def ipos(site, monkeypatch):
    """Runs a command with no more than the mappers' policy."""
    monkeypatch.setattr("ipos.local.client.connect", lambda *_: site.stack.acting_as("MapperPolicy"))

    def run(*arguments, typed=None):
        return CliRunner().invoke(main, list(map(str, arguments)), typed, catch_exceptions=False)

    return run
