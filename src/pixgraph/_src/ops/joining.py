"""Ops that join tensors along an axis, and those that take them apart."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Dim, Shape, compatible, merge
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast
from pixgraph._src.ops.common import INDEX, along, common_shape, splice, unknown_sizes


@op(
    "Pack",
    ["values: N * T"],
    ["output: T"],
    ["N: int >= 1", "T: type", "axis: int = 0"],
    rearranges=True,
)
def Pack(values: list[Array], *, axis: int) -> Array:
    """Stack tensors of one shape along a new axis."""
    return namespace(values[0]).stack(values, axis)


@Pack.shape
def _(values: list[Operand], *, axis: int) -> Shape:
    element = Operand("values", common_shape(values))
    if element.shape is None:
        return None
    return splice(element.shape, element.axis(axis, extra=1), len(values), remove=0)


@Pack.gradient("values")
def _(g: Tensor, values: list[Tensor], *, axis: int) -> list[Tensor]:
    return list(Unpack(g, num=len(values), axis=axis))


@op(
    "Unpack",
    ["value: T"],
    ["output: num * T"],
    ["num: int >= 0", "T: type", "axis: int = 0"],
    rearranges=True,
)
def Unpack(value: Array, *, axis: int) -> list[Array]:
    """Return the `num` slices of `value` along an axis, each without that axis."""
    return [along(value, axis, index) for index in range(value.shape[axis])]


@Unpack.shape
def _(value: Operand, *, num: int, axis: int) -> list[Shape]:
    if value.shape is None:
        return [None] * num
    if value.shape[value.axis(axis)] not in (num, None):
        raise value.refuse(f"have size {num} on axis {axis}")
    return [splice(value.shape, value.axis(axis))] * num


@Unpack.gradient("value")
def _(gs: list[Tensor], value: Tensor, *, axis: int) -> Tensor:
    return Pack(gs, axis=axis)


@op(
    "ConcatV2",
    ["values: N * T", "axis: Tidx"],
    ["output: T"],
    ["N: int >= 2", "T: type", f"Tidx: {INDEX} = DT_INT32"],
    static=["axis"],
    rearranges=True,
)
def ConcatV2(values: list[Array], axis: Any) -> Array:
    """Join tensors along an axis that they have. Their other sizes must agree."""
    return namespace(values[0]).concat(values, axis=np.asarray(axis).item())


@ConcatV2.shape
def joined_shape(values: list[Operand], axis: Operand) -> Shape:
    ranked = next((value for value in values if value.shape is not None), None)
    if ranked is None or ranked.rank is None or axis.single() is None:
        return unknown_sizes(None if ranked is None else ranked.rank)
    position = ranked.axis(axis.single())
    others: Shape = None
    total: Dim = 0
    for value in values:
        dims = value.with_rank(ranked.rank)
        if not compatible(others, splice(dims, position)):
            raise value.refuse(f"have the sizes of {ranked.name} on all axes but {position}")
        others, size = merge(others, splice(dims, position)), dims[position]
        total = None if total is None or size is None else total + size
    return splice(others or (), position, total, remove=0)


@ConcatV2.gradient("values")
def parts_like(g: Tensor, values: list[Tensor], axis: Any) -> list[Tensor]:
    axis = cast(ops.Reshape(axis, []), dtypes.int32)
    sizes = [ops.Shape(value)[axis] for value in values]
    return list(SplitV(g, sizes, axis, num_split=len(values)))


@op(
    "Split",
    ["split_dim: int32", "value: T"],
    ["output: num_split * T"],
    ["num_split: int >= 1", "T: type"],
    static=["split_dim"],
    rearranges=True,
)
def Split(axis: int, value: Array, *, num_split: int) -> list[Array]:
    """Cut `value` into `num_split` equal parts along an axis."""
    return _cut(value, [value.shape[axis] // num_split] * num_split, axis)


@Split.shape
def _(axis: Operand, value: Operand, *, num_split: int) -> list[Shape]:
    if axis.scalar() is None or value.shape is None:
        return [unknown_sizes(value.rank)] * num_split
    position = value.axis(axis.value)
    size = value.shape[position]
    if size is not None and size % num_split:
        raise value.refuse(f"have a multiple of {num_split} elements on axis {position}")
    return [splice(value.shape, position, size and size // num_split)] * num_split


@Split.gradient("value")
def _(gs: list[Tensor], axis: Tensor, value: Tensor) -> Tensor:
    return ConcatV2(gs, axis) if len(gs) > 1 else gs[0]


@op(
    "SplitV",
    ["value: T", "size_splits: Tlen", "split_dim: int32"],
    ["output: num_split * T"],
    ["num_split: int >= 1", "T: type", "Tlen: {int8, int32, int64} = DT_INT64"],
    static=["size_splits", "split_dim"],
    rearranges=True,
)
def SplitV(value: Array, sizes: list[int], axis: int) -> list[Array]:
    """Cut `value` into parts of the given sizes along an axis. One may be -1, for the rest."""
    return _cut(value, _part_sizes(sizes, value.shape[axis]), axis)


@SplitV.shape
def _(value: Operand, sizes: Operand, axis: Operand, *, num_split: int) -> list[Shape]:
    parts = sizes.vector(num_split) or []
    if axis.scalar() is None or value.shape is None:
        return [unknown_sizes(value.rank)] * num_split
    position = value.axis(axis.value)
    return [splice(value.shape, position, n) for n in _part_sizes(parts, value.shape[position])]


@SplitV.gradient("value")
def _(gs: list[Tensor], value: Tensor, sizes: Tensor, axis: Tensor) -> Tensor:
    return ConcatV2(gs, axis) if len(gs) > 1 else gs[0]


def _cut(x: Array, sizes: list[int], axis: int) -> list[Array]:
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [along(x, axis, slice(start, stop)) for start, stop in bounds]


def _part_sizes(sizes: list[Any], total: Dim) -> list[Any]:
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise ValueError(f"size_splits may hold one -1 and no other negative size, got {sizes}.")
    rest = None
    if total is not None and None not in sizes:
        rest = total - sum(size for size in sizes if size != -1)
        if rest < 0 or (rest and -1 not in sizes):
            raise ValueError(f"size_splits must add up to {total}, got {sizes}.")
    return [rest if size == -1 else size for size in sizes]
