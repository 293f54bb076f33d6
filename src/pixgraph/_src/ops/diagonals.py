"""Ops on the diagonals of matrices."""

from __future__ import annotations

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import INDEX, blank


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
