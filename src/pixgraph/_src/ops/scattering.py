"""Ops that combine slices at given indices, and GatherNd, which is the reverse of one of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array, namespace, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_over_copies
from pixgraph._src.ops.common import INDEX, any_wrong, as_sizes, blank, scatter, widen_halves

_ANY_INDEX = "{int16, int32, int64}"
_POLICY = 'bad_indices_policy: string = ""'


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
        inside = inside & (column >= 0) & (column < np.int64(size))
    if policy != "IGNORE" and any_wrong(~inside):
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
    if bad_indices_policy == "IGNORE" and (namespace(params) is not np or not inside.all()):
        nothing = blank((1, *slices.shape[1:]), params.dtype)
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
    return scatter(math.prod(shape[:depth]), flat, slices, "add", empty, inside).reshape(shape)


@ScatterNd.shape
def _(indices: Operand, updates: Operand, shape: Operand) -> Shape:
    return _updated_shape(as_sizes(shape), indices, updates)


def _updated_shape(dims: Shape, indices: Operand, updates: Operand) -> Shape:
    depth = _depth(indices, dims)
    if dims is not None and depth is not None and indices.shape is not None:
        updates.with_shape(*indices.shape[:-1], *dims[depth:])
    return dims


@ScatterNd.gradient("updates")
def _(g: Tensor, indices: Tensor, *_: Tensor, bad_indices_policy: str) -> Tensor:
    return GatherNd(g, indices, bad_indices_policy=bad_indices_policy)


@replaceable
def overwritten(old: Array, ids: Array, slices: Array, where: Array) -> Array:
    """Return `old` with `slices[i]` as slice `ids[i]`, if `where[i]`. The last one wins."""
    if not where.all():
        ids, slices = ids[where], slices[where]
    new = old.copy()
    new[ids] = slices
    return new


def _tensor_scatter(name: str, combine: str, what: str, indices: str = INDEX) -> Op:
    @op(
        f"TensorScatter{name}",
        ["tensor: T", "indices: Tindices", "updates: T"],
        ["output: T"],
        ["T: type", f"Tindices: {indices}", _POLICY],
        shape=lambda tensor, *rest: _updated_shape(tensor.with_rank_at_least(1), *rest),
        summary=f"Return `tensor` with its slices at `indices` {what} `updates`.",
    )
    def kernel(tensor: Array, indices: Array, updates: Array, *, bad_indices_policy: str) -> Array:
        depth = indices.shape[-1]
        flat, inside = _flat_indices(indices, tensor.shape, bad_indices_policy)
        count, inner = math.prod(tensor.shape[:depth]), tensor.shape[depth:]
        slices = updates.reshape(len(flat), *inner)
        if combine:
            result = scatter(count, flat, slices, combine, tensor.ravel(), inside)
        else:
            result = overwritten(tensor.reshape(count, *inner), flat, slices, inside)
        return result.reshape(tensor.shape)

    return kernel


TensorScatterUpdate = _tensor_scatter("Update", "", "replaced by", "{int16, int32, int64, uint16}")
TensorScatterAdd = _tensor_scatter("Add", "add", "increased by")
TensorScatterSub = _tensor_scatter("Sub", "subtract", "decreased by")
TensorScatterMin = _tensor_scatter("Min", "minimum", "at most")
TensorScatterMax = _tensor_scatter("Max", "maximum", "at least")


@TensorScatterUpdate.gradient("tensor", "updates")
def _(g: Tensor, x: Tensor, indices: Tensor, updates: Tensor, *, bad_indices_policy: str) -> Any:
    def update(tensor: Tensor, slices: Tensor) -> Tensor:
        return TensorScatterUpdate(tensor, indices, slices, bad_indices_policy=bad_indices_policy)

    # Of the updates that share an index, only the last counts.
    by_updates = sum_over_copies(
        g, updates, lambda ids: update(cast(ops.ZerosLike(x), ids.dtype), ids)
    )
    return update(g, ops.ZerosLike(updates)), by_updates


@TensorScatterAdd.gradient("tensor", "updates")
def _(g: Tensor, x: Tensor, indices: Tensor, updates: Tensor, *, bad_indices_policy: str) -> Any:
    return g, GatherNd(g, indices, bad_indices_policy=bad_indices_policy)


@TensorScatterSub.gradient("tensor", "updates")
def _(g: Tensor, x: Tensor, indices: Tensor, updates: Tensor, *, bad_indices_policy: str) -> Any:
    return g, -GatherNd(g, indices, bad_indices_policy=bad_indices_policy)


@TensorScatterMin.gradient("tensor", "updates")
@TensorScatterMax.gradient("tensor", "updates")
def _(
    g: Tensor,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    bad_indices_policy: str,
    result: Tensor,
) -> Any:
    def gather(tensor: Tensor) -> Tensor:
        return GatherNd(tensor, indices, bad_indices_policy=bad_indices_policy)

    stays, wins = (cast(ops.Equal(*p), g.dtype) for p in ((x, result), (updates, gather(result))))
    share = g / TensorScatterAdd(stays, indices, wins, bad_indices_policy=bad_indices_policy)
    return stays * share, wins * gather(share)
