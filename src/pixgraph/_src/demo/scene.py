"""Draws the demo's input: a tray with loose parts and a row of places for them, seen at a slant."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pixgraph._src.core.kernels import Array
from pixgraph._src.opgen.generated_ops import image_projective_transform_v3

WIDTH, HEIGHT = 480, 360
_OVERSAMPLING = 3


class Part(NamedTuple):
    name: str
    colour: tuple[int, int, int]
    sides: int
    radius: int
    lying_at: tuple[int, int] | None  # None for a part that is missing from the tray.

    @property
    def area(self) -> float:
        return self.sides / 2 * self.radius**2 * math.sin(2 * math.pi / self.sides)


PARTS = (
    Part("large nut", (226, 84, 62), 6, 32, (205, 100)),
    Part("small nut", (226, 84, 62), 6, 20, (85, 85)),
    Part("wedge", (240, 180, 41), 3, 34, (250, 195)),
    Part("plate", (52, 168, 110), 4, 32, (350, 85)),
    Part("cap", (150, 90, 210), 5, 26, None),
    Part("disc", (56, 128, 226), 40, 27, (405, 180)),
)
PLACES = tuple((62 + 71 * index, 296) for index in range(len(PARTS)))

# Takes a point of the tray to where the camera sees it.
_VIEW = np.array([[0.86, -0.24, 112], [0.19, 0.62, 10], [0.00042, -0.00052, 1]])


def straightening_transform() -> Array:
    return _flat(_VIEW)


def photograph() -> Array:
    """Return the slanted picture, as uint8 [1, height, width, 3]."""
    slant = _flat(np.linalg.inv(_VIEW))
    return np.asarray(
        image_projective_transform_v3(_tray()[None], slant, [HEIGHT, WIDTH], 58.0, "BILINEAR")
    )


def _flat(matrix: Array) -> Array:
    return (matrix / matrix[2, 2]).reshape(1, 9)[:, :8].astype(np.float32)


def _tray() -> Array:
    k = _OVERSAMPLING
    image = Image.new("RGB", (k * WIDTH, k * HEIGHT), (168, 168, 168))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((k * 12, k * 12, k * (WIDTH - 12), k * (HEIGHT - 12)), k * 14, "#ececec")
    for index, (part, (x, y)) in enumerate(zip(PARTS, PLACES, strict=True)):
        draw.regular_polygon((k * x, k * y, k * (part.radius + 2)), part.sides, fill="#c9c9c9")
        if part.lying_at:
            circle = k * part.lying_at[0], k * part.lying_at[1], k * part.radius
            draw.regular_polygon(circle, part.sides, rotation=23 * index + 11, fill=part.colour)
    return np.asarray(image.reduce(k))
