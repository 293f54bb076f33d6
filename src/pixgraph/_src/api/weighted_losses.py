"""TensorFlow 1's `tf.losses`: one number for a batch, which also joins a collection.

`weights` is a scalar, or has the rank of the losses and broadcasts to their shape.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.api.arrays import as_number, cast, squeeze
from pixgraph._src.api.graph_mode import add_to_collection, get_collection, name_scope_v1
from pixgraph._src.api.nn import losses as entropies
from pixgraph._src.api.reductions import reduce_sum
from pixgraph._src.api.sizes import named, sizes_of
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


class Reduction:
    """What the sum of the weighted losses is divided by. NONE leaves them apart."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


_COUNTS_AS: dict[str, Callable[[Tensor], Tensor]] = {
    Reduction.MEAN: lambda weights: weights,
    Reduction.SUM_OVER_BATCH_SIZE: ops.ones_like,
    Reduction.SUM_BY_NONZERO_WEIGHTS: lambda weights: ops.sign(abs(weights)),
}


@bridged
def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Weigh and reduce `losses`, in float32. Where all the weights are 0, so is the result."""
    if reduction not in (Reduction.NONE, Reduction.SUM, *_COUNTS_AS):
        raise ValueError(f"reduction must be one of losses.Reduction, got {reduction!r}.")
    losses, weights = convert_to_tensor(losses), as_number(weights, dtypes.float32)
    if weights.ndim and losses.ndim not in (None, weights.ndim):
        raise ValueError(
            f"weights must be a scalar or of the losses' rank, got shape {weights.shape} for "
            f"{losses.shape}."
        )
    with name_scope_v1(scope, "weighted_loss"):
        weights = ops.broadcast_to(weights, ops.shape(losses))
        loss = cast(losses, dtypes.float32) * weights
        if reduction != Reduction.NONE:
            loss = reduce_sum(loss)
        if reduction in _COUNTS_AS:
            loss = ops.div_no_nan(loss, reduce_sum(_COUNTS_AS[reduction](weights)))
        loss = named(cast(loss, losses.dtype), "value")
    add_loss(loss, loss_collection)
    return loss


@bridged
def absolute_difference(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Weigh and reduce `abs(predictions - labels)`."""
    losses, scope = abs(_errors(labels, predictions)), scope or "absolute_difference"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@bridged
def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Weigh and reduce `(predictions - labels) ** 2`."""
    losses, scope = ops.square(_errors(labels, predictions)), scope or "mean_squared_error"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@bridged
def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Each element has a loss. `label_smoothing` moves the labels that far towards a half."""
    logits = convert_to_tensor(logits)
    labels = _smoothed(multi_class_labels, logits, label_smoothing, 2)
    losses = entropies.sigmoid_cross_entropy_with_logits(labels, logits)
    scope = scope or "sigmoid_cross_entropy_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@bridged
def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Each row has a loss. `label_smoothing` spreads that share of a label over all the classes."""
    logits = convert_to_tensor(logits)
    labels = _smoothed(onehot_labels, logits, label_smoothing, *sizes_of(logits, -1))
    losses = entropies.softmax_cross_entropy_with_logits(ops.stop_gradient(labels), logits)
    scope = scope or "softmax_cross_entropy_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@bridged
def sparse_softmax_cross_entropy(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Each row has a loss. Its class and its weight may each be in a last axis of size 1."""
    logits = convert_to_tensor(logits)
    labels, weights = (
        squeeze(x, [-1]) if x.ndim and x.ndim == logits.ndim else x
        for x in map(convert_to_tensor, (labels, weights))
    )
    losses = entropies.sparse_softmax_cross_entropy_with_logits(labels, logits)
    scope = scope or "sparse_softmax_cross_entropy_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Have a loss count towards the total. With eager execution, nothing is kept."""
    if loss_collection and not context.executing_eagerly():
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """Return the losses that have been added to the default graph."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """Return the losses that the variables' regularizers have added."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(
    scope: str | None = None, name: str = "total_regularization_loss"
) -> Tensor:
    """Return the sum of what the variables' regularizers gave, which is 0 for none."""
    return ops.add_n(get_regularization_losses(scope) or [0.0], name)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """Return the sum of the collected losses."""
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    if not (losses := [*get_losses(scope), *penalties]):
        raise ValueError("No losses have been collected in this graph.")
    return ops.add_n(losses, name)


def _like(labels: TensorLike, results: Tensor) -> Tensor:
    """Broadcasting would pair each result with every label, and raise nothing."""
    labels = as_number(labels, results.dtype)
    if not labels.shape.is_compatible_with(results.shape):
        raise ValueError(f"The labels must have shape {results.shape}, got {labels.shape}.")
    return labels


def _errors(labels: TensorLike, predictions: TensorLike) -> Tensor:
    predictions = as_number(predictions, dtypes.float32)
    return predictions - _like(labels, predictions)


def _smoothed(labels: TensorLike, logits: Tensor, share: float, classes: Any) -> Tensor:
    labels = _like(labels, logits)
    return labels * (1 - share) + share / as_number(classes, logits.dtype) if share else labels
