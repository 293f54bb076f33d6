"""Products of matrices, and of vectors."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op
from pixgraph._src.core.shapes import Dims, Shape, compatible, describe
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, unbroadcast
from pixgraph._src.ops.common import broadcast_shapes, common_shape, conjugate, widen_halves
from pixgraph._src.ops.image.stages import floats, materialize, source

# The grad_ attrs mark products that belong to a gradient. They are hints that change no result.
_FLAGS = [f"{name}: bool = false" for name in ("adj_x", "adj_y", "grad_x", "grad_y")]
COLOUR_MATRICES = (3, 1), (3, 3)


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


@MatMul.native
def _(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    """Colour matrices get TensorFlow's last bit, which decides a pixel of a grey uint8 image."""
    if b.shape not in COLOUR_MATRICES or a.dtype != np.float32 or transpose_a or transpose_b:
        return MatMul.kernel(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return materialize(native.multiply_pixels(source(a), floats(b)))[0, 0]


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
    return _multiply(adjoint_of(x) if adj_x else x, adjoint_of(y) if adj_y else y)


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


@op("Cross", ["a: T", "b: T"], ["product: T"], ["T: {floats, signed, unsigned}"])
def Cross(a: Array, b: Array) -> Array:
    """Return the cross products of the 3-vectors in the last axis."""
    return namespace(a).linalg.cross(a, b)


@Cross.shape
def _(a: Operand, b: Operand) -> Shape:
    dims = Operand("a", common_shape([a, b])).with_rank_at_least(1)
    return dims and Operand("a", dims).with_shape(*dims[:-1], 3)


@Cross.gradient("a", "b")
def _(g: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return Cross(b, g), Cross(g, a)


def _multiply(a: Array, b: Array) -> Array:
    return (widen_halves(a) @ widen_halves(b)).astype(a.dtype, copy=False)


def adjoint_of(x: Array) -> Array:
    return conjugate(x.mT)


def _product_shape(a: Dims, b: Dims, transpose_a: bool, transpose_b: bool) -> Dims:
    a, b = a[:: -1 if transpose_a else 1], b[:: -1 if transpose_b else 1]
    if not compatible(a[1:], b[:1]):
        raise ValueError(f"cannot multiply matrices of shapes {describe(a)} and {describe(b)}.")
    return a[0], b[1]
