"""Ops that count values in the rows of sparse and ragged tensors, or edits between rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import INDEX, common_shape, scatter
from pixgraph._src.ops.sparse.indices import count_and_rank, flat_indices
from pixgraph._src.ops.sparse.partitions import check_splits, row_count, rows_and_columns

_COUNTING = [f"Tidx: {INDEX}", "T: {float, double, int32, int64}", "binary_output: bool = false"]


def _count_by_row(
    rows: Array, height: int, values: Array, size: int, weights: Array, binary: bool
) -> Array:
    if size < 0 or values.min(initial=0) < 0:
        raise ValueError("size and values must not be negative.")
    if weights.size not in (0, len(values)):
        raise ValueError(f"weights must be empty or have {len(values)} values, got {weights.size}.")
    weights = weights.ravel() if weights.size and not binary else np.ones_like(values, np.int64)
    totals = scatter(height * size, (rows * size + values)[values < size], weights[values < size])
    return (totals > 0 if binary else totals).reshape(height, size)


@op(
    "SparseBincount",
    ["indices: int64", "values: Tidx", "dense_shape: int64", "size: Tidx", "weights: T"],
    ["output: T"],
    _COUNTING,
    static=["dense_shape", "size"],
)
def SparseBincount(
    indices: Array,
    values: Array,
    shape: list[int],
    size: int,
    weights: Array,
    *,
    binary_output: bool,
) -> Array:
    """Count each number below `size` in a sparse vector, or in each row of a sparse matrix."""
    batch = shape[: len(shape) > 1]
    rows = flat_indices(indices[:, : len(batch)], batch)
    counts = _count_by_row(rows, math.prod(batch), values, size, weights, binary_output)
    return counts.reshape(*batch, size)


@SparseBincount.shape
def _(indices: Operand, values: Operand, shape: Operand, size: Operand, weights: Operand) -> Shape:
    count_and_rank(indices, values, shape)
    sizes, bins = shape.vector(), size.scalar()
    return None if sizes is None else (*sizes[: len(sizes) > 1], bins)


@op(
    "RaggedBincount",
    ["splits: int64", "values: Tidx", "size: Tidx", "weights: T"],
    ["output: T"],
    _COUNTING,
    shape=lambda splits, values, size, weights: (row_count(splits), size.scalar()),
    static=["size"],
)
def RaggedBincount(
    splits: Array, values: Array, size: int, weights: Array, *, binary_output: bool
) -> Array:
    """Count each number below `size` in each row of a ragged tensor."""
    check_splits([splits], values.size)
    rows, _ = rows_and_columns(splits)
    return _count_by_row(rows, len(splits) - 1, values.ravel(), size, weights, binary_output)


@op(
    "EditDistance",
    [
        f"{whose}_{part}"
        for whose in ("hypothesis", "truth")
        for part in ("indices: int64", "values: T", "shape: int64")
    ],
    ["output: float"],
    ["normalize: bool = true", "T: type"],
    static=["hypothesis_shape", "truth_shape"],
)
def EditDistance(*inputs: Any, normalize: bool) -> Array:
    """Return the Levenshtein distances of sequences, over the truth's length if `normalize`."""
    batch = list(map(max, inputs[2][:-1], inputs[5][:-1]))
    guesses, truths = (_sequences(inputs[i], inputs[i + 1], batch) for i in (0, 3))
    distances = np.zeros(math.prod(batch), np.float32)
    for place in guesses.keys() | truths.keys():
        truth = truths.get(place, inputs[4][:0])
        distances[place] = _levenshtein(guesses.get(place, truth[:0]), truth)
        distances[place] /= len(truth) if normalize else 1
    return distances.reshape(batch)


@EditDistance.shape
def _(*inputs: Operand) -> Shape:
    common_shape([inputs[2], inputs[5]])
    if {count_and_rank(*inputs[:3])[1], count_and_rank(*inputs[3:])[1]} & {0, 1}:
        raise ValueError("the hypothesis and the truth must have rank 2 or more.")
    first, second = inputs[2].vector(), inputs[5].vector()
    if first is None or second is None:
        return None
    pairs = zip(first[:-1], second[:-1], strict=True)
    return tuple(None if None in pair else max(pair) for pair in pairs)


def _sequences(indices: Array, values: Array, batch: list[int]) -> dict[int, Array]:
    places, starts = np.unique(flat_indices(indices[:, :-1], batch), return_index=True)
    return dict(zip(places.tolist(), np.split(values, starts[1:]), strict=False))


def _levenshtein(first: Array, second: Array) -> int:
    costs = steps = np.arange(len(second) + 1)
    for done, differs in enumerate((second != item for item in first[:, None]), 1):
        deadlines.check()
        costs = np.concat([[done], np.minimum(costs[1:] + 1, costs[:-1] + differs)])
        costs = np.minimum.accumulate(costs - steps) + steps  # Then any run of insertions.
    return int(costs[-1])
