"""Decoders from scores for each time step, [steps, batch, classes], to sequences of labels."""

from __future__ import annotations

import dataclasses
import heapq
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dim
from pixgraph._src.ops.nn.losses import LogSoftmax

_INPUTS = ["inputs: T", "sequence_length: int32"]
_TYPE = "T: {float, double} = DT_FLOAT"
_SPARSE_SHAPES = (None, 2), (None,), (2,)
_NEVER = -math.inf


def _outputs(count: str = "") -> list[str]:
    parts = (f"decoded_{part}: {count}int64" for part in ("indices", "values", "shape"))
    return [*parts, "log_probability: T"]


def batch_size(scores: Operand, lengths: Operand) -> Dim:
    _, batch, classes = scores.with_rank(3)
    if classes == 0:
        raise scores.refuse("have at least one class, the blank")
    return lengths.with_shape(batch)[0]


def check_lengths(scores: Array, lengths: Array) -> None:
    if (wrong := np.extract((lengths < 0) | (lengths > len(scores)), lengths)).size:
        raise ValueError(f"sequence_length must be from 0 to {len(scores)}, got {wrong[0]}.")


def _sparse(rows: Sequence[Sequence[int]]) -> tuple[Array, ...]:
    """Return the indices, values and shape of a sparse matrix whose rows start with these."""
    lengths = np.array([len(row) for row in rows], np.int64)
    filled = np.arange(lengths.max(initial=0)) < lengths[:, None]
    return np.argwhere(filled), list(itertools.chain(*rows)), filled.shape


@op(
    "CTCGreedyDecoder",
    _INPUTS,
    _outputs(),
    ["merge_repeated: bool = false", "blank_index: int = -1", _TYPE],
    shape=lambda *operands: (*_SPARSE_SHAPES, (batch_size(*operands), 1)),
)
def CTCGreedyDecoder(
    scores: Array, lengths: Array, *, merge_repeated: bool, blank_index: int
) -> Any:
    """Return each step's best class, less blanks, as a sparse matrix, and minus their sum."""
    steps, _, classes = scores.shape
    if not -classes <= blank_index < classes:
        raise ValueError(f"blank_index must be one of the {classes} classes, got {blank_index}.")
    best, within = scores.argmax(-1).T, np.arange(steps) < lengths[:, None]
    kept = within & (best != blank_index % classes)
    if merge_repeated:
        kept &= np.diff(best, prepend=-1) != 0
    total = scores.max(-1).T.sum(1, where=within, keepdims=True)
    return *_sparse([row[keep] for row, keep in zip(best, kept, strict=True)]), -total


@dataclasses.dataclass(eq=False, slots=True)
class _Prefix:
    """A sequence of labels, and the log probabilities of the paths so far that spell it."""

    parent: _Prefix | None
    label: int
    total: float = _NEVER  # And so it stays, while the prefix is not in the beam.
    ending_in_blank: float = _NEVER
    ending_in_label: float = _NEVER
    children: dict[int, _Prefix] = dataclasses.field(default_factory=dict)

    def labels(self, merge_repeated: bool) -> list[int]:
        found, prefix = [], self
        while prefix.parent:
            found.append(prefix.label)
            prefix = prefix.parent
        return ([x for x, _ in itertools.groupby(found)] if merge_repeated else found)[::-1]


def _advance(beam: list[_Prefix], logs: Array, width: int) -> list[_Prefix]:
    """Return the likeliest prefixes after one more step, best first.

    Which of them survive depends on the order of the search, which is therefore TensorFlow's.
    """
    *each, blank = logs.tolist()
    before = {prefix: (prefix.total, prefix.ending_in_blank) for prefix in beam}

    def extended(prefix: _Prefix, label: int) -> float:
        return before[prefix][label == prefix.label]  # A label is only repeated across a blank.

    for prefix in beam:
        if prefix.parent:
            fresh = extended(prefix.parent, prefix.label) if prefix.parent in before else _NEVER
            prefix.ending_in_label = (
                np.logaddexp(prefix.ending_in_label, fresh) + each[prefix.label]
            )
        prefix.ending_in_blank = before[prefix][0] + blank
        prefix.total = np.logaddexp(prefix.ending_in_blank, prefix.ending_in_label)

    order = itertools.count()
    heap = sorted((prefix.total, next(order), prefix) for prefix in beam)

    def bar() -> float:
        return heap[0][0] if len(heap) == width else _NEVER

    for prefix in beam:
        if prefix not in before or before[prefix][0] <= bar():
            continue
        likely = np.flatnonzero(logs[:-1] + before[prefix][0] > bar()).tolist()
        for label in sorted({*likely, *prefix.children}):
            child = prefix.children.get(label) or _Prefix(prefix, label)
            if child.total > _NEVER:
                continue
            total = extended(prefix, label) + each[label]
            if total <= bar():
                before.pop(child, None)  # If it was pushed out in this step, it grows no more.
                continue
            if len(heap) == width:
                heapq.heappop(heap)[2].total = _NEVER
            child.total, child.ending_in_label, child.ending_in_blank = total, total, _NEVER
            prefix.children[label] = child
            heapq.heappush(heap, (total, next(order), child))
    return [prefix for *_, prefix in sorted(heap, key=lambda entry: (-entry[0], entry[1]))]


@op(
    "CTCBeamSearchDecoder",
    _INPUTS,
    _outputs("top_paths * "),
    ["beam_width: int >= 1", "top_paths: int >= 1", "merge_repeated: bool = true", _TYPE],
)
def CTCBeamSearchDecoder(
    logits: Array, lengths: Array, *, beam_width: int, top_paths: int, merge_repeated: bool
) -> Any:
    """Return the `top_paths` likeliest sequences as sparse matrices, and their log probabilities.

    The last class is the blank.
    """
    logs, beams = LogSoftmax.kernel(logits).astype(np.float64), []
    for item, length in enumerate(lengths):
        beam = [_Prefix(None, -1, total=0, ending_in_blank=0)]
        for step in range(length):
            deadlines.check()
            beam = _advance(beam, logs[step, item], beam_width)
        if len(beam) < top_paths:
            raise ValueError(f"top_paths is {top_paths}, but the search found only {len(beam)}.")
        beams.append(beam[:top_paths])
    paths = [_sparse([b[rank].labels(merge_repeated) for b in beams]) for rank in range(top_paths)]
    totals = np.reshape([[prefix.total for prefix in beam] for beam in beams], (-1, top_paths))
    return *map(list, zip(*paths, strict=True)), totals


@CTCBeamSearchDecoder.shape
def _(logits: Operand, lengths: Operand, *, top_paths: int) -> Any:
    batch = batch_size(logits, lengths)
    return *([shape] * top_paths for shape in _SPARSE_SHAPES), (batch, top_paths)


CTCGreedyDecoder.check(check_lengths)
CTCBeamSearchDecoder.check(check_lengths)
CTCGreedyDecoder.flat_in("inputs")
CTCBeamSearchDecoder.flat_in("inputs")
