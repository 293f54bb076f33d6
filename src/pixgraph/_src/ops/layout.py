"""Ops that lay a tensor's elements out anew."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import native, shapes
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import count_elements, describe
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import reshaped_like, sum_over_copies, unbroadcast
from pixgraph._src.ops.common import INDEX, as_sizes, common_shape, conjugate, splice, unknown_sizes

_LEAST_TO_PACK = 4096  # Elements.


@op(
    "Reshape",
    ["tensor: T", "shape: Tshape"],
    ["output: T"],
    ["T: type", f"Tshape: {INDEX} = DT_INT32"],
    static=["shape"],
    rearranges=True,
)
def Reshape(tensor: Array, shape: list[int] | int) -> Array:
    """Give the elements of `tensor` another shape, in which one size may be -1 for "the rest"."""
    if tensor.size == 0:  # NumPy finds -1 ambiguous beside a 0.
        return tensor.reshape(_resolve_sizes(tensor.shape, np.atleast_1d(shape).tolist()))
    return tensor.reshape(shape)


@Reshape.shape
def _(tensor: Operand, shape: Operand) -> shapes.Shape:
    sizes = shape.at_least_vector().vector()
    return None if sizes is None else _resolve_sizes(tensor.shape, sizes)


def _resolve_sizes(old: shapes.Shape, sizes: list[Any]) -> shapes.Dims:
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise ValueError(f"shape may hold one -1 and no other negative size, got {sizes}.")
    rest = None
    if old is not None and None not in (*old, *sizes):
        # Where both shapes are empty, -1 is worked out from the other sizes.
        skipped = (-1, 0) if 0 in sizes and -1 in sizes and 0 in old else (-1,)
        total = math.prod(size for size in old if size is not None and size not in skipped)
        given = math.prod(size for size in sizes if size not in skipped)
        rest = total // given if given and -1 in sizes else 1
        if rest * given != total:
            raise ValueError(f"cannot reshape a tensor of shape {describe(old)} to {sizes}.")
    return tuple(rest if size == -1 else size for size in sizes)


@op(
    "ExpandDims",
    ["input: T", "dim: Tdim"],
    ["output: T"],
    ["T: type", f"Tdim: {INDEX} = DT_INT32"],
    static=["dim"],
    rearranges=True,
)
def ExpandDims(x: Array, axis: Any) -> Array:
    """Insert an axis of size 1."""
    return namespace(x).expand_dims(x, np.asarray(axis).item())


@ExpandDims.shape
def _(x: Operand, axis: Operand) -> shapes.Shape:
    position = axis.single()
    if x.shape is None or position is None:
        return unknown_sizes(None if x.rank is None else x.rank + 1)
    return splice(x.shape, x.axis(position, extra=1), 1, remove=0)


@op(
    "Squeeze",
    ["input: T"],
    ["output: T"],
    ["T: type", "squeeze_dims: list(int) >= 0 = []"],
    rearranges=True,
)
def Squeeze(x: Array, *, squeeze_dims: tuple[int, ...]) -> Array:
    """Remove the given axes, which must have size 1, or else all axes of size 1."""
    return x.squeeze(tuple({axis % x.ndim for axis in squeeze_dims}) or None)


@Squeeze.shape
def _(x: Operand, *, squeeze_dims: tuple[int, ...]) -> shapes.Shape:
    if x.shape is None or (not squeeze_dims and None in x.shape):
        return None
    if not squeeze_dims:
        return tuple(size for size in x.shape if size != 1)
    axes = set(map(x.axis, squeeze_dims))
    if any(x.shape[axis] not in (1, None) for axis in axes):
        raise x.refuse(f"have size 1 on axes {list(squeeze_dims)}")
    return tuple(size for axis, size in enumerate(x.shape) if axis not in axes)


@Reshape.gradient("tensor")
@ExpandDims.gradient("input")
@Squeeze.gradient("input")
def _(g: Tensor, x: Tensor, *_: Tensor) -> Tensor:
    return reshaped_like(g, x)


@op(
    "Transpose",
    ["x: T", "perm: Tperm"],
    ["y: T"],
    ["T: type", f"Tperm: {INDEX} = DT_INT32"],
    static=["perm"],
    rearranges=True,
)
def Transpose(x: Array, perm: list[int]) -> Array:
    """Reorder the axes: axis i of the result is axis `perm[i]` of `x`."""
    return x.transpose(perm)


@Transpose.shape
def _(x: Operand, perm: Operand) -> shapes.Shape:
    order = perm.vector(x.rank)
    if order is None or None in order:
        return unknown_sizes(None if order is None else len(order))
    dims = x.with_rank(len(order))
    return tuple(dims[axis] for axis in Operand(x.name, dims).axes(order))


@Transpose.native
def _(x: Array, perm: list[int]) -> Array:
    return _packed(Transpose.kernel(x, perm))


def _packed(view: Array) -> Array:
    """Copy images whose pixels have changed places, since all else is slow on such a view."""
    if view.ndim not in (3, 4) or view.size < _LEAST_TO_PACK or view.dtype.hasobject:
        return view
    whole_pixels = view.shape[-1] == 1 or view.strides[-1] == view.itemsize
    if not whole_pixels or view.strides[-2] == view.shape[-1] * view.itemsize:
        return view
    memory: Any = native.pack_pixels((view if view.ndim == 4 else view[None]).view(np.uint8))
    return np.ndarray(view.shape, view.dtype, memory)


@Transpose.gradient("x")
def _(g: Tensor, x: Tensor, perm: Tensor) -> Tensor:
    return Transpose(g, InvertPermutation(perm % ops.Size(perm, out_type=perm.dtype)))


Transpose.alias(
    "ConjugateTranspose",
    kernel=lambda x, perm: conjugate(x.transpose(perm)),
    native_kernel=None,
    summary="Do as Transpose does, and take the complex conjugate.",
)


@op(
    "InvertPermutation",
    ["x: T"],
    ["y: T"],
    [f"T: {INDEX} = DT_INT32"],
    shape=lambda x: x.with_rank(1),
)
def InvertPermutation(x: Array) -> Array:
    """Return where each of 0, 1, 2... is in `x`, which must hold each of them once."""
    places, inside = np.full_like(x, -1), (x >= 0) & (x < len(x))
    places[x[inside]] = np.flatnonzero(inside)
    if (places < 0).any():
        raise ValueError(f"x must hold each number below {len(x)} once.")
    return places


@op(
    "ReverseV2",
    ["tensor: T", "axis: Tidx"],
    ["output: T"],
    [f"Tidx: {INDEX} = DT_INT32", "T: {floats, complexes, signed, unsigned, bool, string}"],
    static=["axis"],
    rearranges=True,
)
def ReverseV2(tensor: Array, axes: list[int]) -> Array:
    """Reverse the order of the elements along each of the given axes."""
    return namespace(tensor).flip(tensor, tuple(axes))


@ReverseV2.shape
def _(tensor: Operand, axes: Operand) -> shapes.Shape:
    chosen = axes.vector()
    if tensor.shape is not None and chosen is not None and None not in chosen:
        tensor.axes(chosen)
    return tensor.shape


@ReverseV2.native
def _(tensor: Array, axes: list[int]) -> Array:
    return _packed(ReverseV2.kernel(tensor, axes)) if axes else tensor


@ReverseV2.gradient("tensor")
def _(g: Tensor, tensor: Tensor, axes: Tensor) -> Tensor:
    return ReverseV2(g, axes)


@op(
    "Roll",
    ["input: T", "shift: Tshift", "axis: Taxis"],
    ["output: T"],
    ["T: type", f"Tshift: {INDEX}", f"Taxis: {INDEX}"],
    static=["shift", "axis"],
    rearranges=True,
)
def Roll(x: Array, shifts: Any, axes: Any) -> Array:
    """Move the elements along each `axis` by its `shift`, round from one end to the other."""
    return namespace(x).roll(x, shifts, axes) if axes != [] else x


@Roll.shape
def _(x: Operand, shifts: Operand, axes: Operand) -> shapes.Shape:
    common_shape([shifts, axes])
    for axis in axes.at_least_vector().vector() or []:
        if axis is not None and x.shape is not None:
            x.axis(axis)
    return x.with_rank_at_least(1)


@Roll.gradient("input")
def _(g: Tensor, x: Tensor, shifts: Tensor, axes: Tensor) -> Tensor:
    return Roll(g, -shifts, axes)


@op(
    "Tile",
    ["input: T", "multiples: Tmultiples"],
    ["output: T"],
    ["T: type", f"Tmultiples: {INDEX} = DT_INT32"],
    static=["multiples"],
    rearranges=True,
)
def Tile(x: Array, multiples: list[int]) -> Array:
    """Repeat the whole of `input`, `multiples[i]` times along axis i."""
    return namespace(x).tile(x, multiples)


@Tile.native
def _(x: Array, multiples: list[int]) -> Array:
    is_grey_to_rgb = x.shape[-1:] == (1,) and multiples == [1] * (x.ndim - 1) + [3]
    return np.concat([x] * 3, -1) if is_grey_to_rgb else np.tile(x, multiples)  # Twice as fast.


@Tile.shape
def _(x: Operand, multiples: Operand) -> shapes.Shape:
    multiples.with_shape(x.rank)
    counts = as_sizes(multiples)
    if counts is None:
        return unknown_sizes(x.rank)
    return tuple(map(count_elements, zip(x.with_rank(len(counts)), counts, strict=True)))


@Tile.gradient("input")
def _(g: Tensor, x: Tensor, multiples: Tensor) -> Tensor:
    return sum_over_copies(g, x, lambda numbers: Tile(numbers, multiples))


@op(
    "BroadcastTo",
    ["input: T", "shape: Tidx"],
    ["output: T"],
    ["T: type", f"Tidx: {INDEX} = DT_INT32"],
    static=["shape"],
    rearranges=True,
)
def BroadcastTo(x: Array, shape: list[int]) -> Array:
    """Stretch `input` to `shape`, as a binary op would."""
    return namespace(x).broadcast_to(x, shape)


@BroadcastTo.shape
def _(x: Operand, shape: Operand) -> shapes.Shape:
    dims = as_sizes(shape)
    if dims is not None and x.shape is not None:
        stretchable = tuple(None if size == 1 else size for size in x.shape)
        if not shapes.compatible(stretchable, dims[max(len(dims) - len(x.shape), 0) :]):
            raise x.refuse(f"broadcast to {describe(dims)}")
    return dims


@BroadcastTo.gradient("input")
def _(g: Tensor, x: Tensor, shape: Tensor) -> Tensor:
    return unbroadcast(g, x)
