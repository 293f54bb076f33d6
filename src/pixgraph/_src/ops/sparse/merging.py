"""Ops that combine two sparse tensors, at each place where either has a value."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import NUMBERS_OR_QUANTIZED, common_shape, scatter
from pixgraph._src.ops.sparse.indices import count_and_rank, flat_indices

_PAIR = [f"{x}_{part}" for x in "ab" for part in ("indices: int64", "values: T", "shape: int64")]
_REAL = "{floats, signed, unsigned}"


def _aligned(*pair: Array) -> tuple[Array, Array, Array, Array]:
    """Return the places, each tensor's values there or zeros, and which places both have."""
    a_indices, a, shape, b_indices, b, b_shape = pair
    if (shape != b_shape).any():
        raise ValueError(f"the shapes must be equal, got {shape.tolist()} and {b_shape.tolist()}.")
    indices = np.concat([a_indices, b_indices])
    flat = flat_indices(indices, shape.tolist())
    _, first, places, counts = np.unique(flat, True, True, True)
    a, b = scatter(len(first), places[: len(a)], a), scatter(len(first), places[len(a) :], b)
    return indices[first], a, b, counts > 1


def _shapes(*inputs: Operand) -> tuple[Shape, Shape, Shape]:
    common_shape([inputs[2], inputs[5]])
    (_, rank), _ = count_and_rank(*inputs[:3]), count_and_rank(*inputs[3:6])
    for threshold in inputs[6:]:
        threshold.with_rank(0)
    return (None, rank), (None,), (rank,)


@op(
    "SparseAdd",
    [*_PAIR, "thresh: Treal"],
    ["sum_indices: int64", "sum_values: T", "sum_shape: int64"],
    [f"T: {NUMBERS_OR_QUANTIZED}", f"Treal: {_REAL}"],
    shape=_shapes,
)
def SparseAdd(*inputs: Array) -> tuple[Array, Array, Array]:
    """Add sparse tensors. Where both have a value, a sum smaller than `thresh` is left out."""
    indices, a, b, shared = _aligned(*inputs[:6])
    kept = ~shared | (np.abs(a + b) >= inputs[6])
    return indices[kept], (a + b)[kept], inputs[2]


def _extreme(name: str, types: str, choose: Any) -> None:
    @op(
        f"SparseSparse{name}",
        _PAIR,
        ["output_indices: int64", "output_values: T"],
        [f"T: {types}"],
        shape=lambda *pair: _shapes(*pair)[:2],
        summary=f"Return the {name.lower()} of sparse tensors, in which a missing value is zero.",
    )
    def _(*pair: Array) -> tuple[Array, Array]:
        indices, a, b, _ = _aligned(*pair)
        return indices, choose(a, b)


_extreme("Maximum", _REAL, np.maximum)
_extreme("Minimum", NUMBERS_OR_QUANTIZED, np.minimum)
