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
from pixgraph._src.backends.onnx.nodes import Node, integers
from pixgraph._src.backends.onnx.sizes import (
    OpenSizeError,
    Size,
    Sizes,
    are_known,
    broadcast,
    larger,
)
from pixgraph._src.backends.onnx.tensors import padded, reduced, sliced
from pixgraph._src.backends.onnx.values import UnsupportedError, Value
from pixgraph._src.core.registry import OPS
from pixgraph._src.ops.nn.pooling import Pool
from pixgraph._src.ops.nn.windows import Axis, Layout, Sweep, Window

_MOST_IDLE_TAPS = 256  # ONNX Runtime visits those that lie in the padding too.


def _channels_first(rank: int, data_format: str = "NHWC") -> Sizes:
    """Return the order that ONNX wants of a tensor in one of TensorFlow's formats."""
    if data_format == "NCHW_VECT_C":
        raise UnsupportedError("its format is NCHW_VECT_C")
    batch, *spatial, channels = Layout(rank, data_format).inward(range(rank))
    return batch, channels, *spatial


def _layer(kind: str, order: Sizes, shape: Sizes, *inputs: Any, **attrs: Any) -> Value:
    return Value.of(nodes.apply(kind, *inputs, shape=[shape[at] for at in order], **attrs), order)


def _axis(size: Any, taps: int, stride: int, rate: int, padding: Any) -> Axis:
    """As `Axis.plan`, for a size that may be open."""
    taps, span = int(taps), (int(taps) - 1) * rate + 1
    if are_known([size]):
        return Axis.plan(size, taps, stride, rate, padding)
    if padding == "SAME":
        steps = (size - 1) // stride + 1
        total = 0 if span == 1 else larger((steps - 1) * stride + span - size, 0)
        return Axis(size, taps, stride, rate, total // 2, total - total // 2, steps)
    before, after = (0, 0) if padding == "VALID" else padding
    return Axis(
        size, taps, stride, rate, before, after, (before + size + after - span) // stride + 1
    )


def sweep_over(window: Window, shape: Sizes, taps: Sizes) -> Sweep:
    sizes = window.inward(shape)[1:-1]
    return Sweep(list(map(_axis, sizes, taps, window.strides, window.rates, window.paddings)))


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
    borders = np.array(widths.elements, object).reshape(2, -1)
    if {*borders[:, :2].flat} != {0} or (fill is not None and fill.value != 0):
        return images, pads
    return inner, tuple((borders[:, 2:].ravel() + pads).tolist())


def _sliding(
    kind: str, order: Sizes, shape: Sizes, images: Node, *others: Any, **own: Any
) -> Value:
    """Return a layer of this shape, channels first. Padding that is open becomes a Pad."""
    if not are_known(pads := own.get("pads", ())):
        if kind == "AveragePool":
            raise OpenSizeError
        before, after = (0, 0, *pads[: len(pads) // 2]), (0, 0, *pads[len(pads) // 2 :])
        widths = integers((*before, *after))
        grown = map(sum, zip(before, images.shape, after, strict=True))
        fill = nodes.constant(-np.inf if kind == "MaxPool" else 0, images.dtype)
        images = nodes.apply("Pad", images, widths, fill, shape=grown, mode="constant")
        own["pads"] = (0,) * len(pads)
    return Value.of(nodes.apply(kind, images, *others, shape=shape, **own), order)


def _filter(weights: Value, depthwise: bool) -> Node:
    """From [*taps, inputs, outputs] to [outputs, inputs, *taps]."""
    *taps, inputs, outputs = weights.shape
    weights = weights.reshape(*taps, 1, inputs * outputs) if depthwise else weights
    return weights.held((len(taps) + 1, len(taps), *range(len(taps))))


def _convolve(depthwise: bool, x: Value, weights: Value, **attrs: Any) -> Value:
    window, order = Window(x.ndim, attrs), _channels_first(x.ndim, attrs["data_format"])
    own = _window_attrs(sweep := sweep_over(window, x.shape, weights.shape[:-2]))
    images, own["pads"] = _without_zero_border(x.held(order), own["pads"])
    kernel = _filter(weights, depthwise)
    channels = images.shape[1]
    if isinstance(channels, Size):  # The model then takes only as many as its weights do.
        channels = weights.shape[-2]
    own |= {"dilations": window.rates, "group": int(channels // kernel.shape[1])}
    own = _for_any_size(own, sweep, attrs["padding"])
    shape = images.shape[0], kernel.shape[0], *sweep.steps
    return _sliding("Conv", order, shape, images, kernel, None, **own)


def _convolve_back(
    depthwise: bool, sizes: list[Any], weights: Value, x: Value, *, shapes: Any, **attrs: Any
) -> Value:
    window, order = Window(x.ndim, attrs), _channels_first(x.ndim, attrs["data_format"])
    spatial = sizes if len(sizes) < x.ndim else window.inward(sizes)[1:-1]
    channels = window.inward(shapes[0])[-1] or weights.shape[-2]
    shape = window.outward((x.shape[0], *spatial, channels))
    sweep, kernel = sweep_over(window, shape, weights.shape[:-2]), _filter(weights, depthwise)
    own: dict[str, Any] = _window_attrs(sweep) | {
        "dilations": window.rates,
        "group": int(channels // kernel.shape[1]),
    }
    # How far the last window reaches past the end. It may also stop short of it.
    past = [
        (a.steps - 1) * a.stride + (a.taps - 1) * a.rate + 1 - a.before - a.size for a in sweep.axes
    ]
    if are_known((*past, *own["pads"])):
        own["pads"] = (*(axis.before for axis in sweep.axes), *(max(size, 0) for size in past))
        own["output_padding"] = [max(-size, 0) for size in past]
        return _layer("ConvTranspose", order, shape, x.held(order), kernel, None, **own)
    # Make all that any size could need, and cut this one out.
    own |= {"pads": (0, 0) * len(past), "output_padding": [a.stride - 1 for a in sweep.axes]}
    most = window.outward((x.shape[0], *[None] * len(past), channels))
    whole = _layer("ConvTranspose", order, most, x.held(order), kernel, None, **own)
    parts = [slice(axis.before, axis.before + axis.size) for axis in sweep.axes]
    return sliced(whole, window.outward((slice(None), *parts, slice(None))))


RULES |= {
    "Conv2D": functools.partial(_convolve, False),
    "Conv3D": functools.partial(_convolve, False),
    "DepthwiseConv2dNative": functools.partial(_convolve, True),
    "Conv2DBackpropInput": functools.partial(_convolve_back, False),
    "Conv3DBackpropInputV2": functools.partial(_convolve_back, False),
    "DepthwiseConv2dNativeBackpropInput": functools.partial(_convolve_back, True),
}


@lowers("MatMul")
def _(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    flips = {"transA": int(transpose_a), "transB": int(transpose_b)}
    shape = a.shape[transpose_a], b.shape[not transpose_b]
    return _layer("Gemm", (0, 1), shape, a.held(), b.held(), None, **flips)


@lowers("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def _(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    x, y = (z.swapaxes(-1, -2) if flip else z for z, flip in ((x, adj_x), (y, adj_y)))
    batch = broadcast(*((1,) * (max(x.ndim, y.ndim) - z.ndim) + z.shape[:-2] for z in (x, y)))
    shape = *batch, x.shape[-2], y.shape[-1]
    return Value.of(nodes.apply("MatMul", x.held(), y.held(), shape=shape))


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


def _pool(kind: str, x: Value, **attrs: Any) -> Value:
    order = _channels_first(x.ndim, attrs["data_format"])
    pool = Pool(x.ndim, attrs, kind == "MaxPool")
    if pool.run > 1:
        raise UnsupportedError("it pools channels")
    images, own = x.held(order), _window_attrs(sweep := sweep_over(pool, x.shape, pool.taps))
    if are_known(sweep.sizes) and any(a.taps > a.size + _MOST_IDLE_TAPS for a in sweep.axes):
        raise UnsupportedError("its window is far larger than its image")
    bare, pads = _without_zero_border(images, own["pads"])
    # A border of zeros changes no maximum where nothing is negative, and each window has a pixel.
    is_narrow = are_known(pads) and all(np.less(pads, pool.taps * 2))
    if kind == "MaxPool" and bare.kind == "Relu" and is_narrow:
        images, own["pads"] = bare, pads
    shape = *images.shape[:2], *sweep.steps
    return _sliding(kind, order, shape, images, **_for_any_size(own, sweep, attrs["padding"]))


@lowers("MaxPoolV2")
def _(x: Value, ksize: list[int], strides: list[int], **attrs: Any) -> Value:
    return _pool("MaxPool", x, ksize=ksize, strides=strides, **attrs)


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
        target = (nodes.constant([1, 1, size[0] // height, size[1] // width], np.float32),)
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


def _shuffle(kind: str, x: Value, *, block_size: int, data_format: str) -> Value:
    order = _channels_first(4, data_format)
    images = x.held(order)
    batch, channels, *sides = images.shape
    if kind == "DepthToSpace":
        shape = batch, channels // block_size**2, *(side * block_size for side in sides)
    else:
        shape = batch, channels * block_size**2, *(side // block_size for side in sides)
    return Value.of(nodes.apply(kind, images, shape=shape, blocksize=block_size), order)


RULES |= {name: functools.partial(_shuffle, name) for name in ("DepthToSpace", "SpaceToDepth")}


# TensorFlow writes a dilated convolution as a plain one between these two ops.


@lowers("SpaceToBatchND")
def _(x: Value, block: list[int], paddings: list[list[Any]]) -> Value:
    if x.ndim != 4 or len(block) != 2:
        raise UnsupportedError("it is not of a batch of images")
    whole = padded(x, [[0, 0], *paddings, [0, 0]])
    batch, height, width, channels = whole.shape
    rows, columns = height // block[0], width // block[1]
    split = whole.reshape(batch, rows, block[0], columns, block[1], channels)
    order, shape = _channels_first(4), (batch * block[0] * block[1], rows, columns, channels)
    node = split.transpose(2, 4, 0, 1, 3, 5).reshape(shape).held(order)
    return Value.of(replace(node, spaced_from=(whole.node, tuple(block))), order)


@lowers("BatchToSpaceND")
def _(x: Value, block: list[int], crops: list[list[Any]]) -> Value:
    if x.ndim != 4 or len(block) != 2:
        raise UnsupportedError("it is not of a batch of images")
    batch, (_, rows, columns, channels) = x.shape[0] // (block[0] * block[1]), x.shape
    height, width = rows * block[0] - sum(crops[0]), columns * block[1] - sum(crops[1])
    order, cut = _channels_first(4), np.transpose(crops).ravel()
    conv = x.held(order)
    if conv.kind == "Conv" and conv.inputs[0] and conv.inputs[0].spaced_from:
        whole, spacing = conv.inputs[0].spaced_from
        images, pads = _without_zero_border(whole, tuple(-cut))
        is_plain = {*conv.attrs["strides"], *conv.attrs["dilations"]} == {1}
        only_pads = are_known(pads) and min(pads) >= 0
        if is_plain and not any(conv.attrs["pads"]) and spacing == tuple(block) and only_pads:
            own = {**conv.attrs, "dilations": block, "pads": pads}
            shape = batch, height, width, channels
            return _layer("Conv", order, shape, images, *conv.inputs[1:], **own)
    split = x.reshape(*block, batch, rows, columns, channels).transpose(2, 3, 0, 4, 1, 5)
    joined = split.reshape(batch, rows * block[0], columns * block[1], channels)
    top, left = cut[:2]
    return sliced(
        joined, [slice(None), slice(top, top + height), slice(left, left + width), slice(None)]
    )
