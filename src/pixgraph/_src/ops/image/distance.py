"""The exact Euclidean distance transform of Addons."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines, dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import op
from pixgraph._src.ops.image.stages import source


def _if_no_zero(dtype: DType) -> float:
    return math.sqrt(dtype.max)


@op(
    "Addons>EuclideanDistanceTransform",
    ["images: uint8"],
    ["transformed_images: dtype"],
    ["dtype: {floats}"],
    shape=lambda images: images.with_rank(4),
)
def EuclideanDistanceTransform(images: Array, *, dtype: DType) -> Array:
    """Return each pixel's distance from the nearest zero in its image and channel.

    Where there is none, it is the square root of the largest `dtype`.
    """
    row = np.arange(images.shape[1], dtype=np.float64)[:, None, None]
    above = np.maximum.accumulate(np.where(images == 0, row, -np.inf), axis=1)
    below = np.minimum.accumulate(np.where(images == 0, row, np.inf)[:, ::-1], axis=1)[:, ::-1]
    in_column = np.minimum(row - above, below - row) ** 2
    squared = in_column.copy()
    for shift in range(1, images.shape[2]):
        deadlines.check()
        if not (squared > shift**2).any():
            break
        for to, from_ in (np.s_[shift:, :-shift], np.s_[:-shift, shift:]):
            squared[:, :, to] = np.minimum(squared[:, :, to], in_column[:, :, from_] + shift**2)
    return np.where(np.isinf(squared), _if_no_zero(dtype), np.sqrt(squared))


@EuclideanDistanceTransform.native
def _(images: Array, *, dtype: DType) -> Array:
    result = "float32" if dtype is dtypes.float32 else "float64"
    mask = source(images if images.dtype == np.uint8 else (images != 0).view(np.uint8))
    memory: Any = native.distances_to_zero(mask, native.Element[result], _if_no_zero(dtype))
    return np.ndarray(images.shape, result, memory)


EuclideanDistanceTransform.flat_in("images")
# Its name until Addons 0.6, when it took floats.
EuclideanDistanceTransform.alias("EuclideanDistanceTransform", inputs=["images: dtype"])
