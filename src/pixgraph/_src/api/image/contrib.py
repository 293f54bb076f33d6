"""The forms that `tf.contrib` had, where their arguments are not Addons'."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.api.image import colour, flows, randomised, transforms as addons
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """As `pg.addons.image.transform`, filling with 0."""
    return addons.transform(images, transforms, interpolation, output_shape=output_shape, name=name)


@bridged
def rotate(
    images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    """As `pg.addons.image.rotate`, filling with 0."""
    return addons.rotate(images, angles, interpolation, name=name)


@bridged
def translate(
    images: TensorLike,
    translations: TensorLike,
    interpolation: str = "NEAREST",
    name: str | None = None,
) -> Tensor:
    """As `pg.addons.image.translate`, filling with 0."""
    return addons.translate(images, translations, interpolation, name=name)


@bridged
def compose_transforms(*transforms: TensorLike) -> Tensor:
    """As `pg.addons.image.compose_transforms`, with an argument for each."""
    return addons.compose_transforms(transforms)


@bridged
def dense_image_warp(image: TensorLike, flow: TensorLike, name: str = "dense_image_warp") -> Tensor:
    """As `pg.addons.image.dense_image_warp`."""
    return flows.dense_image_warp(image, flow, name)


@bridged
def resampler(data: TensorLike, warp: TensorLike, name: str = "resampler") -> Tensor:
    """As `pg.addons.image.resampler`."""
    return ops.resampler(data, warp, name)


def _in_float32(
    function: Callable[..., Tensor], image: TensorLike, name: str | None, *amounts: Any
) -> Tensor:
    x = convert_to_tensor(image, name="image")
    adjusted = function(colour.convert_image_dtype(x, dtypes.float32), *amounts)
    return colour.convert_image_dtype(adjusted, x.dtype, name=name)


@bridged
def adjust_hsv_in_yiq(
    image: TensorLike,
    delta_hue: TensorLike = 0,
    scale_saturation: TensorLike = 1,
    scale_value: TensorLike = 1,
    name: str | None = None,
) -> Tensor:
    """As `pg.addons.image.adjust_hsv_in_yiq`, but in float32, and integers can overflow."""
    return _in_float32(
        colour.adjust_hsv_in_yiq, image, name, delta_hue, scale_saturation, scale_value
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
) -> Tensor:
    """Call `adjust_hsv_in_yiq` with amounts that are drawn from these ranges."""
    ranges = max_delta_hue, lower_saturation, upper_saturation, lower_value, upper_value
    return _in_float32(randomised.random_hsv_in_yiq, image, None, *ranges, seed)


@bridged
def bipartite_match(
    distance_mat: TensorLike,
    num_valid_rows: TensorLike,
    top_k: int = -1,
    name: str = "bipartite_match",
) -> ops.BipartiteMatchOutput:
    """Match the closest free row and column of a matrix of distances, again and again.

    Returns each row's column and each column's row, with -1 for no match. Only the first
    `num_valid_rows` rows take part, or all if it is negative. A positive `top_k` caps the matches.
    """
    return ops.bipartite_match(distance_mat, num_valid_rows, top_k, name)
