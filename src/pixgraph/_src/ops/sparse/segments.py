"""Ops that sum chosen rows of a dense tensor, as a lookup of embeddings does."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core import limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import (
    INDEX,
    scatter,
    widen_halves,
)
from pixgraph._src.ops.indexing import check_indices


def _by_segment(name: str, types: str, power: float, what: str) -> None:
    """Define the sum of chosen rows in each segment, over their number to some `power`."""

    def kernel(data: Array, indices: Array, ids: Array, count: int | None = None) -> Array:
        check_indices("indices", indices, len(data))
        count = int(ids.max(initial=-1)) + 1 if count is None else count
        check_indices("segment_ids", ids, count)
        if (ids[1:] < ids[:-1]).any():
            raise ValueError("segment_ids must be sorted.")
        limits.check_array([len(indices), *data.shape[1:]], data.dtype)
        total = scatter(count, ids, widen_halves(data[indices]))
        sizes = np.bincount(ids, minlength=count).clip(1).astype(total.dtype)
        return (total.T / sizes**power).T if power else total

    def shape(data: Operand, indices: Operand, ids: Operand, *count: Operand) -> Shape:
        ids.with_shape(*indices.with_rank(1))
        dims, rows = data.with_rank_at_least(1), count[0].scalar() if count else None
        if (rows or 0) < 0:
            raise ValueError(f"num_segments must not be negative, got {rows}.")
        return None if dims is None else (rows, *dims[1:])

    def gradient(g: Tensor, data: Tensor, indices: Tensor, ids: Tensor, *_: Tensor) -> Tensor:
        shares = ops.GatherV2(g, ids, 0)
        if power:
            sizes = ops.GatherV2(ops.SegmentSum(ops.OnesLike(shares), ids), ids, 0)
            shares /= sizes**power
        return ops.UnsortedSegmentSum(shares, indices, ops.Shape(data)[0])

    for counted in (False, True):
        op(
            f"SparseSegment{name}{'WithNumSegments' * counted}",
            ["data: T", "indices: Tidx", "segment_ids: Tsegmentids"]
            + ["num_segments: Tnumsegments"] * counted,
            ["output: T"],
            [
                f"T: {types}",
                f"Tidx: {INDEX} = DT_INT32",
                *[f"Tnumsegments: {INDEX} = DT_INT32"] * counted,
                f"Tsegmentids: {INDEX} = DT_INT32",
                "sparse_gradient: bool = false",
            ],
            shape=shape,
            summary=f"Sum the rows of `data` at `indices` for each sorted id{what}.",
            static=["num_segments"],
        )(kernel).gradient("data")(gradient)


_by_segment("Sum", "{floats, signed, unsigned}", 0, "")
_by_segment("Mean", "{floats}", 1, ", over their number")
_by_segment("SqrtN", "{floats}", 0.5, ", over the root of their number")
