"""Ops that take part of a tensor, by ranges or by indices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Dim, Shape, compatible, merge
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_over_copies
from pixgraph._src.ops.common import INDEX, any_wrong, as_sizes, blank, unknown_sizes

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
MASK_ATTRS = [f"{mask}: int = 0" for mask in MASKS]

# In a subscript, an index or a range whose numbers are not known yet.
_SOME_INDEX, _SOME_RANGE = object(), object()


@op(
    "StridedSlice",
    ["input: T", "begin: Index", "end: Index", "strides: Index"],
    ["output: T"],
    ["T: type", "Index: {int16, int32, int64}", *MASK_ATTRS],
    static=["begin", "end", "strides"],
    rearranges=True,
)
def StridedSlice(
    x: Array, begin: list[int], end: list[int], strides: list[int], **masks: Any
) -> Array:
    """Index as Python does. Entry i is the range `begin[i]:end[i]:strides[i]`, unless bit i is set.

    `begin_mask` and `end_mask` leave that bound open. `ellipsis_mask` makes the entry `...`,
    `new_axis_mask` makes it None, and `shrink_axis_mask` makes it the single index `begin[i]`.
    """
    return x[subscript_of(begin, end, strides, masks)]


@StridedSlice.shape
def sliced_shape(x: Operand, begin: Operand, end: Operand, strides: Operand, **masks: Any) -> Shape:
    (length,) = strides.with_shape(*end.with_shape(*begin.with_rank(1)))
    if length is None:
        return None
    starts, stops, steps = (operand.vector(length) or [] for operand in (begin, end, strides))
    subscript = subscript_of(starts, stops, steps, masks)
    if x.shape is None:
        return None
    indexed = sum(entry is not None and entry is not ... for entry in subscript)
    if indexed > len(x.shape):
        raise x.refuse(f"have an axis for each of {indexed} indices")
    sizes = iter(x.shape)
    dims: list[Dim] = []
    for entry in subscript:
        if entry is ...:
            dims += [next(sizes) for _ in range(len(x.shape) - indexed)]
        elif entry is None:
            dims.append(1)
        elif (size := next(sizes)) is None or entry in (_SOME_INDEX, _SOME_RANGE):
            dims += [None] * (entry is _SOME_RANGE or isinstance(entry, slice))
        elif isinstance(entry, slice):
            dims.append(len(range(size)[entry]))
        elif not -size <= entry < size:
            raise ValueError(f"index {entry} is out of range for an axis of size {size}.")
    return tuple(dims)


@StridedSlice.gradient("input")
def _(g: Tensor, x: Tensor, *bounds: Tensor, **masks: Any) -> Tensor:
    indices = (cast(vector, dtypes.int64) for vector in (ops.Shape(x), *bounds))
    return StridedSliceGrad(*indices, g, **masks)


@op(
    "StridedSliceGrad",
    ["shape: Index", "begin: Index", "end: Index", "strides: Index", "dy: T"],
    ["output: T"],
    ["T: type", f"Index: {INDEX}", *MASK_ATTRS],
    static=["shape", "begin", "end", "strides"],
)
def StridedSliceGrad(
    shape: list[int], begin: list[int], end: list[int], strides: list[int], dy: Array, **masks: Any
) -> Array:
    """Return zeros of `shape`, with `dy` in the part that StridedSlice would take."""
    result = blank(shape, dy.dtype) if dy.dtype.hasobject else namespace(dy).zeros(shape, dy.dtype)
    result[subscript_of(begin, end, strides, masks)] = dy
    return result


@StridedSliceGrad.shape
def _(
    shape: Operand, begin: Operand, end: Operand, strides: Operand, dy: Operand, **masks: Any
) -> Shape:
    whole = Operand("shape", as_sizes(shape))
    if (part := sliced_shape(whole, begin, end, strides, **masks)) is not None:
        dy.with_shape(*part)
    return whole.shape


@StridedSliceGrad.gradient("dy")
def _(g: Tensor, *inputs: Tensor, **masks: Any) -> Tensor:
    return StridedSlice(g, *inputs[1:4], **masks)


def subscript_of(
    begin: Sequence[Dim], end: Sequence[Dim], strides: Sequence[Dim], masks: dict[str, Any]
) -> tuple[Any, ...]:
    """Return the Python subscript that the inputs and masks encode, with exactly one `...`."""
    entries: list[Any] = []
    for at, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        open_start, open_stop, ellipsis, new_axis, single = (masks[m] >> at & 1 for m in MASKS)
        if ellipsis or new_axis:
            entries.append(... if ellipsis else None)
        elif step is not None and (step == 0 or (single and step < 0)):
            raise ValueError(f"strides[{at}] cannot be {step}.")
        elif single:
            entries.append(_SOME_INDEX if start is None else start)
        elif step is None or (start is None and not open_start) or (stop is None and not open_stop):
            entries.append(_SOME_RANGE)
        else:
            entries.append(slice(None if open_start else start, None if open_stop else stop, step))
    if entries.count(...) > 1:
        raise ValueError("a subscript can hold only one ellipsis.")
    return (*entries,) if ... in entries else (*entries, ...)


@op(
    "Slice",
    ["input: T", "begin: Index", "size: Index"],
    ["output: T"],
    ["T: type", f"Index: {INDEX}"],
    static=["begin", "size"],
    rearranges=True,
)
def Slice(x: Array, begin: list[int], size: list[int]) -> Array:
    """Return the block of the given `size` that starts at `begin`. A size of -1 runs to the end."""
    ranges = zip(begin, size, strict=True)
    return x[
        *(slice(start, None if count == -1 else start + count) for start, count in ranges), ...
    ]


@Slice.shape
def _(x: Operand, begin: Operand, size: Operand) -> Shape:
    (rank,) = size.with_shape(*begin.with_shape(x.rank))
    if rank is None:
        return None
    starts, counts = begin.vector(rank) or [], size.vector(rank) or []
    dims = []
    for limit, start, count in zip(x.with_rank(rank), starts, counts, strict=True):
        reach = (start or 0) + max(count or 0, 0)
        if (start or 0) < 0 or (count or 0) < -1 or (limit is not None and reach > limit):
            raise x.refuse(f"hold a block of size {counts} at {starts}")
        rest = None if limit is None or start is None else limit - start
        dims.append(rest if count == -1 else count)
    return tuple(dims)


@Slice.gradient("input")
def _(g: Tensor, x: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    before = cast(begin, dtypes.int32)
    return ops.Pad(g, ops.Pack([before, ops.Shape(x) - ops.Shape(g) - before], axis=1))


@op(
    "GatherV2",
    ["params: Tparams", "indices: Tindices", "axis: Taxis"],
    ["output: Tparams"],
    ["batch_dims: int = 0", "Tparams: type", "Tindices: {int16, int32, int64}", f"Taxis: {INDEX}"],
    static=["axis"],
)
def GatherV2(params: Array, indices: Array, axis: int, *, batch_dims: int) -> Array:
    """Take the slices of `params` at `indices` along `axis`.

    The first `batch_dims` axes of both are paired: each member of a batch has its own indices.
    """
    xp = namespace(params)
    axis %= params.ndim
    batch_dims += indices.ndim if batch_dims < 0 else 0
    if batch_dims == 0:
        return xp.take(params, indices, axis)
    picks, after = indices.shape[batch_dims:], params.shape[axis + 1 :]
    members, between = (
        math.prod(params.shape[:batch_dims]),
        math.prod(params.shape[batch_dims:axis]),
    )
    taken = params.reshape(members, between, *params.shape[axis:])[
        xp.arange(members)[:, None, None],
        xp.arange(between)[:, None],
        indices.reshape(members, 1, math.prod(picks)),
    ]
    return taken.reshape(params.shape[:axis] + picks + after)


@GatherV2.shape
def _(params: Operand, indices: Operand, axis: Operand, *, batch_dims: int) -> Shape:
    dims = params.with_rank_at_least(1)
    chosen = axis.scalar()
    if dims is None or indices.shape is None:
        return None
    batch = batch_dims + len(indices.shape) if batch_dims < 0 else batch_dims
    if not 0 <= batch <= len(indices.shape):
        raise indices.refuse(f"have {abs(batch_dims)} batch axes")
    if chosen is None:
        return unknown_sizes(len(dims) + len(indices.shape) - batch - 1)
    position = params.axis(chosen)
    if position < batch or not compatible(dims[:batch], indices.shape[:batch]):
        raise params.refuse(f"share its first {batch} sizes with indices, ahead of axis {position}")
    shared = merge(dims[:batch], indices.shape[:batch]) or ()
    return (*shared, *dims[batch:position], *indices.shape[batch:], *dims[position + 1 :])


@GatherV2.value
def _(params: Operand, indices: Operand, axis: Operand) -> Any:
    if params.rank == 1 and params.value and indices.value is not None:  # Sizes, out of a shape.
        return np.array(params.value, object)[np.array(indices.value, int)]
    return None


@GatherV2.check
def _(params: Array, indices: Array, axis: int) -> None:
    check_indices("indices", indices, params.shape[axis])


@GatherV2.gradient("params")
def _(g: Tensor, params: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Tensor:
    return sum_over_copies(g, params, lambda x: GatherV2(x, indices, axis, batch_dims=batch_dims))


def check_indices(name: str, indices: Array, limit: int) -> None:
    outside = (indices < 0) | (indices >= limit)
    if any_wrong(outside):
        raise ValueError(f"{name} must be in [0, {limit}), got {indices[outside].flat[0]}.")
