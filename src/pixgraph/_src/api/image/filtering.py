"""Addons' filters over a window, on images of rank 2 (grey), 3 or 4."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pixgraph._src.api.arrays import cast, pad
from pixgraph._src.api.image.batches import as_batch
from pixgraph._src.api.sizes import as_size, require, sizes_of
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def correlate(batch: Tensor, weights: TensorLike) -> Tensor:
    """Slide a matrix of weights over each channel, wherever it fits whole."""
    window = convert_to_tensor(weights, batch.dtype)[:, :, None, None]
    each_channel = ops.tile(window, [1, 1, *sizes_of(batch, 3), 1])
    return ops.depthwise_conv2d_native(batch, each_channel, [1, 1, 1, 1], "VALID")


def gaussian_weights(offsets: np.ndarray[Any, Any], sigma: Tensor) -> Tensor:
    return ops.softmax(convert_to_tensor(-(offsets**2), sigma.dtype) / (2 * sigma * sigma))


def _pair(value: Any, name: str) -> tuple[Any, Any]:
    several = isinstance(value, Sequence) or convert_to_tensor(value).ndim
    pair = list(value) if several else [value] * 2
    if len(pair) != 2:
        raise ValueError(f"{name} must be one number, or two for the rows and columns: {value!r}.")
    return pair[0], pair[1]


def _filter(
    image: TensorLike,
    window: Callable[[Tensor, int, int], Tensor],
    filter_shape: int | Sequence[int],
    padding: str,
    constant_values: TensorLike,
    name: str | None,
    *,
    in_floats: bool = True,
) -> Tensor:
    batch, restore = as_batch(image, least_rank=2)
    rows, columns = (int(as_size(size)) for size in _pair(filter_shape, "filter_shape"))
    if min(rows, columns) < 1:
        raise ValueError(f"filter_shape must be positive, got {filter_shape!r}.")
    x = cast(batch, dtypes.float32) if in_floats and not batch.dtype.is_floating else batch
    borders = [[(size - 1) // 2, size // 2] for size in (1, rows, columns, 1)]
    filtered = window(pad(x, borders, padding, constant_values), rows, columns)
    return restore(cast(filtered, batch.dtype), name)


@bridged
def mean_filter2d(
    image: TensorLike,
    filter_shape: int | Sequence[int] = (3, 3),
    padding: str = "REFLECT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Average the window around each pixel. Integer results are truncated.

    `padding` is "REFLECT", "SYMMETRIC" or "CONSTANT". An even window reaches further down or right.
    """

    def mean(padded: Tensor, rows: int, columns: int) -> Tensor:
        total = correlate(correlate(padded, np.ones((rows, 1))), np.ones((1, columns)))
        return total * (1 / (rows * columns))  # Dividing would truncate some results differently.

    return _filter(image, mean, filter_shape, padding, constant_values, name)


@bridged
def gaussian_filter2d(
    image: TensorLike,
    filter_shape: int | Sequence[int] = (3, 3),
    sigma: TensorLike = 1.0,
    padding: str = "REFLECT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Blur by a Gaussian that is cut off at `filter_shape`. All else is as in `mean_filter2d`."""

    def blur(padded: Tensor, *sizes: int) -> Tensor:
        weights = []
        for size, spread in zip(sizes, _pair(sigma, "sigma"), strict=True):
            padded = require(padded, spread > 0, "sigma must be positive", sigma=spread)
            offsets = np.arange(size) - (size - 1) // 2
            weights.append(gaussian_weights(offsets, cast(spread, padded.dtype)))
        # Two passes would be faster, but their rounding would move truncated results by 1.
        return correlate(padded, weights[0][:, None] * weights[1])

    return _filter(image, blur, filter_shape, padding, constant_values, name)


@bridged
def median_filter2d(
    image: TensorLike,
    filter_shape: int | Sequence[int] = (3, 3),
    padding: str = "REFLECT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Take the median of the window around each pixel. All else is as in `mean_filter2d`.

    An even window adds its two middle values in the image's dtype, as in Addons, so uint8 can wrap
    around. Cast such images first.
    """

    def median(padded: Tensor, rows: int, columns: int) -> Tensor:
        values = [
            padded[:, y : y + 1 - rows or None, x : x + 1 - columns or None]
            for y, x in np.ndindex(rows, columns)
        ]
        for low, high, needed in _median_network(len(values)):
            pair = values[low], values[high]
            for place in needed:
                values[place] = ops.minimum(*pair) if place == low else ops.maximum(*pair)
        middle = len(values) // 2
        return values[middle] if len(values) % 2 else (values[middle - 1] + values[middle]) / 2

    return _filter(image, median, filter_shape, padding, constant_values, name, in_floats=False)


@functools.lru_cache
def _median_network(count: int) -> list[tuple[int, int, set[int]]]:
    """Return the exchanges of a sorting network that reach its middle, and which halves do.

    On whole images, these few minima and maxima are far faster than sorting each window.
    """
    needed, network = {(count - 1) // 2, count // 2}, []
    for pair in reversed(list(_merge_exchanges(count))):
        if halves := needed.intersection(pair):
            network.append((*pair, halves))
            needed.update(pair)
    return network[::-1]


def _merge_exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort, for any count."""
    for level in range((count - 1).bit_length()):
        run = 1 << level
        for gap in (run >> halvings for halvings in range(level + 1)):
            for low in range(gap % run, count - gap):
                in_one_merge = low // (2 * run) == (low + gap) // (2 * run)
                if in_one_merge and (low - gap % run) // gap % 2 == 0:
                    yield low, low + gap
