"""Closed loops: a simulated visitor obeys what is said."""

import json
import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import ipos
from benchmarks.journeys import Journey, Phone, by_camera
from ipos.cli.main import main
from ipos.photos.decode import Photo
from ipos.sample.world import World
from tests.guidance.oracle import oracle, surveyed


def assert_safe(journey):
    story = "\n".join(journey.transcript)
    assert journey.outcome == "arrived", story
    assert min(journey.flights, default=3) >= 3, story
    assert not (journey.flights and "stairs" in journey.avoid), story


def test_surveyed_links_lead_a_visitor_with_a_perfect_camera():
    world = World()
    building = surveyed(world)
    journeys = [Phone(Journey.draw(world, seed), oracle(building, seed)).run() for seed in range(10)]
    for journey in journeys:
        assert_safe(journey)
    turns = [metres for journey in journeys for metres in journey.turns]
    assert len(turns) > 5 and np.median(turns) < 1 and any(journey.flights for journey in journeys)


def test_the_mappers_walks_lead_a_visitor_by_the_camera(walked, walked_index):
    """By the stairs, within one floor, and by the lift from a floor that has a twin."""
    index, answers = ipos.Index.open(walked_index), []
    journeys = [
        Phone(Journey.draw(walked.world, seed), by_camera(index, answers)).run() for seed in (500, 504, 505)
    ]
    for journey in journeys:
        assert_safe(journey)
    assert max(metres for journey in journeys for metres in journey.turns) <= 1.5
    assert all(
        place[:7] == truth[:7] for place, truth, _ in answers if place and truth and "Stairs" not in truth
    )


def test_a_walk_that_began_on_the_wrong_twin_floor_lets_it_go(walked, walked_index):
    """Its first frame is from floor 2, and the rest carry on from that spot on floor 3."""
    index, state, places = ipos.Index.open(walked_index), None, []
    standpoints = [((11.5, 0.5, 3.2), 135), *(((x, 0.8, 6.4), 265) for x in np.arange(11.5, 7, -0.5))]
    for seconds, (feet, heading) in enumerate(standpoints):
        view = walked.world.view(np.array(feet), heading, pitch=-3, size=(480, 640))
        answer = ipos.track(index, Photo(view), state, seconds, to="Floor 1/Lobby")
        state, places = answer.state, [*places, answer.place]
    assert places[0] == "Floor 2/Corridor" and set(places[2:]) <= {None, "Floor 3/Corridor"}


def test_routes_have_the_turns_that_were_walked_and_one_ride_for_two_floors(walked_index):
    building = ipos.Index.open(walked_index).building
    steps = ipos.plan_route(building, "Floor 1/Toilets", "Floor 3/Toilets", avoid=["stairs"]).steps
    assert [step.action for step in steps].count("ride") == 1
    turns = [step.turn for step in steps if step.turn is not None]
    assert turns == pytest.approx([-90, 90, -90, 90], abs=20)


def test_the_command_prints_cues_between_frames(walked, walked_index, tmp_path):
    for number, x in enumerate(np.arange(2.5, 12)):
        Image.fromarray(walked.world.view(np.array([x, 1, 0]), 90)).save(tmp_path / f"{number}.jpg")
    arguments = ["track", str(walked_index), *map(str, sorted(tmp_path.iterdir())), "--to"]
    printed = CliRunner().invoke(main, [*arguments, "Floor 1/Kitchen", "--style", "clock"]).stdout
    assert " s: Turn to 9 o'clock now." in printed
    first = CliRunner().invoke(main, [*arguments, "toilet", "--json"]).stdout.splitlines()[0]
    assert "turn right" in json.loads(first)["guidance"]["speech"]
    assert "no place called 'Roof'" in CliRunner().invoke(main, [*arguments, "Roof"]).stderr


def test_photos_with_positions_give_no_turn_into_the_wall(sample, sample_index, tmp_path):
    """From either end of the corridor, the stairs are some metres on."""
    folder, index = (
        shutil.copytree(sample.map, tmp_path / "map"),
        shutil.copytree(sample_index, tmp_path / "index"),
    )
    settings = folder / "building.yaml"
    settings.write_text(
        settings.read_text().replace("    bearing: south\n", "    bearing: south\n    at: [9, -1.5]\n")
    )
    ipos.index_folder(folder, index, variants=False)
    apart = {name: abs(pose[0, 3] - 9) for name, pose in sample.poses.items() if "1/Corridor/query" in name}
    farthest = max(apart, key=apart.get)
    speech = ipos.track(
        ipos.Index.open(index), sample.queries / farthest, to="Floor 2/Library"
    ).guidance.speech
    assert apart[farthest] > 2 and "Take the stairs" not in speech
    assert int(re.search(r"(\d+) metre", speech)[1]) == pytest.approx(apart[farthest], abs=1)
