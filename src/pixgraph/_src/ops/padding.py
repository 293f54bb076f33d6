"""Ops that put a border around a tensor. `paddings` has a row [before, after] for each axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import sum_of_all
from pixgraph._src.ops.common import INDEX, along

_INPUTS = ["input: T", "paddings: Tpaddings"]
_OUTPUTS = ["output: T"]
_ATTRS = ["T: type", f"Tpaddings: {INDEX} = DT_INT32"]
_MIRROR_ATTRS = [*_ATTRS, "mode: {'REFLECT', 'SYMMETRIC'}"]


def _sizes_and_borders(x: Operand, paddings: Operand) -> list[tuple[Dim, Dim, Dim]] | None:
    rank, _ = paddings.with_shape(x.rank, 2)
    if rank is None:
        return None
    rows: Any = paddings.value or [(None, None)] * rank
    if any((width or 0) < 0 for row in rows for width in row):
        raise ValueError(f"paddings must not be negative, got {rows}.")
    return [(size, row[0], row[1]) for size, row in zip(x.with_rank(rank), rows, strict=True)]


def _padded_shape(x: Operand, paddings: Operand, value: Operand | None = None) -> Shape:
    if value:
        value.with_rank(0)
    axes: Any = _sizes_and_borders(x, paddings)
    return None if axes is None else tuple(None if None in axis else sum(axis) for axis in axes)


def _check_mirror(shape: Shape, paddings: Operand, mode: str) -> None:
    for size, *widths in _sizes_and_borders(Operand("input", shape), paddings) or ():
        most = None if size is None else max(size - (mode == "REFLECT"), 0)
        if most is not None and any((width or 0) > most for width in widths):
            raise ValueError(
                f"{mode} can pad an axis of size {size} by {most} at most, got {widths}."
            )


@op(
    "PadV2",
    [*_INPUTS, "constant_values: T"],
    _OUTPUTS,
    _ATTRS,
    shape=_padded_shape,
    static=["paddings"],
)
def PadV2(x: Array, paddings: list[list[int]], value: Array) -> Array:
    """Put `paddings[i]`, [before, after], copies of a scalar at the two ends of each axis i."""
    xp = namespace(x)
    if xp is not np:
        return xp.pad(x, paddings, constant_values=value)
    # np.pad takes longer to read its arguments than a small tensor takes to copy.
    axes = [(before, size, after) for size, (before, after) in zip(x.shape, paddings, strict=True)]
    padded: Array = np.full(list(map(sum, axes)), value, x.dtype)
    padded[*(slice(before, before + size) for before, size, _ in axes), ...] = x
    return padded


@op("Pad", _INPUTS, _OUTPUTS, _ATTRS, shape=_padded_shape, static=["paddings"])
def Pad(x: Array, paddings: list[list[int]], *, T: DType) -> Array:
    """Put `paddings[i]`, [before, after], zeros at the two ends of each axis i."""
    return PadV2.kernel(x, paddings, np.array(b"" if T is dtypes.string else 0, x.dtype))


@Pad.gradient("input")
@PadV2.gradient("input")
def _(g: Tensor, x: Tensor, paddings: Tensor, *_: Tensor) -> Tensor:
    return ops.Slice(g, paddings[:, 0], ops.Shape(x, out_type=paddings.dtype))


@PadV2.gradient("constant_values")
def _(g: Tensor, x: Tensor, paddings: Tensor, value: Tensor) -> Tensor:
    return sum_of_all(g * PadV2(ops.ZerosLike(x), paddings, 1))


@op("MirrorPad", _INPUTS, _OUTPUTS, _MIRROR_ATTRS, static=["paddings"])
def MirrorPad(x: Array, paddings: list[list[int]], *, mode: str) -> Array:
    """Pad each axis with its mirror image: cb|abc|ba for "REFLECT", ba|abc|cb for "SYMMETRIC"."""
    return namespace(x).pad(x, paddings, mode.lower()) if x.ndim else x


@MirrorPad.shape
def _(x: Operand, paddings: Operand, *, mode: str) -> Shape:
    _check_mirror(x.shape, paddings, mode)
    return _padded_shape(x, paddings)


@MirrorPad.gradient("input")
def _(g: Tensor, x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    return MirrorPadGrad(g, paddings, mode=mode)


@op("MirrorPadGrad", _INPUTS, _OUTPUTS, _MIRROR_ATTRS, static=["paddings"])
def MirrorPadGrad(g: Array, paddings: list[list[int]], *, mode: str) -> Array:
    """Undo MirrorPad, adding each element of the border to the one that it mirrors."""
    xp, skip = namespace(g), int(mode == "REFLECT")
    for axis, (before, after) in enumerate(paddings):
        size = g.shape[axis] - before - after
        head, middle, tail = (
            along(g, axis, slice(start, start + count))
            for start, count in ((0, before), (before, size), (before + size, after))
        )
        for border, start in ((head, skip), (tail, size - skip - after)):
            if count := border.shape[axis]:
                place = [(0, 0)] * g.ndim
                place[axis] = (start, size - start - count)
                middle = middle + xp.pad(xp.flip(border, axis), place)
        g = middle
    return g


@MirrorPadGrad.shape
def _(g: Operand, paddings: Operand, *, mode: str) -> Shape:
    axes: Any = _sizes_and_borders(g, paddings)
    if axes is None:
        return None
    dims = tuple(None if None in axis else axis[0] - axis[1] - axis[2] for axis in axes)
    if any((size or 0) < 0 for size in dims):
        raise g.refuse(f"have room for the paddings {paddings.value}")
    _check_mirror(dims, paddings, mode)
    return dims


@MirrorPadGrad.gradient("input")
def _(g: Tensor, x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    return MirrorPad(g, paddings, mode=mode)
