"""Ops that return a tensor with part of it replaced or reordered."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Shape, describe
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops import scattering
from pixgraph._src.ops.calculus import cast, unbroadcast
from pixgraph._src.ops.common import INDEX, splice
from pixgraph._src.ops.indexing import MASK_ATTRS, StridedSlice, check_indices, sliced_shape


@op(
    "TensorStridedSliceUpdate",
    ["input: T", "begin: Index", "end: Index", "strides: Index", "value: T"],
    ["output: T"],
    ["T: type", f"Index: {INDEX}", *MASK_ATTRS],
    static=["begin", "end", "strides"],
)
def TensorStridedSliceUpdate(
    x: Array, begin: list[int], end: list[int], strides: list[int], value: Array, **masks: Any
) -> Array:
    """Return `input` with `value`, which broadcasts, in the part that StridedSlice would take."""
    result = x.copy()
    StridedSlice.kernel(result, begin, end, strides, **masks)[...] = value
    return result


@TensorStridedSliceUpdate.shape
def _(
    x: Operand, begin: Operand, end: Operand, strides: Operand, value: Operand, **masks: Any
) -> Shape:
    sliced_shape(x, begin, end, strides, **masks)
    return x.shape


@TensorStridedSliceUpdate.gradient("input", "value")
def _(g: Tensor, x: Tensor, *others: Tensor, **attrs: Any) -> tuple[Tensor, Tensor]:
    *bounds, value = others
    masks = {name: bits for name, bits in attrs.items() if name.endswith("_mask")}
    kept = TensorStridedSliceUpdate(g, *bounds, ops.ZerosLike(value), **masks)
    return kept, unbroadcast(StridedSlice(g, *bounds, **masks), value)


@op(
    "XlaDynamicUpdateSlice",
    ["input: T", "update: T", "indices: Tindices"],
    ["output: T"],
    ["T: type", f"Tindices: {INDEX}"],
    static=["indices"],
)
def XlaDynamicUpdateSlice(x: Array, update: Array, corner: list[int]) -> Array:
    """Return `input` with the block `update` at `indices`, or as near to there as it fits."""
    starts = np.clip(corner, 0, np.subtract(x.shape, update.shape))
    result = x.copy()
    result[*map(slice, starts, starts + update.shape), ...] = update
    return result


@XlaDynamicUpdateSlice.shape
def _(x: Operand, update: Operand, corner: Operand) -> Shape:
    corner.with_shape(x.rank)
    if x.shape is not None:
        pairs = zip(x.shape, update.with_rank(len(x.shape)), strict=True)
        if any(whole is not None and whole < (part or 0) for whole, part in pairs):
            raise update.refuse(f"fit in {describe(x.shape)}")
    return x.shape


@XlaDynamicUpdateSlice.gradient("input", "update")
def _(g: Tensor, x: Tensor, update: Tensor, corner: Tensor) -> tuple[Tensor, Tensor]:
    size = ops.Shape(update)
    start = ops.ClipByValue(cast(corner, size.dtype), ops.ZerosLike(size), ops.Shape(x) - size)
    return XlaDynamicUpdateSlice(g, ops.ZerosLike(update), corner), ops.Slice(g, start, size)


def _rows_shape(x: Operand, rows: Operand, values: Operand) -> Shape:
    (count,), dims = rows.with_rank(1), x.with_rank_at_least(1)
    if dims is not None:
        values.with_shape(count, *dims[1:])
    return dims


def _by_rows(name: str, what: str) -> Op:
    scatter = getattr(scattering, f"TensorScatter{name}")

    @op(
        f"Inplace{name}",
        ["x: T", "i: int32", "v: T"],
        ["y: T"],
        ["T: type"],
        shape=_rows_shape,
        summary=f"Return a copy of `x` with its rows `i`, which wrap around, {what} `v`.",
    )
    def definition(x: Array, rows: Array, values: Array) -> Array:
        return (
            scatter.kernel(x, rows[:, None] % len(x), values, bad_indices_policy="")
            if x.size
            else x
        )

    @definition.gradient("x", "v")
    def _(g: Tensor, x: Tensor, rows: Tensor, values: Tensor) -> Any:
        rule, indices = scatter.gradient_rules["tensor", "updates"], rows[:, None] % ops.Shape(x)[0]
        return rule(g, x, indices, values, bad_indices_policy="")

    return definition


InplaceUpdate = _by_rows("Update", "replaced by")
InplaceAdd = _by_rows("Add", "increased by")
InplaceSub = _by_rows("Sub", "decreased by")


@op(
    "ReverseSequence",
    ["input: T", "seq_lengths: Tlen"],
    ["output: T"],
    ["seq_dim: int", "batch_dim: int = 0", "T: type", f"Tlen: {INDEX} = DT_INT64"],
)
def ReverseSequence(x: Array, lengths: Array, *, seq_dim: int, batch_dim: int) -> Array:
    """Reverse the first `seq_lengths[i]` elements along `seq_dim`, in slice i of `batch_dim`."""
    xp = namespace(x)
    steps = xp.arange(x.shape[seq_dim]).reshape(splice((1,) * x.ndim, seq_dim, x.shape[seq_dim]))
    lengths = lengths.reshape(splice((1,) * x.ndim, batch_dim, len(lengths)))
    return xp.take_along_axis(x, xp.where(steps < lengths, lengths - 1 - steps, steps), seq_dim)


@ReverseSequence.shape
def _(x: Operand, lengths: Operand, *, seq_dim: int, batch_dim: int) -> Shape:
    if min(seq_dim, batch_dim) < 0 or seq_dim == batch_dim:
        raise ValueError(
            f"seq_dim and batch_dim must differ and not be negative, got {seq_dim} and {batch_dim}."
        )
    dims = x.with_rank_at_least(max(seq_dim, batch_dim) + 1)
    lengths.with_shape(dims[batch_dim] if dims else None)
    return dims


@ReverseSequence.check
def _(x: Array, lengths: Array, *, seq_dim: int) -> None:
    check_indices("seq_lengths", lengths, x.shape[seq_dim] + 1)


@ReverseSequence.gradient("input")
def _(g: Tensor, x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Tensor:
    return ReverseSequence(g, lengths, seq_dim=seq_dim, batch_dim=batch_dim)
