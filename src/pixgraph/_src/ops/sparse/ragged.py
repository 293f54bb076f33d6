"""Ops that make ragged tensors, take rows of them, and turn them into other kinds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.limits import check_array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape, compatible, count_elements, merge
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import only_where, sum_over_copies, unbroadcast
from pixgraph._src.ops.common import INDEX, common_shape, is_integer, tally
from pixgraph._src.ops.indexing import check_indices
from pixgraph._src.ops.sparse.partitions import (
    check_splits,
    coordinates,
    rows_and_columns,
    splits_of,
    uniform_splits,
)

SPLITS = f"Tsplits: {INDEX} = DT_INT64"


def check_ranks(nested_splits: Sequence[Operand], values: Operand) -> Shape:
    """Return the shape of each of a ragged tensor's values."""
    for splits in nested_splits:
        splits.with_rank(1)
    dims = values.with_rank_at_least(1)
    return None if dims is None else dims[1:]


@op(
    "RaggedRange",
    ["starts: T", "limits: T", "deltas: T"],
    ["rt_nested_splits: Tsplits", "rt_dense_values: T"],
    ["T: {bfloat16, float, double, int32, int64} = DT_INT32", SPLITS],
)
def RaggedRange(starts: Array, limits: Array, deltas: Array, *, Tsplits: DType) -> tuple[Any, ...]:
    """Return a row that counts from each start up to its limit, in steps of its delta."""
    starts, limits, deltas = np.broadcast_arrays(*np.atleast_1d(starts, limits, deltas))
    if not deltas.all():
        raise ValueError("deltas must not be zero.")
    if is_integer(starts):
        lengths = -((starts.astype(np.int64) - limits) // deltas)
    else:
        lengths = np.ceil((limits - starts) / deltas).astype(np.float64)
    if not (total := lengths.clip(0).sum(dtype=np.float64)) < Tsplits.max:
        raise ValueError(f"the ranges would have {total} values.")
    splits = splits_of(lengths.clip(0))
    rows, columns = rows_and_columns(splits)
    return splits, starts[rows] + columns.astype(deltas.dtype) * deltas[rows]


@RaggedRange.shape
def _(*bounds: Operand) -> tuple[Shape, Shape]:
    vectors = [Operand(x.name, x.with_rank(1)) for x in bounds if x.shape != ()]
    (count,) = common_shape(vectors) or (1,)
    return (None if count is None else count + 1,), (None,)


@op(
    "RaggedGather",
    [
        "params_nested_splits: PARAMS_RAGGED_RANK * Tsplits",
        "params_dense_values: Tvalues",
        "indices: Tindices",
    ],
    ["output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits", "output_dense_values: Tvalues"],
    [
        "Tvalues: type",
        f"Tindices: {INDEX}",
        SPLITS,
        "PARAMS_RAGGED_RANK: int >= 1",
        "OUTPUT_RAGGED_RANK: int >= 0",
    ],
)
def RaggedGather(nested_splits: list[Array], values: Array, indices: Array) -> tuple[Any, ...]:
    """Take the rows of a ragged tensor at `indices`."""
    check_splits(nested_splits, len(values))
    check_indices("indices", indices, len(nested_splits[0]) - 1)
    taken, result = indices.ravel(), uniform_splits(indices.shape)
    for splits in nested_splits:
        result.append(splits_of(splits[taken + 1] - splits[taken]))
        rows, columns = rows_and_columns(result[-1])
        taken = splits[taken][rows] + columns
    check_array((len(taken), *values.shape[1:]), values.dtype)
    return result[not indices.ndim :], values[taken]


@RaggedGather.shape
def _(
    nested_splits: list[Operand], values: Operand, indices: Operand, *, OUTPUT_RAGGED_RANK: int
) -> tuple[list[Shape], Shape]:
    indices.with_rank(OUTPUT_RAGGED_RANK - len(nested_splits) + 1)
    inner = check_ranks(nested_splits, values)
    return [(None,)] * OUTPUT_RAGGED_RANK, None if inner is None else (None, *inner)


@RaggedGather.gradient("params_dense_values")
def _(gs: tuple[Any, Tensor], splits: list[Tensor], values: Tensor, indices: Tensor) -> Tensor:
    rank = len(gs[0])
    return sum_over_copies(
        gs[1], values, lambda x: RaggedGather(splits, x, indices, OUTPUT_RAGGED_RANK=rank)[1]
    )


@op(
    "RaggedTensorToSparse",
    ["rt_nested_splits: RAGGED_RANK * Tsplits", "rt_dense_values: T"],
    ["sparse_indices: int64", "sparse_values: T", "sparse_dense_shape: int64"],
    ["RAGGED_RANK: int >= 1", "T: type", SPLITS],
)
def RaggedTensorToSparse(nested_splits: list[Array], values: Array) -> tuple[Array, Array, Array]:
    """Return a ragged tensor as a sparse one."""
    check_splits(nested_splits, len(values))
    indices, shape = coordinates([*nested_splits, *uniform_splits(values.shape)])
    return indices, values.ravel(), [*shape[: len(nested_splits) + 1], *values.shape[1:]]


@RaggedTensorToSparse.shape
def _(nested_splits: list[Operand], values: Operand) -> tuple[Shape, Shape, Shape]:
    inner, count = check_ranks(nested_splits, values), count_elements(values.shape)
    rank = None if inner is None else len(nested_splits) + 1 + len(inner)
    return (count, rank), (count,), (rank,)


@RaggedTensorToSparse.gradient("rt_dense_values")
def _(gs: tuple[Tensor, ...], nested_splits: list[Tensor], values: Tensor) -> Tensor:
    return ops.Reshape(gs[1], ops.Shape(values))


def _as_splits(kinds: Sequence[str], partitions: Sequence[Array]) -> list[Array]:
    nested: list[Array] = []
    count = 0  # Of the rows that the next partition has.
    for kind, partition in zip(kinds, partitions, strict=True):
        if kind == "FIRST_DIM_SIZE":
            count = partition.item()
            continue
        if kind == "VALUE_ROWIDS":
            check_indices("row ids", partition, count)
            if (partition[1:] < partition[:-1]).any():
                raise ValueError("row ids must be sorted.")
            partition = splits_of(tally(partition, count))
        nested.append(partition)
        count = partition[-1] if len(partition) else 0
    return nested


@op(
    "RaggedTensorToTensor",
    [
        "shape: Tshape",
        "values: T",
        "default_value: T",
        "row_partition_tensors: num_row_partition_tensors * Tindex",
    ],
    ["result: T"],
    [
        "T: type",
        f"Tindex: {INDEX}",
        f"Tshape: {INDEX}",
        "num_row_partition_tensors: int >= 1",
        "row_partition_types: list(string)",
    ],
    static=["shape"],
)
def RaggedTensorToTensor(
    shape: int | list[int],
    values: Array,
    default: Array,
    partitions: list[Array],
    *,
    row_partition_types: Sequence[str],
) -> Array:
    """Pad or cut a ragged tensor to `shape`, in which -1 is whatever holds all the values."""
    nested_splits = _as_splits(row_partition_types, partitions)
    check_splits(nested_splits, len(values))
    indices, box = coordinates(nested_splits)
    if isinstance(shape, list):
        box = np.where(np.less(shape[: len(box)], 0), box, shape[: len(box)])
    inside = (indices < box).all(axis=1)
    check_array((*box, *values.shape[1:]), values.dtype)
    dense = np.full((*box, *values.shape[1:]), default)
    dense[*indices[inside].T] = values[inside]
    return dense


@RaggedTensorToTensor.shape
def _(
    shape: Operand,
    values: Operand,
    default: Operand,
    partitions: list[Operand],
    *,
    row_partition_types: Sequence[str],
) -> Shape:
    kinds = list(row_partition_types)
    counted = kinds[:1] == ["FIRST_DIM_SIZE"]
    ragged = kinds[counted:]
    if not ragged or len(kinds) != len(partitions) or {*ragged} - {"ROW_SPLITS", "VALUE_ROWIDS"}:
        raise ValueError(f"{kinds} are not the types of {len(partitions)} row partitions.")
    inner = check_ranks(partitions[counted:], values)
    if inner is None:
        return None
    dims = (*[None] * (len(ragged) + 1), *inner)
    if not shape.shape:
        return dims
    sizes = tuple(None if x is None or x < 0 else x for x in shape.vector(len(dims)) or ())
    if not compatible(sizes, dims):
        raise values.refuse(f"end with the sizes that shape does, {list(sizes)}")
    return merge(sizes, dims)


@RaggedTensorToTensor.gradient("values", "default_value")
def _(
    g: Tensor,
    shape: Tensor,
    values: Tensor,
    default: Tensor,
    partitions: list[Tensor],
    *,
    row_partition_types: Sequence[str],
) -> tuple[Tensor, Tensor]:
    def dense(x: Tensor) -> Tensor:
        return RaggedTensorToTensor(
            shape, x, 0, partitions, row_partition_types=row_partition_types
        )

    padding = only_where(ops.Equal(dense(ops.OnesLike(values)), 0), g)
    return sum_over_copies(g, values, dense), unbroadcast(padding, default)
