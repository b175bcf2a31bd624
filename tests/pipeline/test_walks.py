"""Labelled walks on the stack."""

import numpy as np

from ipos.cloud import layout
from ipos.sample.mapper import film, walk
from ipos.sample.world import World
from tests.stack import is_complete


def test_a_walk_is_relabelled_without_being_read_again_or_losing_a_hazard(site, ipos, tmp_path):
    folder, world = tmp_path / site.id, World()
    film(world, walk(world, 1, [(3, 1), (7, 1)], 1, np.random.default_rng(0)), folder / "walk.mp4")
    (folder / "building.yaml").write_text("places: {Hall: {hazard: Wet floor}}")

    def upload(first, second):
        (folder / "walk.csv").write_text(f"seconds,place,by\n0,{first},\n2,{second}")
        return ipos("upload", folder)

    def mapped():
        site.stack.wait(site.id, until=is_complete)
        manifest = site.manifest()
        return manifest.places, [link.by for link in manifest.settings.links], site.writes(layout.RECORDS)

    assert upload("Hall", "Corridor,door").stderr == ""
    assert mapped() == (["Corridor", "Hall"], ["door"], 1)
    assert upload("Hall", "Passage,ramp up").exit_code == 0
    assert mapped() == (["Hall", "Passage"], ["ramp"], 1)
    assert "would not be spoken" in upload("Foyer", "Passage,ramp up").stderr
