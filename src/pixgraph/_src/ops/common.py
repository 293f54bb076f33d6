"""Shape rules and arithmetic that several families of ops share."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, limits
from pixgraph._src.core.kernels import Array, namespace, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, with_attrs
from pixgraph._src.core.shapes import Dim, Dims, Shape, compatible, describe, merge

NUMBERS = "{floats, complexes, signed, unsigned}"
NUMBERS_OR_QUANTIZED = "{floats, complexes, signed, unsigned, quantized}"
INDEX = "{int32, int64}"


def unchanged(first: Operand, *_: Operand) -> Shape:
    return first.shape


def broadcast(*operands: Operand) -> Shape:
    return broadcast_shapes([operand.shape for operand in operands])


def broadcast_shapes(shapes: Sequence[Shape]) -> Shape:
    known = [shape for shape in shapes if shape is not None]
    result: list[Dim] = []
    for sizes in itertools.zip_longest(*map(reversed, known), fillvalue=1):
        stretched = set(sizes) - {1, None}
        if len(stretched) > 1:
            raise ValueError(f"cannot broadcast shapes {' and '.join(map(describe, known))}.")
        result.append(stretched.pop() if stretched else None if None in sizes else 1)
    return tuple(reversed(result)) if len(known) == len(shapes) else None


def common_shape(operands: Iterable[Operand]) -> Shape:
    """Return the one shape that all the operands must have."""
    shape: Shape = None
    for operand in operands:
        if not compatible(shape, operand.shape):
            raise operand.refuse(f"have shape {describe(shape)}, like the inputs before it")
        shape = merge(shape, operand.shape)
    return shape


def shape_of(definition: Op, *operands: Any, **attrs: Any) -> Any:
    """Apply the shape rule of another op."""
    assert definition.shape_rule is not None
    return with_attrs(definition.shape_rule, attrs)(*operands)


def as_sizes(sizes: Operand) -> Shape:
    """Return the shape that a vector of sizes stands for."""
    dims = sizes.vector()
    if dims is None:
        return None
    if any(size is not None and size < 0 for size in dims):
        raise ValueError(f"{sizes.name} must not be negative, got {dims}.")
    return tuple(dims)


def unknown_sizes(rank: int | None) -> Shape:
    return None if rank is None else (None,) * rank


def splice(dims: Dims, axis: int, *sizes: Dim, remove: int = 1) -> Dims:
    """Return `dims` with `sizes` in place of the dimension at `axis`."""
    return (*dims[:axis], *sizes, *dims[axis + remove :])


def along(x: Array, axis: int, key: int | slice) -> Array:
    return x[*[slice(None)] * (axis % x.ndim), key, ...]


@replaceable
def any_wrong(wrong: Array) -> bool:
    """Tell a check whether to refuse. A trace says no, and leaves the question for when it runs."""
    return bool(wrong.any())


@replaceable
def scatter(
    count: int, ids: Array, slices: Array, combine: str = "add", start: Any = 0, where: Array = None
) -> Array:
    """Combine `slices[i]` into slice `ids[i]` of `count` new ones, in order of i, if `where[i]`."""
    if where is not None and not where.all():
        ids, slices = ids[where], slices[where]
    inner = slices.shape[ids.ndim :]
    size = math.prod(inner)
    limits.check_array([count, *inner], slices.dtype)
    combined = np.full(count * size, start, slices.dtype)
    # NumPy is many times as fast on single elements as on slices.
    places = ids.reshape(-1, 1).astype(np.intp, copy=False) * size + np.arange(size)
    getattr(np, combine).at(combined, places.ravel(), slices.ravel())
    return combined.reshape(count, *inner)


def tally(ids: Array, count: int) -> Array:
    """Return how often each number below `count` is among `ids`, which has no others."""
    limits.check_array([count], np.int64)
    return np.bincount(ids, minlength=count)


def with_native(define: Callable[[Rule], Op], portable: Rule, native: Rule) -> Callable[[Rule], Op]:
    """Define an op whose two kernels differ only in a function that is their first argument."""

    def both(kernel: Rule) -> Op:
        first = functools.partial(kernel, portable)
        first.__doc__ = kernel.__doc__
        definition = define(first)
        definition.native(functools.partial(kernel, native))
        return definition

    return both


def widen_halves(x: Array) -> Array:
    """Return 16-bit floats as float32, so that a kernel's result is rounded only once."""
    is_half = x.dtype.itemsize == 2 and dtypes.of_numpy(x.dtype).is_floating
    return x.astype(namespace(x).float32) if is_half else x


def is_integer(x: Array) -> bool:
    return bool(x.dtype.kind in "iu")


def conjugate(x: Array) -> Array:
    return x.conj() if x.dtype.kind == "c" else x


def blank(shape: Sequence[int], dtype: Any) -> Array:
    """Return zeros, or empty strings."""
    limits.check_array(shape, dtype)
    return np.full(shape, b"", object) if dtype.hasobject else np.zeros(shape, dtype)


def divide_towards_zero(x: Array, y: Array) -> Array:
    return (x - namespace(x).fmod(x, y)) // y


def round_half_away(x: Array) -> Array:
    """Round as C does, where NumPy's `round` sends halves to the even neighbour."""
    xp = namespace(x)
    whole = xp.trunc(x)
    return xp.where(xp.abs(x - whole) >= 0.5, whole + xp.sign(x), whole)
