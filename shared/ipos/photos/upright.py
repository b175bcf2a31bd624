"""Which way up a photo is. A blind visitor cannot see how the phone is held, and EXIF may be missing.

`python -m benchmarks.fit_upright` refits the weights.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import Photo
from ipos.photos.dinov2 import PATCH, WIDTH
from ipos.photos.model import session
from ipos.photos.vectors import unit

SIDE = 11 * PATCH  # pixels; a square, so that the photo's shape gives nothing away
# Scores are fitted to 1 for an upright photo and 0 for the others.
CLEARLY_UPRIGHT = 0.7  # saves looking at the other three turns
SURE_LEAD = 0.1
WEIGHTS_FILE = Path(__file__).with_name("upright.json")


def upright(photo: Photo) -> Photo:
    """Turned only when that is plainly needed: most photos are upright as they come."""
    return turned(photo, find_turn(photo, SURE_LEAD))


def find_turn(photo: Photo, lead: float = 0) -> int:
    """The quarter turns that make it look most upright, if they beat none by `lead`."""
    square = squared(photo)
    as_it_is = summary(square) @ _weights()
    if as_it_is > CLEARLY_UPRIGHT:
        return 0
    others = [summary(np.rot90(square, turn)) @ _weights() for turn in (1, 2, 3)]
    return int(np.argmax([as_it_is + lead, *others]))


def turned(photo: Photo, turn: int) -> Photo:
    """By quarter turns, anticlockwise."""
    return replace(photo, rgb=np.ascontiguousarray(np.rot90(photo.rgb, turn))) if turn % 4 else photo


def squared(photo: Photo) -> Array:
    return cv2.resize(photo.rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def summary(square: Array) -> Array:
    """(WIDTH + 1,): the mean direction of its tokens, and a one."""
    (tokens,) = session().run(None, {"pixels": square.transpose(2, 0, 1)[None].astype(np.float32)})
    tokens = tokens[0, 1:].reshape(-1, WIDTH)
    return np.append(unit(tokens - tokens.mean(axis=1, keepdims=True)).mean(axis=0), 1)


@cache
def _weights() -> Array:
    return np.array(json.loads(WEIGHTS_FILE.read_bytes()))
