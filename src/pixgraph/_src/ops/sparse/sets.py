"""Ops on the sets along the last axis. Losses and metrics check their weights with them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.ops.common import tally
from pixgraph._src.ops.sparse.indices import count_and_rank, flat_indices, require_order

_ATTRS = ["validate_indices: bool = true", "T: {signed, string, uint16, uint8}"]
_OPERATIONS: dict[str, Any] = {
    "a-b": np.setdiff1d,
    "b-a": lambda a, b: np.setdiff1d(b, a),
    "intersection": np.intersect1d,
    "union": np.union1d,
}


class _Sets(NamedTuple):
    batch: list[int]
    owners: Array  # For each value, the flat index of its set.
    values: Array


def _read(parts: Sequence[Array], validate: bool) -> _Sets:
    """Read a dense tensor, or the three parts of a sparse one."""
    if len(parts) == 1:
        *batch, width = parts[0].shape
        return _Sets(batch, np.arange(math.prod(batch)).repeat(width), parts[0].ravel())
    indices, values, shape = parts
    if validate:
        require_order(indices, flat_indices(indices, shape.tolist()))
    batch = shape[:-1].tolist()
    return _Sets(batch, flat_indices(indices[:, :-1], batch), values)


def _rank(parts: Sequence[Operand]) -> Dim:
    rank = count_and_rank(*parts)[1] if len(parts) > 1 else parts[0].rank
    if rank in (0, 1):
        raise ValueError(f"sets must have rank 2 or more, got {rank}.")
    return rank


def _sparse(name: str) -> list[str]:
    return [f"{name}_indices: int64", f"{name}_values: T", f"{name}_shape: int64"]


def _define(name: str, first: list[str], second: list[str]) -> None:
    def shape(*inputs: Operand) -> tuple[Shape, Shape, Shape]:
        ranks = _rank(inputs[: len(first)]), _rank(inputs[len(first) :])
        return (None, ranks[0] or ranks[1]), (None,), (ranks[0] or ranks[1],)

    attrs = ["set_operation: string", *_ATTRS]

    @op(f"{name}SetOperation", first + second, _sparse("result"), attrs, shape=shape)
    def _(*inputs: Array, set_operation: str, validate_indices: bool) -> tuple[Array, ...]:
        """Return "a-b", "b-a", the "intersection" or the "union" of each pair of sets, sorted."""
        if (combine := _OPERATIONS.get(set_operation.lower())) is None:
            raise ValueError(f"{set_operation!r} is none of the operations {list(_OPERATIONS)}.")
        a, b = (_read(x, validate_indices) for x in (inputs[: len(first)], inputs[len(first) :]))
        if a.batch != b.batch:
            raise ValueError(f"the sets must have one batch shape, got {a.batch} and {b.batch}.")
        # A member is one number, from its set and its value, so all sets are combined at once.
        alphabet, codes = np.unique(np.concat([a.values, b.values]), return_inverse=True)
        members = np.concat([a.owners, b.owners]) * len(alphabet) + codes
        owners, codes = np.divmod(combine(*np.split(members, [len(a.values)])), len(alphabet))
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        indices = np.stack([*np.unravel_index(owners, a.batch), places], axis=1)
        return indices, alphabet[codes], [*a.batch, places.max(initial=-1) + 1]


_define("DenseToDense", ["set1: T"], ["set2: T"])
_define("DenseToSparse", ["set1: T"], _sparse("set2"))
_define("SparseToSparse", _sparse("set1"), _sparse("set2"))


@op("SetSize", _sparse("set"), ["size: int32"], _ATTRS)
def SetSize(*parts: Array, validate_indices: bool) -> Array:
    """Count the distinct values in each set."""
    batch, owners, values = _read(parts, validate_indices)
    members = np.unique([owners, np.unique(values, return_inverse=True)[1]], axis=1)
    return tally(members[0], math.prod(batch)).reshape(batch)


@SetSize.shape
def _(*parts: Operand) -> Shape:
    _rank(parts)
    sizes = parts[2].vector()
    return None if sizes is None else tuple(sizes[:-1])
