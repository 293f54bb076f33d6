"""Normalisation over the batch, and over neighbouring channels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines
from pixgraph._src.core.kernels import Array, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, with_attrs
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import NUMBERS_OR_QUANTIZED, common_shape, widen_halves
from pixgraph._src.ops.nn.windows import FORMAT_2D, Layout


def _total(x: Array) -> Array:
    """Return each channel's sum. It is kept wide, since float32 drifts over a large batch."""
    return x.sum(tuple(range(x.ndim - 1)), np.float64).astype(x.dtype)


def _count(x: Array) -> int:
    return math.prod(x.shape[:-1])


def normalized(
    x: Array, scale: Any, offset: Array, mean: Array, variance: Array, *, epsilon: float
) -> Array:
    """Normalise images that have their channels last, by statistics that are given."""
    result = x - mean
    result *= 1 / np.sqrt(variance + epsilon) * scale
    result += offset
    return result


def _with_channels(
    layout: Layout, images: Sequence[Operand], vectors: Sequence[Operand]
) -> tuple[Dims, Dims]:
    """Return the shape of the images, and that of vectors with a number for each channel."""
    *rest, channels = layout.read_shape(Operand(images[0].name, common_shape(images)))
    for vector in vectors:
        (channels,) = vector.with_shape(channels)
    return layout.write_shape((*rest, channels)), (channels,)


def _layout(x: Operand, data_format: str) -> Layout:
    # TensorFlow's kernels take either rank, whichever of the formats is named.
    return Layout(x.rank if x.rank in (4, 5) else len(data_format), data_format)


def batch_norm(
    *inputs: Array,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> tuple[Array, ...]:
    """Return FusedBatchNormV3's outputs. The reserves are the statistics that were used."""
    x, scale, offset, mean, variance = map(widen_halves, inputs)
    layout, running = Layout(x.ndim, data_format), [mean, variance]
    x = layout.read(x)
    if is_training:
        count, share = _count(x), exponential_avg_factor
        mean = _total(x) / count
        variance = _total(np.square(x - mean)) / count
        new = [mean, variance * (count / max(count - 1, 1))]
        running = (
            new
            if share == 1
            else [(1 - share) * a + share * b for a, b in zip(running, new, strict=True)]
        )
    y = layout.write(normalized(x, scale, offset, mean, variance, epsilon=epsilon))
    return y, *running, mean, variance, 0


def batch_norm_shapes(
    x: Operand,
    *vectors: Operand,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> tuple[Shape, ...]:
    if is_training and exponential_avg_factor == 1:  # The old statistics are not read.
        vectors = vectors[:2]
    images, channels = _with_channels(_layout(x, data_format), [x], vectors)
    return images, *[channels] * 4, ()


def _batch_norm_grad(
    *inputs: Array, epsilon: float, data_format: str, is_training: bool
) -> tuple[Array, ...]:
    g, x, scale, mean, variance = map(widen_halves, inputs[:5])
    layout = Layout(x.ndim, data_format)
    g, centred = layout.read(g), layout.read(x) - mean
    inverse = 1 / np.sqrt(variance + epsilon)
    for_offset, for_scale = _total(g), _total(g * centred) * inverse
    if is_training:  # The statistics move with the images.
        g = g - for_offset / _count(g) - centred * (for_scale * inverse / _count(g))
    return layout.write(g * (scale * inverse)), for_scale, for_offset, [], []


def _batch_norm_grad_shapes(
    g: Operand, x: Operand, *vectors: Operand, data_format: str
) -> tuple[Shape, ...]:
    layout = _layout(g if x.rank is None else x, data_format)
    images, channels = _with_channels(layout, [x, g], vectors[:3])
    return images, channels, channels, (0,), (0,)


def _fused(version: str, wide: str, types: Sequence[str], data_format: str, reserves: int) -> Op:
    """Define one version of FusedBatchNorm and of its gradient. `wide` types the vectors."""
    spaces = [f"reserve_space_{number}: {wide}" for number in range(1, reserves + 3)]
    epsilon, mode = "epsilon: float = 0.0001", [data_format, "is_training: bool = true"]

    @op(
        f"FusedBatchNorm{version}",
        ["x: T", *(f"{name}: {wide}" for name in ("scale", "offset", "mean", "variance"))],
        ["y: T", f"batch_mean: {wide}", f"batch_variance: {wide}", *spaces[:reserves]],
        [*types, epsilon, "exponential_avg_factor: float = 1", *mode],
        shape=lambda *operands, **attrs: with_attrs(batch_norm_shapes, attrs)(*operands)[
            : 3 + reserves
        ],
    )
    def forward(*inputs: Array, **attrs: Any) -> Any:
        """Normalise each channel, then apply `scale` and `offset`.

        In training that is by the batch's own statistics, and `mean` and `variance` come back moved
        towards them by `exponential_avg_factor`. The reserves are for the gradient.
        """
        return with_attrs(batch_norm, attrs)(*inputs)[: 3 + reserves]

    backward = op(
        f"FusedBatchNormGrad{version}",
        ["y_backprop: T", "x: T", f"scale: {'float' if version else 'T'}", *spaces[:reserves]],
        [
            "x_backprop: T",
            f"scale_backprop: {wide}",
            f"offset_backprop: {wide}",
            *spaces[reserves:],
        ],
        [*(spec.replace("U: {bfloat16, ", "U: {") for spec in types), epsilon, *mode],
        shape=_batch_norm_grad_shapes,
        summary=f"Return the gradients of {forward.name} for `x`, `scale` and `offset`.",
    )(_batch_norm_grad)

    # As in TensorFlow, statistics that come in or go out carry no gradient.
    forward.flat_in("mean", "variance")

    @forward.gradient("x", "scale", "offset")
    def _(
        g: Any, x: Tensor, scale: Tensor, _: Tensor, *given: Tensor, result: Any, **attrs: Any
    ) -> Any:
        del attrs["exponential_avg_factor"]
        # TensorFlow fills the reserves only in training, and may be the one to run this.
        kept = result[3:] if attrs["is_training"] else [*given, *result[5:]]
        return tuple(backward(g[0], x, scale, *kept, **attrs)[:3])

    return forward


_NARROW = "T: {half, bfloat16, float}"
_ANY_FORMAT = "data_format: {'NHWC', 'NCHW', 'NDHWC', 'NCDHW'} = \"NHWC\""
_fused("", "T", ["T: {float}"], FORMAT_2D, 2)
_fused("V2", "U", [_NARROW, "U: {float}"], FORMAT_2D, 2)
FusedBatchNormV3 = _fused("V3", "U", [_NARROW, "U: {bfloat16, float}"], _ANY_FORMAT, 3)

_CHANNELS_LAST = Layout(4, "NHWC")
_GLOBAL_ATTRS = [
    f"T: {NUMBERS_OR_QUANTIZED}",
    "variance_epsilon: float",
    "scale_after_normalization: bool",
]


@op(
    "BatchNormWithGlobalNormalization",
    [f"{name}: T" for name in ("t", "m", "v", "beta", "gamma")],
    ["result: T"],
    _GLOBAL_ATTRS,
    shape=lambda x, *vectors: _with_channels(_CHANNELS_LAST, [x], vectors)[0],
)
def GlobalNorm(*inputs: Array, variance_epsilon: float, scale_after_normalization: bool) -> Array:
    """Normalise each channel by a mean `m` and a variance `v`, then apply `gamma` and `beta`."""
    x, mean, variance, offset, scale = map(widen_halves, inputs)
    scale = scale if scale_after_normalization else 1
    return normalized(x, scale, offset, mean, variance, epsilon=variance_epsilon)


@op(
    "BatchNormWithGlobalNormalizationGrad",
    [f"{name}: T" for name in ("t", "m", "v", "gamma", "backprop")],
    [f"{name}: T" for name in ("dx", "dm", "dv", "db", "dg")],
    _GLOBAL_ATTRS,
)
def GlobalNormGrad(*inputs: Array, variance_epsilon: float, scale_after_normalization: bool) -> Any:
    """Return the gradients of BatchNormWithGlobalNormalization, for each of its inputs."""
    x, mean, variance, scale, g = map(widen_halves, inputs)
    inverse = 1 / np.sqrt(variance + variance_epsilon)
    gain = inverse * scale if scale_after_normalization else inverse
    total, spread = _total(g), _total(g * (x - mean))
    for_scale = spread * inverse if scale_after_normalization else np.zeros_like(scale)
    return g * gain, -total * gain, -spread * gain * inverse**2 / 2, total, for_scale


@GlobalNormGrad.shape
def _(x: Operand, *others: Operand) -> tuple[Shape, ...]:
    images, channels = _with_channels(_CHANNELS_LAST, [x, others[3]], others[:3])
    return images, *[channels] * 4


@GlobalNorm.gradient("t", "m", "v", "beta", "gamma")
def _(g: Tensor, x: Tensor, m: Tensor, v: Tensor, _: Tensor, gamma: Tensor, **attrs: Any) -> Any:
    return tuple(GlobalNormGrad(x, m, v, gamma, g, **attrs))


_LOCAL_ATTRS = [
    "depth_radius: int = 5",
    "bias: float = 1",
    "alpha: float = 1",
    "beta: float = 0.5",
    f"{_NARROW} = DT_FLOAT",
]


def _local_shape(*images: Operand, depth_radius: int) -> Shape:
    if depth_radius < 0:
        raise ValueError(f"depth_radius must not be negative, got {depth_radius}.")
    return _with_channels(_CHANNELS_LAST, images, [])[0]


@replaceable
def neighbourhood_sums(x: Array, radius: int) -> Array:
    total = x.copy()
    for shift in range(1, min(radius + 1, x.shape[-1])):
        deadlines.check()
        total[..., shift:] += x[..., :-shift]
        total[..., :-shift] += x[..., shift:]
    return total


@op("LRN", ["input: T"], ["output: T"], _LOCAL_ATTRS, shape=_local_shape)
def LRN(x: Array, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Array:
    """Divide by `(bias + alpha * s) ** beta`, where s sums the squares of nearby channels."""
    x = widen_halves(x)
    return x * (bias + alpha * neighbourhood_sums(x * x, depth_radius)) ** -beta


@op(
    "LRNGrad",
    ["input_grads: T", "input_image: T", "output_image: T"],
    ["output: T"],
    _LOCAL_ATTRS,
    shape=_local_shape,
)
def LRNGrad(*inputs: Array, depth_radius: int, bias: float, alpha: float, beta: float) -> Array:
    """Return the gradient of LRN."""
    g, x, y = map(widen_halves, inputs)
    norm = bias + alpha * neighbourhood_sums(x * x, depth_radius)
    return g * norm**-beta - 2 * alpha * beta * x * neighbourhood_sums(g * y / norm, depth_radius)


LRN.gradient("input")(lambda g, x, *, result, **attrs: LRNGrad(g, x, result, **attrs))
