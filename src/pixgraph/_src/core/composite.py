"""Sparse and ragged values. Each is a few ordinary tensors, and its spec takes it apart."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import apply, convert_to_tensor
from pixgraph._src.core.dtypes import DType, DTypeLike
from pixgraph._src.core.shapes import ShapeLike, TensorShape
from pixgraph._src.core.tensor import EagerTensor, Tensor, TensorLike, TensorSpec


class SparseTensorValue(NamedTuple):
    """A sparse tensor as arrays: what a session is fed for one, and returns."""

    indices: Any
    values: Any
    dense_shape: Any


class SparseTensor:
    """Element i is `values[i]`, at the position `indices[i]` in a tensor of `dense_shape`."""

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        self.indices = convert_to_tensor(indices, dtypes.int64)
        self.values = convert_to_tensor(values)
        self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64)
        count, rank = self.values.shape.with_rank(1), self.dense_shape.shape.with_rank(1)
        self.indices.shape.assert_is_compatible_with(count + rank)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        if isinstance(self.dense_shape, EagerTensor):
            return TensorShape(self.dense_shape.numpy())
        (rank,) = self.dense_shape.shape.with_rank(1).as_list()
        return TensorShape(None if rank is None else [None] * rank)

    def __repr__(self) -> str:
        return f"SparseTensor({self.indices}, {self.values}, {self.dense_shape})"


class RaggedTensor:
    """Rows of different lengths. Row i is `values[row_splits[i]:row_splits[i + 1]]`.

    >>> pg.RaggedTensor.from_row_lengths([3, 1, 4], [2, 0, 1]).to_list()
    [[3, 1], [], [4]]
    """

    values: Tensor | RaggedTensor
    row_splits: Tensor

    @classmethod
    def from_row_splits(
        cls, values: TensorLike | RaggedTensor, row_splits: TensorLike
    ) -> RaggedTensor:
        ragged = cls()
        ragged.values = values if isinstance(values, RaggedTensor) else convert_to_tensor(values)
        ragged.row_splits = convert_to_tensor(row_splits, dtype_hint=_splits_dtype(row_splits))
        count = ragged.values.shape.with_rank_at_least(1)[0]
        if isinstance(ragged.row_splits, EagerTensor):
            splits = np.asarray(ragged.row_splits)
            rises = splits.ndim == 1 and splits[:1].tolist() == [0] and (np.diff(splits) >= 0).all()
            if not rises or not TensorShape([count]).is_compatible_with(splits[-1:]):
                raise ValueError(f"row_splits must rise from 0 to {count}, got {splits}.")
        return ragged

    @classmethod
    def from_row_lengths(
        cls, values: TensorLike | RaggedTensor, row_lengths: TensorLike
    ) -> RaggedTensor:
        lengths = convert_to_tensor(row_lengths, dtype_hint=_splits_dtype(row_lengths))
        ends = apply("Cumsum", [lengths, 0], {})
        return cls.from_row_splits(values, apply("Pad", [ends, [[1, 0]]], {}))

    @classmethod
    def from_nested_row_splits(
        cls, flat_values: TensorLike, nested_row_splits: Sequence[TensorLike]
    ) -> RaggedTensor:
        outer, *inner = nested_row_splits
        values = cls.from_nested_row_splits(flat_values, inner) if inner else flat_values
        return cls.from_row_splits(values, outer)

    @property
    def flat_values(self) -> Tensor:
        return self.values.flat_values if isinstance(self.values, RaggedTensor) else self.values

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        inner = self.values.nested_row_splits if isinstance(self.values, RaggedTensor) else ()
        return self.row_splits, *inner

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        (ends,) = self.row_splits.shape.with_rank(1).as_list()
        return TensorShape([ends and ends - 1, None]) + self.values.shape[1:]

    def row_lengths(self) -> Tensor:
        return self.row_splits[1:] - self.row_splits[:-1]

    def to_list(self) -> list[Any]:
        values = self.values
        items = values.to_list() if isinstance(values, RaggedTensor) else values.numpy().tolist()
        return [items[start:end] for start, end in itertools.pairwise(self.row_splits.numpy())]

    def __repr__(self) -> str:
        if isinstance(self.row_splits, EagerTensor):
            return f"<pg.RaggedTensor {self.to_list()}>"
        return f"<pg.RaggedTensor shape={self.shape} dtype={self.dtype.name}>"


def _splits_dtype(given: object) -> DType | None:
    return None if hasattr(given, "dtype") else dtypes.int64


@dataclass(frozen=True, init=False)
class SparseTensorSpec:
    """The partial shape and the dtype that a sparse tensor must have."""

    shape: TensorShape
    dtype: DType

    def __init__(self, shape: ShapeLike = None, dtype: DTypeLike = dtypes.float32) -> None:
        vars(self).update(shape=TensorShape(shape), dtype=dtypes.as_dtype(dtype))


@dataclass(frozen=True, init=False)
class RaggedTensorSpec:
    """The partial shape, the dtype and the number of ragged axes that a value must have."""

    shape: TensorShape
    dtype: DType
    ragged_rank: int
    row_splits_dtype: DType

    def __init__(
        self,
        shape: ShapeLike = None,
        dtype: DTypeLike = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
    ) -> None:
        shape = TensorShape(shape)
        vars(self).update(
            shape=shape,
            dtype=dtypes.as_dtype(dtype),
            ragged_rank=len(shape) - 1 if ragged_rank is None else ragged_rank,
            row_splits_dtype=dtypes.as_dtype(row_splits_dtype),
        )


Spec: TypeAlias = TensorSpec | SparseTensorSpec | RaggedTensorSpec


def parts_of(spec: Spec) -> list[TensorSpec]:
    """Return the specs of the tensors that a value is made of, in TensorFlow's order."""
    if isinstance(spec, TensorSpec):
        return [spec]
    if isinstance(spec, SparseTensorSpec):
        rank = spec.shape.rank
        return [
            TensorSpec([None, rank], dtypes.int64, "indices"),
            TensorSpec([None], spec.dtype, "values"),
            TensorSpec([rank], dtypes.int64, "dense_shape"),
        ]
    inner = spec.shape[spec.ragged_rank + 1 :]
    values = TensorSpec(TensorShape([None]) + inner, spec.dtype, "flat_values")
    return [values, *[TensorSpec([None], spec.row_splits_dtype, "row_splits")] * spec.ragged_rank]


def split(spec: Spec, value: Any) -> list[Any]:
    """Take apart one of our values or of TensorFlow's, a sparse triple, or ragged nested lists."""
    if isinstance(spec, TensorSpec):
        return [value]
    if isinstance(spec, SparseTensorSpec):
        if hasattr(value, "dense_shape"):
            return [value.indices, value.values, value.dense_shape]
        if isinstance(value, tuple) and len(value) == 3:
            return list(value)
        raise TypeError("expected a SparseTensor, or a tuple of indices, values and dense_shape.")
    if hasattr(value, "nested_row_splits"):
        if (rank := len(value.nested_row_splits)) != spec.ragged_rank:
            raise TypeError(f"expected a ragged_rank of {spec.ragged_rank}, got {rank}.")
        return [value.flat_values, *value.nested_row_splits]
    splits = []
    for _ in range(spec.ragged_rank):
        splits.append(list(itertools.accumulate(map(len, value), initial=0)))
        value = [item for row in value for item in row]
    inner = parts_of(spec)[0].shape[1:]
    empty = np.zeros([0, *(size or 0 for size in inner.as_list())] if inner else 0, bool)
    return [value or empty.astype(dtypes.to_numpy(spec.dtype)), *splits]


def join(spec: Spec, parts: Sequence[Tensor]) -> Any:
    if isinstance(spec, TensorSpec):
        return parts[0]
    if isinstance(spec, SparseTensorSpec):
        return SparseTensor(*parts)
    return RaggedTensor.from_nested_row_splits(parts[0], parts[1:])
