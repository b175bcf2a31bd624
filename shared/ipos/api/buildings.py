"""Routes that list buildings, describe one, and find a way through it."""

from math import isfinite
from typing import Annotated

from aws_lambda_powertools.event_handler import Request
from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from ipos import locator
from ipos.api.caller import Caller
from ipos.api.nearby import Latitude, Longitude, metres_to, position_of
from ipos.building.kinds import KINDS, of_kind
from ipos.building.routes import Destination, Route, destinations, plan_route
from ipos.building.search import parse_avoid
from ipos.building.settings import MAX_TEXT, Position
from ipos.building.speech import Style, Units
from ipos.cloud.state import State, Status

router = Router()

Avoid = Annotated[
    list[str] | None,
    Query(max_length=50, description="Ways, such as `stairs`, or one of them, such as `lift:Floor 1/Lobby`."),
]
TurnStyle = Annotated[Style, Query(description="Left and right, or a clock face.")]


class Summary(BaseModel):
    id: str
    name: str
    status: Status = Field(description="Of the newest uploads.")
    version: str | None = Field(description="The index that answers, whatever the status; null if none does.")
    photos: int
    position: Position | None


class Listed(Summary):
    metres: int | None = Field(description="From `lat` and `lon`, when both positions are known.")


class Listing(BaseModel):
    buildings: list[Listed]


class Details(Summary):
    places: list[str] = Field([], description="What a photo can be recognised as.")
    destinations: list[Destination] = Field([], description="The places that links join.")
    kinds: list[str] = Field(
        [], description="The usual kinds of place, of which the nearest can be asked for."
    )
    rooms: list[str] = Field([], description="The rooms with visible-light positioning.")


@router.get("/v1/buildings", summary="List the buildings that the caller may use, nearest first")
def list_buildings(request: Request, lat: Latitude = None, lon: Longitude = None) -> Listing:
    here = position_of(lat, lon)
    found = [(metres_to(building, here), _summary(building)) for building in Caller.of(request).buildings()]
    found.sort(key=lambda item: (item[0], item[1].name.casefold()))
    listed = [Listed(**dict(each), metres=round(far) if isfinite(far) else None) for far, each in found]
    return Listing(buildings=listed)


@router.get("/v1/buildings/<id>", summary="Describe a building, and load it ready for the first photo")
def describe_building(request: Request, id: str) -> Details:
    caller = Caller.of(request)
    building = caller.building(id)
    if not building.serving:
        return Details(**dict(_summary(building)))
    index = caller.index(building)
    locator.warm(index)
    manifest = index.manifest
    return Details(
        **dict(_summary(building)),
        places=manifest.places,
        destinations=destinations(index.building),
        kinds=[kind for kind in KINDS if of_kind(index.building, kind)],
        rooms=manifest.rooms,
    )


@router.get("/v1/buildings/<id>/route", summary="Give spoken steps from one place to another")
def route(
    request: Request,
    id: str,
    start: Annotated[str, Query(alias="from", min_length=1, max_length=MAX_TEXT)],
    goal: Annotated[str, Query(alias="to", min_length=1, max_length=MAX_TEXT)],
    avoid: Avoid = None,
    heading: Annotated[float | None, Query(ge=0, le=360, description="The way the visitor faces.")] = None,
    style: TurnStyle = "sides",
    units: Units = "metres",
) -> Route:
    caller = Caller.of(request)
    building = caller.index(caller.building(id)).building
    avoided = parse_avoid(",".join(avoid or ()))
    return plan_route(building, start, goal, avoid=avoided, heading=heading, style=style, units=units)


def _summary(building: State) -> Summary:
    return Summary(
        id=building.id,
        name=building.name or building.id,
        status=building.status,
        version=building.version,
        photos=building.photos,
        position=building.position,
    )
