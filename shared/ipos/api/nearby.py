"""Buildings by their distance from the caller."""

from math import asin, cos, inf, radians, sin, sqrt
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from ipos.building.settings import Position
from ipos.cloud.state import State
from ipos.errors import InputError

EARTH_RADIUS = 6_371_000  # metres
NEAR = 500  # metres from a building's position: half of a large building, plus GPS error indoors

Latitude = Annotated[float | None, Query(ge=-90, le=90, description="The caller's latitude; needs `lon`.")]
Longitude = Annotated[
    float | None, Query(ge=-180, le=180, description="The caller's longitude; needs `lat`.")
]


def position_of(lat: float | None, lon: float | None) -> Position | None:
    if lat is None and lon is None:
        return None
    if lat is None or lon is None:
        raise InputError("lat, lon: give both or neither")
    return Position(lat=lat, lon=lon)


def metres_to(building: State, here: Position | None) -> float:
    """Along the Earth's surface, by the haversine formula; infinite when either position is unknown."""
    there = building.position
    if here is None or there is None:
        return inf
    north, east = radians(there.lat - here.lat), radians(there.lon - here.lon)
    haversine = sin(north / 2) ** 2 + cos(radians(here.lat)) * cos(radians(there.lat)) * sin(east / 2) ** 2
    return 2 * EARTH_RADIUS * asin(min(1, sqrt(haversine)))


def around(buildings: list[State], here: Position) -> list[State]:
    """Those that are near, and those that could be anywhere."""
    return [each for each in buildings if each.position is None or metres_to(each, here) <= NEAR]
