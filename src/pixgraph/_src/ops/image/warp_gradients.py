"""The gradients of the warps. They are exact, where TensorFlow warps back by the inverse."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import OWN_PREFIX, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, sum_of_all
from pixgraph._src.ops.common import as_sizes, round_half_away
from pixgraph._src.ops.image import warp
from pixgraph._src.ops.image.geometry import Pixels, corners, slopes, spread
from pixgraph._src.ops.image.stages import floats, source

_OUTPUTS = ["output: float"]


def _check(grads: Operand, images: Operand, transforms: Operand, modes: dict[str, Any]) -> None:
    batch, _, _, channels = warp.warped_shape(images, transforms, **modes)
    grads.with_shape(batch, None, None, channels)


@op(
    f"{OWN_PREFIX}WarpGradImages",
    ["grads: float", "transforms: float", "images_shape: int32"],
    _OUTPUTS,
    warp.MODE_ATTRS,
    static=["images_shape"],
)
def WarpGradImages(
    g: Array, transforms: Array, shape: list[int], *, interpolation: str, fill_mode: str
) -> Array:
    """Hand each output pixel's gradient to the pixels that it read, by the same weights."""
    xp = namespace(g)
    k, x, y = warp.project(transforms, g.shape[1:3])
    x = xp.where(k == 0, np.nan, warp.fold(x, shape[2], fill_mode))
    y = warp.fold(y, shape[1], fill_mode)
    if interpolation == "NEAREST":
        return spread(g, [Pixels.at(round_half_away(y), round_half_away(x), shape)], [1], shape)
    across, down = x - xp.floor(x), y - xp.floor(y)
    weights = [row * column for row in (1 - down, down) for column in (1 - across, across)]
    return spread(g, corners(x, y, shape), weights, shape)


@WarpGradImages.shape
def _(grads: Operand, transforms: Operand, shape: Operand, **modes: str) -> Shape:
    images = Operand(shape.name, as_sizes(shape))
    _check(grads, images, transforms, modes)
    return images.with_rank(4)


@WarpGradImages.native
def _(g: Array, transforms: Array, shape: list[int], **modes: str) -> Array:
    memory: Any = native.warp_grad_images(
        source(g), floats(transforms), shape[1], shape[2], *warp.native_modes(**modes)
    )
    return np.ndarray(shape, np.float32, memory)


@op(
    f"{OWN_PREFIX}WarpGradTransforms",
    ["grads: float", "images: float", "transforms: float", "fill_value: float"],
    _OUTPUTS,
    warp.MODE_ATTRS[1:],
)
def WarpGradTransforms(
    g: Array, images: Array, transforms: Array, fill_value: Array, *, fill_mode: str
) -> Array:
    """Return the gradient of a bilinear warp for its transforms.

    On a pixel's centre the slope is that towards the next pixel.
    """
    xp, (_, height, width, _) = namespace(g), images.shape
    k, far_x, far_y = warp.project(transforms, g.shape[1:3])
    x, y = warp.fold(far_x, width, fill_mode), warp.fold(far_y, height, fill_mode)
    taps = corners(x, y, images.shape)
    values = [tap.read(images, fill_value) for tap in taps]
    by_x, by_y = slopes(g, values, x - xp.floor(x), y - xp.floor(y))
    by_x = _through_fold(by_x, far_x, x, width, fill_mode).astype(np.float64) / k
    by_y = _through_fold(by_y, far_y, y, height, fill_mode).astype(np.float64) / k
    by_k = -(by_x * far_x + by_y * far_y)
    counts = (k != 0) & xp.stack([tap.inside for tap in taps]).any(0)
    rows, columns = xp.arange(g.shape[1])[:, None], xp.arange(g.shape[2])
    terms = [by * factor for by in (by_x, by_y, by_k) for factor in (columns, rows, 1)]
    sums = xp.stack([xp.where(counts, term, 0).sum((1, 2)) for term in terms[:8]], 1)
    return sums.sum(0, keepdims=True) if len(transforms) == 1 else sums


def _through_fold(g: Array, position: Array, folded: Array, size: int, fill_mode: str) -> Array:
    if fill_mode == "CONSTANT":
        return g
    xp = namespace(g)
    clamped = (folded >= size - 1) | ((folded == 0) & (position != 0))
    mirrored = (fill_mode == "REFLECT") & (xp.floor((position + 0.5) / np.float32(size)) % 2 == 1)
    return xp.where(clamped, 0, xp.where(mirrored, -g, g))


@WarpGradTransforms.shape
def _(
    grads: Operand, images: Operand, transforms: Operand, fill: Operand, *, fill_mode: str
) -> Shape:
    _check(grads, images, transforms, {"interpolation": "BILINEAR", "fill_mode": fill_mode})
    fill.with_rank(0)
    return transforms.with_shape(None, 8)


@WarpGradTransforms.native
def _(g: Array, images: Array, transforms: Array, fill_value: Array, *, fill_mode: str) -> Array:
    _, mode = warp.native_modes("BILINEAR", fill_mode)
    sums = native.warp_grad_transforms(
        source(g), source(images), floats(transforms), mode, float(fill_value)
    )
    return np.reshape(sums, (-1, 8))


_V1, _V2, _V3 = (
    warp.ImageProjectiveTransform,
    warp.ImageProjectiveTransformV2,
    warp.ImageProjectiveTransformV3,
)


@_V1.gradient("images")
@_V2.gradient("images")
@_V3.gradient("images")
def _(g: Tensor, images: Tensor, transforms: Tensor, *_: Tensor, **attrs: Any) -> Tensor:
    wide = WarpGradImages(cast(g, dtypes.float32), transforms, ops.Shape(images), **attrs)
    return cast(wide, images.dtype)


@_V1.gradient("transforms")
@_V2.gradient("transforms")
@_V3.gradient("transforms")
def _by_transforms(
    g: Tensor, images: Tensor, transforms: Tensor, size: Any = None, fill: Any = 0.0, **attrs: Any
) -> Tensor:
    if attrs["interpolation"] == "NEAREST":
        return ops.ZerosLike(transforms)
    g, images = cast(g, dtypes.float32), cast(images, dtypes.float32)
    return WarpGradTransforms(g, images, transforms, fill, **attrs)


@_V3.gradient("fill_value")
def _(
    g: Tensor, images: Tensor, transforms: Tensor, size: Tensor, fill: Tensor, **attrs: Any
) -> Tensor:
    blank = cast(ops.ZerosLike(images[..., :1]), dtypes.float32)
    return sum_of_all(cast(g, dtypes.float32) * _V3(blank, transforms, size, 1.0, **attrs))


@WarpGradImages.gradient("grads")
def _(g: Tensor, grads: Tensor, transforms: Tensor, shape: Tensor, **modes: str) -> Tensor:
    return _V2(g, transforms, ops.Shape(grads)[1:3], **modes)


@WarpGradImages.gradient("transforms")
def _(g: Tensor, grads: Tensor, transforms: Tensor, shape: Tensor, **modes: str) -> Tensor:
    return _by_transforms(grads, g, transforms, **modes)
