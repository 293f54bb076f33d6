"""Boxes: suppressing, cropping and drawing them. A box is [y1, x1, y2, x2]."""

from __future__ import annotations

import math

from pixgraph._src.api.arrays import cast
from pixgraph._src.api.indexing import gather, top_k
from pixgraph._src.api.reductions import reduce_any, reduce_prod
from pixgraph._src.api.sizes import (
    Size,
    as_size,
    larger,
    named,
    sizes_of,
    with_last_size,
    with_rank,
)
from pixgraph._src.core import dtypes
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """Return the indices of the best boxes, without those that overlap a better one too much.

    A box goes if its intersection over union with a kept one is above `iou_threshold`. Only scores
    above `score_threshold` count, and the lower index goes first among equal ones.

    >>> boxes = [[0, 0, 10, 10], [1, 0, 11, 10], [20, 20, 30, 30]]
    >>> pg.image.non_max_suppression(boxes, [0.6, 0.9, 0.3], 5).numpy().tolist()
    [1, 2]
    """
    return ops.non_max_suppression_v3(
        boxes, scores, max_output_size, iou_threshold, score_threshold, name
    )


@bridged
def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """As `non_max_suppression`, with the scores too.

    A positive `soft_nms_sigma` takes the place of `iou_threshold`: each kept box multiplies the
    others' scores by exp(-iou ** 2 / (2 * sigma)).
    """
    return ops.non_max_suppression_v5(
        boxes, scores, max_output_size, iou_threshold, score_threshold, soft_nms_sigma, name=name
    )[:2]


@bridged
def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """As `non_max_suppression`, by the square matrix `overlaps[candidate, kept]`."""
    return ops.non_max_suppression_with_overlaps(
        overlaps, scores, max_output_size, overlap_threshold, score_threshold, name
    )


@bridged
def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: TensorLike,
    max_total_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> ops.CombinedNonMaxSuppressionOutput:
    """Suppress within each class, and return each image's best boxes, scores, classes and count.

    `scores` is [batch, count, classes], and `boxes` is [batch, count, classes or 1, 4]. The results
    are padded with zeros. `clip_boxes` clips them to [0, 1].
    """
    return ops.combined_non_max_suppression(
        boxes,
        scores,
        max_output_size_per_class,
        max_total_size,
        iou_threshold,
        score_threshold,
        pad_per_class,
        clip_boxes,
        name,
    )


@bridged
def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: Size,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[Tensor, Tensor]:
    """Return the kept indices and their number, for boxes that may have batch axes.

    Unlike in `non_max_suppression`, an overlap equal to `iou_threshold` suppresses, and a box with
    no positive coordinate is padding. Batches need `pad_to_max_output_size`, which pads with
    zeros. `sorted_input` takes the boxes in their given order. The last two arguments tune
    TensorFlow's method, and have no effect.
    """
    boxes = with_rank(
        cast(boxes, dtypes.float32), "boxes", 2, None if pad_to_max_output_size else 2
    )
    boxes, limit = with_last_size(boxes, "boxes", 4), as_size(max_output_size)
    batch_shape, (count,) = ops.shape(boxes)[:-2], sizes_of(boxes, -2)
    boxes = ops.reshape(boxes, [reduce_prod(batch_shape), count, 4])
    scores = ops.reshape(scores, ops.shape(boxes)[:2])

    # CombinedNonMaxSuppression does a whole batch, but returns no indices. So it gets the boxes in
    # order, each with its distance from the end for a score, which it does return.
    places = ops.broadcast_to(ops.range(0, count, 1), ops.shape(scores))
    order = places if sorted_input else top_k(scores, count).indices
    boxes, scores = (gather(x, order, batch_dims=1) for x in (boxes, scores))
    takes_part = (scores > score_threshold) & reduce_any(boxes > 0, -1)
    ranks = cast(ops.select_v2(takes_part, count - places, 0), dtypes.float32)
    just_below = ops.minimum(cast(iou_threshold, dtypes.float32) * (1 - 2**-24), 1)
    room = larger(limit, 1)
    kept = ops.combined_non_max_suppression(
        boxes[:, :, None], ranks[:, :, None], room, room, just_below, 0.0
    )
    from_end = ops.pad(order[:, ::-1], [[0, 0], [1, 0]])
    ranks = ops.slice(cast(kept.nmsed_scores, dtypes.int32), [0, 0], [-1, limit])
    indices = ops.reshape(
        gather(from_end, ranks, batch_dims=1), ops.concat_v2([batch_shape, [limit]], 0)
    )
    valid = ops.reshape(ops.minimum(kept.valid_detections, limit), batch_shape)
    return named(indices if pad_to_max_output_size else indices[:valid], name), valid


@bridged
def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, colors: TensorLike | None, name: str | None = None
) -> Tensor:
    """Outline `boxes`, [batch, count, 4], on float images, in each row of `colors` in turn.

    In a box, 0 and 1 are the first and the last pixel. None stands for ten standard colours.
    """
    if colors is None:
        return ops.draw_bounding_boxes(images, boxes, name)
    return ops.draw_bounding_boxes_v2(images, boxes, colors, name)
