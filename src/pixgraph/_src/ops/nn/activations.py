"""Activations, each with the op that is its gradient, and the bias that comes before them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Rule, op, ops, with_attrs
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import only_where
from pixgraph._src.ops.common import (
    NUMBERS_OR_QUANTIZED,
    common_shape,
    splice,
    unchanged,
    widen_halves,
)
from pixgraph._src.ops.nn.windows import FORMAT_2D, unwrapped

_FLOATS, _REAL = "T: {floats}", "T: {floats, signed, unsigned}"
_SELU_SCALE, _SELU_FLOOR = 1.0507009873554805, 1.7580993408473768


def _activation(
    name: str,
    summary: str,
    function: Rule,
    backward: Rule,
    curvature: Rule | None = None,
    *,
    specs: Sequence[str] = (_FLOATS,),
    reads: str = "features",
) -> None:
    """Define an activation and its Grad op, which `reads` either its input or its output.

    Both kernels get the array namespace first. `curvature` gives the derivative of the slope for
    what is read, out of ops, and is None where the slope is constant in pieces.
    """

    def kernel(rule: Rule) -> Rule:
        def run(*arrays: Array, **attrs: Any) -> Array:
            wide = [widen_halves(unwrapped(x)) for x in arrays]
            return with_attrs(rule, attrs)(namespace(wide[0]), *wide)

        return run

    forward = op(
        name,
        ["features: T"],
        ["activations: T"],
        specs,
        shape=unchanged,
        summary=summary,
        self_checking=True,
    )(kernel(function))
    grad = op(
        f"{name}Grad",
        ["gradients: T", f"{reads}: T"],
        ["backprops: T"],
        [spec.replace(", qint8", "") for spec in specs],
        shape=lambda *operands: common_shape(operands),
        summary=f"Return the gradient of {name}.",
    )(kernel(backward))

    @forward.gradient("features")
    def _(g: Tensor, x: Tensor, *, result: Tensor, **attrs: Any) -> Tensor:
        return grad(g, x if reads == "features" else result, **attrs)

    grad.gradient("gradients")(lambda g, _, x, **attrs: grad(g, x, **attrs))
    if curvature:
        grad.gradient(reads)(lambda g, upstream, x: curvature(g * upstream, x))
    else:
        grad.flat_in(reads)


def _elu_below_zero(xp: Any, x: Array) -> Array:
    return xp.exp(xp.minimum(x, 0)) - 1  # TensorFlow does without expm1, which is far slower.


_activation(
    "Relu",
    "Return `max(features, 0)`.",
    lambda xp, x: xp.maximum(x, 0),
    lambda xp, g, x: g * (x > 0),
    specs=["T: {floats, signed, unsigned, qint8}"],
)
_activation(
    "Relu6",
    "Return `features`, clipped to [0, 6].",
    lambda xp, x: xp.clip(x, 0, 6),
    lambda xp, g, x: g * ((x > 0) & (x < 6)),
    specs=[_REAL],
)
_activation(
    "LeakyRelu",
    "Return `features`, times `alpha` where it is negative.",
    # `where` is many times as slow as `maximum` on mixed signs.
    lambda xp, x, *, alpha: (
        xp.maximum(x, x * alpha) if 0 < alpha <= 1 else xp.where(x > 0, x, x * alpha)
    ),
    lambda xp, g, x, *, alpha: xp.where(x > 0, g, g * alpha),
    specs=["alpha: float = 0.2", f"{_FLOATS} = DT_FLOAT"],
)
_activation(
    "Elu",
    "Return `features`, or `exp(features) - 1` where it is negative.",
    lambda xp, x: xp.maximum(x, 0) + _elu_below_zero(xp, x),
    lambda xp, g, y: xp.where(y < 0, g * (y + 1), g),
    lambda g, y: only_where(y < 0, g),
    reads="outputs",
)
_activation(
    "Selu",
    "Return an Elu that is scaled on each side of 0, to keep a mean of 0 and a variance of 1.",
    lambda xp, x: _SELU_SCALE * xp.maximum(x, 0) + _SELU_FLOOR * _elu_below_zero(xp, x),
    lambda xp, g, y: g * xp.where(y >= 0, _SELU_SCALE, y + _SELU_FLOOR),
    lambda g, y: only_where(y < 0, g),
    reads="outputs",
)
_activation(
    "Softplus",
    "Return `log(exp(features) + 1)`.",
    lambda xp, x: xp.maximum(x, 0) + xp.log1p(xp.exp(-abs(x))),
    lambda xp, g, x: g / (1 + xp.exp(-x)),
    lambda g, x: g * ops.Sigmoid(x) * ops.Sigmoid(-x),
)
_activation(
    "Softsign",
    "Return `features / (abs(features) + 1)`.",
    lambda xp, x: x / (abs(x) + 1),
    lambda xp, g, x: g / (abs(x) + 1) ** 2,
    lambda g, x: -2 * g * ops.Sign(x) / (abs(x) + 1) ** 3,
)


def _channel_axis(data_format: str) -> int:
    return 1 if data_format == "NCHW" else -1


_BIAS_ATTRS = [f"T: {NUMBERS_OR_QUANTIZED}", FORMAT_2D]


@op("BiasAdd", ["value: T", "bias: T"], ["output: T"], _BIAS_ATTRS)
def BiasAdd(x: Array, bias: Array, *, data_format: str = "NHWC") -> Array:
    """Add a vector along the channels: the last axis, or for NCHW the second, at any rank."""
    trailing = range(1, x.ndim - 1) if data_format == "NCHW" else ()
    return unwrapped(x) + unwrapped(bias).reshape(len(bias), *(1 for _ in trailing))


@BiasAdd.shape
def _(x: Operand, bias: Operand, *, data_format: str = "NHWC") -> Shape:
    dims = x.with_rank_at_least(2)
    if dims is None:
        bias.with_rank(1)
        return None
    axis = x.axis(_channel_axis(data_format))
    return splice(dims, axis, *bias.with_shape(dims[axis]))


@op("BiasAddGrad", ["out_backprop: T"], ["output: T"], _BIAS_ATTRS)
def BiasAddGrad(g: Array, *, data_format: str) -> Array:
    """Return the gradient of BiasAdd for its bias: the sum over all axes but the channels."""
    g = np.moveaxis(widen_halves(unwrapped(g)), _channel_axis(data_format), -1)
    return g.sum(tuple(range(g.ndim - 1)), np.float64 if g.dtype.kind == "f" else g.dtype)


@BiasAddGrad.shape
def _(g: Operand, *, data_format: str) -> Shape:
    dims = g.with_rank_at_least(2)
    return (dims[_channel_axis(data_format)] if dims else None,)


BiasAdd.gradient("value")(lambda g, x, bias: g)
BiasAdd.gradient("bias")(lambda g, x, bias, **attrs: BiasAddGrad(g, **attrs))
BiasAddGrad.gradient("out_backprop")(lambda g, x, **attrs: BiasAdd(ops.ZerosLike(x), g, **attrs))
BiasAdd.alias("BiasAddV1", attrs=_BIAS_ATTRS[:1], summary="Add a vector along the last axis.")
