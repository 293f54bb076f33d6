"""The forms that `tf.image` had in TensorFlow 1, where their arguments differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pixgraph._src.api.image import boxes as newer
from pixgraph._src.api.v1 import either
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def resize_bilinear(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize a batch to float32 by blending four pixels. See `pg.raw_ops.ResizeBilinear`."""
    return ops.resize_bilinear(images, size, align_corners, half_pixel_centers, name)


@bridged
def resize_bicubic(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize a batch to float32 by a cubic through 4 x 4 pixels. See `pg.raw_ops.ResizeBicubic`."""
    return ops.resize_bicubic(images, size, align_corners, half_pixel_centers, name)


@bridged
def resize_nearest_neighbor(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize a batch by copying pixels. The dtype stays."""
    return ops.resize_nearest_neighbor(images, size, align_corners, half_pixel_centers, name)


@bridged
def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike | None = None,
    crop_size: Any = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike | None = None,
) -> Tensor:
    """As `pg.image.crop_and_resize`, where `box_ind` is `box_indices`."""
    indices = either(box_indices=box_indices, box_ind=box_ind)
    return ops.crop_and_resize(image, boxes, indices, crop_size, method, extrapolation_value, name)


@bridged
def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, name: str | None = None, colors: TensorLike | None = None
) -> Tensor:
    """As `pg.image.draw_bounding_boxes`."""
    return newer.draw_bounding_boxes(images, boxes, colors, name)


@bridged
def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> ops.SampleDistortedBoundingBoxV2Output:
    """As `pg.image.sample_distorted_bounding_box`, but the two seeds go to the op as they are."""
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return ops.sample_distorted_bounding_box_v2(
        image_size, bounding_boxes, min_object_covered, seed, seed2, *limits, name
    )


@bridged
def extract_image_patches(
    images: TensorLike,
    ksizes: Sequence[int] | None = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Sequence[int] | None = None,
) -> Tensor:
    """As `pg.image.extract_patches`, where `ksizes` is `sizes`."""
    taps = either(sizes=sizes, ksizes=ksizes)
    return ops.extract_image_patches(images, taps, strides, rates, padding, name)


@bridged
def extract_glimpse(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:
    """Cut a window around each image's (y, x) offset. See `pg.raw_ops.ExtractGlimpse`.

    Beyond the image is uniform noise, whatever `uniform_noise` says, as in TensorFlow.
    """
    return ops.extract_glimpse(input, size, offsets, centered, normalized, uniform_noise, name=name)
