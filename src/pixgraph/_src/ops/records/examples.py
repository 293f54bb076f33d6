"""Ops that parse Example messages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape, TensorShape
from pixgraph._src.ops.records import features
from pixgraph._src.ops.records.features import SPLIT_TYPES, TYPES, Batch
from pixgraph._src.proto.example_pb2 import Example

_DEFAULTS = "dense_defaults: Tdense"
_SPARSE_TYPES, _DENSE_TYPES = f"sparse_types: {TYPES}", f"Tdense: {TYPES}"
_SHAPES = "dense_shapes: list(shape) >= 0"


def _outputs(count: str) -> list[str]:
    return [
        f"sparse_indices: {count} * int64",
        "sparse_values: sparse_types",
        f"sparse_shapes: {count} * int64",
        "dense_values: Tdense",
    ]


def _batch(serialized: Array) -> Batch:
    examples = features.parse_all(serialized, Example)
    return Batch([example.features for example in examples], serialized.ndim == 1)


def _shapes(batch: Shape, attrs: dict[str, Any]) -> tuple[Any, ...]:
    sparse = features.sparse_shapes(batch, attrs["sparse_types"])
    return *sparse, features.dense_shapes(batch, attrs["dense_shapes"])


@op(
    "ParseExample",
    [
        "serialized: string",
        "names: string",
        "sparse_keys: Nsparse * string",
        "dense_keys: Ndense * string",
        _DEFAULTS,
    ],
    _outputs("Nsparse"),
    ["Nsparse: int >= 0", "Ndense: int >= 0", _SPARSE_TYPES, _DENSE_TYPES, _SHAPES],
    shape=lambda serialized, *_, **attrs: _shapes(serialized.with_rank(1), attrs),
)
def ParseExample(
    serialized: Array,
    names: Array,
    sparse_keys: Sequence[Any],
    dense_keys: Sequence[Any],
    defaults: list[Array],
    *,
    sparse_types: Sequence[DType],
    dense_shapes: Sequence[TensorShape],
) -> tuple[list[Array], ...]:
    """Return features of a batch of Examples, as sparse and dense tensors."""
    batch = _batch(serialized)
    return *batch.sparse(sparse_keys, sparse_types), batch.dense(dense_keys, dense_shapes, defaults)


@op(
    "ParseSingleExample",
    ["serialized: string", _DEFAULTS],
    _outputs("num_sparse"),
    [
        "num_sparse: int >= 0",
        "sparse_keys: list(string) >= 0",
        "dense_keys: list(string) >= 0",
        _SPARSE_TYPES,
        _DENSE_TYPES,
        _SHAPES,
    ],
    shape=lambda serialized, *_, **attrs: _shapes(serialized.with_rank(0), attrs),
)
def ParseSingleExample(serialized: Array, defaults: list[Array], **attrs: Any) -> tuple[Any, ...]:
    """Return features of one Example, as sparse and dense tensors."""
    batch = _batch(serialized)
    return (
        *batch.sparse(attrs["sparse_keys"], attrs["sparse_types"]),
        batch.dense(attrs["dense_keys"], attrs["dense_shapes"], defaults),
    )


@op(
    "ParseExampleV2",
    [
        "serialized: string",
        "names: string",
        "sparse_keys: string",
        "dense_keys: string",
        "ragged_keys: string",
        _DEFAULTS,
    ],
    [
        *_outputs("num_sparse"),
        "ragged_values: ragged_value_types",
        "ragged_row_splits: ragged_split_types",
    ],
    [
        _DENSE_TYPES,
        "num_sparse: int >= 0",
        _SPARSE_TYPES,
        f"ragged_value_types: {TYPES}",
        f"ragged_split_types: {SPLIT_TYPES}",
        _SHAPES,
    ],
)
def ParseExampleV2(
    serialized: Array,
    names: Array,
    sparse_keys: Array,
    dense_keys: Array,
    ragged_keys: Array,
    defaults: list[Array],
    **attrs: Any,
) -> tuple[list[Array], ...]:
    """Return features of one Example or of a batch, as sparse, dense and ragged tensors."""
    batch = _batch(serialized)
    return (
        *batch.sparse(sparse_keys.flat, attrs["sparse_types"]),
        batch.dense(dense_keys.flat, attrs["dense_shapes"], defaults),
        *batch.ragged(ragged_keys.flat, attrs["ragged_value_types"]),
    )


@ParseExampleV2.shape
def _(serialized: Operand, *_: Any, **attrs: Any) -> tuple[Any, ...]:
    ragged = features.vectors(attrs["ragged_value_types"], 2)
    return *_shapes(features.batch_shape(serialized), attrs), *ragged
