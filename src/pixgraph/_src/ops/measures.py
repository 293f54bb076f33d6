"""Ops that read a tensor's shape, and those that compute with shapes."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from pixgraph._src.core import shapes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import count_elements
from pixgraph._src.ops.common import (
    INDEX,
    as_sizes,
    broadcast_shapes,
    common_shape,
    splice,
    unchanged,
)
from pixgraph._src.ops.indexing import check_indices

_OUT_TYPE = ["T: type", f"out_type: {INDEX} = DT_INT32"]


@op("Shape", ["input: T"], ["output: out_type"], _OUT_TYPE, self_checking=True)
def Shape(x: Array) -> Array:
    """Return the shape of `input`, as a vector."""
    return x.shape


@Shape.shape
def _(x: Operand) -> shapes.Shape:
    return (x.rank,)


@Shape.value
def _(x: Operand) -> Any:
    return x.shape


@op("Size", ["input: T"], ["output: out_type"], _OUT_TYPE, shape=lambda _: (), self_checking=True)
def Size(x: Array) -> Array:
    """Return the number of elements in `input`."""
    return x.size


@Size.value
def _(x: Operand) -> Any:
    return count_elements(x.shape)


@op("Rank", ["input: T"], ["output: int32"], ["T: type"], shape=lambda _: (), self_checking=True)
def Rank(x: Array) -> Array:
    """Return the number of axes of `input`."""
    return x.ndim


@Rank.value
def _(x: Operand) -> Any:
    return x.rank


@op(
    "ShapeN",
    ["input: N * T"],
    ["output: N * out_type"],
    ["N: int >= 1", *_OUT_TYPE],
    self_checking=True,
)
def ShapeN(tensors: list[Array]) -> list[Array]:
    """Return the shape of each tensor, as a vector."""
    return [x.shape for x in tensors]


@ShapeN.shape
def _(tensors: list[Operand]) -> list[shapes.Shape]:
    return [(x.rank,) for x in tensors]


@ShapeN.value
def _(tensors: list[Operand]) -> Any:
    return [x.shape for x in tensors]


@op("BroadcastArgs", ["s0: T", "s1: T"], ["r0: T"], [f"T: {INDEX} = DT_INT32"], static=["s0", "s1"])
def BroadcastArgs(first: list[int], second: list[int]) -> Array:
    """Return the shape to which two shapes broadcast."""
    return broadcast_shapes([tuple(first), tuple(second)])


@BroadcastArgs.value
def _broadcast_sizes(first: Operand, second: Operand) -> shapes.Shape:
    return broadcast_shapes([as_sizes(first), as_sizes(second)])


@BroadcastArgs.shape
def _(first: Operand, second: Operand) -> shapes.Shape:
    dims = _broadcast_sizes(first, second)
    return (None if dims is None else len(dims),)


@op(
    "BroadcastGradientArgs",
    ["s0: T", "s1: T"],
    ["r0: T", "r1: T"],
    [f"T: {INDEX} = DT_INT32"],
    static=["s0", "s1"],
)
def BroadcastGradientArgs(first: list[int], second: list[int]) -> tuple[list[int], ...]:
    """Return the axes over which a gradient is summed, for each of two shapes that broadcast."""
    if first == second:
        return [], []
    rank = max(len(first), len(second))
    padded = ([1] * (rank - len(shape)) + shape for shape in (first, second))
    return tuple([axis for axis, size in enumerate(shape) if size == 1] for shape in padded)


@BroadcastGradientArgs.shape
def _(first: Operand, second: Operand) -> tuple[shapes.Shape, ...]:
    both = [as_sizes(first), as_sizes(second)]
    broadcast_shapes(both)
    if any(count_elements(shape) is None for shape in both):
        return (None,), (None,)
    found = BroadcastGradientArgs.kernel(first.vector(), second.vector())
    return tuple((len(axes),) for axes in found)


@op(
    "ConcatOffset",
    ["concat_dim: int32", "shape: N * shape_type"],
    ["offset: N * shape_type"],
    ["N: int >= 2", f"shape_type: {INDEX} = DT_INT32"],
    static=["concat_dim"],
)
def ConcatOffset(axis: int, sizes: list[Array]) -> list[Array]:
    """Return where tensors of these shapes begin, once they are joined along an axis."""
    parts = [Operand(f"tensor {at}", tuple(dims.tolist())) for at, dims in enumerate(sizes)]
    axis = parts[0].axis(axis)
    common_shape(Operand(part.name, splice(part.shape or (), axis, None)) for part in parts)
    starts = itertools.accumulate((dims[axis] for dims in sizes[:-1]), initial=0)
    return [splice((0,) * len(sizes[0]), axis, start) for start in starts]


@ConcatOffset.shape
def _(axis: Operand, sizes: list[Operand]) -> list[shapes.Shape]:
    axis.scalar()
    return [Operand("shape", common_shape(sizes)).with_rank(1)] * len(sizes)


@op(
    "UnravelIndex",
    ["indices: Tidx", "dims: Tidx"],
    ["output: Tidx"],
    [f"Tidx: {INDEX} = DT_INT32"],
    static=["dims"],
)
def UnravelIndex(indices: Array, dims: list[int]) -> Array:
    """Turn flat indices into a tensor of shape `dims` into coordinates, a row for each axis."""
    check_indices("indices", indices, math.prod(dims))
    return np.unravel_index(indices, dims)


@UnravelIndex.shape
def _(indices: Operand, dims: Operand) -> shapes.Shape:
    indices.at_least_vector().with_rank(1)
    as_sizes(dims)
    return None if indices.shape is None else (*dims.with_rank(1), *indices.shape)


_FORMATS = [f"T: {INDEX} = DT_INT32", 'src_format: string = "NHWC"', 'dst_format: string = "NCHW"']


def _places_in(source: str, target: str) -> list[int]:
    """Return where each axis of the format `target` is in `source`."""
    if (
        len(source) not in (4, 5)
        or sorted(target) != sorted(source)
        or len(set(source)) < len(source)
    ):
        raise ValueError(f"the formats must order the same 4 or 5 axes, got {source} and {target}.")
    return list(map(source.index, target))


@op("DataFormatDimMap", ["x: T"], ["y: T"], _FORMATS, shape=unchanged)
def DataFormatDimMap(x: Array, *, src_format: str, dst_format: str) -> Array:
    """Return the numbers that the axes `x` of `src_format` have in `dst_format`."""
    places = _places_in(dst_format, src_format)
    check_indices("x, counted from the front,", np.where(x < 0, x + len(places), x), len(places))
    return np.take(places, x)


@op("DataFormatVecPermute", ["x: T"], ["y: T"], _FORMATS)
def DataFormatVecPermute(x: Array, *, src_format: str, dst_format: str) -> Array:
    """Reorder a number or a pair for each axis, or each spatial one, into `dst_format`."""
    places = _places_in(src_format, dst_format)
    if len(x) < len(places):
        spatial = [place for place in places if src_format[place] in "DHW"[-len(x) :]]
        places = list(map(sorted(spatial).index, spatial))
    return x[places]


@DataFormatVecPermute.shape
def _(x: Operand, *, src_format: str) -> shapes.Shape:
    count = len(src_format)
    if not any(
        shapes.compatible(x.shape, (n, *pair)) for n in (count, count - 2) for pair in ((), (2,))
    ):
        raise x.refuse(f"hold {count} or {count - 2} numbers, or as many pairs")
    return x.shape
