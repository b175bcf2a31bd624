"""Request bodies. They stay in memory: a query photo is never written anywhere."""

import base64
from io import BytesIO
from itertools import islice

from aws_lambda_powertools.event_handler import Request
from multipart import MultipartError, MultipartParser, parse_options_header

from ipos.answers import MAX_PHOTOS_TOGETHER
from ipos.api.caller import Caller
from ipos.errors import InputError, NeedsKey, TooLarge

MAX_BODY = 4 * 2**20  # bytes; in base64, this fits Lambda's 6 MB event


def read_body(request: Request) -> bytes:
    text = request.body or ""
    body = base64.b64decode(text) if request.resolved_event.is_base64_encoded else text.encode()
    if not body:
        raise InputError("the request has no body")
    if len(body) > MAX_BODY:
        raise TooLarge(f"the body is over the limit of {MAX_BODY // 2**20} MiB")
    return body


def read_photos(request: Request) -> list[bytes]:
    """The body itself, or each part of a multipart body, whatever its field name.

    libheif has a long record of critical faults, and this function can read every private index.
    """
    from ipos.photos.decode import is_heif  # The VLC function has no OpenCV.

    photos = _bodies(request)
    if any(map(is_heif, photos)) and not Caller.of(request).has_key:
        raise NeedsKey("HEIC and AVIF photos need an access key; send JPEG, PNG or WebP")
    return photos


def _bodies(request: Request) -> list[bytes]:
    body = read_body(request)
    media_type, options = parse_options_header(request.headers.get("content-type", ""))
    if not media_type.startswith("multipart/"):
        return [body]
    parser = MultipartParser(BytesIO(body), options.get("boundary", ""), spool_limit=MAX_BODY)
    try:
        photos = [part.raw for part in islice(parser, MAX_PHOTOS_TOGETHER + 1)]
    except MultipartError as error:
        raise InputError(f"the multipart body cannot be read: {error}") from error
    if not photos:
        raise InputError("the multipart body holds no photo")
    if len(photos) > MAX_PHOTOS_TOGETHER:
        raise InputError(f"at most {MAX_PHOTOS_TOGETHER} photos can be judged together")
    return photos
