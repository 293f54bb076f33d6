"""Ops of TensorFlow 0.x and 1.x that a later op does the work of."""

from __future__ import annotations

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import sum_over_copies
from pixgraph._src.ops.common import INDEX
from pixgraph._src.ops.indexing import GatherV2, check_indices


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
