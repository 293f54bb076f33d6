"""Random flips, crops and adjustments. The stateless forms take a seed of two integers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from pixgraph._src.api import random
from pixgraph._src.api.arrays import cast
from pixgraph._src.api.image import colour
from pixgraph._src.api.image.batches import as_batch, as_images
from pixgraph._src.api.sizes import equal, rank_of, require, sizes_of, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

_Uniform: TypeAlias = Callable[..., Tensor]


def _stateful(seed: int | None) -> _Uniform:
    return functools.partial(random.uniform, seed=seed)


def _stateless(seed: TensorLike) -> _Uniform:
    return functools.partial(random.stateless_uniform, seed=seed)


def _around_zero(uniform: _Uniform, name: str, reach: float, most: float = float("inf")) -> Tensor:
    if not 0 <= reach <= most:
        raise ValueError(f"{name} must be from 0 to {most}, got {reach}.")
    return uniform([], minval=-reach, maxval=reach)


def _factor(uniform: _Uniform, lower: float, upper: float) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"The bounds must have 0 <= lower < upper, got {lower} and {upper}.")
    return uniform([], minval=lower, maxval=upper)


def _quality(uniform: _Uniform, lower: int, upper: int) -> Tensor:
    if not 0 <= lower < upper <= 100:
        raise ValueError(f"The qualities must have 0 <= min < max <= 100, got {lower} and {upper}.")
    return uniform([], minval=lower, maxval=upper, dtype=dtypes.int32)


def _flip(image: TensorLike, axis: int, uniform: _Uniform) -> Tensor:
    x = as_images(image)
    if x.ndim == 3:
        return ops.reverse_v2(x, ops.range(axis, axis + cast(uniform([]) < 0.5, dtypes.int32), 1))
    batch, restore = as_batch(x)
    draws = uniform([*sizes_of(batch, 0), 1, 1, 1])
    # TensorFlow flips a single image on a low draw, and a batch's images on a high one.
    flips = ops.select_v2(ops.equal(rank_of(x), 3), draws < 0.5, draws > 0.5)
    return restore(ops.select_v2(flips, ops.reverse_v2(batch, [axis]), batch))


def _crop(value: TensorLike, size: TensorLike, uniform: _Uniform, name: str | None) -> Tensor:
    x, size = convert_to_tensor(value), convert_to_tensor(size, dtypes.int32)
    shape = ops.shape(x)
    one_each = equal(*(sizes_of(vector, 0)[0] for vector in (shape, with_rank(size, "size", 1, 1))))
    size = require(size, one_each, "size must have an entry for each axis", size=size, shape=shape)
    spare = require(
        shape - size, shape >= size, "The shape must be at least the size", shape=shape, size=size
    )
    draws = uniform(ops.shape(shape), maxval=dtypes.int32.max, dtype=dtypes.int32)
    return ops.slice(x, draws % (spare + 1), size, name)


@bridged
def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """Mirror each image, with a chance of one half."""
    return _flip(image, -2, _stateful(seed))


@bridged
def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """Turn each image upside down, with a chance of one half."""
    return _flip(image, -3, _stateful(seed))


@bridged
def random_crop(
    value: TensorLike, size: TensorLike, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Cut a block from a random place. `size` has an entry for each axis, the channels too."""
    return _crop(value, size, _stateful(seed), name)


@bridged
def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """Adjust all the images' brightness by one amount in [-max_delta, max_delta)."""
    return colour.adjust_brightness(image, _around_zero(_stateful(seed), "max_delta", max_delta))


@bridged
def random_contrast(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """Adjust all the images' contrast by one factor in [lower, upper)."""
    return colour.adjust_contrast(image, _factor(_stateful(seed), lower, upper))


@bridged
def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """Adjust all the images' hue by one amount in [-max_delta, max_delta), at most half a turn."""
    return colour.adjust_hue(image, _around_zero(_stateful(seed), "max_delta", max_delta, 0.5))


@bridged
def random_saturation(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """Adjust all the images' saturation by one factor in [lower, upper)."""
    return colour.adjust_saturation(image, _factor(_stateful(seed), lower, upper))


@bridged
def random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    """Pass an image through a JPEG, of a quality in [min_jpeg_quality, max_jpeg_quality)."""
    quality = _quality(_stateful(seed), min_jpeg_quality, max_jpeg_quality)
    return colour.adjust_jpeg_quality(image, quality)


@bridged
def stateless_random_flip_left_right(image: TensorLike, seed: TensorLike) -> Tensor:
    """As `random_flip_left_right`, but a function of `seed`."""
    return _flip(image, -2, _stateless(seed))


@bridged
def stateless_random_flip_up_down(image: TensorLike, seed: TensorLike) -> Tensor:
    """As `random_flip_up_down`, but a function of `seed`."""
    return _flip(image, -3, _stateless(seed))


@bridged
def stateless_random_crop(
    value: TensorLike, size: TensorLike, seed: TensorLike, name: str | None = None
) -> Tensor:
    """As `random_crop`, but a function of `seed`."""
    return _crop(value, size, _stateless(seed), name)


@bridged
def stateless_random_brightness(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """As `random_brightness`, but a function of `seed`."""
    return colour.adjust_brightness(image, _around_zero(_stateless(seed), "max_delta", max_delta))


@bridged
def stateless_random_contrast(
    image: TensorLike, lower: float, upper: float, seed: TensorLike
) -> Tensor:
    """As `random_contrast`, but a function of `seed`."""
    return colour.adjust_contrast(image, _factor(_stateless(seed), lower, upper))


@bridged
def stateless_random_hue(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """As `random_hue`, but a function of `seed`."""
    return colour.adjust_hue(image, _around_zero(_stateless(seed), "max_delta", max_delta, 0.5))


@bridged
def stateless_random_saturation(
    image: TensorLike, lower: float, upper: float, seed: Any = None
) -> Tensor:
    """As `random_saturation`, but a function of `seed`."""
    return colour.adjust_saturation(image, _factor(_stateless(seed), lower, upper))


@bridged
def stateless_random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: TensorLike
) -> Tensor:
    """As `random_jpeg_quality`, but a function of `seed`."""
    quality = _quality(_stateless(seed), min_jpeg_quality, max_jpeg_quality)
    return colour.adjust_jpeg_quality(image, quality)


@bridged
def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = 0,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> ops.SampleDistortedBoundingBoxV2Output:
    """Draw the `begin` and `size`, for `pg.slice`, of a crop that holds enough of some box.

    `bounding_boxes` is [batch, count, 4], in [0, 1]. By default the crop's width over its height is
    from 0.75 to 1.33, and it has 0.05 to 1 of the area. After 100 attempts it is the whole image.
    A `seed` of 0 is no seed, even after `pg.random.set_seed`.
    """
    first, second = random.seed_attrs(seed).values() if seed else (0, 0)
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return ops.sample_distorted_bounding_box_v2(
        image_size, bounding_boxes, min_object_covered, first, second, *limits, name
    )


@bridged
def stateless_sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: TensorLike,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> ops.StatelessSampleDistortedBoundingBoxOutput:
    """As `sample_distorted_bounding_box`, but a function of `seed`."""
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return ops.stateless_sample_distorted_bounding_box(
        image_size, bounding_boxes, min_object_covered, seed, *limits, name
    )


@bridged
def random_hsv_in_yiq(
    image: TensorLike,
    max_delta_hue: float = 0,
    lower_saturation: float = 1,
    upper_saturation: float = 1,
    lower_value: float = 1,
    upper_value: float = 1,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Call `adjust_hsv_in_yiq` with amounts that are drawn from these ranges."""
    uniform = _stateful(seed)
    turn = _around_zero(uniform, "max_delta_hue", max_delta_hue) if max_delta_hue else 0
    saturation, value = (
        lower if 0 <= lower == upper else _factor(uniform, lower, upper)
        for lower, upper in ((lower_saturation, upper_saturation), (lower_value, upper_value))
    )
    return colour.adjust_hsv_in_yiq(image, turn, saturation, value, name)
