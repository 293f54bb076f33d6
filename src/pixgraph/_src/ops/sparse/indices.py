"""The checks and the arithmetic of a sparse tensor's indices, which have a row for each value."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.shapes import Dim


def count_and_rank(indices: Operand, values: Operand, shape: Operand) -> tuple[Dim, Dim]:
    """Return how many values a sparse tensor has, and how many axes."""
    count, rank = indices.with_shape(*values.with_rank(1), *shape.with_rank(1))
    return count, rank


def flat_indices(indices: Array, shape: Sequence[int]) -> Array:
    """Return each index as one number, in row-major order. All must be within `shape`."""
    if min(shape, default=0) < 0 or math.prod(shape) >= 2**63:
        raise ValueError(f"a sparse tensor cannot have the shape {list(shape)}.")
    outside = ((indices < 0) | (indices >= np.array(shape, np.int64))).any(axis=1)
    if outside.any():
        first = indices[outside][0].tolist()
        raise ValueError(f"index {first} is outside the shape {list(shape)}.")
    return indices @ np.array([math.prod(shape[i + 1 :]) for i in range(len(shape))], np.int64)


def require_order(indices: Array, flat: Array) -> None:
    if (wrong := indices[1:][flat[1:] <= flat[:-1]]).size:
        raise ValueError(
            f"index {wrong[0].tolist()} is repeated or out of order. SparseReorder sorts indices."
        )
