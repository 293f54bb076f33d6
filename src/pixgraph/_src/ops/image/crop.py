"""Crops that are resampled to one size."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import OWN_PREFIX, op, ops
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import any_wrong, as_sizes, round_half_away
from pixgraph._src.ops.image.geometry import (
    Pixels,
    images_to_sample,
    lerp,
    output_size,
    slopes,
    spread,
)
from pixgraph._src.ops.image.stages import floats, source, stage
from pixgraph._src.ops.indexing import check_indices

_BOXES = ["boxes: float", "box_ind: int32"]
_IMAGE_TYPE = "T: {half, float, double, signed, uint8, uint16}"
_METHOD = "method: {'bilinear', 'nearest'} = \"bilinear\""


class _Grid:
    """Where each box samples its image. All is shaped to broadcast to [boxes, height, width]."""

    def __init__(self, boxes: Array, box_ind: Array, shape: Any, crop_size: Any) -> None:
        xp, (_, self._height, self._width, _) = namespace(boxes), shape
        y, y_inside = _positions(boxes[:, 0], boxes[:, 2], self._height, crop_size[0])
        x, x_inside = _positions(boxes[:, 1], boxes[:, 3], self._width, crop_size[1])
        self._image, self._y, self._x = box_ind[:, None, None], y[:, :, None], x[:, None, :]
        self.inside = y_inside[:, :, None] & x_inside[:, None, :]
        self.down, self.across = self._y - xp.floor(self._y), self._x - xp.floor(self._x)

    def widen(self) -> None:
        """Put each sample that is on a pixel's centre between that pixel and a neighbour."""
        xp = namespace(self._x)
        top, left = (
            xp.minimum(xp.floor(at), max(size - 2, 0))
            for at, size in ((self._y, self._height), (self._x, self._width))
        )
        self.down, self.across = self._y - top, self._x - left
        self._y, self._x = top + 0.5 * (self._height > 1), left + 0.5 * (self._width > 1)

    def taps(self, method: str) -> list[Pixels]:
        """Return the nearest pixel, or the four around in row-major order."""
        xp = namespace(self._x)
        picks = [round_half_away] if method == "nearest" else [xp.floor, xp.ceil]
        rows = [self._image.astype(int) * self._height + f(self._y).astype(int) for f in picks]
        columns = [f(self._x).astype(int) for f in picks]
        return [Pixels(y * self._width + x, self.inside) for y in rows for x in columns]


def _positions(start: Array, stop: Array, size: int, count: int) -> tuple[Array, Array]:
    """Return each box's sample positions along an axis, 0 where outside, and which are inside."""
    xp, last = namespace(start), size - 1
    start, stop = start[:, None], stop[:, None]
    if count == 1:
        position = 0.5 * (start + stop) * last
    else:
        step = (stop - start) * last / (count - 1)
        position = start * last + xp.arange(count).astype(xp.float32) * step
    inside = (position >= 0) & (position <= np.float64(last))
    return xp.where(inside, position, 0), inside


def _count(boxes: Operand, box_ind: Operand) -> Dim:
    return box_ind.with_shape(boxes.with_shape(None, 4)[0])[0]


def _check_boxes(boxes: Array, box_ind: Array, images: int) -> None:
    if any_wrong(~np.isfinite(boxes)):
        raise ValueError("boxes must be finite.")
    check_indices("box_ind", box_ind, images)


def _native_boxes(boxes: Array, box_ind: Array) -> tuple[Array, Array]:
    return floats(boxes), box_ind.copy()


@op(
    "CropAndResize",
    ["image: T", *_BOXES, "crop_size: int32"],
    ["crops: float"],
    [_IMAGE_TYPE, _METHOD, "extrapolation_value: float = 0"],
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
    """Sample each box on a grid of `crop_size`, [height, width].

    A box is [y1, x1, y2, x2], where 0 and 1 are the centres of the first and the last pixel, and
    `box_ind` says which image it is in. Samples outside the image are `extrapolation_value`.
    """
    grid = _Grid(boxes, box_ind, image.shape, crop_size)
    crops, *others = (tap.read(image, 0).astype(np.float32) for tap in grid.taps(method))
    if others:
        across, down = grid.across[..., None], grid.down[..., None]
        crops = lerp(lerp(crops, others[0], across), lerp(others[1], others[2], across), down)
    return namespace(image).where(grid.inside[..., None], crops, extrapolation_value)


@CropAndResize.shape
def _(image: Operand, boxes: Operand, box_ind: Operand, crop_size: Operand) -> Shape:
    return _count(boxes, box_ind), *output_size(crop_size), images_to_sample(image)[3]


@CropAndResize.check
def _(image: Array, boxes: Array, box_ind: Array, crop_size: list[int]) -> None:
    _check_boxes(boxes, box_ind, len(image))


@stage(CropAndResize)
def _(
    image: native.Stage,
    boxes: Array,
    box_ind: Array,
    crop_size: list[int],
    *,
    method: str,
    extrapolation_value: float,
) -> native.Stage:
    (height, width), interpolation = crop_size, native.Interpolation[method.upper()]
    own = _native_boxes(boxes, box_ind)
    return native.crop(image, *own, height, width, interpolation, extrapolation_value)


@CropAndResize.gradient("image")
def _(g: Tensor, image: Tensor, boxes: Tensor, box_ind: Tensor, *_: Tensor, method: str) -> Tensor:
    return CropAndResizeGradImage(g, boxes, box_ind, ops.Shape(image), T=image.dtype, method=method)


@CropAndResize.gradient("boxes")
def _by_boxes(
    g: Tensor, image: Tensor, boxes: Tensor, box_ind: Tensor, *_: Tensor, method: str
) -> Tensor:
    if method == "nearest":
        return ops.ZerosLike(boxes)
    return ExactCropGradBoxes(g, image, boxes, box_ind)


@op(
    "CropAndResizeGradImage",
    ["grads: float", *_BOXES, "image_size: int32"],
    ["output: T"],
    ["T: {half, float, double}", _METHOD],
    static=["image_size"],
)
def CropAndResizeGradImage(
    g: Array, boxes: Array, box_ind: Array, shape: list[int], *, method: str
) -> Array:
    """Return the gradient of CropAndResize for images of shape `image_size`."""
    grid = _Grid(boxes, box_ind, shape, g.shape[1:3])
    across, down = grid.across, grid.down
    weights = [row * column for row in (1 - down, down) for column in (1 - across, across)]
    return spread(g, grid.taps(method), [1] if method == "nearest" else weights, shape)


@CropAndResizeGradImage.shape
def _(grads: Operand, boxes: Operand, box_ind: Operand, shape: Operand) -> Shape:
    dims = images_to_sample(Operand(shape.name, as_sizes(shape)))
    images_to_sample(grads)
    return *dims[:3], grads.with_shape(_count(boxes, box_ind), None, None, dims[3])[3]


@CropAndResizeGradImage.check
def _(g: Array, boxes: Array, box_ind: Array, shape: list[int]) -> None:
    _check_boxes(boxes, box_ind, shape[0])


@CropAndResizeGradImage.native
def _(g: Array, boxes: Array, box_ind: Array, shape: list[int], *, method: str) -> Array:
    (batch, height, width, _), interpolation = shape, native.Interpolation[method.upper()]
    own = _native_boxes(boxes, box_ind)
    memory: Any = native.crop_grad_images(source(g), *own, batch, height, width, interpolation)
    return np.ndarray(shape, np.float32, memory)


@CropAndResizeGradImage.gradient("grads")
def _(
    g: Tensor, grads: Tensor, boxes: Tensor, box_ind: Tensor, _: Tensor, *, method: str
) -> Tensor:
    return CropAndResize(g, boxes, box_ind, ops.Shape(grads)[1:3], method=method)


@CropAndResizeGradImage.gradient("boxes")
def _(
    g: Tensor, grads: Tensor, boxes: Tensor, box_ind: Tensor, _: Tensor, *, method: str
) -> Tensor:
    return _by_boxes(grads, g, boxes, box_ind, method=method)


@op(
    "CropAndResizeGradBoxes",
    ["grads: float", "image: T", *_BOXES],
    ["output: float"],
    [_IMAGE_TYPE, "method: {'bilinear'} = \"bilinear\""],
)
def CropAndResizeGradBoxes(
    g: Array, image: Array, boxes: Array, box_ind: Array, *, on_centres: bool = False
) -> Array:
    """Return the gradient of CropAndResize for `boxes`. A sample on a pixel's centre adds none."""
    xp, grid = namespace(g), _Grid(boxes, box_ind, image.shape, g.shape[1:3])
    if on_centres:
        grid.widen()
    values = [tap.read(image, 0).astype(np.float32) for tap in grid.taps("bilinear")]
    by_x, by_y = (xp.where(grid.inside, by, 0) for by in slopes(g, values, grid.across, grid.down))
    ends = []
    for axis, by in ((1, by_y.sum(2, dtype=np.float64)), (2, by_x.sum(1, dtype=np.float64))):
        count, last = g.shape[axis], image.shape[axis] - 1
        share = np.linspace(0, 1, count) if count > 1 else np.array([0.5])  # Of the second corner.
        ends.append([by @ (1 - share) * last, by @ share * last])
    (y1, y2), (x1, x2) = ends
    return xp.stack([y1, x1, y2, x2], 1)


@CropAndResizeGradBoxes.shape
def _(grads: Operand, image: Operand, boxes: Operand, box_ind: Operand) -> Shape:
    images_to_sample(grads)
    return grads.with_shape(_count(boxes, box_ind), None, None, images_to_sample(image)[3])[0], 4


@CropAndResizeGradBoxes.check
def _(g: Array, image: Array, boxes: Array, box_ind: Array) -> None:
    _check_boxes(boxes, box_ind, len(image))


@CropAndResizeGradBoxes.native
def _(g: Array, image: Array, boxes: Array, box_ind: Array, *, on_centres: bool = False) -> Array:
    own = _native_boxes(boxes, box_ind)
    memory: Any = native.crop_grad_boxes(source(g), source(image), *own, on_centres)
    return np.ndarray(boxes.shape, np.float32, memory)


# With TensorFlow's op, descent from a box that lies on the pixels would never start.
ExactCropGradBoxes = CropAndResizeGradBoxes.alias(
    f"{OWN_PREFIX}CropGradBoxes", attrs=[_IMAGE_TYPE, "on_centres: bool = true"]
)
