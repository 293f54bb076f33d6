"""Connected regions of equal pixels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import OWN_PREFIX, Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import scatter, with_native
from pixgraph._src.ops.image.stages import source

_TYPES = "signed, uint8, uint16, half, float, double, bool, string"


def _label(image: Array, diagonals: bool) -> Array:
    image = _as_numbers(image)
    pixel = np.arange(image.size).reshape(image.shape)
    foreground = image != 0
    neighbours: list[tuple[Any, Any]] = [
        (np.s_[:, :, :-1], np.s_[:, :, 1:]),
        (np.s_[:, :-1], np.s_[:, 1:]),
    ]
    if diagonals:
        neighbours += [
            (np.s_[:, :-1, :-1], np.s_[:, 1:, 1:]),
            (np.s_[:, :-1, 1:], np.s_[:, 1:, :-1]),
        ]
    first, second = np.concat(
        [
            np.stack([pixel[a], pixel[b]])[:, foreground[a] & (image[a] == image[b])]
            for a, b in neighbours
        ],
        axis=1,
    )

    # Hang each tree under its lowest neighbour and flatten it, until no edge joins two trees.
    root = pixel.ravel().copy()
    while len(first):
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(above := root[root], root):
            root = above
        apart = root[first] != root[second]
        first, second = root[first[apart]], root[second[apart]]
    number = np.cumsum((root == pixel.ravel()) & foreground.ravel(), dtype=np.int64)
    return number[root].reshape(image.shape) * foreground


def _label_natively(image: Array, diagonals: bool) -> Array:
    labels: Array = native.label_regions(source(_as_numbers(image)[..., None]), diagonals)
    return np.ndarray(image.shape, np.int64, labels)


def _labelling(name: str, types: str) -> Callable[[Rule], Op]:
    arguments = ["image: dtype"], ["components: int64"], [f"dtype: {{{types}}}"]
    define = op(name, *arguments, shape=lambda image: image.with_rank(3))
    return with_native(define, _label, _label_natively)


@_labelling("ImageConnectedComponents", _TYPES)
def ImageConnectedComponents(label: Rule, image: Array) -> Array:
    """Label the regions of equal, non-zero pixels that share an edge, in [batch, height, width].

    Zero pixels, and empty strings, get 0. Regions count from 1 in the row-major order of their
    first pixels, on through the batch. Each NaN is a region of its own.
    """
    return label(image, diagonals=False)


AddonsImageConnectedComponents = ImageConnectedComponents.alias(
    "Addons>ImageConnectedComponents", attrs=[f"dtype: {{{_TYPES}, bfloat16}}"]
)


@_labelling(f"{OWN_PREFIX}EightConnectedComponents", f"{_TYPES}, bfloat16")
def EightConnectedComponents(label: Rule, image: Array) -> Array:
    """Label as ImageConnectedComponents does, joining pixels that share a corner too."""
    return label(image, diagonals=True)


@op(
    f"{OWN_PREFIX}MeasureRegions",
    ["labels: T"],
    ["areas: int64", "boxes: int32", "centroids: float", "images: int32"],
    ["T: {signed, uint8, uint16, uint32}"],
)
def MeasureRegions(labels: Array) -> tuple[Array, ...]:
    """Measure the regions 1, 2, 3... of [batch, height, width], a row of the results each."""
    _, height, width = labels.shape
    starts_run = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=starts_run[..., 1:])
    start = np.flatnonzero(starts_run)
    length, region = np.diff(start, append=labels.size), labels.ravel()[start].astype(int) - 1
    if region.min(initial=0) < -1:
        raise ValueError(f"labels must not be negative, got {region.min() + 1}.")
    start, length, region = (values[region >= 0] for values in (start, length, region))
    (image, y), x = np.divmod(start // max(width, 1), max(height, 1)), start % max(width, 1)

    count = region.max(initial=-1) + 1
    areas = scatter(count, region, length)
    top, left, first = (
        scatter(count, region, values, "minimum", labels.size) * (areas > 0)
        for values in (y, x, image)
    )
    bottom, right, last = (scatter(count, region, v, "maximum") for v in (y + 1, x + length, image))
    if len(shared := np.flatnonzero(first != last)):
        raise ValueError(
            f"label {shared[0] + 1} is in several images. Labels must count on through the batch."
        )
    centres = (scatter(count, region, v * length) / areas for v in (y, x + (length - 1) / 2))
    return areas, np.stack([top, left, bottom, right], 1), np.stack([*centres], 1), first


@MeasureRegions.shape
def _(labels: Operand) -> tuple[Shape, ...]:
    labels.with_rank(3)
    return (None,), (None, 4), (None, 2), (None,)


def _as_numbers(image: Array) -> Array:
    """Return numbers that are equal, and zero, where the pixels are."""
    if image.dtype == bool:
        return image.view(np.uint8)
    if image.dtype != object:
        return image
    codes = {b"": 0}
    numbered = (codes.setdefault(text, len(codes)) for text in image.flat)
    return np.fromiter(numbered, np.int64, image.size).reshape(image.shape)
