"""Projective transforms, with Addons' arguments. Images have rank 2 (grey), 3 or 4."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from pixgraph._src.api.arithmetic import matmul
from pixgraph._src.api.arrays import as_number, cast, stack
from pixgraph._src.api.image.batches import as_batch
from pixgraph._src.api.sizes import named, sizes_of, with_last_size, with_rank
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def _floats(values: TensorLike) -> Tensor:
    x = convert_to_tensor(values)
    return x if x.dtype.is_floating else cast(x, dtypes.float32)


def _rows(x: Tensor, name: str, length: int) -> Tensor:
    """Return one vector, or several, as the rows of a matrix."""
    x = with_rank(x, name, 1, 2)
    return ops.reshape(with_last_size(x, name, length), [-1, length])


@bridged
def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    output_shape: TensorLike | None = None,
    name: str | None = None,
    fill_value: TensorLike = 0.0,
) -> Tensor:
    """Warp images by one projective transform, or by one each. The rank and the dtype stay.

    Parameters
    ----------
    transforms : [a0, a1, a2, b0, b1, b2, c0, c1], or rows of that.
        Output pixel (x, y) reads the input at ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k),
        where k = c0 x + c1 y + 1.
    interpolation : "nearest" or "bilinear", whose integer results are truncated.
    fill_mode : what lies outside: "constant" (`fill_value`), "nearest", "reflect" or "wrap".
    output_shape : [height, width], by default the images' own.

    >>> pg.addons.image.transform([[1, 2, 3]], [1, 0, 1, 0, 1, 0, 0, 0]).numpy().tolist()
    [[2, 3, 0]]
    """
    batch, restore = as_batch(images, least_rank=2)
    warped = ops.image_projective_transform_v3(
        batch,
        _rows(convert_to_tensor(transforms, dtypes.float32), "transforms", 8),
        sizes_of(batch, 1, 2) if output_shape is None else output_shape,
        fill_value,
        interpolation.upper(),
        fill_mode.upper(),
    )
    return restore(warped, name)


@bridged
def rotate(
    images: TensorLike,
    angles: TensorLike,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    name: str | None = None,
    fill_value: TensorLike = 0.0,
) -> Tensor:
    """Turn images anticlockwise about their centres, by one angle in radians or by one each."""
    batch, restore = as_batch(images, least_rank=2)
    turns = angles_to_projective_transforms(angles, *sizes_of(batch, 1, 2))
    return restore(transform(batch, turns, interpolation, fill_mode, fill_value=fill_value), name)


@bridged
def translate(
    images: TensorLike,
    translations: TensorLike,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    name: str | None = None,
    fill_value: TensorLike = 0.0,
) -> Tensor:
    """Move images right and down by [dx, dy] pixels, or by a row of that each."""
    moves = translations_to_projective_transforms(translations)
    return transform(images, moves, interpolation, fill_mode, name=name, fill_value=fill_value)


@bridged
def angles_to_projective_transforms(
    angles: TensorLike, image_height: TensorLike, image_width: TensorLike, name: str | None = None
) -> Tensor:
    """Return the transforms, [count, 8], by which `rotate` turns images of that size."""
    turns = with_rank(convert_to_tensor(angles, dtypes.float32), "angles", 0, 1)
    turns = ops.reshape(turns, [-1])
    cos, sin, zero = ops.cos(turns), ops.sin(turns), ops.zeros_like(turns)
    bottom, right = (cast(size, dtypes.float32) - 1 for size in (image_height, image_width))
    x, y = (right - (cos * right - sin * bottom)) / 2, (bottom - (sin * right + cos * bottom)) / 2
    return named(stack([cos, -sin, x, sin, cos, y, zero, zero], 1), name)


@bridged
def translations_to_projective_transforms(
    translations: TensorLike, name: str | None = None
) -> Tensor:
    """Return the transforms, [count, 8], by which `translate` moves images."""
    moves = _rows(as_number(translations, dtypes.float32), "translations", 2)
    dx, dy = ops.unpack(moves, 2, 1)
    zero, one = ops.zeros_like(dx), ops.ones_like(dx)
    return named(stack([one, zero, -dx, zero, one, -dy, zero, zero], 1), name)


@bridged
def flat_transforms_to_matrices(transforms: TensorLike, name: str | None = None) -> Tensor:
    """Return [count, 3, 3] matrices, whose last entry is 1, for [8] or [count, 8] transforms."""
    rows = _rows(_floats(transforms), "transforms", 8)
    nine = ops.pad_v2(rows, [[0, 0], [0, 1]], 1)
    return ops.reshape(nine, [-1, 3, 3], name)


@bridged
def matrices_to_flat_transforms(transform_matrices: TensorLike, name: str | None = None) -> Tensor:
    """Return [count, 8] transforms for [3, 3] or [count, 3, 3] matrices of any scale."""
    matrices = with_rank(_floats(transform_matrices), "transform_matrices", 2, 3)
    matrices.shape[-2:].assert_is_compatible_with([3, 3])
    nine = ops.reshape(matrices, [-1, 9])
    return named(nine[:, :8] / nine[:, 8:], name)


@bridged
def compose_transforms(transforms: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """Return the transforms, [count, 8], that warp as the given ones do one after another."""
    if not len(transforms):
        raise ValueError("There must be a transform to compose.")
    product = functools.reduce(matmul, map(flat_transforms_to_matrices, transforms))
    return matrices_to_flat_transforms(product, name)


def _on_colour(image: TensorLike, transforms: TensorLike, replace: TensorLike) -> Tensor:
    x = with_rank(convert_to_tensor(image), "image", 3, 3)
    inside = transform(ops.ones_like(x[..., :1]), transforms) > 0
    return ops.select_v2(inside, transform(x, transforms), cast(replace, x.dtype))


@bridged
def shear_x(image: TensorLike, level: TensorLike, replace: TensorLike) -> Tensor:
    """Move row y of one image left by `level * y`. The colour `replace` fills the gap."""
    return _on_colour(image, [1.0, level, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0], replace)


@bridged
def shear_y(image: TensorLike, level: TensorLike, replace: TensorLike) -> Tensor:
    """Move column x of one image up by `level * x`. The colour `replace` fills the gap."""
    return _on_colour(image, [1.0, 0.0, 0.0, level, 1.0, 0.0, 0.0, 0.0], replace)


@bridged
def translate_xy(image: TensorLike, translate_to: TensorLike, replace: TensorLike) -> Tensor:
    """Move one image right and down by [dx, dy]. The colour `replace` fills the gap."""
    return _on_colour(image, translations_to_projective_transforms(translate_to), replace)
