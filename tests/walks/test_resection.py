"""Surveying and resecting, among made-up points whose every position is known."""

import numpy as np
import pytest

from ipos.walks.adjustment import level
from ipos.walks.resection import Shared, Standpoint, View, resect, survey


def seen_from(things, point, heading, rng, zoom=1):
    """With a pixel of noise."""
    own = (things - (point.imag, point.real, 0)) @ level(heading)
    return zoom * (own[:, 0] + 1j * own[:, 1]) / own[:, 2] + rng.normal(0, 0.002, (len(own), 2)) @ [1, 1j]


def surveyed(things, rng, neighbours=(-1.5, -0.8, 0.7)):
    """By a mapper who walks north, and whose trail is a few centimetres out."""
    numbers = np.arange(len(things))
    views = [
        View(
            Standpoint(north + rng.normal(0, 0.03), 0, False), numbers, seen_from(things, north + 0j, 0, rng)
        )
        for north in neighbours
    ]
    return survey(Standpoint(0j, 0, False), seen_from(things, 0j, 0, rng), views)


def corridor(rng):
    return np.column_stack([rng.choice([-1.2, 1.2], 70), rng.uniform(3, 7, 70), rng.uniform(-1.2, 1, 70)])


def locate(things, photo, point, heading, rng, zoom=1, false=0):
    seen = seen_from(things, point, heading, rng, zoom)
    seen[:false] = rng.permutation(seen[:false])
    return resect([Shared(photo, np.arange(len(things)), seen)])


@pytest.mark.parametrize("seed", range(8))
def test_a_frame_off_the_mappers_line_is_found_despite_false_matches(seed):
    rng = np.random.default_rng(seed)
    things, point, heading = corridor(rng), complex(*rng.uniform(-0.8, 0.8, 2)), rng.uniform(-0.3, 0.3)
    found = locate(things, surveyed(things, rng), point, heading, rng, false=15)
    assert abs(found.point - point) < 0.3 and abs(found.heading - heading) < np.radians(3)


def test_a_shorter_lens_shows_as_a_zoom():
    rng = np.random.default_rng(0)
    things = corridor(rng)
    assert -0.12 < locate(things, surveyed(things, rng), 0.5j, 0, rng, zoom=0.9).zoom < -0.02


@pytest.mark.parametrize(
    ("width", "height", "north"), [(2, 0.03, 3), (0.3, 0.6, 6), (0, 0, 3)], ids=["text", "far poster", "dot"]
)
def test_one_small_thing_gives_no_position(width, height, north):
    rng = np.random.default_rng(0)
    things = rng.uniform(-1, 1, (40, 3)) * (width, 0, height) + (1, north, 0)
    assert locate(things, surveyed(things, rng), complex(north - 2, 1), 0, rng) is None


def test_a_photo_with_no_neighbours_places_only_a_frame_beside_it():
    rng = np.random.default_rng(0)
    things = corridor(rng)
    photo = surveyed(things, rng, neighbours=())
    assert not photo.has_distances
    assert locate(things, photo, 0.1j, 0.2, rng).heading == pytest.approx(0.2, abs=0.05)
    assert locate(things, photo, 1.5 + 0j, 0, rng) is None
