"""Grey-scale morphology: a correlation with sums for products, and maxima for sums."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.ops.common import scatter, widen_halves
from pixgraph._src.ops.nn.windows import PADDING, Window

_OPERANDS = ["input: T", "filter: T"]
_ATTRS = [
    "T: {floats, signed, unsigned}",
    "strides: list(int) >= 4",
    "rates: list(int) >= 4",
    PADDING,
]


@op("Dilation2D", _OPERANDS, ["output: T"], _ATTRS)
def Dilation2D(images: Array, weights: Array, **attrs: Any) -> Array:
    """Return the largest sum of a pixel and its tap of a filter, [rows, columns, channels]."""
    sweep = Window(4, attrs).over(images.shape, weights.shape[:2])
    shape = len(images), *sweep.steps, images.shape[3]
    best = np.full(shape, dtypes.of_numpy(images.dtype).min, images.dtype)
    for tap, steps, pixels in sweep.overlaps():
        np.fmax(best[steps], images[pixels] + weights[tap], out=best[steps])
    return best


@Dilation2D.shape
def _output_shape(images: Operand, weights: Operand, **attrs: Any) -> Dims:
    batch, *sizes, channels = images.with_rank(4)
    *taps, channels = weights.with_shape(None, None, channels)
    return batch, *Window(4, attrs).steps(sizes, taps), channels


def _backprop(name: str, output: str, position: int) -> Op:
    """Define the gradient op for the input at a position."""

    @op(name, [*_OPERANDS, "out_backprop: T"], [f"{output}: T"], _ATTRS)
    def backprop(images: Array, weights: Array, g: Array, **attrs: Any) -> Array:
        """Return a gradient of Dilation2D. Of equal sums in a window, the first gets it all."""
        shape = (images, weights)[position].shape
        numbers = np.arange(1, math.prod(shape) + 1).reshape(shape)
        best, winners = Dilation2D.kernel(images, weights, **attrs), np.zeros(g.shape, np.intp)
        sweep = Window(4, attrs).over(images.shape, weights.shape[:2])
        for tap, steps, pixels in reversed(list(sweep.overlaps())):
            wins = images[pixels] + weights[tap] == best[steps]
            np.copyto(winners[steps], numbers[(pixels, tap)[position]], where=wins)
        return scatter(numbers.size + 1, winners, widen_halves(g))[1:].reshape(shape)

    @backprop.shape
    def _(images: Operand, weights: Operand, g: Operand, **attrs: Any) -> Shape:
        g.with_shape(*_output_shape(images, weights, **attrs))
        return (images.with_rank(4), weights.with_rank(3))[position]

    Dilation2D.gradient(("input", "filter")[position])(
        lambda g, images, weights, **attrs: backprop(images, weights, g, **attrs)
    )
    return backprop


_backprop("Dilation2DBackpropInput", "in_backprop", 0)
_backprop("Dilation2DBackpropFilter", "filter_backprop", 1)
