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
from pixgraph._src.ops.indexing import check_indices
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
    summed = [axis % len(shape) for axis in np.ravel(axes).tolist()]
    kept = [axis for axis in range(len(shape)) if axis not in summed]
    sizes = [shape[axis] for axis in kept]
    total = scatter(math.prod(sizes), flat_indices(indices[:, kept], sizes), widen_halves(values))
    return np.expand_dims(total.reshape(sizes), summed if keep_dims else ())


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


def _by_segment(name: str, types: str, power: float, what: str) -> None:
    """Define the sum of chosen rows in each segment, over their number to some `power`."""

    def kernel(data: Array, indices: Array, ids: Array, count: int | None = None) -> Array:
        check_indices("indices", indices, len(data))
        count = int(ids.max(initial=-1)) + 1 if count is None else count
        check_indices("segment_ids", ids, count)
        if (ids[1:] < ids[:-1]).any():
            raise ValueError("segment_ids must be sorted.")
        total = scatter(count, ids, widen_halves(data[indices]))
        sizes = np.bincount(ids, minlength=count).clip(1).astype(total.dtype)
        return (total.T / sizes**power).T if power else total

    def shape(data: Operand, indices: Operand, ids: Operand, *count: Operand) -> Shape:
        ids.with_shape(*indices.with_rank(1))
        dims, rows = data.with_rank_at_least(1), count[0].scalar() if count else None
        if (rows or 0) < 0:
            raise ValueError(f"num_segments must not be negative, got {rows}.")
        return None if dims is None else (rows, *dims[1:])

    def gradient(g: Tensor, data: Tensor, indices: Tensor, ids: Tensor, *_: Tensor) -> Tensor:
        shares = ops.GatherV2(g, ids, 0)
        if power:
            sizes = ops.GatherV2(ops.SegmentSum(ops.OnesLike(shares), ids), ids, 0)
            shares /= sizes**power
        return ops.UnsortedSegmentSum(shares, indices, ops.Shape(data)[0])

    for counted in (False, True):
        op(
            f"SparseSegment{name}{'WithNumSegments' * counted}",
            ["data: T", "indices: Tidx", "segment_ids: Tsegmentids"]
            + ["num_segments: Tnumsegments"] * counted,
            ["output: T"],
            [
                f"T: {types}",
                f"Tidx: {INDEX} = DT_INT32",
                *[f"Tnumsegments: {INDEX} = DT_INT32"] * counted,
                f"Tsegmentids: {INDEX} = DT_INT32",
                "sparse_gradient: bool = false",
            ],
            shape=shape,
            summary=f"Sum the rows of `data` at `indices` for each sorted id{what}.",
            static=["num_segments"],
        )(kernel).gradient("data")(gradient)


_by_segment("Sum", "{floats, signed, unsigned}", 0, "")
_by_segment("Mean", "{floats}", 1, ", over their number")
_by_segment("SqrtN", "{floats}", 0.5, ", over the root of their number")
