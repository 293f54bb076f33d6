"""Arithmetic whose op depends on the types or the ranks of its inputs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pixgraph._src.api.arrays import all_axes, cast
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor, unify
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


@bridged
def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Return `x + y`, which joins strings."""
    decider = x if isinstance(x, Tensor) else y
    if not isinstance(decider, Tensor):
        x, y = unify(x, y)
        decider = y
    return (ops.add if decider.dtype is dtypes.string else ops.add_v2)(x, y, name or "Add")


@bridged
def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Return `x / y`. Integers of up to 16 bits give float32, and wider ones float64."""
    operands: Any = unify(x, y)
    if (dtype := operands[0].dtype).is_integer:
        operands = [
            cast(v, dtypes.float32 if dtype.size <= 2 else dtypes.float64) for v in operands
        ]
    return ops.real_div(operands[0], operands[1], name or "truediv")


@bridged
def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Return `x == y`, element by element."""
    return ops.equal(x, y, name=name)


@bridged
def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Return `x != y`, element by element."""
    return ops.not_equal(x, y, name=name)


@bridged
def logical_xor(x: TensorLike, y: TensorLike, name: str = "LogicalXor") -> Tensor:
    """Return where exactly one of `x` and `y` holds."""
    return ops.logical_and(ops.logical_or(x, y), ops.logical_not(ops.logical_and(x, y)), name)


@bridged
def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Tensor:
    """Clip `t` to bounds that broadcast to its shape."""
    t = convert_to_tensor(t)
    clipped = ops.maximum(ops.minimum(t, clip_value_max), clip_value_min, name or "clip_by_value")
    t.shape.assert_is_compatible_with(clipped.shape)
    return clipped


@bridged
def clip_by_norm(
    t: TensorLike, clip_norm: TensorLike, axes: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """Scale `t` down, where its Euclidean norm along `axes` or over all is above `clip_norm`."""
    t = convert_to_tensor(t)
    squares = ops.sum(t * t, all_axes(t) if axes is None else axes, keep_dims=True)
    some = squares > 0  # The root's slope at 0 would make the gradient NaN.
    norm = ops.select_v2(some, ops.sqrt(ops.select_v2(some, squares, 1)), squares)
    clipped = ops.real_div(t * clip_norm, ops.maximum(norm, clip_norm), name or "clip_by_norm")
    t.shape.assert_is_compatible_with(clipped.shape)
    return clipped


@bridged
def global_norm(t_list: Iterable[TensorLike | None], name: str | None = None) -> Tensor:
    """Return the Euclidean norm of all the tensors' elements together. None counts for nothing."""
    halves = [ops.l2_loss(t) for t in t_list if t is not None]
    return ops.sqrt(ops.add_n(halves) * 2, name or "global_norm")


@bridged
def clip_by_global_norm(
    t_list: Iterable[TensorLike | None],
    clip_norm: TensorLike,
    use_norm: TensorLike | None = None,
    name: str | None = None,
) -> tuple[list[Tensor | None], Tensor]:
    """Scale all the tensors down alike, if their `global_norm` or `use_norm` is above `clip_norm`.

    Return them and that norm. If it is not finite, they are all NaN.
    """
    tensors = list(t_list)
    norm = global_norm(tensors) if use_norm is None else convert_to_tensor(use_norm)
    limit = convert_to_tensor(clip_norm, norm.dtype)
    scale = limit * ops.minimum(1 / norm, 1 / limit) + (norm - norm)
    return [None if t is None else ops.mul(t, scale, name) for t in tensors], norm


@bridged
def round(x: TensorLike, name: str | None = None) -> Tensor:
    """Round to the nearest whole number, and halves to the even one."""
    x = convert_to_tensor(x)
    return x if x.dtype.is_integer else ops.round(x, name)


@bridged
def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    *,
    name: str | None = None,
) -> Tensor:
    """Multiply matrices, which are in the last two axes. Any axes ahead of them broadcast."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("A matrix can be transposed or adjoint, but not both.")
    a, b = unify(a, b)
    flips = transpose_a or adjoint_a, transpose_b or adjoint_b
    conjugates = a.dtype.is_complex and (adjoint_a or adjoint_b)
    if a.ndim == b.ndim == 2 and not conjugates:
        return ops.mat_mul(a, b, *flips, name=name)
    if a.dtype.is_complex and (transpose_a or transpose_b):
        raise NotImplementedError("Transpose these complex matrices with pg.transpose first.")
    return ops.batch_mat_mul_v2(a, b, *flips, name=name or "MatMul")
