"""Ops that rank values: the largest few, the nth, and places among sorted ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_over_copies
from pixgraph._src.ops.common import INDEX, is_integer, splice, widen_halves


@op(
    "TopKV2",
    ["input: T", "k: Tk"],
    ["values: T", "indices: index_type"],
    [
        "sorted: bool = true",
        "T: {floats, signed, unsigned}",
        "Tk: {int16, int32, int64} = DT_INT32",
        "index_type: {int16, int32, int64} = DT_INT32",
    ],
    static=["k"],
)
def TopKV2(x: Array, k: int) -> tuple[Array, Array]:
    """Return the `k` largest values along the last axis, in falling order, and their indices.

    Among equal values the lower index comes first. NaN comes last. `sorted=False` sorts as well.
    """
    xp = namespace(x)
    keys = ~x if is_integer(x) else -widen_halves(x)
    if xp is np and 0 < k < x.shape[-1] / 8 and not np.isnan(keys).any():
        indices = _least_few(keys, k)
    else:
        indices = xp.argsort(keys, axis=-1, stable=True)[..., :k]
    return xp.take_along_axis(x, indices, -1), indices


def _least_few(keys: Array, k: int) -> Array:
    """Return what a stable argsort starts with, and sort no more than that."""
    if k == 1:
        return keys.argmin(-1, keepdims=True)
    last = np.partition(keys, k - 1)[..., [k - 1]]
    chosen = keys <= last
    if np.count_nonzero(chosen) > k * last.size:  # Of the ties for last place, the first count.
        below, tied = keys < last, keys == last
        chosen = below | (tied & (tied.cumsum(-1) <= k - below.sum(-1, keepdims=True)))
    indices = np.flatnonzero(chosen).reshape(*keys.shape[:-1], k) % keys.shape[-1]
    return np.take_along_axis(
        indices, np.take_along_axis(keys, indices, -1).argsort(stable=True), -1
    )


@TopKV2.shape
def top_shapes(x: Operand, k: Operand, *, index_type: DType) -> tuple[Shape, Shape]:
    dims, count = x.with_rank_at_least(1), k.scalar()
    if (count or 0) < 0:
        raise ValueError(f"k must not be negative, got {count}.")
    if dims is None:
        return None, None
    if None not in (count, dims[-1]) and count > dims[-1]:
        raise x.refuse(f"have {count} or more elements on its last axis")
    if (dims[-1] or 0) > index_type.max + 1:
        raise x.refuse(f"have a last axis whose indices fit {index_type.name}")
    return (*dims[:-1], count), (*dims[:-1], count)


@TopKV2.gradient("input")
def _(gs: tuple[Tensor, Tensor], x: Tensor, *_: Tensor, result: tuple[Tensor, Tensor]) -> Tensor:
    return _to_their_places(gs[0], x, result[1])


def _to_their_places(g: Tensor, x: Tensor, indices: Tensor) -> Tensor:
    return sum_over_copies(g, x, lambda ids: ops.GatherV2(ids, indices, -1, batch_dims=-1))


@op(
    "ApproxTopK",
    ["input: T"],
    ["values: T", "indices: int32"],
    [
        "k: int >= 0",
        "reduction_dimension: int = -1",
        "recall_target: float = 0.95",
        "is_max_k: bool = true",
        "reduction_input_size_override: int = -1",
        "aggregate_to_topk: bool = true",
        "T: {half, bfloat16, float}",
    ],
)
def ApproxTopK(x: Array, *, k: int, reduction_dimension: int, is_max_k: bool) -> Any:
    """Return the `k` largest or smallest values along an axis, in order, and their indices.

    They are exact, as on TensorFlow's CPU, so the attrs that tune the approximation change nothing.
    """
    rows = x.swapaxes(reduction_dimension, -1)
    indices = TopKV2.kernel(rows if is_max_k else -rows, k)[1].swapaxes(reduction_dimension, -1)
    return namespace(x).take_along_axis(x, indices, reduction_dimension), indices


@ApproxTopK.shape
def _(x: Operand, *, k: int, reduction_dimension: int, recall_target: float) -> tuple[Shape, Shape]:
    if not 0 < recall_target <= 1:
        raise ValueError(f"recall_target must be in (0, 1], got {recall_target}.")
    if x.shape is None:
        return None, None
    axis = x.axis(reduction_dimension)
    if (size := x.shape[axis]) is not None and size < k:
        raise x.refuse(f"have {k} or more elements on axis {axis}")
    return (splice(x.shape, axis, k),) * 2


@ApproxTopK.gradient("input")
def _(gs: Sequence[Tensor], x: Tensor, *, reduction_dimension: int, result: Any) -> Tensor:
    rank = ops.Rank(x)
    axis, order = reduction_dimension % rank, ops.Range(0, rank, 1)
    swap = ops.TensorScatterUpdate(order, ops.Pack([axis, rank - 1])[:, None], [rank - 1, axis])
    g, rows, indices = (ops.Transpose(tensor, swap) for tensor in (gs[0], x, result[1]))
    return ops.Transpose(_to_their_places(g, rows, indices), swap)


@op(
    "InTopKV2",
    ["predictions: float", "targets: T", "k: T"],
    ["precision: bool"],
    [f"T: {INDEX} = DT_INT32"],
    static=["k"],
)
def InTopKV2(predictions: Array, targets: Array, k: int) -> Array:
    """Tell for each row whether all is finite, and fewer than `k` classes beat the target."""
    xp = namespace(predictions)
    is_target = xp.arange(predictions.shape[1]) == targets[:, None]
    own = xp.where(is_target, predictions, 0).sum(1, keepdims=True)
    return ((predictions > own).sum(1) < k) & is_target.any(1) & xp.isfinite(predictions).all(1)


@InTopKV2.shape
def in_top_shape(predictions: Operand, targets: Operand, k: Operand) -> Shape:
    k.scalar()
    return targets.with_shape(predictions.with_rank(2)[0])


@op(
    "NthElement",
    ["input: T", "n: int32"],
    ["values: T"],
    ["reverse: bool = false", "T: {floats, signed, unsigned}"],
    static=["n"],
)
def NthElement(x: Array, n: int, *, reverse: bool) -> Array:
    """Return the value that would be at index `n` if the last axis rose, or with `reverse` fell."""
    place = x.shape[-1] - 1 - n if reverse else n
    return namespace(x).partition(widen_halves(x), place)[..., place]


@NthElement.shape
def _(x: Operand, n: Operand) -> Shape:
    dims = x.with_rank_at_least(1)
    if (n.scalar() or 0) < 0:
        raise ValueError(f"n must not be negative, got {n.value}.")
    if dims and None not in (n.value, dims[-1]) and n.value >= dims[-1]:
        raise x.refuse(f"have more than {n.value} elements on its last axis")
    return dims and dims[:-1]


@NthElement.gradient("input")
def _(g: Tensor, x: Tensor, n: Tensor, *, result: Tensor) -> Tensor:
    ties = cast(ops.Equal(x, result[..., None]), g.dtype)
    return ties * (g / ops.Sum(ties, -1))[..., None]


def search_rows(rows: Array, values: Array, *, after_equals: bool) -> Array:
    """Return how many of each sorted row come before each of that row's values."""
    xp = namespace(rows)
    low, count = xp.zeros(values.shape, int), xp.full(values.shape, rows.shape[1])
    for _ in range(rows.shape[1].bit_length()):  # A binary search, in all the rows at once.
        half = count >> 1
        middle = xp.take_along_axis(rows, xp.minimum(low + half, rows.shape[1] - 1), 1)
        beyond = (~(values < middle) if after_equals else middle < values) & (count > 0)
        low, count = low + beyond * (half + 1), xp.where(beyond, count - half - 1, half)
    return low


def _bound(name: str, which: str) -> Op:
    return op(
        name,
        ["sorted_inputs: T", "values: T"],
        ["output: out_type"],
        ["T: type", f"out_type: {INDEX} = DT_INT32"],
        shape=lambda rows, values: values.with_shape(rows.with_rank(2)[0], None),
        summary=f"Return the {which} index at which each value would keep its row sorted.",
    )(lambda rows, values: search_rows(rows, values, after_equals=which == "last"))


LowerBound = _bound("LowerBound", "first")
UpperBound = _bound("UpperBound", "last")


@op(
    "Bucketize",
    ["input: T"],
    ["output: int32"],
    ["T: {float, double, int32, int64}", "boundaries: list(float)"],
)
def Bucketize(x: Array, *, boundaries: tuple[float, ...]) -> Array:
    """Return how many of the sorted `boundaries` each value reaches."""
    xp = namespace(x)
    values = x.astype(xp.float32) if is_integer(x) else x
    return xp.searchsorted(xp.asarray(boundaries, xp.float32), values, side="right")


@Bucketize.shape
def _(x: Operand, *, boundaries: tuple[float, ...]) -> Shape:
    if list(boundaries) != sorted(boundaries):
        raise ValueError(f"boundaries must be sorted, got {list(boundaries)}.")
    return x.shape
