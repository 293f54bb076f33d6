"""Element types and colour spaces, and adjustments to the values of pixels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.api.arrays import cast, saturate_cast
from pixgraph._src.api.image.batches import as_images
from pixgraph._src.api.reductions import reduce_mean, reduce_prod
from pixgraph._src.api.sizes import named, require, with_last_size, with_rank
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

# A row for each channel of the result.
_LUMA = [0.299, 0.587, 0.114]
_TO_GREY = [[0.2989, 0.587, 0.114]]
_TO_YIQ = [_LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]]
_TO_YUV = [_LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]]
_FROM_YIQ = [
    [1, 0.95598634, 0.6208248],
    [1, -0.27201283, -0.64720424],
    [1, -1.10674021, 1.70423049],
]
_FROM_YUV = [[1, 0, 1.13988303], [1, -0.394642334, -0.58062185], [1, 2.03206185, 0]]


@bridged
def convert_image_dtype(
    image: TensorLike, dtype: DTypeLike, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Convert to `dtype`, so that white stays white: 1 for floats, the largest value for integers.

    Integers become other integers by shifting their bits. A float outside [0, 1] overflows an
    integer, unless `saturate` clips it.

    >>> pg.image.convert_image_dtype([0.0, 0.5, 1.0, 1.2], pg.uint8, saturate=True).numpy().tolist()
    [0, 127, 255, 255]
    """
    x, new = convert_to_tensor(image, name="image"), dtypes.as_dtype(dtype)
    old, convert = x.dtype, saturate_cast if saturate else cast
    for kind in (old, new):
        if not (kind.is_floating or kind.is_integer):
            raise TypeError(f"An image must be of floats or of integers, got {kind.name}.")
    if old is new or (old.is_floating and new.is_floating):
        return named(cast(x, new), name)
    if new.is_floating:
        return ops.mul(cast(x, new), 1 / old.max, name)
    if old.is_floating:
        return convert(x * (new.max + 0.5), new, name)
    if old.max > new.max:
        return convert(x // ((old.max + 1) // (new.max + 1)), new, name)
    return ops.mul(convert(x, new), (new.max + 1) // (old.max + 1), name)


def _in_floats(
    image: TensorLike, adjust: Callable[[Tensor], Tensor], saturate: bool, name: str | None = None
) -> Tensor:
    x = convert_to_tensor(image, name="image")
    floats = x if x.dtype is dtypes.float16 else convert_image_dtype(x, dtypes.float32)
    return convert_image_dtype(adjust(floats), x.dtype, saturate, name)


@bridged
def adjust_brightness(image: TensorLike, delta: TensorLike) -> Tensor:
    """Add `delta`, where white is 1. Integers are clipped to their range, and floats are not."""
    return _in_floats(image, lambda x: x + cast(delta, x.dtype), saturate=True)


@bridged
def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Tensor:
    """Scale each value's distance from the mean of its image and channel."""
    return _in_floats(images, lambda x: ops.adjust_contrastv2(x, contrast_factor), saturate=True)


@bridged
def adjust_gamma(image: TensorLike, gamma: Any = 1, gain: TensorLike = 1) -> Tensor:
    """Return `gain * image ** gamma`, where white is 1."""

    def adjust(x: Tensor) -> Tensor:
        x = require(x, gamma >= 0, "gamma must not be negative", gamma=gamma)
        return ops.pow(x, gamma) * gain

    return _in_floats(image, adjust, saturate=True)


@bridged
def adjust_hue(image: TensorLike, delta: Any, name: str | None = None) -> Tensor:
    """Turn the hue of RGB images by `delta`, from -1 to 1, where 1 is a whole turn."""
    if context.executing_eagerly() and not isinstance(delta, SymbolicTensor) and abs(delta) > 1:
        raise ValueError(f"delta must be from -1 to 1, got {delta}.")
    return _in_floats(image, lambda x: ops.adjust_hue(x, delta), saturate=False, name=name)


@bridged
def adjust_saturation(
    image: TensorLike, saturation_factor: TensorLike, name: str | None = None
) -> Tensor:
    """Multiply the saturation of RGB images, and clip it to [0, 1]."""
    return _in_floats(
        image, lambda x: ops.adjust_saturation(x, saturation_factor), saturate=False, name=name
    )


@bridged
def per_image_standardization(image: TensorLike) -> Tensor:
    """Give each image a mean of 0 and a variance of 1, in float32. A flat one becomes all 0."""
    x, axes = cast(as_images(image, most=None), dtypes.float32), [-3, -2, -1]
    centred = x - reduce_mean(x, axes, keepdims=True)
    least = 1 / cast(reduce_prod(ops.shape(x, dtypes.int64)[-3:]), x.dtype)
    # Bounded ahead of the root, whose slope at 0 would turn a flat image's gradient into NaN.
    return centred / ops.sqrt(ops.maximum(reduce_mean(ops.square(centred), axes, True), least))


def _mix(images: TensorLike, matrix: list[Any]) -> Tensor:
    x = with_last_size(convert_to_tensor(images, name="images"), "images", 3)
    if not x.dtype.is_floating:
        raise TypeError(f"images must be floats, got {x.dtype.name}. Use convert_image_dtype.")
    mixed = ops.mat_mul(ops.reshape(x, [-1, 3]), list(zip(*matrix, strict=True)))
    return ops.reshape(mixed, ops.concat_v2([ops.shape(x)[:-1], [len(matrix)]], 0))


@bridged
def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """Weigh the last axis by 0.2989, 0.587 and 0.114. It gets size 1, and the dtype stays."""
    x = convert_to_tensor(images, name="images")
    grey = _mix(convert_image_dtype(x, dtypes.float32), _TO_GREY)
    return convert_image_dtype(grey, x.dtype, name=name)


@bridged
def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Repeat the last axis, which must have size 1, three times."""
    x = with_last_size(with_rank(convert_to_tensor(images), "images", 2), "images", 1)
    rgb = ops.tile(x, ops.concat_v2([ops.ones_like(ops.shape(x)[1:]), [3]], 0), name)
    rgb.set_shape(x.shape[:-1].concatenate([3]))
    return rgb


@bridged
def rgb_to_yiq(images: TensorLike) -> Tensor:
    """Convert the last axis of floats from RGB to NTSC's luma and two chroma channels."""
    return _mix(images, _TO_YIQ)


@bridged
def yiq_to_rgb(images: TensorLike) -> Tensor:
    """Undo `rgb_to_yiq`."""
    return _mix(images, _FROM_YIQ)


@bridged
def rgb_to_yuv(images: TensorLike) -> Tensor:
    """Convert the last axis of floats from RGB to BT.601's luma and two chroma channels."""
    return _mix(images, _TO_YUV)


@bridged
def yuv_to_rgb(images: TensorLike) -> Tensor:
    """Undo `rgb_to_yuv`."""
    return _mix(images, _FROM_YUV)


@bridged
def adjust_hsv_in_yiq(
    image: TensorLike,
    delta_hue: TensorLike = 0,
    scale_saturation: TensorLike = 1,
    scale_value: TensorLike = 1,
    name: str | None = None,
) -> Tensor:
    """Turn the hue of RGB images by radians, and scale their saturation and value.

    It is one linear map through YIQ space. The dtype stays, and only integers are clipped.
    """
    x = convert_to_tensor(image, name="image")
    turn, saturation, value = (
        cast(amount, dtypes.float32) for amount in (delta_hue, scale_saturation, scale_value)
    )
    floats = x if x.dtype.is_floating else convert_image_dtype(x, dtypes.float32)
    adjusted = ops.addons_adjust_hsv_in_yiq(floats, turn, saturation, value)
    return convert_image_dtype(adjusted, x.dtype, saturate=True, name=name)


@bridged
def adjust_jpeg_quality(
    image: TensorLike, jpeg_quality: TensorLike, dct_method: str = "", name: str | None = None
) -> Tensor:
    """Pass [height, width, 1 or 3] through a JPEG of a quality from 0 to 100, keeping its dtype."""
    x = convert_to_tensor(image)
    pixels = convert_image_dtype(x, dtypes.uint8, saturate=True)
    file = ops.encode_jpeg_variable_quality(pixels, jpeg_quality)
    pixels = ops.decode_jpeg(file, x.shape[-1] if x.shape.rank else 0, dct_method=dct_method)
    return convert_image_dtype(pixels, x.dtype, saturate=True, name=name)
