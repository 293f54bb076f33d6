"""Between a tensor and a sequence of elements, as TensorArrays and TensorLists both go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, limits, shapes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import Shape, describe


def places(count: int) -> range:
    """Return the indices of a whole container, whose size cost nothing until now."""
    limits.check_list(count)
    return range(count)


def check_stack(count: int, shape: Shape, dtype: DType) -> None:
    """Refuse a stack ahead of making the zeros for its elements, if their shape is known."""
    if (size := shapes.count_elements(shape)) is not None:
        limits.check_array([count, size], dtypes.to_numpy(dtype))


def fit(shape: Shape, element: Array, dtype: DType) -> Shape:
    """Return an element's shape, if it has the dtype and the partial shape of its container."""
    if element.dtype != dtypes.to_numpy(dtype):
        got = dtypes.of_numpy(element.dtype).name
        raise ValueError(f"an element must be {dtype.name}, got {got}.")
    found: Shape = element.shape
    if shape != found and not shapes.compatible(shape, found):
        raise ValueError(f"an element must have shape {describe(shape)}, got {describe(found)}.")
    return found


def zeros(shape: Shape, dtype: DType) -> Array:
    """Return what stands for elements that were never set."""
    if shapes.count_elements(shape) is None:
        raise ValueError(
            f"there is no element to take the shape from, and {describe(shape)} is only partial."
        )
    sizes: Any = shape
    limits.check_array(sizes, dtypes.to_numpy(dtype))
    zero = np.full((), b"" if dtype is dtypes.string else 0, dtypes.to_numpy(dtype))
    return np.broadcast_to(zero, sizes)  # Many of these may be made before their sum is checked.


def rows_of(value: Array, count: int | None = None) -> list[Array]:
    if not value.ndim or count not in (None, len(value)):
        rows = "rows" if count is None else f"{count} rows"
        raise ValueError(f"the value must have {rows}, got shape {list(value.shape)}.")
    return [value[at, ...] for at in range(len(value))]


def pieces(value: Array, lengths: Array) -> list[Array]:
    if lengths.ndim != 1 or value.shape[:1] != (lengths.sum(),) or (lengths < 0).any():
        raise ValueError(f"cannot split shape {list(value.shape)} by lengths {lengths.tolist()}.")
    return np.split(value, np.cumsum(lengths))[:-1]


def stacked(elements: Sequence[Array], shape: Shape, dtype: DType) -> Array:
    if not elements:
        return zeros(None if shape is None else (0, *shape), dtype)
    if other := next((x.shape for x in elements if x.shape != elements[0].shape), None):
        raise ValueError(f"cannot stack shapes {list(elements[0].shape)} and {list(other)}.")
    check_stack(len(elements), elements[0].shape, dtype)
    return np.stack(elements)


def concatenated(elements: Sequence[Array], inner: Shape, dtype: DType) -> tuple[Array, Array]:
    """Return the elements joined along their first axis, and their lengths."""
    if not elements:
        return stacked([], inner, dtype), []
    limits.check_bytes(sum(element.nbytes for element in elements))
    return np.concat(elements), [len(element) for element in elements]
