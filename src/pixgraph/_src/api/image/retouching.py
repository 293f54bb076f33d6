"""Addons' augmentations after AutoAugment. Their values run from 0 to 255, in any dtype."""

from __future__ import annotations

import numpy as np

from pixgraph._src.api import random
from pixgraph._src.api.arithmetic import clip_by_value
from pixgraph._src.api.arrays import cast, stack
from pixgraph._src.api.image.batches import as_batch, only_batch
from pixgraph._src.api.image.filtering import correlate
from pixgraph._src.api.indexing import gather
from pixgraph._src.api.reductions import cumsum, reduce_max, reduce_min
from pixgraph._src.api.sizes import known_value, require, sizes_of, with_last_size, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


@bridged
def blend(image1: TensorLike, image2: TensorLike, factor: TensorLike) -> Tensor:
    """Go `factor` of the way from `image1` to `image2`, and round, in float32.

    Beyond the two, the result is clipped to [0, 255]. A known factor of 0 or 1 returns that image.
    The rounding leaves no gradient, here or in `sharpness`.
    """
    known = known_value(factor)
    if known is not None and known in (0, 1):
        return convert_to_tensor(image2 if known else image1)
    first, second, share = (cast(x, dtypes.float32) for x in (image1, image2, factor))
    mixed = first + share * (second - first)
    if known is not None:
        return ops.round(mixed if 0 < known < 1 else clip_by_value(mixed, 0, 255))
    rounded = ops.round(
        ops.select_v2((share > 0) & (share < 1), mixed, clip_by_value(mixed, 0, 255))
    )
    return ops.select_v2(
        ops.equal(share, 0), first, ops.select_v2(ops.equal(share, 1), second, rounded)
    )


@bridged
def sharpness(image: TensorLike, factor: TensorLike, name: str | None = None) -> Tensor:
    """Blur images with a factor below 1, or sharpen them with one above. The edge pixels stay."""
    batch, restore = as_batch(image, least_rank=2)
    smooth = cast(correlate(cast(batch, dtypes.float32), _SMOOTHING), batch.dtype)
    rows = ops.concat_v2([batch[:, 1:-1, :1], smooth, batch[:, 1:-1, -1:]], 2)
    framed = ops.concat_v2([batch[:, :1], rows, batch[:, -1:]], 1)
    return restore(cast(blend(framed, batch, factor), batch.dtype), name)


@bridged
def equalize(image: TensorLike, bins: int = 256, name: str | None = None) -> Tensor:
    """Flatten the histogram of each image and channel. Values must be from 0 to `bins - 1`."""
    batch, restore = as_batch(image, least_rank=2)
    images, width, channels = sizes_of(batch, 0, 2, 3)
    levels = cast(batch, dtypes.int32)
    if batch.dtype is not dtypes.uint8 or bins < 256:
        low, high = reduce_min(levels), reduce_max(levels)
        fits = (low >= 0) & (high < bins)
        levels = require(levels, fits, f"Values must be from 0 to {bins - 1}", least=low, most=high)

    # One long histogram holds those of all the images and channels, end to end.
    starts = ops.reshape(ops.range(0, images * channels, 1) * bins, [images, 1, 1, channels])
    slots = levels + ops.tile(starts, [1, 1, width, 1])
    counts = ops.unsorted_segment_sum(ops.ones_like(slots), slots, images * channels * bins)
    counts, same = ops.reshape(counts, [-1, bins]), ops.range(0, bins, 1)
    darker = cumsum(counts, axis=1, exclusive=True)
    step = reduce_max(ops.select_v2(counts > 0, darker, 0), 1, keepdims=True) // (bins - 1)
    spread = ops.minimum((darker + step // 2) // ops.maximum(step, 1), bins - 1)
    table = cast(ops.select_v2(step > 0, spread, same), batch.dtype)
    return restore(gather(ops.reshape(table, [-1]), slots), name)


def _half_mask(mask_size: TensorLike) -> Tensor:
    size = ops.broadcast_to(cast(mask_size, dtypes.int32), [2])
    fits = ops.equal(size % 2, 0) & (size >= 0)
    return require(size, fits, "mask_size must be even, and not negative", size=size) // 2


@bridged
def cutout(
    images: TensorLike,
    mask_size: TensorLike,
    offset: TensorLike = (0, 0),
    constant_values: TensorLike = 0,
) -> Tensor:
    """Paint over a rectangle in each image of a batch.

    `mask_size` is one even number, or (height, width). `offset` is the rectangle's centre, (y, x),
    or a row of that for each image.
    """
    batch, half = only_batch(images, "images"), _half_mask(mask_size)
    centres = with_last_size(with_rank(cast(offset, dtypes.int32), "offset", 1, 2), "offset", 2)
    centres = ops.reshape(centres, [-1, 2])

    def covered(axis: int) -> Tensor:
        distance = ops.range(0, sizes_of(batch, axis + 1)[0], 1) - centres[:, axis, None]
        return (distance >= -half[axis]) & (distance < half[axis])

    mask = covered(0)[:, :, None, None] & covered(1)[:, None, :, None]
    mask = ops.broadcast_to(mask, ops.shape(batch))
    painted = ops.select_v2(mask, cast(constant_values, batch.dtype), batch)
    painted.set_shape(batch.shape)
    return painted


@bridged
def random_cutout(
    images: TensorLike,
    mask_size: TensorLike,
    constant_values: TensorLike = 0,
    seed: int | None = None,
) -> Tensor:
    """As `cutout`, at a random place within each image."""
    batch, half = only_batch(images, "images"), _half_mask(mask_size)
    count, *sides = sizes_of(batch, 0, 1, 2)

    def centres(axis: int) -> Tensor:
        known = known_value(half)
        if known is not None and isinstance(sides[axis], int) and 2 * known[axis] >= sides[axis]:
            return ops.fill([count], sides[axis] // 2)  # A draw would move a seeded stream on.
        low = ops.minimum(half[axis], sides[axis] // 2)
        high = ops.maximum(sides[axis] - half[axis], low + 1)
        return random.uniform([count], low, high, dtypes.int32, seed)

    return cutout(batch, mask_size, stack([centres(0), centres(1)], 1), constant_values)
