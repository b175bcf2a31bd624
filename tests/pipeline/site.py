"""One building in a running stack, as its mapper and its visitors see it."""

from contextlib import contextmanager
from threading import Event

import requests

from ipos.building.files import place_of
from ipos.cloud import layout
from ipos.cloud.state import read_building
from ipos.cloud.uploads import Uploads
from ipos.cloud.watch import current_manifest
from tests.stack import TIMEOUT, is_complete, until

PUBLIC = b"public: true\n"


class Site:
    def __init__(self, stack, building, sample):
        self.stack, self.id = stack, building
        self.photos = [path.read_bytes() for path in sorted(sample.map.rglob("map_1.jpg"))]

    def put(self, name, data):
        """`data` is bytes, or the number of a photo."""
        self.stack.uploads.write(f"{self.id}/{name}", self.photos[data] if isinstance(data, int) else data)

    def remove(self, *names):
        self.stack.uploads.delete(f"{self.id}/{name}" for name in names)

    def remove_all(self):
        self.remove(*self.stack.uploads.entries(f"{self.id}/"))

    def start(self):
        """Publish a public building with one photo."""
        self.put("building.yaml", PUBLIC)
        self.put("Hall/a.jpg", 0)
        return self.expect("Hall/a.jpg")

    def state(self):
        return read_building(self.stack.index, self.id)

    def stored(self, area):
        return set(self.stack.index.entries(layout.folder(area, self.id)))

    def get(self):
        reply = requests.get(f"{self.stack.url}/v1/buildings/{self.id}")
        assert reply.status_code < 500, self.stack.log.read_text()[-4000:]
        return reply

    def locate(self, photo=0):
        return requests.post(f"{self.stack.url}/v1/buildings/{self.id}/locate", self.photos[photo])

    def manifest(self):
        return current_manifest(self.stack.cloud.stack, self.id)

    def expect(self, *photos):
        """Wait for a whole index of exactly these photos, and for the rest to be cleaned up."""
        state = self.stack.wait(self.id, until=is_complete)
        assert state.status == "ready", state.cause
        manifest = self.manifest()
        assert (manifest.photos, set(manifest.places)) == (len(photos), set(map(place_of, photos)))
        sources = Uploads.list(self.stack.uploads, self.id).sources
        until(lambda: self.stored(layout.RECORDS) == set(map(sources.record, sources.places)))
        for part in state.parts.values():
            for file, size in part.files.items():
                assert self.stack.index.entry(layout.file_key(self.id, part.version, file)).size == size
        return state

    def derived(self):
        areas = (layout.INDEXES, layout.PRIVATE)
        return {layout.folder(area, self.id) + name for area in areas for name in self.stored(area)}

    def writes(self, area, file=""):
        """How many objects have been written for this building under `area`."""
        return sum(
            self.is_write(call, area) and call.resource.endswith(file) for call in self.stack.guard.calls
        )

    def is_write(self, call, area):
        return call.action == "s3:PutObject" and f"/{layout.folder(area, self.id)}" in call.resource

    @contextmanager
    def stalled(self, area, file=""):
        """Hold up writes under `area`, or of one file. Yields a function that waits until one is held."""
        reached, released = Event(), Event()

        def hold(call):
            if self.is_write(call, area) and call.resource.endswith(file):
                reached.set()
                released.wait(TIMEOUT)

        self.stack.guard.fault = hold
        try:
            yield lambda: until(reached.is_set)
        finally:
            released.set()
