"""Crops that are resampled to one size."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import round_half_away
from pixgraph._src.ops.image.geometry import images_to_sample, lerp, output_size
from pixgraph._src.ops.indexing import check_indices


@op(
    "CropAndResize",
    ["image: T", "boxes: float", "box_ind: int32", "crop_size: int32"],
    ["crops: float"],
    [
        "T: {half, float, double, signed, uint8, uint16}",
        "method: {'bilinear', 'nearest'} = \"bilinear\"",
        "extrapolation_value: float = 0",
    ],
    static=["crop_size"],
)
def CropAndResize(
    image: Array,
    boxes: Array,
    box_ind: Array,
    crop_size: list[int],
    *,
    method: str,
    extrapolation_value: float,
) -> Array:
    """Sample each box of `image[box_ind]` on a grid of `crop_size`, [height, width].

    A box is [y1, x1, y2, x2], where 0 and 1 are the centres of the first and the last pixel.
    Samples outside the image are `extrapolation_value`.
    """
    xp = namespace(image)
    y, y_inside = _grid(boxes[:, 0], boxes[:, 2], image.shape[1], crop_size[0])
    x, x_inside = _grid(boxes[:, 1], boxes[:, 3], image.shape[2], crop_size[1])

    def tap(rows: Array, columns: Array) -> Array:
        rows, columns = rows.astype(xp.int32)[:, :, None], columns.astype(xp.int32)[:, None, :]
        return image[box_ind[:, None, None], rows, columns].astype(xp.float32)

    if method == "nearest":
        crops = tap(round_half_away(y), round_half_away(x))
    else:
        across, down = (x - xp.floor(x))[:, None, :, None], (y - xp.floor(y))[:, :, None, None]
        top, bottom = (
            lerp(tap(rows, xp.floor(x)), tap(rows, xp.ceil(x)), across)
            for rows in (xp.floor(y), xp.ceil(y))
        )
        crops = lerp(top, bottom, down)
    inside = y_inside[:, :, None, None] & x_inside[:, None, :, None]
    return xp.where(inside, crops, extrapolation_value)


@CropAndResize.shape
def _(image: Operand, boxes: Operand, box_ind: Operand, crop_size: Operand) -> Shape:
    count, _ = boxes.with_shape(None, 4)
    return *box_ind.with_shape(count), *output_size(crop_size), images_to_sample(image)[3]


@CropAndResize.check
def _(image: Array, boxes: Array, box_ind: Array, crop_size: list[int]) -> None:
    if not np.isfinite(boxes).all():
        raise ValueError("boxes must be finite.")
    check_indices("box_ind", box_ind, len(image))


def _grid(start: Array, stop: Array, size: int, count: int) -> tuple[Array, Array]:
    """Return each box's sample positions along an axis, 0 where outside, and which are inside."""
    xp, last = namespace(start), size - 1
    start, stop = start[:, None], stop[:, None]
    if count == 1:
        position = 0.5 * (start + stop) * last
    else:
        step = (stop - start) * last / (count - 1)
        position = start * last + xp.arange(count).astype(xp.float32) * step
    inside = (position >= 0) & (position <= last)
    return xp.where(inside, position, 0), inside
