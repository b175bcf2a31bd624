"""Surfaces and the things that hang on them. Sizes are metres; textures are (rows, columns, 3) uint8."""

import colorsys
from itertools import product

import cv2
import numpy as np
from numpy.random import Generator

from ipos.arrays import Array

PIXELS_PER_METRE = 110
WORDS = (
    "JAZZ CHESS YOGA FILM CHOIR MAPS BIRDS OPERA TIDES QUIZ ROBOTS POETRY HIKING COMETS "
    "DANCE FOSSILS RADIO KAYAK BAKING PHYSICS GARDEN SUMMIT VOTE EXPO LECTURE MARKET"
)

Colour = tuple[int, ...]
INK, PAPER = (35, 35, 40), (245, 243, 235)


def colour(rng: Generator, saturation: float = 0.7, value: float = 0.7) -> Colour:
    shade = colorsys.hsv_to_rgb(rng.random(), saturation, min(1, value * rng.uniform(0.75, 1.2)))
    return tuple(round(255 * channel) for channel in shade)


def plain(rng: Generator, width: float, height: float, paint: Colour) -> Array:
    """Paint under uneven light."""
    light = rng.uniform(0.88, 1, (2 + int(height), 2 + int(width), 1))
    return cv2.resize((light * paint).astype(np.uint8), (_pixels(width), _pixels(height)))


def wall(rng: Generator, width: float, height: float, paint: Colour, trim: Colour) -> Array:
    texture = plain(rng, width, height, paint)
    for top, bottom in [(0, 0.05), (height - 1, height - 0.94), (height - 0.12, height)]:
        texture[_pixels(top) : _pixels(bottom)] = trim
    return texture


def tiles(rng: Generator, width: float, depth: float, paint: Colour, side: float) -> Array:
    shades = rng.uniform(0.86, 1, (round(depth / side), round(width / side), 1))
    size = _pixels(width), _pixels(depth)
    texture = cv2.resize((shades * paint).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    return cv2.blur(texture, (5, 5))  # Sharp edges would turn to jagged steps at a grazing angle.


def ceiling(rng: Generator, width: float, depth: float) -> Array:
    texture = tiles(rng, width, depth, (215, 215, 210), side=1.2)
    for x, y in product(np.arange(1, width - 1, 2.5), np.arange(1, depth - 1, 2.5)):
        hang(texture, plain(rng, 1, 0.5, (255, 255, 245)), x + 0.5, y)
    return texture


def treads(rng: Generator, width: float, depth: float, paint: Colour) -> Array:
    texture = tiles(rng, width, depth, paint, side=0.31)
    grit = rng.uniform(0.7, 1.2, (texture.shape[0] // 6, texture.shape[1] // 6))
    texture = (texture * cv2.resize(grit, texture.shape[1::-1])[..., None]).astype(np.uint8)
    for tread in np.array_split(texture, round(depth / 0.31)):
        tread[:5], tread[5:14] = (235, 205, 60), tread[5:14] // 2
    return cv2.blur(texture, (3, 3))


def door(rng: Generator, label: str) -> Array:
    texture = _framed(plain(rng, 1, 2.1, colour(rng, 0.55, 0.55)))
    hang(texture, _framed(plain(rng, 0.3, 0.6, (190, 215, 230))), 0.5, 0.6)
    hang(texture, sign(rng, label, 0.85), 0.5, 0.2)
    hang(texture, plain(rng, 0.16, 0.04, PAPER), 0.82, 1.1)
    return texture


def sign(rng: Generator, text: str, width: float) -> Array:
    texture = plain(rng, width, width / 4, colour(rng, 0.9, 0.35))
    _write(texture, text, PAPER)
    return texture


def poster(rng: Generator) -> Array:
    texture = plain(rng, rng.uniform(0.8, 1.15), rng.uniform(0.9, 1.2), colour(rng, 0.25, 1))
    for _ in range(28):
        centre, size = rng.uniform(0, texture.shape[1::-1]), rng.uniform(5, 24)
        corners = (centre + rng.normal(0, size, (3, 2))).astype(np.int32)
        paint = colour(rng, rng.uniform(0.3, 1), rng.uniform(0.2, 1))
        if rng.random() < 0.6:
            cv2.fillConvexPoly(texture, corners, paint, cv2.LINE_AA)
        else:
            cv2.circle(texture, corners[0].tolist(), int(size / 2), paint, cv2.FILLED, cv2.LINE_AA)
    hang(texture, sign(rng, rng.choice(WORDS.split()), 0.75), texture.shape[1] / PIXELS_PER_METRE / 2, 0.06)
    return _framed(texture)


def noticeboard(rng: Generator) -> Array:
    texture = plain(rng, 1.2, 0.95, colour(rng, 0.5, 0.5))
    for _ in range(9):
        sheet = plain(rng, rng.uniform(0.25, 0.42), rng.uniform(0.2, 0.3), colour(rng, 0.2, 1.2))
        for line in np.array_split(sheet, 2):
            _write(line, rng.choice(WORDS.split()), INK)
        hang(texture, sheet, rng.uniform(0.25, 0.95), rng.uniform(0.05, 0.6))
    return _framed(texture)


def bookshelves(rng: Generator, width: float, height: float) -> Array:
    texture = plain(rng, width, height, INK)
    for shelf in np.array_split(texture, round(height / 0.36)):
        for book in np.split(shelf, np.cumsum(rng.integers(4, 12, shelf.shape[1] // 8)), axis=1):
            book[rng.integers(3, 20) :, 1:] = colour(rng, rng.uniform(0.1, 0.8), rng.uniform(0.3, 1))
        shelf[-4:] = (170, 130, 90)
    return _framed(texture)


def drawers(rng: Generator, width: float, height: float) -> Array:
    texture = plain(rng, width, height, colour(rng, 0.35, 0.7))
    for row in np.array_split(texture, rng.integers(2, 4)):
        for drawer in np.array_split(row, 2, axis=1):
            hang(_framed(drawer), sign(rng, rng.choice(WORDS.split()), 0.36), width / 4, 0.08)
    return texture


def hang(texture: Array, item: Array, middle: float, top: float) -> None:
    """`middle` is from the texture's left edge, and `top` from its upper one."""
    row, column = _pixels(top), _pixels(middle) - item.shape[1] // 2
    texture[row : row + item.shape[0], column : column + item.shape[1]] = item


def _write(texture: Array, text: str, ink: Colour) -> None:
    """Centred, and as large as fits."""
    rows, columns = texture.shape[:2]
    font = cv2.FONT_HERSHEY_DUPLEX
    (width, height), _ = cv2.getTextSize(text, font, 1, 1)
    scale = min(0.88 * columns / width, 0.7 * rows / height)
    origin = round((columns - scale * width) / 2), round((rows + scale * height) / 2)
    cv2.putText(texture, text, origin, font, scale, ink, 1, cv2.LINE_AA)


def _framed(texture: Array) -> Array:
    texture[:3] = texture[-3:] = texture[:, :3] = texture[:, -3:] = (70, 60, 55)
    return texture


def _pixels(metres: float) -> int:
    return round(metres * PIXELS_PER_METRE)
