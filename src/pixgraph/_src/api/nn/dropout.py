"""Dropout. Given the same seeds, it drops what TensorFlow drops."""

from __future__ import annotations

import numbers
from typing import Any

from pixgraph._src.api import random
from pixgraph._src.api.sizes import named, sizes_of
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.shapes import Dimension, TensorShape
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def dropout(
    x: TensorLike,
    rate: TensorLike,
    noise_shape: TensorLike | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Zero each element with probability `rate`, and divide the others by `1 - rate`.

    Elements share their fate along each axis where `noise_shape` is 1. None there stands for the
    size of `x`, so [None, 1, 1, None] drops whole channels of each image.
    """
    x = convert_to_tensor(x)
    if not x.dtype.is_floating:
        raise ValueError(f"Dropout needs floats, got {x.dtype.name}.")
    if not isinstance(rate, numbers.Real):
        rate = convert_to_tensor(rate, x.dtype)
        rate.shape.assert_has_rank(0)
        scaled = x / (1 - rate)
    elif not 0 <= float(rate) < 1:
        raise ValueError(f"rate must be in [0, 1), got {rate}.")
    elif rate == 0:
        random.seed_attrs(seed)  # Later ops get the seeds that they would get at any other rate.
        return named(x, name)
    else:
        scaled = x * (1 / (1 - float(rate)))
    noise = random.uniform(_noise_sizes(x, noise_shape), dtype=x.dtype, seed=seed)
    result = ops.select_v2(noise >= rate, scaled, 0, name)
    result.set_shape(x.shape)
    return result


def _noise_sizes(x: Tensor, noise_shape: Any) -> Any:
    if noise_shape is None:
        return ops.shape(x)
    if not isinstance(noise_shape, list | tuple | TensorShape):
        return noise_shape
    given: list[Any] = [size.value if isinstance(size, Dimension) else size for size in noise_shape]
    return [
        sizes_of(x, axis)[0] if size is None else size
        for axis, size in enumerate(given, -len(given))
    ]
