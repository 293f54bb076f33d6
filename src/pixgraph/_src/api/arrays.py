"""Functions that make tensors, and that change their shape or type."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import context, dtypes, shapes
from pixgraph._src.core.conversion import holds_tensors
from pixgraph._src.core.dispatch import convert_to_tensor, to_operand
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.shapes import ShapeLike
from pixgraph._src.core.tensor import EagerTensor, Readable, Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def is_tensor(x: object) -> bool:
    """Tell whether `x` is a tensor or a variable."""
    return isinstance(x, Tensor | Readable)


def constant(
    value: TensorLike, dtype: DTypeLike | None = None, shape: ShapeLike = None, name: str = "Const"
) -> Tensor:
    """Return a tensor that holds a copy of `value`, reshaped or, if a scalar, filled to `shape`.

    >>> pg.constant([1, 2, 3, 4], pg.uint8, shape=[2, 2]).numpy().tolist()
    [[1, 2], [3, 4]]
    """
    if isinstance(value, EagerTensor) and context.thread.tapes and shape is None:
        return ops.identity(convert_to_tensor(value, dtype), name)
    array = constant_array(value, dtype)
    if (dims := shapes.as_shape(shape)) is not None:
        if array.size not in (1, shapes.count_elements(dims)) or None in dims:
            raise TypeError(
                f"Cannot make a constant of shape {list(dims)} from {array.size} values."
            )
        sizes: Any = dims
        array = (
            np.broadcast_to(array.reshape(()), sizes) if array.size == 1 else array.reshape(sizes)
        )
    if not context.executing_eagerly():
        return convert_to_tensor(array, name=name)
    array = array.copy()
    array.flags.writeable = False
    return EagerTensor(array)


def constant_array(value: TensorLike, dtype: DTypeLike | None) -> Any:
    """Convert a concrete value to an array, even while a graph is being built."""
    return np.asarray(to_operand(value, dtype))


@bridged
def zeros(shape: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """Return a tensor of this shape that is all zeros, or empty strings."""
    zero = b"" if dtypes.string == dtype else False
    return ops.fill(
        shape_tensor(shape), constant_array(zero, dtypes.as_dtype(dtype)), name or "zeros"
    )


@bridged
def ones(shape: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """Return a tensor of this shape that is all ones."""
    return ops.fill(
        shape_tensor(shape), constant_array(True, dtypes.as_dtype(dtype)), name or "ones"
    )


def shape_tensor(sizes: TensorLike) -> Tensor:
    """The shape of a scalar is an empty list, which would else become floats."""
    return convert_to_tensor(sizes, dtype_hint=dtypes.int32)


@bridged
def zeros_like(
    input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Return zeros in the shape of `input` and, by default, in its dtype."""
    name = name or "zeros_like"
    return ops.zeros_like(input, name) if dtype is None else zeros(ops.shape(input), dtype, name)


@bridged
def ones_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Return ones in the shape of `input` and, by default, in its dtype."""
    name = name or "ones_like"
    return ops.ones_like(input, name) if dtype is None else ones(ops.shape(input), dtype, name)


@bridged
def range(
    start: TensorLike,
    limit: TensorLike | None = None,
    delta: TensorLike = 1,
    dtype: DTypeLike | None = None,
    name: str = "range",
) -> Tensor:
    """Count as Python's `range` does, in `dtype` or else in the widest type of the arguments."""
    if limit is None:
        start, limit = 0, start
    bounds = [convert_to_tensor(bound, dtype_hint=dtype) for bound in (start, limit, delta)]
    if dtype is None:
        dtype = max((bound.dtype for bound in bounds), key=lambda t: (t.is_floating, t.size))
    start, limit, delta = (cast(bound, dtype) for bound in bounds)
    return ops.range(start, limit, delta, name)


@bridged
def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Convert to `dtype`. Floats go towards zero to become integers, and integers wrap around."""
    x = convert_to_tensor(x)
    return x if x.dtype is dtypes.as_dtype(dtype) else ops.cast(x, dtype, name=name)


def as_number(x: TensorLike, dtype: dtypes.DType) -> Tensor:
    """As `cast`, but a Python float reaches float64 without being rounded to float32 first."""
    return cast(convert_to_tensor(x, dtype_hint=dtype), dtype)


@bridged
def saturate_cast(value: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Convert to `dtype`, after clipping to the values that it can hold."""
    x, to = convert_to_tensor(value), dtypes.as_dtype(dtype)
    low, high = (_nearest_within(x.dtype, limit) for limit in (to.min, to.max))
    return cast(ops.clip_by_value(x, low, high), to, name)


def _nearest_within(dtype: dtypes.DType, limit: Any) -> Any:
    """Return the value of `dtype` that is nearest to `limit`, and no further from zero."""

    def exact(number: Any) -> float:
        return number if isinstance(number, int) else float(number)

    bound = min(max(exact(limit), exact(dtype.min)), exact(dtype.max))
    held = dtype.as_numpy_dtype(bound if dtype.is_integer else float(bound))
    overshoots = dtype.is_floating and abs(float(held)) > abs(bound)
    return np.nextafter(held, dtype.as_numpy_dtype(0)) if overshoots else held


@bridged
def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Add `paddings[i]`, [before, after], elements to each axis i.

    `mode` is "CONSTANT", "REFLECT" (cb|abc|ba) or "SYMMETRIC" (ba|abc|cb), in either case.
    """
    if mode.upper() in ("REFLECT", "SYMMETRIC"):
        return ops.mirror_pad(tensor, paddings, mode.upper(), name)
    if mode.upper() != "CONSTANT":
        raise ValueError(f"The padding must be CONSTANT, REFLECT or SYMMETRIC, got {mode!r}.")
    if isinstance(constant_values, int | float) and constant_values == 0:
        return ops.pad(tensor, paddings, name)
    return ops.pad_v2(convert_to_tensor(tensor), paddings, constant_values, name)


@bridged
def transpose(
    a: TensorLike, perm: TensorLike | None = None, conjugate: bool = False, name: str = "transpose"
) -> Tensor:
    """Reorder the axes by `perm`, or reverse their order."""
    a = convert_to_tensor(a)
    if conjugate and a.dtype.is_complex:
        raise NotImplementedError("pixgraph cannot conjugate as it transposes.")
    return ops.transpose(a, all_axes(a)[::-1] if perm is None else perm, name)


def all_axes(x: Tensor) -> Tensor | np.ndarray[Any, Any]:
    return ops.range(0, ops.rank(x), 1) if x.ndim is None else np.arange(x.ndim, dtype=np.int32)


@bridged
def squeeze(
    input: TensorLike, axis: int | Sequence[int] | None = None, name: str | None = None
) -> Tensor:
    """Remove the given axes, which must have size 1, or else all axes of size 1."""
    return ops.squeeze(input, None if axis is None else np.ravel(axis).tolist(), name)


@bridged
def stack(values: Sequence[TensorLike], axis: int = 0, name: str = "stack") -> Tensor:
    """Join tensors of one shape along a new axis."""
    if axis == 0 and not holds_tensors(values):
        return convert_to_tensor(values, name=name)
    return ops.pack(values, axis, name)


@bridged
def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str = "unstack"
) -> list[Tensor]:
    """Return the slices along an axis. `num` is needed only if their number is not known."""
    value = convert_to_tensor(value)
    dims = shapes.as_shape(value.shape)
    if num is None and dims is not None and -len(dims) <= axis < len(dims):
        num = dims[axis]
    if num is None:
        raise ValueError(f"Cannot tell the size of axis {axis} from shape {value.shape}. Pass num.")
    return ops.unpack(value, num, axis, name)


@bridged
def concat(values: Sequence[TensorLike] | Tensor, axis: TensorLike, name: str = "concat") -> Tensor:
    """Join tensors along an axis that they have.

    >>> pg.concat([[[1, 2]], [[3, 4]]], axis=1).numpy().tolist()
    [[1, 2, 3, 4]]
    """
    parts: Sequence[Any] = values if isinstance(values, list | tuple) else [values]
    return ops.identity(parts[0], name) if len(parts) == 1 else ops.concat_v2(parts, axis, name)


@bridged
def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str = "split",
) -> list[Tensor]:
    """Cut a tensor into a number of equal parts, or into parts of the given sizes."""
    if isinstance(num_or_size_splits, numbers.Integral | shapes.Dimension):
        return ops.split(axis, value, int(num_or_size_splits), name)
    sizes = convert_to_tensor(num_or_size_splits)
    num = sizes.shape.with_rank(1).as_list()[0] if num is None else num
    if num is None:
        raise ValueError("Cannot tell how many sizes there are. Pass num.")
    return ops.split_v(value, sizes, axis, num, name)
