"""A sparse tensor as three strings or variants, which is how loops and datasets go over one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from pixgraph._src.core import dtypes, handles, tensor_proto
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.records.tensors import ParseTensor
from pixgraph._src.ops.sparse.indices import count_and_rank, flat_indices, require_order

_SPARSE = ["sparse_indices: int64", "sparse_values: T", "sparse_shape: int64"]
_PACKED = ["serialized_sparse: out_type"]
_ATTRS = ["T: type", "out_type: {string, variant} = DT_STRING"]


def _packed(parts: Sequence[Array], out_type: DType) -> list[Array]:
    if out_type is dtypes.variant:
        return [handles.box(part.copy()) for part in parts]
    return [tensor_proto.make_proto(part).SerializeToString() for part in parts]


@op("SerializeSparse", _SPARSE, _PACKED, _ATTRS)
def SerializeSparse(*parts: Array, out_type: DType) -> Array:
    """Return a sparse tensor's indices, values and shape as a vector of three."""
    return _packed(parts, out_type)


@SerializeSparse.shape
def _(*parts: Operand) -> Shape:
    count_and_rank(*parts)
    return (3,)


@op("SerializeManySparse", _SPARSE, _PACKED, _ATTRS, static=["sparse_shape"])
def SerializeManySparse(
    indices: Array, values: Array, shape: list[int], *, out_type: DType
) -> Array:
    """Return what SerializeSparse does, for each row of a sparse tensor."""
    require_order(indices, flat_indices(indices, shape))
    splits = np.searchsorted(indices[:, 0], np.arange(shape[0] + 1))
    rows = [
        _packed([indices[a:b, 1:], values[a:b], np.array(shape[1:], np.int64)], out_type)
        for a, b in itertools.pairwise(splits)
    ]
    return np.array(rows, dtypes.to_numpy(out_type)).reshape(-1, 3)


@SerializeManySparse.shape
def _(indices: Operand, values: Operand, shape: Operand) -> Shape:
    if count_and_rank(indices, values, shape)[1] in (0, 1):
        raise shape.refuse("have 2 sizes or more")
    return (shape.vector() or [None])[0], 3


def _unpacked(row: Array, dtype: DType) -> list[Array]:
    def part(packed: Array, dtype: DType) -> Array:
        if dtypes.of_numpy(packed.dtype) is dtypes.string:
            return ParseTensor.kernel(packed, out_type=dtype)
        array = handles.unbox(packed, np.ndarray)
        if (held := dtypes.of_numpy(array.dtype)) is not dtype:
            raise ValueError(f"expected a variant that holds {dtype.name}, got {held.name}.")
        return array

    parts = [part(row[i, ...], x) for i, x in enumerate([dtypes.int64, dtype, dtypes.int64])]
    count_and_rank(*map(Operand, ["indices", "values", "shape"], map(np.shape, parts)))
    return parts


@op(
    "DeserializeSparse",
    ["serialized_sparse: Tserialized"],
    ["sparse_indices: int64", "sparse_values: dtype", "sparse_shape: int64"],
    ["dtype: type", "Tserialized: {string, variant} = DT_STRING"],
)
def DeserializeSparse(packed: Array, *, dtype: DType) -> tuple[Array, Array, Array]:
    """Stack serialized sparse tensors, in the smallest shape that holds each of them."""
    batch = packed.shape[:-1]
    if not math.prod(batch):
        raise ValueError("there must be at least one sparse tensor.")
    rows = [_unpacked(row, dtype) for row in packed.reshape(-1, 3)]
    indices, values, shapes = zip(*rows, strict=True)
    if len(ranks := set(map(len, shapes))) > 1:
        raise ValueError(f"the sparse tensors must have one rank, got {sorted(ranks)}.")
    places = np.array(list(np.ndindex(batch)), np.int64).repeat(list(map(len, values)), axis=0)
    return np.hstack([places, np.concat(indices)]), np.concat(values), [*batch, *np.max(shapes, 0)]


@DeserializeSparse.shape
def _(packed: Operand) -> tuple[Shape, Shape, Shape]:
    if (packed.with_rank_at_least(1) or [3])[-1] not in (3, None):
        raise packed.refuse("end with a size of 3")
    return (None, None), (None,), (None,)


DeserializeSparse.alias(
    "DeserializeManySparse", inputs=["serialized_sparse: string"], attrs=["dtype: type"]
)
