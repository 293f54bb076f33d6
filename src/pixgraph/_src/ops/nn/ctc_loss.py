"""The CTC loss: how unlikely the scores of each time step are to spell a sequence of labels."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines, limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import scatter
from pixgraph._src.ops.nn.ctc import batch_size, check_lengths
from pixgraph._src.ops.nn.losses import LogSoftmax


def _target(labels: Array, blank: int, collapse: bool) -> list[int]:
    """Return an item's labels, up to any blanks that pad them."""
    given = [x for x, _ in itertools.groupby(labels.tolist())] if collapse else labels.tolist()
    target = list(itertools.takewhile(lambda label: label < blank, given))
    if min(given, default=0) < 0 or min(given[len(target) :], default=blank) < blank:
        raise ValueError(
            f"labels must be in [0, {blank}), since {blank} is the blank. Got {given}."
        )
    return target


def _arrivals(emitted: Array, states: Array, merge_repeated: bool) -> Array:
    """Return the log probability of being in each state at each step, before that step's score.

    The states are the labels, with a blank before, between and after them.
    """
    stay = np.where(merge_repeated | (np.arange(len(states)) % 2 == 0), 0, -np.inf)
    differs = states[3::2] != states[1:-2:2]
    skip = np.where(differs | (not merge_repeated), 0, -np.inf)  # Over a blank, to the next label.
    arrivals = np.full(emitted.shape, -np.inf)
    arrivals[0, :2] = 0
    for step in range(1, len(emitted)):
        deadlines.check()
        last, now = arrivals[step - 1] + emitted[step - 1], arrivals[step]
        now[:] = last + stay
        now[1:] = np.logaddexp(now[1:], last[:-1])
        now[3::2] = np.logaddexp(now[3::2], last[1:-2:2] + skip)
    return arrivals


def _loss_and_slope(logs: Array, target: list[int], merge_repeated: bool) -> tuple[Array, Array]:
    """Return one item's loss, and its gradient for the logits, from their log probabilities."""
    classes = logs.shape[1]
    states = np.full(2 * len(target) + 1, classes - 1)
    states[1::2] = target
    limits.check_array([len(logs), len(states)], logs.dtype)
    emitted = logs[:, states]
    onwards = _arrivals(emitted[::-1, ::-1], states[::-1], merge_repeated)[::-1, ::-1]
    through = _arrivals(emitted, states, merge_repeated) + emitted + onwards
    total = np.logaddexp.reduce(through[0])
    shares = scatter(classes, states, np.exp(through - total).T).T if total > -np.inf else 0
    return -total, np.exp(logs) - shares


@op(
    "CTCLoss",
    ["inputs: T", "labels_indices: int64", "labels_values: int32", "sequence_length: int32"],
    ["loss: T", "gradient: T"],
    [
        "preprocess_collapse_repeated: bool = false",
        "ctc_merge_repeated: bool = true",
        "ignore_longer_outputs_than_inputs: bool = false",
        "T: {float, double} = DT_FLOAT",
    ],
)
def CTCLoss(logits: Array, places: Array, labels: Array, lengths: Array, **attrs: Any) -> Any:
    """Return each item's loss, and its gradient for `inputs`: logits, [steps, batch, classes].

    The labels are the rows of a sparse matrix, and the last class is the blank.
    """
    logs, blank = LogSoftmax.kernel(logits.astype(np.float64)), logits.shape[2] - 1
    losses, slopes = np.zeros(len(lengths)), np.zeros_like(logits)
    for item, length in enumerate(lengths):
        if not length:
            continue
        row = labels[places[:, 0] == item]
        target = _target(row, blank, attrs["preprocess_collapse_repeated"])
        if len(row) <= length:
            losses[item], slopes[:length, item] = _loss_and_slope(
                logs[:length, item], target, attrs["ctc_merge_repeated"]
            )
        elif not attrs["ignore_longer_outputs_than_inputs"]:
            raise ValueError(f"item {item} has {len(row)} labels, but only {length} time steps.")
    return losses, slopes


@CTCLoss.shape
def _(logits: Operand, places: Operand, labels: Operand, lengths: Operand) -> tuple[Shape, Shape]:
    places.with_shape(*labels.with_rank(1), 2)
    batch = batch_size(logits, lengths)
    return (batch,), logits.with_shape(None, batch, None)


@CTCLoss.check
def _(logits: Array, places: Array, labels: Array, lengths: Array) -> None:
    check_lengths(logits, lengths)
    items, positions = places.T
    if np.any((items < 0) | (items >= len(lengths))):
        raise ValueError(f"labels_indices must name items of a batch of {len(lengths)}.")
    if np.any(np.lexsort([positions, items]) != np.arange(len(items))):
        raise ValueError("labels_indices must be in row-major order.")


@CTCLoss.gradient("inputs")
def _(g: Sequence[Tensor], *_: Tensor, result: Sequence[Tensor]) -> Tensor:
    slopes = ops.PreventGradient(result[1], message="CTCLoss has no second derivative.")
    return ops.ExpandDims(g[0], -1) * slopes
