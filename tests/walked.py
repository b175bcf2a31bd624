"""The sample building that is mapped by walks, rendered and indexed once however many workers there are."""

import os

import pytest
from filelock import FileLock


def once(tmp_path_factory, name, make):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / name
    with FileLock(f"{folder}.lock"):
        if not (done := folder.with_suffix(".done")).exists():
            make(folder)
            done.touch()
    return folder


@pytest.fixture(scope="session")
def walked(tmp_path_factory):
    """Shared: copy it before changing it."""
    from ipos.sample.walked import plan_walked, render_walked

    return plan_walked(once(tmp_path_factory, "walked", render_walked))


@pytest.fixture(scope="session")
def walked_index(walked, tmp_path_factory):
    """Shared, and without the thesis's index. A copy keeps the records, so it extracts nothing again."""
    from ipos.mapping.folder import index_folder

    return once(tmp_path_factory, "walked_index", lambda out: index_folder(walked.map, out, variants=False))
