"""From the features of a batch of messages to dense, sparse and ragged tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from google.protobuf.message import DecodeError, Message

from pixgraph._src.core import dtypes, limits
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.shapes import Dims, Shape, TensorShape, as_shape
from pixgraph._src.ops.sparse.partitions import coordinates, rows_and_columns, splits_of
from pixgraph._src.proto.example_pb2 import Feature, Features

M = TypeVar("M", bound=Message)

TYPES = "list({float, int64, string}) >= 0"
SPLIT_TYPES = "list({int32, int64}) >= 0"
_KINDS = {dtypes.float32: "float_list", dtypes.int64: "int64_list", dtypes.string: "bytes_list"}


def parse_all(serialized: Array, kind: type[M]) -> list[M]:
    messages = []
    for text in serialized.flat:
        try:
            messages.append(kind.FromString(text))
        except DecodeError:
            raise ValueError(f"{text[:40]!r} is not a serialized {kind.__name__}.") from None
    return messages


def names(keys: Iterable[Any]) -> list[str]:
    """Return keys as text, be they an attr, a vector or a list of scalars."""
    return [
        key if isinstance(key, str) else np.asarray(key, object).item().decode() for key in keys
    ]


def matched(*columns: Sequence[Any]) -> Iterable[Any]:
    """Pair each key with its dtype, and with whatever else the op says about it."""
    if len({len(column) for column in columns}) > 1:
        raise ValueError("each key must have one dtype, and each dense key a shape and a default.")
    return zip(*columns, strict=True)


def transposed(tensors: Iterable[Sequence[Any]], parts: int) -> list[list[Any]]:
    """Turn the parts of each tensor into a list for each part, as the ops' outputs are."""
    return [list(part) for part in zip(*tensors, strict=True)] or [[] for _ in range(parts)]


def values_of(feature: Feature | None, key: str, dtype: DType) -> Array | None:
    """Return None for a feature that is absent, or that holds no list at all."""
    kind = None if feature is None else feature.WhichOneof("kind")
    if kind is None:
        return None
    if kind != _KINDS[dtype]:
        raise ValueError(f"the feature {key!r} must be a {_KINDS[dtype]}, got a {kind}.")
    return np.fromiter(getattr(feature, kind).value, dtypes.to_numpy(dtype))


def ragged(features: Iterable[Feature | None], key: str, dtype: DType) -> tuple[Array, Array]:
    """Return all the values of `features`, and the splits between them."""
    empty = np.empty(0, dtypes.to_numpy(dtype))
    rows = [empty if (row := values_of(x, key, dtype)) is None else row for x in features]
    return np.concat([empty, *rows]), splits_of(list(map(len, rows)))


def sparse(values: Array, *nested_splits: Array, batched: bool) -> tuple[Array, Array, Array]:
    indices, shape = coordinates(nested_splits)
    return (indices, values, shape) if batched else (indices[:, 1:], values, shape[1:])


def padded(values: Array, splits: Array, padding: Array) -> Array:
    shape = len(splits) - 1, np.diff(splits).max(initial=0), *values.shape[1:]
    limits.check_array(shape, values.dtype)
    dense = np.full(shape, padding)
    dense[rows_and_columns(splits)] = values
    return dense


def known_sizes(shape: TensorShape) -> tuple[int, ...]:
    shape.assert_is_fully_defined()
    return tuple(map(int, shape))


class Batch(NamedTuple):
    """The features of some messages. Unless `batched` there is one, and no axis counts them."""

    records: Sequence[Features]
    batched: bool

    def ragged(self, keys: Iterable[Any], types: Sequence[DType]) -> list[list[Array]]:
        return transposed((self._rows(*x) for x in matched(names(keys), types)), 2)

    def sparse(self, keys: Iterable[Any], types: Sequence[DType]) -> list[list[Array]]:
        rows = zip(*self.ragged(keys, types), strict=True)
        return transposed((sparse(*x, batched=self.batched) for x in rows), 3)

    def dense(
        self, keys: Iterable[Any], shapes: Sequence[TensorShape], defaults: Sequence[Array]
    ) -> list[Array]:
        tensors = [
            (self._padded if shape.as_list()[:1] == [None] else self._fixed)(key, shape, default)
            for key, shape, default in matched(names(keys), shapes, defaults)
        ]
        return tensors if self.batched else [tensor[0, ...] for tensor in tensors]

    def _rows(self, key: str, dtype: DType) -> tuple[Array, Array]:
        return ragged((record.feature.get(key) for record in self.records), key, dtype)

    def _fixed(self, key: str, shape: TensorShape, default: Array) -> Array:
        sizes, rows = known_sizes(shape), []
        if default.size and default.shape != sizes:
            raise ValueError(
                f"the default of {key!r} must have shape {list(sizes)}, got {list(default.shape)}."
            )
        for number, record in enumerate(self.records):
            row = values_of(record.feature.get(key), key, dtypes.of_numpy(default.dtype))
            if row is None and not default.size:
                raise ValueError(
                    f"example {number} lacks the feature {key!r}, which has no default. "
                    f"It has {sorted(record.feature)}."
                )
            if row is not None and len(row) != math.prod(sizes):
                raise ValueError(
                    f"the feature {key!r} of example {number} has {len(row)} values, "
                    f"which do not make the shape {list(sizes)}."
                )
            rows.append(default.ravel() if row is None else row)
        return np.array(rows, default.dtype).reshape(len(rows), *sizes)

    def _padded(self, key: str, shape: TensorShape, padding: Array) -> Array:
        if padding.size != 1:
            raise ValueError(f"the padding of {key!r} must be one value, got {padding.size}.")
        inner = known_sizes(shape[1:])
        values, splits = self._rows(key, dtypes.of_numpy(padding.dtype))
        stride = max(math.prod(inner), 1)
        if (splits % stride).any():
            raise ValueError(f"the feature {key!r} must have a multiple of {stride} values.")
        blocks = values.reshape(len(values) // stride, *inner)
        return padded(blocks, splits // stride, padding.reshape(()))


def batch_shape(serialized: Operand) -> Shape:
    if (serialized.rank or 0) > 1:
        raise serialized.refuse("be a scalar or a vector")
    return serialized.shape


def dense_shapes(batch: Shape, shapes: Sequence[TensorShape], *steps: None) -> list[Shape]:
    return [
        None if batch is None or dims is None else (*batch, *steps, *dims)
        for dims in map(as_shape, shapes)
    ]


def sparse_shapes(batch: Shape, types: Sequence[DType], axes: int = 1) -> list[list[Dims]]:
    rank = None if batch is None else len(batch) + axes
    return transposed([((None, rank), (None,), (rank,))] * len(types), 3)


def vectors(types: Sequence[DType], parts: int) -> list[list[Dims]]:
    return transposed([[(None,)] * parts] * len(types), parts)
