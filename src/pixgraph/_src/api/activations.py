"""From a network's logits to probabilities."""

from __future__ import annotations

from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Return `exp(logits)`, scaled to add up to 1 along `axis`, which is the last by default.

    >>> pg.nn.softmax([[7.0, -3.0], [7.0, -3.0]], axis=0).numpy().tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    if axis is None or axis == -1:
        return ops.softmax(logits, name)
    x = convert_to_tensor(logits)
    powers = ops.exp(x - ops.stop_gradient(ops.max(x, axis, keep_dims=True)))
    return ops.real_div(powers, ops.sum(powers, axis, keep_dims=True), name)
