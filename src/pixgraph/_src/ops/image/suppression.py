"""The non-max suppression ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.ops.common import with_native
from pixgraph._src.ops.image import greedy
from pixgraph._src.ops.image.greedy import Kept, Rules
from pixgraph._src.ops.image.stages import floats

_Suppress: TypeAlias = Callable[[Array, Array, Rules], Kept]

_INDICES = "selected_indices: int32"
_VALID = "valid_outputs: int32"
_LIMIT = "max_output_size: int32"
_TYPES = ["T: {half, float} = DT_FLOAT", "T_threshold: {half, float} = DT_FLOAT"]
_PAD = "pad_to_max_output_size: bool = false"
_INPUTS = [
    "boxes: T",
    "scores: T",
    _LIMIT,
    "iou_threshold: T_threshold",
    "score_threshold: T_threshold",
]


def _suppression(
    name: str, inputs: Sequence[str], outputs: Sequence[str], attrs: Sequence[str], shape: Rule
) -> Callable[[Rule], Op]:
    static = [spec.partition(":")[0] for spec in inputs[2:]]
    define = op(name, inputs, outputs, attrs, shape=shape, static=static)
    return with_native(define, greedy.suppress, greedy.suppress_natively)


def _at_least(least: int, number: Operand) -> Any:
    if number.scalar() is not None and not number.value >= least:
        raise ValueError(f"{number.name} must be at least {least}, got {number.value}.")
    return number.value


def _check_iou(threshold: float | None) -> None:
    if not 0 <= (threshold or 0) <= 1:
        raise ValueError(f"iou_threshold must be in [0, 1], got {threshold}.")


def _shape(
    boxes: Operand, scores: Operand, limit: Operand, *numbers: Operand, **attrs: Any
) -> Shape:
    count, _ = boxes.with_shape(None, 4)
    scores.with_shape(count)
    values = {number.name: number.scalar() for number in numbers} | attrs
    _check_iou(values["iou_threshold"])
    size: Dim = _at_least(0, limit)
    return (size if attrs.get("pad_to_max_output_size") else None,)


def _one_list(
    suppress: _Suppress, boxes: Array, scores: Array, rules: Rules, pad: bool = False
) -> Kept:
    if scores.dtype == np.float16:  # The threshold may be wider, and is rounded as they were.
        rules = rules._replace(score_threshold=float(np.float16(rules.score_threshold)))
    indices, final, counts = suppress(boxes[None, :, None], scores[None, :, None], rules)
    count, room = counts[0, 0], rules.limit - indices.shape[2]
    indices, final = (
        np.concat([x[0, 0], np.zeros(room, x.dtype)]) if pad else x[0, 0, :count]
        for x in (indices, final)
    )
    return Kept(indices, final, count)


@_suppression("NonMaxSuppressionV3", _INPUTS, [_INDICES], _TYPES, _shape)
def NonMaxSuppressionV3(suppress: _Suppress, boxes: Array, scores: Array, *rules: Any) -> Array:
    """Keep boxes by falling score, dropping those that overlap a kept one by over `iou_threshold`.

    A box is two opposite corners, [y1, x1, y2, x2]. Only scores above `score_threshold` count,
    and the lower index goes first among equal ones.
    """
    return _one_list(suppress, boxes, scores, Rules(*rules)).indices


@_suppression("NonMaxSuppressionV2", _INPUTS[:4], [_INDICES], _TYPES, _shape)
def NonMaxSuppressionV2(suppress: _Suppress, boxes: Array, scores: Array, *rules: Any) -> Array:
    """Suppress as NonMaxSuppressionV3 does, with no threshold on the scores."""
    return _one_list(suppress, boxes, scores, Rules(*rules)).indices


@_suppression(
    "NonMaxSuppression",
    ["boxes: float", "scores: float", _LIMIT],
    [_INDICES],
    ["iou_threshold: float = 0.5"],
    _shape,
)
def NonMaxSuppression(
    suppress: _Suppress, boxes: Array, scores: Array, limit: int, *, iou_threshold: float
) -> Array:
    """Suppress as NonMaxSuppressionV3 does, with no threshold on the scores."""
    return _one_list(suppress, boxes, scores, Rules(limit, iou_threshold)).indices


@_suppression(
    "NonMaxSuppressionV4",
    _INPUTS,
    [_INDICES, _VALID],
    [*_TYPES, _PAD],
    lambda *inputs, **attrs: (_shape(*inputs, **attrs), ()),
)
def NonMaxSuppressionV4(
    suppress: _Suppress, boxes: Array, scores: Array, *rules: Any, pad_to_max_output_size: bool
) -> tuple[Array, Array]:
    """Suppress as NonMaxSuppressionV3 does, and count the kept boxes. The padding is zeros."""
    indices, _, count = _one_list(suppress, boxes, scores, Rules(*rules), pad_to_max_output_size)
    return indices, count


def _soft_shape(*inputs: Operand, **attrs: Any) -> tuple[Shape, ...]:
    _at_least(0, inputs[-1])
    return *[_shape(*inputs, **attrs)] * 2, ()


@_suppression(
    "NonMaxSuppressionV5",
    [*_INPUTS[:3], "iou_threshold: T", "score_threshold: T", "soft_nms_sigma: T"],
    [_INDICES, "selected_scores: T", _VALID],
    [_TYPES[0], _PAD],
    _soft_shape,
)
def NonMaxSuppressionV5(
    suppress: _Suppress, boxes: Array, scores: Array, *rules: Any, pad_to_max_output_size: bool
) -> Kept:
    """Suppress as NonMaxSuppressionV4 does, or softly, and return the scores too.

    If `soft_nms_sigma` is positive, `iou_threshold` is not used. Each kept box multiplies the
    others' scores by exp(-iou ** 2 / (2 * sigma)), and a box goes once it is not above
    `score_threshold`.
    """
    return _one_list(suppress, boxes, scores, Rules(*rules), pad_to_max_output_size)


@op(
    "NonMaxSuppressionWithOverlaps",
    [
        "overlaps: float",
        "scores: float",
        _LIMIT,
        "overlap_threshold: float",
        "score_threshold: float",
    ],
    [_INDICES],
    static=["max_output_size", "overlap_threshold", "score_threshold"],
)
def NonMaxSuppressionWithOverlaps(overlaps: Array, scores: Array, *rules: Any) -> Array:
    """Suppress as NonMaxSuppressionV3 does, by `overlaps[candidate, kept]` in place of the IoU."""
    return greedy.choose_greedily(lambda i, j: overlaps[i, j], scores, Rules(*rules))[0]


@NonMaxSuppressionWithOverlaps.shape
def _(overlaps: Operand, scores: Operand, limit: Operand, *thresholds: Operand) -> Shape:
    rows, columns = overlaps.with_rank(2)
    scores.with_shape(overlaps.with_shape(columns, rows)[0])
    for threshold in thresholds:
        threshold.with_rank(0)
    _at_least(0, limit)
    return (None,)


@NonMaxSuppressionWithOverlaps.native
def _(overlaps: Array, scores: Array, *rules: Any) -> Array:
    return native.suppress_overlaps(floats(overlaps), floats(scores), *rules)


def _combined_size(per_class: Dim, total: Dim, classes: Dim, pad_per_class: bool) -> Dim:
    if not pad_per_class or total is None:
        return total
    return None if per_class is None or classes is None else min(total, per_class * classes)


def _combined_shape(
    boxes: Operand,
    scores: Operand,
    per_class: Operand,
    total: Operand,
    iou_threshold: Operand,
    score_threshold: Operand,
    *,
    pad_per_class: bool,
) -> tuple[Shape, ...]:
    batch, count, versions, _ = boxes.with_shape(None, None, None, 4)
    batch, _, classes = scores.with_shape(batch, count, None)
    if classes is not None and versions not in (None, 1, classes):
        raise boxes.refuse(f"have one box, or one for each of {classes} classes, on axis 2")
    _check_iou(iou_threshold.scalar())
    score_threshold.with_rank(0)
    size = _combined_size(_at_least(1, per_class), _at_least(1, total), classes, pad_per_class)
    return (batch, size, 4), (batch, size), (batch, size), (batch,)


@_suppression(
    "CombinedNonMaxSuppression",
    [
        "boxes: float",
        "scores: float",
        "max_output_size_per_class: int32",
        "max_total_size: int32",
        "iou_threshold: float",
        "score_threshold: float",
    ],
    [
        "nmsed_boxes: float",
        "nmsed_scores: float",
        "nmsed_classes: float",
        "valid_detections: int32",
    ],
    ["pad_per_class: bool = false", "clip_boxes: bool = true"],
    _combined_shape,
)
def CombinedNonMaxSuppression(
    suppress: _Suppress,
    boxes: Array,
    scores: Array,
    per_class: int,
    total: int,
    *thresholds: float,
    pad_per_class: bool,
    clip_boxes: bool,
) -> tuple[Array, ...]:
    """Suppress within each class, and merge each image's classes by falling score.

    `scores` is [batch, count, classes], and `boxes` is [batch, count, classes or 1, 4]. The results
    are padded with zeros. `clip_boxes` clips them to [0, 1]. Ties go to the lower class.
    """
    size = _combined_size(per_class, total, scores.shape[2], pad_per_class) or 0
    kept = suppress(boxes, scores, Rules(min(per_class, total), *thresholds))
    chosen, *others = merge_classes(boxes, kept, size)
    return (
        chosen.clip(0, 1) if clip_boxes else chosen,
        *others,
        np.minimum(kept.counts.sum(1), size),
    )


@replaceable
def merge_classes(boxes: Array, kept: Kept, size: int) -> list[Array]:
    """Return the boxes, scores and classes of each image's best, padded with zeros to `size`."""
    image, kind, rank = np.nonzero(np.arange(kept.scores.shape[2]) < kept.counts[..., None])
    order = np.lexsort([-kept.scores[image, kind, rank], image])
    place = np.arange(len(order)) - np.searchsorted(image, image)
    order, place = order[place < size], place[place < size]
    image, kind, rank = image[order], kind[order], rank[order]

    def padded(values: Array) -> Array:
        result = np.zeros((len(boxes), size, *values.shape[1:]), np.float32)
        result[image, place] = values
        return result

    chosen = boxes[image, kept.indices[image, kind, rank], kind * (boxes.shape[2] > 1)]
    return [padded(chosen), padded(kept.scores[image, kind, rank]), padded(kind)]
