"""Warps and crops, as gathers. GridSample's normalised positions would pick other pixels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx.nodes import INT64
from pixgraph._src.converting.onnx import arrays as xp
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.rules.table import converts
from pixgraph._src.ops.common import round_half_away
from pixgraph._src.ops.image.geometry import lerp
from pixgraph._src.ops.image.warp import project


class _Reader:
    """Reads whole-numbered positions, whose first axis runs along `which`, the images' indices."""

    def __init__(self, images: Traced, which: Traced | None = None) -> None:
        batch, self._height, self._width, channels = images.shape
        self._pixels = images.reshape(math.prod(images.shape[:3]), channels)
        indices = xp.arange(batch) if which is None else which.astype(INT64)
        self._first_rows = indices * self._height

    def read(self, rows: Traced, columns: Traced, outside: Any) -> Traced:
        has_row = (rows >= 0) & (rows < self._height)
        has_column = (columns >= 0) & (columns < self._width)
        first_rows = self._first_rows[(..., *[None] * (rows.ndim - 1))]
        starts = (first_rows + xp.where(has_row, rows, 0).astype(INT64)) * self._width
        numbers = starts + xp.where(has_column, columns, 0).astype(INT64)
        return xp.where(
            (has_row & has_column)[..., None], xp.take(self._pixels, numbers, 0), outside
        )

    def bilinear(self, y: Traced, x: Traced, outside: Any, dtype: Any) -> Traced:
        """Each of the four taps that is outside reads `outside`, so that edges fade."""
        (top, bottom), (left, right) = ((low, low + 1) for low in map(xp.floor, (y, x)))

        def blend(position: Traced, low: Traced, high: Traced, ends: list[Traced]) -> Traced:
            return (high - position)[..., None] * ends[0] + (position - low)[..., None] * ends[1]

        def along(row: Traced) -> Traced:
            return blend(
                x, left, right, [self.read(row, at, outside).astype(dtype) for at in (left, right)]
            )

        return blend(y, top, bottom, [along(top), along(bottom)])


def _folded(position: Traced, size: Any, fill_mode: str) -> Traced:
    """Move the positions outside [0, size - 1] to where the fill mode reads them."""
    if fill_mode == "CONSTANT":
        return position
    length = xp.asarray(size, xp.float32)
    last = length - 1
    before, after = position < 0, position > last
    position = xp.clip(position, -(2.0**62), 2.0**62)  # So that infinity folds like any far point.
    if fill_mode == "REFLECT":
        period = 2 * length
        phase = position - period * xp.trunc(position / period)
        from_before = xp.where(phase < -length, phase + period, -phase - 1)
        from_after = xp.where(phase >= length, period - phase - 1, phase)
        position = xp.where(before, from_before, xp.where(after, from_after, position))
    elif fill_mode == "WRAP":
        turns = xp.trunc(position / xp.maximum(last, 1)) - before.astype(xp.float32)
        position = xp.where(before | after, position - length * turns, position)
    return xp.clip(position, 0, last)


def _narrowed(values: Traced, dtype: np.dtype[Any]) -> Traced:
    """Integers are truncated and saturate, and NaN becomes 0."""
    if dtype.kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    whole = xp.maximum(xp.where(values == values, values, 0), limits.min).astype(dtype)
    return xp.where(values >= limits.max, limits.max, whole)


@converts("ImageProjectiveTransform", "ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
@converts("Addons>ImageProjectiveTransformV2")
def _(
    images: Traced,
    transforms: Traced,
    size: Any = None,
    fill_value: Any = 0,
    *,
    interpolation: str,
    fill_mode: str = "CONSTANT",
) -> Traced:
    batch, height, width, _ = images.shape
    k, x, y = project(xp.restated(transforms, (None, 8)), size or (height, width))
    x, y = _folded(x, width, fill_mode), _folded(y, height, fill_mode)
    # uint8 wraps around, as in TensorFlow, where -1 fills with 255.
    through = np.dtype(np.int32) if images.dtype == np.uint8 else images.dtype
    fill = _narrowed(xp.asarray(fill_value, xp.float32), through).astype(images.dtype)
    if interpolation == "NEAREST":
        warped = _Reader(images).read(round_half_away(y), round_half_away(x), fill)
    else:
        warped = _narrowed(_Reader(images).bilinear(y, x, fill, xp.float32), images.dtype)
    return xp.restated(xp.where((k == 0)[..., None], fill, warped), (batch, None, None, None))


@converts("Resampler", "Addons>Resampler")
def _(images: Traced, points: Traced) -> Traced:
    x, y = points[..., 0], points[..., 1]
    touches = (x > -1) & (x < images.shape[2]) & (y > -1) & (y < images.shape[1])
    x, y = (xp.where(touches, position, -2) for position in (x, y))
    sampled = _Reader(images).bilinear(y, x, 0, images.dtype)
    return xp.restated(sampled, (*points.shape[:-1], None))


def _box_positions(start: Traced, stop: Traced, size: Any, count: Any) -> Traced:
    """Return where each box samples an axis, or -1 where that is outside by however little."""
    last, gaps = (xp.asarray(whole - 1, xp.float32) for whole in (size, count))
    spread = start * last + xp.arange(count, xp.float32) * ((stop - start) * last / gaps)
    position = xp.where(gaps == 0, 0.5 * (start + stop) * last, spread)
    return xp.where((position >= 0) & (position <= last), position, -1)


@converts("CropAndResize")
def _(
    images: Traced,
    boxes: Traced,
    which: Traced,
    size: list[Any],
    *,
    method: str,
    extrapolation_value: float,
) -> Traced:
    top, left, bottom, right = xp.restated(boxes, (None, 4)).T[..., None]
    y = _box_positions(top, bottom, images.shape[1], size[0])[:, :, None]
    x = _box_positions(left, right, images.shape[2], size[1])[:, None, :]
    reader = _Reader(images, which)
    picks = [round_half_away] if method == "nearest" else [xp.floor, xp.ceil]
    rows, columns = ([pick(position) for pick in picks] for position in (y, x))
    crops, *others = (reader.read(row, at, 0).astype(xp.float32) for row in rows for at in columns)
    if others:
        across, down = (x - columns[0])[..., None], (y - rows[0])[..., None]
        crops = lerp(lerp(crops, others[0], across), lerp(others[1], others[2], across), down)
    crops = xp.where(((y >= 0) & (x >= 0))[..., None], crops, extrapolation_value)
    return xp.restated(crops, (boxes.shape[0], None, None, None))
