"""Arrays that have a height and a width: pictures, label maps and the scores of classes."""

from __future__ import annotations

import math
import re

import numpy as np
from PIL import Image

from pixgraph._src.batch.preview.stored import MOST_VALUES_READ, as_text, is_real, is_whole
from pixgraph._src.batch.preview.style import CELL, colours_of
from pixgraph._src.core.kernels import Array

# Anything thinner is more likely a table.
_LEAST_SIDE, _LEAST_SIDE_IN_COLOUR, _MOST_ELONGATION = 8, 4, 16
_MOST_GUESSED_LABELS, _LARGEST_GUESSED_LABEL = 32, 200
_NAMED_AS_SCORES = re.compile("logit|prob|score|softmax|heat", re.IGNORECASE)
_USUAL_RANGES = ((0, 1), (-1, 1), (0, 255))
_NOT_FINITE = (255, 0, 255)


def with_channels_last(array: Array, input_size: tuple[int, int]) -> Array | None:
    """Return a view of [height, width, channels], if the array may be taken for that."""
    while array.ndim > 3 and len(array) == 1:
        array = array[0]
    if not is_real(array) or array.ndim not in (2, 3) or not array.size:
        return None

    def misfit(view: Array) -> float:  # A map is square, or in the proportions of the input.
        aspects = 1, input_size[0] / input_size[1]
        return min(abs(math.log(view.shape[0] / view.shape[1] / aspect)) for aspect in aspects)

    views = [array[..., None]] if array.ndim == 2 else [array, np.moveaxis(array, 0, -1)]
    return min(filter(_may_be_picture, views), key=misfit, default=None)


def draw(key: str, planes: Array) -> tuple[Image.Image, str]:
    """Return a thumbnail of [height, width, channels], and a note on how to read it."""
    step = math.ceil(math.sqrt(planes.size / MOST_VALUES_READ))
    sample = np.asarray(planes[::step, ::step])
    if _holds_scores(key, sample):
        return _draw_labels(_best_classes(sample)), f"best of {sample.shape[-1]} classes"
    if sample.shape[-1] == 1 and _holds_labels(sample):
        return _draw_labels(sample[..., 0]), f"up to {int(sample.max())}"
    if sample.dtype == np.uint8:
        return thumbnail(sample), ""
    pixels, note = _as_bytes(sample)
    return thumbnail(pixels), note


def thumbnail(pixels: Array, *, blend: bool = True) -> Image.Image:
    """Fit uint8 of 1, 3 or 4 channels to a cell. An enlargement shows its pixels."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    scale = CELL / max(image.size)
    width, height = (max(round(side * scale), 1) for side in image.size)
    method = Image.Resampling.LANCZOS if blend and scale < 1 else Image.Resampling.NEAREST
    return image.resize((width, height), method).convert("RGBA")


def _may_be_picture(view: Array) -> bool:
    short, long = sorted(view.shape[:2])
    least = _LEAST_SIDE_IN_COLOUR if view.shape[-1] == 3 else _LEAST_SIDE
    return bool(short >= least and long <= short * _MOST_ELONGATION)


def _holds_scores(key: str, planes: Array) -> bool:
    channels = planes.shape[-1]
    if channels not in (3, 4):
        return bool(channels != 1)
    if planes.dtype.kind != "f":
        return bool(planes.dtype == bool)
    cannot_be_alpha = channels == 4 and (planes[..., 3] < 0).any()
    return bool(_NAMED_AS_SCORES.search(key) or cannot_be_alpha or _sums_to_one(planes))


def _holds_labels(plane: Array) -> bool:
    """In the dtypes that pictures have too, labels are few, whole and small."""
    if plane.dtype.kind != "f" and plane.dtype not in (np.uint8, np.uint16):
        return True
    values = np.unique(plane)
    is_few = len(values) <= _MOST_GUESSED_LABELS
    return is_few and is_whole(values) and bool(abs(values).max() <= _LARGEST_GUESSED_LABEL)


def _sums_to_one(scores: Array) -> bool:
    return bool(np.allclose(scores.sum(axis=-1), 1, atol=0.01))


def _best_classes(scores: Array) -> Array:
    labels, best = scores.argmax(axis=-1), scores.max(axis=-1)
    if scores.min() >= 0 and not _sums_to_one(scores):
        labels[best < best.max() / 10] = 0  # Where no heat map responds, the best one is noise.
    return labels


def _draw_labels(labels: Array) -> Image.Image:
    return thumbnail(colours_of(labels), blend=False)


def _as_bytes(planes: Array) -> tuple[Array, str]:
    values = planes.astype(float)
    finite = np.isfinite(values)
    known = values[finite]
    least, most = (known.min(), known.max()) if known.size else (math.nan, math.nan)
    # By the bulk of the values, or a few that overshoot would change the range from row to row.
    low, high = np.percentile(known, [1, 99]) if known.size else (least, most)
    black, white = (
        (low < high and _usual_range(low, high)) or _usual_range(least, most) or (least, most)
    )
    scaled = np.nan_to_num((values - black) / (white - black))
    pixels = np.rint(scaled.clip(0, 1) * 255).astype(np.uint8)
    if not finite.all():
        pixels = np.where(finite.all(axis=-1, keepdims=True), pixels[..., :3], _NOT_FINITE)
    note = f"{as_text(least)} to {as_text(most)}" if known.size else "not finite"
    return pixels.astype(np.uint8), note


def _usual_range(least: float, most: float) -> tuple[float, float] | None:
    for black, white in _USUAL_RANGES:
        slack = (white - black) / 10  # Networks and sharp filters overshoot.
        would_be_black = white == 255 and most < slack  # Such as depths in metres.
        if black - slack <= least and most <= white + slack and not would_be_black:
            return black, white
    return None
