"""What a tracker remembers, as text that the client holds and sends back in a header.

The checksum catches accidents, not forgery: a tracker must be safe with any state that its model admits.
"""

import base64
import zlib
from typing import TypeVar

from pydantic import BaseModel

MAX_LENGTH = 4096  # characters; API Gateway takes 10 KB of headers in all
MAX_JSON_BYTES = 16 * MAX_LENGTH

M = TypeVar("M", bound=BaseModel)


def seal(state: BaseModel) -> str:
    packed = zlib.compress(state.model_dump_json(exclude_defaults=True).encode())
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def unseal(kind: type[M], text: str | None) -> M | None:
    """None for anything but a whole state of this kind, so that the track starts afresh."""
    if not text or len(text) > MAX_LENGTH:
        return None
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), MAX_JSON_BYTES)
        return kind.model_validate_json(data) if unpacker.eof else None
    except (ValueError, zlib.error):
        return None
