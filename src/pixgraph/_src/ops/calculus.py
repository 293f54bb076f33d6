"""What the gradients of several families share. All of it works on tensors, and is made of ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.registry import Op, Rule, ops
from pixgraph._src.core.tensor import Tensor


def cast(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype is dtype else ops.Cast(x, DstT=dtype)


def widened(x: Tensor) -> Tensor:
    """Return float32 or float64, so that a gradient in 16 bits is rounded only once."""
    return x if x.dtype is dtypes.float64 else cast(x, dtypes.float32)


def only_where(condition: Tensor, g: Tensor) -> Tensor:
    return ops.SelectV2(condition, g, 0)


def reshaped_like(g: Tensor, x: Tensor) -> Tensor:
    return ops.Reshape(g, ops.Shape(x))


def sum_of_all(g: Tensor) -> Tensor:
    return ops.Sum(ops.Reshape(g, [-1]), 0)


def unbroadcast(g: Tensor, x: Tensor) -> Tensor:
    """Sum `g` over the axes along which `x` was stretched."""
    if x.shape.is_fully_defined() and g.shape == x.shape:
        return g
    axes, _ = ops.BroadcastGradientArgs(ops.Shape(x), ops.Shape(g))
    return reshaped_like(ops.Sum(g, axes), x)


def sum_over_copies(g: Tensor, x: Tensor, copy: Callable[[Tensor], Tensor]) -> Tensor:
    """Return the gradient of a function that only copies elements of `x`, or writes zeros.

    Applied to the numbers of those elements, it tells where each part of `g` belongs.
    """
    count = ops.Size(x, out_type=dtypes.int64)
    origins = copy(reshaped_like(ops.Range(1, count + 1, 1), x)) - 1
    return reshaped_like(ops.UnsortedSegmentSum(g, origins, count), x)


def unary_gradient(of: Op, slope: Rule) -> None:
    """Define it by a function of the upstream gradient g, the input x and the output y."""
    of.gradient("x")(lambda g, x, *, result: slope(g, x, result))


def binary_gradient(of: Op, *slopes: Rule, inputs: Sequence[str] = "xy") -> None:
    """Define it by a function for each input, of g, both inputs and the output z."""

    def rule(position: int) -> Rule:
        return lambda g, *xy, result: unbroadcast(slopes[position](g, *xy, result), xy[position])

    for position, name in enumerate(inputs):
        of.gradient(name)(rule(position))
