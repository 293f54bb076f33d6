"""Pooling by a ratio that need not be whole, over cells of two sizes that are mixed at random.

It is from Graham, "Fractional max-pooling" (2014).
"""

from __future__ import annotations

import itertools
import math
import secrets
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.core import deadlines, dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops import philox
from pixgraph._src.ops.common import as_sizes, divide_towards_zero, is_integer
from pixgraph._src.ops.nn.max_pooling import first_maxima, sent_back
from pixgraph._src.ops.nn.windows import Index
from pixgraph._src.ops.philox import Stream
from pixgraph._src.ops.random import SEEDS

# Where each cell starts and stops, down and then across.
_Cells: TypeAlias = Sequence[tuple[Array, Array]]

_TYPE, _OVERLAPPING = "T: {float, double, int32, int64}", "overlapping: bool = false"
_EDGES = ["row_pooling_sequence: int64", "col_pooling_sequence: int64"]


def _cell_count(size: Dim, ratio: float) -> Dim:
    if size is not None and size < ratio:
        raise ValueError(f"a pooling_ratio of {ratio} leaves nothing of an axis of size {size}.")
    return size and math.floor(np.float32(size) / np.float32(ratio))


def _pooled_shapes(
    images: Operand, *, pooling_ratio: Sequence[float], deterministic: bool, seed: int, seed2: int
) -> tuple[Shape, ...]:
    ratios = list(pooling_ratio)
    if len(ratios) != 4 or ratios[::3] != [1, 1] or not all(ratio >= 1 for ratio in ratios):
        raise ValueError(f"pooling_ratio must be [1, 1 or more, 1 or more, 1], got {ratios}.")
    if (seed or seed2) and not deterministic:
        raise ValueError("seed and seed2 must be 0 unless deterministic is set.")
    dims = tuple(map(_cell_count, images.with_rank(4), ratios))
    return dims, *((count and count + 1,) for count in dims[1:3])


def _draw_edges(stream: Stream, size: int, count: int, pseudo_random: bool) -> Array:
    least, spare = divmod(size, count)
    if pseudo_random:  # An even grid, at a random offset that keeps the end cells' sizes right.
        ratio = size / count
        most = min((least + 2) / ratio - 1, (size + 1 - least) / ratio - (count - 1))
        offset = stream.uniform(1, dtypes.float64) * most
        return np.r_[0, np.ceil(ratio * (np.arange(1, count) + offset)).astype(int) - 1, size]
    sizes = [least + 1] * spare + [least] * (count - spare)
    for at, word in enumerate(stream.words(count - 1).tolist()):
        other = at + word % (count - at)
        sizes[at], sizes[other] = sizes[other], sizes[at]
    return np.cumsum([0, *sizes])


def _cells(shape: Sequence[int], edges: Sequence[Array], overlapping: bool) -> _Cells:
    for size, each in zip(shape[1:3], edges, strict=True):
        if each[0] < 0 or each[-1] > size or (each[1:] <= each[:-1]).any():
            raise ValueError(f"a pooling sequence must rise from 0 to {size}, got {each}.")
    return [
        (each[:-1], np.minimum(each[1:] + overlapping, size))
        for size, each in zip(shape[1:3], edges, strict=True)
    ]


def _taps(cells: _Cells) -> Iterator[tuple[Index, Index]]:
    """Yield, for each place in a cell, the cells that reach so far and their pixels there."""

    def along(starts: Array, stops: Array) -> Iterator[tuple[Array, Array]]:
        for tap in range((stops - starts).max(initial=0)):
            reaching = np.flatnonzero(starts + tap < stops)
            yield reaching, starts[reaching] + tap

    for down, across in itertools.product(*itertools.starmap(along, cells)):
        deadlines.check()
        outputs, pixels = ((slice(None), *np.ix_(*pair)) for pair in zip(down, across, strict=True))
        yield outputs, pixels


def _areas(cells: _Cells) -> Array:
    return np.outer(*(stops - starts for starts, stops in cells))[..., None]


def _combined(images: Array, cells: _Cells, combine: np.ufunc, start: Any) -> Array:
    shape = len(images), *(len(starts) for starts, _ in cells), images.shape[3]
    result = np.full(shape, start, images.dtype)
    for outputs, pixels in _taps(cells):
        result[outputs] = combine(result[outputs], images[pixels])
    return result


def _maxima(images: Array, cells: _Cells) -> Array:
    return _combined(images, cells, np.fmax, dtypes.of_numpy(images.dtype).min)


def _means(images: Array, cells: _Cells) -> Array:
    totals, areas = _combined(images, cells, np.add, 0), _areas(cells).astype(images.dtype)
    return divide_towards_zero(totals, areas) if is_integer(images) else totals / areas


def _fractional(name: str, pool: Rule, what: str) -> Op:
    @op(
        name,
        ["value: T"],
        ["output: T", *_EDGES],
        [
            "pooling_ratio: list(float) >= 4",
            "pseudo_random: bool = false",
            _OVERLAPPING,
            "deterministic: bool = false",
            *SEEDS,
            _TYPE,
        ],
        shape=_pooled_shapes,
        unrepeatable=True,
        summary=f"Return the {what} of each cell of a random grid, and the edges of the cells.",
    )
    def definition(images: Array, *, pseudo_random: bool, **attrs: Any) -> tuple[Array, ...]:
        key = attrs["seed"] % 2**64 if attrs["deterministic"] else secrets.randbits(64)
        counter, edges = philox.joined(0, attrs["seed2"]), []
        for size, ratio in zip(images.shape[1:3], attrs["pooling_ratio"][1:3], strict=True):
            count, stream = _cell_count(size, ratio) or 0, Stream(philox.blocks, key, counter)
            edges.append(_draw_edges(stream, size, count, pseudo_random))
            counter += 1 if pseudo_random else -(-count // 4)
        return pool(images, _cells(images.shape, edges, attrs["overlapping"])), *edges

    return definition


FractionalMaxPool = _fractional("FractionalMaxPool", _maxima, "largest value")
FractionalAvgPool = _fractional("FractionalAvgPool", _means, "mean")


def _input_shape(images: Operand, *others: Operand) -> Shape:
    """The others are shaped as the output, but for the two sequences of edges at the end."""
    batch, _, _, channels = dims = images.with_rank(4)
    counts = [edges.with_rank(1)[0] for edges in others[-2:]]
    for pooled in others[:-2]:
        pooled.with_shape(batch, *(None if n is None else n - 1 for n in counts), channels)
    return dims


@op(
    "FractionalMaxPoolGrad",
    ["orig_input: T", "orig_output: T", "out_backprop: T", *_EDGES],
    ["output: T"],
    [_OVERLAPPING, _TYPE],
    shape=_input_shape,
)
def FractionalMaxPoolGrad(
    images: Array, _: Array, g: Array, *edges: Array, overlapping: bool
) -> Array:
    """Return the gradient of FractionalMaxPool. Of equal values in a cell, the first gets it."""
    _, places = first_maxima(images, g.shape[1:3], _taps(_cells(images.shape, edges, overlapping)))
    return sent_back(g, places, images.shape)


@op(
    "FractionalAvgPoolGrad",
    ["orig_input_tensor_shape: int64", "out_backprop: T", *_EDGES],
    ["output: T"],
    [_OVERLAPPING, _TYPE],
    shape=lambda sizes, *others: _input_shape(Operand(sizes.name, as_sizes(sizes)), *others),
    static=["orig_input_tensor_shape"],
)
def FractionalAvgPoolGrad(shape: list[int], g: Array, *edges: Array, overlapping: bool) -> Array:
    """Return the gradient of FractionalAvgPool for an input of the given shape."""
    cells = _cells(shape, edges, overlapping)
    shares, total = g / _areas(cells), np.zeros(shape)
    for outputs, pixels in _taps(cells):
        total[pixels] += shares[outputs]
    return total


@FractionalMaxPool.gradient("value")
def _(gs: Sequence[Tensor], images: Tensor, *, overlapping: bool, result: Any) -> Tensor:
    return FractionalMaxPoolGrad(images, result[0], gs[0], *result[1:], overlapping=overlapping)


@FractionalAvgPool.gradient("value")
def _(gs: Sequence[Tensor], images: Tensor, *, overlapping: bool, result: Any) -> Tensor:
    shape = ops.Shape(images, out_type=dtypes.int64)
    return FractionalAvgPoolGrad(shape, gs[0], *result[1:], overlapping=overlapping)
