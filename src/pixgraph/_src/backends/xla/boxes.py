"""Stand-ins for suppression, whose lists are masks here, so that every shape is fixed."""

from __future__ import annotations

import functools
from typing import Any

import jax
import numpy as np
from jax import lax

from pixgraph._src.backends.xla.arrays import Traced, raw, stand_in, xp
from pixgraph._src.core.kernels import Array
from pixgraph._src.ops.image import greedy, suppression
from pixgraph._src.ops.image.greedy import Kept, Overlap, Rules


@stand_in(greedy.suppress)
def _suppress(boxes: Traced, scores: Traced, rules: Rules) -> Kept:
    empty = Kept.room_for(scores, rules.limit)
    if not empty.indices.size:
        return Kept(*map(xp.asarray, empty))
    choose = functools.partial(_choose, rules=rules, room=empty.indices.shape[2])
    boxes = xp.broadcast_to(boxes, (*scores.shape, 4))
    return jax.vmap(jax.vmap(choose, 1))(boxes.astype(np.float32), scores.astype(np.float32))


def _choose(boxes: Array, scores: Array, rules: Rules, room: int) -> Kept:
    """Each turn looks at the best box that waits. One that no longer does has the score -inf."""
    overlap, numbers = greedy.iou(boxes), xp.arange(len(scores))

    def admitted(scores: Array) -> Array:
        return xp.where(scores > rules.score_threshold, scores, -np.inf)

    def turn(state: tuple[Array, Array, Kept]) -> tuple[Array, Array, Kept]:
        waiting, seen, kept = state
        best = waiting.argmax()
        score, is_best = waiting[best], numbers == best
        if rules.sigma > 0:
            lowered = _lowered(overlap, best, score, seen[best], kept, rules.sigma)
            stays = lowered == score
            waiting = xp.where(is_best, xp.where(stays, -np.inf, admitted(lowered)), waiting)
            seen = xp.where(is_best, kept.counts, seen)
        else:
            stays = np.True_
            goes = is_best | (overlap(slice(None), best) > rules.overlap_threshold)
            waiting = xp.where(goes, -np.inf, waiting)
        here = (xp.arange(room) == kept.counts) & stays
        indices = xp.where(here, best.astype(np.int32), kept.indices)
        return waiting, seen, Kept(indices, xp.where(here, score, kept.scores), kept.counts + stays)

    def goes_on(state: tuple[Array, Array, Kept]) -> Any:
        return raw((state[2].counts < room) & (state[0] > -np.inf).any())

    none = Kept(xp.zeros(room, np.int32), xp.zeros(room, np.float32), xp.zeros((), np.int32))
    start = admitted(scores), xp.zeros(len(scores), np.int32), none
    return lax.while_loop(goes_on, turn, start)[2]


def _lowered(
    overlap: Overlap, index: Array, score: Array, seen: Array, kept: Kept, sigma: float
) -> Array:
    """Bring a score up to date with the boxes kept since the first `seen`, by the latest first."""
    overlaps = overlap(index, kept.indices)
    exponents = np.float32(-0.5) / np.float32(sigma) * overlaps * overlaps
    factors = xp.where(overlaps > 0, np.exp(exponents.astype(np.float64)).astype(np.float32), 1)
    count = raw(kept.counts)
    return lax.fori_loop(0, count - raw(seen), lambda i, x: x * factors[count - 1 - i], score)


@stand_in(suppression.merge_classes)
def _merge_classes(boxes: Array, kept: Kept, size: int) -> list[Array]:
    batch, classes, room = kept.scores.shape
    if not kept.scores.size:
        return [xp.zeros((batch, size, *rest), np.float32) for rest in ((4,), (), ())]
    keys = xp.where(xp.arange(room) < kept.counts[..., None], -kept.scores, np.inf)
    order = xp.argsort(keys.reshape(batch, classes * room), stable=True)[:, :size]
    order = xp.pad(order, [(0, 0), (0, size - order.shape[1])])
    image, kind, rank = xp.arange(batch)[:, None], order // room, order % room
    chosen = boxes[image, kept.indices[image, kind, rank], kind * int(boxes.shape[2] > 1)]
    valid = xp.arange(size) < kept.counts.sum(1)[:, None]
    scores = kept.scores[image, kind, rank]
    return [xp.where(valid[..., None], chosen, 0), *(xp.where(valid, x, 0) for x in (scores, kind))]
