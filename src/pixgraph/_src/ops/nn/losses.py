"""Cross entropies, and the other ops that losses are made of."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import unbroadcast
from pixgraph._src.ops.common import INDEX, broadcast, widen_halves
from pixgraph._src.ops.indexing import check_indices

_FLOATS = "T: {floats}"


@op("L2Loss", ["t: T"], ["output: T"], [_FLOATS], shape=lambda x: ())
def L2Loss(x: Array) -> Array:
    """Return half the sum of the squares of `t`."""
    return namespace(x).square(widen_halves(x)).sum() / 2


L2Loss.gradient("t")(lambda g, x: g * x)


@op(
    "LogSoftmax",
    ["logits: T"],
    ["logsoftmax: T"],
    [_FLOATS],
    shape=lambda x: x.with_rank_at_least(1),
)
def LogSoftmax(logits: Array) -> Array:
    """Return the logarithm of the softmax along the last axis, without overflow."""
    xp, wide = namespace(logits), widen_halves(logits)
    shifted = wide - wide.max(-1, keepdims=True, initial=-math.inf)
    return shifted - xp.log(xp.exp(shifted).sum(-1, keepdims=True))


@LogSoftmax.gradient("logits")
def _(g: Tensor, logits: Tensor, *, result: Tensor) -> Tensor:
    return g - ops.Sum(g, -1, keep_dims=True) * ops.Exp(result)


_LOSS_AND_SLOPE = ["loss: T", "backprop: T"]


@op("SoftmaxCrossEntropyWithLogits", ["features: T", "labels: T"], _LOSS_AND_SLOPE, [_FLOATS])
def CrossEntropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Return each row's cross entropy with a distribution, and its gradient for the logits."""
    xp = namespace(logits)
    logits, labels = xp.broadcast_arrays(logits, widen_halves(labels))
    logs = LogSoftmax.kernel(logits)
    return (labels * -logs).sum(-1), xp.exp(logs) - labels


@CrossEntropy.shape
def _(logits: Operand, labels: Operand) -> tuple[Shape, Shape]:
    dims = Operand("features and labels", broadcast(logits, labels)).with_rank(2)
    return dims[:1], dims


@op(
    "SparseSoftmaxCrossEntropyWithLogits",
    ["features: T", "labels: Tlabels"],
    _LOSS_AND_SLOPE,
    [_FLOATS, f"Tlabels: {INDEX} = DT_INT64"],
)
def SparseCrossEntropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Return each row's cross entropy with one class, and its gradient for the logits."""
    xp, logs = namespace(logits), LogSoftmax.kernel(logits)
    chosen = labels[:, None] == xp.arange(logits.shape[1])
    return -logs[xp.arange(len(labels)), labels], xp.exp(logs) - chosen


@SparseCrossEntropy.shape
def _(logits: Operand, labels: Operand) -> tuple[Shape, Shape]:
    batch, classes = logits.with_shape(*labels.with_rank(1), None)
    if classes == 0:
        raise logits.refuse("have at least one class")
    return (batch,), (batch, classes)


@SparseCrossEntropy.check
def _(logits: Array, labels: Array) -> None:
    check_indices("labels", labels, logits.shape[1])


def _for_logits(
    g: Sequence[Tensor], logits: Tensor, _: Tensor, *, result: Sequence[Tensor]
) -> Tensor:
    """The second output is itself the gradient, so its own share makes second derivatives right."""
    softmax = ops.Softmax(ops.BroadcastTo(logits, ops.Shape(result[1])))
    curved = (g[1] - ops.Sum(g[1] * softmax, -1, keep_dims=True)) * softmax
    return unbroadcast(ops.ExpandDims(g[0], -1) * result[1] + curved, logits)


CrossEntropy.gradient("features")(_for_logits)
SparseCrossEntropy.gradient("features")(_for_logits)


@CrossEntropy.gradient("labels")
def _(g: Sequence[Tensor], logits: Tensor, labels: Tensor) -> Tensor:
    logs = LogSoftmax(ops.BroadcastTo(logits, ops.Shape(g[1])))
    return unbroadcast(-ops.ExpandDims(g[0], -1) * logs - g[1], labels)
