"""ScaleAndTranslate: resizing by any of eight filter kernels, with antialiasing."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import OWN_PREFIX, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast
from pixgraph._src.ops.common import with_native
from pixgraph._src.ops.image.filters import REMEMBERED_FILTERS, Filter
from pixgraph._src.ops.image.geometry import images_to_sample, original_shape, output_size
from pixgraph._src.ops.image.scaling_kernels import KERNELS, Sampling
from pixgraph._src.ops.image.stages import materialize, source, stage

_Axis: TypeAlias = tuple[int, int, float, float, str, bool]  # The arguments of a Sampling.


@functools.lru_cache(REMEMBERED_FILTERS)
def _remembered(rows: _Axis, columns: _Axis) -> Filter:
    return Filter(Sampling(*rows).taps, Sampling(*columns).taps)


def _axes(old: Any, new: Any, scale: Any, shift: Any, attrs: dict[str, Any]) -> list[_Axis]:
    kernel = attrs["kernel_type"].lower(), attrs["antialias"]
    return [(old[at], new[at], scale[at], shift[at], *kernel) for at in (0, 1)]


def _filter(old: Any, new: Any, scale: Any, shift: Any, attrs: dict[str, Any]) -> Filter:
    return _remembered(*_axes(old, new, scale, shift, attrs))


def _check(scale: Operand, translation: Operand, kernel_type: str) -> None:
    if kernel_type.lower() not in KERNELS:
        raise ValueError(f"kernel_type must be one of {list(KERNELS)}, got {kernel_type!r}.")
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
def _(images: native.Stage, size: list[int], scale: Any, shift: Any, **attrs: Any) -> native.Stage:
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
def ScaleAndTranslateGrad(
    grads: Array, original: Array, scale: Any, shift: Any, **attrs: Any
) -> Array:
    """Return the gradient of ScaleAndTranslate, in the shape of `original_image`."""
    forward = _filter(original.shape[1:3], grads.shape[1:3], scale, shift, attrs)
    return forward.transposed.apply(grads)


@ScaleAndTranslateGrad.shape
def _adjoint_shape(
    grads: Operand, original: Operand, scale: Operand, shift: Operand, *, kernel_type: str
) -> Shape:
    _check(scale, shift, kernel_type)
    return original_shape(grads, original)


@stage(ScaleAndTranslateGrad)
def _(grads: native.Stage, original: Array, scale: Any, shift: Any, **attrs: Any) -> native.Stage:
    forward = _filter(original.shape[1:3], grads.shape[1:3], scale, shift, attrs)
    return forward.transposed.stage(grads)


@ScaleAndTranslateGrad.gradient("grads")
def _(g: Tensor, grads: Tensor, original: Tensor, *geometry: Tensor, **attrs: Any) -> Tensor:
    return ScaleAndTranslate(g, ops.Shape(grads)[1:3], *geometry, **attrs)


ScaleAndTranslateGrad.flat_in("original_image")


def _geometry_shapes(*inputs: Operand, kernel_type: str) -> tuple[Shape, Shape]:
    _adjoint_shape(*inputs, kernel_type=kernel_type)
    return (2,), (2,)


@with_native(
    op(
        f"{OWN_PREFIX}ScaleAndTranslateGradGeometry",
        ["grads: float", "images: float", *_GEOMETRY],
        ["by_scale: float", "by_translation: float"],
        _ATTRS,
        shape=_geometry_shapes,
        static=["scale", "translation"],
    ),
    Filter.apply,
    lambda plan, images: materialize(plan.stage(source(images))),
)
def ScaleAndTranslateGradGeometry(
    run: Callable[[Filter, Array], Array],
    grads: Array,
    images: Array,
    scale: Any,
    shift: Any,
    **attrs: Any,
) -> Array:
    """Return the gradients of ScaleAndTranslate for `scale` and `translation`."""
    axes = _axes(images.shape[1:3], grads.shape[1:3], scale, shift, attrs)
    rows, columns = (Sampling(*axis) for axis in axes)
    return [
        [
            (grads * run(plan, images)).sum(dtype=np.float64)
            for plan in (Filter(down, columns.taps), Filter(rows.taps, across))
        ]
        for down, across in zip(rows.slopes(), columns.slopes(), strict=True)
    ]


@ScaleAndTranslate.gradient("scale", "translation")
def _(g: Tensor, images: Tensor, size: Tensor, *geometry: Tensor, **attrs: Any) -> Tensor:
    return ScaleAndTranslateGradGeometry(g, cast(images, dtypes.float32), *geometry, **attrs)


@ScaleAndTranslateGrad.gradient("scale", "translation")
def _(g: Tensor, grads: Tensor, original: Tensor, *geometry: Tensor, **attrs: Any) -> Tensor:
    return ScaleAndTranslateGradGeometry(grads, g, *geometry, **attrs)
