"""Projective warps. The three versions of the op differ only in what they let a caller choose."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dims
from pixgraph._src.ops.common import round_half_away
from pixgraph._src.ops.image.geometry import Pixels, corners, output_size
from pixgraph._src.ops.image.stages import dtype_of, floats, stage

_INPUTS = ["images: dtype", "transforms: float", "output_shape: int32", "fill_value: float"]
_OUTPUTS = ["transformed_images: dtype"]
MODE_ATTRS = ["interpolation: string", 'fill_mode: string = "CONSTANT"']
_ATTRS = ["dtype: {uint8, int32, int64, floats}", *MODE_ATTRS]
_INTERPOLATIONS = ("NEAREST", "BILINEAR")
_FILL_MODES = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")


def warped_shape(
    images: Operand,
    transforms: Operand,
    output_shape: Operand | None = None,
    fill_value: Operand | None = None,
    *,
    interpolation: str,
    fill_mode: str = "CONSTANT",
) -> Dims:
    # The OpDefs leave both strings open, so they are checked here.
    if interpolation not in _INTERPOLATIONS:
        raise ValueError(
            f"interpolation must be one of {list(_INTERPOLATIONS)}, got {interpolation!r}."
        )
    if fill_mode not in _FILL_MODES:
        raise ValueError(f"fill_mode must be one of {list(_FILL_MODES)}, got {fill_mode!r}.")
    batch, height, width, channels = images.with_rank(4)
    rows, _ = transforms.with_shape(None, 8)
    if batch is not None and rows not in (None, 1, batch):
        raise transforms.refuse(f"have one row, or one for each of the {batch} images")
    if fill_value:
        fill_value.with_rank(0)
    size = output_size(output_shape) if output_shape else (height, width)
    return batch, *size, channels


@op(
    "ImageProjectiveTransformV3",
    _INPUTS,
    _OUTPUTS,
    _ATTRS,
    shape=warped_shape,
    static=["output_shape", "fill_value"],
)
def ImageProjectiveTransformV3(
    images: Array,
    transforms: Array,
    output_shape: list[int],
    fill_value: float,
    *,
    interpolation: str,
    fill_mode: str,
) -> Array:
    """Warp `images`, of shape [batch, height, width, channels], to the size `output_shape`.

    `transforms` has one row [a0, a1, a2, b0, b1, b2, c0, c1], or one for each image. Output pixel
    (x, y) reads the input at ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where
    k = c0 x + c1 y + 1. Pixel centres are whole numbers.

    `interpolation` is "NEAREST" or "BILINEAR", which works in float32 and truncates integer
    results. `fill_mode` says what a position outside the image reads: "CONSTANT" (`fill_value`),
    "NEAREST", "REFLECT" or "WRAP". Where k is 0, the result is `fill_value`.
    """
    xp = namespace(images)
    k, x, y = project(transforms, output_shape)
    x, y = fold(x, images.shape[2], fill_mode), fold(y, images.shape[1], fill_mode)
    fill = _fill_element(fill_value, images.dtype)

    def blend(position: Array, first: Array, second: Array) -> Array:
        low = xp.floor(position)
        return (low + 1 - position)[..., None] * first + (position - low)[..., None] * second

    if interpolation == "NEAREST":
        warped = Pixels.at(round_half_away(y), round_half_away(x), images.shape).read(images, fill)
    else:
        taps = [
            corner.read(images, fill).astype(xp.float32) for corner in corners(x, y, images.shape)
        ]
        warped = _narrow(blend(y, blend(x, *taps[:2]), blend(x, *taps[2:])), images.dtype)
    return xp.where((k == 0)[..., None], fill, warped)


@stage(ImageProjectiveTransformV3)
def _stage(
    images: native.Stage,
    transforms: Array,
    output_shape: list[int],
    fill_value: float,
    *,
    interpolation: str,
    fill_mode: str,
) -> native.Stage:
    fill = _fill_element(fill_value, dtype_of(images)).tobytes()
    height, width = output_shape
    modes = native_modes(interpolation, fill_mode)
    return native.warp(images, floats(transforms), height, width, *modes, fill)


@op(
    "ImageProjectiveTransformV2",
    _INPUTS[:3],
    _OUTPUTS,
    _ATTRS,
    shape=warped_shape,
    static=["output_shape"],
)
def ImageProjectiveTransformV2(
    images: Array, transforms: Array, output_shape: list[int], *, interpolation: str, fill_mode: str
) -> Array:
    """Warp `images` as ImageProjectiveTransformV3 does, with a fill value of 0."""
    return ImageProjectiveTransformV3.kernel(
        images, transforms, output_shape, 0, interpolation=interpolation, fill_mode=fill_mode
    )


@stage(ImageProjectiveTransformV2)
def _(
    images: native.Stage,
    transforms: Array,
    output_shape: list[int],
    *,
    interpolation: str,
    fill_mode: str,
) -> native.Stage:
    return _stage(
        images, transforms, output_shape, 0, interpolation=interpolation, fill_mode=fill_mode
    )


# TensorFlow 1.15's OpDef lacks only bfloat16, which the later versions gained.
@op("ImageProjectiveTransform", _INPUTS[:2], _OUTPUTS, _ATTRS[:2], shape=warped_shape)
def ImageProjectiveTransform(images: Array, transforms: Array, *, interpolation: str) -> Array:
    """Warp `images` as ImageProjectiveTransformV3 does, keeping their size and filling with 0."""
    return ImageProjectiveTransformV3.kernel(
        images, transforms, images.shape[1:3], 0, interpolation=interpolation, fill_mode="CONSTANT"
    )


@stage(ImageProjectiveTransform)
def _(images: native.Stage, transforms: Array, *, interpolation: str) -> native.Stage:
    size = list(images.shape[1:3])
    return _stage(images, transforms, size, 0, interpolation=interpolation, fill_mode="CONSTANT")


ImageProjectiveTransformV2.alias("Addons>ImageProjectiveTransformV2")


def native_modes(
    interpolation: str, fill_mode: str
) -> tuple[native.Interpolation, native.FillMode]:
    return native.Interpolation[interpolation], native.FillMode[fill_mode]


def project(transforms: Array, output_shape: Sequence[int]) -> tuple[Array, Array, Array]:
    """Return the divisor k, and the x and y in the input, of each output pixel."""
    xp = namespace(transforms)
    a0, a1, a2, b0, b1, b2, c0, c1 = transforms.T[..., None, None]
    y, x = (xp.arange(size).astype(xp.float32) for size in output_shape)
    y = y[:, None]
    k = c0 * x + c1 * y + 1
    return k, (a0 * x + a1 * y + a2) / k, (b0 * x + b1 * y + b2) / k


def fold(position: Array, size: int, fill_mode: str) -> Array:
    """Move the positions outside [0, size - 1] to where the fill mode reads them."""
    if fill_mode == "CONSTANT":
        return position
    xp = namespace(position)
    length, last = np.float32(size), np.float32(size - 1)
    before, after = position < 0, position > last
    position = xp.clip(position, -(2.0**62), 2.0**62)  # So that infinity folds like any far point.
    if fill_mode == "REFLECT" and size > 1:
        period = 2 * length
        phase = position - period * xp.trunc(position / period)
        from_before = xp.where(phase < -length, phase + period, -phase - 1)
        from_after = xp.where(phase >= length, period - phase - 1, phase)
        position = xp.where(before, from_before, xp.where(after, from_after, position))
    elif fill_mode == "WRAP" and size > 1:
        # Not periodic: TensorFlow counts the turns in units of `last`, and steps by `length`.
        turns = xp.trunc(position / last) - before.astype(xp.float32)
        position = xp.where(before | after, position - length * turns, position)
    return xp.clip(position, 0, max(last, 0))


def _fill_element(fill_value: float, dtype: np.dtype[Any]) -> Array:
    if dtype.kind not in "iu" or 0 <= fill_value <= 255:
        return np.array(fill_value, dtype)
    # uint8 wraps around, as in TensorFlow, where -1 fills with 255.
    through = np.dtype(np.int32) if dtype == np.uint8 else dtype
    return _narrow(np.asarray(fill_value, np.float32), through).astype(dtype)


def _narrow(values: Array, dtype: np.dtype[Any]) -> Array:
    """Convert float32 results to the image's dtype. Integers saturate, and NaN becomes 0."""
    if dtype.kind not in "iu":
        return values.astype(dtype)
    xp, limits = namespace(values), np.iinfo(dtype)
    whole = xp.maximum(xp.where(xp.isnan(values), 0, values), limits.min).astype(dtype)
    return xp.where(values >= limits.max, dtype.type(limits.max), whole)
