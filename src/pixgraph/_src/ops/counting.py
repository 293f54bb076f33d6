"""Ops that find distinct values, count them, or sort them into bins."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dim, Shape, count_elements
from pixgraph._src.ops.common import INDEX, scatter, splice, unknown_sizes, widen_halves

_OUT_IDX = f"out_idx: {INDEX} = DT_INT32"
_AXIS_ATTRS = ["T: type", f"Taxis: {INDEX} = DT_INT64", _OUT_IDX]
_COUNTABLE = "T: {float, double, int32, int64}"


@op("Unique", ["x: T"], ["y: T", "idx: out_idx"], ["T: type", _OUT_IDX])
def Unique(x: Array) -> tuple[Array, Array]:
    """Return a vector's distinct values in order of appearance, and each element's index there."""
    if x.dtype.hasobject or len(x) <= 256:  # Sorting would take longer than hashing.
        places: dict[object, int] = {}
        indices = [places.setdefault(item, len(places)) for item in x.tolist()]
        return np.array(list(places), x.dtype), np.array(indices, np.int64)
    ranks, count = _ranks(x)
    first = np.full(count, len(x))
    np.minimum.at(first, ranks, np.arange(len(x)))
    present = np.flatnonzero(first < len(x))
    in_order = present[np.argsort(first[present])]
    place = np.empty(count, np.int64)
    place[in_order] = np.arange(len(in_order))
    return x[first[in_order]], place[ranks]


@Unique.shape
def _(x: Operand) -> tuple[Shape, Shape]:
    return (None,), x.with_rank(1)


def _ranks(x: Array) -> tuple[Array, int]:
    """Return numbers below a count that are equal where the elements of `x` are."""
    if x.dtype.kind in "iu" and len(x) and x.min() >= 0 and x.max() <= len(x):
        return x.astype(np.intp, copy=False), int(x.max()) + 1  # Label images need no sort.
    distinct, ranks = np.unique(widen_halves(x), return_inverse=True, equal_nan=False)
    return ranks, len(distinct)


@op("UniqueWithCounts", ["x: T"], ["y: T", "idx: out_idx", "count: out_idx"], ["T: type", _OUT_IDX])
def UniqueWithCounts(x: Array) -> tuple[Array, Array, Array]:
    """Return what Unique does, and how often each of the values occurs."""
    distinct, places = Unique.kernel(x)
    return distinct, places, np.bincount(places)


@UniqueWithCounts.shape
def _(x: Operand) -> tuple[Shape, ...]:
    return (None,), x.with_rank(1), (None,)


@op(
    "UniqueWithCountsV2",
    ["x: T", "axis: Taxis"],
    ["y: T", "idx: out_idx", "count: out_idx"],
    _AXIS_ATTRS,
    static=["axis"],
)
def UniqueWithCountsV2(x: Array, axes: list[int]) -> tuple[Array, Array, Array]:
    """Do as UniqueWithCounts does with the slices along an axis, given as a vector of one."""
    if x.ndim == 1:
        return tuple(UniqueWithCounts.kernel(x))
    (axis,) = axes
    size = x.shape[axis]
    # Each element stands as a number, and each slice as the bytes of its numbers.
    numbers = Unique.kernel(np.moveaxis(x, axis, 0).ravel())[1].reshape(
        size, x.size // max(size, 1)
    )
    _, places, counts = UniqueWithCounts.kernel(
        np.array(list(map(np.ndarray.tobytes, numbers)), object)
    )
    return x.take(np.unique(places, return_index=True)[1], axis), places, counts


@UniqueWithCountsV2.shape
def _unique_slices_shapes(x: Operand, axes: Operand) -> tuple[Shape, ...]:
    chosen = axes.vector()
    if chosen == []:
        return (None,), x.with_rank(1), (None,)
    if chosen is None or x.shape is None or (axis := axes.single()) is None:
        return unknown_sizes(x.rank), (None,), (None,)
    return splice(x.shape, x.axis(axis), None), (x.shape[axis],), (None,)


@op(
    "UniqueV2",
    ["x: T", "axis: Taxis"],
    ["y: T", "idx: out_idx"],
    _AXIS_ATTRS,
    shape=lambda x, axes: _unique_slices_shapes(x, axes)[:2],
    static=["axis"],
)
def UniqueV2(x: Array, axes: list[int]) -> tuple[Array, Array]:
    """Do as Unique does with the slices along an axis, given as a vector of one."""
    return tuple(UniqueWithCountsV2.kernel(x, axes)[:2])


@op("ListDiff", ["x: T", "y: T"], ["out: T", "idx: out_idx"], ["T: type", _OUT_IDX])
def ListDiff(x: Array, y: Array) -> tuple[Array, Array]:
    """Return the elements of the vector `x` that are not in `y`, and their indices."""
    _, places = Unique.kernel(np.concat([y, x]))
    kept = np.flatnonzero(places[len(y) :] > places[: len(y)].max(initial=-1))
    return x[kept], kept


@ListDiff.shape
def _(x: Operand, y: Operand) -> tuple[Shape, Shape]:
    x.with_rank(1)
    y.with_rank(1)
    return (None,), (None,)


@op(
    "DenseBincount",
    ["input: Tidx", "size: Tidx", "weights: T"],
    ["output: T"],
    [f"Tidx: {INDEX}", _COUNTABLE, "binary_output: bool = false"],
    static=["size"],
)
def DenseBincount(values: Array, size: int, weights: Array, *, binary_output: bool) -> Array:
    """Count each number below `size` in a vector, or in each row of a matrix.

    `weights`, unless empty, are added up in place of ones. `binary_output` counts only up to 1.
    """
    if values.size and values.min() < 0:
        raise ValueError(f"the values must not be negative, got {values.min()}.")
    rows = np.atleast_2d(values)
    counted = rows < size
    bins = (rows + np.arange(len(rows))[:, None] * size)[counted]
    if weights.size and not binary_output:
        totals = scatter(len(rows) * size, bins, weights.reshape(rows.shape)[counted])
    else:
        totals = np.bincount(bins, minlength=len(rows) * size)
    return (totals > 0 if binary_output else totals).reshape(*values.shape[:-1], size)


@DenseBincount.shape
def _(values: Operand, size: Operand, weights: Operand) -> Shape:
    if (values.rank or 0) > 2:
        raise values.refuse("have rank 2 or less")
    count = _bin_count(values, size, weights)
    return None if values.shape is None else (*values.shape[:-1], count)


def _bin_count(values: Operand, size: Operand, weights: Operand) -> Dim:
    count: Dim = size.scalar()
    if (count or 0) < 0:
        raise ValueError(f"size must not be negative, got {count}.")
    if count_elements(weights.shape) and values.shape is not None:
        weights.with_shape(*values.shape)
    return count


@op(
    "Bincount",
    ["arr: int32", "size: int32", "weights: T"],
    ["bins: T"],
    [_COUNTABLE],
    shape=lambda *inputs: (_bin_count(*inputs),),
    static=["size"],
)
def Bincount(values: Array, size: int, weights: Array) -> Array:
    """Count each number below `size`. `weights`, unless empty, are added up in place of ones."""
    return DenseBincount.kernel(values.ravel(), size, weights, binary_output=False)


@op(
    "HistogramFixedWidth",
    ["values: T", "value_range: T", "nbins: int32"],
    ["out: dtype"],
    [_COUNTABLE, f"dtype: {INDEX} = DT_INT32"],
    static=["value_range", "nbins"],
)
def HistogramFixedWidth(values: Array, bounds: list[Any], count: int) -> Array:
    """Count `values` in equal bins across `value_range`. The end bins take those beyond it."""
    low, high = bounds
    if not low < high or not math.isfinite(high - low):
        raise ValueError(f"value_range must be finite and rising, got {bounds}.")
    if np.isnan(values).any():
        raise ValueError("values must not be NaN.")
    offsets = np.maximum(values, low, dtype=np.float64).ravel() - low
    bins = np.minimum(offsets / (high / count - low / count), count - 1)
    return np.bincount(bins.astype(np.intp), minlength=count)


@HistogramFixedWidth.shape
def _(values: Operand, bounds: Operand, count: Operand) -> Shape:
    bounds.with_shape(2)
    if count.scalar() is not None and count.value <= 0:
        raise ValueError(f"nbins must be positive, got {count.value}.")
    return (count.value,)
