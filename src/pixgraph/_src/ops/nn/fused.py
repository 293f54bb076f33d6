"""What TensorFlow's graph optimisers make of several ops. Each runs as those ops again."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import OPS, Op, Rule, op, with_attrs
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import common_shape, shape_of, widen_halves
from pixgraph._src.ops.image.resize import ResizeBilinear
from pixgraph._src.ops.linalg import MatMul
from pixgraph._src.ops.nn.convolution import Conv2D, DepthwiseConv2dNative
from pixgraph._src.ops.nn.normalization import (
    FusedBatchNormV3,
    batch_norm,
    batch_norm_shapes,
    normalized,
)
from pixgraph._src.ops.nn.windows import ANY_PADDING, FORMAT_2D, FORMAT_VECTORS, PADDING, Layout
from pixgraph._src.ops.padding import MirrorPad

_STRIDES = "strides: list(int)"
_MIRRORED = ["mode: {'REFLECT', 'SYMMETRIC'}", _STRIDES, PADDING]


@op(
    "FusedPadConv2D",
    ["input: T", "paddings: int32", "filter: T"],
    ["output: T"],
    ["T: {floats}", *_MIRRORED],
    static=["paddings"],
)
def FusedPadConv2D(images: Array, paddings: Any, weights: Array, *, mode: str, **attrs: Any) -> Any:
    """Apply MirrorPad, and then Conv2D."""
    # TensorFlow's kernel reads the first image for the whole batch. That fault is not copied.
    return Conv2D.kernel(MirrorPad.kernel(images, paddings, mode=mode), weights, **attrs)


@FusedPadConv2D.shape
def _padded_shape(images: Operand, paddings: Operand, weights: Operand, **attrs: Any) -> Any:
    padded = Operand(images.name, shape_of(MirrorPad, images, paddings, **attrs))
    return shape_of(Conv2D, padded, weights, **attrs)


@op(
    "FusedResizeAndPadConv2D",
    ["input: T", "size: int32", "paddings: int32", "filter: T"],
    ["output: T"],
    ["T: {half, float, double}", "resize_align_corners: bool = false", *_MIRRORED],
    static=["size", "paddings"],
)
def FusedResizeAndPadConv2D(images: Array, size: list[int], *others: Any, **attrs: Any) -> Any:
    """Apply ResizeBilinear, MirrorPad, and then Conv2D."""
    resized = ResizeBilinear.kernel(images, size, **_resizing(**attrs))
    return FusedPadConv2D.kernel(resized.astype(images.dtype), *others, **attrs)


@FusedResizeAndPadConv2D.shape
def _(images: Operand, size: Operand, *others: Operand, **attrs: Any) -> Any:
    resized = shape_of(ResizeBilinear, images, size, **_resizing(**attrs))
    return _padded_shape(Operand(images.name, resized), *others, **attrs)


def _resizing(resize_align_corners: bool, **_: Any) -> dict[str, bool]:
    return {"align_corners": resize_align_corners, "half_pixel_centers": False}


def _gelu(x: Array, odd: Array) -> Array:
    return x * (1 + odd) / 2


# What may follow a product: the number of `args` that each takes, and its kernel.
_STEPS: dict[str, tuple[int, Rule]] = {
    "BiasAdd": (1, lambda x, bias: x + bias),
    "FusedBatchNorm": (4, normalized),
    "LeakyRelu": (
        0,
        lambda x, *, leakyrelu_alpha: OPS["LeakyRelu"].kernel(x, alpha=leakyrelu_alpha),
    ),
    "GeluExact": (0, lambda x: _gelu(x, OPS["Erf"].kernel(x / math.sqrt(2)))),
    "GeluApproximate": (
        0,
        lambda x: _gelu(x, np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    ),
    **{
        name: (0, lambda x, name=name: OPS[name].kernel(x))
        for name in ("Relu", "Relu6", "Elu", "Tanh", "Sigmoid")
    },
}


def _followed(product: Op, rank: int, extras: Sequence[str], specs: Sequence[str]) -> None:
    """Define the op that is a product, followed by the `fused_ops`."""
    steps = [
        "fused_ops: list(string) = []",
        "epsilon: float = 0.0001",
        "leakyrelu_alpha: float = 0.2",
    ]

    @op(f"_Fused{product.name}", [*product.inputs, *extras], product.outputs, [*specs, *steps])
    def fused(a: Array, b: Array, args: list[Array], *_: Any, **attrs: Any) -> Array:
        layout, waiting = Layout(rank, attrs.get("data_format", "")), map(widen_halves, args)
        x = layout.read(with_attrs(product.kernel, attrs)(widen_halves(a), widen_halves(b)))
        for count, kernel in map(_STEPS.__getitem__, attrs["fused_ops"]):
            x = with_attrs(kernel, attrs)(x, *itertools.islice(waiting, count))
        return layout.write(x)

    @fused.shape
    def _(a: Operand, b: Operand, args: list[Operand], *_: Any, **attrs: Any) -> Any:
        names = list(attrs["fused_ops"])
        if not attrs["T"].is_floating or attrs.get("filter_format", "HWIO") != "HWIO":
            raise ValueError("8-bit inputs and filters that are not HWIO only run on a GPU.")
        if not _STEPS.keys() >= set(names) or len(args) != sum(_STEPS[n][0] for n in names):
            raise ValueError(f"cannot apply {names} with {len(args)} args. Known: {list(_STEPS)}.")
        shape = shape_of(product, a, b, **attrs)
        for vector in args:
            vector.with_shape(Layout(rank, attrs.get("data_format", "")).inward(shape)[-1])
        return shape


_ARGS, _COUNT = ["args: num_args * T"], "num_args: int >= 0"
_DILATIONS = "dilations: list(int) = [1, 1, 1, 1]"
_followed(
    Conv2D,
    4,
    ["args: TArgs", "host_args: num_host_args * float"],
    [
        "T: {half, float, double, int8, qint8}",
        "TArgs: list(type) >= 1",
        _COUNT,
        "num_host_args: int >= 0 = 0",
        _STRIDES,
        *ANY_PADDING,
        FORMAT_VECTORS,
        "filter_format: {'HWIO', 'OIHW', 'OIHW_VECT_I'} = \"HWIO\"",
        _DILATIONS,
        "use_cudnn_on_gpu: bool = true",
    ],
)
_followed(
    DepthwiseConv2dNative,
    4,
    _ARGS,
    ["T: {floats}", _COUNT, _STRIDES, PADDING, FORMAT_2D, _DILATIONS],
)
_NARROW = "T: {half, bfloat16, float}"
_followed(
    MatMul, 2, _ARGS, ["transpose_a: bool = false", "transpose_b: bool = false", _NARROW, _COUNT]
)


@op(
    "_FusedBatchNormEx",
    [*FusedBatchNormV3.inputs, "side_input: num_side_inputs * T"],
    FusedBatchNormV3.outputs,
    [
        _NARROW,
        "U: {float}",
        "epsilon: float = 0.0001",
        "exponential_avg_factor: float = 1",
        "num_side_inputs: int >= 0 = 0",
        'activation_mode: string = "Identity"',
        FORMAT_2D,
        "is_training: bool = true",
    ],
)
def FusedBatchNormEx(*inputs: Any, activation_mode: str, **attrs: Any) -> Any:
    y, *others = with_attrs(batch_norm, attrs)(*inputs[:5])
    y = sum(inputs[5], y)
    return np.maximum(y, 0) if activation_mode == "Relu" else y, *others


@FusedBatchNormEx.shape
def _(*operands: Any, activation_mode: str, **attrs: Any) -> tuple[Shape, ...]:
    if activation_mode not in ("Identity", "Relu"):
        raise ValueError(f"activation_mode must be Identity or Relu, got {activation_mode!r}.")
    common_shape([operands[0], *operands[5]])
    shapes: tuple[Shape, ...] = with_attrs(batch_norm_shapes, attrs)(*operands[:5])
    return shapes
