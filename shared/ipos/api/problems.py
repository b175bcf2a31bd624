"""The one place where errors become HTTP replies: RFC 9457 problem documents."""

from http import HTTPStatus

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel, Field

from ipos.api.telemetry import logger
from ipos.cloud.bucket import Changed
from ipos.errors import DamagedFile, InputError, NeedsKey, NotFound, NotReady, SetupError, TooLarge

MEDIA_TYPE = "application/problem+json"
MAX_DETAIL = 500  # characters; a detail may quote the request
RETRY_AFTER = 2  # seconds

# The caller's faults, most specific first.
STATUSES = {
    NotFound: HTTPStatus.NOT_FOUND,
    NotReady: HTTPStatus.CONFLICT,
    TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    NeedsKey: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    InputError: HTTPStatus.UNPROCESSABLE_ENTITY,
}
STORAGE_FAULTS: list[type[Exception]] = [BotoCoreError, ClientError, Changed, DamagedFile]


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, naming the field at fault where there is one.")


def problem(status: HTTPStatus, detail: str, headers: dict[str, str] | None = None) -> Response:
    document = ProblemDocument(title=status.phrase, status=status, detail=detail[:MAX_DETAIL])
    return Response(status.value, MEDIA_TYPE, document.model_dump_json(), headers)


def bad_input(error: InputError) -> Response:
    return problem(next(status for kind, status in STATUSES.items() if isinstance(error, kind)), str(error))


def bad_parameters(error: RequestValidationError) -> Response:
    causes = (f"{fault['loc'][1]}: {fault['msg']}" for fault in error.errors())
    return problem(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(causes))


def setup_fault(error: SetupError) -> Response:
    logger.error("the deployment is incomplete", exc_info=error)
    return problem(
        HTTPStatus.INTERNAL_SERVER_ERROR, "the service is not set up properly; tell its administrator"
    )


def storage_fault(error: Exception) -> Response:
    logger.error("storage failed", exc_info=error)
    detail = "the map could not be loaded; try again"
    return problem(HTTPStatus.SERVICE_UNAVAILABLE, detail, {"Retry-After": str(RETRY_AFTER)})
