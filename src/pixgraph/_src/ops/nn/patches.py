"""Ops that copy the window at each position into the channels of one pixel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op
from pixgraph._src.core.shapes import Shape, count_elements
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import sum_over_copies
from pixgraph._src.ops.nn.windows import PADDING, Window


def _patches(name: str, source: str, rank: int, lists: str, types: str, summary: str) -> Op:
    specs = [*(f"{n}: list(int) >= {rank}" for n in lists.split()), f"T: {types}", PADDING]

    @op(name, [f"{source}: T"], ["patches: T"], specs, summary=summary)
    def extract(images: Array, *, ksizes: Sequence[int], **attrs: Any) -> Array:
        windows = Window(rank, attrs).over(images.shape, ksizes[1:-1]).windows(images)
        return windows.copy().reshape(
            *windows.shape[: rank - 1], math.prod(windows.shape[rank - 1 :])
        )

    @extract.shape
    def _(images: Operand, *, ksizes: Sequence[int], **attrs: Any) -> Shape:
        batch, *sizes, channels = images.with_rank(rank)
        window = Window(rank, attrs)
        taps = window.spatial("ksizes", ksizes)
        return batch, *window.steps(sizes, taps), count_elements((*taps, channels))

    @extract.gradient(source)
    def _(g: Tensor, images: Tensor, **attrs: Any) -> Tensor:
        return sum_over_copies(g, images, lambda numbers: extract(numbers, **attrs))

    return extract


_patches(
    "ExtractImagePatches",
    "images",
    4,
    "ksizes strides rates",
    "{floats, complexes, signed, unsigned, bool}",
    """Put the window at each position into the channels of one pixel, in row-major order.

    `ksizes`, `strides` and `rates`, the distances between taps, are [1, rows, columns, 1].
    `padding` is "VALID", or "SAME" for zeros around the image.
    """,
)
_patches(
    "ExtractVolumePatches",
    "input",
    5,
    "ksizes strides",
    "{floats, signed, unsigned}",
    """Put the window at each position into the channels of one voxel, in row-major order.

    `ksizes` and `strides` are [1, planes, rows, columns, 1].
    """,
)
