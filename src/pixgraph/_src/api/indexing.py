"""Functions that pick parts of a tensor, and the subscript operator."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pixgraph._src.api.arrays import cast
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor, unify
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Take `x` where `condition` holds and `y` elsewhere or, without them, return its indices.

    >>> pg.where([True, False], [1, 2], 0).numpy().tolist(), pg.where([0, 7]).numpy().tolist()
    ([1, 0], [[1]])
    """
    if x is None and y is None:
        return ops.where(condition, name)
    if x is None or y is None:
        raise ValueError("Pass both x and y, or neither.")
    return ops.select_v2(condition, x, y, name)


@bridged
def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: TensorLike | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Take the slices at `indices` along `axis`, by default the first after the batch axes.

    Indices are always checked, whatever `validate_indices` says, as on TensorFlow's CPU kernel.
    """
    return ops.gather_v2(params, indices, batch_dims if axis is None else axis, batch_dims, name)


@bridged
def gather_nd(params: TensorLike, indices: TensorLike, *, name: str | None = None) -> Tensor:
    """Take the slices of `params` whose indices are along the last axis of `indices`."""
    return ops.gather_nd(params, indices, name=name)


@bridged
def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Return `tensor` with `updates` at the indices along the last axis of `indices`."""
    return ops.tensor_scatter_update(tensor, indices, updates, name=name)


@bridged
def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Add an axis of size `depth`, the last by default, with 1 at each index and 0 elsewhere.

    The dtype is that of the values that are given in place of those, or else float32.

    Examples
    --------
    >>> pg.one_hot([2, -1], 3).numpy().tolist()
    [[0.0, 0.0, 1.0], [0.0, 0.0, 0.0]]
    """
    given = [value for value in (on_value, off_value) if value is not None]
    kind = dtype or (unify(*given)[0].dtype if given else dtypes.float32)
    on, off = (
        cast(default, kind) if value is None else convert_to_tensor(value, kind)
        for value, default in ((on_value, 1), (off_value, 0))
    )
    return ops.one_hot(indices, depth, on, off, axis, name)


@bridged
def top_k(
    input: TensorLike,
    k: TensorLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> ops.TopKV2Output:
    """Return the `values` and `indices` of the `k` largest elements along the last axis."""
    return ops.top_kv2(input, k, sorted, index_type, name)


@bridged
def boolean_mask(
    tensor: TensorLike, mask: TensorLike, axis: int | None = None, name: str = "boolean_mask"
) -> Tensor:
    """Keep the slices where `mask` holds. Its axes, which start at `axis`, become one."""
    tensor, mask, first = convert_to_tensor(tensor), convert_to_tensor(mask), axis or 0
    if not mask.ndim:
        raise ValueError(f"mask must have a known rank of 1 or more, got shape {mask.shape}.")
    last = first + mask.ndim
    tensor.shape[first:last].assert_is_compatible_with(mask.shape)
    sizes = ops.shape(tensor)
    flat = ops.reshape(tensor, ops.concat_v2([sizes[:first], [ops.size(mask)], sizes[last:]], 0))
    return ops.gather_v2(flat, ops.where(ops.reshape(mask, [-1]))[:, 0], first, name=name)


def subscript(tensor: Tensor, key: Any) -> Tensor:
    """Index with ints, scalar tensors, slices, `...` and None, or with one boolean mask."""
    if isinstance(key, Tensor | np.ndarray) and dtypes.bool == key.dtype:
        return boolean_mask(tensor, key)
    masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    ranges = []
    for position, entry in enumerate(key if isinstance(key, tuple | list) else [key]):
        if isinstance(entry, slice):
            start, stop, step = entry.start, entry.stop, entry.step
            masks["begin"] |= (start is None) << position
            masks["end"] |= (stop is None) << position
            ranges.append((_index(start, 0), _index(stop, 0), _index(step, 1)))
        elif entry is None or entry is ...:
            masks["new_axis" if entry is None else "ellipsis"] |= 1 << position
            ranges.append((0, 0, 1))
        else:
            masks["shrink_axis"] |= 1 << position
            index = _index(entry, 0)
            ranges.append((index, index + 1, 1))
    begin, end, strides = (_vector([bounds[at] for bounds in ranges]) for at in range(3))
    flags = {f"{name}_mask": mask for name, mask in masks.items()}
    return ops.strided_slice(tensor, begin, end, strides, **flags, name="strided_slice")


def _index(entry: Any, default: int) -> Any:
    if entry is None:
        return default
    if isinstance(entry, SymbolicTensor) and entry.dtype.is_integer and not entry.ndim:
        return cast(entry, dtypes.int64)
    if not isinstance(entry, bool) and hasattr(entry, "__index__") and not np.ndim(entry):
        return operator.index(entry)
    raise TypeError(
        f"An index must be an int, a scalar integer tensor, a slice, ... or None; got {entry!r}. "
        "For several indices, use pg.gather."
    )


def _vector(items: list[Any]) -> Any:
    return items if any(isinstance(item, Tensor) for item in items) else np.array(items, np.int64)
