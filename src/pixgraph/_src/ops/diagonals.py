"""Ops on the diagonals of matrices.

Diagonal k is above the main one if k is positive. A band of them, from `k[0]` to `k[1]`, is packed
as rows, the highest first. `align` says at which end of its row a shorter one lies: the first word
for those above the main one, and the second for those below.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.shapes import Dim, Dims, Shape, compatible, merge
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_over_copies
from pixgraph._src.ops.common import INDEX, blank

_ALIGN = "align: {'LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'} = \"RIGHT_LEFT\""


@op(
    "MatrixBandPart",
    ["input: T", "num_lower: Tindex", "num_upper: Tindex"],
    ["band: T"],
    ["T: type", f"Tindex: {INDEX} = DT_INT64"],
    static=["num_lower", "num_upper"],
)
def MatrixBandPart(x: Array, below: int, above: int) -> Array:
    """Keep so many diagonals below and above the main one, all if negative, and zero the rest."""
    xp, (rows, columns) = namespace(x), x.shape[-2:]
    offsets = xp.arange(columns) - xp.arange(rows)[:, None]
    inside = ((below < 0) | (-offsets <= below)) & ((above < 0) | (offsets <= above))
    return xp.where(inside, x, blank((), x.dtype))


@MatrixBandPart.shape
def _(x: Operand, below: Operand, above: Operand) -> Shape:
    dims = x.with_rank_at_least(2)
    for count, size in zip((below, above), (dims or (None, None))[-2:], strict=True):
        if None not in (count.scalar(), size) and count.value > size:
            raise ValueError(f"{count.name} must be at most {size}, got {count.value}.")
    return dims


@MatrixBandPart.gradient("input")
def _(g: Tensor, x: Tensor, below: Tensor, above: Tensor) -> Tensor:
    return MatrixBandPart(g, below, above)


def _band(k: Any) -> tuple[int, int]:
    ends = np.ravel(k).tolist()
    if np.ndim(k) > 1 or len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"k must be one diagonal, or the lowest and the highest, got {k}.")
    return ends[0], ends[-1]


def _known_band(k: Operand) -> tuple[int, int] | None:
    return None if None in np.ravel(k.value).tolist() else _band(k.value)


def _packed_sizes(rows: Dim, columns: Dim, low: int, high: int) -> Dims:
    longest = None
    if rows is not None and columns is not None:
        longest = min(rows + min(high, 0), columns - max(low, 0))
    return (longest,) if low == high else (high - low + 1, longest)


def _places(shape: Sequence[int], k: Any, align: str) -> tuple[Array, Array, Array]:
    """Return where the packed band has elements, and the row and the column of each."""
    (low, high), (rows, columns) = _band(k), shape[-2:]
    packed: Any = _packed_sizes(rows, columns, low, high)
    offsets = np.arange(high, low - 1, -1)[:, None]
    top, left = np.maximum(-offsets, 0), np.maximum(offsets, 0)
    lengths = np.minimum(rows - top, columns - left)
    above, below = (word == "RIGHT" for word in align.split("_"))
    steps = np.arange(packed[-1]) - np.where(offsets > 0, above, below) * (packed[-1] - lengths)
    used = (steps >= 0) & (steps < lengths)
    return used.reshape(packed), (steps + top)[used], (steps + left)[used]


def _set_band(matrices: Array, diagonals: Array, k: Any, align: str) -> Array:
    used, rows, columns = _places(matrices.shape, k, align)
    matrices[..., rows, columns] = diagonals[..., used]
    return matrices


@op(
    "MatrixDiagPartV3",
    ["input: T", "k: int32", "padding_value: T"],
    ["diagonal: T"],
    ["T: type", _ALIGN],
    static=["k"],
)
def MatrixDiagPartV3(x: Array, k: Any, padding: Array, *, align: str = "LEFT_LEFT") -> Array:
    """Return diagonal `k` of the matrices in the last two axes, or a band of diagonals as rows."""
    used, rows, columns = _places(x.shape, k, align)
    packed = np.full(x.shape[:-2] + used.shape, padding)
    packed[..., used] = x[..., rows, columns]
    return packed


@MatrixDiagPartV3.shape
def _band_shape(x: Operand, k: Operand, *padding: Operand) -> Shape:
    for value in padding:
        value.scalar()
    dims, band = x.with_rank_at_least(2), _known_band(k)
    if dims is None or band is None:
        return None
    rows, columns = (math.inf if size is None else size for size in dims[-2:])
    if not all(-rows < end < columns or end == 0 for end in band):
        raise x.refuse(f"have the diagonals {k.value}")
    return *dims[:-2], *_packed_sizes(dims[-2], dims[-1], *band)


@op(
    "MatrixSetDiagV3",
    ["input: T", "diagonal: T", "k: int32"],
    ["output: T"],
    ["T: type", _ALIGN],
    static=["k"],
)
def MatrixSetDiagV3(x: Array, diagonals: Array, k: Any, *, align: str = "LEFT_LEFT") -> Array:
    """Replace diagonal `k` of the matrices in the last two axes, or a band of diagonals."""
    return _set_band(x.copy(), diagonals, k, align)


@MatrixSetDiagV3.shape
def _replaced_shape(x: Operand, diagonals: Operand, k: Operand) -> Shape:
    if (packed := _band_shape(x, k)) is not None:
        diagonals.with_shape(*packed)
    return x.shape


@op(
    "MatrixDiagV3",
    ["diagonal: T", "k: int32", "num_rows: int32", "num_cols: int32", "padding_value: T"],
    ["output: T"],
    ["T: type", _ALIGN],
    static=["k", "num_rows", "num_cols"],
)
def MatrixDiagV3(
    diagonals: Array, k: Any, rows: int, columns: int, padding: Array, *, align: str = "LEFT_LEFT"
) -> Array:
    """Return matrices with the given diagonal `k`, or band. A size of -1 is the least that fits."""
    shape: Any = _matrices_shape(Operand("diagonal", diagonals.shape), *_band(k), rows, columns)
    return _set_band(np.full(shape, padding), diagonals, k, align)


@MatrixDiagV3.shape
def _(diagonals: Operand, k: Operand, rows: Operand, columns: Operand, padding: Operand) -> Shape:
    padding.scalar()
    band, sizes = _known_band(k), (rows.scalar(), columns.scalar())
    return band and _matrices_shape(diagonals, *band, *sizes)


def _matrices_shape(diagonals: Operand, low: int, high: int, rows: Dim, columns: Dim) -> Shape:
    rank = 1 if low == high else 2
    dims = diagonals.with_rank_at_least(rank)
    if dims is None:
        return None
    if dims[-1] is None or rows is None or columns is None:
        return *dims[:-rank], None, None
    least = dims[-1] - min(high, 0), dims[-1] + max(low, 0)
    if rows == columns == -1:
        rows = columns = max(least)
    sizes = least[0] if rows == -1 else rows, least[1] if columns == -1 else columns
    diagonals.with_shape(*dims[:-rank], *_packed_sizes(*sizes, low, high))
    return *dims[:-rank], *sizes


def _copying_gradient(of: Op, sources: dict[str, int]) -> None:
    """Define it for an op that only copies from the inputs of these names and positions."""

    def rule(position: int) -> Rule:
        def gradient(g: Tensor, *inputs: Any, align: str = "LEFT_LEFT") -> Tensor:
            def copy(numbers: Tensor) -> Tensor:
                given = list(inputs)
                for at in sources.values():
                    given[at] = (
                        numbers if at == position else cast(ops.ZerosLike(given[at]), numbers.dtype)
                    )
                return of(*given, align=align)

            return sum_over_copies(g, inputs[position], copy)

        return gradient

    for name, position in sources.items():
        of.gradient(name)(rule(position))


_copying_gradient(MatrixDiagPartV3, {"input": 0, "padding_value": 2})
_copying_gradient(MatrixSetDiagV3, {"input": 0, "diagonal": 1})
_copying_gradient(MatrixDiagV3, {"diagonal": 0, "padding_value": 4})
# V2 has the kernels' default `align`.
for _v3 in (MatrixDiagPartV3, MatrixSetDiagV3, MatrixDiagV3):
    _v3.alias(_v3.name.replace("V3", "V2"), attrs=["T: type"])

_MAIN = Operand("k", (), 0)


@op(
    "MatrixDiagPart",
    ["input: T"],
    ["diagonal: T"],
    ["T: type"],
    shape=lambda x: _band_shape(x, _MAIN),
)
def MatrixDiagPart(x: Array) -> Array:
    """Return the main diagonals of the matrices in the last two axes."""
    return namespace(x).linalg.diagonal(x)


@op(
    "MatrixSetDiag",
    ["input: T", "diagonal: T"],
    ["output: T"],
    ["T: type"],
    shape=lambda x, diagonals: _replaced_shape(x, diagonals, _MAIN),
)
def MatrixSetDiag(x: Array, diagonals: Array) -> Array:
    """Replace the main diagonals of the matrices in the last two axes."""
    return MatrixSetDiagV3.kernel(x, diagonals, 0)


@op(
    "MatrixDiag",
    ["diagonal: T"],
    ["output: T"],
    ["T: type"],
    shape=lambda x: _matrices_shape(x, 0, 0, -1, -1),
)
def MatrixDiag(diagonals: Array) -> Array:
    """Return square matrices that have the last axis of `diagonal` as their main diagonals."""
    return MatrixDiagV3.kernel(diagonals, 0, -1, -1, blank((), diagonals.dtype))


@op("Diag", ["diagonal: T"], ["output: T"], ["T: {floats, complexes, int32, int64}"])
def Diag(x: Array) -> Array:
    """Return a tensor of twice the rank, with `diagonal[i, j...]` at `[i, j..., i, j...]`."""
    return namespace(x).diag(x.ravel()).reshape(x.shape * 2)


@Diag.shape
def _(x: Operand) -> Shape:
    dims = x.with_rank_at_least(1)
    return dims and dims * 2


@op("DiagPart", ["input: T"], ["diagonal: T"], ["T: {floats, complexes, int32, int64}"])
def DiagPart(x: Array) -> Array:
    """Return the elements at `[i, j..., i, j...]`, which undoes Diag."""
    half = x.shape[: x.ndim // 2]
    return x.reshape(math.prod(half), math.prod(half)).diagonal().reshape(half)


@DiagPart.shape
def _(x: Operand) -> Shape:
    dims = x.with_rank_at_least(2)
    if dims is None:
        return None
    first, second = dims[: len(dims) // 2], dims[len(dims) // 2 :]
    if not compatible(first, second):
        raise x.refuse("have the same sizes twice over")
    return merge(first, second)


Diag.gradient("diagonal")(lambda g, x: DiagPart(g))
DiagPart.gradient("input")(lambda g, x: Diag(g))
MatrixDiag.gradient("diagonal")(lambda g, x: MatrixDiagPart(g))
MatrixDiagPart.gradient("input")(lambda g, x: MatrixSetDiag(ops.ZerosLike(x), g))
MatrixSetDiag.gradient("input")(lambda g, x, diagonals: MatrixSetDiag(g, ops.ZerosLike(diagonals)))
MatrixSetDiag.gradient("diagonal")(lambda g, x, diagonals: MatrixDiagPart(g))
