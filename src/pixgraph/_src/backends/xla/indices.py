"""Stand-ins for what reads and writes at indices that are known only when the region runs."""

from __future__ import annotations

from typing import Any

import numpy as np
from jax import lax

from pixgraph._src.backends.xla.arrays import (
    Traced,
    UntraceableError,
    as_traced,
    raw,
    stand_in,
    xp,
)
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Rule
from pixgraph._src.ops import common, indexing, scattering
from pixgraph._src.ops.common import any_wrong
from pixgraph._src.ops.image import filters

_METHODS = {"minimum": "min", "maximum": "max"}
_MOST_UNROLLED = 16


@stand_in(common.scatter)
def _scatter(
    count: int, ids: Array, slices: Array, combine: str = "add", start: Any = 0, where: Array = None
) -> Traced:
    inner = slices.shape[ids.ndim :]
    old = xp.full(count * int(np.prod(inner)), start, slices.dtype).reshape(count, *inner)
    ids = ids.astype(np.int64)
    places = raw(old).at[raw(ids if where is None else xp.where(where, ids, count))]
    return Traced(getattr(places, _METHODS.get(combine, combine))(raw(slices), mode="drop"))


@stand_in(scattering.overwritten)
def _overwritten(old: Array, ids: Array, slices: Array, where: Array) -> Array:
    if not len(ids):
        return old
    # XLA leaves open which of several writes to one place lasts, so only the last is made.
    order = xp.arange(len(ids))
    is_last = _scatter(len(old), ids, order, "maximum", -1, where)[ids] == order
    places = xp.where(where & is_last, ids, len(old))
    return Traced(raw(old).at[raw(places)].set(raw(slices), mode="drop"))


@stand_in(filters.sum_of_taps)
def _sum_of_taps(images: Array, pixels: Array, weights: Array, axis: int) -> Array:
    def add(total: Traced, tap: tuple[Traced, Traced]) -> tuple[Traced, None]:
        return total + filters.one_tap(images, *tap, axis), None

    zeros = xp.zeros(common.splice(images.shape, axis, pixels.shape[1]), images.dtype)
    if len(pixels) <= _MOST_UNROLLED:
        return sum(
            (filters.one_tap(images, *t, axis) for t in zip(pixels, weights, strict=True)), zeros
        )
    return lax.scan(add, zeros, (as_traced(pixels), as_traced(weights)))[0]


def _slice(x: Traced, begin: Traced, size: list[int]) -> Traced:
    if -1 in size:
        raise UntraceableError("the size of its result depends on values")
    any_wrong((begin < 0) | (begin > np.subtract(x.shape, size)))
    return Traced(lax.dynamic_slice(raw(x), raw(list(begin)), size))


def _strided_slice(x: Traced, begin: Any, end: Any, strides: list[int], **masks: Any) -> Array:
    if needs_bounds(len(strides), masks):
        raise UntraceableError("the size of its result depends on values")
    # Each single index of this subscript is its own position in `begin`.
    positions = range(len(strides))
    entries = list(indexing.subscript_of(positions, positions, strides, masks))
    places = [at for at, entry in enumerate(entries) if entry is not None]
    ellipsis = entries.index(...)
    for axis, at in enumerate(places):
        if isinstance(entries[at], int):
            index, size = begin[entries[at]], x.shape[axis - len(places) * (at > ellipsis)]
            entries[at] = as_traced(index).astype(np.int64)
            any_wrong((entries[at] < -size) | (entries[at] >= size))
    return x[*entries]


def needs_bounds(count: int, masks: Attrs) -> bool:
    """Whether any of a StridedSlice's `count` entries is a range whose length its bounds decide."""
    whole = masks["begin_mask"] & masks["end_mask"]
    fixed = whole | masks["ellipsis_mask"] | masks["new_axis_mask"] | masks["shrink_axis_mask"]
    return bool(~fixed & (1 << count) - 1)


# The kernels for when these static inputs are traced, as a loop's counter is.
WITH_TRACED: dict[str, tuple[set[str], Rule]] = {
    "Slice": ({"begin"}, _slice),
    "StridedSlice": ({"begin", "end"}, _strided_slice),
}
