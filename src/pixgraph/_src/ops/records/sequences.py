"""Ops that parse SequenceExample messages: a context, and lists with a feature for each step."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape, TensorShape
from pixgraph._src.ops.records import features
from pixgraph._src.ops.records.features import SPLIT_TYPES, TYPES, Batch, matched, names, transposed
from pixgraph._src.ops.sparse.partitions import splits_of
from pixgraph._src.proto.example_pb2 import FeatureLists, SequenceExample


class _Lists(NamedTuple):
    """The feature lists of some messages, as `Batch` has their contexts."""

    records: Sequence[FeatureLists]
    batched: bool

    def ragged(self, keys: Iterable[Any], types: Sequence[DType]) -> list[list[Array]]:
        return transposed((self._steps(*x) for x in matched(names(keys), types)), 3)

    def sparse(self, keys: Iterable[Any], types: Sequence[DType]) -> list[list[Array]]:
        steps = zip(*self.ragged(keys, types), strict=True)
        return transposed((features.sparse(*x, batched=self.batched) for x in steps), 3)

    def dense(
        self,
        keys: Iterable[Any],
        types: Sequence[DType],
        shapes: Sequence[TensorShape],
        optional: Collection[str],
    ) -> list[list[Array]]:
        wanted = matched(names(keys), types, shapes)
        return transposed((self._padded(optional, *x) for x in wanted), 2)

    def _steps(self, key: str, dtype: DType) -> tuple[Array, Array, Array]:
        """Return all the values, the splits between messages, and those between steps."""
        found = [record.feature_list.get(key) for record in self.records]
        lists = [() if steps is None else steps.feature for steps in found]
        values, inner = features.ragged(itertools.chain.from_iterable(lists), key, dtype)
        return values, splits_of(list(map(len, lists))), inner

    def _padded(
        self, optional: Collection[str], key: str, dtype: DType, shape: TensorShape
    ) -> tuple[Array, Array]:
        if key not in optional and any(key not in x.feature_list for x in self.records):
            raise ValueError(f"an example lacks the feature list {key!r}, which is required.")
        values, outer, inner = self._steps(key, dtype)
        sizes = features.known_sizes(shape)
        if (wrong := np.diff(inner)[np.diff(inner) != math.prod(sizes)]).size:
            raise ValueError(
                f"a step of the feature list {key!r} has {wrong[0]} values, "
                f"which do not make the shape {list(sizes)}."
            )
        padding = np.array(b"" if dtype is dtypes.string else 0, values.dtype)
        dense = features.padded(values.reshape(outer[-1], *sizes), outer, padding)
        return (dense, np.diff(outer)) if self.batched else (dense[0], outer[1])


def _parse(
    serialized: Array,
    keys: Sequence[Iterable[Any]],
    optional: Iterable[Any],
    defaults: list[Array],
    attrs: dict[str, Any],
) -> tuple[list[Array], ...]:
    """Return what ParseSequenceExampleV2 does, with `keys` in the order of its inputs."""
    sparse, dense, ragged, list_sparse, list_dense, list_ragged = keys
    examples, batched = features.parse_all(serialized, SequenceExample), serialized.ndim == 1
    context = Batch([example.context for example in examples], batched)
    lists = _Lists([example.feature_lists for example in examples], batched)
    dense_types = attrs["feature_list_dense_types"]
    return (
        *context.sparse(sparse, attrs["context_sparse_types"]),
        context.dense(dense, attrs["context_dense_shapes"], defaults),
        *context.ragged(ragged, attrs.get("context_ragged_value_types", ())),
        *lists.sparse(list_sparse, attrs["feature_list_sparse_types"]),
        *lists.dense(list_dense, dense_types, attrs["feature_list_dense_shapes"], names(optional)),
        *lists.ragged(list_ragged, attrs.get("feature_list_ragged_value_types", ())),
    )


def _shapes(batch: Shape, attrs: dict[str, Any]) -> tuple[Any, ...]:
    return (
        *features.sparse_shapes(batch, attrs["context_sparse_types"]),
        features.dense_shapes(batch, attrs["context_dense_shapes"]),
        *features.vectors(attrs.get("context_ragged_value_types", ()), 2),
        *features.sparse_shapes(batch, attrs["feature_list_sparse_types"], axes=2),
        features.dense_shapes(batch, attrs["feature_list_dense_shapes"], None),
        [batch] * len(attrs["feature_list_dense_shapes"]),
        *features.vectors(attrs.get("feature_list_ragged_value_types", ()), 3),
    )


def _without_ragged(outputs: Sequence[Any]) -> tuple[Any, ...]:
    return *outputs[:4], *outputs[6:11]


_OUTPUTS = [
    "context_sparse_indices: Ncontext_sparse * int64",
    "context_sparse_values: context_sparse_types",
    "context_sparse_shapes: Ncontext_sparse * int64",
    "context_dense_values: Tcontext_dense",
    "context_ragged_values: context_ragged_value_types",
    "context_ragged_row_splits: context_ragged_split_types",
    "feature_list_sparse_indices: Nfeature_list_sparse * int64",
    "feature_list_sparse_values: feature_list_sparse_types",
    "feature_list_sparse_shapes: Nfeature_list_sparse * int64",
    "feature_list_dense_values: feature_list_dense_types",
    "feature_list_dense_lengths: Nfeature_list_dense * int64",
    "feature_list_ragged_values: feature_list_ragged_value_types",
    "feature_list_ragged_outer_splits: feature_list_ragged_split_types",
    "feature_list_ragged_inner_splits: feature_list_ragged_split_types",
]
_DEFAULTS = "context_dense_defaults: Tcontext_dense"
_OPTIONAL = "feature_list_dense_missing_assumed_empty"
_GROUPS = ["context_sparse", "context_dense", "feature_list_sparse", "feature_list_dense"]
_OLD_ATTRS = [
    *(f"N{group}: int >= 0 = 0" for group in _GROUPS),
    f"context_sparse_types: {TYPES} = []",
    f"Tcontext_dense: {TYPES} = []",
    f"feature_list_dense_types: {TYPES} = []",
    "context_dense_shapes: list(shape) >= 0 = []",
    f"feature_list_sparse_types: {TYPES} = []",
    "feature_list_dense_shapes: list(shape) >= 0 = []",
]


@op(
    "ParseSequenceExampleV2",
    [
        "serialized: string",
        "debug_name: string",
        "context_sparse_keys: string",
        "context_dense_keys: string",
        "context_ragged_keys: string",
        "feature_list_sparse_keys: string",
        "feature_list_dense_keys: string",
        "feature_list_ragged_keys: string",
        f"{_OPTIONAL}: bool",
        _DEFAULTS,
    ],
    _OUTPUTS,
    [
        "Ncontext_sparse: int >= 0 = 0",
        f"Tcontext_dense: {TYPES} = []",
        f"context_sparse_types: {TYPES} = []",
        f"context_ragged_value_types: {TYPES} = []",
        f"context_ragged_split_types: {SPLIT_TYPES} = []",
        "context_dense_shapes: list(shape) >= 0 = []",
        "Nfeature_list_sparse: int >= 0 = 0",
        "Nfeature_list_dense: int >= 0 = 0",
        f"feature_list_dense_types: {TYPES} = []",
        f"feature_list_sparse_types: {TYPES} = []",
        f"feature_list_ragged_value_types: {TYPES} = []",
        f"feature_list_ragged_split_types: {SPLIT_TYPES} = []",
        "feature_list_dense_shapes: list(shape) >= 0 = []",
    ],
)
def ParseSequenceExampleV2(serialized: Array, *inputs: Any, **attrs: Any) -> tuple[Any, ...]:
    """Return features of SequenceExamples, as sparse, dense and ragged tensors."""
    _, *keys, may_be_missing, defaults = inputs
    keys = [group.ravel() for group in keys]
    if may_be_missing.size != keys[4].size:
        raise ValueError(
            f"feature_list_dense_missing_assumed_empty has {may_be_missing.size} flags, "
            f"for {keys[4].size} keys."
        )
    return _parse(serialized, keys, keys[4][may_be_missing.ravel()], defaults, attrs)


@ParseSequenceExampleV2.shape
def _(serialized: Operand, *_: Any, **attrs: Any) -> tuple[Any, ...]:
    return _shapes(features.batch_shape(serialized), attrs)


@op(
    "ParseSequenceExample",
    ["serialized: string", "debug_name: string", _DEFAULTS],
    _without_ragged(_OUTPUTS),
    [
        f"{_OPTIONAL}: list(string) >= 0",
        *(f"{group}_keys: list(string) >= 0" for group in _GROUPS),
        *_OLD_ATTRS,
    ],
    shape=lambda serialized, *_, **attrs: _without_ragged(_shapes(serialized.with_rank(1), attrs)),
)
def ParseSequenceExample(
    serialized: Array, debug_name: Array, defaults: list[Array], **attrs: Any
) -> tuple[Any, ...]:
    """Return features of a batch of SequenceExamples, as sparse and dense tensors."""
    keys = [attrs[f"{group}_keys"] for group in _GROUPS]
    keys = [*keys[:2], (), *keys[2:], ()]
    return _without_ragged(_parse(serialized, keys, attrs[_OPTIONAL], defaults, attrs))


@op(
    "ParseSingleSequenceExample",
    [
        "serialized: string",
        f"{_OPTIONAL}: string",
        *(f"{group}_keys: N{group} * string" for group in _GROUPS),
        _DEFAULTS,
        "debug_name: string",
    ],
    _without_ragged(_OUTPUTS)[:-1],
    _OLD_ATTRS,
)
def ParseSingleSequenceExample(serialized: Array, *inputs: Any, **attrs: Any) -> tuple[Any, ...]:
    """Return features of one SequenceExample, as sparse and dense tensors."""
    optional, *keys, defaults, _ = inputs
    keys = [*keys[:2], (), *keys[2:], ()]
    return _without_ragged(_parse(serialized, keys, optional.flat, defaults, attrs))[:-1]


@ParseSingleSequenceExample.shape
def _(serialized: Operand, *_: Any, **attrs: Any) -> tuple[Any, ...]:
    return _without_ragged(_shapes(serialized.with_rank(0), attrs))[:-1]
