"""Convolution in two and three dimensions, across channels or within each, and its gradients."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.shapes import Dims, Shape, count_elements
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import INDEX, as_sizes, widen_halves
from pixgraph._src.ops.nn import correlation
from pixgraph._src.ops.nn.windows import ANY_PADDING, FORMAT_2D, FORMAT_3D, PADDING, Window


class _Kind(NamedTuple):
    """The rules that a convolution and its two gradients share."""

    rank: int
    depthwise: bool = False

    def _grouped(self, shape: Sequence[int]) -> Sequence[int]:
        """Return a filter's shape as `correlation` takes it: depthwise is a group a channel."""
        return (*shape[:-2], 1, shape[-2] * shape[-1]) if self.depthwise else shape

    def _read(self, weights: Array) -> Array:
        return widen_halves(weights).reshape(self._grouped(weights.shape))

    def forward(self, correlate: Rule, images: Array, weights: Array, **attrs: Any) -> Array:
        window = Window(self.rank, attrs)
        images = window.read(widen_halves(images))
        sweep = window.over(images.shape, weights.shape[:-2])
        return window.write(correlate(images, self._read(weights), sweep))

    def to_images(self, sizes: Sequence[int], weights: Array, g: Array, **attrs: Any) -> Array:
        window = Window(self.rank, attrs)
        g = window.read(widen_halves(g))
        shape = (len(g), *sizes, weights.shape[-2]) if len(sizes) == 2 else window.inward(sizes)
        sweep = window.over(shape, weights.shape[:-2])
        return window.write(correlation.back_to_images(shape, self._read(weights), g, sweep))

    def to_weights(self, images: Array, sizes: Sequence[int], g: Array, **attrs: Any) -> Array:
        window = Window(self.rank, attrs)
        images, g = window.read(widen_halves(images)), window.read(widen_halves(g))
        sweep = window.over(images.shape, sizes[:-2])
        return correlation.back_to_weights(images, self._grouped(sizes), g, sweep).reshape(sizes)

    def output_shape(self, images: Operand, weights: Operand, **attrs: Any) -> Dims:
        window = Window(self.rank, attrs)
        batch, *sizes, channels = window.read_shape(images)
        *taps, each, outputs = weights.with_rank(self.rank)
        if 0 in taps:
            raise weights.refuse("have at least one tap along each axis")
        if self.depthwise:
            outputs = count_elements(weights.with_shape(*taps, channels, None)[-2:])
        elif channels is not None and each is not None and channels != each:
            if not (channels and each) or channels % each:
                raise weights.refuse(f"take the input's {channels} channels, or a group of them")
            if outputs and outputs % (channels // each):
                raise weights.refuse(f"have equally many outputs for {channels // each} groups")
        return window.write_shape((batch, *window.steps(sizes, taps), outputs))

    def images_shape(self, images: Operand, weights: Operand, g: Operand, **attrs: Any) -> Shape:
        g.with_shape(*self.output_shape(images, weights, **attrs))
        return images.with_rank(self.rank)

    def weights_shape(self, images: Operand, weights: Operand, g: Operand, **attrs: Any) -> Shape:
        self.images_shape(images, weights, g, **attrs)
        return weights.with_rank(self.rank)


_OPERANDS = ["input: T", "filter: T"]
_UPSTREAM = "out_backprop: T"


def _forward(name: str, kind: _Kind, specs: Sequence[str], summary: str) -> Op:
    define = op(name, _OPERANDS, ["output: T"], specs, shape=kind.output_shape, summary=summary)
    forward = define(functools.partial(kind.forward, correlation.correlate))
    forward.native(functools.partial(kind.forward, correlation.correlate_natively))
    return forward


def _gradients(
    forward: Op,
    kind: _Kind,
    input_specs: Sequence[str],
    filter_specs: Sequence[str],
    suffix: str = "",
    size_type: str = "int32",
) -> None:
    """Define the two gradient ops, each of which is given the shape of its result."""
    to_images = op(
        f"{forward.name}BackpropInput{suffix}",
        [f"input_sizes: {size_type}", "filter: T", _UPSTREAM],
        ["output: T"],
        input_specs,
        static=["input_sizes"],
        summary=f"Return the gradient of {forward.name} for an input of shape `input_sizes`.",
    )(kind.to_images)
    to_weights = op(
        f"{forward.name}BackpropFilter{suffix}",
        ["input: T", "filter_sizes: int32", _UPSTREAM],
        ["output: T"],
        filter_specs,
        static=["filter_sizes"],
        summary=f"Return the gradient of {forward.name} for a filter of shape `filter_sizes`.",
    )(kind.to_weights)

    @to_images.shape
    def _(sizes: Operand, weights: Operand, g: Operand, **attrs: Any) -> Shape:
        dims = as_sizes(sizes)
        if dims and len(dims) == 2 == kind.rank - 2:  # The height and the width alone.
            batch, channels = g.with_rank(4)[0], weights.with_rank(4)[2]
            dims = Window(4, attrs).outward((batch, *dims, channels))
        return kind.images_shape(Operand(sizes.name, dims), weights, g, **attrs)

    @to_weights.shape
    def _(images: Operand, sizes: Operand, g: Operand, **attrs: Any) -> Shape:
        return kind.weights_shape(images, Operand(sizes.name, as_sizes(sizes)), g, **attrs)

    # The three ops are the partial derivatives of one product of images, weights and an output, so
    # each one's gradients are the other two.

    @forward.gradient("input")
    def _(g: Tensor, images: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
        return to_images(ops.Shape(images), weights, g, **attrs)

    @forward.gradient("filter")
    def _(g: Tensor, images: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
        return to_weights(images, ops.Shape(weights), g, **attrs)

    @to_images.gradient("filter", "out_backprop")
    def _(g: Tensor, _: Tensor, weights: Tensor, output: Tensor, **attrs: Any) -> Any:
        attrs.pop("Tshape", None)
        return to_weights(g, ops.Shape(weights), output, **attrs), forward(g, weights, **attrs)

    @to_weights.gradient("input", "out_backprop")
    def _(g: Tensor, images: Tensor, _: Tensor, output: Tensor, **attrs: Any) -> Any:
        return to_images(ops.Shape(images), g, output, **attrs), forward(images, g, **attrs)


def _gradients_from_operands(
    name: str,
    kind: _Kind,
    input_specs: Sequence[str],
    filter_specs: Sequence[str],
    suffix: str = "",
) -> None:
    """Define the two gradient ops in the form that takes both operands, and no sizes."""
    for which, specs, shape, kernel in (
        (
            "Input",
            input_specs,
            kind.images_shape,
            lambda x, w, g, **a: kind.to_images(x.shape, w, g, **a),
        ),
        (
            "Filter",
            filter_specs,
            kind.weights_shape,
            lambda x, w, g, **a: kind.to_weights(x, w.shape, g, **a),
        ),
    ):
        op(
            f"{name}Backprop{which}{suffix}",
            [*_OPERANDS, _UPSTREAM],
            ["output: T"],
            specs,
            shape=shape,
            summary=f"Return the gradient of {name} for `{which.lower()}`.",
        )(kernel)


_FLOATS, _FLOATS_OR_INT32 = "T: {floats}", "T: {floats, int32}"
_STRIDES = "strides: list(int)"
_PLANAR = [*ANY_PADDING, FORMAT_2D, "dilations: list(int) = [1, 1, 1, 1]"]

_DEPTHWISE = [_FLOATS, _STRIDES, *_PLANAR]
DepthwiseConv2dNative = _forward(
    "DepthwiseConv2dNative",
    _Kind(4, depthwise=True),
    _DEPTHWISE,
    """Correlate each channel with filters of its own, [rows, columns, channels, multiplier].

    Output channel c * multiplier + m comes from input channel c.
    """,
)
_gradients(DepthwiseConv2dNative, _Kind(4, depthwise=True), _DEPTHWISE, _DEPTHWISE)

_CONV_2D = [_STRIDES, "use_cudnn_on_gpu: bool = true", *_PLANAR]
_TO_INPUT, _TO_FILTER = [_FLOATS_OR_INT32, *_CONV_2D], [_FLOATS, *_CONV_2D]
Conv2D = _forward(
    "Conv2D",
    _Kind(4),
    _TO_INPUT,
    """Correlate images with a filter of shape [rows, columns, channels, outputs].

    A filter for a fraction of the channels splits them, and the outputs, into equal groups.
    """,
)
_gradients(Conv2D, _Kind(4), _TO_INPUT, _TO_FILTER)
_gradients_from_operands("Conv2D", _Kind(4), _TO_INPUT, _TO_FILTER, "V2")

_SOLID, _DILATIONS_3D = [f"{_STRIDES} >= 5", PADDING], "dilations: list(int) = [1, 1, 1, 1, 1]"
_CONV_3D = [_FLOATS, *_SOLID, FORMAT_3D, _DILATIONS_3D]
_OLD_3D = ["T: {half, float, double}", *_SOLID, _DILATIONS_3D]
Conv3D = _forward(
    "Conv3D",
    _Kind(5),
    _CONV_3D,
    "Correlate volumes with a filter of shape [planes, rows, columns, channels, outputs].",
)
_gradients(Conv3D, _Kind(5), [*_CONV_3D, f"Tshape: {INDEX} = DT_INT32"], _CONV_3D, "V2", "Tshape")
_gradients_from_operands("Conv3D", _Kind(5), _OLD_3D, _OLD_3D)


@op(
    "Conv",
    _OPERANDS,
    ["output: T"],
    [
        _FLOATS_OR_INT32,
        _STRIDES,
        *ANY_PADDING,
        "data_format: {'CHANNELS_FIRST', 'CHANNELS_LAST'} = \"CHANNELS_LAST\"",
        "dilations: list(int) = []",
        "batch_dims: int = 1",
        "groups: int = 1",
    ],
)
def Conv(images: Array, weights: Array, *, batch_dims: int, **attrs: Any) -> Array:
    """Correlate images or volumes, which have `batch_dims` batch axes, in `groups` of channels."""
    batch = images.shape[:batch_dims]
    images = images.reshape(math.prod(batch), *images.shape[batch_dims:])
    result = _Kind(weights.ndim).forward(correlation.correlate, images, weights, **attrs)
    return result.reshape(*batch, *result.shape[1:])


@Conv.shape
def _(images: Operand, weights: Operand, *, batch_dims: int, groups: int, **attrs: Any) -> Shape:
    rank = len(attrs["strides"])
    if rank not in (4, 5):
        raise ValueError(f"strides must be 4 or 5 numbers, got {list(attrs['strides'])}.")
    if not 0 <= batch_dims <= 64 or groups < 1:
        raise ValueError(f"there cannot be {batch_dims} batch axes and {groups} groups.")
    dims = images.with_rank(batch_dims + rank - 1)
    flat = Operand(images.name, (None, *dims[batch_dims:]))
    channels, each = Window(rank, attrs).read_shape(flat)[-1], weights.with_rank(rank)[-2]
    if channels is not None and each is not None and channels != each * groups:
        raise weights.refuse(f"take the input's {channels} channels in {groups} groups")
    return *dims[:batch_dims], *_Kind(rank).output_shape(flat, weights, **attrs)[1:]
