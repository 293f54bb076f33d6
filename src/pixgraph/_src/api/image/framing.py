"""Functions that move whole pixels: flips, turns, crops and padding. All take rank 3 or 4."""

from __future__ import annotations

from typing import Any

from pixgraph._src.api.arrays import cast
from pixgraph._src.api.image.batches import as_batch, as_images
from pixgraph._src.api.sizes import Size, as_size, known_value, larger, require, sizes_of, smaller
from pixgraph._src.core import dtypes
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

_SIDES = {1: "height", 2: "width"}


@bridged
def flip_left_right(image: TensorLike) -> Tensor:
    """Reverse the order of the columns."""
    return ops.reverse_v2(as_images(image), [-2])


@bridged
def flip_up_down(image: TensorLike) -> Tensor:
    """Reverse the order of the rows."""
    return ops.reverse_v2(as_images(image), [-3])


@bridged
def transpose(image: TensorLike, name: str | None = None) -> Tensor:
    """Swap the rows and the columns."""
    batch, restore = as_batch(as_images(image))
    return restore(ops.transpose(batch, [0, 2, 1, 3]), name)


@bridged
def rot90(image: TensorLike, k: TensorLike = 1, name: str | None = None) -> Tensor:
    """Turn anticlockwise by `k` right angles.

    >>> pg.image.rot90([[[1], [2]], [[3], [4]]]).numpy()[..., 0].tolist()
    [[2, 4], [1, 3]]
    """
    batch, restore = as_batch(as_images(image))
    turns = as_size(k) % 4

    def for_turns(*choices: Any) -> Any:
        return ops.gather_v2(choices, turns, 0) if isinstance(turns, Tensor) else choices[turns]

    # One turn reverses axis 2, two reverse axes 1 and 2, and three reverse axis 1.
    flipped = ops.reverse_v2(batch, ops.range(for_turns(1, 2, 1, 1), for_turns(1, 3, 3, 2), 1))
    turned = ops.transpose(flipped, for_turns(*[[0, 1, 2, 3], [0, 2, 1, 3]] * 2))
    turned.set_shape([batch.shape[0], None, None, batch.shape[3]])
    return restore(turned, name)


@bridged
def crop_to_bounding_box(
    image: TensorLike,
    offset_height: Size,
    offset_width: Size,
    target_height: Size,
    target_width: Size,
) -> Tensor:
    """Cut out the box of the target size whose top left corner is at the offsets."""
    batch, restore = as_batch(as_images(image))
    top, left, height, width = map(
        as_size, (offset_height, offset_width, target_height, target_width)
    )
    for axis, start, size in ((1, top, height), (2, left, width)):
        (whole,) = sizes_of(batch, axis)
        batch = require(
            batch,
            (start >= 0) & (size > 0) & (start + size <= whole),
            f"An offset and a positive target must fit in the image's {_SIDES[axis]}",
            offset=start,
            target=size,
            image=whole,
        )
    # With no -1 among the sizes, XLA need not know the offsets in advance.
    count, _, _, channels = (-1 if size is None else size for size in batch.shape.as_list())
    return restore(ops.slice(batch, [0, top, left, 0], [count, height, width, channels]))


@bridged
def pad_to_bounding_box(
    image: TensorLike,
    offset_height: Size,
    offset_width: Size,
    target_height: Size,
    target_width: Size,
) -> Tensor:
    """Put the image at the offsets, on zeros of the target size."""
    batch, restore = as_batch(as_images(image))
    top, left, height, width = map(
        as_size, (offset_height, offset_width, target_height, target_width)
    )
    paddings = [[0, 0]]
    for axis, start, whole in ((1, top, height), (2, left, width)):
        (size,) = sizes_of(batch, axis)
        batch = require(
            batch,
            (start >= 0) & (start + size <= whole),
            f"An offset and the image's {_SIDES[axis]} must fit in the target",
            offset=start,
            image=size,
            target=whole,
        )
        paddings.append([start, whole - start - size])
    padded = ops.pad(batch, [*paddings, [0, 0]])
    padded.set_shape([None, *(None if isinstance(x, Tensor) else x for x in (height, width)), None])
    return restore(padded)


@bridged
def resize_with_crop_or_pad(image: TensorLike, target_height: Size, target_width: Size) -> Tensor:
    """Reach the target size by cropping the middle, or by padding evenly with zeros."""
    batch, restore = as_batch(image)
    old, new = sizes_of(batch, 1, 2), [as_size(target_height), as_size(target_width)]

    def half_excess(longer: list[Size], shorter: list[Size]) -> list[Size]:
        return [larger((a - b) // 2, 0) for a, b in zip(longer, shorter, strict=True)]

    cropped = crop_to_bounding_box(batch, *half_excess(old, new), *map(smaller, old, new))
    return restore(pad_to_bounding_box(cropped, *half_excess(new, old), *new))


@bridged
def central_crop(image: TensorLike, central_fraction: Any) -> Tensor:
    """Keep the middle `central_fraction` of the height and the width, or a pixel or two more."""
    batch, restore = as_batch(as_images(image))
    known = known_value(central_fraction)
    fraction = central_fraction if known is None else known
    within = (fraction > 0) & (fraction <= 1)
    batch = require(batch, within, "central_fraction must be in (0, 1]", fraction=fraction)

    def margin(size: Size) -> Size:
        # The two round differently, as they do in TensorFlow.
        if known is not None and not isinstance(size, Tensor):
            return int((size - size * known) / 2)
        wide = cast(size, dtypes.float64)
        return cast((wide - wide * cast(central_fraction, dtypes.float64)) / 2, dtypes.int32)

    height, width = sizes_of(batch, 1, 2)
    top, left = margin(height), margin(width)
    return restore(
        ops.slice(batch, [0, top, left, 0], [-1, height - 2 * top, width - 2 * left, -1])
    )


@bridged
def extract_glimpse(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    noise: str = "uniform",
    name: str | None = None,
) -> Tensor:
    """Cut a window of `size` out of each float32 image of a batch, at that image's (y, x) offset.

    By default an offset is the window's middle, where -1 and 1 are the image's edges. See
    `pg.raw_ops.ExtractGlimpseV2` for the rest. Beyond the image is `noise`: "zero", or
    "uniform" or "gaussian" within the image's range, which no seed repeats.
    """
    return ops.extract_glimpse_v2(input, size, offsets, centered, normalized, False, noise, name)
