"""The ops of graphs that TensorFlow 1's tools rewrote to compute in eight bits.

A tensor travels with the ends of its range, as Dequantize's MIN_FIRST reads them. Products and sums
come out in 32 bits, and are requantised.
"""

from __future__ import annotations

import functools
import itertools
import re
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, with_attrs
from pixgraph._src.ops.common import (
    INDEX,
    broadcast,
    divide_towards_zero,
    shape_of,
    unchanged,
)
from pixgraph._src.ops.image.resize import ResizeBilinear, bilinear_taps
from pixgraph._src.ops.joining import joined_shape
from pixgraph._src.ops.layout import Reshape
from pixgraph._src.ops.linalg import MatMul
from pixgraph._src.ops.nn.activations import BiasAdd
from pixgraph._src.ops.nn.convolution import Conv2D
from pixgraph._src.ops.nn.levels import WORD, Scale, check_types, ranged_op
from pixgraph._src.ops.nn.max_pooling import MaxPool
from pixgraph._src.ops.nn.normalization import GlobalNorm
from pixgraph._src.ops.nn.pooling import AvgPool
from pixgraph._src.ops.nn.quantization import range_shape
from pixgraph._src.ops.nn.windows import PADDING, unwrapped


def _types(*names: str) -> list[str]:
    return [re.sub(r"^\w+", r"\g<0>: {quantized}", name) for name in names]


def _product(multiply: Rule, a: Array, b: Array, of_a: Scale, of_b: Scale, **attrs: Any) -> Any:
    """Multiply eight-bit tensors exactly, into 32 bits, as the op for floats does."""
    result = with_attrs(multiply, attrs)(a - of_a.unclipped(0), b - of_b.unclipped(0))
    step = np.float32(of_a.step) * np.float32(of_b.step)
    return np.int64(result).astype(np.int32), Scale(step * WORD.min, step * WORD.max)


def _multiplying(kernel: Rule) -> Rule:
    product = functools.partial(_product, kernel)
    product.__doc__ = _product.__doc__
    return product


_STRIDES, _WIDE = "strides: list(int)", "Toutput = DT_QINT32"
_PAIR = "x: T1, y: T2, min_x, max_x, min_y, max_y", "z: Toutput, min_z, max_z"

ranged_op(
    "QuantizedConv2D",
    "input: Tinput, filter: Tfilter, min_input, max_input, min_filter, max_filter",
    "output: out_type, min_output, max_output",
    [
        *_types("Tinput", "Tfilter", "out_type = DT_QINT32"),
        _STRIDES,
        PADDING,
        "dilations: list(int) = [1, 1, 1, 1]",
    ],
    Conv2D,
    writes="qint32",
)(_multiplying(Conv2D.kernel))
ranged_op(
    "QuantizedMatMul",
    "a: T1, b: T2, min_a, max_a, min_b, max_b",
    "out: Toutput, min_out, max_out",
    [
        *_types("T1", "T2", _WIDE),
        "transpose_a: bool = false",
        "transpose_b: bool = false",
        *_types("Tactivation = DT_QUINT8"),
    ],
    MatMul,
    writes="qint32",
)(_multiplying(MatMul.kernel))
ranged_op("QuantizedMul", *_PAIR, _types("T1", "T2", _WIDE), broadcast, writes="qint32")(
    _multiplying(np.multiply)
)


def _roomy(bits: int, *scales: Scale) -> Scale:
    """Return a 32-bit scale that reaches `2**bits` times as far as any of these."""
    reach = np.abs([scale[:2] for scale in scales]).max() * 2**bits
    return Scale(-reach, reach, WORD)


@ranged_op("QuantizedAdd", *_PAIR, _types("T1", "T2", _WIDE), broadcast, writes="qint32")
def QuantizedAdd(x: Array, y: Array, of_x: Scale, of_y: Scale) -> Any:
    """Add eight-bit tensors, into 32 bits."""
    wide = _roomy(14, of_x, of_y)
    if x.size == 1:  # One scalar is converted by itself, which rounds less.
        x, y, of_x, of_y = y, x, of_y, of_x
    if y.size == 1:
        return of_x.widened(x, wide) + wide.to_levels(of_y.to_floats(y)), wide
    return of_x.widened(x, wide) + of_y.widened(y, wide), wide


@ranged_op(
    "QuantizedBiasAdd",
    "input: T1, bias: T2, min_input, max_input, min_bias, max_bias",
    "output: out_type, min_out, max_out",
    _types("T1", "T2", "out_type"),
    BiasAdd,
    writes="qint32",
)
def QuantizedBiasAdd(x: Array, bias: Array, of_x: Scale, of_bias: Scale) -> Any:
    """Add an eight-bit vector along the last axis, into 32 bits."""
    wide = _roomy(17, of_x, of_bias)
    x, bias = (wide.quick_levels(s.quick_floats(v)) for s, v in ((of_x, x), (of_bias, bias)))
    return x + bias + wide.to_levels(0), wide


@ranged_op(
    "QuantizedBatchNormWithGlobalNormalization",
    ", ".join(f"{x}: Tinput, {x}_min, {x}_max" for x in ("t", "m", "v", "beta", "gamma")),
    "result: out_type, result_min, result_max",
    [*_types("Tinput", "out_type"), *GlobalNorm.attrs[1:]],
    GlobalNorm,
    writes="qint32",
)
def QuantizedNorm(*given: Any, variance_epsilon: float, scale_after_normalization: bool) -> Any:
    """Normalise each channel of eight-bit images, into 32 bits."""
    x, mean, variance, offset, scale = map(Scale.to_floats, given[5:], given[:5])
    gain = 1 / np.sqrt(variance + variance_epsilon) * (scale if scale_after_normalization else 1)
    wide = _roomy(20, Scale(np.float32(0), np.float32(1)))
    x, gain, shift, one = (np.int32(wide.to_levels(v)) for v in (x, gain, offset - mean * gain, 1))
    return divide_towards_zero(x * gain, one) + shift, wide


def _used(x: Array, scale: Scale) -> Scale:
    if not x.size:
        raise ValueError("input must not be empty, since its range is wanted.")
    low, high = scale.to_floats([x.min(), x.max()])
    return Scale(np.minimum(low, 0), high)


_WIDE_INPUT, _OUTPUT = (
    "input: Tinput, input_min, input_max",
    "output: out_type, output_min, output_max",
)
_NARROWING = _types("Tinput", "out_type"), unchanged


@op(
    "RequantizationRange",
    ["input: Tinput", "input_min: float", "input_max: float"],
    ["output_min: float", "output_max: float"],
    _types("Tinput"),
    shape=lambda x, low, high: (range_shape(x, low, high, -1),) * 2,
)
def RequantizationRange(x: Array, low: Array, high: Array) -> Any:
    """Return the part of its range that a tensor uses, from 0 or below."""
    x = unwrapped(x)
    return _used(x, Scale(low.flat[0], high.flat[0], np.iinfo(x.dtype)))[:2]


@ranged_op(
    "Requantize",
    f"{_WIDE_INPUT}, requested_output_min, requested_output_max",
    _OUTPUT,
    *_NARROWING,
    reads="qint32",
)
def Requantize(x: Array, wide: Scale, narrow: Scale) -> Any:
    """Convert from 32 bits to eight, over the requested range."""
    if not narrow.low <= min(narrow.high, 0):
        raise ValueError(f"the range must start at 0 or below, got {narrow.low} to {narrow.high}.")
    return wide.narrowed(x, narrow), narrow


@ranged_op("QuantizeDownAndShrinkRange", _WIDE_INPUT, _OUTPUT, *_NARROWING, reads="qint32")
def QuantizeDown(x: Array, wide: Scale) -> Any:
    """Convert from 32 bits to eight, over the range that is used."""
    narrow = _used(x, wide)
    return wide.narrowed(x, narrow), narrow


def _relu(name: str, top: float) -> None:
    @ranged_op(
        name,
        "features: Tinput, min_features, max_features",
        "activations: out_type, min_activations, max_activations",
        _types("Tinput", "out_type = DT_QUINT8"),
        unchanged,
    )
    def clip(x: Array, scale: Scale) -> Any:
        """Apply the activation to eight-bit levels, and keep their range."""
        return x.clip(scale.to_levels(0), scale.to_levels(top) if top else None), scale


_relu("QuantizedRelu", 0)
_relu("QuantizedRelu6", 6)


def _pool(original: Op) -> None:
    @ranged_op(
        f"Quantized{original.name}",
        "input: T, min_input, max_input",
        "output: T, min_output, max_output",
        [*_types("T"), "ksize: list(int)", _STRIDES, PADDING],
        lambda x, **attrs: shape_of(original, x, data_format="NHWC", **attrs),
    )
    def pool(x: Array, scale: Scale, **attrs: Any) -> Any:
        """Pool eight-bit levels, rounding down, and keep their range."""
        return original.kernel(np.float64(x), data_format="NHWC", **attrs), scale


_pool(MaxPool)
_pool(AvgPool)


@ranged_op(
    "QuantizedReshape",
    "tensor: T, shape: Tshape, input_min, input_max",
    "output: T, output_min, output_max",
    ["T: type", f"Tshape: {INDEX} = DT_INT32"],
    Reshape,
    static=["shape"],
)
def QuantizedReshape(x: Array, shape: list[int], scale: Scale) -> Any:
    """Reshape eight-bit levels, and keep their range."""
    return Reshape.kernel(x, shape), scale


@ranged_op(
    "QuantizedResizeBilinear",
    "images: T, size: int32, min, max",
    "resized_images: T, out_min, out_max",
    ["T: {float, qint32, quint8}", *ResizeBilinear.attrs[1:]],
    ResizeBilinear,
    static=["size"],
)
def QuantizedResize(images: Array, size: list[int], scale: Scale, **attrs: Any) -> Any:
    """Resize eight-bit images, with weights that have seven binary places."""
    rows, columns = bilinear_taps(images.shape[1:3], size, attrs)
    x = images.astype(np.int32)
    left, right = (x[:, :, pixels] for pixels in columns.pixels.T)
    x = left * 128 + (right - left) * np.int32(columns.weights[:, 1, None] * 128)
    top, bottom = (x[:, pixels] for pixels in rows.pixels.T)
    x = top + divide_towards_zero(bottom - top, 128) * np.int32(
        rows.weights[:, 1, None, None] * 128
    )
    return (x + 64) // 128, scale


@op(
    "QuantizedConcat",
    ["concat_dim: int32", "values: N * T", "input_mins: N * float", "input_maxes: N * float"],
    ["output: T", "output_min: float", "output_max: float"],
    ["N: int >= 2", "T: type"],
    static=["concat_dim"],
)
def QuantizedConcat(axis: int, values: list[Array], lows: list[Array], highs: list[Array]) -> Any:
    """Join eight-bit tensors, on a range that holds all of theirs."""
    whole = Scale(np.minimum(np.min(lows), 0), np.max(highs))
    parts = [
        x if scale == whole else whole.quick_levels(scale.quick_floats(x))
        for x, scale in zip(map(unwrapped, values), map(Scale, lows, highs), strict=True)
    ]
    return np.concatenate(parts, axis), whole.low, whole.high


@QuantizedConcat.shape
def _(axis: Operand, values: list[Operand], *ends: list[Operand], **attrs: Any) -> Any:
    check_types(attrs, "quint8", "quint8")
    for each in (axis, *itertools.chain(*ends)):
        each.scalar()
    return joined_shape(values, axis), (), ()
