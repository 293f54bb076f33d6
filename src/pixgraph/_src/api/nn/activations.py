"""What follows a layer: a bias, a nonlinearity, or the step from logits to probabilities."""

from __future__ import annotations

import math
from typing import Any

from pixgraph._src.api.arrays import as_number, cast, is_tensor
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def bias_add(
    value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Add a vector along the channels: the last axis, or the second if `data_format` is "NC..."."""
    layout = data_format or "NHWC"
    if not (layout.startswith("NC") or (layout.startswith("N") and layout.endswith("C"))):
        raise ValueError(f"data_format must have the form 'N...C' or 'NC...', got {layout!r}.")
    return ops.bias_add(value, bias, "NCHW" if layout.startswith("NC") else "NHWC", name)


@bridged
def leaky_relu(features: TensorLike, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """Multiply the negative values by `alpha`. Integers become float32."""
    x = convert_to_tensor(features)
    x = cast(x, dtypes.float32) if x.dtype.is_integer else x
    if is_tensor(alpha):  # The op's own is an attr, which could neither change nor be trained.
        return ops.select_v2(x > 0, x, x * as_number(alpha, x.dtype), name)
    return ops.leaky_relu(x, float(alpha), name)


@bridged
def silu(features: TensorLike, beta: TensorLike = 1.0) -> Tensor:
    """Return `features * sigmoid(beta * features)`, which is also known as swish."""
    x = convert_to_tensor(features)
    unscaled = isinstance(beta, float | int) and beta == 1
    return x * ops.sigmoid(x if unscaled else as_number(beta, x.dtype) * x)


@bridged
def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """Multiply each value by the unit normal's CDF there, or by the usual tanh estimate of that."""
    x = convert_to_tensor(features)
    if not x.dtype.is_floating:
        raise ValueError(f"gelu needs floats, got {x.dtype.name}.")
    if approximate:
        twice_cdf = 1 + ops.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    else:
        twice_cdf = ops.erfc(x * -math.sqrt(0.5))  # 1 + erf would cancel in the left tail.
    return ops.mul(0.5 * x, twice_cdf, name)


@bridged
def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Return `exp(logits)`, scaled to add up to 1 along `axis`, which is the last by default.

    >>> pg.nn.softmax([[7.0, -3.0], [7.0, -3.0]], axis=0).numpy().tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    if axis is None or axis == -1:
        return ops.softmax(logits, name)
    powers = ops.exp(_less_the_largest(logits, axis))
    return ops.real_div(powers, ops.sum(powers, axis, keep_dims=True), name)


@bridged
def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Return the logarithm of `softmax`, even where that itself would round to 0."""
    if axis is None or axis == -1:
        return ops.log_softmax(logits, name)
    x = _less_the_largest(logits, axis)
    return ops.sub(x, ops.log(ops.sum(ops.exp(x), axis, keep_dims=True)), name)


def _less_the_largest(logits: TensorLike, axis: int) -> Tensor:
    x = convert_to_tensor(logits)
    return x - ops.stop_gradient(ops.max(x, axis, keep_dims=True))
