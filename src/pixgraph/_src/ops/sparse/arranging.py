"""Ops that move the values of sparse tensors, and compute nothing with them."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from pixgraph._src.core import limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import sum_of_all, sum_over_copies
from pixgraph._src.ops.common import INDEX, as_sizes, common_shape, tally
from pixgraph._src.ops.sparse.indices import count_and_rank, flat_indices, require_order


@op(
    "SparseToDense",
    ["sparse_indices: Tindices", "output_shape: Tindices", "sparse_values: T", "default_value: T"],
    ["dense: T"],
    ["validate_indices: bool = true", "T: type", f"Tindices: {INDEX}"],
    static=["output_shape"],
)
def SparseToDense(
    indices: Array, shape: list[int], values: Array, default: Array, *, validate_indices: bool
) -> Array:
    """Return `default_value` in `output_shape`, with `sparse_values` at `sparse_indices`."""
    rows = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    flat = flat_indices(rows, shape)
    if validate_indices:
        require_order(rows, flat)
    dense = np.full(math.prod(shape), default)
    dense[flat] = values
    return dense.reshape(shape)


@SparseToDense.shape
def _(indices: Operand, shape: Operand, values: Operand, default: Operand) -> Shape:
    default.with_rank(0)
    if indices.shape is not None:
        if len(indices.shape) > 2:
            raise indices.refuse("have rank 2 or less")
        count, rank, *_ = (*indices.shape, 1, 1)
        shape.with_shape(rank)
        if values.shape != ():
            values.with_shape(count)
    return as_sizes(shape)


@SparseToDense.gradient("sparse_values", "default_value")
def _(
    g: Tensor, indices: Tensor, shape: Tensor, values: Tensor, default: Tensor
) -> tuple[Tensor, Tensor]:
    of_values = sum_over_copies(
        g, values, lambda x: SparseToDense(indices, shape, x, 0, validate_indices=False)
    )
    return of_values, sum_of_all(g) - sum_of_all(of_values)


@op(
    "SparseReshape",
    ["input_indices: int64", "input_shape: int64", "new_shape: int64"],
    ["output_indices: int64", "output_shape: int64"],
)
def SparseReshape(indices: Array, shape: Array, new_shape: Array) -> tuple[Array, Array]:
    """Return a sparse tensor's indices in `new_shape`, one of whose sizes may be -1."""
    flat, sizes = flat_indices(indices, shape.tolist()), new_shape.tolist()
    count = math.prod(shape.tolist())
    if sizes.count(-1) == 1 and (others := -math.prod(sizes)):
        sizes[sizes.index(-1)] = count // others
    if min(sizes, default=0) < 0 or math.prod(sizes) != count:
        raise ValueError(f"cannot reshape {shape.tolist()} to {new_shape.tolist()}.")
    if not (sizes and len(flat)):
        return np.zeros((len(flat), len(sizes))), sizes
    return np.stack(np.unravel_index(flat, sizes), axis=1), sizes


@SparseReshape.shape
def _(indices: Operand, shape: Operand, new_shape: Operand) -> tuple[Shape, Shape]:
    count, _ = indices.with_shape(None, *shape.with_rank(1))
    return (count, *new_shape.with_rank(1)), new_shape.with_rank(1)


def _sorted(indices: Array, values: Array) -> tuple[Array, Array]:
    order = np.lexsort(indices.T[::-1]) if indices.size else slice(None)
    return indices[order], values[order]


def _sparse_shapes(count: Dim, rank: Dim) -> tuple[Shape, Shape, Shape]:
    return (count, rank), (count,), (rank,)


_OUTPUTS = ["output_indices: int64", "output_values: T", "output_shape: int64"]


@op(
    "SparseReorder",
    ["input_indices: int64", "input_values: T", "input_shape: int64"],
    _OUTPUTS[:2],
    ["T: type"],
    shape=lambda *sparse: _sparse_shapes(*count_and_rank(*sparse))[:2],
)
def SparseReorder(indices: Array, values: Array, shape: Array) -> tuple[Array, Array]:
    """Put the values of a sparse tensor in row-major order."""
    return _sorted(indices, values)


@op(
    "SparseSlice",
    ["indices: int64", "values: T", "shape: int64", "start: int64", "size: int64"],
    _OUTPUTS,
    ["T: type"],
)
def SparseSlice(
    indices: Array, values: Array, shape: Array, start: Array, size: Array
) -> tuple[Array, Array, Array]:
    """Take the part of a sparse tensor that is within `size` of `start`."""
    size, indices = np.minimum(size, shape - start).clip(0), indices - start
    inside = ((indices >= 0) & (indices < size)).all(axis=1)
    return indices[inside], values[inside], size


@SparseSlice.shape
def _(indices: Operand, values: Operand, shape: Operand, *box: Operand) -> tuple[Shape, ...]:
    common_shape([shape, *box])
    return _sparse_shapes(None, count_and_rank(indices, values, shape)[1])


@op(
    "SparseSplit",
    ["split_dim: int64", "indices: int64", "values: T", "shape: int64"],
    [output.replace(":", ": num_split *") for output in _OUTPUTS],
    ["num_split: int >= 1", "T: type"],
)
def SparseSplit(
    dim: Array, indices: Array, values: Array, shape: Array, *, num_split: int
) -> tuple[Any, ...]:
    """Cut a sparse tensor along the axis `split_dim`. The first parts may be larger by one."""
    axis = Operand("the sparse tensor", tuple(shape.tolist())).axis(dim.item())
    if num_split > shape[axis]:
        raise ValueError(f"cannot cut an axis of size {shape[axis]} into {num_split} parts.")
    along, (size, extra) = np.arange(len(shape)) == axis, divmod(shape[axis], num_split)
    edges = [part * size + min(part, extra) for part in range(num_split + 1)]
    parts = [
        SparseSlice.kernel(
            indices, values, shape, along * start, np.where(along, stop - start, shape)
        )
        for start, stop in itertools.pairwise(edges)
    ]
    return tuple(zip(*parts, strict=True))


@SparseSplit.shape
def _(dim: Operand, *sparse: Operand, num_split: int) -> tuple[list[Shape], ...]:
    dim.with_rank(0)
    return tuple([shape] * num_split for shape in _sparse_shapes(None, count_and_rank(*sparse)[1]))


def _moves_values(of: Op, name: str) -> None:
    @of.gradient(name)
    def _(gs: tuple[Tensor, ...], indices: Tensor, values: Tensor, *rest: Tensor) -> Tensor:
        return sum_over_copies(gs[1], values, lambda x: of(indices, x, *rest)[1])


_moves_values(SparseReorder, "input_values")
_moves_values(SparseSlice, "values")


@op(
    "SparseConcat",
    ["indices: N * int64", "values: N * T", "shapes: N * int64"],
    _OUTPUTS,
    ["concat_dim: int", "N: int >= 2", "T: type"],
)
def SparseConcat(
    indices: list[Array], values: list[Array], shapes: list[Array], *, concat_dim: int
) -> tuple[Array, Array, Array]:
    """Join sparse tensors along the axis `concat_dim`."""
    sizes = np.stack(shapes)
    axis = Operand("the first tensor", tuple(shapes[0].tolist())).axis(concat_dim)
    along = np.arange(sizes.shape[1]) == axis
    if (sizes != sizes[0])[:, ~along].any():
        raise ValueError(f"the shapes {sizes.tolist()} may differ only along axis {concat_dim}.")
    starts = np.cumulative_sum(sizes, axis=0, include_initial=True) * along
    moved = np.concat([part + start for part, start in zip(indices, starts, strict=False)])
    return *_sorted(moved, np.concat(values)), np.where(along, starts[-1], sizes[0])


@SparseConcat.shape
def _(indices: list[Operand], values: list[Operand], shapes: list[Operand]) -> tuple[Shape, ...]:
    common_shape(shapes)
    counts, ranks = zip(*map(count_and_rank, indices, values, shapes), strict=True)
    return _sparse_shapes(None if None in counts else sum(counts), ranks[0])


@op(
    "SparseFillEmptyRows",
    ["indices: int64", "values: T", "dense_shape: int64", "default_value: T"],
    [*_OUTPUTS[:2], "empty_row_indicator: bool", "reverse_index_map: int64"],
    ["T: type"],
)
def SparseFillEmptyRows(
    indices: Array, values: Array, shape: Array, default: Array
) -> tuple[Array, ...]:
    """Start each empty row with `default_value`. Also tell which, and where each value went."""
    empty = tally(flat_indices(indices[:, :1], [int(shape[0])]), int(shape[0])) == 0
    limits.check_array([len(empty), len(shape)], np.int64)
    added = np.zeros((empty.sum(), len(shape)), np.int64)
    added[:, 0] = np.flatnonzero(empty)
    indices, filled = np.concat([indices, added]), np.concat([values, np.full(len(added), default)])
    order = np.argsort(indices[:, 0], stable=True)
    return indices[order], filled[order], empty, np.argsort(order)[: len(values)]


@SparseFillEmptyRows.shape
def _(indices: Operand, values: Operand, shape: Operand, default: Operand) -> tuple[Shape, ...]:
    default.with_rank(0)
    count, rank = count_and_rank(indices, values, shape)
    if rank == 0:
        raise shape.refuse("not be empty")
    return (None, rank), (None,), (None,), (count,)


@SparseFillEmptyRows.gradient("values", "default_value")
def _(gs: tuple[Tensor, ...], *_: Tensor, result: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    of_values = ops.GatherV2(gs[1], result[3], 0)
    return of_values, sum_of_all(gs[1]) - sum_of_all(of_values)
