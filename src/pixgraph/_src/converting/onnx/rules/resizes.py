"""Resizes, as gathers at positions that the model works out in float32, as TensorFlow does.

ONNX's Resize rounds its positions otherwise, so it serves only where they are exact.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.nodes import INT64
from pixgraph._src.backends.onnx.values import Value
from pixgraph._src.converting.onnx import arrays as xp
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.rules.table import by_backend, converts
from pixgraph._src.ops.common import round_half_away
from pixgraph._src.ops.image.geometry import along_axis, lerp

_CHANNELS_FIRST = (0, 3, 1, 2)
_EXACT_FACTORS = [2**power for power in range(8)]


class _Axis(NamedTuple):
    """The height or the width, before and after a resize."""

    old: Any
    new: Any
    align_corners: bool
    half_pixel_centers: bool

    @property
    def scale(self) -> Traced:
        old, new = (xp.asarray(size, xp.float32) for size in (self.old, self.new))
        if not self.align_corners:
            return old / new
        return xp.where((old > 1) & (new > 1), (old - 1) / (new - 1), old / new)

    @property
    def steps(self) -> Traced:
        return xp.arange(self.new, xp.float32)

    @property
    def positions(self) -> Traced:
        if self.half_pixel_centers:
            return (self.steps + 0.5) * self.scale - 0.5
        return self.steps * self.scale


def _axes(images: Traced, size: Sequence[Any], attrs: dict[str, Any]) -> list[_Axis]:
    flags = attrs["align_corners"], attrs.get("half_pixel_centers", False)
    return [_Axis(old, new, *flags) for old, new in zip(images.shape[1:3], size, strict=True)]


def _exact_factors(images: Traced, axes: Sequence[_Axis]) -> list[int] | None:
    """Tell a network's enlargement by powers of two, and return those."""
    if images.dtype != xp.float32 or images.value.order != _CHANNELS_FIRST or axes[0].align_corners:
        return None
    factors = [f for axis in axes for f in _EXACT_FACTORS if axis.old * f == axis.new]
    return factors if len(factors) == len(axes) else None


def _pixels(images: Traced, places: Traced, axis: int) -> Traced:
    """A place outside reads the nearest edge."""
    return xp.take(images, xp.clip(places.astype(INT64), 0, images.shape[axis] - 1), axis)


@converts("ResizeNearestNeighbor")
def _(images: Traced, size: list[Any], **attrs: Any) -> Traced:
    if factors := _exact_factors(images, axes := _axes(images, size, attrs)):
        enlarged = nodes.enlarged(images.value.held(_CHANNELS_FIRST), [1, 1, *factors])
        return Traced(Value.of(enlarged, _CHANNELS_FIRST))
    for at, axis in enumerate(axes, 1):
        places = (axis.steps + 0.5 if axis.half_pixel_centers else axis.steps) * axis.scale
        images = _pixels(images, round_half_away(places) if axis.align_corners else places, at)
    return images


@converts("ResizeBilinear")
def _(images: Traced, size: list[Any], **attrs: Any) -> Any:
    if list(images.shape[1:3]) == size:
        return images
    if _exact_factors(images, axes := _axes(images, size, attrs)):
        return by_backend("ResizeBilinear", (images, size), attrs)
    y, x = (axis.positions for axis in axes)
    (top, bottom), (left, right) = ((xp.floor(at), xp.ceil(at)) for at in (y, x))

    def blended(rows: Traced) -> Any:
        ends = [_pixels(rows, side, 2).astype(xp.float32) for side in (left, right)]
        return lerp(ends[0], ends[1], along_axis(2, x - left))

    # Rows are picked first, so that little of a large photo is read.
    upper, lower = (blended(_pixels(images, side, 1)) for side in (top, bottom))
    return lerp(upper, lower, along_axis(1, y - top))


def _filtered(images: Traced, taps: Sequence[tuple[Traced, Traced]]) -> Traced:
    """Along each axis, sum places by weights. Both have the shape [outputs, taps]."""
    for axis, (places, weights) in enumerate(taps, 1):
        terms = _pixels(images, places, axis).astype(xp.float32)
        images = xp.sum(terms * weights[(..., *[None] * (3 - axis))], axis + 1)
    return images


def _normalised(weights: Traced) -> Traced:
    total = xp.sum(weights, 1, keepdims=True)
    is_something = xp.abs(total) >= 1000 * np.finfo(np.float32).tiny
    return xp.where(is_something, weights * xp.reciprocal(total), 0)


def _keys_cubic(x: Traced, a: float = -0.5) -> Traced:
    near, far = ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4)
    return xp.where(x <= 1, near, xp.where(x < 2, far, 0))


def _cubic_taps(axis: _Axis) -> tuple[Traced, Traced]:
    position, offsets = axis.positions[:, None], np.arange(-1, 3)
    low = xp.floor(position)
    # TensorFlow looks the weights up in a table, with 1,024 steps to a pixel.
    places, distances = low + offsets, xp.abs(offsets - xp.rint((position - low) * 1024) / 1024)
    if not axis.half_pixel_centers:
        return places, _keys_cubic(distances, -0.75)
    inside = (places >= 0) & (places < axis.old)
    return places, _normalised(xp.where(inside, _keys_cubic(distances), 0))


def _area_taps(axis: _Axis) -> tuple[Traced, Traced]:
    scale, steps = axis.scale, axis.steps[:, None]
    start, stop = steps * scale, (steps + 1) * scale
    # One more than a span can touch, for its rounding.
    places = xp.floor(start) + xp.arange(xp.ceil(scale) + 2, xp.float32)
    overlap = xp.maximum(xp.minimum(places + 1, stop) - xp.maximum(places, start), 0)
    return places, xp.where((places < start) & (places + 1 > stop), 1, overlap / scale)


@converts("ResizeBicubic")
def _(images: Traced, size: list[Any], **attrs: Any) -> Traced:
    return _filtered(images, list(map(_cubic_taps, _axes(images, size, attrs))))


@converts("ResizeArea")
def _(images: Traced, size: list[Any], **attrs: Any) -> Traced:
    return _filtered(images, list(map(_area_taps, _axes(images, size, attrs))))


def _lanczos(lobes: int, x: Traced) -> Traced:
    angle = np.pi * x
    windowed = lobes * xp.sin(angle) * xp.sin(angle / lobes) / (angle * angle)
    return xp.where(x > lobes, 0, xp.where(x <= 1e-3, 1, windowed))


def _mitchell_cubic(x: Traced) -> Traced:
    near, far = (7 / 6 * x - 2) * x * x + 8 / 9, ((-7 / 18 * x + 2) * x - 10 / 3) * x + 16 / 9
    return xp.where(x < 1, near, xp.where(x < 2, far, 0))


# The radius of each, and its weight at a distance that is not negative.
_KERNELS: dict[str, tuple[float, Callable[[Traced], Traced]]] = {
    **{f"lanczos{lobes}": (lobes, functools.partial(_lanczos, lobes)) for lobes in (1, 3, 5)},
    "gaussian": (1.5, lambda x: xp.where(x < 1.5, xp.exp(-2 * x * x), 0)),
    "box": (1, lambda x: (xp.sign(0.5 - x) + 1) / 2),
    "triangle": (1, lambda x: xp.maximum(1 - x, 0)),
    "keyscubic": (2, _keys_cubic),
    "mitchellcubic": (2, _mitchell_cubic),
}


@converts("ScaleAndTranslate")
def _(
    images: Traced, size: list[Any], scales: Any, shifts: Any, *, kernel_type: str, antialias: bool
) -> Traced:
    radius, weight = _KERNELS[kernel_type.lower()]

    def taps(old: Any, new: Any, scale: Traced, shift: Traced) -> tuple[Traced, Traced]:
        step = xp.reciprocal(scale)
        width = xp.maximum(step, 1) if antialias else xp.asarray(1, xp.float32)
        centre = (xp.arange(new, xp.float32)[:, None] + 0.5) * step - step * shift
        reach = radius * width
        first = xp.clip(xp.ceil(centre - reach - 0.5), 0, old - 1)
        last = xp.clip(xp.floor(centre + reach - 0.5), 0, old - 1)
        places = first + xp.arange(xp.minimum(xp.ceil(2 * reach) + 2, old), xp.float32)
        weights = weight(xp.abs((places + 0.5 - centre) * xp.reciprocal(width)))
        counts = (centre >= 0) & (centre <= old) & (places <= last)
        return places, _normalised(xp.where(counts, weights, 0))

    geometry = (xp.asarray(pair, xp.float32) for pair in (scales, shifts))
    return _filtered(images, list(map(taps, images.shape[1:3], size, *geometry)))
