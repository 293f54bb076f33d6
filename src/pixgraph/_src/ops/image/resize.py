"""Resizes. Positions are in float32, because its rounding decides which pixel is read."""

from __future__ import annotations

import functools

import numpy as np

from pixgraph import _native
from pixgraph._native import Stage
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import round_half_away
from pixgraph._src.ops.image.geometry import images_to_sample, lerp, output_size
from pixgraph._src.ops.image.stages import stage

_REMEMBERED_AXES = 16
_INPUTS = ["images: T", "size: int32"]
_ATTRS = [
    "T: {floats, signed, uint8, uint16}",
    "align_corners: bool = false",
    "half_pixel_centers: bool = false",
]


def _shape(
    images: Operand, size: Operand, *, align_corners: bool, half_pixel_centers: bool = False
) -> Shape:
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers cannot both be set.")
    batch, _, _, channels = images_to_sample(images)
    return batch, *output_size(size), channels


def _scale(old: int, new: int, align_corners: bool) -> np.float32:
    """Return how many input pixels an output pixel spans."""
    shared_ends = align_corners and old > 1 and new > 1
    return np.float32(old - shared_ends) / np.float32(new - shared_ends)


def _along(axis: int, values: Array) -> Array:
    """Shape a vector so that it broadcasts along the height (1) or the width (2) of images."""
    return values.reshape(-1, *[1] * (3 - axis))


@op("ResizeBilinear", _INPUTS, ["resized_images: float"], _ATTRS, shape=_shape, static=["size"])
def ResizeBilinear(
    images: Array, size: list[int], *, align_corners: bool, half_pixel_centers: bool
) -> Array:
    """Resize `images` to `size`, [height, width], by blending the four nearest pixels.

    Output pixel i samples the input at i * scale or, with `half_pixel_centers`, at
    (i + 0.5) * scale - 0.5. `align_corners` makes the first and last pixels coincide. The result
    is float32, and is not antialiased.
    """
    xp = namespace(images)
    resized = images.astype(xp.float32)
    if list(images.shape[1:3]) == size:
        return resized
    for axis, new in ((2, size[1]), (1, size[0])):
        old = images.shape[axis]
        steps, scale = np.arange(new).astype(np.float32), _scale(old, new, align_corners)
        position = (steps + 0.5) * scale - 0.5 if half_pixel_centers else steps * scale
        low, high = (np.clip(f(position).astype(int), 0, old - 1) for f in (np.floor, np.ceil))
        fraction = _along(axis, position - np.floor(position))
        resized = lerp(xp.take(resized, low, axis), xp.take(resized, high, axis), fraction)
    return resized


@stage(ResizeBilinear)
def _(images: Stage, size: list[int], *, align_corners: bool, half_pixel_centers: bool) -> Stage:
    height, width = size
    return _native.resize_bilinear(images, height, width, align_corners, half_pixel_centers)


@op("ResizeNearestNeighbor", _INPUTS, ["resized_images: T"], _ATTRS, shape=_shape, static=["size"])
def ResizeNearestNeighbor(
    images: Array, size: list[int], *, align_corners: bool, half_pixel_centers: bool
) -> Array:
    """Resize `images` to `size`, [height, width], by copying one pixel each. Keeps the dtype."""
    for axis, new in enumerate(size, start=1):
        nearest = _nearest_pixels(images.shape[axis], new, align_corners, half_pixel_centers)
        images = images.take(nearest, axis)
    return images


@functools.lru_cache(_REMEMBERED_AXES)
def _nearest_pixels(old: int, new: int, align_corners: bool, half_pixel_centers: bool) -> Array:
    steps = np.arange(new).astype(np.float32) + np.float32(0.5 * half_pixel_centers)
    position = steps * _scale(old, new, align_corners)
    nearest = round_half_away(position) if align_corners else np.floor(position)
    return np.minimum(nearest.astype(int), old - 1)


@op("ResizeArea", _INPUTS, ["resized_images: float"], _ATTRS[:2], shape=_shape, static=["size"])
def ResizeArea(images: Array, size: list[int], *, align_corners: bool) -> Array:
    """Resize `images` to `size`, [height, width], by averaging what each output pixel covers."""
    xp = namespace(images)
    resized = images.astype(xp.float32)
    for axis, new in enumerate(size, start=1):
        old = images.shape[axis]
        scale = _scale(old, new, align_corners)
        edges = np.arange(new + 1).astype(np.float32) * scale
        start, stop = edges[:-1], edges[1:]
        total = np.float32(0)
        for offset in range(int((np.ceil(stop) - np.floor(start)).max())):
            pixel = np.floor(start) + offset
            overlap = _along(axis, np.minimum(pixel + 1, stop) - np.maximum(pixel, start))
            taps = xp.take(resized, np.minimum(pixel.astype(int), old - 1), axis)
            total = total + xp.where(overlap > 0, taps * overlap, 0)
        resized = total / scale
    return resized
