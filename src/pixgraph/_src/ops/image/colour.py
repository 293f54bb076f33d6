"""Colour conversions and adjustments. 16-bit floats are computed in float32 and rounded once."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.image.stages import stage

_OUTPUTS = ["output: T"]
_ANY_FLOAT = ["T: {floats} = DT_FLOAT"]
_HALF_OR_FLOAT = ["T: {half, float} = DT_FLOAT"]


def _pixels_shape(images: Operand) -> Shape:
    dims = images.with_rank_at_least(1)
    if dims is None:
        return None
    if dims[-1] not in (3, None):
        raise images.refuse("have 3 channels on its last axis")
    return *dims[:-1], 3


def _adjusted_shape(images: Operand, amount: Operand) -> Shape:
    amount.with_rank(0)
    return images.with_rank_at_least(3)


def adjusted_rgb_shape(images: Operand, amount: Operand) -> Shape:
    _adjusted_shape(images, amount)
    return _pixels_shape(images)


def _channels(images: Array) -> tuple[Array, Array, Array]:
    images = widen_halves(images)
    return images[..., 0], images[..., 1], images[..., 2]


def _pixels(channels: list[Array], like: Array) -> Array:
    return namespace(like).stack(channels, axis=-1).astype(like.dtype)


def _extremes(r: Array, g: Array, b: Array) -> tuple[Array, Array]:
    xp = namespace(r)
    return xp.minimum(xp.minimum(r, g), b), xp.maximum(xp.maximum(r, g), b)


@op("RGBToHSV", ["images: T"], _OUTPUTS, _ANY_FLOAT, shape=_pixels_shape)
def RGBToHSV(images: Array) -> Array:
    """Convert the last axis from RGB to hue, saturation and value. Hue is in [0, 1]."""
    xp = namespace(images)
    r, g, b = _channels(images)
    low, value = _extremes(r, g, b)
    spread = value - low
    sixth = 1 / spread * (1 / 6)
    hue = xp.where(g == value, sixth * (b - r) + 2 / 6, sixth * (r - g) + 4 / 6)
    hue = xp.where(spread > 0, xp.where(r == value, sixth * (g - b), hue), 0)
    saturation = xp.where(value > 0, spread / value, 0)
    return _pixels([xp.where(hue < 0, hue + 1, hue), saturation, value], images)


@stage(RGBToHSV)
def _(images: native.Stage) -> native.Stage:
    return native.recolour(images, native.Colour.RGB_TO_HSV)


@op("HSVToRGB", ["images: T"], _OUTPUTS, _ANY_FLOAT, shape=_pixels_shape)
def HSVToRGB(images: Array) -> Array:
    """Convert the last axis from hue, saturation and value to RGB. Hue outside [0, 1] is red."""
    xp = namespace(images)
    hue, saturation, value = _channels(images)
    sector = hue * 6
    ramps = xp.abs(sector - 3) - 1, 2 - xp.abs(sector - 2), 2 - xp.abs(sector - 4)
    return _pixels(
        [(1 - saturation + saturation * xp.clip(x, 0, 1)) * value for x in ramps], images
    )


@stage(HSVToRGB)
def _(images: native.Stage) -> native.Stage:
    return native.recolour(images, native.Colour.HSV_TO_RGB)


@op("AdjustHue", ["images: T", "delta: float"], _OUTPUTS, _HALF_OR_FLOAT, shape=adjusted_rgb_shape)
def AdjustHue(images: Array, delta: Array) -> Array:
    """Turn the hue of RGB images by `delta`, where 1 is a whole turn.

    Each pixel keeps its largest and its smallest channel value.
    """
    xp = namespace(images)
    r, g, b = _channels(images)
    low, high = _extremes(r, g, b)
    spread = high - low

    def by_largest(if_red: Array, if_green: Array, if_blue: Array) -> Array:
        return xp.where(r == high, if_red, xp.where(g == high, if_green, if_blue))

    # A channel is `high` within a sixth of a turn of its own hue, and `low` from two sixths away.
    # Angles here are sixths times `spread`, which leaves nothing to divide by.
    lean = by_largest(g - b, b - r, r - g)  # From the largest channel's hue to the pixel's.

    def channel(turned: Array) -> Array:
        distance = xp.abs(lean + xp.where(turned > 3, turned - 6, turned) * spread)
        return xp.clip(high + spread - distance, low, high)

    sixths = (delta - xp.rint(delta)) * 6
    own, previous, next_ = (channel(sixths + behind) for behind in (0, 2, 4))
    red = by_largest(own, previous, next_)
    green = by_largest(next_, own, previous)
    blue = by_largest(previous, next_, own)
    return _pixels([red, green, blue], images)


@stage(AdjustHue)
def _(images: native.Stage, delta: Array) -> native.Stage:
    return native.recolour(images, native.Colour.ADJUST_HUE, float(delta))


@op(
    "AdjustSaturation",
    ["images: T", "scale: float"],
    _OUTPUTS,
    _HALF_OR_FLOAT,
    shape=adjusted_rgb_shape,
)
def AdjustSaturation(images: Array, scale: Array) -> Array:
    """Multiply the saturation of RGB images by `scale`, and clip it to [0, 1]."""
    xp = namespace(images)
    channels = _channels(images)
    low, value = _extremes(*channels)
    # Hue and value stay if all channels move away from the value in proportion. The saturation is
    # 1 once the spread of the channels equals the value.
    spread = value - low
    target = xp.maximum(xp.minimum(spread * scale, value), 0)
    stretch = target / xp.where(spread > 0, spread, 1)
    new_low = value - target  # A bound, so that rounding cannot take a channel below 0.
    return _pixels([xp.maximum(value - (value - x) * stretch, new_low) for x in channels], images)


@stage(AdjustSaturation)
def _(images: native.Stage, scale: Array) -> native.Stage:
    return native.recolour(images, native.Colour.ADJUST_SATURATION, float(scale))


@op(
    "AdjustContrastv2",
    ["images: T", "contrast_factor: float"],
    _OUTPUTS,
    _HALF_OR_FLOAT,
    shape=_adjusted_shape,
)
def AdjustContrastv2(images: Array, factor: Array) -> Array:
    """Move values away from the mean of their image and channel by a factor. Nothing is clipped."""
    wide = widen_halves(images)
    # Summed in float64: float32 drifts over millions of pixels.
    total = wide.sum((-3, -2), dtype=np.float64, keepdims=True)
    mean = (total / (images.shape[-3] * images.shape[-2])).astype(wide.dtype)
    return ((wide - mean) * factor + mean).astype(images.dtype)


@stage(AdjustContrastv2)
def _(images: native.Stage, factor: Array) -> native.Stage:
    return native.adjust_contrast(images, float(factor))
