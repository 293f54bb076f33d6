"""Arithmetic, logic and ranking that the backend has no use for."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import nodes, tensors
from pixgraph._src.backends.onnx.nodes import INT64
from pixgraph._src.backends.onnx.sizes import Size, larger
from pixgraph._src.backends.onnx.values import UnsupportedError, Value, elementwise
from pixgraph._src.converting.onnx import arrays as xp
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.rules.table import RULES, by_backend, converts
from pixgraph._src.core.dtypes import DType
from pixgraph._src.ops.common import is_integer

_MOST_TERMS = 1 << 14

for _name in ("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Sinh", "Tan"):
    RULES[_name] = functools.partial(lambda kind, x: x.map(kind), _name)

RULES |= {
    "Cos": xp.cos,
    "Sin": xp.sin,
    "Rint": xp.rint,
    "Round": lambda x: x if is_integer(x) else xp.rint(x),
    "Sign": lambda x: xp.where(x == x, xp.sign(x), x),
    "LogicalAnd": operator.and_,
    "LogicalOr": operator.or_,
    "LogicalNot": operator.invert,
    "IsNan": lambda x: x != x,
    "IsInf": lambda x: xp.abs(x) == np.inf,
    "IsFinite": lambda x: xp.abs(x) < np.inf,
    "DivNoNan": lambda x, y: xp.where(y == 0, 0, x / y),
    "MulNoNan": lambda x, y: xp.where(y == 0, 0, x * y),
    "SelectV2": xp.where,
    "Select": lambda rows, x, y: xp.where(rows[(..., *[None] * (x.ndim - rows.ndim))], x, y),
}


@converts("Equal")
def _equal(x: Traced, y: Traced, *, shapes: Any) -> Any:
    """Tensors that do not broadcast may be allowed, and are then simply not equal."""
    return xp.asarray(False) if shapes == [()] and x.ndim + y.ndim else x == y


RULES["NotEqual"] = lambda x, y, *, shapes: ~_equal(x, y, shapes=shapes)


@converts("Einsum")
def _(operands: list[Traced], *, equation: str, shapes: Any) -> Any:
    given, result = equation.replace("...", ".").split("->")
    spans = {
        x.ndim - len(own) for x, own in zip(operands, given.split(","), strict=True) if "." in own
    }
    if len(spans) > 1 or len(set(result)) < len(result):
        raise UnsupportedError("ONNX does not take its equation")
    return by_backend("Einsum", [operands], {"equation": equation}, shapes=shapes)


@converts("Log1p")
def _(x: Traced) -> Traced:
    """The quotient takes out the error of rounding `1 + x`."""
    rounded = 1 + x
    return xp.where((rounded == 1) | (x == np.inf), x, rounded.map("Log") * (x / (rounded - 1)))


@converts("FloorMod")
def _(x: Traced, y: Traced) -> Traced:
    if is_integer(x):
        return xp.remainder(x, y)
    rest = xp.fmod(x, y)
    return xp.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _truncated_quotient(x: Traced, y: Traced) -> Traced:
    return Traced(elementwise("Div", x.value, y.value))


@converts("FloorDiv")
def _(x: Traced, y: Traced) -> Any:
    if not is_integer(x):
        return xp.floor(x / y)
    quotient = _truncated_quotient(x, y)
    return quotient - ((quotient * y != x) & ((x < 0) != (y < 0))).astype(x.dtype)


def _total(name: str, x: Traced, axes: Any, *, keep_dims: bool) -> Any:
    """A photo is summed an axis at a time, as one sum in float32 drifts over millions of pixels."""
    own = {axis % x.ndim for axis in np.ravel(axes).tolist()}
    count = math.prod(x.shape[axis] for axis in own)
    if name == "Mean" and is_integer(x):
        total = by_backend("Sum", (x.astype(INT64), axes), {"keep_dims": keep_dims})
        return _truncated_quotient(total, xp.asarray(larger(count, 1), INT64))
    is_from_a_layer = x.value.order != tuple(range(x.ndim))
    if not is_from_a_layer and (isinstance(count, Size) or count > _MOST_TERMS):
        for axis in sorted(own)[:-1]:
            x = by_backend(name, (x, axis), {"keep_dims": True})
    return by_backend(name, (x, axes), {"keep_dims": keep_dims})


RULES |= {name: functools.partial(_total, name) for name in ("Mean", "Sum")}


@converts("Prod")
def _(x: Traced, axes: Any, *, keep_dims: bool) -> Traced:
    return Traced(tensors.reduction("Prod", x.value, axes, keep_dims=keep_dims))


@converts("Any")
def _any(x: Traced, axes: Any, *, keep_dims: bool) -> Traced:
    counts = tensors.reduction("Sum", x.astype(INT64).value, axes, keep_dims=keep_dims)
    return Traced(counts) > 0


@converts("All")
def _(x: Traced, axes: Any, *, keep_dims: bool) -> Traced:
    return ~_any(~x, axes, keep_dims=keep_dims)


@converts("Cumsum")
def _(x: Traced, axis: int, *, exclusive: bool, reverse: bool) -> Traced:
    flags = {"exclusive": int(exclusive), "reverse": int(reverse)}
    return xp.apply("CumSum", x, xp.asarray(axis, INT64), shape=x.shape, dtype=None, **flags)


def _extreme(kind: str, x: Traced, axis: Any) -> Traced:
    at, order = np.ravel(axis)[0] % x.ndim, x.value.order
    node = (x.astype(np.int32) if x.dtype == bool else x).value.held(order)
    shape = [1 if own == at else x.shape[own] for own in order]
    found = nodes.Node(kind, (node,), tuple(shape), {"axis": order.index(at)}, INT64)
    return Traced(Value.of(found, order)).reshape(*x.shape[:at], *x.shape[at + 1 :])


RULES |= {name: functools.partial(_extreme, name) for name in ("ArgMax", "ArgMin")}


@converts("TopKV2")
def _largest(x: Traced, k: Any) -> tuple[Traced, Traced]:
    shape = *x.shape[:-1], k
    places = xp.apply("TopK", x, xp.asarray([k], INT64), shape=shape, dtype=INT64)
    return xp.apply("GatherElements", x, places, shape=shape, axis=-1), places


RULES["TopK"] = lambda x, *, k: _largest(x, k)


@converts("RandomUniform")
def _(shape: list[Any], *, dtype: DType) -> Traced:
    """As TensorFlow's, these have 23 bits, so that 1 plus any of them is less than 2."""
    if dtype.as_numpy_dtype != np.float32:
        raise UnsupportedError("it draws other numbers than float32")
    drawn = xp.broadcast_to(xp.asarray(0, xp.float32), shape).map("RandomUniformLike")
    return xp.minimum(xp.floor(drawn * 2**23), 2**23 - 1) / 2**23
