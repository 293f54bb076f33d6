"""Sizes, which are ints where they are known and tensors where not, and checks that take both."""

from __future__ import annotations

import itertools
import operator
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.api.arrays import cast
from pixgraph._src.core import dtypes, nest
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops

Size: TypeAlias = Any  # An int, or a scalar int32 tensor. Python's operators work on both.


def known_value(value: TensorLike) -> Any:
    """Return a value as an array, or None if it is not known until the graph runs."""
    if not isinstance(value, SymbolicTensor):
        return np.asarray(value)
    known = value._known.value
    return None if known is None or known.dtype.hasobject else known


def as_size(value: Any) -> Size:
    if not isinstance(value, Tensor):
        return operator.index(value)
    if not value.dtype.is_integer:
        raise TypeError(f"A size must be an integer, got a tensor of {value.dtype.name}.")
    return cast(value, dtypes.int32)


def sizes_of(x: Tensor, *axes: int) -> list[Size]:
    known = [None if x.ndim is None else x.shape.as_list()[axis] for axis in axes]
    if None not in known:
        return known
    shape = ops.shape(x)
    return [shape[axis] if size is None else size for axis, size in zip(axes, known, strict=True)]


def rank_of(x: Tensor) -> Size:
    return ops.rank(x) if x.ndim is None else x.ndim


def larger(a: Size, b: Size) -> Size:
    return ops.maximum(a, b) if isinstance(a, Tensor) or isinstance(b, Tensor) else max(a, b)


def smaller(a: Size, b: Size) -> Size:
    return ops.minimum(a, b) if isinstance(a, Tensor) or isinstance(b, Tensor) else min(a, b)


def equal(a: Size, b: Size) -> Any:
    return ops.equal(a, b) if isinstance(a, Tensor) or isinstance(b, Tensor) else a == b


def _shown(value: Any) -> Any:
    known = known_value(value)
    return None if known is None else known.tolist()


def require(x: Tensor, condition: Any, requirement: str, **got: Any) -> Tensor:
    """Return `x`, once `condition` holds. If that is not known yet, the graph checks it."""
    if condition is True:
        return x
    if not isinstance(condition, SymbolicTensor):
        if np.all(np.asarray(condition)):
            return x
        shown = ", ".join(f"{name} {nest.map_leaves(_shown, value)}" for name, value in got.items())
        raise ValueError(f"{requirement}, got {shown}.")
    holds = condition if condition.ndim == 0 else ops.all(ops.reshape(condition, [-1]), 0)
    data = [f"{requirement}, got", *itertools.chain(*got.items())]
    assertion: Any = ops.Assert(condition=holds, data=data, summarize=8)
    with assertion.graph.as_default():
        checked = ops.identity(x)
    checked.op.control_inputs.append(assertion)
    return checked


def with_rank(x: Tensor, name: str, least: int, most: int | None = None) -> Tensor:
    """Require a rank from `least` to `most`, or of `least` or more."""
    rank = rank_of(x)
    fits = rank >= least if most is None else (rank >= least) & (rank <= most)
    if fits is True:
        return x
    ranks = f"{least} or more" if most is None else " or ".join(map(str, range(least, most + 1)))
    shape = ops.shape(x) if x.ndim is None else x.shape.as_list()
    return require(x, fits, f"{name} must have rank {ranks}", shape=shape)


def with_last_size(x: Tensor, name: str, size: int) -> Tensor:
    x = with_rank(x, name, 1)
    (last,) = sizes_of(x, -1)
    return require(
        x, equal(last, size), f"The last axis of {name} must have size {size}", size=last
    )


def named(x: Tensor, name: str | None) -> Tensor:
    """Give the result of a function that is made of several ops the name that its caller chose."""
    return ops.identity(x, name) if name and isinstance(x, SymbolicTensor) else x
