"""A photo's two kinds of feature. They depend on the photo alone, so they are extracted once."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.photos.decode import LONG_SIDE, Photo, resized
from ipos.photos.model import patch_tokens, session
from ipos.photos.sift import Sift, extract_sift
from ipos.photos.vectors import unit

SIFT_PIXELS = 100_000  # More pixels cost time and tell floors apart no better.
SIFT_POINTS = 700
SIFT_CONTRAST = 0.004  # low enough to fill the quota on plain walls and in dim light


@dataclass(frozen=True)
class Description:
    sift: Sift  # in the photo's pixels
    tokens: Array  # (rows, columns, 384) int8; only each token's direction counts
    light: Array  # (rows, columns) uint8, the brightness of each patch


def describe(photo: Photo) -> Description:
    return Description(quick_sift(photo), *learned_patches(photo))


def quick_sift(photo: Photo, pixels: int = SIFT_PIXELS) -> Sift:
    side = round(LONG_SIDE * min(1, (pixels / photo.grey.size) ** 0.5))
    sift = extract_sift(resized(photo.grey, side), SIFT_POINTS, SIFT_CONTRAST)
    return replace(sift, points=sift.points * (LONG_SIDE / side), sizes=sift.sizes * (LONG_SIDE / side))


def learned_patches(photo: Photo) -> tuple[Array, Array]:
    """A Description's tokens and light."""
    tokens = patch_tokens(photo.rgb, session())
    tokens -= tokens.mean(axis=2, keepdims=True)
    tokens *= 127 / np.abs(tokens).max(axis=2, keepdims=True)
    light = cv2.resize(photo.grey, tokens.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.rint(tokens).astype(np.int8), light


def directions(tokens: Array) -> Array:
    return unit(tokens.astype(np.float32))


def gist(tokens: Array) -> Array:
    """(384,) the mean direction, which is shorter the more varied the view is."""
    return directions(tokens).mean(axis=(0, 1))
