"""Reading images at given positions: the Resampler of contrib and of Addons."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.image.geometry import corners, slopes, spread
from pixgraph._src.ops.image.stages import source

_ATTRS = ["T: {floats}"]


def _positions(warp: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return x and y. A position that touches no pixel, NaN included, moves to (-2, -2)."""
    x, y = (widen_halves(warp[..., axis]) for axis in (0, 1))
    touches = (x > -1) & (x < shape[2]) & (y > -1) & (y < shape[1])
    return namespace(x).where(touches, x, -2), namespace(y).where(touches, y, -2)


def _weights(x: Array, y: Array) -> list[Array]:
    left, top = namespace(x).floor(x) + 1 - x, namespace(y).floor(y) + 1 - y
    return [column * row for row in (top, 1 - top) for column in (left, 1 - left)]


def _as_stage(points: Array) -> native.Stage:
    """Return any number of points in each image as one row."""
    row = len(points), 1, math.prod(points.shape[1:-1]), points.shape[-1]
    return source(widen_halves(points).reshape(row))


@op("Resampler", ["data: T", "warp: T"], ["output: T"], _ATTRS)
def Resampler(data: Array, warp: Array) -> Array:
    """Read the images `data` at the points `warp`, [batch, ..., 2], each an (x, y) in pixels.

    The interpolation is bilinear, and all that lies outside the image is 0.
    """
    x, y = _positions(warp, data.shape)
    top_left, top_right, bottom_left, bottom_right = (
        weight[..., None] * tap.read(widen_halves(data), 0)
        for tap, weight in zip(corners(x, y, data.shape), _weights(x, y), strict=True)
    )
    return top_left + bottom_right + bottom_left + top_right  # The order decides the last bit.


@Resampler.shape
def _sampled_shape(data: Operand, warp: Operand) -> Shape:
    batch, _, _, channels = data.with_rank(4)
    dims = warp.with_rank_at_least(2)
    return None if dims is None else (*warp.with_shape(batch, *dims[1:-1], 2)[:-1], channels)


@Resampler.native
def _(data: Array, warp: Array) -> Array:
    wide = widen_halves(data)
    memory: Any = native.resample(source(wide), _as_stage(warp))
    return np.ndarray((*warp.shape[:-1], data.shape[3]), wide.dtype, memory)


@Resampler.gradient("data", "warp")
def _(g: Tensor, data: Tensor, warp: Tensor) -> Tensor:
    return ResamplerGrad(data, warp, g)


@op(
    "ResamplerGrad",
    ["data: T", "warp: T", "grad_output: T"],
    ["grad_data: T", "grad_warp: T"],
    _ATTRS,
)
def ResamplerGrad(data: Array, warp: Array, g: Array) -> tuple[Array, Array]:
    """Return the gradients of Resampler for its two inputs."""
    xp, data, g = namespace(data), widen_halves(data), widen_halves(g)
    x, y = _positions(warp, data.shape)
    taps = corners(x, y, data.shape)
    by_position = slopes(g, [tap.read(data, 0) for tap in taps], x - xp.floor(x), y - xp.floor(y))
    by_warp = xp.where((x > -1)[..., None], xp.stack(by_position, -1), 0)
    return spread(g, taps, _weights(x, y), data.shape), by_warp


@ResamplerGrad.shape
def _(data: Operand, warp: Operand, g: Operand) -> tuple[Shape, Shape]:
    if (dims := _sampled_shape(data, warp)) is not None:
        g.with_shape(*dims)
    return data.with_rank(4), warp.shape


@ResamplerGrad.native
def _(data: Array, warp: Array, g: Array) -> tuple[Array, ...]:
    wide = widen_halves(data)
    both: Any = native.resample_grad(source(wide), _as_stage(warp), _as_stage(g))
    return tuple(map(np.ndarray, (data.shape, warp.shape), [wide.dtype] * 2, both))


Resampler.alias("Addons>Resampler")
ResamplerGrad.alias("Addons>ResamplerGrad")
