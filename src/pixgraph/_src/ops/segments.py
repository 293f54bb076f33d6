"""Ops that combine the slices that share an id, part slices by id, or put them back in order."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops, with_attrs
from pixgraph._src.core.shapes import Shape, compatible, describe
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, only_where, sum_over_copies
from pixgraph._src.ops.common import (
    INDEX,
    NUMBERS_OR_QUANTIZED,
    any_wrong,
    blank,
    common_shape,
    divide_towards_zero,
    is_integer,
    scatter,
    tally,
    widen_halves,
)
from pixgraph._src.ops.elementwise import REAL
from pixgraph._src.ops.indexing import check_indices


def _slice_shape(data: Operand, ids: Operand) -> Shape:
    """Return the shape of the part of `data` that each id stands for."""
    if data.shape is None or ids.shape is None:
        return None
    if not compatible(data.shape[: len(ids.shape)], ids.shape):
        raise data.refuse(f"start with the shape of {ids.name}, {describe(ids.shape)}")
    return data.shape[len(ids.shape) :]


def _stacked(count: int | None, inner: Shape) -> Shape:
    return None if inner is None else (count, *inner)


def segments_shape(data: Operand, ids: Operand, count: Operand) -> Shape:
    if (count.scalar() or 0) < 0:
        raise ValueError(f"num_segments must not be negative, got {count.value}.")
    return _stacked(count.value, _slice_shape(data, ids))


def _neutral(combine: str, dtype: DType) -> Any:
    if combine in ("add", "multiply"):
        return int(combine == "multiply")
    return dtype.min if combine == "maximum" else dtype.max


def _by_segment(name: str, types: str, indices: str, combine: str, what: str) -> Op:
    def kernel(data: Array, ids: Array, count: int, *, T: DType) -> Array:
        slices = widen_halves(data).reshape(ids.size, *data.shape[ids.ndim :])
        ids = ids.ravel()
        if any_wrong(ids >= np.int64(count)):
            raise ValueError(f"segment_ids must be below {count}, got {ids.max()}.")
        return scatter(count, ids, slices, combine, _neutral(combine, T), where=ids >= 0)

    return op(
        name,
        ["data: T", "segment_ids: Tindices", "num_segments: Tnumsegments"],
        ["output: T"],
        [f"T: {types}", f"Tindices: {indices}", f"Tnumsegments: {INDEX} = DT_INT32"],
        shape=segments_shape,
        summary=f"Return the {what} of the slices of `data` for each id that is not negative.",
        static=["num_segments"],
    )(kernel)


UnsortedSegmentSum = _by_segment(
    "UnsortedSegmentSum", NUMBERS_OR_QUANTIZED, "{int16, int32, int64}", "add", "sum"
)
UnsortedSegmentMax = _by_segment("UnsortedSegmentMax", REAL, INDEX, "maximum", "maximum")
UnsortedSegmentMin = _by_segment("UnsortedSegmentMin", REAL, INDEX, "minimum", "minimum")
UnsortedSegmentProd = _by_segment(
    "UnsortedSegmentProd", NUMBERS_OR_QUANTIZED, INDEX, "multiply", "product"
)


def _of_own_segment(values: Tensor, ids: Tensor) -> Tensor:
    """Return `values[ids]`, with zeros for the negative ids."""
    with_zeros = ops.ConcatV2([ops.ZerosLike(values[:1]), values], 0)
    return ops.GatherV2(with_zeros, ops.Maximum(ids + 1, 0), 0)


@UnsortedSegmentSum.gradient("data")
def _(g: Tensor, data: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    return _of_own_segment(g, ids)


@UnsortedSegmentMax.gradient("data")
@UnsortedSegmentMin.gradient("data")
def _(g: Tensor, data: Tensor, ids: Tensor, count: Tensor, *, result: Tensor) -> Tensor:
    wins = cast(ops.Equal(data, _of_own_segment(result, ids)), g.dtype)
    return wins * _of_own_segment(ops.DivNoNan(g, UnsortedSegmentSum(wins, ids, count)), ids)


@UnsortedSegmentProd.gradient("data")
def _(g: Tensor, data: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    zeros = cast(ops.Equal(data, 0), data.dtype)
    nonzero = data + zeros
    others = _of_own_segment(g * UnsortedSegmentProd(nonzero, ids, count), ids) / nonzero
    all_zeros = _of_own_segment(UnsortedSegmentSum(zeros, ids, count), ids)
    return only_where(ops.Equal(all_zeros, zeros), others)


def _check_sorted(data: Array, ids: Array, *_: int) -> None:
    if len(ids) and (ids[0] < 0 or (ids[1:] < ids[:-1]).any()):
        raise ValueError("segment_ids must be sorted, and not negative.")


def _sorted_shape(data: Operand, ids: Operand) -> Shape:
    return _stacked(None, _slice_shape(data, Operand(ids.name, ids.with_rank(1))))


def _by_sorted_segment(name: str, types: str, what: str, unsorted: Op) -> Op:
    """Define the op whose last id tells how many segments there are."""

    @op(
        f"Segment{name}",
        ["data: T", "segment_ids: Tindices"],
        ["output: T"],
        [f"T: {types}", f"Tindices: {INDEX}"],
        shape=_sorted_shape,
        summary=f"Return the {what} of the slices of `data` for each of the sorted ids.",
    )
    def definition(data: Array, ids: Array, *, T: DType) -> Array:
        sizes = tally(ids, int(ids.max(initial=-1)) + 1).reshape(-1, *[1] * (data.ndim - 1))
        if name in ("Max", "Min"):  # Unlike the unsorted ops', these start from no finite value.
            result, starts = blank((len(sizes), *data.shape[1:]), data.dtype), np.unique(ids, True)
            result[starts[0]] = getattr(np, what).reduceat(data, starts[1])
            return result
        result = unsorted.kernel(data, ids, len(sizes), T=T)
        if name != "Mean":
            return result
        sizes = np.maximum(sizes, 1)
        if data.dtype == np.uint64:  # Beside int64, NumPy would make it a float.
            return result // sizes.astype(np.uint64)
        return divide_towards_zero(result, sizes) if is_integer(data) else result / sizes

    @definition.gradient("data")
    def _(g: Tensor, data: Tensor, ids: Tensor, *, result: Tensor) -> Any:
        count = ops.Shape(g)[0]
        if name == "Mean":
            g = ops.DivNoNan(g, UnsortedSegmentSum(ops.OnesLike(data), ids, count))
        return with_attrs(unsorted.gradient_rules["data",], {}, result=result)(g, data, ids, count)

    definition.check(_check_sorted)
    return definition


for _name, _types, _what in (
    ("Sum", NUMBERS_OR_QUANTIZED, "sum"),
    ("Prod", NUMBERS_OR_QUANTIZED, "product"),
    ("Max", REAL, "maximum"),
    ("Min", REAL, "minimum"),
):
    _unsorted = getattr(ops, f"UnsortedSegment{_name}")
    _by_sorted_segment(_name, _types, _what, _unsorted)
    _unsorted.alias(
        f"Segment{_name}V2",
        attrs=[f"T: {_types}", f"Tindices: {INDEX}", f"Tnumsegments: {INDEX} = DT_INT32"],
        summary=f"Return the {_what} of the slices of `data` for each of the sorted ids.",
        value_check=_check_sorted,
    )
_by_sorted_segment("Mean", NUMBERS_OR_QUANTIZED, "mean", UnsortedSegmentSum)


@op(
    "DynamicPartition",
    ["data: T", "partitions: int32"],
    ["outputs: num_partitions * T"],
    ["num_partitions: int >= 1", "T: type"],
)
def DynamicPartition(data: Array, partitions: Array, *, num_partitions: int) -> list[Array]:
    """Send each slice of `data` to the output whose number `partitions` has for it."""
    check_indices("partitions", partitions, num_partitions)
    return [data[partitions == number] for number in range(num_partitions)]


@DynamicPartition.shape
def _(data: Operand, partitions: Operand, *, num_partitions: int) -> list[Shape]:
    return [_stacked(None, _slice_shape(data, partitions))] * num_partitions


@DynamicPartition.gradient("data")
def _(gs: list[Tensor], data: Tensor, partitions: Tensor) -> Tensor:
    def joined(parts: Any) -> Tensor:
        return ops.ConcatV2(parts, 0) if len(gs) > 1 else parts[0]

    return sum_over_copies(
        joined(gs), data, lambda x: joined(DynamicPartition(x, partitions, num_partitions=len(gs)))
    )


@op(
    "DynamicStitch",
    ["indices: N * int32", "data: N * T"],
    ["merged: T"],
    ["N: int >= 1", "T: type"],
)
def DynamicStitch(indices: list[Array], data: list[Array]) -> Array:
    """Put each slice of each of `data` at its index. The last wins, and gaps hold zeros."""
    count = max(int(places.max(initial=-1)) for places in indices) + 1
    merged = blank((count, *data[0].shape[indices[0].ndim :]), data[0].dtype)
    for places, slices in zip(indices, data, strict=True):
        check_indices("indices", places, count)
        merged[places.ravel()] = slices.reshape(places.size, *merged.shape[1:])
    return merged


@DynamicStitch.shape
def _(indices: list[Operand], data: list[Operand]) -> Shape:
    inner = common_shape(
        Operand(f"a slice of {part.name}", _slice_shape(part, places))
        for places, part in zip(indices, data, strict=True)
    )
    known = [index for places in indices for index in np.ravel(places.value).tolist()]
    return _stacked(None if None in known else max([-1, *known]) + 1, inner)


@DynamicStitch.gradient("data")
def _(g: Tensor, indices: list[Tensor], data: list[Tensor]) -> list[Tensor]:
    return [ops.GatherV2(g, places, 0) for places in indices]


DynamicStitch.alias("ParallelDynamicStitch")
