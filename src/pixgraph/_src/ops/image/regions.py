"""Connected regions of equal pixels."""

from __future__ import annotations

import numpy as np

from pixgraph import _native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.image.stages import source


@op(
    "ImageConnectedComponents",
    ["image: dtype"],
    ["components: int64"],
    ["dtype: {signed, uint8, uint16, half, float, double, bool, string}"],
)
def ImageConnectedComponents(image: Array) -> Array:
    """Label the regions of equal, non-zero pixels that share an edge, in [batch, height, width].

    Zero pixels, and empty strings, get 0. Regions count from 1 in the row-major order of their
    first pixels, on through the batch. Each NaN is a region of its own.
    """
    image = _as_numbers(image)
    pixel = np.arange(image.size).reshape(image.shape)
    foreground = image != 0
    joins_left = foreground[:, :, 1:] & (image[:, :, 1:] == image[:, :, :-1])
    joins_up = foreground[:, 1:] & (image[:, 1:] == image[:, :-1])
    first = np.concat([pixel[:, :, :-1][joins_left], pixel[:, :-1][joins_up]])
    second = np.concat([pixel[:, :, 1:][joins_left], pixel[:, 1:][joins_up]])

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


@ImageConnectedComponents.shape
def _(image: Operand) -> Shape:
    return image.with_rank(3)


@ImageConnectedComponents.native
def _(image: Array) -> Array:
    labels: Array = _native.label_regions(source(_as_numbers(image)[..., None]))
    return np.ndarray(image.shape, np.int64, labels)


def _as_numbers(image: Array) -> Array:
    """Return numbers that are equal, and zero, where the pixels are."""
    if image.dtype == bool:
        return image.view(np.uint8)
    if image.dtype != object:
        return image
    codes = {b"": 0}
    numbered = (codes.setdefault(text, len(codes)) for text in image.flat)
    return np.fromiter(numbered, np.int64, image.size).reshape(image.shape)
