"""Convolutions, products, pooling, normalisation and resizes, with their channels first."""

from __future__ import annotations

import functools
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.lowering import RULES, lowers
from pixgraph._src.backends.onnx.nodes import Node, Sizes, integers
from pixgraph._src.backends.onnx.tensors import padded, reduced, sliced
from pixgraph._src.backends.onnx.values import UnsupportedError, Value
from pixgraph._src.core.registry import OPS
from pixgraph._src.ops.nn.pooling import Pool
from pixgraph._src.ops.nn.windows import Layout, Sweep, Window


def _channels_first(rank: int, data_format: str = "NHWC") -> Sizes:
    """Return the order that ONNX wants of a tensor in one of TensorFlow's formats."""
    if data_format == "NCHW_VECT_C":
        raise UnsupportedError("its format is NCHW_VECT_C")
    batch, *spatial, channels = Layout(rank, data_format).inward(range(rank))
    return batch, channels, *spatial


def _layer(kind: str, order: Sizes, shape: Sizes, *inputs: Any, **attrs: Any) -> Value:
    return Value.of(nodes.apply(kind, *inputs, shape=[shape[at] for at in order], **attrs), order)


def _window_attrs(sweep: Sweep) -> dict[str, Any]:
    before, after, strides = zip(*((x.before, x.after, x.stride) for x in sweep.axes), strict=True)
    return {"kernel_shape": sweep.taps, "strides": strides, "pads": (*before, *after)}


def _for_any_size(own: dict[str, Any], sweep: Sweep, padding: str) -> dict[str, Any]:
    """With a stride, SAME's padding depends on the size, and each size would be another model."""
    is_same = padding == "SAME" and own["pads"] == _window_attrs(sweep)["pads"]
    # ONNX Runtime's rule is TensorFlow's only for windows that have no gaps in or between them.
    is_dense = all(x.rate == 1 and x.taps >= x.stride for x in sweep.axes)
    if not (is_same and is_dense and max(own["strides"]) > 1):
        return own
    return {name: x for name, x in own.items() if name != "pads"} | {"auto_pad": "SAME_UPPER"}


def _without_zero_border(images: Node, pads: Sizes) -> tuple[Node, Sizes]:
    """Return what a Pad was given, and a layer's padding with that of the Pad added to it."""
    if images.kind != "Pad" or images.attrs["mode"] != "constant":
        return images, pads
    inner, widths, fill = images.inputs
    assert inner
    assert widths
    borders = widths.value.reshape(2, -1)
    if borders[:, :2].any() or (fill is not None and fill.value != 0):
        return images, pads
    return inner, tuple((borders[:, 2:].ravel() + pads).tolist())


def _filter(weights: Value, depthwise: bool) -> Node:
    """From [*taps, inputs, outputs] to [outputs, inputs, *taps]."""
    *taps, inputs, outputs = weights.shape
    weights = weights.reshape(*taps, 1, inputs * outputs) if depthwise else weights
    return weights.held((len(taps) + 1, len(taps), *range(len(taps))))


def _convolve(depthwise: bool, x: Value, weights: Value, *, shapes: Any, **attrs: Any) -> Value:
    window, order = Window(x.ndim, attrs), _channels_first(x.ndim, attrs["data_format"])
    own = _window_attrs(sweep := window.over(window.inward(x.shape), weights.shape[:-2]))
    images, own["pads"] = _without_zero_border(x.held(order), own["pads"])
    kernel = _filter(weights, depthwise)
    own |= {"dilations": window.rates, "group": images.shape[1] // kernel.shape[1]}
    own = _for_any_size(own, sweep, attrs["padding"])
    return _layer("Conv", order, shapes[0], images, kernel, None, **own)


def _convolve_back(
    depthwise: bool, _: Any, weights: Value, x: Value, *, shapes: Any, **attrs: Any
) -> Value:
    window, order = Window(x.ndim, attrs), _channels_first(x.ndim, attrs["data_format"])
    *_, channels = sizes = window.inward(shapes[0])
    sweep, kernel = window.over(sizes, weights.shape[:-2]), _filter(weights, depthwise)
    # How far the last window reaches past the end. It may also stop short of it.
    past = [
        (a.steps - 1) * a.stride + (a.taps - 1) * a.rate + 1 - a.before - a.size for a in sweep.axes
    ]
    own = _window_attrs(sweep) | {
        "pads": (*(axis.before for axis in sweep.axes), *(max(size, 0) for size in past)),
        "output_padding": [max(-size, 0) for size in past],
        "dilations": window.rates,
        "group": channels // kernel.shape[1],
    }
    return _layer("ConvTranspose", order, shapes[0], x.held(order), kernel, None, **own)


RULES |= {
    "Conv2D": functools.partial(_convolve, False),
    "Conv3D": functools.partial(_convolve, False),
    "DepthwiseConv2dNative": functools.partial(_convolve, True),
    "Conv2DBackpropInput": functools.partial(_convolve_back, False),
    "Conv3DBackpropInputV2": functools.partial(_convolve_back, False),
    "DepthwiseConv2dNativeBackpropInput": functools.partial(_convolve_back, True),
}


@lowers("MatMul")
def _(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool, shapes: Any) -> Value:
    flips = {"transA": int(transpose_a), "transB": int(transpose_b)}
    return _layer("Gemm", (0, 1), shapes[0], a.held(), b.held(), None, **flips)


@lowers("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def _(x: Value, y: Value, *, adj_x: bool, adj_y: bool, shapes: Any) -> Value:
    x, y = (z.swapaxes(-1, -2) if flip else z for z, flip in ((x, adj_x), (y, adj_y)))
    return Value.of(nodes.apply("MatMul", x.held(), y.held(), shape=shapes[0]))


@lowers("Einsum")
def _(operands: Sequence[Value], *, equation: str, shapes: Any) -> Value:
    labels = sorted(set(equation) & set(string.ascii_letters))
    if len(labels) > len(string.ascii_lowercase):
        raise UnsupportedError("its equation has too many letters")
    lowered = equation.translate(
        str.maketrans(dict(zip(labels, string.ascii_lowercase, strict=False)))
    )
    held = [x.held() for x in operands]
    return Value.of(nodes.apply("Einsum", *held, shape=shapes[0], equation=lowered))


def _pool(kind: str, x: Value, *, shapes: Any, **attrs: Any) -> Value:
    order, pool = (
        _channels_first(x.ndim, attrs["data_format"]),
        Pool(x.ndim, attrs, kind == "MaxPool"),
    )
    if pool.run > 1:
        raise UnsupportedError("it pools channels")
    images, own = x.held(order), _window_attrs(sweep := pool.sweep(pool.inward(x.shape)))
    bare, pads = _without_zero_border(images, own["pads"])
    # A border of zeros changes no maximum where nothing is negative, and each window has a pixel.
    if kind == "MaxPool" and bare.kind == "Relu" and all(np.less(pads, pool.taps * 2)):
        images, own["pads"] = bare, pads
    return _layer(kind, order, shapes[0], images, **_for_any_size(own, sweep, attrs["padding"]))


@lowers("MaxPoolV2")
def _(x: Value, ksize: list[int], strides: list[int], *, shapes: Any, **attrs: Any) -> Value:
    return _pool("MaxPool", x, shapes=shapes, ksize=ksize, strides=strides, **attrs)


RULES |= dict.fromkeys(("MaxPool", "MaxPool3D"), functools.partial(_pool, "MaxPool"))
RULES |= dict.fromkeys(("AvgPool", "AvgPool3D"), functools.partial(_pool, "AveragePool"))


def _per_channel(vector: Value, like: Value, data_format: str) -> Value:
    trailing = like.ndim - 2 if data_format.startswith("NC") else 0
    return vector.reshape(*vector.shape, *[1] * trailing)


@lowers("BiasAdd", "BiasAddV1")
def _(x: Value, bias: Value, *, data_format: str = "NHWC") -> Value:
    return x + _per_channel(bias, x, data_format)


@lowers("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def _(x: Value, *vectors: Value, epsilon: float, data_format: str, is_training: bool) -> Value:
    scale, offset, mean, variance = (_per_channel(vector, x, data_format) for vector in vectors)
    if is_training:
        *axes, _ = Layout(x.ndim, data_format).inward(range(x.ndim))
        mean = reduced("Mean", x, axes)
        x.node.is_shared = True  # The mean reads it too.
        x, mean = x - mean, 0 * offset
        variance = reduced("Mean", x * x, axes)
    spread = variance + epsilon
    gain = scale / (spread.map("Sqrt") if spread.array is None else np.sqrt(spread.array))
    return (x - mean) * gain + offset


@lowers("LRN")
def _(x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    if alpha <= 0 or beta <= 0 or bias <= 0:
        raise UnsupportedError("its alpha, beta or bias is not positive")
    size, order = 2 * depth_radius + 1, _channels_first(4)
    own = {"size": size, "alpha": alpha * size, "beta": beta, "bias": bias}
    return _layer("LRN", order, x.shape, x.held(order), **own)


@lowers("ResizeBilinear")
def _(x: Value, size: list[int], *, align_corners: bool, half_pixel_centers: bool) -> Value:
    mode = (
        "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    )
    (batch, height, width, channels), order = x.shape, _channels_first(4)
    target: Any = None, integers((batch, channels, *size))
    if size[0] % height == size[1] % width == 0:  # Factors, which serve other sizes too.
        target = (nodes.constant([1, 1, size[0] / height, size[1] / width], np.float32),)
    own = {"mode": "linear", "coordinate_transformation_mode": mode}
    return _layer("Resize", order, (batch, *size, channels), x.held(order), None, *target, **own)


@lowers("ResizeNearestNeighbor")
def _(x: Value, size: list[int], **attrs: Any) -> Value:
    """TensorFlow's rounding decides which pixels are picked, so the op itself is asked."""
    picks, repeats = [], []
    for old, new in zip(x.shape[1:3], size, strict=True):
        ramp = np.arange(old).reshape(1, old, 1, 1)
        picks.append(OPS["ResizeNearestNeighbor"].kernel(ramp, [new, 1], **attrs).ravel())
        repeats.append(np.array_equal(picks[-1], ramp.repeat(new // old)))
    if all(repeats):
        order, factors = _channels_first(4), [1, 1, size[0] // x.shape[1], size[1] // x.shape[2]]
        return Value.of(nodes.enlarged(x.held(order), factors), order)
    node = x.held(x.order)
    for at, pixels in zip(map(x.order.index, (1, 2)), picks, strict=True):
        shape = *node.shape[:at], len(pixels), *node.shape[at + 1 :]
        node = nodes.apply("Gather", node, integers(pixels), shape=shape, axis=at)
    return Value.of(node, x.order)


def _shuffle(kind: str, x: Value, *, block_size: int, data_format: str, shapes: Any) -> Value:
    order = _channels_first(4, data_format)
    return _layer(kind, order, shapes[0], x.held(order), blocksize=block_size)


RULES |= {name: functools.partial(_shuffle, name) for name in ("DepthToSpace", "SpaceToDepth")}


# TensorFlow writes a dilated convolution as a plain one between these two ops.


@lowers("SpaceToBatchND")
def _(x: Value, block: list[int], paddings: list[list[int]], *, shapes: Any) -> Value:
    if x.ndim != 4 or len(block) != 2:
        raise UnsupportedError("it is not of a batch of images")
    whole, (_, rows, columns, channels) = padded(x, [[0, 0], *paddings, [0, 0]]), shapes[0]
    split = whole.reshape(x.shape[0], rows, block[0], columns, block[1], channels)
    order = _channels_first(4)
    node = split.transpose(2, 4, 0, 1, 3, 5).reshape(shapes[0]).held(order)
    return Value.of(replace(node, spaced_from=(whole.node, tuple(block))), order)


@lowers("BatchToSpaceND")
def _(x: Value, block: list[int], crops: list[list[int]], *, shapes: Any) -> Value:
    if x.ndim != 4 or len(block) != 2:
        raise UnsupportedError("it is not of a batch of images")
    (batch, height, width, channels), (_, rows, columns, _) = shapes[0], x.shape
    order, cut = _channels_first(4), np.transpose(crops).ravel()
    conv = x.held(order)
    if conv.kind == "Conv" and conv.inputs[0] and conv.inputs[0].spaced_from:
        whole, spacing = conv.inputs[0].spaced_from
        images, pads = _without_zero_border(whole, tuple(-cut))
        is_plain = {*conv.attrs["strides"], *conv.attrs["dilations"]} == {1}
        if is_plain and not any(conv.attrs["pads"]) and spacing == tuple(block) and min(pads) >= 0:
            own = {**conv.attrs, "dilations": block, "pads": pads}
            return _layer("Conv", order, shapes[0], images, *conv.inputs[1:], **own)
    split = x.reshape(*block, batch, rows, columns, channels).transpose(2, 3, 0, 4, 1, 5)
    joined = split.reshape(batch, rows * block[0], columns * block[1], channels)
    top, left = cut[:2]
    return sliced(
        joined, [slice(None), slice(top, top + height), slice(left, left + width), slice(None)]
    )
