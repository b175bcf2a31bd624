"""Seeded ways to spoil a photo, as a visitor's phone and a busy building would."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ipos.arrays import Array
from ipos.photos.decode import resized


def dark(rgb: Array, rng: Generator) -> Array:
    dim = 255 * (rgb / np.float32(255)) ** 1.5 * rng.uniform(0.25, 0.45)
    return _bytes(dim + rng.normal(0, 3, rgb.shape))


def grey(rgb: Array, rng: Generator) -> Array:
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def blurred(rgb: Array, rng: Generator) -> Array:
    """A shake of 9 to 15 pixels in 640."""
    length = int(rng.choice([9, 11, 13, 15]))
    line = np.zeros((length, length), np.float32)
    line[length // 2] = 1
    turn = cv2.getRotationMatrix2D((length // 2, length // 2), rng.uniform(0, 180), 1)
    kernel = cv2.warpAffine(line, turn, line.shape)
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def tilted(rgb: Array, rng: Generator) -> Array:
    """Rolled by 10 to 20 degrees, and zoomed to fill most of the corners."""
    height, width = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(10, 20) * rng.choice([-1, 1]), 1.25)
    return cv2.warpAffine(rgb, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)


def portrait(rgb: Array, rng: Generator) -> Array:
    height, width = rgb.shape[:2]
    left = max(0, width - height * 3 // 4) // 2
    return resized(rgb[:, left : width - left])


def white_balance(rgb: Array, rng: Generator) -> Array:
    warmth = rng.uniform(0.15, 0.3) * rng.choice([-1, 1])
    return _bytes(255 * (rgb / np.float32(255)) ** rng.uniform(0.8, 1.25) * [1 + warmth, 1, 1 - warmth])


def person(rgb: Array, rng: Generator) -> Array:
    """A patterned figure, a quarter of the photo wide."""
    height, width = rgb.shape[:2]
    x, mask = int(rng.uniform(0.25, 0.75) * width), np.zeros((height, width), np.uint8)
    cv2.ellipse(mask, (x, height * 4 // 5), (width // 8, height // 2), 0, 0, 360, 1, -1)
    cv2.circle(mask, (x, height // 5), height // 8, 1, -1)
    clothes = _bytes(rng.uniform(30, 160, 3) + rng.normal(0, 25, (height // 16, width // 16, 1)))
    return np.where(mask[..., None], cv2.resize(clothes, (width, height)), rgb)


def night(rgb: Array, rng: Generator) -> Array:
    """Daylight divided out and pools of lamplight put in, with noise and a night mode's contrast, in grey."""
    day = grey(rgb, rng)[..., 0] + np.float32(10)
    surfaces = day / cv2.GaussianBlur(day, (0, 0), 25) ** 1.1
    lamps = cv2.resize(rng.normal(0, 0.12, (4, 6)), day.shape[::-1], interpolation=cv2.INTER_CUBIC)
    lit = 150 * surfaces * np.exp(lamps) + rng.normal(0, 5, day.shape)
    return cv2.cvtColor(cv2.equalizeHist(_bytes(cv2.GaussianBlur(lit, (0, 0), 1))), cv2.COLOR_GRAY2RGB)


def small(rgb: Array, rng: Generator) -> Array:
    return cv2.resize(rgb, (160, 120), interpolation=cv2.INTER_AREA)


def _bytes(pixels: Array) -> Array:
    return np.clip(pixels, 0, 255).astype(np.uint8)


DEGRADATIONS: dict[str, Callable[[Array, Generator], Array]] = {
    spoil.__name__: spoil for spoil in (dark, grey, blurred, tilted, portrait, white_balance, person, night)
}
CHANGES = DEGRADATIONS | {"small": small}
