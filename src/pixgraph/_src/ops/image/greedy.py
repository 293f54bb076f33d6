"""The greedy choice behind all the suppression ops, portable and native."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pixgraph._src.core import deadlines, native
from pixgraph._src.core.kernels import Array, replaceable
from pixgraph._src.ops.image.stages import floats

# From candidates and kept boxes, by their indices, to how much they overlap.
Overlap: TypeAlias = Callable[[Array, Array], Array]


class Rules(NamedTuple):
    limit: int
    overlap_threshold: float
    score_threshold: float = -np.inf
    sigma: float = 0  # If positive, overlaps lower a score and the overlap threshold is not used.


class Kept(NamedTuple):
    """For each image and class. The first two are padded with zeros along their last axis."""

    indices: Array
    scores: Array
    counts: Array

    @classmethod
    def room_for(cls, scores: Array, limit: int) -> Kept:
        batch, count, classes = scores.shape
        shape = batch, classes, min(limit, count)
        return cls(
            np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape[:2], np.int32)
        )


@replaceable
def suppress(boxes: Array, scores: Array, rules: Rules) -> Kept:
    """`scores` is [batch, count, classes], and `boxes` is [batch, count, classes or 1, 4]."""
    kept = Kept.room_for(scores, rules.limit)
    boxes = np.broadcast_to(boxes, (*scores.shape, 4)).astype(np.float32)
    choose = _choose_softly if rules.sigma > 0 else choose_greedily
    for image, kind in np.ndindex(kept.counts.shape):
        own = scores[image, :, kind].astype(np.float32)
        indices, final = choose(iou(boxes[image, :, kind]), own, rules)
        kept.counts[image, kind] = count = len(indices)
        kept.indices[image, kind, :count], kept.scores[image, kind, :count] = indices, final
    return kept


def suppress_natively(boxes: Array, scores: Array, rules: Rules) -> Kept:
    kept = Kept.room_for(scores, rules.limit)
    native.suppress_boxes(floats(boxes), floats(scores), *rules[1:], *kept)
    return kept


def iou(boxes: Array) -> Overlap:
    """It is NaN for two empty boxes, and 0 or NaN beside one that is not finite."""
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = (high - low).prod(axis=1)

    def overlap(first: Array, second: Array) -> Array:
        sides = np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])
        shared = np.maximum(sides, 0).prod(axis=-1)
        return shared / (areas[first] + areas[second] - shared)

    return overlap


def choose_greedily(overlap: Overlap, scores: Array, rules: Rules) -> tuple[Array, Array]:
    waiting = np.flatnonzero(scores > rules.score_threshold)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")]
    kept: list[int] = []
    while len(waiting) and len(kept) < rules.limit:
        deadlines.check()
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        waiting = waiting[~(overlap(waiting, best) > rules.overlap_threshold)]
    return np.array(kept, np.int32), scores[kept]


def _choose_softly(overlap: Overlap, scores: Array, rules: Rules) -> tuple[Array, Array]:
    """A score is brought up to date only when it comes first, by the latest kept box first."""
    waiting = [(-scores[i], i, 0) for i in np.flatnonzero(scores > rules.score_threshold).tolist()]
    heapq.heapify(waiting)
    kept: list[int] = []
    final = []
    decay = np.float32(-0.5) / np.float32(rules.sigma)
    while waiting and len(kept) < rules.limit:
        deadlines.check()
        negated, index, seen = heapq.heappop(waiting)
        overlaps = overlap(np.array(index), np.array(kept[seen:][::-1], int))
        overlaps = overlaps[overlaps > 0]
        factors = np.exp(decay * overlaps * overlaps, dtype=np.float64)
        score = np.cumprod([-negated, *factors], dtype=np.float32)[-1]
        if len(factors) and abs(score) < np.finfo(np.float32).tiny:
            score = np.float32(0)  # TensorFlow has no subnormal numbers.
        if score == -negated:
            kept.append(index)
            final.append(score)
        elif score > rules.score_threshold:
            heapq.heappush(waiting, (-score, index, len(kept)))
    return np.array(kept, np.int32), np.array(final, np.float32)
