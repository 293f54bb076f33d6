"""Matrix products, inverses and solutions."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op
from pixgraph._src.core.shapes import Dims, Shape, compatible, describe, merge
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, unbroadcast
from pixgraph._src.ops.common import broadcast_shapes, common_shape, conjugate, widen_halves

_FLAGS = [f"{name}: bool = false" for name in ("adj_x", "adj_y", "grad_x", "grad_y")]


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
    ["T: {floats, complexes, int16, int32, int64, unsigned}", *_FLAGS],
)
def BatchMatMulV2(x: Array, y: Array, *, adj_x: bool, adj_y: bool) -> Array:
    """Multiply the matrices in the last two axes, or their adjoints. The other axes broadcast."""
    return _multiply(_adjoint(x) if adj_x else x, _adjoint(y) if adj_y else y)


@BatchMatMulV2.shape
def _batch_product_shape(x: Operand, y: Operand, *, adj_x: bool, adj_y: bool) -> Shape:
    left, right = x.with_rank_at_least(2), y.with_rank_at_least(2)
    if left is None or right is None:
        return None
    batch = broadcast_shapes([left[:-2], right[:-2]]) or ()
    return (*batch, *_product_shape(left[-2:], right[-2:], adj_x, adj_y))


def _product_gradients(
    product: Op, inputs: str, flags: tuple[str, str], plain: Op | None = None
) -> None:
    def multiply(a: Tensor, b: Tensor, *flips: bool) -> Tensor:
        return (plain or product)(a, b, **dict(zip(flags, flips, strict=True)))

    @product.gradient(inputs[0])
    def _(g: Tensor, a: Tensor, b: Tensor, **attrs: bool) -> Tensor:
        (flip_a, flip_b), b = map(attrs.__getitem__, flags), cast(b, g.dtype)
        full = multiply(b, g, flip_b, True) if flip_a else multiply(g, b, False, not flip_b)
        return cast(unbroadcast(full, a), a.dtype)

    @product.gradient(inputs[1])
    def _(g: Tensor, a: Tensor, b: Tensor, **attrs: bool) -> Tensor:
        (flip_a, flip_b), a = map(attrs.__getitem__, flags), cast(a, g.dtype)
        full = multiply(g, a, True, flip_a) if flip_b else multiply(a, g, not flip_a, False)
        return cast(unbroadcast(full, b), b.dtype)


_product_gradients(MatMul, "ab", ("transpose_a", "transpose_b"))
_product_gradients(BatchMatMulV2, "xy", ("adj_x", "adj_y"))

BatchMatMul = BatchMatMulV2.alias(
    "BatchMatMul",
    attrs=["T: {floats, complexes, int32, int64}", *_FLAGS],
    summary="Multiply the matrices in the last two axes, or their adjoints. The other axes agree.",
)


@BatchMatMul.shape
def _(x: Operand, y: Operand, *, adj_x: bool, adj_y: bool) -> Shape:
    common_shape(Operand(m.name, m.shape and (*m.shape[:-2], None, None)) for m in (x, y))
    return _batch_product_shape(x, y, adj_x=adj_x, adj_y=adj_y)


@op(
    "BatchMatMulV3",
    ["x: Ta", "y: Tb"],
    ["output: Tout"],
    [
        *(f"{name}: {{floats, complexes, signed, uint8}}" for name in ("Ta", "Tb")),
        "Tout: {floats, complexes, int16, int32, int64}",
        *_FLAGS,
    ],
    shape=_batch_product_shape,
)
def BatchMatMulV3(x: Array, y: Array, *, Tout: DType, adj_x: bool, adj_y: bool) -> Array:
    """Do as BatchMatMulV2 does, once `x` and `y` have been converted to `Tout`."""
    x, y = (factor.astype(dtypes.to_numpy(Tout), copy=False) for factor in (x, y))
    return BatchMatMulV2.kernel(x, y, adj_x=adj_x, adj_y=adj_y)


_product_gradients(BatchMatMulV3, "xy", ("adj_x", "adj_y"), BatchMatMulV2)

_SOLVER_ATTRS = ["adjoint: bool = false", "T: {half, float, double, complexes}"]


def _square_shape(matrices: Operand) -> Shape:
    dims = matrices.with_rank_at_least(2)
    if dims is None:
        return None
    if not compatible(dims[-1:], dims[-2:-1]):
        raise matrices.refuse("hold square matrices")
    return *dims[:-2], *(merge(dims[-1:], dims[-2:-1]) or ()) * 2


@op("MatrixSolve", ["matrix: T", "rhs: T"], ["output: T"], _SOLVER_ATTRS)
def MatrixSolve(matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
    """Return x such that `matrix`, or its adjoint, times x is `rhs`, in the last two axes."""
    matrix = widen_halves(_adjoint(matrix) if adjoint else matrix)
    try:
        return namespace(matrix).linalg.solve(matrix, widen_halves(rhs))
    except np.linalg.LinAlgError:
        raise ValueError("a matrix is not invertible.") from None


@MatrixSolve.shape
def _(matrix: Operand, rhs: Operand) -> Shape:
    dims = _square_shape(matrix)
    return rhs.with_rank_at_least(2) if dims is None else rhs.with_shape(*dims[:-1], None)


@MatrixSolve.gradient("matrix", "rhs")
def _(g: Tensor, matrix: Tensor, rhs: Tensor, *, adjoint: bool, result: Tensor) -> Any:
    by_rhs = MatrixSolve(matrix, g, adjoint=not adjoint)
    factors = (result, by_rhs) if adjoint else (by_rhs, result)
    return -BatchMatMulV2(*factors, adj_y=True), by_rhs


@op("MatrixInverse", ["input: T"], ["output: T"], _SOLVER_ATTRS, shape=_square_shape)
def MatrixInverse(matrix: Array, *, adjoint: bool) -> Array:
    """Invert the matrices in the last two axes, or their adjoints."""
    identity = namespace(matrix).eye(matrix.shape[-1], dtype=matrix.dtype)
    return MatrixSolve.kernel(matrix, identity, adjoint=adjoint)


@MatrixInverse.gradient("input")
def _(g: Tensor, matrix: Tensor, *, adjoint: bool, result: Tensor) -> Tensor:
    right = BatchMatMulV2(g, result, adj_x=adjoint, adj_y=not adjoint)
    return -BatchMatMulV2(result, right, adj_x=not adjoint)


@op("MatrixDeterminant", ["input: T"], ["output: T"], _SOLVER_ATTRS[1:])
def MatrixDeterminant(matrix: Array) -> Array:
    """Return the determinants of the matrices in the last two axes."""
    return namespace(matrix).linalg.det(widen_halves(matrix))


@MatrixDeterminant.shape
def _(matrix: Operand) -> Shape:
    dims = _square_shape(matrix)
    return dims and dims[:-2]


@MatrixDeterminant.gradient("input")
def _(g: Tensor, matrix: Tensor, *, result: Tensor) -> Tensor:
    return (g * result)[..., None, None] * MatrixInverse(matrix, adjoint=True)


def _multiply(a: Array, b: Array) -> Array:
    return (widen_halves(a) @ widen_halves(b)).astype(a.dtype, copy=False)


def _adjoint(x: Array) -> Array:
    return conjugate(x.mT)


def _product_shape(a: Dims, b: Dims, transpose_a: bool, transpose_b: bool) -> Dims:
    a, b = a[:: -1 if transpose_a else 1], b[:: -1 if transpose_b else 1]
    if not compatible(a[1:], b[:1]):
        raise ValueError(f"cannot multiply matrices of shapes {describe(a)} and {describe(b)}.")
    return a[0], b[1]
