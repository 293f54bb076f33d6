"""TensorFlow 1's forms of the functions of `nn`, and of those in `math` that go with them."""

from __future__ import annotations

import numbers
from typing import Any

from pixgraph._src.api import reductions
from pixgraph._src.api.arithmetic import matmul
from pixgraph._src.api.nn import activations, convolution, losses, normalization, pooling
from pixgraph._src.api.nn.dropout import dropout as dropout_v2
from pixgraph._src.api.nn.windows import Padding, PerAxis
from pixgraph._src.api.v1 import either
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def conv2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """As `pg.nn.conv2d`, with TensorFlow 1's arguments."""
    weights = _needed(filters=filters, filter=filter)
    return convolution.conv2d(
        input, weights, strides, _needed(padding=padding), data_format, dilations, name
    )


@bridged
def conv2d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """As `pg.nn.conv2d_transpose`, with TensorFlow 1's arguments."""
    images, weights = _needed(input=input, value=value), _needed(filters=filters, filter=filter)
    shape = _needed(output_shape=output_shape)
    return convolution.conv2d_transpose(
        images, weights, shape, strides, padding, data_format, dilations, name
    )


@bridged
def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    rate: PerAxis = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """As `pg.nn.depthwise_conv2d`, with TensorFlow 1's arguments."""
    rate = either(dilations=dilations, rate=rate)
    return convolution.depthwise_conv2d(input, filter, strides, padding, data_format, rate, name)


@bridged
def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    rate: PerAxis = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """As `pg.nn.separable_conv2d`, with TensorFlow 1's arguments."""
    rate = either(dilations=dilations, rate=rate)
    return convolution.separable_conv2d(
        input, depthwise_filter, pointwise_filter, strides, padding, data_format, rate, name
    )


@bridged
def max_pool(
    value: TensorLike | None,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """As `pg.nn.max_pool2d`, with TensorFlow 1's arguments."""
    images = _needed(input=input, value=value)
    return pooling.max_pool2d(images, ksize, strides, padding, data_format, name)


@bridged
def avg_pool(
    value: TensorLike | None,
    ksize: PerAxis,
    strides: PerAxis,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """As `pg.nn.avg_pool2d`, with TensorFlow 1's arguments."""
    images = _needed(input=input, value=value)
    return pooling.avg_pool2d(images, ksize, strides, padding, data_format, name)


@bridged
def depth_to_space(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """As `pg.nn.depth_to_space`, with TensorFlow 1's arguments."""
    return ops.depth_to_space(input, block_size, data_format, name)


@bridged
def space_to_depth(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """As `pg.nn.space_to_depth`, with TensorFlow 1's arguments."""
    return ops.space_to_depth(input, block_size, data_format, name)


@bridged
def xw_plus_b(
    x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None
) -> Tensor:
    """Return `x @ weights + biases`."""
    return ops.bias_add(matmul(x, weights), biases, name=name or "xw_plus_b")


@bridged
def softmax(
    logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> Tensor:
    """As `pg.nn.softmax`, with TensorFlow 1's arguments."""
    return activations.softmax(logits, either(axis=axis, dim=dim), name)


@bridged
def log_softmax(
    logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> Tensor:
    """As `pg.nn.log_softmax`, with TensorFlow 1's arguments."""
    return activations.log_softmax(logits, either(axis=axis, dim=dim), name)


@bridged
def dropout(
    x: TensorLike,
    keep_prob: TensorLike | None = None,
    noise_shape: TensorLike | None = None,
    seed: int | None = None,
    name: str | None = None,
    rate: TensorLike | None = None,
) -> Tensor:
    """As `pg.nn.dropout`, but the second argument is the share that stays: `1 - rate`."""
    share = _needed(rate=rate, keep_prob=keep_prob)
    if keep_prob is not None:
        share = 1 - (share if isinstance(share, numbers.Real) else convert_to_tensor(share))
    return dropout_v2(x, share, noise_shape, seed, name)


@bridged
def moments(
    x: TensorLike,
    axes: TensorLike,
    shift: TensorLike | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """As `pg.nn.moments`, with TensorFlow 1's arguments."""
    keep = either(keepdims=keepdims, keep_dims=keep_dims)
    return normalization.moments(x, axes, shift, keep, name)


@bridged
def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise each channel of a batch, and return that with a mean and a variance.

    In training, the batch's own statistics normalise it. Those returned are `mean` and `variance`,
    moved `exponential_avg_factor` of the way to the batch's, whose variance here divides by n - 1.
    """
    if (mean is None or variance is None) and not (is_training and exponential_avg_factor == 1):
        raise ValueError("Pass mean and variance, unless training with exponential_avg_factor=1.")
    mean, variance = ([] if given is None else given for given in (mean, variance))
    y, new_mean, new_variance, *_ = ops.fused_batch_norm_v3(
        x,
        scale,
        offset,
        mean,
        variance,
        epsilon,
        exponential_avg_factor,
        data_format,
        is_training,
        name,
    )
    return y, new_mean, new_variance


@bridged
def softmax_cross_entropy_with_logits(
    labels: TensorLike,
    logits: TensorLike,
    dim: int | None = -1,
    name: str | None = None,
    axis: int | None = None,
) -> Tensor:
    """As `softmax_cross_entropy_with_logits_v2`, but the labels get no gradient."""
    fixed = ops.stop_gradient(labels)
    return softmax_cross_entropy_with_logits_v2(
        fixed, logits, axis, name, None if dim == -1 else dim
    )


@bridged
def softmax_cross_entropy_with_logits_v2(
    labels: TensorLike,
    logits: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    dim: int | None = None,
) -> Tensor:
    """As `pg.nn.softmax_cross_entropy_with_logits`, with TensorFlow 1's arguments."""
    axis = either(axis=axis, dim=dim)
    return losses.softmax_cross_entropy_with_logits(
        labels, logits, -1 if axis is None else axis, name
    )


@bridged
def in_top_k(
    predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None
) -> Tensor:
    """As `pg.math.in_top_k`, but with the predictions first."""
    return losses.in_top_k(targets, predictions, k, name)


@bridged
def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """As `pg.reduce_logsumexp`, with TensorFlow 1's arguments."""
    axis = either(axis=axis, reduction_indices=reduction_indices)
    keep = either(keepdims=keepdims, keep_dims=keep_dims)
    return reductions.reduce_logsumexp(input_tensor, axis, keep, name)


@bridged
def count_nonzero(
    input_tensor: TensorLike | None = None,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """As `pg.math.count_nonzero`, with TensorFlow 1's arguments."""
    x = _needed(input=input, input_tensor=input_tensor)
    axis = either(axis=axis, reduction_indices=reduction_indices)
    keep = either(keepdims=keepdims, keep_dims=keep_dims)
    return reductions.count_nonzero(x, axis, keep, dtype, name)


def _needed(**spellings: object) -> Any:
    """Return an argument that is required, although the signature gives it a default."""
    if (value := either(**spellings)) is None:
        raise ValueError(f"Pass {' or '.join(spellings)}.")
    return value
