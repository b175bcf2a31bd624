"""The index cache: its bound, and what it does when files are damaged or go."""

import os
import tempfile
import weakref
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipos.cloud import layout
from ipos.cloud.cache import MAX_OPEN, IndexCache
from ipos.cloud.state import Published
from ipos.index import BOW, FUSED, MANIFEST, Part, Table
from tests.stack import s3_error

KITCHEN = "Floor 1/Kitchen"
TABLE = Table(parts={"photos": Part(format=1, files=[FUSED, BOW])})
MANIFEST_BYTES = TABLE.model_dump_json().encode()
SIZES = {MANIFEST: len(MANIFEST_BYTES), FUSED: 1000, BOW: 3000}
PUBLISHED = {"photos": Published(version="1", format=1, at=datetime.now(UTC), files=SIZES)}


class Store:
    """Stands in for the bucket. Each part holds its own key."""

    def __init__(self):
        self.downloads = []

    def download(self, key, path):
        self.downloads.append(key)
        name = key.rpartition("/")[2]
        path.write_bytes(MANIFEST_BYTES if name == MANIFEST else key.encode().ljust(SIZES[name]))


@given(st.integers(1, 12_000), st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from([FUSED, BOW]))))
def test_cache_gives_the_right_part_within_its_bound(limit, uses):
    with tempfile.TemporaryDirectory() as folder, patch("gc.collect"):  # which is slow under pytest
        cache = IndexCache(Store(), Path(folder), limit)
        for building, name in uses:
            content = cache.open(building, PUBLISHED).part(name, Path.read_text)
            assert content.strip() == layout.file_key(building, "1", name)
            used = sum(path.stat().st_size for path in Path(folder).iterdir())
            assert used <= max(limit, sum(SIZES.values()))


def test_least_recently_used_building_goes_first(tmp_path):
    store = Store()
    cache = IndexCache(store, tmp_path, 2 * (SIZES[MANIFEST] + SIZES[BOW]))
    for building in "abacab":
        cache.open(building, PUBLISHED).part(BOW, Path.read_text)
    assert [key.split("/")[1] for key in store.downloads if key.endswith(BOW)] == list("abcb")


def test_an_evicted_index_lets_go_of_its_files_at_once(tmp_path):
    cache = IndexCache(Store(), tmp_path, 1)
    index = cache.open("a", PUBLISHED)
    assert index.building, "which refers back to the index"
    index = weakref.ref(index)
    cache.open("b", PUBLISHED)
    assert index() is None


def test_index_that_leaves_memory_is_opened_again_from_disk(tmp_path):
    store = Store()
    cache = IndexCache(store, tmp_path, 10**6)
    first, *_ = (cache.open(str(number), PUBLISHED) for number in range(MAX_OPEN + 1))
    assert cache.open("0", PUBLISHED) is not first
    assert len(store.downloads) == MAX_OPEN + 1


def test_warm_building_is_answered_without_storage(served, own_query_function, kitchen):
    client = own_query_function(IPOS_REFRESH_SECONDS="0")
    client.get("/v1/buildings/sample")
    before = len(served.guard.calls)
    assert client.post("/v1/buildings/sample/locate", data=kitchen).json["place"] == KITCHEN
    assert not [call for call in served.guard.calls[before:] if layout.INDEXES in call.resource]


def test_damaged_files_are_downloaded_again(own_query_function, kitchen, tmp_path):
    """Cutting short a file that is mapped would otherwise kill the process."""
    client = own_query_function()
    client.get("/v1/buildings/sample")
    damages = [lambda path: os.truncate(path, 100), lambda path: os.truncate(path, 0), os.unlink]
    for damage in damages:
        cached = list(tmp_path.glob("*/ipos/cache/*"))
        assert any(path.name.endswith(FUSED) for path in cached)
        for path in cached:
            damage(path)
        assert client.post("/v1/buildings/sample/locate", data=kitchen).json["place"] == KITCHEN

    assert client.post("/v1/locate?lat=-45.867&lon=170.518", data=kitchen).status_code == 200
    for signature in tmp_path.glob("*/ipos/cache/*signature*"):
        signature.write_bytes(bytes(signature.stat().st_size))
    assert client.post("/v1/locate?lat=-45.867&lon=170.518", data=kitchen).status_code == 200


def test_index_that_has_been_replaced_is_read_again_at_once(
    served, own_query_function, publish_copy, kitchen
):
    client = own_query_function()
    first = publish_copy("moving", "1")
    assert client.get("/v1/buildings/moving").json["version"] == first.version
    second = publish_copy("moving", "2")
    served.index.delete(first.keys())
    assert client.post("/v1/buildings/moving/locate?method=bow-h", data=kitchen).json["place"] == KITCHEN
    assert client.get("/v1/buildings/moving").json["version"] == second.version != first.version


@pytest.mark.parametrize("prefix", [layout.BUILDINGS, layout.INDEXES])
def test_throttled_storage_gives_503_and_leaves_no_harm(
    served, call, publish_copy, kitchen, monkeypatch, prefix
):
    building = f"slow-{prefix[:-1]}"
    publish_copy(building, "1")
    with monkeypatch.context() as throttled:
        slow_down = s3_error(503, "SlowDown")
        throttled.setattr(
            served.guard, "fault", lambda call: prefix + building in call.resource and slow_down
        )
        reply = call("POST", f"/v1/buildings/{building}/locate", data=kitchen)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
    assert call("POST", f"/v1/buildings/{building}/locate", data=kitchen).json()["place"] == KITCHEN
