"""Ops of TensorFlow 0.x and 1.x that a later op does the work of."""

from __future__ import annotations

from typing import Any

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape, TensorShape, as_shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops import (
    diagonals,
    elementwise,
    elementwise_gradients,
    factorisations,
    fourier,
    joining,
    plumbing,
    ranking,
    solvers,
)
from pixgraph._src.ops.calculus import sum_over_copies
from pixgraph._src.ops.common import INDEX, NUMBERS_OR_QUANTIZED, unknown_sizes, widen_halves
from pixgraph._src.ops.image import colour
from pixgraph._src.ops.indexing import GatherV2, check_indices
from pixgraph._src.ops.scattering import TensorScatterAdd


@op(
    "Gather",
    ["params: Tparams", "indices: Tindices"],
    ["output: Tparams"],
    ["validate_indices: bool = true", "Tparams: type", f"Tindices: {INDEX}"],
)
def Gather(params: Array, indices: Array) -> Array:
    """Take the slices of `params` at `indices` along its first axis."""
    check_indices("indices", indices, len(params))
    return GatherV2.kernel(params, indices, 0, batch_dims=0)


@Gather.shape
def _(params: Operand, indices: Operand) -> Shape:
    dims = params.with_rank_at_least(1)
    return None if dims is None or indices.shape is None else (*indices.shape, *dims[1:])


@Gather.gradient("params")
def _(g: Tensor, params: Tensor, indices: Tensor) -> Tensor:
    return sum_over_copies(g, params, lambda x: Gather(x, indices))


@op(
    "Concat",
    ["concat_dim: int32", "values: N * T"],
    ["output: T"],
    ["N: int >= 2", "T: type"],
    shape=lambda axis, values: joining.joined_shape(values, axis),
    static=["concat_dim"],
    rearranges=True,
)
def Concat(axis: int, values: list[Array]) -> Array:
    """Do as ConcatV2 does, with the axis first."""
    return joining.ConcatV2.kernel(values, axis)


@Concat.gradient("values")
def _(g: Tensor, axis: Tensor, values: list[Tensor]) -> list[Tensor]:
    return joining.parts_like(g, values, axis)


@op(
    "TopK",
    ["input: T"],
    ["values: T", "indices: int32"],
    ["k: int >= 0", "sorted: bool = true", "T: {floats, signed, unsigned}"],
)
def TopK(x: Array, *, k: int) -> Any:
    """Do as TopKV2 does, with `k` as an attr."""
    return ranking.TopKV2.kernel(x, k)


@TopK.shape
def _(x: Operand, *, k: int) -> tuple[Shape, Shape]:
    return ranking.top_shapes(x, Operand("k", (), k), index_type=dtypes.int32)


TopK.gradient_rules = ranking.TopKV2.gradient_rules


@op(
    "InTopK",
    ["predictions: float", "targets: T"],
    ["precision: bool"],
    ["k: int", f"T: {INDEX} = DT_INT32"],
    shape=lambda predictions, targets: ranking.in_top_shape(predictions, targets, Operand("k", ())),
)
def InTopK(predictions: Array, targets: Array, *, k: int) -> Array:
    """Do as InTopKV2 does, with `k` as an attr."""
    return ranking.InTopKV2.kernel(predictions, targets, k)


@op(
    "Reverse",
    ["tensor: T", "dims: bool"],
    ["output: T"],
    ["T: {floats, complexes, signed, unsigned, bool, string}"],
    static=["dims"],
)
def Reverse(x: Array, flags: list[bool]) -> Array:
    """Reverse the order of the elements along each axis for which `dims` is true."""
    return x[*(slice(None, None, -1 if flag else 1) for flag in flags), ...]


@Reverse.shape
def _(x: Operand, flags: Operand) -> Shape:
    flags.with_shape(x.rank)
    return x.shape


Reverse.gradient("tensor")(lambda g, x, flags: Reverse(g, flags))


@op("TileGrad", ["input: T", "multiples: int32"], ["output: T"], ["T: type"], static=["multiples"])
def TileGrad(x: Array, multiples: list[int]) -> Array:
    """Cut each axis into as many tiles as `multiples` says, and add them all up."""
    sizes = [size for whole, n in zip(x.shape, multiples, strict=True) for size in (n, whole // n)]
    return widen_halves(x).reshape(sizes).sum(tuple(range(0, len(sizes), 2)))


@TileGrad.shape
def _(x: Operand, multiples: Operand) -> Shape:
    counts = multiples.vector(x.rank)
    if counts is None or None in counts:
        return unknown_sizes(x.rank)
    pairs = list(zip(x.with_rank(len(counts)), counts, strict=True))
    if any(count < 1 or (size or 0) % count for size, count in pairs):
        raise x.refuse(f"be made of {counts} whole tiles")
    return tuple(size and size // count for size, count in pairs)


TileGrad.gradient("input")(lambda g, x, multiples: ops.Tile(g, multiples))


@op(
    "ParallelConcat",
    ["values: N * T"],
    ["output: T"],
    ["N: int >= 1", "T: type", "shape: shape"],
)
def ParallelConcat(values: list[Array]) -> Array:
    """Join tensors along their first axis, into one of `shape`."""
    return joining.ConcatV2.kernel(values, 0)


@ParallelConcat.shape
def _(values: list[Operand], *, shape: TensorShape) -> Shape:
    return as_shape(shape.merge_with(joining.joined_shape(values, Operand("axis", (), 0))))


ParallelConcat.gradient("values")(lambda g, values: joining.parts_like(g, values, 0))


@op(
    "AdjustContrast",
    ["images: T", "contrast_factor: float", "min_value: float", "max_value: float"],
    ["output: float"],
    ["T: {float, double, signed, uint8}"],
)
def AdjustContrast(images: Array, factor: Array, lowest: Array, highest: Array) -> Array:
    """Do as AdjustContrastv2 does in float32, and clip the result."""
    xp = namespace(images)
    adjusted = colour.AdjustContrastv2.kernel(images.astype(xp.float32), factor)
    return xp.maximum(xp.minimum(adjusted, highest), lowest)


@AdjustContrast.shape
def _(images: Operand, *numbers: Operand) -> Shape:
    for number in numbers:
        number.scalar()
    return images.with_rank_at_least(3)


@op("SelfAdjointEig", ["input: T"], ["output: T"], ["T: {half, float, double}"])
def SelfAdjointEig(matrix: Array) -> Array:
    """Return a row of the eigenvalues, with the matrix of the eigenvectors below it."""
    values, vectors = factorisations.SelfAdjointEigV2.kernel(matrix, compute_v=True)
    return namespace(matrix).concat([values[..., None, :], vectors], axis=-2)


@SelfAdjointEig.shape
def _(matrix: Operand) -> Shape:
    dims = solvers.square_shape(matrix)
    return dims and (*dims[:-2], dims[-1] and dims[-1] + 1, dims[-1])


elementwise.Reciprocal.alias("Inv")
elementwise_gradients.ReciprocalGrad.alias("InvGrad")
plumbing.Placeholder.alias("PlaceholderV2", attrs=["dtype: type", "shape: shape"])
elementwise.AddN.alias(
    "AccumulateNV2", attrs=["N: int >= 1", f"T: {NUMBERS_OR_QUANTIZED}", "shape: shape"]
)
TensorScatterAdd.alias(
    "ScatterNdNonAliasingAdd",
    inputs=["input: T", *TensorScatterAdd.inputs[1:]],
    attrs=[
        "T: {floats, complexes, signed, unsigned, quantized, bool}",
        *TensorScatterAdd.attrs[1:],
    ],
    summary="Return `input` with its slices at `indices` increased by `updates`.",
    gradient_rules={("input", "updates"): TensorScatterAdd.gradient_rules["tensor", "updates"]},
)


def _batch_forms(names: str, types: str) -> None:
    """At first, only the ops whose names start with Batch took batches."""
    for new in (getattr(ops, name) for name in names.split()):
        attrs = [f"T: {types}" if attr.startswith("T:") else attr for attr in new.attrs]
        new.alias(f"Batch{new.name}", attrs=attrs)


_batch_forms("Cholesky MatrixInverse SelfAdjointEig SelfAdjointEigV2", "{float, double}")
_batch_forms("MatrixSolve MatrixSolveLs MatrixTriangularSolve", "{float, double}")
_batch_forms("MatrixDeterminant Svd", "{float, double, complexes}")
_batch_forms("MatrixDiag MatrixDiagPart MatrixSetDiag", "type")
diagonals.MatrixBandPart.alias(
    "BatchMatrixBandPart",
    inputs=["input: T", "num_lower: int64", "num_upper: int64"],
    attrs=["T: type"],
)
for _new in fourier.COMPLEX_TRANSFORMS:
    _new.alias(
        f"Batch{_new.name}", inputs=["input: complex64"], outputs=["output: complex64"], attrs=[]
    )
