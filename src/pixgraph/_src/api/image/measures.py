"""How alike two images are, and how fast one changes from pixel to pixel."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pixgraph._src.api.arrays import cast, stack
from pixgraph._src.api.image.batches import only_batch
from pixgraph._src.api.image.colour import convert_image_dtype
from pixgraph._src.api.image.filtering import correlate, gaussian_weights
from pixgraph._src.api.reductions import reduce_mean, reduce_prod, reduce_sum
from pixgraph._src.api.sizes import equal, named, require, sizes_of, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

_IMAGE_AXES = [-3, -2, -1]


def _comparable(a: TensorLike, b: TensorLike, max_val: TensorLike) -> list[Tensor]:
    """Return two images of one size and the value of white, all in float32."""
    a, b = (with_rank(convert_to_tensor(x), "An image", 3) for x in (a, b))
    first, second = sizes_of(a, *_IMAGE_AXES), sizes_of(b, *_IMAGE_AXES)
    for same in map(equal, first, second):
        a = require(a, same, "The images must have the same sizes", first=first, second=second)
    return [convert_image_dtype(x, dtypes.float32) for x in (a, b, cast(max_val, a.dtype))]


@bridged
def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """Return the peak signal-to-noise ratio in decibels, for each pair of images.

    `max_val` is white, in the images' own units. The axes ahead of the last three broadcast.
    """
    a, b, white = _comparable(a, b, max_val)
    error = reduce_mean(ops.squared_difference(a, b), _IMAGE_AXES)
    return named((2 * ops.log(white) - ops.log(error)) * (10 / math.log(10)), name)


def _with_leading_axes(batch: Tensor, like: Tensor) -> Tensor:
    return ops.reshape(batch, ops.concat_v2([ops.shape(like)[:-3], ops.shape(batch)[1:]], 0))


def _as_one_batch(images: Tensor) -> Tensor:
    return ops.reshape(images, [-1, *sizes_of(images, *_IMAGE_AXES)])


def _similarities(
    a: Tensor, b: Tensor, white: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """Return each window's likeness in brightness, and in contrast and structure."""
    size, (height, width) = int(size), sizes_of(a, -3, -2)
    fits = (height >= size) & (width >= size)
    a = require(
        a,
        fits,
        f"The images must be at least filter_size, {size}, each way",
        height=height,
        width=width,
    )
    weights = gaussian_weights(np.arange(size) - (size - 1) / 2, cast(sigma, dtypes.float32))

    def blur(x: Tensor) -> Tensor:
        blurred = correlate(correlate(_as_one_batch(x), weights[:, None]), weights[None])
        return _with_leading_axes(blurred, x)

    def ratio(products: Tensor, squares: Tensor, k: float) -> Tensor:
        stabiliser = ops.square(k * white)
        return (2 * products + stabiliser) / (squares + stabiliser)

    mean_a, mean_b = blur(a), blur(b)
    products, squares = mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    structure = ratio(blur(a * b) - products, blur(a * a + b * b) - squares, k2)
    return ratio(products, squares, k1), structure


@bridged
def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
    return_index_map: bool = False,
) -> Tensor:
    """Return the structural similarity of each pair of images, which is 1 for equal ones.

    It follows Wang, Bovik, Sheikh and Simoncelli (2004), averaged over the channels and, without
    `return_index_map`, over the windows. `max_val` is white, in the images' own units.
    """
    a, b, white = _comparable(img1, img2, max_val)
    brightness, structure = _similarities(a, b, white, filter_size, filter_sigma, k1, k2)
    return reduce_mean(brightness * structure, -1 if return_index_map else _IMAGE_AXES)


@bridged
def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """As `ssim`, over as many halvings of the size as `power_factors` has weights.

    It follows Wang, Simoncelli and Bovik (2003).
    """
    a, b, white = _comparable(img1, img2, max_val)
    scores = []
    for scales_left in reversed(range(len(power_factors))):
        brightness, structure = _similarities(a, b, white, filter_size, filter_sigma, k1, k2)
        scores.append(reduce_mean(structure if scales_left else brightness * structure, [-3, -2]))
        if scales_left:
            a, b = _halved(a), _halved(b)
    return reduce_mean(reduce_prod(ops.maximum(stack(scores, -1), 0) ** power_factors, -1), -1)


def _halved(images: Tensor) -> Tensor:
    height, width = sizes_of(images, -3, -2)
    odd_ends = [[0, 0], [0, height % 2], [0, width % 2], [0, 0]]
    even = ops.mirror_pad(_as_one_batch(images), odd_ends, "SYMMETRIC")
    return _with_leading_axes(ops.resize_area(even, [(height + 1) // 2, (width + 1) // 2]), images)


def _differences(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


@bridged
def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """Return each image's sum of absolute differences between neighbouring pixels."""
    down, across = _differences(with_rank(convert_to_tensor(images), "An image", 3, 4))
    return named(reduce_sum(abs(down), _IMAGE_AXES) + reduce_sum(abs(across), _IMAGE_AXES), name)


@bridged
def image_gradients(image: TensorLike) -> tuple[Tensor, Tensor]:
    """Return the step to the next row and to the next column, and 0 at the last, for a batch."""
    down, across = _differences(only_batch(image, "image"))
    none, one = [0, 0], [0, 1]
    return ops.pad(down, [none, one, none, none]), ops.pad(across, [none, none, one, none])


@bridged
def sobel_edges(image: TensorLike) -> Tensor:
    """Return the Sobel gradients of a batch of float images, on a new last axis of (dy, dx)."""
    batch = only_batch(image, "image")
    padded = ops.mirror_pad(batch, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    downwards = np.outer([-1, 0, 1], [1, 2, 1])
    return stack([correlate(padded, weights) for weights in (downwards, downwards.T)], -1)
