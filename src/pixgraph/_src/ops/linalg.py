"""Matrix products."""

from __future__ import annotations

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dims, Shape, compatible, describe
from pixgraph._src.ops.common import broadcast_shapes, widen_halves


# The grad_ attrs mark products that belong to a gradient. They are hints that change no result.
@op(
    "MatMul",
    ["a: T", "b: T"],
    ["product: T"],
    [
        "transpose_a: bool = false",
        "transpose_b: bool = false",
        "T: {floats, complexes, int32, int64, unsigned}",
        "grad_a: bool = false",
        "grad_b: bool = false",
    ],
)
def MatMul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    """Multiply two matrices, either of which may be transposed first."""
    return _multiply(a.T if transpose_a else a, b.T if transpose_b else b)


@MatMul.shape
def _(a: Operand, b: Operand, *, transpose_a: bool, transpose_b: bool) -> Shape:
    return _product_shape(a.with_rank(2), b.with_rank(2), transpose_a, transpose_b)


@op(
    "BatchMatMulV2",
    ["x: T", "y: T"],
    ["output: T"],
    [
        "T: {floats, complexes, int16, int32, int64, unsigned}",
        "adj_x: bool = false",
        "adj_y: bool = false",
        "grad_x: bool = false",
        "grad_y: bool = false",
    ],
)
def BatchMatMulV2(x: Array, y: Array, *, adj_x: bool, adj_y: bool) -> Array:
    """Multiply the matrices in the last two axes, or their adjoints. The other axes broadcast."""
    return _multiply(_adjoint(x) if adj_x else x, _adjoint(y) if adj_y else y)


@BatchMatMulV2.shape
def _(x: Operand, y: Operand, *, adj_x: bool, adj_y: bool) -> Shape:
    left, right = x.with_rank_at_least(2), y.with_rank_at_least(2)
    if left is None or right is None:
        return None
    batch = broadcast_shapes([left[:-2], right[:-2]]) or ()
    return (*batch, *_product_shape(left[-2:], right[-2:], adj_x, adj_y))


def _multiply(a: Array, b: Array) -> Array:
    return (widen_halves(a) @ widen_halves(b)).astype(a.dtype, copy=False)


def _adjoint(x: Array) -> Array:
    return x.mT.conj() if x.dtype.kind == "c" else x.mT


def _product_shape(a: Dims, b: Dims, transpose_a: bool, transpose_b: bool) -> Dims:
    a, b = a[:: -1 if transpose_a else 1], b[:: -1 if transpose_b else 1]
    if not compatible(a[1:], b[:1]):
        raise ValueError(f"cannot multiply matrices of shapes {describe(a)} and {describe(b)}.")
    return a[0], b[1]
