"""Ops that round floats as quantising them would, so that training can allow for it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import common_shape, round_half_away, widen_halves
from pixgraph._src.ops.nn.quantization import (
    PER_AXIS,
    check_axis,
    check_order,
    per_slice,
    range_shape,
    side_scales,
)

_BITS = ["num_bits: int = 8", "narrow_range: bool = false"]


def _check_bits(num_bits: int | None, fewest: int, most: int) -> None:
    if num_bits is not None and not fewest <= num_bits <= most:
        raise ValueError(f"num_bits must be from {fewest} to {most}, got {num_bits}.")


def _nudged(low: Array, high: Array, num_bits: int, narrow_range: bool) -> tuple[Array, ...]:
    """Return a range moved so that 0 is a level, the step between levels, and its inverse."""
    first, last = int(narrow_range), 2**num_bits - 1
    step = (high - low) / (last - first)
    zero = round_half_away(np.clip(first - low / step, first, last))
    return (first - zero) * step, (last - zero) * step, step, (last - first) / (high - low)


def _fake(divides: bool, x: Array, low: Array, high: Array, **attrs: Any) -> Array:
    """Clip to [min, max], nudged so that 0 is exact, and round to one of `2**num_bits` levels."""
    start, end, step, inverse = _nudged(low, high, **attrs)
    shifted = x.clip(start, end) - start
    # One of TensorFlow's forms divides and two multiply, which sends a few values the other way.
    levels = (shifted / step if divides else shifted * inverse) - np.floor(-start * inverse + 0.5)
    return np.where((low == 0) & (high == 0), 0, np.floor(levels + 0.5) * step)


def _fake_grad(g: Array, x: Array, low: Array, high: Array, **attrs: Any) -> tuple[Array, ...]:
    """Return `gradients` within the range, and its sums over the inputs below and above it."""
    start, end, *_ = _nudged(low, high, **attrs)  # NaN for a range of [0, 0], which clips nothing.
    below, above, axes = x < start, x > end, tuple(range(x.ndim - low.ndim))
    return g * ~(below | above), *((g * side).sum(axes, np.float64) for side in (below, above))


def _with_variables(name: str, per_channel: bool) -> None:
    inputs = ["inputs: float", "min: float", "max: float"]

    def shapes(*operands: Operand, num_bits: int) -> tuple[Shape, ...]:
        _check_bits(num_bits, 2, 16)
        *tensors, low, high = operands
        dims = Operand("inputs", common_shape(tensors)).with_rank_at_least(int(per_channel))
        channels = (dims or (None,))[-1:] if per_channel else ()
        return dims, *[high.with_shape(*low.with_shape(*channels))] * 2

    forward = op(name, inputs, ["outputs: float"], _BITS, summary=_fake.__doc__)(
        functools.partial(_fake, not per_channel)
    )
    forward.shape(lambda *operands, num_bits: shapes(*operands, num_bits=num_bits)[0])
    outputs = ["backprops_wrt_input: float", "backprop_wrt_min: float", "backprop_wrt_max: float"]
    backward = op(f"{name}Gradient", ["gradients: float", *inputs], outputs, _BITS, shape=shapes)(
        _fake_grad
    )
    forward.gradient("inputs", "min", "max")(lambda *given, **attrs: backward(*given, **attrs))


_with_variables("FakeQuantWithMinMaxVars", per_channel=False)
_with_variables("FakeQuantWithMinMaxVarsPerChannel", per_channel=True)

_FIXED = ["min: float = -6", "max: float = 6", *_BITS]


def _fixed_shape(*tensors: Operand, min: float, max: float, num_bits: int) -> Shape:
    _check_bits(num_bits, 2, 16)
    if not min < max:
        raise ValueError(f"min must be less than max, got {min} and {max}.")
    return common_shape(tensors)


@op(
    "FakeQuantWithMinMaxArgs",
    ["inputs: float"],
    ["outputs: float"],
    _FIXED,
    shape=_fixed_shape,
    summary=_fake.__doc__,
)
def FakeQuant(x: Array, *, min: float, max: float, **attrs: Any) -> Array:
    return _fake(False, x, np.float32(min), np.float32(max), **attrs)


@op(
    "FakeQuantWithMinMaxArgsGradient",
    ["gradients: float", "inputs: float"],
    ["backprops: float"],
    _FIXED,
    shape=_fixed_shape,
)
def FakeQuantGrad(g: Array, x: Array, *, min: float, max: float, **attrs: Any) -> Array:
    """Return `gradients` where the inputs are within the range, and 0 elsewhere."""
    return _fake_grad(g, x, np.float32(min), np.float32(max), **attrs)[0]


FakeQuant.gradient("inputs")(lambda g, x, **attrs: FakeQuantGrad(g, x, **attrs))


def _there_and_back(
    x: Array,
    low: Array,
    high: Array,
    num_bits: int,
    *,
    signed_input: bool,
    range_given: bool,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
    axis: int = -1,
    **_: Any,
) -> Array:
    """Scale to integers of `num_bits`, round, and scale back.

    Without `range_given`, the range is that of the input, or of each slice along `axis`.
    """
    x, low, high = map(widen_halves, (x, low, high))
    if range_given:
        check_order(low, high)
        low, high = per_slice(x, axis, low, high)
    else:
        others = tuple(set(range(x.ndim)) - {axis})
        low, high = x.min(others, keepdims=True, initial=0), x.max(others, keepdims=True, initial=0)
    last = 2 ** (num_bits - signed_input) - 1
    first = narrow_range - last - 1 if signed_input else 0
    from_low, from_high = side_scales(low, high, first, last)
    by_low = from_low < from_high
    step = np.where(by_low, low / first, high / last)
    if range_given:
        x = x.clip(np.where(by_low, low, first * step), np.where(by_low, last * step, high))
    scaled = x * np.minimum(from_low, from_high)
    return (np.rint(scaled) if round_mode == "HALF_TO_EVEN" else np.floor(scaled + 0.5)) * step


def _there_and_back_shape(x: Operand, *others: Operand, signed_input: bool, **attrs: Any) -> Shape:
    _check_bits(others[2].scalar() if others[2:] else attrs["num_bits"], 1, 62 - signed_input)
    if others and attrs["range_given"]:
        range_shape(x, others[0], others[1], attrs["axis"])
    else:
        check_axis(x, attrs.get("axis", -1))
    return x.shape


def _version(suffix: str, inputs: Sequence[str], specs: Sequence[str], kernel: Rule) -> Op:
    definition = op(
        f"QuantizeAndDequantize{suffix}",
        ["input: T", *inputs],
        ["output: T"],
        ["signed_input: bool = true", *specs],
        shape=_there_and_back_shape,
        summary=_there_and_back.__doc__,
        static=["num_bits"] if suffix == "V3" else [],
    )(kernel)
    if suffix != "V4":  # The earlier ones pass the gradient on, even where they clip.
        definition.gradient("input")(lambda g, *_: g)
        definition.flat_in("input_min", "input_max")
    return definition


def _with_range_attrs(x: Array, *, input_min: float, input_max: float, **attrs: Any) -> Array:
    return _there_and_back(x, *np.array([input_min, input_max], x.dtype), **attrs)


_ENDS, _FLOATS = ["input_min: T", "input_max: T"], "T: {floats}"
_FIRST = ["num_bits: int = 8", "range_given: bool = false"]
_LATER = [*_FIRST, _FLOATS, "round_mode: {'HALF_TO_EVEN', 'HALF_UP'} = \"HALF_TO_EVEN\"", *PER_AXIS]
_version(
    "", [], [*_FIRST, "input_min: float = 0", "input_max: float = 0", _FLOATS], _with_range_attrs
)
_version("V2", _ENDS, _LATER, _there_and_back)
_version(
    "V3",
    [*_ENDS, "num_bits: int32"],
    ["range_given: bool = true", _FLOATS, *PER_AXIS],
    _there_and_back,
)
V4 = _version("V4", _ENDS, _LATER, _there_and_back)


@op(
    "QuantizeAndDequantizeV4Grad",
    ["gradients: T", "input: T", *_ENDS],
    [f"input{which}_backprop: T" for which in ("", "_min", "_max")],
    [_FLOATS, "axis: int = -1"],
)
def V4Grad(g: Array, x: Array, low: Array, high: Array, *, axis: int) -> tuple[Array, ...]:
    """Return `gradients` where the input is within the range, and zeros for the range."""
    start, end = per_slice(x, axis, low, high)
    return g * ((x >= start) & (x <= end)), np.zeros_like(low), np.zeros_like(high)


@V4Grad.shape
def _(g: Operand, x: Operand, low: Operand, high: Operand, *, axis: int) -> tuple[Shape, ...]:
    range_shape(x, low, high, axis)
    return common_shape([g, x]), low.shape, high.shape


@V4.gradient("input", "input_min", "input_max")
def _(g: Tensor, *inputs: Tensor, axis: int) -> Any:
    return V4Grad(g, *inputs, axis=axis)
