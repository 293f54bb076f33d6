"""Linear systems, inverses and determinants. The matrices are in the last two axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape, compatible, merge
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import unbroadcast
from pixgraph._src.ops.common import broadcast_shapes, widen_halves
from pixgraph._src.ops.linalg import BatchMatMulV2, adjoint_of

FACTORABLE = "T: {half, float, double, complexes}"
_SOLVER_ATTRS = ["adjoint: bool = false", FACTORABLE]


def square_shape(matrices: Operand) -> Shape:
    dims = matrices.with_rank_at_least(2)
    if dims is None:
        return None
    if not compatible(dims[-1:], dims[-2:-1]):
        raise matrices.refuse("hold square matrices")
    return *dims[:-2], *(merge(dims[-1:], dims[-2:-1]) or ()) * 2


def without_infinities(matrices: Array) -> tuple[Array, Array]:
    """Return zeros for each matrix that is not all finite, and which were. LAPACK's SVD hangs."""
    xp = namespace(matrices)
    is_finite = xp.all(xp.isfinite(matrices), axis=(-2, -1), keepdims=True)
    return xp.where(is_finite, matrices, 0), is_finite


@op("MatrixSolve", ["matrix: T", "rhs: T"], ["output: T"], _SOLVER_ATTRS)
def MatrixSolve(matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
    """Return x such that `matrix`, or its adjoint, times x is `rhs`, in the last two axes."""
    matrix = widen_halves(adjoint_of(matrix) if adjoint else matrix)
    try:
        return namespace(matrix).linalg.solve(matrix, widen_halves(rhs))
    except np.linalg.LinAlgError:
        raise ValueError("a matrix is not invertible.") from None


@MatrixSolve.shape
def _(matrix: Operand, rhs: Operand) -> Shape:
    dims = square_shape(matrix)
    return rhs.with_rank_at_least(2) if dims is None else rhs.with_shape(*dims[:-1], None)


@MatrixSolve.gradient("matrix", "rhs")
def _(g: Tensor, matrix: Tensor, rhs: Tensor, *, adjoint: bool, result: Tensor) -> Any:
    by_rhs = MatrixSolve(matrix, g, adjoint=not adjoint)
    factors = (result, by_rhs) if adjoint else (by_rhs, result)
    return -BatchMatMulV2(*factors, adj_y=True), by_rhs


@op("MatrixInverse", ["input: T"], ["output: T"], _SOLVER_ATTRS, shape=square_shape)
def MatrixInverse(matrix: Array, *, adjoint: bool) -> Array:
    """Invert the matrices in the last two axes, or their adjoints."""
    identity = namespace(matrix).eye(matrix.shape[-1], dtype=matrix.dtype)
    return MatrixSolve.kernel(matrix, identity, adjoint=adjoint)


@MatrixInverse.gradient("input")
def _(g: Tensor, matrix: Tensor, *, adjoint: bool, result: Tensor) -> Tensor:
    right = BatchMatMulV2(g, result, adj_x=adjoint, adj_y=not adjoint)
    return -BatchMatMulV2(result, right, adj_x=not adjoint)


@op("MatrixDeterminant", ["input: T"], ["output: T"], [FACTORABLE])
def MatrixDeterminant(matrix: Array) -> Array:
    """Return the determinants of the matrices in the last two axes."""
    return namespace(matrix).linalg.det(widen_halves(matrix))


@MatrixDeterminant.shape
def _batch_shape(matrix: Operand) -> Shape:
    dims = square_shape(matrix)
    return dims and dims[:-2]


@MatrixDeterminant.gradient("input")
def _(g: Tensor, matrix: Tensor, *, result: Tensor) -> Tensor:
    return (g * result)[..., None, None] * MatrixInverse(matrix, adjoint=True)


@op("LogMatrixDeterminant", ["input: T"], ["sign: T", "log_abs_determinant: T"], [FACTORABLE])
def LogMatrixDeterminant(matrix: Array) -> tuple[Array, Array]:
    """Return the signs of the determinants, and the logarithms of their magnitudes."""
    return tuple(namespace(matrix).linalg.slogdet(widen_halves(matrix)))


@LogMatrixDeterminant.shape
def _(matrix: Operand) -> tuple[Shape, Shape]:
    return (_batch_shape(matrix),) * 2


@LogMatrixDeterminant.gradient("input")
def _(gs: tuple[Tensor, Tensor], matrix: Tensor) -> Tensor:
    return gs[1][..., None, None] * MatrixInverse(matrix, adjoint=True)


@op(
    "MatrixTriangularSolve",
    ["matrix: T", "rhs: T"],
    ["output: T"],
    ["lower: bool = true", "adjoint: bool = false", "T: {floats, complexes}"],
)
def MatrixTriangularSolve(matrix: Array, rhs: Array, *, lower: bool, adjoint: bool) -> Array:
    """Do as MatrixSolve does, with only one triangle of `matrix`. The leading axes broadcast."""
    matrix, size = widen_halves(adjoint_of(matrix) if adjoint else matrix), matrix.shape[-1]
    batch = np.broadcast_shapes(matrix.shape[:-2], rhs.shape[:-2])
    x = np.broadcast_to(rhs, batch + rhs.shape[-2:]).astype(matrix.dtype)
    downwards = lower != adjoint
    for row in range(size)[:: 1 if downwards else -1]:
        solved = slice(row) if downwards else slice(row + 1, size)
        x[..., row, None, :] -= matrix[..., row, None, solved] @ x[..., solved, :]
        x[..., row, :] /= matrix[..., row, row, None]
    return x


@MatrixTriangularSolve.shape
def _(matrix: Operand, rhs: Operand) -> Shape:
    left, right = square_shape(matrix), rhs.with_rank_at_least(2)
    if left is None or right is None:
        return None
    batch = broadcast_shapes([left[:-2], right[:-2]]) or ()
    return *batch, *rhs.with_shape(*right[:-2], left[-1], None)[-2:]


@MatrixTriangularSolve.gradient("matrix", "rhs")
def _(g: Tensor, matrix: Tensor, rhs: Tensor, *, lower: bool, adjoint: bool, result: Tensor) -> Any:
    by_rhs = MatrixTriangularSolve(matrix, g, lower=lower, adjoint=not adjoint)
    full = -BatchMatMulV2(*((result, by_rhs) if adjoint else (by_rhs, result)), adj_y=True)
    by_matrix = ops.MatrixBandPart(full, *((-1, 0) if lower else (0, -1)))
    return unbroadcast(by_matrix, matrix), unbroadcast(by_rhs, rhs)


@op(
    "MatrixSolveLs",
    ["matrix: T", "rhs: T", "l2_regularizer: double"],
    ["output: T"],
    [FACTORABLE, "fast: bool = true"],
    static=["l2_regularizer"],
)
def MatrixSolveLs(matrix: Array, rhs: Array, penalty: float, *, T: DType, fast: bool) -> Array:
    """Return the x of least norm that minimises `|matrix @ x - rhs|² + l2_regularizer * |x|²`.

    `fast` needs full rank, or a regulariser. Without it, the regulariser is ignored.
    """
    xp, (rows, columns) = namespace(matrix), matrix.shape[-2:]
    a, b = (x.astype(xp.complex128 if T.is_complex else xp.float64) for x in (matrix, rhs))
    if not fast:
        a, is_finite = without_infinities(a)
        inverse = xp.linalg.pinv(a, rtol=min(rows, columns) * float(xp.finfo(matrix.dtype).eps))
        return xp.where(is_finite, inverse @ b, xp.nan)
    ridge = penalty * xp.eye(min(rows, columns))
    if rows >= columns:
        return MatrixSolve.kernel(adjoint_of(a) @ a + ridge, adjoint_of(a) @ b, adjoint=False)
    return adjoint_of(a) @ MatrixSolve.kernel(a @ adjoint_of(a) + ridge, b, adjoint=False)


@MatrixSolveLs.shape
def _(matrix: Operand, rhs: Operand, penalty: Operand) -> Shape:
    if (penalty.scalar() or 0) < 0:
        raise ValueError(f"l2_regularizer must not be negative, got {penalty.value}.")
    dims = matrix.with_rank_at_least(2)
    if dims is None:
        return None
    *batch, _, count = rhs.with_shape(*dims[:-1], None)
    return *batch, dims[-1], count
