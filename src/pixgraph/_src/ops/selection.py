"""Ops that choose among values: by a condition or by bounds."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import only_where, unbroadcast
from pixgraph._src.ops.common import NUMBERS_OR_QUANTIZED, broadcast, common_shape


@op("Select", ["condition: bool", "t: T", "e: T"], ["output: T"], ["T: type"])
def Select(condition: Array, then: Array, otherwise: Array) -> Array:
    """Take the first value where `condition` holds, else the second. A vector picks whole rows."""
    condition = condition.reshape(condition.shape + (1,) * (then.ndim - condition.ndim))
    return namespace(then).where(condition, then, otherwise)


@Select.shape
def _(condition: Operand, then: Operand, otherwise: Operand) -> Shape:
    shape = common_shape([then, otherwise])
    if condition.rank in (None, 0) or (condition.rank == 1 and shape is None):
        return shape
    if condition.rank == 1 and shape:
        return (*condition.with_shape(shape[0]), *shape[1:])
    return common_shape([then, otherwise, condition])


@Select.gradient("t", "e")
def _(g: Tensor, condition: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    zeros = ops.ZerosLike(g)
    return Select(condition, g, zeros), Select(condition, zeros, g)


@op(
    "SelectV2",
    ["condition: bool", "t: T", "e: T"],
    ["output: T"],
    ["T: type"],
    shape=broadcast,
)
def SelectV2(condition: Array, then: Array, otherwise: Array) -> Array:
    """Take `t` where `condition` holds, else `e`. All three broadcast."""
    return namespace(then).where(condition, then, otherwise)


@SelectV2.gradient("t")
def _(g: Tensor, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    return unbroadcast(SelectV2(condition, g, 0), then)


@SelectV2.gradient("e")
def _(g: Tensor, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    return unbroadcast(SelectV2(condition, 0, g), otherwise)


@op(
    "ClipByValue",
    ["t: T", "clip_value_min: T", "clip_value_max: T"],
    ["output: T"],
    [f"T: {NUMBERS_OR_QUANTIZED}"],
)
def ClipByValue(x: Array, lowest: Array, highest: Array) -> Array:
    """Clip `t` to bounds that are scalars or have its shape. The lower bound wins a conflict."""
    xp = namespace(x)
    if x.dtype.kind == "c":
        clip = ClipByValue.kernel
        return clip(x.real, lowest.real, highest.real) + 1j * clip(
            x.imag, lowest.imag, highest.imag
        )
    if xp is np and not (lowest.ndim or highest.ndim) and lowest <= highest:
        return x.clip(lowest, highest)  # One pass over memory, and not two.
    return xp.maximum(xp.minimum(x, highest), lowest)


@ClipByValue.shape
def _(x: Operand, lowest: Operand, highest: Operand) -> Shape:
    return common_shape([x, *(bound for bound in (lowest, highest) if bound.rank)])


@ClipByValue.gradient("t")
def _(g: Tensor, x: Tensor, lowest: Tensor, highest: Tensor) -> Tensor:
    return only_where((x >= lowest) & (x <= highest), g)


@ClipByValue.gradient("clip_value_min", "clip_value_max")
def _(g: Tensor, x: Tensor, lowest: Tensor, highest: Tensor) -> tuple[Tensor, Tensor]:
    raised = ops.Minimum(x, highest) < lowest
    lowered = (x > highest) & ~raised
    return unbroadcast(only_where(raised, g), lowest), unbroadcast(only_where(lowered, g), highest)


@op(
    "Where",
    ["input: T"],
    ["index: int64"],
    ["T: {floats, complexes, signed, unsigned, quantized, bool} = DT_BOOL"],
    self_checking=True,
)
def Where(condition: Array) -> Array:
    """Return the indices of the non-zero elements, a row for each, in row-major order."""
    return np.argwhere(condition)


@Where.shape
def _(condition: Operand) -> Shape:
    return None, condition.rank
