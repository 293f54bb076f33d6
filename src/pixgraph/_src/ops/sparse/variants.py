"""A ragged tensor as a variant, or as a variant for each row, which is how loops go over one."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes, handles, limits
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.sparse.partitions import check_splits, row_count, splits_of, uniform_splits
from pixgraph._src.ops.sparse.ragged import SPLITS, check_ranks


class Ragged(NamedTuple):
    nested_splits: Sequence[Array]
    values: Array

    @property
    def height(self) -> int:
        return len(self.nested_splits[0]) - 1 if self.nested_splits else len(self.values)

    def row(self, index: int) -> Ragged:
        if not self.nested_splits:
            return Ragged([], self.values[index, ...])
        start, stop = self.nested_splits[0][index : index + 2]
        nested = []
        for splits in self.nested_splits[1:]:
            nested.append(splits[start : stop + 1] - splits[start])
            start, stop = splits[start], splits[stop]
        return Ragged(nested, self.values[start:stop])


@op(
    "RaggedTensorToVariant",
    ["rt_nested_splits: RAGGED_RANK * Tsplits", "rt_dense_values: Tvalues"],
    ["encoded_ragged: variant"],
    ["RAGGED_RANK: int >= 0", "Tvalues: type", SPLITS, "batched_input: bool"],
)
def RaggedTensorToVariant(
    nested_splits: list[Array], values: Array, *, batched_input: bool
) -> Array:
    """Return a variant that holds a ragged tensor or, if `batched_input`, one for each row."""
    if nested_splits:
        check_splits(nested_splits, len(values))
    whole = Ragged([splits.copy() for splits in nested_splits], values.copy())
    if not batched_input:
        return handles.box(whole)
    return [handles.box(whole.row(index)) for index in range(whole.height)]


@RaggedTensorToVariant.shape
def _(nested_splits: list[Operand], values: Operand, *, batched_input: bool) -> Shape:
    if nested_splits or batched_input:
        check_ranks(nested_splits, values)
    if not batched_input:
        return ()
    return (row_count(nested_splits[0]),) if nested_splits else (values.shape or (None,))[:1]


@op(
    "RaggedTensorFromVariant",
    ["encoded_ragged: variant"],
    ["output_nested_splits: output_ragged_rank * Tsplits", "output_dense_values: Tvalues"],
    ["input_ragged_rank: int >= -1", "output_ragged_rank: int >= 0", "Tvalues: type", SPLITS],
    shape=lambda _, *, output_ragged_rank: ([(None,)] * output_ragged_rank, None),
)
def RaggedTensorFromVariant(
    encoded: Array, *, input_ragged_rank: int, output_ragged_rank: int, Tvalues: DType
) -> tuple[Any, Array]:
    """Stack the ragged tensors that variants hold, with the variants' axes first."""
    rank = max(output_ragged_rank - encoded.ndim, 0) if input_ragged_rank < 0 else input_ragged_rank
    is_dense = (output_ragged_rank, rank, encoded.ndim) == (0, 0, 1)
    if not is_dense and output_ragged_rank != rank + encoded.ndim:
        raise ValueError(
            f"output_ragged_rank must be {rank + encoded.ndim}, got {output_ragged_rank}."
        )
    parts = [handles.unbox(variant, Ragged) for variant in encoded.flat]
    for part in parts:
        if (len(part.nested_splits), dtypes.of_numpy(part.values.dtype)) != (rank, Tvalues):
            raise ValueError(
                f"each variant must hold {Tvalues.name} values, of ragged rank {rank}."
            )
    if not encoded.ndim:
        return parts[0]
    limits.check_bytes(sum(x.nbytes for part in parts for x in (*part.nested_splits, part.values)))
    if is_dense:
        return [], np.stack([part.values for part in parts]) if parts else []
    levels = zip(*(part.nested_splits for part in parts), strict=True) if parts else [[]] * rank
    inner = [splits_of([*itertools.chain(*map(np.diff, level))]) for level in levels]
    outer = [*uniform_splits(encoded.shape), splits_of([part.height for part in parts])]
    return [*outer, *inner], np.concat([part.values for part in parts]) if parts else []
