"""Learning rates that follow the global step.

In a graph each function returns the rate. With eager execution it returns a function that gives
the present rate, which optimisers take as well.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from pixgraph._src.api.arrays import as_number, cast, stack
from pixgraph._src.api.sizes import named
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def exponential_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """Multiply by `decay_rate` over every `decay_steps`: smoothly or, with `staircase`, at once."""

    def rate(first: Tensor, step: Tensor, period: Tensor) -> Tensor:
        periods = ops.floor(step / period) if staircase else step / period
        return first * as_number(decay_rate, first.dtype) ** periods

    return _decaying(rate, learning_rate, global_step, decay_steps, name or "ExponentialDecay")


def polynomial_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    end_learning_rate: TensorLike = 0.0001,
    power: TensorLike = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    """Fall to `end_learning_rate` as a power of the share of `decay_steps` that is still to come.

    With `cycle`, the end moves on by `decay_steps` each time that it is passed.
    """

    def rate(first: Tensor, step: Tensor, period: Tensor) -> Tensor:
        end = period * ops.maximum(ops.ceil(step / period), 1) if cycle else period
        last, to_come = as_number(end_learning_rate, first.dtype), 1 - ops.minimum(step, end) / end
        return (first - last) * to_come ** as_number(power, first.dtype) + last

    return _decaying(rate, learning_rate, global_step, decay_steps, name or "PolynomialDecay")


def cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    alpha: float = 0.0,
    name: str | None = None,
) -> Any:
    """Fall along half a cosine to `alpha` times the first rate, and stay there."""

    def rate(first: Tensor, step: Tensor, period: Tensor) -> Tensor:
        wave = 0.5 * (1 + ops.cos(math.pi * (ops.minimum(step, period) / period)))
        return first * ((1 - alpha) * wave + alpha)

    return _decaying(rate, learning_rate, global_step, decay_steps, name or "CosineDecay")


def piecewise_constant(
    x: TensorLike,
    boundaries: Sequence[TensorLike],
    values: Sequence[TensorLike],
    name: str | None = None,
) -> Any:
    """Take `values[n]`, where n of the rising `boundaries` are below the step `x`."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(
            f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, got {len(values)}."
        )

    def rate() -> Tensor:
        step = convert_to_tensor(x)
        passed = stack([as_number(boundary, step.dtype) for boundary in boundaries]) < step
        chosen = stack(list(values))[ops.sum(cast(passed, dtypes.int32), 0)]
        return named(chosen, name or "PiecewiseConstant")

    return rate if context.executing_eagerly() else rate()


def _decaying(
    formula: Callable[[Tensor, Tensor, Tensor], Tensor],
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    name: str,
) -> Any:
    def rate() -> Tensor:
        first = convert_to_tensor(learning_rate)
        step, period = (as_number(x, first.dtype) for x in (global_step, decay_steps))
        return named(formula(first, step, period), name)

    return rate if context.executing_eagerly() else rate()
