"""Functions that combine elements along axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from pixgraph._src.api.arrays import all_axes, cast, zeros
from pixgraph._src.api.sizes import named
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


class Reduction(Protocol):
    def __call__(
        self,
        input_tensor: TensorLike,
        axis: TensorLike | None = None,
        keepdims: bool = False,
        name: str | None = None,
    ) -> Tensor: ...


def _reduction(op: Callable[..., Tensor], what: str) -> Reduction:
    def reduce(
        input_tensor: TensorLike,
        axis: TensorLike | None = None,
        keepdims: bool = False,
        name: str | None = None,
    ) -> Tensor:
        if axis is not None:
            return op(input_tensor, axis, bool(keepdims), name)
        x = convert_to_tensor(input_tensor)
        result = op(x, all_axes(x), bool(keepdims), name)
        if x.ndim is None and not keepdims:
            result.set_shape(())
        return result

    reduce.__name__ = reduce.__qualname__ = f"reduce_{op.__name__}"
    reduce.__doc__ = f"Return {what}, along `axis` (one or several) or over all the elements."
    return bridged(reduce)


reduce_sum = _reduction(ops.sum, "the sum")
reduce_mean = _reduction(ops.mean, "the mean, in the input's dtype")
reduce_prod = _reduction(ops.prod, "the product")
reduce_max = _reduction(ops.max, "the largest value")
reduce_min = _reduction(ops.min, "the smallest value")
reduce_all = _reduction(ops.all, "whether all are true")
reduce_any = _reduction(ops.any, "whether any is true")


@bridged
def reduce_variance(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return the mean squared distance from the mean, along `axis` or over all the elements."""
    x = convert_to_tensor(input_tensor)
    if not x.dtype.is_floating:
        raise TypeError(f"A variance needs floats, got {x.dtype.name}.")
    return reduce_mean(ops.square(x - reduce_mean(x, axis, keepdims=True)), axis, keepdims, name)


@bridged
def reduce_std(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return the square root of `reduce_variance`."""
    return ops.sqrt(reduce_variance(input_tensor, axis, keepdims), name)


@bridged
def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return `log(sum(exp(x)))`, along `axis` or over all the elements, without overflow.

    >>> float(pg.math.reduce_logsumexp([1000.0, 0.0]))
    1000.0
    """
    x = convert_to_tensor(input_tensor)
    largest = ops.stop_gradient(reduce_max(x, axis, keepdims=True))
    shift = ops.select_v2(ops.is_finite(largest), largest, 0)  # inf - inf would be NaN.
    logs = ops.log(reduce_sum(ops.exp(x - shift), axis, keepdims))
    return ops.add_v2(logs, shift if keepdims else ops.reshape(shift, ops.shape(logs)), name)


@bridged
def count_nonzero(
    input: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Count what is not 0, False or an empty string, along `axis` or over all the elements."""
    x = convert_to_tensor(input)
    counted = cast(ops.not_equal(x, zeros([], x.dtype)), dtypes.int64)
    return named(cast(reduce_sum(counted, axis, bool(keepdims)), dtype), name)


@bridged
def argmax(
    input: TensorLike,
    axis: TensorLike | None = None,
    output_type: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Return the first index of the largest value along `axis`, which is 0 by default."""
    return ops.arg_max(input, 0 if axis is None else axis, output_type, name)


@bridged
def argmin(
    input: TensorLike,
    axis: TensorLike | None = None,
    output_type: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Return the first index of the smallest value along `axis`, which is 0 by default."""
    return ops.arg_min(input, 0 if axis is None else axis, output_type, name)


@bridged
def cumsum(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return running sums along `axis`. `exclusive` leaves out each element itself."""
    return ops.cumsum(x, axis, exclusive, reverse, name)


@bridged
def cumprod(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return running products along `axis`. `exclusive` leaves out each element itself."""
    return ops.cumprod(x, axis, exclusive, reverse, name)
