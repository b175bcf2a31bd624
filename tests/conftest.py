import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.stack", "tests.walked"]

os.environ.pop("AWS_PROFILE", None)
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    SAM_CLI_TELEMETRY="0",
    ORT_DISABLE_TELEMETRY="1",
    OPENBLAS_NUM_THREADS="1",
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def datasets():
    """The folder of public benchmark data, which is not part of the project."""
    folder = Path(os.environ.get("IPOS_DATASETS", Path(__file__).parents[2] / "shared/datasets"))
    if not folder.is_dir():
        pytest.skip("set IPOS_DATASETS to the folder of public benchmark data")
    return folder


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    from tests.photographed import render_building

    return render_building(tmp_path_factory.mktemp("rendered"))


@pytest.fixture(scope="session")
def sample_index(sample, tmp_path_factory):
    from ipos.mapping.folder import index_folder

    out = tmp_path_factory.mktemp("index")
    index_folder(sample.map, out)
    return out
