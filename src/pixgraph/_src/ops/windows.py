"""Ops that slide a window over images: patches, and convolution within each channel."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph import _native
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Dim, Dims, Shape, count_elements
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import sum_over_copies
from pixgraph._src.ops.common import as_sizes, widen_halves
from pixgraph._src.ops.image.stages import floats, materialize, source


class _Axis(NamedTuple):
    """How a window moves along the height or the width."""

    taps: int
    stride: int
    rate: int  # The distance between taps.
    before: int
    after: int
    steps: int

    @classmethod
    def plan(cls, size: int, taps: int, stride: int, rate: int, padding: Any) -> _Axis:
        span = (taps - 1) * rate + 1
        if padding == "SAME":
            total = max((-(-size // stride) - 1) * stride + span - size, 0)
            padding = total // 2, total - total // 2
        before, after = (0, 0) if padding == "VALID" else padding
        steps = math.trunc((before + size + after - span + stride) / stride)
        if steps < 0:
            raise ValueError(f"a window that spans {span} does not fit an axis of size {size}.")
        return cls(taps, stride, rate, before, after, steps)

    def under(self, tap: int) -> slice:
        """Return the padded pixels that a tap passes over."""
        return slice(tap * self.rate, tap * self.rate + self.steps * self.stride, self.stride)


class _Window(NamedTuple):
    """The attrs of an op, for the height and then the width."""

    strides: Sequence[int]
    rates: Sequence[int]
    paddings: Sequence[Any]

    def axes(self, sizes: Sequence[Any], taps: Sequence[Any]) -> list[_Axis]:
        return list(map(_Axis.plan, sizes, taps, *self))

    def steps(self, sizes: Dims, taps: Dims) -> list[Dim]:
        each: Any = zip(sizes, taps, *self, strict=True)
        return [None if None in axis else _Axis.plan(*axis).steps for axis in each]


def _spatial(name: str, values: Sequence[int]) -> Sequence[int]:
    if len(values) != 4 or values[0] != 1 or values[3] != 1 or min(values) < 1:
        raise ValueError(f"{name} must be positive, and 1 for the batch and the channels.")
    return values[1:3]


def _padded(images: Array, axes: Sequence[_Axis]) -> Array:
    borders = [(axis.before, axis.after) for axis in axes]
    return namespace(images).pad(images, [(0, 0), *borders, (0, 0)]) if np.any(borders) else images


def _taps(axes: Sequence[_Axis]) -> Iterator[tuple[tuple[int, int], tuple[slice, ...]]]:
    """Yield each tap in row-major order, with the part of the padded images that it reads."""
    rows, columns = axes
    for y, x in itertools.product(range(rows.taps), range(columns.taps)):
        yield (y, x), (slice(None), rows.under(y), columns.under(x))


def _patch_window(strides: Sequence[int], rates: Sequence[int], padding: str) -> _Window:
    return _Window(_spatial("strides", strides), _spatial("rates", rates), [padding] * 2)


@op(
    "ExtractImagePatches",
    ["images: T"],
    ["patches: T"],
    [
        *(f"{name}: list(int) >= 4" for name in ("ksizes", "strides", "rates")),
        "T: {floats, complexes, signed, unsigned, bool}",
        "padding: {'SAME', 'VALID'}",
    ],
)
def ExtractImagePatches(
    images: Array, *, ksizes: Sequence[int], strides: Any, rates: Any, padding: str
) -> Array:
    """Put the window at each position into the channels of one pixel, in row-major order.

    `ksizes`, `strides` and `rates`, the distances between taps, are [1, rows, columns, 1].
    """
    axes = _patch_window(strides, rates, padding).axes(images.shape[1:3], ksizes[1:3])
    padded = _padded(images, axes)
    rows, columns = axes
    (batch, _, _, channels), (image, row, column, channel) = padded.shape, padded.strides
    windows = np.lib.stride_tricks.as_strided(
        padded,
        (batch, rows.steps, columns.steps, rows.taps, columns.taps, channels),
        (
            image,
            row * rows.stride,
            column * columns.stride,
            row * rows.rate,
            column * columns.rate,
            channel,
        ),
        writeable=False,
    )
    return windows.copy().reshape(*windows.shape[:3], math.prod(windows.shape[3:]))


@ExtractImagePatches.shape
def _(images: Operand, *, ksizes: Sequence[int], strides: Any, rates: Any, padding: str) -> Shape:
    batch, height, width, channels = images.with_rank(4)
    taps = tuple(_spatial("ksizes", ksizes))
    steps = _patch_window(strides, rates, padding).steps((height, width), taps)
    return batch, *steps, count_elements((*taps, channels))


@ExtractImagePatches.gradient("images")
def _(g: Tensor, images: Tensor, **attrs: Any) -> Tensor:
    return sum_over_copies(g, images, lambda numbers: ExtractImagePatches(numbers, **attrs))


_DEPTHWISE_ATTRS = [
    "T: {floats}",
    "strides: list(int)",
    "padding: {'SAME', 'VALID', 'EXPLICIT'}",
    "explicit_paddings: list(int) = []",
    "data_format: {'NHWC', 'NCHW'} = \"NHWC\"",
    "dilations: list(int) = [1, 1, 1, 1]",
]


class _Depthwise:
    """The attrs that the convolution and its two gradients share."""

    def __init__(self, attrs: dict[str, Any]) -> None:
        channels_first = attrs["data_format"] == "NCHW"
        self._inward = (0, 2, 3, 1) if channels_first else (0, 1, 2, 3)
        self._outward = (0, 3, 1, 2) if channels_first else (0, 1, 2, 3)
        paddings, explicit = [attrs["padding"]] * 2, attrs["explicit_paddings"]
        if len(explicit) != (8 if "EXPLICIT" in paddings else 0) or min(explicit, default=0) < 0:
            raise ValueError("explicit_paddings must be 8 sizes if padding is EXPLICIT, else none.")
        if explicit:
            batch, *paddings, channels = self.inward(list(zip(*[iter(explicit)] * 2, strict=True)))
            if any(batch + channels):
                raise ValueError("explicit_paddings must be 0 for the batch and the channels.")
        strides, rates = (_spatial(n, self.inward(attrs[n])) for n in ("strides", "dilations"))
        self.window = _Window(strides, rates, paddings)

    def inward(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """Return what is given for each axis, in the order NHWC."""
        return tuple(values[axis] for axis in self._inward) if len(values) == 4 else ()

    def read(self, images: Array) -> Array:
        return widen_halves(images).transpose(self._inward)

    def write(self, images: Array) -> Array:
        return images.transpose(self._outward)

    def output_shape(self, images: Operand, weights: Operand) -> Dims:
        batch, height, width, channels = self.inward(images.with_rank(4))
        rows, columns, channels, multiplier = weights.with_shape(None, None, channels, None)
        if 0 in (rows, columns):
            raise weights.refuse("have at least one row and one column")
        steps = self.window.steps((height, width), (rows, columns))
        dims = batch, *steps, count_elements((channels, multiplier))
        return tuple(dims[axis] for axis in self._outward)


@op("DepthwiseConv2dNative", ["input: T", "filter: T"], ["output: T"], _DEPTHWISE_ATTRS)
def DepthwiseConv2dNative(images: Array, weights: Array, **attrs: Any) -> Array:
    """Correlate each channel with filters of its own, [rows, columns, channels, multiplier].

    Output channel c * multiplier + m comes from input channel c.
    """
    form = _Depthwise(attrs)
    padded, axes, weights = _one_filter_a_channel(form, images, weights)
    return form.write(sum(padded[part] * weights[tap] for tap, part in _taps(axes)))


def _one_filter_a_channel(
    form: _Depthwise, images: Array, weights: Array
) -> tuple[Array, list[_Axis], Array]:
    rows, columns, channels, multiplier = weights.shape
    images = form.read(images)
    axes = form.window.axes(images.shape[1:3], (rows, columns))
    if multiplier != 1:
        images = images.repeat(multiplier, axis=3)
    weights = widen_halves(weights).reshape(rows, columns, channels * multiplier)
    return _padded(images, axes), axes, weights


@DepthwiseConv2dNative.shape
def _(images: Operand, weights: Operand, **attrs: Any) -> Shape:
    return _Depthwise(attrs).output_shape(images, weights)


@DepthwiseConv2dNative.native
def _(images: Array, weights: Array, **attrs: Any) -> Array:
    form = _Depthwise(attrs)
    if images.dtype != np.float64 and {*form.window.strides, *form.window.rates} == {1}:
        padded, _, flat = _one_filter_a_channel(form, images, weights)
        return form.write(materialize(_native.correlate(source(padded), floats(flat))))
    return DepthwiseConv2dNative.kernel(images, weights, **attrs)


@op(
    "DepthwiseConv2dNativeBackpropInput",
    ["input_sizes: int32", "filter: T", "out_backprop: T"],
    ["output: T"],
    _DEPTHWISE_ATTRS,
    static=["input_sizes"],
)
def DepthwiseBackpropInput(sizes: list[int], weights: Array, g: Array, **attrs: Any) -> Array:
    """Return the gradient of DepthwiseConv2dNative for an input of shape `input_sizes`."""
    form = _Depthwise(attrs)
    batch, height, width, channels = form.inward(sizes)
    rows, columns = axes = form.window.axes((height, width), weights.shape[:2])
    g, weights = form.read(g), widen_halves(weights)
    total = _padded(np.zeros((batch, height, width, g.shape[3]), g.dtype), axes)
    for tap, part in _taps(axes):
        total[part] += g * np.tile(weights[tap].ravel(), (columns.steps, 1))
    total = total[:, rows.before :, columns.before :][:, :height, :width]
    if weights.shape[3] != 1:
        total = total.reshape(batch, height, width, channels, weights.shape[3]).sum(-1)
    return form.write(total)


@DepthwiseBackpropInput.shape
def _(sizes: Operand, weights: Operand, g: Operand, **attrs: Any) -> Shape:
    images = Operand("input_sizes", as_sizes(sizes))
    g.with_shape(*_Depthwise(attrs).output_shape(images, weights))
    return images.with_rank(4)


@op(
    "DepthwiseConv2dNativeBackpropFilter",
    ["input: T", "filter_sizes: int32", "out_backprop: T"],
    ["output: T"],
    _DEPTHWISE_ATTRS,
    static=["filter_sizes"],
)
def DepthwiseBackpropFilter(images: Array, sizes: list[int], g: Array, **attrs: Any) -> Array:
    """Return the gradient of DepthwiseConv2dNative for a filter of shape `filter_sizes`."""
    xp, form = namespace(images), _Depthwise(attrs)
    padded, axes, _ = _one_filter_a_channel(form, images, np.zeros(sizes))
    g = form.read(g)
    sums = [(padded[part] * g).sum((0, 1, 2), dtype=np.float64) for _, part in _taps(axes)]
    return xp.stack(sums).reshape(sizes)


@DepthwiseBackpropFilter.shape
def _(images: Operand, sizes: Operand, g: Operand, **attrs: Any) -> Shape:
    weights = Operand("filter_sizes", as_sizes(sizes))
    g.with_shape(*_Depthwise(attrs).output_shape(images, weights))
    return weights.with_rank(4)


# The three ops are the partial derivatives of one product of images, weights and an output, so
# each one's gradients are the other two.


@DepthwiseConv2dNative.gradient("input")
def _(g: Tensor, images: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
    return DepthwiseBackpropInput(ops.Shape(images), weights, g, **attrs)


@DepthwiseConv2dNative.gradient("filter")
def _(g: Tensor, images: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
    return DepthwiseBackpropFilter(images, ops.Shape(weights), g, **attrs)


@DepthwiseBackpropInput.gradient("filter", "out_backprop")
def _(g: Tensor, _: Tensor, weights: Tensor, output: Tensor, **attrs: Any) -> Any:
    return (
        DepthwiseBackpropFilter(g, ops.Shape(weights), output, **attrs),
        DepthwiseConv2dNative(g, weights, **attrs),
    )


@DepthwiseBackpropFilter.gradient("input", "out_backprop")
def _(g: Tensor, images: Tensor, _: Tensor, output: Tensor, **attrs: Any) -> Any:
    return (
        DepthwiseBackpropInput(ops.Shape(images), g, output, **attrs),
        DepthwiseConv2dNative(images, g, **attrs),
    )
