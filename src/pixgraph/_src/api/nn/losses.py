"""How far a network's logits are from the labels. Nothing is averaged: each example has a loss."""

from __future__ import annotations

from pixgraph._src.api.arrays import as_number, cast
from pixgraph._src.api.nn.halves import widened
from pixgraph._src.api.sizes import named, rank_of, require, sizes_of, with_rank
from pixgraph._src.core.dispatch import convert_to_tensor, unify
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: int = -1, name: str | None = None
) -> Tensor:
    """Return `-sum(labels * log_softmax(logits))` along `axis`, where the labels must add up to 1.

    The labels get a gradient too.
    """
    logits = with_rank(convert_to_tensor(logits), "logits", 1)
    scores = _moved_last(widened(logits), axis)
    shares = _moved_last(as_number(labels, scores.dtype), axis)
    losses, _ = ops.softmax_cross_entropy_with_logits(_as_rows(scores), _as_rows(shares))
    return named(cast(_one_for_each_row(losses, scores), logits.dtype), name)


@bridged
def sparse_softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, name: str | None = None
) -> Tensor:
    """Return `-log_softmax(logits)` at each label, which is an index into the last axis.

    `labels` is int32 or int64, and has the shape of `logits` without that axis.

    >>> float(pg.nn.sparse_softmax_cross_entropy_with_logits(labels=0, logits=[0.0, 50.0]))
    50.0
    """
    labels, logits = convert_to_tensor(labels), with_rank(convert_to_tensor(logits), "logits", 1)
    classes = _flat_labels(labels, logits)
    losses, _ = ops.sparse_softmax_cross_entropy_with_logits(_as_rows(widened(logits)), classes)
    return named(cast(_one_for_each_row(losses, logits), logits.dtype), name)


@bridged
def sigmoid_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, name: str | None = None
) -> Tensor:
    """Return each element's cross entropy between its label, from 0 to 1, and `sigmoid(logits)`."""
    logits, labels = unify(logits, labels)
    if not labels.shape.is_compatible_with(logits.shape):
        raise ValueError(f"labels must have the logits' shape, {logits.shape}, got {labels.shape}.")
    # Relu and Abs would give the same values, but the wrong slope where a logit is 0.
    positive = logits >= 0
    linear = ops.select_v2(positive, logits, 0) - logits * labels
    minus_magnitude = ops.select_v2(positive, -logits, logits)
    return ops.add_v2(linear, ops.log1p(ops.exp(minus_magnitude)), name or "logistic_loss")


@bridged
def in_top_k(
    targets: TensorLike, predictions: TensorLike, k: TensorLike, name: str | None = None
) -> Tensor:
    """Return whether each row's target is among its `k` best classes. All that tie are."""
    return ops.in_top_kv2(predictions, targets, k, name)


def _moved_last(x: Tensor, axis: int) -> Tensor:
    if axis == -1:
        return x
    rank = rank_of(x := with_rank(x, f"A tensor with axis {axis}", max(axis + 1, -axis)))
    moved = axis % rank
    return ops.transpose(
        x, ops.concat_v2([ops.range(0, moved, 1), ops.range(moved + 1, rank, 1), [moved]], 0)
    )


def _as_rows(x: Tensor) -> Tensor:
    return x if x.ndim == 2 else ops.reshape(x, [-1, *sizes_of(x, -1)])


def _one_for_each_row(losses: Tensor, logits: Tensor) -> Tensor:
    return losses if logits.ndim == 2 else ops.reshape(losses, ops.shape(logits)[:-1])


def _flat_labels(labels: Tensor, logits: Tensor) -> Tensor:
    """The op would pair up any that are equally many, such as those of a transposed image."""
    requirement = "labels must have the shape of the logits without their last axis"
    wanted = logits.shape[:-1]
    if not labels.shape.is_compatible_with(wanted):
        raise ValueError(f"{requirement}, {wanted}, got {labels.shape}.")
    if labels.ndim == 1 and logits.ndim == 2:
        return labels
    if not (labels.shape.is_fully_defined() and wanted.is_fully_defined()):
        got, scored = ops.shape(labels), ops.shape(logits)
        labels = require(
            labels, ops.equal(got, scored[:-1]), requirement, labels=got, logits=scored
        )
    return ops.reshape(labels, [-1])
