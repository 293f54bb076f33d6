"""TensorFlow 1's forms of the functions whose arguments or meaning changed in TensorFlow 2."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.api import arrays, indexing, reductions
from pixgraph._src.core import context, dispatch, dtypes, shapes
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.shapes import ShapeLike
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def either(**spellings: Any) -> Any:
    """Return the value of an argument that has a newer and an older name."""
    given = [value for value in spellings.values() if value is not None]
    if len(given) > 1:
        raise ValueError(f"Pass only one of {' and '.join(spellings)}.")
    return given[0] if given else None


def placeholder(dtype: DTypeLike, shape: ShapeLike = None, name: str | None = None) -> Tensor:
    """Return a tensor that is fed when the graph runs. None in `shape` stands for any size."""
    if context.executing_eagerly():
        raise RuntimeError(
            "A placeholder needs a graph. Call disable_v2_behavior(), or use Graph().as_default()."
        )
    return ops.placeholder(dtype, shape, name)


def constant(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike = None,
    name: str = "Const",
    verify_shape: bool = False,
) -> Tensor:
    """Return a constant. If `shape` needs more values than there are, the last is repeated."""
    array, dims = arrays.constant_array(value, dtype), shapes.as_shape(shape)
    if verify_shape and not shapes.compatible(dims, array.shape):
        raise TypeError(
            f"Expected a value of shape {shapes.describe(dims)}, got {list(array.shape)}."
        )
    if 1 < array.size < (count := shapes.count_elements(dims) or 0):
        array = np.pad(array.ravel(), (0, count - array.size), "edge")
    return arrays.constant(array, shape=dims, name=name)


def convert_to_tensor(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    preferred_dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
) -> Tensor:
    """As `pg.convert_to_tensor`, with TensorFlow 1's arguments."""
    hint = either(dtype_hint=dtype_hint, preferred_dtype=preferred_dtype)
    return dispatch.convert_to_tensor(value, dtype, hint, name)


@bridged
def zeros_like(
    tensor: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """As `pg.zeros_like`, with TensorFlow 1's arguments."""
    return arrays.zeros_like(tensor, dtype, name)


@bridged
def ones_like(
    tensor: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """As `pg.ones_like`, with TensorFlow 1's arguments."""
    return arrays.ones_like(tensor, dtype, name)


@bridged
def shape(input: TensorLike, name: str | None = None, out_type: DTypeLike | None = None) -> Tensor:
    """As `pg.shape`, with TensorFlow 1's arguments."""
    return ops.shape(input, out_type, name)


@bridged
def size(input: TensorLike, name: str | None = None, out_type: DTypeLike | None = None) -> Tensor:
    """As `pg.size`, with TensorFlow 1's arguments."""
    return ops.size(input, out_type, name)


@bridged
def expand_dims(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dim: TensorLike | None = None,
) -> Tensor:
    """As `pg.expand_dims`, with TensorFlow 1's arguments."""
    return ops.expand_dims(input, either(axis=axis, dim=dim), name)


@bridged
def squeeze(
    input: TensorLike,
    axis: int | Sequence[int] | None = None,
    name: str | None = None,
    squeeze_dims: Sequence[int] | None = None,
) -> Tensor:
    """As `pg.squeeze`, with TensorFlow 1's arguments."""
    return arrays.squeeze(input, either(axis=axis, squeeze_dims=squeeze_dims), name)


@bridged
def transpose(
    a: TensorLike, perm: TensorLike | None = None, name: str = "transpose", conjugate: bool = False
) -> Tensor:
    """As `pg.transpose`, with TensorFlow 1's arguments."""
    return arrays.transpose(a, perm, conjugate, name)


@bridged
def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    """As `pg.pad`, with TensorFlow 1's arguments."""
    return arrays.pad(tensor, paddings, mode, constant_values, name)


@bridged
def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Divide as Python 2 did: integers round down."""
    x, y = dispatch.unify(x, y)
    return (ops.floor_div if x.dtype.is_integer else ops.real_div)(x, y, name or "div")


@bridged
def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """As `pg.where`, but nothing broadcasts, and a vector `condition` picks whole rows."""
    if x is None or y is None:
        return indexing.where(condition, x, y, name)
    return ops.select(condition, x, y, name)


@bridged
def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: TensorLike | None = None,
    batch_dims: int = 0,
) -> Tensor:
    """As `pg.gather`, with TensorFlow 1's arguments."""
    return indexing.gather(params, indices, validate_indices, axis, batch_dims, name)


@bridged
def boolean_mask(
    tensor: TensorLike, mask: TensorLike, name: str = "boolean_mask", axis: int | None = None
) -> Tensor:
    """As `pg.boolean_mask`, with TensorFlow 1's arguments."""
    return indexing.boolean_mask(tensor, mask, axis, name)


def _reduction(newer: reductions.Reduction) -> Callable[..., Tensor]:
    @functools.wraps(newer, assigned=("__name__", "__qualname__", "__doc__"))
    def reduce(
        input_tensor: TensorLike,
        axis: TensorLike | None = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: TensorLike | None = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either(axis=axis, reduction_indices=reduction_indices)
        return newer(input_tensor, axis, either(keepdims=keepdims, keep_dims=keep_dims), name)

    del reduce.__wrapped__  # It would lend help() the newer signature.
    return reduce


reduce_sum = _reduction(reductions.reduce_sum)
reduce_mean = _reduction(reductions.reduce_mean)
reduce_prod = _reduction(reductions.reduce_prod)
reduce_max = _reduction(reductions.reduce_max)
reduce_min = _reduction(reductions.reduce_min)
reduce_all = _reduction(reductions.reduce_all)
reduce_any = _reduction(reductions.reduce_any)


@bridged
def argmax(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dimension: TensorLike | None = None,
    output_type: DTypeLike = dtypes.int64,
) -> Tensor:
    """As `pg.argmax`, with TensorFlow 1's arguments."""
    return reductions.argmax(input, either(axis=axis, dimension=dimension), output_type, name)


@bridged
def argmin(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dimension: TensorLike | None = None,
    output_type: DTypeLike = dtypes.int64,
) -> Tensor:
    """As `pg.argmin`, with TensorFlow 1's arguments."""
    return reductions.argmin(input, either(axis=axis, dimension=dimension), output_type, name)
