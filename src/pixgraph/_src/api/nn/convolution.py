"""Convolutions of batches of images. Filters are not flipped, so strictly these correlate."""

from __future__ import annotations

from typing import Any

from pixgraph._src.api.nn.windows import Padding, PerAxis, window_attrs
from pixgraph._src.api.sizes import sizes_of
from pixgraph._src.core.dispatch import convert_to_tensor, unify
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops
from pixgraph._src.ops.nn.windows import Window


@bridged
def conv2d(
    input: TensorLike,
    filters: TensorLike,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Slide filters over a batch of images.

    Parameters
    ----------
    input : tensor of shape (batch, height, width, channels), or in the order "NCHW"
    filters : tensor of shape (rows, columns, channels, outputs)
        Filters for a fraction of the channels split those, and the outputs, into equal groups.
    strides, dilations : an int, one for each spatial axis, or one for each of the four axes
    padding : "VALID", "SAME", or a pair [before, after] for each of the four axes
        "SAME" adds the zeros that make `ceil(size / stride)` steps, with any odd one at the end.

    Examples
    --------
    >>> pg.nn.conv2d(pg.ones([1, 2, 3, 1]), pg.ones([2, 2, 1, 1]), 1, "SAME")[0, ..., 0].numpy()
    array([[4., 4., 2.],
           [2., 2., 1.]], dtype=float32)
    """
    attrs = window_attrs(padding, data_format, strides=strides, dilations=dilations)
    return ops.conv2d(input, filters, **attrs, name=name)


@bridged
def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: PerAxis,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Apply the adjoint of a `conv2d` that would take images of `output_shape` to `input`.

    So `filters` has shape (rows, columns, output channels, input channels), and strides enlarge.
    """
    attrs = window_attrs(padding, data_format, strides=strides, dilations=dilations)
    return ops.conv2d_backprop_input(
        output_shape, filters, input, **attrs, name=name or "conv2d_transpose"
    )


@bridged
def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """As `conv2d`, but each channel has filters of its own: (rows, columns, channels, multiplier).

    Output channel `c * multiplier + m` comes from channel c. Dilations need strides of 1.
    """
    attrs = window_attrs(padding, data_format, strides=strides, dilations=dilations)
    name = name or "depthwise"
    if set(attrs["dilations"]) == {1}:
        return ops.depthwise_conv2d_native(input, filter, **attrs, name=name)
    images, weights = unify(input, filter)
    return _dilated_depthwise(images, weights, attrs, name)


def _dilated_depthwise(images: Tensor, weights: Tensor, attrs: dict[str, Any], name: str) -> Tensor:
    """Filter each of the interleaved grids of pixels as an image of its own.

    The op has `dilations`, but TensorFlow's kernel ignores them, and a saved graph must run there.
    """
    window, data_format = Window(4, attrs), attrs["data_format"]
    if set(window.strides) != {1}:
        raise ValueError(f"Dilations need strides of 1, got {attrs['strides']}.")
    first = data_format.index("H")
    ahead = first - 1  # Channels that come first are an axis of blocks of 1.
    block, margins, crops = [1] * ahead, [[0, 0]] * ahead, [[0, 0]] * ahead
    sizes, taps = sizes_of(images, first, first + 1), sizes_of(weights, 0, 1)
    for size, count, rate, padding in zip(sizes, taps, window.rates, window.paddings, strict=True):
        total = (count - 1) * rate if padding == "SAME" else 0
        before, after = (total // 2, total - total // 2) if isinstance(padding, str) else padding
        spare = -(before + size + after) % rate
        block.append(rate)
        margins.append([before, after + spare])
        crops.append([0, spare])
    grids = ops.space_to_batch_nd(images, block, margins)
    grids = ops.depthwise_conv2d_native(grids, weights, [1] * 4, "VALID", data_format=data_format)
    return ops.batch_to_space_nd(grids, block, crops, name)


@bridged
def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Apply `depthwise_conv2d`, then mix its channels by a filter of (1, 1, channels, outputs)."""
    filtered = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations)
    mixer = convert_to_tensor(pointwise_filter, filtered.dtype)
    mixer.shape.assert_is_compatible_with([1, 1, None, None])
    return conv2d(filtered, mixer, 1, "VALID", data_format, name=name or "separable_conv2d")
