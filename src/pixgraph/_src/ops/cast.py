"""Conversion between element types."""

from __future__ import annotations

from typing import Any

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import NUMBERS_OR_QUANTIZED, unchanged, widen_halves


@op(
    "Cast",
    ["x: SrcT"],
    ["y: DstT"],
    ["SrcT: type", "DstT: type", "Truncate: bool = false"],
    shape=unchanged,
    self_checking=True,
)
def Cast(x: Array, *, SrcT: DType, DstT: DType, Truncate: bool) -> Array:
    """Convert to `DstT`. Floats go towards zero to become integers, and integers wrap around.

    With `Truncate`, a float that becomes a narrower float loses its last bits and is not rounded.
    """
    if SrcT is DstT:
        return x
    if dtypes.string in (SrcT, DstT):
        raise TypeError(f"cannot cast {SrcT.name} to {DstT.name}.")
    if SrcT.is_complex and not DstT.is_complex:
        x = x.real
    if Truncate and SrcT.is_floating and DstT.is_floating:
        x = _drop_mantissa_bits(x, _mantissa_bits(SrcT) - _mantissa_bits(DstT))
    if SrcT is dtypes.bfloat16 and DstT.is_integer:  # Its own cast makes 0 of what does not fit.
        x = widen_halves(x)
    return x.astype(dtypes.to_numpy(DstT))


@Cast.value
def _(x: Operand, *, SrcT: DType, DstT: DType) -> Any:
    return x.value if {SrcT, DstT} <= {dtypes.int32, dtypes.int64} else None


@Cast.gradient("x")
def _(g: Tensor, x: Tensor) -> Tensor:
    return Cast(g, DstT=x.dtype)


def _mantissa_bits(dtype: DType) -> int:
    return int(dtypes.limits(dtype).nmant)


def _drop_mantissa_bits(x: Array, count: int) -> Array:
    if count <= 0:
        return x
    xp = namespace(x)
    bits = x.view(f"uint{8 * x.dtype.itemsize}")
    return xp.where(xp.isnan(x), x, (bits >> count << count).view(x.dtype))


@op(
    "Bitcast",
    ["input: T"],
    ["output: type"],
    [f"T: {NUMBERS_OR_QUANTIZED}", f"type: {NUMBERS_OR_QUANTIZED}"],
)
def Bitcast(x: Array, *, T: DType, type: DType) -> Array:
    """Read the same bytes as `type`. A narrower type adds a last axis, and a wider uses it up."""
    shape: Any = _bitcast_shape(Operand("input", x.shape), T=T, type=type)
    return x.ravel().view(dtypes.to_numpy(type)).reshape(shape)


@Bitcast.shape
def _bitcast_shape(x: Operand, *, T: DType, type: DType) -> Shape:
    if x.shape is None or T.size == type.size:
        return x.shape
    if T.size > type.size:
        return *x.shape, T.size // type.size
    return x.with_shape(*x.shape[:-1], type.size // T.size)[:-1]


Bitcast.flat_in("input")
