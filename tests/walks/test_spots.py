"""A walk's frames before a door show the room behind it. A photo from that room must not take their place."""

import numpy as np

import ipos
from ipos.photos.decode import Photo
from ipos.sample.world import World


def test_a_photo_is_not_named_for_the_other_side_of_a_door(walked_index):
    index, world = ipos.Index.open(walked_index), World(0)
    spots = [
        (np.array([x, y, 0.0]), heading)
        for x in np.arange(3.4, 7, 0.7)
        for y in (0.6, 1.4)
        for heading in (90, 270)
    ]
    answers = [
        (ipos.locate(index, [Photo(world.view(*spot, pitch=-3))]).place, world.place_at(spot[0]))
        for spot in spots
    ]
    assert {truth for _, truth in answers} == {"Floor 1/Lobby", "Floor 1/Corridor"}
    assert [answer for answer in answers if answer[0] not in (None, answer[1])] == []
    assert sum(place == truth for place, truth in answers) >= len(spots) / 4, "half are in the doorway"


def test_a_photo_in_a_doorway_names_both_sides_and_a_blank_one_after_it_adds_nothing(walked_index):
    index, world = ipos.Index.open(walked_index), World(0)
    doorway = Photo(world.view(np.array([5.2, 1, 0]), 90, pitch=-3))
    answer = ipos.locate(index, [doorway])
    assert answer.speech.startswith("You are near where First-floor corridor meets Entrance lobby.")
    assert answer.place is ipos.locate(index, [doorway, Photo(np.full_like(doorway.rgb, 120))]).place is None


def test_the_inside_of_a_lift_does_not_tell_its_floor(walked_index):
    """The mapper went further into it on floor 2, so that floor's photos match best from either."""
    index, world = ipos.Index.open(walked_index), World(0)
    views = [
        world.view(np.array([x, y, 6.4]), heading, pitch=-3)
        for x, y, heading in [(2.2, 1.4, 8), (2.3, 2.2, 343), (2.2, 1.3, 17), (2.5, 2.4, 0)]
    ]
    assert {ipos.locate(index, [Photo(view)]).place for view in views} <= {None, "Floor 3/Landing"}
