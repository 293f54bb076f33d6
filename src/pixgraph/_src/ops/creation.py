"""Ops that make a tensor from a few numbers."""

from __future__ import annotations

import math

import numpy as np

from pixgraph._src.core import dtypes, handles
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, only_where, reshaped_like, sum_of_all
from pixgraph._src.ops.common import INDEX, as_sizes, blank, splice, unchanged


@op(
    "Fill",
    ["dims: index_type", "value: T"],
    ["output: T"],
    ["T: type", f"index_type: {INDEX} = DT_INT32"],
    static=["dims"],
)
def Fill(dims: list[int] | int, value: Array) -> Array:
    """Return a tensor of shape `dims` that holds the scalar `value` everywhere."""
    return namespace(value).full(dims, value.reshape(()), value.dtype)


@Fill.shape
def _(dims: Operand, value: Operand) -> Shape:
    value.at_least_vector().with_shape(1)
    return as_sizes(dims.at_least_vector())


@Fill.gradient("value")
def _(g: Tensor, dims: Tensor, value: Tensor) -> Tensor:
    return reshaped_like(sum_of_all(g), value)


@op("ZerosLike", ["x: T"], ["y: T"], ["T: type"], shape=unchanged, self_checking=True)
def ZerosLike(x: Array) -> Array:
    """Return zeros, or empty strings, with the shape and dtype of `x`."""
    return handles.zeros_like(x) if x.dtype.hasobject else namespace(x).zeros_like(x)


@op(
    "OnesLike",
    ["x: T"],
    ["y: T"],
    ["T: {floats, complexes, signed, unsigned, bool}"],
    shape=unchanged,
    self_checking=True,
)
def OnesLike(x: Array) -> Array:
    """Return ones with the shape and dtype of `x`."""
    return namespace(x).ones_like(x)


ZerosLike.flat_in("x")
OnesLike.flat_in("x")


@op(
    "Range",
    ["start: Tidx", "limit: Tidx", "delta: Tidx"],
    ["output: Tidx"],
    ["Tidx: {floats, signed, uint16, uint32, uint64} = DT_INT32"],
    static=["start", "limit", "delta"],
)
def Range(start: float, limit: float, delta: float, *, Tidx: DType) -> Array:
    """Count from `start` up to but not including `limit`, in steps of `delta`."""
    number = Tidx.as_numpy_dtype
    steps = np.arange(_range_length(start, limit, delta, Tidx)).astype(number)
    return number(start) + steps * number(delta)


@Range.shape
def _(start: Operand, limit: Operand, delta: Operand, *, Tidx: DType) -> Shape:
    values = start.scalar(), limit.scalar(), delta.scalar()
    return (None if None in values else _range_length(*values, Tidx),)


Range.flat_in("limit")


@Range.gradient("start", "delta")
def _(g: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    return sum_of_all(g), sum_of_all(g * cast(Range(0, ops.Size(g), 1), g.dtype))


def _range_length(start: float, limit: float, delta: float, dtype: DType) -> int:
    if delta == 0 or (limit - start) * delta < 0 or not math.isfinite(limit - start + delta):
        raise ValueError(f"steps of {delta} do not lead from {start} to {limit}.")
    if dtype.is_integer:
        return int(-((start - limit) // delta))
    number = dtype.as_numpy_dtype  # The quotient's rounding decides whether there is one more.
    return math.ceil(float((number(limit) - number(start)) / number(delta)))


@op(
    "LinSpace",
    ["start: T", "stop: T", "num: Tidx"],
    ["output: T"],
    ["T: {floats}", f"Tidx: {INDEX} = DT_INT32"],
    static=["num"],
)
def LinSpace(start: Array, stop: Array, count: int) -> Array:
    """Return `num` evenly spaced numbers from `start` to `stop`, both included."""
    xp = namespace(start)
    if count == 1:
        return start[None]
    step = (stop - start) / (count - 1)
    return xp.concat(
        [start[None], start + step * xp.arange(1, count - 1).astype(start.dtype), stop[None]]
    )


@LinSpace.shape
def _(start: Operand, stop: Operand, count: Operand) -> Shape:
    start.scalar()
    stop.scalar()
    if count.scalar() is not None and count.value <= 0:
        raise ValueError(f"num must be positive, got {count.value}.")
    return (count.value,)


@LinSpace.gradient("start", "stop")
def _(g: Tensor, start: Tensor, stop: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    fractions = LinSpace(ops.ZerosLike(start), ops.OnesLike(stop), count)
    return sum_of_all(g * (1 - fractions)), sum_of_all(g * fractions)


@op(
    "OneHot",
    ["indices: TI", "depth: int32", "on_value: T", "off_value: T"],
    ["output: T"],
    ["axis: int = -1", "T: type", "TI: {uint8, int8, int32, int64} = DT_INT64"],
    static=["depth"],
)
def OneHot(indices: Array, depth: int, on: Array, off: Array, *, axis: int) -> Array:
    """Add an axis of size `depth`, with `on_value` at each index and `off_value` elsewhere."""
    xp = namespace(indices)
    classes = xp.arange(depth).reshape(depth, *[1] * (0 if axis < 0 else indices.ndim - axis))
    return xp.where(xp.expand_dims(indices, axis) == classes, on, off)


@OneHot.shape
def _(indices: Operand, depth: Operand, on: Operand, off: Operand, *, axis: int) -> Shape:
    on.scalar()
    off.scalar()
    if (depth.scalar() or 0) < 0:
        raise ValueError(f"depth must not be negative, got {depth.value}.")
    if axis < -1:
        raise ValueError(f"axis must be -1 or more, got {axis}.")
    if indices.shape is None:
        return None
    return splice(indices.shape, indices.axis(axis, extra=1), depth.value, remove=0)


@OneHot.gradient("on_value", "off_value")
def _(g: Tensor, indices: Tensor, depth: Tensor, *_: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    is_on = OneHot(indices, depth, True, False, axis=axis)
    return sum_of_all(only_where(is_on, g)), sum_of_all(only_where(~is_on, g))


@op(
    "Empty",
    ["shape: int32"],
    ["output: dtype"],
    ["dtype: type", "init: bool = false"],
    shape=as_sizes,
    static=["shape"],
    stateful=True,
)
def Empty(shape: list[int], *, dtype: DType) -> Array:
    """Return zeros of `shape`, whatever `init` says."""
    return blank(shape, dtypes.to_numpy(dtype))
