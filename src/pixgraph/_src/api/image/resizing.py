"""Resizing by a named method, in TensorFlow 2's way and in TensorFlow 1's."""

from __future__ import annotations

from collections.abc import Callable

from pixgraph._src.api.arrays import cast
from pixgraph._src.api.image.batches import as_batch, as_images
from pixgraph._src.api.image.framing import pad_to_bounding_box
from pixgraph._src.api.reductions import reduce_max, reduce_min
from pixgraph._src.api.sizes import Size, as_size, known_value, require
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


class ResizeMethod:
    """The methods of `resize`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


class ResizeMethodV1:
    """The methods of `resize_images`."""

    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


# In the order of ResizeMethodV1.
_OPS: dict[str, Callable[..., Tensor]] = {
    "bilinear": ops.resize_bilinear,
    "nearest": ops.resize_nearest_neighbor,
    "bicubic": ops.resize_bicubic,
    "area": ops.resize_area,
}
_KERNELS = ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")
_ANTIALIASED_AS = {"bilinear": "triangle", "bicubic": "keyscubic"}


def _sides(batch: Tensor) -> Tensor:
    return cast(ops.shape(batch)[1:3], dtypes.float32)


def _new_size(batch: Tensor, size: TensorLike, preserve_aspect_ratio: bool) -> Tensor:
    try:
        sides = convert_to_tensor(size, dtypes.int32, name="size")
        sides.shape.assert_is_compatible_with([2])
    except (TypeError, ValueError):
        raise ValueError(f"size must be two int32s, [height, width], got {size!r}.") from None
    if not preserve_aspect_ratio:
        return sides
    old = _sides(batch)
    return cast(ops.round(reduce_min(cast(sides, old.dtype) / old) * old), dtypes.int32)


@bridged
def resize(
    images: TensorLike,
    size: TensorLike,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize images of rank 3 or 4 to `size`, [height, width]. Pixel centres are at halves.

    Parameters
    ----------
    method : bilinear, nearest, bicubic, area, lanczos3, lanczos5, gaussian or mitchellcubic.
        Nearest keeps the dtype. The others give float32, neither rounded nor clipped.
    preserve_aspect_ratio : take the largest size of the images' proportions that fits in `size`.
    antialias : widen the filter for a reduction. Nearest and area are the same without it.

    >>> pg.image.resize([[[0], [4]]], [1, 4]).numpy().ravel().tolist()
    [0.0, 1.0, 3.0, 4.0]
    """
    if method not in (*_OPS, *_KERNELS):
        raise ValueError(f"method must be one of {[*_OPS, *_KERNELS]}, got {method!r}.")
    batch, restore = as_batch(images)
    size = _new_size(batch, size, preserve_aspect_ratio)
    if method in _KERNELS or (antialias and method in _ANTIALIASED_AS):
        scale = cast(size, dtypes.float32) / _sides(batch)
        kernel = _ANTIALIASED_AS.get(method, method)
        resized = ops.scale_and_translate(batch, size, scale, [0.0, 0.0], kernel, bool(antialias))
    else:
        resized = _OPS[method](
            batch, size, **{} if method == "area" else {"half_pixel_centers": True}
        )
    return restore(resized, name)


@bridged
def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: int | str = ResizeMethodV1.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize as TensorFlow 1 did: pixel 0 stays in place or, with `align_corners`, both ends do.

    Images that are known to have the size already come back as they are, in their own dtype.
    """
    methods = dict([*enumerate(_OPS.values()), *_OPS.items()])
    if method not in methods:
        raise ValueError(f"method must be one of {list(methods)}, got {method!r}.")
    batch, restore = as_batch(images)
    size = _new_size(batch, size, preserve_aspect_ratio)
    # TensorFlow does not know a size that a graph computes, so that one becomes float32.
    known = (
        None if preserve_aspect_ratio and isinstance(size, SymbolicTensor) else known_value(size)
    )
    if known is not None and known.tolist() == batch.shape.as_list()[1:3]:
        return restore(batch, name)
    return restore(methods[method](batch, size, bool(align_corners)), name)


def _fit_and_pad(
    image: TensorLike, height: Size, width: Size, resize: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    batch, restore = as_batch(as_images(image))
    height, width = as_size(height), as_size(width)
    batch = require(
        batch, (height > 0) & (width > 0), "The target must be positive", height=height, width=width
    )
    old, new = _sides(batch), cast([height, width], dtypes.float32)
    fitted = old / reduce_max(old / new)
    top, left = ops.unpack(cast((new - fitted) / 2, dtypes.int32), 2)
    resized = resize(batch, cast(fitted, dtypes.int32))
    return restore(pad_to_bounding_box(resized, top, left, height, width))


@bridged
def resize_with_pad(
    image: TensorLike,
    target_height: Size,
    target_width: Size,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    """Resize to fit the target without distortion, and centre the result on zeros of that size."""
    return _fit_and_pad(
        image,
        target_height,
        target_width,
        lambda x, size: resize(x, size, method, antialias=antialias),
    )


@bridged
def resize_image_with_pad(
    image: TensorLike,
    target_height: Size,
    target_width: Size,
    method: int | str = ResizeMethodV1.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """As `pg.image.resize_with_pad`, by `resize_images`."""
    return _fit_and_pad(
        image,
        target_height,
        target_width,
        lambda x, size: resize_images(x, size, method, align_corners),
    )
