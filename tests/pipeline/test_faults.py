"""Each fault ends with the index equal to the bucket, or with the last good one serving and a cause."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from threading import Event

from pydantic import RootModel

from ipos.cloud import layout
from ipos.cloud.crashes import MAX_CRASHES
from ipos.cloud.jobs import Extract, Review
from ipos.cloud.uploads import Uploads
from ipos.index import FUSED
from tests.pipeline.site import PUBLIC
from tests.stack import put_unnoticed, s3_error, until


@contextmanager
def visitors(site):
    """Queries run throughout the block, and none may fail."""
    done = Event()

    def ask():
        statuses = {site.locate().status_code}
        while not done.wait(0.5):
            statuses.add(site.locate().status_code)
        return statuses

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            yield
        finally:
            done.set()
    assert asking.result() == {200}


def s3_event(kind, key):
    record = {"eventName": kind, "eventTime": datetime.now(UTC).isoformat(), "s3": {"object": {"key": key}}}
    return RootModel({"Records": [record]})


def test_adding_replacing_moving_and_deleting(site):
    with site.stalled(layout.RECORDS):  # so that it is one burst even on a slow machine
        for number, name in enumerate(["Hall/a.jpg", "Hall/b.jpg", "Café + bar/c.JPG", "Hall/d.jpg"]):
            site.put(name, number)
        for name in ("Hall/", ".DS_Store", "Hall/._a.jpg", "Hall/Thumbs.db", "Hall/empty.jpg"):
            site.put(name, b"")
    site.expect("Hall/a.jpg", "Hall/b.jpg", "Café + bar/c.JPG", "Hall/d.jpg")
    assert [(each.file, each.cause) for each in site.manifest().problems] == [
        ("Hall/empty.jpg", "the file is empty")
    ]
    assert site.writes(layout.INDEXES, FUSED) == 1

    site.stack.guard.calls.clear()
    with site.stalled(layout.RECORDS):
        site.put("Hall/a.jpg", 4)
        site.put("Stairs/b.jpg", 1)
        site.put("Café + bar/c.JPG", 2)
        site.remove("Hall/b.jpg", "Hall/d.jpg")
    site.expect("Hall/a.jpg", "Stairs/b.jpg", "Café + bar/c.JPG")
    assert site.derived() == site.state().keys(), "nothing is kept of the deleted photos"
    written = {call.resource for call in site.stack.guard.calls if site.is_write(call, layout.RECORDS)}
    assert len(written) == 1, "only the replaced photo is extracted"


def test_duplicate_late_and_reordered_events(site):
    before = site.start()
    events = [
        s3_event("ObjectRemoved:Delete", f"{site.id}/Hall/a.jpg"),
        s3_event("ObjectCreated:Put", f"{site.id}/Hall/a.jpg"),
        s3_event("ObjectCreated:Put", f"{site.id}/Hall/deleted+long+ago.jpg"),
        s3_event("ObjectCreated:Put", "deleted-long-ago/Hall/a.jpg"),
    ] * 4
    random.Random(0).shuffle(events)
    extractions = site.stack.cloud.stack.extractions
    site.stack.guard.calls.clear()
    extractions.sibling("faulty-change").send(events)
    extractions.send([Extract(building=site.id, name="Hall/a.jpg")] * 3)
    until(lambda: sum("faulty-build" in call.resource for call in site.stack.guard.calls) >= 4)
    assert site.expect("Hall/a.jpg") == before
    assert site.writes(layout.RECORDS) == site.writes(layout.INDEXES) == 0
    assert not site.stack.index.exists(layout.building_key("deleted-long-ago"))


def test_workers_are_killed_while_extracting_and_publishing(site, cues):
    site.start()
    for moment in ("extracting", "publishing"):
        (cues / moment).touch()
    with visitors(site):
        site.put("Lab/b.jpg", 1)
        site.put("Lab/c.jpg", 2)
        site.expect("Hall/a.jpg", "Lab/b.jpg", "Lab/c.jpg")
    assert not list(cues.iterdir())


def test_a_photo_always_kills_the_extractor(site):
    site.put("Hall/fatal.jpg", 1)
    site.put("Hall/good.jpg", 0)
    site.expect("Hall/good.jpg")
    (problem,) = site.manifest().problems
    assert problem.file == "Hall/fatal.jpg" and "stopped the indexer" in problem.cause
    site.remove("Hall/fatal.jpg")
    site.expect("Hall/good.jpg")
    until(lambda: not site.stored(layout.CRASHES))


def test_a_build_that_always_dies_is_given_up_until_reindexed(site):
    before = site.start()
    with site.stalled(layout.RECORDS):
        site.put("Lab/b.jpg", 1)
        folder = layout.crash_folder(
            site.id, Uploads.list(site.stack.uploads, site.id).sources.parts["photos"]
        )
        put_unnoticed(site.stack.index, {f"{folder}{number}": b"" for number in range(MAX_CRASHES)})
    state = site.stack.wait(site.id)
    assert (state.status, state.version) == ("failed", before.version) and "stopped every time" in state.cause
    site.stack.cloud.stack.extractions.send([Review(building=site.id, redo="index")])
    until(lambda: site.state().status != "failed")
    site.expect("Hall/a.jpg", "Lab/b.jpg")


def test_throttling(site):
    calls = count(1)

    def throttle(call):
        if call.caller == "IndexFunction" and call.action.startswith("s3:") and next(calls) % 15 == 0:
            return s3_error(503, "SlowDown")
        return None

    site.stack.guard.fault = throttle
    site.start()
    assert next(calls) > 45 and not site.manifest().problems


def test_an_outage_shows_in_the_status_and_blames_no_photo(site):
    before = site.start()
    site.stack.guard.fault = lambda call: site.is_write(call, layout.RECORDS) and s3_error(400, "Outage")
    site.put("Lab/b.jpg", 1)
    until(lambda: "Outage" in (site.state().cause or ""))
    assert site.state().version == before.version and site.locate().status_code == 200
    site.stack.guard.fault = lambda call: None
    site.expect("Hall/a.jpg", "Lab/b.jpg")


def test_uploads_and_deletes_during_a_build(site):
    site.start()
    with visitors(site):
        with site.stalled(layout.INDEXES, FUSED) as reached:
            site.put("Lab/b.jpg", 1)
            reached()
            site.put("Yard/c.jpg", 2)
            site.remove("Lab/b.jpg")
            assert site.get().json()["places"] == ["Hall"]
        state = site.expect("Hall/a.jpg", "Yard/c.jpg")
    assert site.derived() == state.keys(), "the overtaken build has left nothing"


def test_more_than_a_thousand_keys(site):
    put_unnoticed(site.stack.uploads, {f"{site.id}/Archive/{n}.txt": b"" for n in range(1010)})
    orphans = {layout.record_key(site.id, f"0/{n}.jpg"): b"" for n in range(1010)}
    put_unnoticed(site.stack.index, orphans)
    site.put("Yard/last.jpg", 0)
    site.expect("Yard/last.jpg")
    assert len(site.manifest().problems) == 1010


def test_a_broken_building_yaml(site):
    before = site.start()
    site.put("building.yaml", PUBLIC + b"places: [unclosed\n")
    state = site.stack.wait(site.id)
    assert (state.status, state.version) == ("failed", before.version)
    assert "building.yaml: line" in state.cause
    assert site.locate().status_code == 200
    until(lambda: "FailedBuilds" in site.stack.log.read_text())
    site.put("building.yaml", PUBLIC)
    site.expect("Hall/a.jpg")


def test_a_lost_manifest_is_built_again(site):
    site.stack.index.delete(site.start().keys())
    site.put("Lab/b.jpg", 1)
    site.expect("Hall/a.jpg", "Lab/b.jpg")
