"""Non-max suppression."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape


@op(
    "NonMaxSuppressionV3",
    [
        "boxes: T",
        "scores: T",
        "max_output_size: int32",
        "iou_threshold: T_threshold",
        "score_threshold: T_threshold",
    ],
    ["selected_indices: int32"],
    ["T: {half, float} = DT_FLOAT", "T_threshold: {half, float} = DT_FLOAT"],
    static=["max_output_size", "iou_threshold", "score_threshold"],
)
def NonMaxSuppressionV3(
    boxes: Array, scores: Array, max_output_size: int, iou_threshold: float, score_threshold: float
) -> Array:
    """Keep boxes by falling score, dropping those that overlap a kept one by over `iou_threshold`.

    A box is two opposite corners, [y1, x1, y2, x2]. Only scores above `score_threshold` count,
    and the lower index goes first among equal ones.
    """
    corners = boxes.astype(np.float32).reshape(-1, 2, 2)
    low, high = corners.min(axis=1), corners.max(axis=1)
    areas = (high - low).prod(axis=1)
    waiting = np.flatnonzero(scores > score_threshold)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")]
    kept: list[int] = []
    while len(waiting) and len(kept) < max_output_size:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(high[waiting], high[best]) - np.maximum(low[waiting], low[best])
        shared = np.maximum(sides, 0).prod(axis=1)
        iou = shared / (
            areas[waiting] + areas[best] - shared
        )  # NaN for two empty boxes: both stay.
        waiting = waiting[~(iou > iou_threshold)]
    return np.array(kept, np.int32)


@NonMaxSuppressionV3.shape
def _(
    boxes: Operand,
    scores: Operand,
    max_output_size: Operand,
    iou_threshold: Operand,
    score_threshold: Operand,
) -> Shape:
    count, _ = boxes.with_shape(None, 4)
    scores.with_shape(count)
    score_threshold.with_rank(0)
    if (max_output_size.scalar() or 0) < 0:
        raise ValueError(f"max_output_size must not be negative, got {max_output_size.value}.")
    if not 0 <= (iou_threshold.scalar() or 0) <= 1:
        raise ValueError(f"iou_threshold must be in [0, 1], got {iou_threshold.value}.")
    return (None,)
