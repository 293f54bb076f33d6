"""Drawing the outlines of boxes on images."""

from __future__ import annotations

import itertools

import numpy as np

from pixgraph._src.core import deadlines, dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_over_copies

_INPUTS = ["images: T", "boxes: float", "colors: float"]
_ATTRS = ["T: {half, float} = DT_FLOAT"]
_PALETTE = [
    (1, 1, 0, 1),
    (0, 0, 1, 1),
    (1, 0, 0, 1),
    (0, 1, 0, 1),
    (0.5, 0, 0.5, 1),
    (0.5, 0.5, 0, 1),
    (0.5, 0, 0, 1),
    (0, 0, 0.5, 1),
    (0, 1, 1, 1),
    (1, 0, 1, 1),
]


def _shape(images: Operand, boxes: Operand, colors: Operand | None = None) -> Shape:
    batch, height, width, channels = images.with_rank(4)
    if channels not in (None, 1, 3, 4):
        raise images.refuse("have 1, 3 or 4 channels")
    if colors and (given := colors.with_rank(2)[1]) is not None and given < (channels or 0):
        raise colors.refuse(f"have a value for each of {channels} channels")
    return boxes.with_shape(batch, None, 4)[0], height, width, channels


@op("DrawBoundingBoxesV2", _INPUTS, ["output: T"], _ATTRS, shape=_shape)
def DrawBoundingBoxesV2(images: Array, boxes: Array, colors: Array) -> Array:
    """Outline `boxes`, [batch, count, 4], in each of `colors` in turn.

    A box is [y1, x1, y2, x2], where 0 and 1 are the first and the last pixel. One whose corners
    are the wrong way round, or are not finite, is left out.
    """
    _, height, width, channels = images.shape
    if not len(colors):
        colors = np.ones((1, 1)) if channels == 1 else np.array(_PALETTE)
    drawn = images.copy()
    edges = boxes * np.array([height - 1, width - 1] * 2, np.float32)
    for image, own in zip(drawn, edges, strict=True):
        for box, colour in zip(own, itertools.cycle(colors[:, :channels])):
            deadlines.check()
            if np.isfinite(box).all():
                _outline(image, colour, *map(int, box))
    return drawn


def _outline(image: Array, colour: Array, top: int, left: int, bottom: int, right: int) -> None:
    if max(top, 0) <= bottom and max(left, 0) <= right:
        rows = [y for y in (top, bottom) if 0 <= y < image.shape[0]]
        columns = [x for x in (left, right) if 0 <= x < image.shape[1]]
        image[rows, max(left, 0) : right + 1] = colour
        image[max(top, 0) : bottom + 1, columns] = colour


@op("DrawBoundingBoxes", _INPUTS[:2], ["output: T"], _ATTRS, shape=_shape)
def DrawBoundingBoxes(images: Array, boxes: Array) -> Array:
    """Outline `boxes` as DrawBoundingBoxesV2 does, in ten standard colours."""
    return DrawBoundingBoxesV2.kernel(images, boxes, np.empty((0, 4)))


DrawBoundingBoxes.flat_in("boxes")
DrawBoundingBoxesV2.flat_in("boxes")


@DrawBoundingBoxes.gradient("images")
@DrawBoundingBoxesV2.gradient("images")
def _(g: Tensor, images: Tensor, boxes: Tensor, *_: Tensor) -> Tensor:
    return DrawBoundingBoxesV2(g, boxes, [[0.0] * 4])


@DrawBoundingBoxesV2.gradient("colors")
def _(g: Tensor, images: Tensor, boxes: Tensor, colors: Tensor) -> Tensor:
    def draw(numbers: Tensor) -> Tensor:
        blank = cast(ops.ZerosLike(images), dtypes.float32)
        return cast(DrawBoundingBoxesV2(blank, boxes, cast(numbers, blank.dtype)), numbers.dtype)

    return sum_over_copies(cast(g, dtypes.float32), colors, draw)
