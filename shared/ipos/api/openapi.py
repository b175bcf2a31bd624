"""The OpenAPI document: what Powertools derives from the routes, plus bodies, errors and keys."""

from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from pydantic import TypeAdapter

from ipos.answers import MAX_PHOTOS_TOGETHER
from ipos.api.problems import MEDIA_TYPE, ProblemDocument
from ipos.cloud.layout import BUILDING_ID
from ipos.light import messages

API_VERSION = "1"
SCHEMAS = "#/components/schemas/{model}"
FAULTS = {
    "404": "No such building, room or place. A private building gives the same reply as a missing one.",
    "409": "The building has no index yet.",
    "413": "The body or the photo is over a limit.",
    "415": "HEIC and AVIF need an access key.",
    "422": "A parameter or the body cannot be used.",
    "503": "Storage is busy. Try again after `Retry-After` seconds.",
}
IMAGE = {"type": "string", "format": "binary"}
IMAGES = {"type": "array", "items": IMAGE, "minItems": 1, "maxItems": MAX_PHOTOS_TOGETHER}
PHOTO_BODY = {f"image/{kind}": {"schema": IMAGE} for kind in ("jpeg", "png", "webp", "heic", "avif")} | {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"photo": IMAGES}, "required": ["photo"]}
    }
}


def replies_with(model: Any) -> dict[int, Any]:
    """Documents a route that serialises its own reply, as the command line does."""
    return {200: {"description": "An answer, which may be `no_match`.", "content": _json(model=model)}}


def describe(api: APIGatewayHttpResolver) -> dict[str, Any]:
    generated = api.get_openapi_schema(title="iPoS", version=API_VERSION)
    document = generated.model_dump(mode="json", by_alias=True, exclude_none=True)
    schemas = document["components"]["schemas"]
    for replaced in ("HTTPValidationError", "ValidationError", "ResponseValidationError"):
        schemas.pop(replaced, None)
    readings = TypeAdapter(messages.Request).json_schema(ref_template=SCHEMAS)
    schemas |= readings.pop("$defs") | {"ProblemDocument": ProblemDocument.model_json_schema()}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            _complete(operation)
        if post := operations.get("post"):
            body = _json(schema=readings) if "/vlc/" in path else PHOTO_BODY
            post["requestBody"] = {"required": True, "content": body}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{}, {"key": []}]}  # Public buildings need no key.


def _complete(operation: dict[str, Any]) -> None:
    content = {MEDIA_TYPE: {"schema": {"$ref": SCHEMAS.format(model="ProblemDocument")}}}
    operation["responses"] |= {
        code: {"description": text, "content": content} for code, text in FAULTS.items()
    }
    for parameter in operation["parameters"]:
        if parameter["name"] == "id":  # Not validated on the route: a malformed id is one more missing one.
            parameter["schema"]["pattern"] = f"^{BUILDING_ID.pattern}$"
        elif parameter["in"] == "query" and not parameter["required"]:
            parameter["allowEmptyValue"] = True


def _json(**content: Any) -> dict[str, Any]:
    return {"application/json": content}
