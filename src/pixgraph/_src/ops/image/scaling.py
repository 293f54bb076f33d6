"""ScaleAndTranslate: resizing by any of eight filter kernels, with antialiasing."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._native import Stage
from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast
from pixgraph._src.ops.image.filters import REMEMBERED_FILTERS, Filter, Taps, normalised
from pixgraph._src.ops.image.geometry import images_to_sample, original_shape, output_size
from pixgraph._src.ops.image.stages import stage

_PI = np.float32(np.pi)


def _sine(x: Array) -> Array:
    return np.sin(x, dtype=np.float64).astype(np.float32)  # NumPy's float32 one rounds less well.


def _lanczos(lobes: int) -> tuple[float, Callable[[Array], Array]]:
    def weight(x: Array) -> Array:
        windowed = lobes * _sine(_PI * x) * _sine(_PI * x / lobes) / (_PI * _PI * x * x)
        return np.where(x > lobes, 0, np.where(x <= 1e-3, 1, windowed))

    return lobes, weight


def _cubic(near: list[float], far: list[float]) -> tuple[float, Callable[[Array], Array]]:
    inner, outer = (functools.partial(np.polyval, np.array(p, np.float32)) for p in (near, far))
    return 2, lambda x: np.where(x < 1, inner(x), np.where(x < 2, outer(x), 0))


# Each kernel's radius, and its weight at a distance.
_KERNELS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "lanczos1": _lanczos(1),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
    "gaussian": (1.5, lambda x: np.where(x < 1.5, np.exp(-2 * x * x, dtype=np.float64), 0)),
    "box": (1, lambda x: np.heaviside(0.5 - x, 0.5)),
    "triangle": (1, lambda x: np.maximum(1 - x, 0)),
    "keyscubic": _cubic([1.5, -2.5, 0, 1], [-0.5, 2.5, -4, 2]),
    "mitchellcubic": _cubic([7 / 6, -2, 0, 8 / 9], [-7 / 18, 2, -10 / 3, 16 / 9]),
}


def _taps(old: int, new: int, scale: float, shift: float, kernel: str, antialias: bool) -> Taps:
    radius, weight = _KERNELS[kernel]
    step = 1 / np.float32(scale)
    width = max(step, np.float32(1)) if antialias else np.float32(1)
    centre = (np.arange(new).astype(np.float32)[:, None] + 0.5) * step - step * np.float32(shift)
    inside = (centre >= 0) & (centre <= old)
    centre = np.where(inside, centre, 0)
    first = np.clip(np.ceil(centre - radius * width - 0.5), 0, old - 1)
    last = np.clip(np.floor(centre + radius * width - 0.5), 0, old - 1)
    pixels = first + np.arange((last - first).max() + 1, dtype=np.float32)
    weights = weight(np.abs((pixels + 0.5 - centre) * (1 / width))).astype(np.float32)
    return Taps.clamped(pixels, normalised(weights * (inside & (pixels <= last))), old)


@functools.lru_cache(REMEMBERED_FILTERS)
def _remembered(kernel: str, antialias: bool, *axes: tuple[int, int, float, float]) -> Filter:
    rows, columns = (_taps(*axis, kernel, antialias) for axis in axes)
    return Filter(rows, columns)


def _filter(old: Any, new: Any, scale: Any, translation: Any, attrs: dict[str, Any]) -> Filter:
    axes = zip(old, new, scale, translation, strict=True)
    return _remembered(attrs["kernel_type"].lower(), attrs["antialias"], *axes)


def _check(scale: Operand, translation: Operand, kernel_type: str) -> None:
    if kernel_type.lower() not in _KERNELS:
        raise ValueError(f"kernel_type must be one of {list(_KERNELS)}, got {kernel_type!r}.")
    translation.with_shape(2)
    if any(factor is not None and not factor > 0 for factor in scale.vector(2) or ()):
        raise ValueError(f"scale must be positive, got {scale.value}.")


_GEOMETRY = ["scale: float", "translation: float"]
_ATTRS = ['kernel_type: string = "lanczos3"', "antialias: bool = true"]


@op(
    "ScaleAndTranslate",
    ["images: T", "size: int32", *_GEOMETRY],
    ["resized_images: float"],
    ["T: {floats, signed, uint8, uint16}", *_ATTRS],
    static=["size", "scale", "translation"],
)
def ScaleAndTranslate(
    images: Array, size: list[int], scale: Any, shift: Any, **attrs: Any
) -> Array:
    """Stretch `images` by `scale`, move them by `translation`, both (y, x), and crop to `size`.

    `kernel_type` is lanczos1, lanczos3, lanczos5, gaussian, box, triangle, keyscubic or
    mitchellcubic. `antialias` widens it for a reduction. What falls outside the image is 0.
    """
    return _filter(images.shape[1:3], size, scale, shift, attrs).apply(images.astype(np.float32))


@ScaleAndTranslate.shape
def _(images: Operand, size: Operand, scale: Operand, shift: Operand, *, kernel_type: str) -> Shape:
    _check(scale, shift, kernel_type)
    batch, _, _, channels = images_to_sample(images)
    return batch, *output_size(size), channels


@stage(ScaleAndTranslate)
def _(images: Stage, size: list[int], scale: Any, shift: Any, **attrs: Any) -> Stage:
    return _filter(images.shape[1:3], size, scale, shift, attrs).stage(images)


@ScaleAndTranslate.gradient("images")
def _(g: Tensor, images: Tensor, size: Tensor, *geometry: Tensor, **attrs: Any) -> Tensor:
    original = cast(images, dtypes.float32)
    return cast(ScaleAndTranslateGrad(g, original, *geometry, **attrs), images.dtype)


@op(
    "ScaleAndTranslateGrad",
    ["grads: T", "original_image: T", *_GEOMETRY],
    ["output: T"],
    ["T: {float}", *_ATTRS],
    static=["scale", "translation"],
)
def ScaleAndTranslateGrad(grads: Array, original: Array, *geometry: Any, **attrs: Any) -> Array:
    """Return the gradient of ScaleAndTranslate, in the shape of `original_image`."""
    scale, shift = geometry
    return _filter(original.shape[1:3], grads.shape[1:3], scale, shift, attrs).transposed.apply(
        grads
    )


@ScaleAndTranslateGrad.shape
def _(
    grads: Operand, original: Operand, scale: Operand, shift: Operand, *, kernel_type: str
) -> Shape:
    _check(scale, shift, kernel_type)
    return original_shape(grads, original)


@stage(ScaleAndTranslateGrad)
def _(grads: Stage, original: Array, scale: Any, shift: Any, **attrs: Any) -> Stage:
    return _filter(original.shape[1:3], grads.shape[1:3], scale, shift, attrs).transposed.stage(
        grads
    )


@ScaleAndTranslateGrad.gradient("grads")
def _(g: Tensor, grads: Tensor, original: Tensor, *geometry: Tensor, **attrs: Any) -> Tensor:
    return ScaleAndTranslate(g, ops.Shape(grads)[1:3], *geometry, **attrs)


ScaleAndTranslateGrad.flat_in("original_image")
