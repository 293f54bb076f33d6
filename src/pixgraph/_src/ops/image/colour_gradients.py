"""The gradients of the colour ops, of which TensorFlow has only RGBToHSV's and contrast's.

A pixel is `low + spread * pure`, where `pure` walks round the six edges of the colour hexagon as
the hue rises. Each op is simple in the terms low, spread and `arc`: the distance walked, times the
spread. Where two channels are equal, every derivative is taken on the side of rising hue, so that
a change of nothing has the identity for its Jacobian even at grey pixels.
"""

from __future__ import annotations

from pixgraph._src.core import dtypes
from pixgraph._src.core.registry import ops
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, only_where, sum_of_all, widened
from pixgraph._src.ops.image.colour import (
    AdjustContrastv2,
    AdjustHue,
    AdjustSaturation,
    HSVToRGB,
    RGBToHSV,
)

_HEXAGON = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]]


def _channels(pixels: Tensor) -> list[Tensor]:
    """Each keeps the last axis, to broadcast against whole pixels."""
    return list(ops.Split(-1, pixels, num_split=3))


def _total(pixels: Tensor) -> Tensor:
    return ops.AddN(_channels(pixels))


class _Edge:
    """Where hues lie on the hexagon."""

    def __init__(self, hue: Tensor) -> None:
        sixths = hue * 6
        whole = ops.Floor(sixths)
        edge, hexagon = cast(whole[..., 0], dtypes.int32) % 6, ops.Cast(_HEXAGON, DstT=hue.dtype)
        start, end = (ops.GatherV2(corners, edge, 0) for corners in (hexagon, hexagon[1:]))
        self.direction = end - start
        self.pure = start + self.direction * (sixths - whole)
        self.highest, self.lowest = start * end, (1 - start) * (1 - end)

    def to_rgb(self, by_low: Tensor, by_spread: Tensor, by_arc: Tensor) -> Tensor:
        """Return the gradient for a pixel, from those for its three terms."""
        by_spread = by_spread - by_arc * _total(self.direction * self.pure)
        by_low = by_low - by_arc * _total(self.direction) - by_spread
        return by_arc * self.direction + by_spread * self.highest + by_low * self.lowest


def _terms(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the hue, the value and the spread."""
    hue, _, value = _channels(RGBToHSV(widened(images)))
    return hue, value, value - _total(widened(images) * _Edge(hue).lowest)


@RGBToHSV.gradient("images")
def _(g: Tensor, images: Tensor) -> Tensor:
    hue, value, spread = _terms(images)
    by_hue, by_saturation, by_value = _channels(widened(g))
    positive = only_where(value > 0, value)
    by_spread = ops.DivNoNan(by_saturation, positive)
    by_value = by_value - by_spread * ops.DivNoNan(spread, positive)
    by_arc = ops.DivNoNan(by_hue, 6 * spread)
    return cast(_Edge(hue).to_rgb(by_value, by_spread + by_value, by_arc), images.dtype)


@HSVToRGB.gradient("images")
def _(g: Tensor, images: Tensor) -> Tensor:
    g, (hue, saturation, value) = widened(g), _channels(widened(images))
    turns = (hue >= 0) & (hue < 1)
    edge = _Edge(only_where(turns, hue))
    by_hue = only_where(turns, 6 * value * saturation * _total(g * edge.direction))
    by_spread = _total(g * (edge.pure - 1))
    gradients = [by_hue, value * by_spread, _total(g) + saturation * by_spread]
    return cast(ops.ConcatV2(gradients, -1), images.dtype)


@AdjustHue.gradient("images", "delta")
def _(g: Tensor, images: Tensor, delta: Tensor) -> tuple[Tensor, Tensor]:
    g, (hue, _, spread) = widened(g), _terms(images)
    turned = _Edge(hue + (delta - ops.Rint(delta)))
    by_arc = _total(g * turned.direction)
    by_pixel = _Edge(hue).to_rgb(_total(g), _total(g * turned.pure), by_arc)
    return cast(by_pixel, images.dtype), 6 * sum_of_all(spread * by_arc)


@AdjustSaturation.gradient("images", "scale")
def _(g: Tensor, images: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
    g, (hue, value, spread) = widened(g), _terms(images)
    edge, coloured = _Edge(hue), (value >= 0) & (scale >= 0)
    clipped, scaled = coloured & (spread * scale > value), coloured & (spread * scale <= value)
    by_new_spread = _total(g * (edge.pure - 1))
    by_value = _total(g) + only_where(clipped, by_new_spread)
    by_spread = only_where(scaled, scale * by_new_spread)
    stretch = ops.SelectV2(clipped, ops.DivNoNan(value, spread), only_where(scaled, scale))
    by_pixel = edge.to_rgb(by_value, by_spread + by_value, stretch * _total(g * edge.direction))
    return cast(by_pixel, images.dtype), sum_of_all(only_where(scaled, spread * by_new_spread))


@AdjustContrastv2.gradient("images")
def _(g: Tensor, images: Tensor, factor: Tensor) -> Tensor:
    return AdjustContrastv2(g, factor)


@AdjustContrastv2.gradient("contrast_factor")
def _(g: Tensor, images: Tensor, factor: Tensor) -> Tensor:
    wide = widened(images)
    return sum_of_all(widened(g) * (wide - AdjustContrastv2(wide, 0.0)))
