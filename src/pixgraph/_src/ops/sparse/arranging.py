"""Ops that move the values of sparse tensors, and compute nothing with them."""

from __future__ import annotations

import math

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import INDEX, as_sizes
from pixgraph._src.ops.sparse.indices import flat_indices


@op(
    "SparseToDense",
    ["sparse_indices: Tindices", "output_shape: Tindices", "sparse_values: T", "default_value: T"],
    ["dense: T"],
    ["validate_indices: bool = true", "T: type", f"Tindices: {INDEX}"],
    static=["output_shape"],
)
def SparseToDense(
    indices: Array, shape: list[int], values: Array, default: Array, *, validate_indices: bool
) -> Array:
    """Return `default_value` in `output_shape`, with `sparse_values` at `sparse_indices`."""
    rows = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    flat = flat_indices(rows, shape)
    if validate_indices and (wrong := rows[1:][flat[1:] <= flat[:-1]]).size:
        raise ValueError(
            f"index {wrong[0].tolist()} is repeated or out of order. SparseReorder sorts indices."
        )
    dense = np.full(math.prod(shape), default)
    dense[flat] = values
    return dense.reshape(shape)


@SparseToDense.shape
def _(indices: Operand, shape: Operand, values: Operand, default: Operand) -> Shape:
    default.with_rank(0)
    if indices.shape is not None:
        if len(indices.shape) > 2:
            raise indices.refuse("have rank 2 or less")
        count, rank, *_ = (*indices.shape, 1, 1)
        shape.with_shape(rank)
        if values.shape != ():
            values.with_shape(count)
    return as_sizes(shape)
