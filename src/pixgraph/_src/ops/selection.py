"""Ops that choose among values: by a condition, by bounds, by size or by first appearance."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import only_where, sum_over_copies, unbroadcast
from pixgraph._src.ops.common import (
    INDEX,
    NUMBERS_OR_QUANTIZED,
    broadcast,
    common_shape,
    is_integer,
    widen_halves,
)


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
    self_checking=True,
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
    "TopKV2",
    ["input: T", "k: Tk"],
    ["values: T", "indices: index_type"],
    [
        "sorted: bool = true",
        "T: {floats, signed, unsigned}",
        "Tk: {int16, int32, int64} = DT_INT32",
        "index_type: {int16, int32, int64} = DT_INT32",
    ],
    static=["k"],
)
def TopKV2(x: Array, k: int) -> tuple[Array, Array]:
    """Return the `k` largest values along the last axis, in falling order, and their indices.

    Among equal values the lower index comes first. NaN comes last.
    """
    xp = namespace(x)
    keys = ~x if is_integer(x) else -widen_halves(x)
    if xp is np and 0 < k < x.shape[-1] / 8 and not np.isnan(keys).any():
        indices = _least_few(keys, k)
    else:
        indices = xp.argsort(keys, axis=-1, stable=True)[..., :k]
    return xp.take_along_axis(x, indices, -1), indices


def _least_few(keys: Array, k: int) -> Array:
    """Return what a stable argsort starts with, and sort no more than that."""
    last = np.partition(keys, k - 1)[..., k - 1 : k]
    below, tied = keys < last, keys == last
    chosen = below | (tied & (tied.cumsum(-1) <= k - below.sum(-1, keepdims=True)))
    indices = np.nonzero(chosen)[-1].reshape(*keys.shape[:-1], k)
    return np.take_along_axis(
        indices, np.take_along_axis(keys, indices, -1).argsort(stable=True), -1
    )


@TopKV2.shape
def _(x: Operand, k: Operand, *, index_type: DType) -> tuple[Shape, Shape]:
    dims, count = x.with_rank_at_least(1), k.scalar()
    if (count or 0) < 0:
        raise ValueError(f"k must not be negative, got {count}.")
    if dims is None:
        return None, None
    if None not in (count, dims[-1]) and count > dims[-1]:
        raise x.refuse(f"have {count} or more elements on its last axis")
    if (dims[-1] or 0) > index_type.max + 1:
        raise x.refuse(f"have a last axis whose indices fit {index_type.name}")
    return (*dims[:-1], count), (*dims[:-1], count)


@TopKV2.gradient("input")
def _(gs: tuple[Tensor, Tensor], x: Tensor, k: Tensor, *, result: tuple[Tensor, Tensor]) -> Tensor:
    return sum_over_copies(gs[0], x, lambda ids: ops.GatherV2(ids, result[1], -1, batch_dims=-1))


@op(
    "InTopKV2",
    ["predictions: float", "targets: T", "k: T"],
    ["precision: bool"],
    [f"T: {INDEX} = DT_INT32"],
    static=["k"],
)
def InTopKV2(predictions: Array, targets: Array, k: int) -> Array:
    """Tell for each row whether all is finite, and fewer than `k` classes beat the target."""
    xp = namespace(predictions)
    is_target = xp.arange(predictions.shape[1]) == targets[:, None]
    own = xp.where(is_target, predictions, 0).sum(1, keepdims=True)
    return ((predictions > own).sum(1) < k) & is_target.any(1) & xp.isfinite(predictions).all(1)


@InTopKV2.shape
def _(predictions: Operand, targets: Operand, k: Operand) -> Shape:
    k.scalar()
    return targets.with_shape(predictions.with_rank(2)[0])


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
