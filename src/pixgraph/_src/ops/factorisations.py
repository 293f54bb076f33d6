"""Factorisations of the matrices in the last two axes.

Singular vectors and eigenvectors are fixed only up to sign, and LAPACK's may not be TensorFlow's.
"""

from __future__ import annotations

import math

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.linalg import adjoint_of
from pixgraph._src.ops.solvers import FACTORABLE, square_shape, without_infinities


@op("Cholesky", ["input: T"], ["output: T"], [FACTORABLE], shape=square_shape)
def Cholesky(matrix: Array) -> Array:
    """Return the lower triangular L whose product with its adjoint has `input`'s lower triangle.

    That triangle is NaN for a matrix that is not positive definite.
    """
    try:
        return namespace(matrix).linalg.cholesky(widen_halves(matrix))
    except np.linalg.LinAlgError:
        if matrix.ndim == 2:
            return np.tril(np.full(matrix.shape, math.nan))
        return np.stack(list(map(Cholesky.kernel, matrix)))


@Cholesky.gradient("input")
def _(g: Tensor, matrix: Tensor, *, result: Tensor) -> Tensor:
    def transposed(x: Tensor) -> Tensor:
        return ops.Einsum([x], equation="...ij->...ji")

    def lower_half(x: Tensor) -> Tensor:
        return ops.MatrixBandPart(x, -1, 0) - ops.MatrixBandPart(x, 0, 0) / 2

    full = lower_half(ops.BatchMatMulV2(result, g, adj_x=True))
    for _ in range(2):
        full = transposed(ops.MatrixTriangularSolve(result, full, adjoint=True))
    return (full + transposed(full)) / 2  # The input stands for a symmetric matrix.


def _sides(matrix: Operand, full: bool) -> tuple[Shape, Shape, Shape]:
    """Return the shapes of the singular values, and of the left and the right vectors."""
    dims = matrix.with_rank_at_least(2)
    if dims is None:
        return None, None, None
    *batch, rows, columns = dims
    least = None if rows is None or columns is None else min(rows, columns)
    left, right = ((*batch, size, size if full else least) for size in (rows, columns))
    return (*batch, least), left, right


@op("Qr", ["input: T"], ["q: T", "r: T"], ["full_matrices: bool = false", FACTORABLE])
def Qr(matrix: Array, *, full_matrices: bool) -> tuple[Array, Array]:
    """Return orthonormal columns, and an upper triangular matrix, whose product is `input`."""
    mode = "complete" if full_matrices else "reduced"
    return tuple(namespace(matrix).linalg.qr(widen_halves(matrix), mode))


@Qr.shape
def _(matrix: Operand, *, full_matrices: bool) -> tuple[Shape, Shape]:
    _, q, _ = _sides(matrix, full_matrices)
    return q, q and matrix.shape and (*q[:-2], q[-1], matrix.shape[-1])


@op(
    "Svd",
    ["input: T"],
    ["s: T", "u: T", "v: T"],
    ["compute_uv: bool = true", "full_matrices: bool = false", FACTORABLE],
)
def Svd(matrix: Array, *, compute_uv: bool, full_matrices: bool) -> tuple[Array, Array, Array]:
    """Return the singular values, falling, and the vectors: `input = u @ diag(s) @ adjoint(v)`."""
    xp = namespace(matrix)
    matrix, is_finite = without_infinities(widen_halves(matrix))
    if not compute_uv:
        return xp.where(is_finite[..., 0], xp.linalg.svdvals(matrix), math.nan), [], []
    u, s, v_adjoint = xp.linalg.svd(matrix, full_matrices)
    u, v = (xp.where(is_finite, x, math.nan) for x in (u, adjoint_of(v_adjoint)))
    return xp.where(is_finite[..., 0], s, math.nan), u, v


@Svd.shape
def _(matrix: Operand, *, compute_uv: bool, full_matrices: bool) -> tuple[Shape, Shape, Shape]:
    sides = _sides(matrix, full_matrices)
    return sides if compute_uv else (sides[0], (0,), (0,))


@op("SelfAdjointEigV2", ["input: T"], ["e: T", "v: T"], ["compute_v: bool = true", FACTORABLE])
def SelfAdjointEigV2(matrix: Array, *, compute_v: bool) -> tuple[Array, Array]:
    """Return the eigenvalues, rising, and the eigenvectors as columns. Reads the lower triangle."""
    linalg, matrix = namespace(matrix).linalg, widen_halves(matrix)
    return tuple(linalg.eigh(matrix)) if compute_v else (linalg.eigvalsh(matrix), [])


@SelfAdjointEigV2.shape
def _(matrix: Operand, *, compute_v: bool) -> tuple[Shape, Shape]:
    dims = square_shape(matrix)
    return dims and dims[:-1], dims if compute_v else (0,)
