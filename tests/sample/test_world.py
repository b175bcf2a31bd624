import numpy as np
import pytest

from ipos.sample.plan import STOREY
from ipos.sample.walked import CLIMB
from ipos.sample.world import World

WORLD = World()


def test_doors_let_one_through_and_walls_do_not():
    assert WORLD.place_at(WORLD.step(np.array([4, 1, 0]), (2, 0))) == "Floor 1/Corridor"
    assert WORLD.step(np.array([4, 1.8, 0]), (2, 0)) is None
    assert WORLD.step(np.array([6, 1, 0]), (0, 3)) is None


def test_the_stairs_lead_to_the_next_floor():
    here = np.array([*CLIMB[0], 0])
    for point in CLIMB[1:]:
        here = WORLD.step(here, point - here[:2])
    assert (WORLD.place_at(here), here[2]) == ("Floor 2/Stairs", pytest.approx(STOREY))


def test_floors_2_and_3_look_alike_but_not_the_same():
    first, second, third = (WORLD.view(np.array([6, 1, STOREY * n]), 90).astype(int) for n in range(3))
    assert 0 < (abs(second - third) > 8).mean() < (abs(first - second) > 8).mean() / 2
