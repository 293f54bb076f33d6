"""Conversion between floats and the integers that stand for them, within a range."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import round_half_away
from pixgraph._src.ops.nn.windows import unwrapped

PER_AXIS = ["narrow_range: bool = false", "axis: int = -1"]
_RANGE = ["min_range: float", "max_range: float"]
_MODE = ["T: {quantized}", "mode: {'MIN_COMBINED', 'MIN_FIRST', 'SCALED'} = \"MIN_COMBINED\""]


def check_axis(x: Operand, axis: int) -> None:
    if axis < -1:
        raise ValueError(f"axis must be -1, for the whole tensor, or an axis. Got {axis}.")
    if axis >= 0 and x.shape is not None:
        x.axis(axis)


def range_shape(x: Operand, low: Operand, high: Operand, axis: int) -> Shape:
    """Return the shape of a range: one in all for an axis of -1, else one for each slice."""
    check_axis(x, axis)
    if axis == -1:
        low.single(), high.single()
        return ()
    return high.with_shape(*low.with_shape(None if x.shape is None else x.shape[axis]))


def per_slice(x: Array, axis: int, *vectors: Array) -> list[Array]:
    """Return the ends of a range, shaped to broadcast against `x`."""
    return [v.reshape(() if axis == -1 else (len(v), *[1] * (x.ndim - 1 - axis))) for v in vectors]


def check_order(low: Array, high: Array) -> None:
    if np.any(low > high):
        raise ValueError(f"a range must not start above its end, got {low} and {high}.")


def side_scales(low: Array, high: Array, first: int, last: int) -> list[Array]:
    """Return the factors that stretch each end of a range to that of the integers."""
    largest = np.finfo(low.dtype).max
    return [np.where(n * end > 0, n / end, largest) for n, end in ((first, low), (last, high))]


def _limits(dtype: DType) -> tuple[int, int]:
    limits = np.iinfo(dtypes.to_numpy(dtype)[0])
    return limits.min, limits.max


@op(
    "Dequantize",
    ["input: T", *_RANGE],
    ["output: dtype"],
    [*_MODE, *PER_AXIS, "dtype: {bfloat16, float} = DT_FLOAT"],
)
def Dequantize(
    x: Array, low: Array, high: Array, *, T: DType, mode: str, narrow_range: bool, axis: int
) -> Array:
    """Return the floats that integers stand for.

    MIN_COMBINED spreads them evenly over the range, MIN_FIRST shifts that so that one of them is
    0, and SCALED only multiplies them.
    """
    (first, last), (low, high) = _limits(T), per_slice(x, axis, low, high)
    x = unwrapped(x).astype(np.float32)
    if mode == "SCALED":
        return x * (np.maximum(low / (first + narrow_range), high / last) if first else high / last)
    step = (high - low) / (last - first)
    if mode == "MIN_COMBINED":
        return (x - first) * step + low
    return np.where(high == low, low, round_half_away(low / step) * step) - first * step + x * step


@Dequantize.shape
def _(x: Operand, low: Operand, high: Operand, *, axis: int) -> Shape:
    range_shape(x, low, high, axis)
    return x.shape


@op(
    "QuantizeV2",
    ["input: float", *_RANGE],
    ["output: T", "output_min: float", "output_max: float"],
    [
        *_MODE,
        "round_mode: {'HALF_AWAY_FROM_ZERO', 'HALF_TO_EVEN'} = \"HALF_AWAY_FROM_ZERO\"",
        *PER_AXIS,
        "ensure_minimum_range: float = 0.01",
    ],
)
def QuantizeV2(x: Array, low: Array, high: Array, *, T: DType, mode: str, **attrs: Any) -> Any:
    """Return integers for Dequantize, and the range that they cover, which always holds 0."""
    check_order(low, high)
    (first, last), shape = _limits(T), () if attrs["axis"] == -1 else low.shape
    low, high = per_slice(x, attrs["axis"], low, high)
    least = np.maximum(np.maximum(abs(low), abs(high)), 1) * attrs["ensure_minimum_range"]
    low = np.minimum(low, 0)
    high = np.maximum(np.maximum(high, low + least), 0)
    scale = ((last - first) / (high - low).astype(np.float64)).astype(np.float32)
    if mode == "SCALED":
        start = first + attrs["narrow_range"]
        scale = np.minimum(*side_scales(low, high, start, last))
        low, high = start / scale, last / scale
        rounded = np.rint if attrs["round_mode"] == "HALF_TO_EVEN" else round_half_away
        levels = rounded(x.clip(low, high) * scale)
    elif mode == "MIN_FIRST":
        levels = round_half_away(x * scale) - (round_half_away(low * scale) - first)
    else:
        levels = round_half_away((x.clip(low, high) - low) * scale + first)
    integers = np.float64(levels).clip(first, last).astype(dtypes.to_numpy(T)[0])
    return integers, low.reshape(shape), high.reshape(shape)


@QuantizeV2.shape
def _(x: Operand, low: Operand, high: Operand, *, mode: str, round_mode: str, axis: int) -> Any:
    if round_mode == "HALF_TO_EVEN" and mode != "SCALED":
        raise ValueError(f"only the mode SCALED can round halves to even, not {mode}.")
    return x.shape, *[range_shape(x, low, high, axis)] * 2
