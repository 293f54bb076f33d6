"""Ops that combine slices at given indices, and GatherNd, which is the reverse of one of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Shape, compatible, describe
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast
from pixgraph._src.ops.common import (
    INDEX,
    NUMBERS_OR_QUANTIZED,
    as_sizes,
    scatter,
    widen_halves,
)

_ANY_INDEX = "{int16, int32, int64}"
_POLICY = 'bad_indices_policy: string = ""'


def _segments_shape(data: Operand, ids: Operand, count: Operand) -> Shape:
    if (count.scalar() or 0) < 0:
        raise ValueError(f"num_segments must not be negative, got {count.value}.")
    if data.shape is None or ids.shape is None:
        return None
    if not compatible(data.shape[: len(ids.shape)], ids.shape):
        raise data.refuse(f"start with the shape of segment_ids, {describe(ids.shape)}")
    return count.value, *data.shape[len(ids.shape) :]


def _by_segment(name: str, types: str, indices: str, combine: str, start: str, what: str) -> Op:
    def kernel(data: Array, ids: Array, count: int, *, T: Any) -> Array:
        slices = widen_halves(data).reshape(ids.size, *data.shape[ids.ndim :])
        ids = ids.ravel()
        if ids.size and ids.max() >= count:
            raise ValueError(f"segment_ids must be below {count}, got {ids.max()}.")
        if ids.size and ids.min() < 0:
            slices, ids = slices[ids >= 0], ids[ids >= 0]
        return scatter(count, ids, slices, combine, getattr(T, start) if start else 0)

    return op(
        name,
        ["data: T", "segment_ids: Tindices", "num_segments: Tnumsegments"],
        ["output: T"],
        [f"T: {types}", f"Tindices: {indices}", f"Tnumsegments: {INDEX} = DT_INT32"],
        shape=_segments_shape,
        summary=f"Return the {what} of the slices of `data` for each id that is not negative.",
        static=["num_segments"],
    )(kernel)


_REAL = "{floats, signed, unsigned}"
UnsortedSegmentSum = _by_segment(
    "UnsortedSegmentSum", NUMBERS_OR_QUANTIZED, _ANY_INDEX, "add", "", "sum"
)
UnsortedSegmentMax = _by_segment("UnsortedSegmentMax", _REAL, INDEX, "maximum", "min", "maximum")
UnsortedSegmentMin = _by_segment("UnsortedSegmentMin", _REAL, INDEX, "minimum", "max", "minimum")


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


def _depth(indices: Operand, shape: Shape) -> int | None:
    """Return how many axes of `shape` each index covers."""
    dims = indices.with_rank_at_least(1)
    depth = None if dims is None else dims[-1]
    if depth is not None and shape is not None and depth > len(shape):
        raise indices.refuse(f"have at most {len(shape)} numbers in an index")
    return depth


def _flat_indices(indices: Array, shape: tuple[int, ...], policy: str) -> tuple[Array, Array]:
    """Return each index as one number, and whether it is within `shape`."""
    if policy not in ("", "DEFAULT", "ERROR", "IGNORE"):
        raise ValueError(f"bad_indices_policy must be DEFAULT, ERROR or IGNORE, got {policy!r}.")
    rows = indices.reshape(math.prod(indices.shape[:-1]), indices.shape[-1])
    flat, inside = np.zeros(len(rows), np.int64), np.ones(len(rows), bool)
    for column, size in zip(rows.T, shape, strict=False):
        flat = flat * size + column
        inside &= (column >= 0) & (column < np.int64(size))
    if policy != "IGNORE" and not inside.all():
        raise ValueError(f"index {rows[~inside][0].tolist()} is outside the shape {list(shape)}.")
    return flat, inside


@op(
    "GatherNd",
    ["params: Tparams", "indices: Tindices"],
    ["output: Tparams"],
    ["Tparams: type", f"Tindices: {_ANY_INDEX}", _POLICY],
)
def GatherNd(params: Array, indices: Array, *, bad_indices_policy: str) -> Array:
    """Take the slices of `params` whose indices are along the last axis of `indices`."""
    depth = indices.shape[-1]
    flat, inside = _flat_indices(indices, params.shape, bad_indices_policy)
    slices = params.reshape(math.prod(params.shape[:depth]), *params.shape[depth:])
    if not inside.all():
        nothing = np.full(
            (1, *slices.shape[1:]), b"" if params.dtype == object else 0, params.dtype
        )
        slices, flat = np.concat([slices, nothing]), np.where(inside, flat, len(slices))
    return namespace(params).take(slices, flat.reshape(indices.shape[:-1]), 0)


@GatherNd.shape
def _(params: Operand, indices: Operand) -> Shape:
    dims = params.with_rank_at_least(1)
    depth = _depth(indices, dims)
    if dims is None or depth is None or indices.shape is None:
        return None
    return *indices.shape[:-1], *dims[depth:]


@GatherNd.gradient("params")
def _(g: Tensor, params: Tensor, indices: Tensor, *, bad_indices_policy: str) -> Tensor:
    shape = cast(ops.Shape(params), indices.dtype)
    return ScatterNd(indices, g, shape, bad_indices_policy=bad_indices_policy)


@op(
    "ScatterNd",
    ["indices: Tindices", "updates: T", "shape: Tindices"],
    ["output: T"],
    ["T: type", f"Tindices: {_ANY_INDEX}", _POLICY],
    static=["shape"],
)
def ScatterNd(
    indices: Array, updates: Array, shape: list[int], *, bad_indices_policy: str
) -> Array:
    """Add `updates` to zeros of `shape`, at the indices along the last axis of `indices`."""
    depth = indices.shape[-1]
    flat, inside = _flat_indices(indices, tuple(shape), bad_indices_policy)
    slices = widen_halves(updates).reshape(len(flat), *shape[depth:])
    empty = b"" if updates.dtype == object else 0
    return scatter(math.prod(shape[:depth]), flat[inside], slices[inside], "add", empty).reshape(
        shape
    )


@ScatterNd.shape
def _(indices: Operand, updates: Operand, shape: Operand) -> Shape:
    dims = as_sizes(shape)
    depth = _depth(indices, dims)
    if dims is not None and depth is not None and indices.shape is not None:
        updates.with_shape(*indices.shape[:-1], *dims[depth:])
    return dims


@ScatterNd.gradient("updates")
def _(g: Tensor, indices: Tensor, *_: Tensor, bad_indices_policy: str) -> Tensor:
    return GatherNd(g, indices, bad_indices_policy=bad_indices_policy)
