"""Sizes and interpolation that the warps, resizes and crops share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.shapes import Dim, Dims
from pixgraph._src.ops.common import scatter


def output_size(size: Operand) -> tuple[Dim, Dim]:
    """Return the height and width that an input asks for."""
    height, width = size.vector(2) or (None, None)
    if any(side is not None and side <= 0 for side in (height, width)):
        raise ValueError(f"{size.name} must be positive, got {[height, width]}.")
    return height, width


def images_to_sample(images: Operand) -> Dims:
    """Return the shape of a batch whose images must each have a pixel to read."""
    dims = images.with_rank(4)
    if 0 in dims[1:]:
        raise images.refuse("have at least one row, column and channel")
    return dims


def lerp(first: Array, second: Array, fraction: Array) -> Array:
    return first + (second - first) * fraction


def original_shape(grads: Operand, original: Operand) -> Dims:
    """Return the shape of the images that a resize read, which its gradient has."""
    batch, _, _, channels = images_to_sample(grads)
    images_to_sample(original)
    return original.with_shape(batch, None, None, channels)


def along_axis(axis: int, values: Array) -> Array:
    """Shape a vector so that it broadcasts along the height (1) or the width (2) of images."""
    return values.reshape(-1, *[1] * (3 - axis))


class Pixels(NamedTuple):
    """Whole-numbered positions in a batch of images. Their own first axis is that batch."""

    numbers: Array  # Row-major, on through the batch. 0 where outside.
    inside: Array

    @classmethod
    def at(cls, rows: Array, columns: Array, shape: Sequence[int]) -> Pixels:
        xp, (batch, height, width, _) = namespace(rows), shape
        inside = (rows >= 0) & (rows < np.float64(height))
        inside = inside & (columns >= 0) & (columns < np.float64(width))
        rows, columns = (xp.where(inside, at, 0).astype(int) for at in (rows, columns))
        image = xp.arange(batch).reshape(-1, *[1] * (inside.ndim - 1))
        numbers = (image * height + rows) * width + columns
        return cls(numbers, xp.broadcast_to(inside, numbers.shape))

    def read(self, images: Array, outside: Any) -> Array:
        xp, channels = namespace(images), images.shape[3]
        if not images.size:
            return xp.full((*self.numbers.shape, channels), outside, images.dtype)
        return xp.where(self.inside[..., None], images.reshape(-1, channels)[self.numbers], outside)


def corners(x: Array, y: Array, shape: Sequence[int]) -> list[Pixels]:
    """Return the pixels around each position: top left, top right, bottom left, bottom right."""
    left, top = namespace(x).floor(x), namespace(y).floor(y)
    return [Pixels.at(top + down, left + right, shape) for down in (0, 1) for right in (0, 1)]


def spread(g: Array, taps: Sequence[Pixels], weights: Sequence[Any], shape: Sequence[int]) -> Array:
    """Return the adjoint of reading `taps` and summing them by `weights`."""
    xp = namespace(g)
    numbers, inside = (xp.stack(part, -1) for part in zip(*taps, strict=True))
    shares = xp.stack([g * xp.asarray(weight, g.dtype)[..., None] for weight in weights], -2)
    return scatter(math.prod(shape[:3]), numbers, shares, where=inside).reshape(shape)


def slopes(g: Array, values: Sequence[Array], across: Array, down: Array) -> tuple[Array, Array]:
    """Return the gradients for x and y of a bilinear sample between the four corners' `values`."""
    top_left, top_right, bottom_left, bottom_right = values
    along_x = lerp(top_right - top_left, bottom_right - bottom_left, down[..., None])
    along_y = lerp(bottom_left - top_left, bottom_right - top_right, across[..., None])
    return (g * along_x).sum(-1), (g * along_y).sum(-1)
