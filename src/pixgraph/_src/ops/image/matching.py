"""Greedy matching of rows to columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import deadlines, native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.image.stages import floats


@op(
    "BipartiteMatch",
    ["distance_mat: float", "num_valid_rows: float"],
    ["row_to_col_match_indices: int32", "col_to_row_match_indices: int32"],
    ["top_k: int = -1"],
    static=["num_valid_rows"],
    stateful=True,  # As TensorFlow registered it.
)
def BipartiteMatch(distances: Array, num_valid_rows: Any, *, top_k: int) -> tuple[Array, Array]:
    """Match the closest free row and column of `distance_mat`, again and again.

    Returns each row's column and each column's row, with -1 for no match. Ties go to the lowest
    row, then to the lowest column, and NaN never matches. Only the first `num_valid_rows` rows
    take part, or all if it is negative. A positive `top_k` limits the number of matches.
    """
    row_to_column, column_to_row = (np.full(size, -1, np.int32) for size in distances.shape)
    candidates = distances[: _valid_rows(num_valid_rows, len(distances))]
    by_distance = np.argsort(candidates, axis=None, kind="stable")  # NaN sorts last.
    by_distance = by_distance[: np.count_nonzero(~np.isnan(candidates))]
    rows, columns = np.divmod(by_distance, max(distances.shape[1], 1))
    for _ in range(top_k if top_k > 0 else len(candidates)):
        deadlines.check()
        if not len(rows):
            break
        row, column = rows[0], columns[0]
        row_to_column[row], column_to_row[column] = column, row
        free = (rows != row) & (columns != column)
        rows, columns = rows[free], columns[free]
    return row_to_column, column_to_row


@BipartiteMatch.shape
def _(distances: Operand, num_valid_rows: Operand) -> tuple[Shape, Shape]:
    rows, columns = distances.with_rank(2)
    if num_valid_rows.single() is not None and rows is not None:
        _valid_rows(num_valid_rows.value, rows)
    return (rows,), (columns,)


@BipartiteMatch.native
def _(distances: Array, num_valid_rows: Any, *, top_k: int) -> tuple[Array, Array]:
    row_to_column, column_to_row = (np.full(size, -1, np.int32) for size in distances.shape)
    rows = _valid_rows(num_valid_rows, len(distances))
    candidates = floats(distances[:rows])
    native.match_greedily(candidates, top_k, row_to_column[:rows], column_to_row)
    return row_to_column, column_to_row


def _valid_rows(num_valid_rows: Any, rows: int) -> int:
    count = np.asarray(num_valid_rows).item()
    if not count < rows + 1:
        raise ValueError(f"num_valid_rows must be at most the {rows} rows that exist, got {count}.")
    return rows if count < 0 else int(count)
