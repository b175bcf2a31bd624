"""A cold function with many buildings."""

from datetime import UTC, datetime

import pytest

from ipos.api.caller import Caller
from ipos.cloud import digests, layout
from ipos.cloud.access import Directory
from ipos.cloud.cache import IndexCache
from ipos.cloud.state import Published, State, amend
from ipos.index import SIGNATURE
from ipos.local.client import connect
from ipos.local.cloud import local_cloud
from ipos.local.template import Template
from tests.stack import Guard, grants, put_unnoticed

COUNT = 40
SIGNATURE_BYTES = 2000


def files_of(building):
    part = Published(
        version="v", format=1, at=datetime.now(UTC), files={SIGNATURE: SIGNATURE_BYTES}, photos=1
    )
    state = State(id=building, public=True, parts={"building": part, "photos": part})
    return {
        layout.file_key(building, "v", SIGNATURE): building.encode().ljust(SIGNATURE_BYTES),
        layout.building_key(building): state.model_dump_json().encode(),
    }


@pytest.fixture
def cloud():
    guard = Guard(grants(Template("many", "")))
    with local_cloud("many", middleware=guard) as cloud:
        yield cloud, guard


def test_it_makes_a_few_calls_and_is_never_behind(cloud, tmp_path, monkeypatch):
    cloud, guard = cloud
    index = cloud.stack.index
    indexer, query = (connect("many", cloud.endpoint, f"{name}Function").index for name in ("Index", "Query"))
    for number in range(COUNT):
        put_unnoticed(index, files_of(f"b{number}"))
    digests.refresh(indexer)
    put_unnoticed(index, files_of("new"))
    amend(index, "b0", public=False)
    digests.refresh(indexer)  # too few changes to write them again

    guard.calls.clear()
    caller = Caller(Directory(query, 15), IndexCache(query, tmp_path, 10**6), None)
    found = {name: path.read_text().strip() for name, path in caller.signatures(caller.buildings()).items()}
    assert found == {name: name for name in ["new", *(f"b{number}" for number in range(1, COUNT))]}
    assert len(guard.calls) == 6  # the listing, two digests, two documents and a signature

    guard.calls.clear()
    caller.cache.clear()
    monkeypatch.setattr(digests, "LEAST_SHARE", 0.5)
    caller.signatures(caller.buildings()[:10])
    assert len(guard.calls) == 11, "a few neighbours are not worth everyone's signatures"

    guard.calls.clear()
    assert len(digests.read_buildings(connect("many", cloud.endpoint, "MapperPolicy").index)) == COUNT + 1
    assert len(guard.calls) == 4

    index.delete([layout.building_key("b17")])
    digests.refresh(indexer)
    assert not any(b"b17/" in index.read(digest)[0] for digest in (digests.DOCUMENTS, digests.SIGNATURES))
