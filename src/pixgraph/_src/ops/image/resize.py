"""The four Resize ops. Positions are in float32, because its rounding decides what is read."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import OWN_PREFIX, Op, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast
from pixgraph._src.ops.common import round_half_away, widen_halves
from pixgraph._src.ops.image.filters import REMEMBERED_FILTERS, Filter, Taps, normalised
from pixgraph._src.ops.image.geometry import (
    along_axis,
    images_to_sample,
    lerp,
    original_shape,
    output_size,
)
from pixgraph._src.ops.image.stages import converted, dtype_of, stage

_INPUTS = ["images: T", "size: int32"]
_FLOAT_OUTPUT = ["resized_images: float"]
_FLAGS = ["align_corners: bool = false", "half_pixel_centers: bool = false"]
_ATTRS = ["T: {floats, signed, uint8, uint16}", *_FLAGS]


def _check_flags(align_corners: bool = False, half_pixel_centers: bool = False, **_: Any) -> None:
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers cannot both be set.")


def _shape(images: Operand, size: Operand, **attrs: Any) -> Shape:
    _check_flags(**attrs)
    batch, _, _, channels = images_to_sample(images)
    return batch, *output_size(size), channels


class _Axis(NamedTuple):
    """The height or the width, before and after a resize."""

    old: int
    new: int
    align_corners: bool
    half_pixel_centers: bool

    @property
    def scale(self) -> np.float32:
        """How many input pixels an output pixel spans."""
        shared_ends = self.align_corners and self.old > 1 and self.new > 1
        return np.float32(self.old - shared_ends) / np.float32(self.new - shared_ends)

    def positions(self) -> Array:
        steps = np.arange(self.new).astype(np.float32)
        return (steps + 0.5) * self.scale - 0.5 if self.half_pixel_centers else steps * self.scale


def _axes(old: Sequence[int], new: Sequence[int], attrs: dict[str, Any]) -> tuple[_Axis, _Axis]:
    flags = attrs["align_corners"], attrs.get("half_pixel_centers", False)
    return _Axis(old[0], new[0], *flags), _Axis(old[1], new[1], *flags)


def _linear(axis: _Axis) -> Taps:
    position = axis.positions()
    low, fraction = np.floor(position), position - np.floor(position)
    pixels, weights = [low, np.ceil(position)], [1 - fraction, fraction]
    return Taps.clamped(np.stack(pixels, 1), np.stack(weights, 1), axis.old)


def bilinear_taps(old: Sequence[int], new: Sequence[int], attrs: dict[str, Any]) -> list[Taps]:
    return [_linear(axis) for axis in _axes(old, new, attrs)]


@functools.lru_cache(REMEMBERED_FILTERS)
def _nearest(axis: _Axis) -> Taps:
    steps = np.arange(axis.new).astype(np.float32) + np.float32(0.5 * axis.half_pixel_centers)
    pick = round_half_away if axis.align_corners else np.floor
    return Taps.clamped(pick(steps * axis.scale)[:, None], np.ones((axis.new, 1)), axis.old)


def _cubic(axis: _Axis) -> Taps:
    position, a = axis.positions()[:, None], -0.5 if axis.half_pixel_centers else -0.75
    offsets = np.arange(-1, 3)
    # TensorFlow looks the weights up in a table, with 1,024 steps to a pixel.
    x = np.abs(offsets - np.rint((position - np.floor(position)) * 1024) / 1024)
    near, far = ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4)
    pixels, weights = np.floor(position) + offsets, np.where(x <= 1, near, far).astype(np.float32)
    if axis.half_pixel_centers:
        weights = normalised(weights * ((pixels >= 0) & (pixels < axis.old)))
    return Taps.clamped(pixels, weights, axis.old)


def _overlaps(axis: _Axis) -> Taps:
    edges = np.arange(axis.new + 1).astype(np.float32)[:, None] * axis.scale
    start, stop = edges[:-1], edges[1:]
    pixels = np.floor(start) + np.arange((np.ceil(stop) - np.floor(start)).max(), dtype=np.float32)
    overlap = np.maximum(np.minimum(pixels + 1, stop) - np.maximum(pixels, start), 0)
    within_one_pixel = (pixels < start) & (pixels + 1 > stop)
    return Taps.clamped(pixels, np.where(within_one_pixel, axis.scale, overlap), axis.old)


@functools.lru_cache(REMEMBERED_FILTERS)
def _filter(taps: Callable[[_Axis], Taps], rows: _Axis, columns: _Axis) -> Filter:
    if taps is _overlaps:
        return Filter(taps(rows), taps(columns), True, float(1 / (rows.scale * columns.scale)))
    return Filter(taps(rows), taps(columns))


@op("ResizeBilinear", _INPUTS, _FLOAT_OUTPUT, _ATTRS, shape=_shape, static=["size"])
def ResizeBilinear(images: Array, size: list[int], **attrs: Any) -> Array:
    """Resize `images` to `size`, [height, width], by blending the four nearest pixels.

    Output pixel i samples the input at i * scale or, with `half_pixel_centers`, at
    (i + 0.5) * scale - 0.5. `align_corners` makes the first and last pixels coincide. The result
    is float32, and is not antialiased.
    """
    xp = namespace(images)
    resized = images.astype(xp.float32)
    if list(images.shape[1:3]) == size:
        return resized
    rows, columns = bilinear_taps(images.shape[1:3], size, attrs)
    for axis, taps in ((2, columns), (1, rows)):
        low, high = (xp.take(resized, pixels, axis) for pixels in taps.pixels.T)
        resized = lerp(low, high, along_axis(axis, taps.weights[:, 1]))
    return resized


@stage(ResizeBilinear)
def _(
    images: native.Stage, size: list[int], *, align_corners: bool, half_pixel_centers: bool
) -> native.Stage:
    height, width = size
    return native.resize_bilinear(images, height, width, align_corners, half_pixel_centers)


@op("ResizeNearestNeighbor", _INPUTS, ["resized_images: T"], _ATTRS, shape=_shape, static=["size"])
def ResizeNearestNeighbor(images: Array, size: list[int], **attrs: Any) -> Array:
    """Resize `images` to `size`, [height, width], by copying one pixel each. Keeps the dtype."""
    rows, columns = map(_nearest, _axes(images.shape[1:3], size, attrs))
    return images.take(rows.pixels[:, 0], 1).take(columns.pixels[:, 0], 2)


@stage(ResizeNearestNeighbor)
def _(images: native.Stage, size: list[int], **attrs: Any) -> native.Stage:
    rows, columns = map(_nearest, _axes(images.shape[1:3], size, attrs))
    return native.pick_pixels(images, rows.pixels[:, 0], columns.pixels[:, 0])


def _filtering(name: str, attrs: list[str], taps: Callable[[_Axis], Taps], summary: str) -> Op:
    @op(name, _INPUTS, _FLOAT_OUTPUT, attrs, shape=_shape, summary=summary, static=["size"])
    def resize(images: Array, size: list[int], **attrs: Any) -> Array:
        return _filter(taps, *_axes(images.shape[1:3], size, attrs)).apply(
            images.astype(np.float32)
        )

    @stage(resize)
    def _(images: native.Stage, size: list[int], **attrs: Any) -> native.Stage:
        return _filter(taps, *_axes(images.shape[1:3], size, attrs)).stage(images)

    return resize


ResizeBicubic = _filtering(
    "ResizeBicubic",
    _ATTRS,
    _cubic,
    """Resize `images` to `size`, [height, width], by a cubic through the 4 x 4 nearest pixels.

    It samples where ResizeBilinear does. The result is float32, and can overshoot at edges.
    """,
)
ResizeArea = _filtering(
    "ResizeArea",
    _ATTRS[:2],
    _overlaps,
    "Resize `images` to `size`, [height, width], by averaging what each output pixel covers.",
)


def _adjoint(resize: Op, name: str, taps: Callable[[_Axis], Taps], types: list[DType]) -> Op:
    """Define the op that is the transpose of a resize, and make each the other's gradient."""

    def shape(grads: Operand, original: Operand, **attrs: Any) -> Shape:
        _check_flags(**attrs)
        return original_shape(grads, original)

    def plan(grads: Array | native.Stage, original: Array, attrs: dict[str, Any]) -> Filter:
        return _filter(taps, *_axes(original.shape[1:3], grads.shape[1:3], attrs)).transposed

    @op(
        name,
        ["grads: float", "original_image: T"],
        ["output: T"],
        [f"T: {{{', '.join(dtype.name for dtype in types)}}}", *resize.attrs[1:]],
        shape=shape,
        summary=f"Return the gradient of {resize.name}, with the shape and dtype of its input.",
    )
    def adjoint(grads: Array, original: Array, **attrs: Any) -> Array:
        return plan(grads, original, attrs).apply(grads).astype(original.dtype)

    @stage(adjoint)
    def _(grads: native.Stage, original: Array, **attrs: Any) -> native.Stage:
        return converted(plan(grads, original, attrs).stage(grads), attrs["T"])

    @resize.gradient("images")
    def _(g: Tensor, images: Tensor, size: Tensor, **attrs: Any) -> Tensor:
        original = images if images.dtype in types else cast(images, dtypes.float32)
        return cast(adjoint(g, original, **attrs), images.dtype)

    @adjoint.gradient("grads")
    def _(g: Tensor, grads: Tensor, original: Tensor, **attrs: Any) -> Tensor:
        return resize(g, ops.Shape(grads)[1:3], **attrs)

    adjoint.flat_in("original_image")
    return adjoint


_FLOATS = [dtypes.float32, dtypes.float64, dtypes.float16, dtypes.bfloat16]
_adjoint(ResizeBilinear, "ResizeBilinearGrad", _linear, _FLOATS)
_adjoint(ResizeBicubic, "ResizeBicubicGrad", _cubic, _FLOATS[:2])
_adjoint(ResizeArea, f"{OWN_PREFIX}ResizeAreaGrad", _overlaps, _FLOATS)


@op(
    "ResizeNearestNeighborGrad",
    ["grads: T", "size: int32"],
    ["output: T"],
    ["T: {floats, uint8, int8, int32}", *_FLAGS],
    shape=_shape,
    static=["size"],
)
def ResizeNearestNeighborGrad(grads: Array, size: list[int], **attrs: Any) -> Array:
    """Return the gradient of ResizeNearestNeighbor for images of `size`, [height, width]."""
    plan = _filter(_nearest, *_axes(size, grads.shape[1:3], attrs)).transposed
    return plan.apply(widen_halves(grads)).astype(grads.dtype)


@stage(ResizeNearestNeighborGrad)
def _(grads: native.Stage, size: list[int], **attrs: Any) -> native.Stage | None:
    if not attrs["T"].is_floating or dtype_of(grads) == np.float64:
        return None
    plan = _filter(_nearest, *_axes(size, grads.shape[1:3], attrs)).transposed
    return converted(plan.stage(grads), attrs["T"])


@ResizeNearestNeighbor.gradient("images")
def _(g: Tensor, images: Tensor, size: Tensor, **attrs: Any) -> Tensor:
    return ResizeNearestNeighborGrad(g, ops.Shape(images)[1:3], **attrs)


@ResizeNearestNeighborGrad.gradient("grads")
def _(g: Tensor, grads: Tensor, size: Tensor, **attrs: Any) -> Tensor:
    return ResizeNearestNeighbor(g, ops.Shape(grads)[1:3], **attrs)
