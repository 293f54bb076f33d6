"""Sizes and interpolation that the warps, resizes and crops share."""

from __future__ import annotations

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.shapes import Dim, Dims


def output_size(size: Operand) -> tuple[Dim, Dim]:
    """Return the height and width that an input asks for."""
    height, width = size.vector(2) or (None, None)
    if any(side is not None and side <= 0 for side in (height, width)):
        raise ValueError(f"{size.name} must be positive, got {[height, width]}.")
    return height, width


def images_to_sample(images: Operand) -> Dims:
    """Return the shape of a batch whose images must each have a pixel to read."""
    dims = images.with_rank(4)
    if 0 in dims[1:]:
        raise images.refuse("have at least one row, column and channel")
    return dims


def lerp(first: Array, second: Array, fraction: Array) -> Array:
    return first + (second - first) * fraction
