"""Row splits: row i of a ragged tensor is `values[splits[i] : splits[i + 1]]`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pixgraph._src.core import limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.shapes import Dim


def row_count(splits: Operand) -> Dim:
    (count,) = splits.with_rank(1)
    return count and count - 1


def splits_of(lengths: Array | Sequence[int]) -> Array:
    return np.cumulative_sum(np.asarray(lengths, np.int64), include_initial=True)


def uniform_splits(shape: Sequence[int]) -> list[Array]:
    """Return the nested splits that arrange rows in a dense `shape`."""
    return [np.arange(math.prod(shape[:axis]) + 1) * shape[axis] for axis in range(1, len(shape))]


def rows_and_columns(splits: Array) -> tuple[Array, Array]:
    """Return each value's row, and its place in that row."""
    limits.check_array(splits[-1:], np.int64)
    rows = np.repeat(np.arange(len(splits) - 1), np.diff(splits))
    return rows, np.arange(len(rows)) - splits[rows]


def check_splits(nested_splits: Sequence[Array], count: int) -> None:
    """Check that each of the splits divides the rows of the next, and the last `count` values."""
    for splits in reversed(nested_splits):
        if not len(splits) or splits[0] or splits[-1] != count or (splits[1:] < splits[:-1]).any():
            shown = np.array2string(splits, separator=", ", threshold=12)
            raise ValueError(f"row splits must rise from 0 to {count}, got {shown}.")
        count = len(splits) - 1


def coordinates(nested_splits: Sequence[Array]) -> tuple[Array, Array]:
    """Return the index of each value in the smallest box that holds them, and that box's shape."""
    shape = [len(nested_splits[0]) - 1]
    indices = np.arange(shape[0])[:, None]
    for splits in nested_splits:
        rows, columns = rows_and_columns(splits)
        indices = np.column_stack([indices[rows], columns])
        shape.append(np.diff(splits).max(initial=0))
    return indices, np.array(shape)
