"""Ops that move blocks of pixels into the channels or into the batch, and back."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, with_attrs
from pixgraph._src.core.shapes import Dim, Shape, count_elements
from pixgraph._src.ops.common import INDEX, shape_of
from pixgraph._src.ops.nn.windows import FORMAT_VECTORS, Layout
from pixgraph._src.ops.padding import Pad

_BLOCK_SIZE = "block_size: int >= 2"
_DEPTH_ATTRS = ["T: type", _BLOCK_SIZE, FORMAT_VECTORS]


def _divided(size: Dim, by: Dim, what: str) -> Dim:
    if size is None or by is None:
        return None
    if size % by:
        raise ValueError(f"{what} must be a multiple of {by}, got {size}.")
    return size // by


@op("SpaceToDepth", ["input: T"], ["output: T"], _DEPTH_ATTRS)
def SpaceToDepth(x: Array, *, block_size: int, data_format: str) -> Array:
    """Make each square of `block_size` pixels into the channels of one, in row-major order."""
    layout, n = Layout(4, data_format), block_size
    batch, height, width, channels = (x := layout.read(x)).shape
    blocks = x.reshape(batch, height // n, n, width // n, n, channels).swapaxes(2, 3)
    return layout.write(blocks.reshape(batch, height // n, width // n, n * n * channels))


@SpaceToDepth.shape
def _(x: Operand, *, block_size: int, data_format: str) -> Shape:
    layout = Layout(4, data_format)
    batch, *sizes, channels = layout.read_shape(x)
    sizes = [_divided(size, block_size, "the height and the width") for size in sizes]
    return layout.write_shape((batch, *sizes, count_elements((channels, block_size**2))))


@op("DepthToSpace", ["input: T"], ["output: T"], _DEPTH_ATTRS)
def DepthToSpace(x: Array, *, block_size: int, data_format: str) -> Array:
    """Spread the channels of each pixel over a square of `block_size`, in row-major order."""
    layout, n = Layout(4, data_format), block_size
    batch, height, width, channels = (x := layout.read(x)).shape
    blocks = x.reshape(batch, height, width, n, n, channels // n**2).swapaxes(2, 3)
    return layout.write(blocks.reshape(batch, height * n, width * n, channels // n**2))


@DepthToSpace.shape
def _(x: Operand, *, block_size: int, data_format: str) -> Shape:
    layout = Layout(4, data_format)
    batch, *sizes, channels = layout.read_shape(x)
    sizes = [count_elements((size, block_size)) for size in sizes]
    return layout.write_shape((batch, *sizes, _divided(channels, block_size**2, "the channels")))


SpaceToDepth.gradient("input")(lambda g, x, **attrs: DepthToSpace(g, **attrs))
DepthToSpace.gradient("input")(lambda g, x, **attrs: SpaceToDepth(g, **attrs))


def _by_blocks(name: str, margins: str) -> Callable[[Rule], Op]:
    return op(
        name,
        ["input: T", "block_shape: Tblock_shape", f"{margins}: T{margins}"],
        ["output: T"],
        ["T: type", *(f"T{index}: {INDEX} = DT_INT32" for index in ("block_shape", margins))],
        static=["block_shape", margins],
    )


def _blocks_and_margins(
    x: Operand, block: Operand, margins: Operand
) -> list[tuple[Dim, Dim]] | None:
    """Return the size of a block and the sum of the two margins, for each axis that has them."""
    count, _ = margins.with_shape(*block.with_rank(1), 2)
    if count is None:
        return None
    x.with_rank_at_least(count + 1)
    sizes, pairs = block.vector(count) or [], margins.value or [[None]] * count
    if any(size is not None and size < 1 for size in sizes):
        raise ValueError(f"{block.name} must be positive, got {sizes}.")
    if any(size is not None and size < 0 for size in itertools.chain(*pairs)):
        raise ValueError(f"{margins.name} must not be negative, got {pairs}.")
    return [(n, None if None in pair else sum(pair)) for n, pair in zip(sizes, pairs, strict=True)]


@_by_blocks("SpaceToBatchND", "paddings")
def SpaceToBatchND(x: Array, block: list[int], paddings: list[list[int]], *, T: DType) -> Array:
    """Pad the axes after the batch, then make a batch for each position within a block."""
    end = len(block) + 1
    x = Pad.kernel(x, [[0, 0], *paddings, *[[0, 0]] * (x.ndim - end)], T=T)
    counts, rest = [size // n for size, n in zip(x.shape[1:], block, strict=False)], x.shape[end:]
    split = x.reshape(len(x), *itertools.chain(*zip(counts, block, strict=True)), *rest)
    last = 2 * end - 1
    moved = split.transpose(*range(2, last, 2), 0, *range(1, last, 2), *range(last, split.ndim))
    return moved.reshape(len(x) * math.prod(block), *counts, *rest)


@SpaceToBatchND.shape
def _(x: Operand, block: Operand, paddings: Operand) -> Shape:
    axes = _blocks_and_margins(x, block, paddings)
    if axes is None or x.shape is None:
        return None
    counts = [
        None if size is None or margin is None else _divided(size + margin, n, "a padded size")
        for size, (n, margin) in zip(x.shape[1:], axes, strict=False)
    ]
    return count_elements((x.shape[0], *(n for n, _ in axes))), *counts, *x.shape[len(axes) + 1 :]


@_by_blocks("BatchToSpaceND", "crops")
def BatchToSpaceND(x: Array, block: list[int], crops: list[list[int]]) -> Array:
    """Undo SpaceToBatchND: interleave the batches into blocks, and crop the result."""
    count, batch = len(block), len(x) // math.prod(block)
    split = x.reshape(*block, batch, *x.shape[1:])
    woven = itertools.chain(*((count + 1 + axis, axis) for axis in range(count)))
    sizes = [size * n for size, n in zip(x.shape[1:], block, strict=False)]
    x = split.transpose(count, *woven, *range(2 * count + 1, split.ndim)).reshape(
        batch, *sizes, *x.shape[count + 1 :]
    )
    return x[:, *(slice(a, size - b) for size, (a, b) in zip(sizes, crops, strict=True))]


@BatchToSpaceND.shape
def _(x: Operand, block: Operand, crops: Operand) -> Shape:
    axes = _blocks_and_margins(x, block, crops)
    if axes is None or x.shape is None:
        return None
    sizes = [
        None if size is None or n is None or margin is None else size * n - margin
        for size, (n, margin) in zip(x.shape[1:], axes, strict=False)
    ]
    if any(size is not None and size < 0 for size in sizes):
        raise ValueError(f"crops of {crops.value} are more than there is to crop.")
    batch = _divided(x.shape[0], count_elements(tuple(n for n, _ in axes)), "the batch size")
    return batch, *sizes, *x.shape[len(axes) + 1 :]


SpaceToBatchND.gradient("input")(lambda g, x, block, margins: BatchToSpaceND(g, block, margins))
BatchToSpaceND.gradient("input")(lambda g, x, block, margins: SpaceToBatchND(g, block, margins))


def _by_squares(general: Op, inverse: Op, margins: str, index: str, specs: Sequence[str]) -> None:
    """Define the older form of an op, for images and square blocks."""

    @op(
        general.name.removesuffix("ND"),
        ["input: T", f"{margins}: {index}"],
        ["output: T"],
        ["T: type", *specs],
        static=[margins],
        summary=f"Apply {general.name} to images, with square blocks of `block_size`.",
    )
    def square(x: Array, pairs: list[list[int]], *, block_size: int, **attrs: Any) -> Array:
        return with_attrs(general.kernel, attrs)(x, [block_size] * 2, pairs)

    @square.shape
    def _(x: Operand, pairs: Operand, *, block_size: int) -> Any:
        block = Operand("block_size", (2,), [block_size] * 2)
        return shape_of(general, Operand(x.name, x.with_rank(4)), block, pairs)

    square.gradient("input")(lambda g, x, pairs, *, block_size: inverse(g, [block_size] * 2, pairs))


_PADDINGS, _CROPS = (f"{name}: {INDEX} = DT_INT32" for name in ("Tpaddings", "Tidx"))
_by_squares(SpaceToBatchND, BatchToSpaceND, "paddings", "Tpaddings", [_PADDINGS, _BLOCK_SIZE])
_by_squares(BatchToSpaceND, SpaceToBatchND, "crops", "Tidx", [_BLOCK_SIZE, _CROPS])
