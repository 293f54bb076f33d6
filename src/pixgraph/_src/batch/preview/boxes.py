"""Finding a detector's boxes among the outputs, and drawing them on the input."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from pixgraph._src.batch.preview import style
from pixgraph._src.batch.preview.stored import MOST_VALUES_READ, as_text, is_real, is_whole
from pixgraph._src.core.kernels import Array

_LEAST_SCORE, _MOST_BOXES = 0.3, 20
_LARGEST_NORMALISED = 2  # Boxes that are not clipped reach past 1.
_TAG_HEIGHT = 15


@dataclass(frozen=True)
class Detections:
    keys: list[str]  # Of the outputs that these are made of, with that of the boxes first.
    boxes: Array  # Rows of [ymin, xmin, ymax, xmax].
    scores: Array | None
    classes: Array | None
    count: Array | None


def find(outputs: Mapping[str, Array]) -> Detections | None:
    """Go by the outputs' names if they have telling ones, and else by their values."""
    outputs = {key: x for key, x in outputs.items() if x.size <= MOST_VALUES_READ}
    candidates = [key for key, x in outputs.items() if _holds_boxes(key, x)]
    if not candidates:
        return None
    key = min(candidates, key=lambda key: (not _is_named_as_boxes(key), "raw" in key))
    boxes, keys = outputs[key].reshape(-1, 4).astype(float), [key]

    def take(size: int, name: str, looks_right: Callable[[Array], bool] | None) -> Array | None:
        others = {k: x.ravel() for k, x in outputs.items() if x.size == size and k not in keys}
        found = [k for k in others if re.search(name, k, re.IGNORECASE)]
        if looks_right and not _is_named_as_boxes(key):
            found += [k for k, x in others.items() if is_real(x) and looks_right(x)]
        keys.extend(found[:1])
        return others[found[0]] if found else None

    count = take(1, "(^|[^a-z])(num|valid)_?(det|box)", None)
    scores = take(len(boxes), "score|prob|conf", _are_fractions)
    classes = take(len(boxes), "class|label", is_whole)
    return Detections(keys, boxes, scores, classes, count)


def draw(
    found: Detections, photo: Image.Image, input_size: tuple[int, int]
) -> tuple[Image.Image, str]:
    """Return a copy of the input's thumbnail with the boxes on it, and a note of how many."""
    kept = _worth_showing(found)
    in_pixels = found.boxes[kept].max(initial=0) > _LARGEST_NORMALISED
    extent = np.array([photo.height, photo.width])
    image = photo.copy()
    tags = []
    for at in kept[:_MOST_BOXES][::-1]:  # The best goes on top.
        corners = found.boxes[at].reshape(2, 2) / (input_size if in_pixels else 1) * extent
        top, left, bottom, right = np.rint(corners).clip(0, extent - 1).ravel().tolist()
        name = "" if found.classes is None else as_text(found.classes[at].item())
        score = "" if found.scores is None else f"{float(found.scores[at]):.0%}"
        colour = _colour_of(name)
        ImageDraw.Draw(image).rectangle((left, top, right, bottom), outline=colour, width=2)
        if name or score:
            tags.append((": ".join(filter(None, (name, score))), left, top, colour))
    for tag in tags:  # Last, so that no box strikes one through.
        _draw_tag(image, *tag)
    if len(kept) > _MOST_BOXES:
        return image, f"{_MOST_BOXES} of {len(kept)} boxes"
    return image, {0: "no boxes found", 1: "1 box"}.get(len(kept), f"{len(kept)} boxes")


def _is_named_as_boxes(key: str) -> bool:
    return "box" in key.lower()


def _holds_boxes(key: str, array: Array) -> bool:
    is_named = _is_named_as_boxes(key)
    if not is_real(array) or not array.size:
        return is_named and not array.size
    if array.shape[-1:] != (4,) or (not is_named and array.ndim != 2):
        return False
    rows = array.reshape(-1, 4).astype(float)
    if array.shape[-2:] != rows.shape and len(rows) > 1:  # There is a box for each class.
        return False
    rows = rows[np.ptp(rows, axis=1) > 0]  # Padding is all 0, all -1 or NaN.
    if not len(rows):
        return is_named
    # Offsets from anchors have their corners in any order, and four classes' scores sum to 1.
    is_ordered = np.mean((rows[:, :2] <= rows[:, 2:]).all(axis=1)) >= 0.9
    return bool(is_ordered and (is_named or not np.allclose(rows.sum(axis=1), 1, atol=1e-3)))


def _are_fractions(array: Array) -> bool:
    return bool(np.all((array >= 0) & (array <= 1))) and not is_whole(array)


def _worth_showing(found: Detections) -> Array:
    """Return the indices of the boxes that are neither padding nor unlikely, best first."""
    boxes = found.boxes if found.count is None else found.boxes[: int(found.count[0])]
    kept = np.flatnonzero(np.isfinite(boxes).all(1) & (boxes[:, :2] < boxes[:, 2:]).all(1))
    if found.scores is None:
        return kept
    scores = found.scores.astype(float)
    kept = kept[scores[kept] >= _LEAST_SCORE]
    return kept[np.argsort(-scores[kept], kind="stable")]


def _draw_tag(
    image: Image.Image, text: str, left: float, top: float, colour: tuple[int, ...]
) -> None:
    text = style.shortened(text, style.CELL * 2 // 3)
    width = style.width_of(text) + 4
    x, y = max(min(left, image.width - width), 0), max(top - _TAG_HEIGHT, 0)
    pen = ImageDraw.Draw(image)
    pen.rectangle((x, y, x + width, y + _TAG_HEIGHT), colour)
    pen.text((x + 2, y - 1), text, style.INK, style.font())


def _colour_of(name: str) -> tuple[int, ...]:
    number = int(name) if name.isdecimal() else zlib.crc32(name.encode(errors="replace"))
    return tuple(style.colours_of(number + 1).tolist())  # Class 0 is no background here.
