"""Ops that compute with the values of sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array, run
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Shape, compatible, describe
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_over_copies
from pixgraph._src.ops.common import (
    INDEX,
    NUMBERS_OR_QUANTIZED,
    as_sizes,
    broadcast_shapes,
    conjugate,
    scatter,
    widen_halves,
)
from pixgraph._src.ops.reductions import reduced_shape
from pixgraph._src.ops.sparse.indices import count_and_rank, flat_indices


@op(
    "SparseTensorDenseAdd",
    ["a_indices: Tindices", "a_values: T", "a_shape: Tindices", "b: T"],
    ["output: T"],
    [f"T: {NUMBERS_OR_QUANTIZED}", f"Tindices: {INDEX}"],
    static=["a_shape"],
)
def SparseTensorDenseAdd(indices: Array, values: Array, shape: list[int], dense: Array) -> Array:
    """Add a sparse tensor to a dense one of the same shape."""
    total = dense.flatten()
    np.add.at(total, flat_indices(indices, shape), values)
    return total.reshape(shape)


@SparseTensorDenseAdd.shape
def _(indices: Operand, values: Operand, shape: Operand, dense: Operand) -> Shape:
    count_and_rank(indices, values, shape)
    sizes = shape.vector()
    return dense.shape if sizes is None else dense.with_shape(*sizes)


@SparseTensorDenseAdd.gradient("a_values", "b")
def _(g: Tensor, indices: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    return ops.GatherNd(g, indices), g


def _with_dense(name: str, what: str) -> Op:
    """Define an op that computes only where the sparse tensor has values."""

    def kernel(indices: Array, values: Array, shape: list[int], dense: Array) -> Array:
        flat_indices(indices, shape)
        return run(getattr(ops, name), values, np.broadcast_to(dense, shape)[*indices.T])

    def shape(indices: Operand, values: Operand, shape: Operand, dense: Operand) -> Shape:
        count, _ = count_and_rank(indices, values, shape)
        sizes = as_sizes(shape)
        if not compatible(broadcast_shapes([sizes, dense.shape]), sizes):
            raise dense.refuse(f"broadcast to the sparse tensor's shape {describe(sizes)}")
        return (count,)

    return op(
        f"SparseDenseCwise{name}",
        ["sp_indices: int64", "sp_values: T", "sp_shape: int64", "dense: T"],
        ["output: T"],
        [f"T: {NUMBERS_OR_QUANTIZED}"],
        shape=shape,
        summary=f"Return each value of a sparse tensor {what} the element of `dense` at its place.",
        static=["sp_shape"],
    )(kernel)


def _slopes(of: Op, slopes: Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]) -> None:
    """Define the gradients from g, the values and the elements of `dense` that they meet."""

    @of.gradient("sp_values", "dense")
    def _(g: Tensor, indices: Tensor, values: Tensor, shape: Tensor, dense: Tensor) -> Any:
        def met(x: Tensor) -> Tensor:
            return ops.GatherNd(ops.BroadcastTo(x, shape), indices)

        of_values, of_met = slopes(g, values, met(dense))
        return of_values, sum_over_copies(of_met, dense, met)


_slopes(_with_dense("Add", "plus"), lambda g, x, y: (g, g))
_slopes(_with_dense("Mul", "times"), lambda g, x, y: (g * y, g * x))
_slopes(_with_dense("Div", "over"), lambda g, x, y: (g / y, -g * x / (y * y)))


@op(
    "SparseTensorDenseMatMul",
    ["a_indices: Tindices", "a_values: T", "a_shape: int64", "b: T"],
    ["product: T"],
    [
        "T: type",
        f"Tindices: {INDEX} = DT_INT64",
        "adjoint_a: bool = false",
        "adjoint_b: bool = false",
    ],
    static=["a_shape"],
)
def SparseTensorDenseMatMul(
    indices: Array, values: Array, shape: list[int], b: Array, *, adjoint_a: bool, adjoint_b: bool
) -> Array:
    """Multiply a sparse matrix by a dense one."""
    flat_indices(indices, shape)
    if adjoint_a:
        indices, values, shape = indices[:, ::-1], conjugate(values), shape[::-1]
    rows = (conjugate(b.T) if adjoint_b else b)[indices[:, 1]]
    return scatter(shape[0], indices[:, 0], widen_halves(values)[:, None] * rows)


@SparseTensorDenseMatMul.shape
def _(
    indices: Operand,
    values: Operand,
    shape: Operand,
    b: Operand,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Shape:
    count_and_rank(indices, values, shape)
    rows, depth = (shape.vector(2) or [])[:: -1 if adjoint_a else 1]
    return rows, b.with_shape(None, depth)[0] if adjoint_b else b.with_shape(depth, None)[1]


@SparseTensorDenseMatMul.gradient("a_values")
def _(g: Tensor, indices: Tensor, values: Tensor, shape: Tensor, b: Tensor, **attrs: Any) -> Tensor:
    rows, columns = indices[:, int(attrs["adjoint_a"])], indices[:, int(not attrs["adjoint_a"])]
    b = ops.Transpose(b, [1, 0]) if attrs["adjoint_b"] else b
    return ops.Sum(ops.GatherV2(g, rows, 0) * ops.GatherV2(b, columns, 0), 1)


@SparseTensorDenseMatMul.gradient("b")
def _(g: Tensor, *inputs: Tensor, adjoint_a: bool, adjoint_b: bool) -> Tensor:
    share = SparseTensorDenseMatMul(*inputs[:3], g, adjoint_a=not adjoint_a)
    return ops.Transpose(share, [1, 0]) if adjoint_b else share


@op(
    "SparseReduceSum",
    ["input_indices: int64", "input_values: T", "input_shape: int64", "reduction_axes: int32"],
    ["output: T"],
    ["keep_dims: bool = false", f"T: {NUMBERS_OR_QUANTIZED}"],
    static=["input_shape", "reduction_axes"],
)
def SparseReduceSum(
    indices: Array, values: Array, shape: list[int], axes: int | list[int], *, keep_dims: bool
) -> Array:
    """Sum a sparse tensor over `reduction_axes`."""
    places, sizes = _reduced(indices, shape, axes, keep_dims)
    return scatter(math.prod(sizes), places, widen_halves(values)).reshape(sizes)


def _reduced(indices: Array, shape: list[int], axes: Any, keep: bool) -> tuple[Array, list[int]]:
    """Return each value's flat place in the result of a reduction, and that result's shape."""
    kept = np.delete(np.arange(len(shape)), np.ravel(axes).tolist()).tolist()
    sizes = [size if axis in kept else 1 for axis, size in enumerate(shape) if keep or axis in kept]
    return flat_indices(indices[:, kept], [shape[axis] for axis in kept]), sizes


def _maxima(places: Array, values: Array) -> tuple[Array, Array, Array]:
    """Return the distinct places, which of them each value has, and the largest value at each."""
    distinct, first, groups = np.unique(places, return_index=True, return_inverse=True)
    np.maximum.at(largest := values[first], groups, values)
    return distinct, groups, largest


@SparseReduceSum.shape
def _(
    indices: Operand, values: Operand, shape: Operand, axes: Operand, *, keep_dims: bool
) -> Shape:
    count_and_rank(indices, values, shape)
    sizes = shape.vector()
    dense = Operand("the sparse tensor", None if sizes is None else tuple(sizes))
    return reduced_shape(dense, axes, keep_dims=keep_dims)


@SparseReduceSum.gradient("input_values")
def _(g: Tensor, indices: Tensor, values: Tensor, shape: Tensor, axes: Tensor) -> Tensor:
    rank, axes = ops.Size(shape), ops.Reshape(axes, [-1])
    kept = 1 - ops.UnsortedSegmentSum(ops.OnesLike(axes), axes % rank, rank)
    kept = cast(kept, shape.dtype)
    return ops.GatherNd(ops.Reshape(g, shape * kept + 1 - kept), indices * kept)


@op(
    "SparseReduceMax",
    SparseReduceSum.inputs,
    ["output: T"],
    ["keep_dims: bool = false", "T: {floats, signed, unsigned}"],
    shape=SparseReduceSum.shape_rule,
    static=SparseReduceSum.static,
)
def SparseReduceMax(
    indices: Array, values: Array, shape: list[int], axes: int | list[int], *, keep_dims: bool
) -> Array:
    """Return the largest of a sparse tensor's values over `reduction_axes`, or zero for none."""
    places, sizes = _reduced(indices, shape, axes, keep_dims)
    distinct, _, largest = _maxima(places, values)
    return scatter(math.prod(sizes), distinct, largest).reshape(sizes)


@op(
    "SparseSoftmax",
    ["sp_indices: int64", "sp_values: T", "sp_shape: int64"],
    ["output: T"],
    ["T: {half, float, double}"],
    shape=lambda *sparse: count_and_rank(*sparse)[:1],
    static=["sp_shape"],
)
def SparseSoftmax(indices: Array, values: Array, shape: list[int]) -> Array:
    """Return the softmax of the values along the last axis. Missing ones play no part."""
    if len(shape) < 2:
        raise ValueError(f"the sparse tensor must have rank 2 or more, got shape {shape}.")
    _, rows, largest = _maxima(flat_indices(indices[:, :-1], shape[:-1]), widen_halves(values))
    powers = np.exp(values - largest[rows])
    return powers / scatter(len(largest), rows, powers)[rows]
