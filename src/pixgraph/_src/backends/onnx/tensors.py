"""The ops that lie between layers: arithmetic, reductions, and those that move elements."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.lowering import RULES, lowers
from pixgraph._src.backends.onnx.nodes import Sizes, integers
from pixgraph._src.backends.onnx.values import (
    UnsupportedError,
    Value,
    as_value,
    common_order,
    elementwise,
)
from pixgraph._src.core.dtypes import DType
from pixgraph._src.ops.indexing import subscript_of
from pixgraph._src.proto.onnx_pb2 import TensorProto

_BEFORE_THE_START = -(2**63)

_SAME_NAME = ("Abs", "Ceil", "Erf", "Exp", "Floor", "Log", "Neg", "Reciprocal", "Sqrt", "Tanh")
for _name in (*_SAME_NAME, "Elu", "Relu", "Selu", "Softplus", "Softsign"):
    RULES[_name] = functools.partial(lambda kind, x: x.map(kind), _name)
for _name, _kind in {"Maximum": "Max", "Minimum": "Min", "Pow": "Pow", "SelectV2": "Where"}.items():
    RULES[_name] = functools.partial(elementwise, _kind)
for _name in ("Greater", "GreaterEqual", "Less", "LessEqual"):
    RULES[_name] = functools.partial(elementwise, _name.replace("Equal", "OrEqual"), dtype=bool)

RULES |= {
    "Add": operator.add,
    "AddV2": operator.add,
    "AddN": lambda terms: functools.reduce(operator.add, terms),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "RealDiv": operator.truediv,
    "Square": lambda x: x * x,
    "SquaredDifference": lambda x, y: RULES["Square"](x - y),
    "Rsqrt": lambda x: x.map("Sqrt").map("Reciprocal"),
    "LeakyRelu": lambda x, *, alpha: x.map("LeakyRelu", alpha=alpha),
    "Relu6": lambda x: _clip(x, 0, 6),
    "Softmax": lambda x: _along_last_axis("Softmax", x),
    "LogSoftmax": lambda x: _along_last_axis("LogSoftmax", x),
    "Transpose": Value.transpose,
}


@lowers("Sigmoid")
def _(x: Value, *, is_factor: bool) -> Value:
    """ONNX Runtime's is out by 1e-7, which does for a gate, but is all of a low score."""
    return x.map("Sigmoid") if is_factor else (1 + x.map("Neg").map("Exp")).map("Reciprocal")


@lowers("Erfc")
def _(x: Value, *, is_factor: bool) -> Value:
    if not is_factor:
        raise UnsupportedError("the network runtime would lose its small values")
    return 1 - x.map("Erf")


@lowers("ZerosLike")
def _(x: Value) -> Value:
    if x.node.dtype == bool:
        raise UnsupportedError("it makes booleans")
    return elementwise("Where", as_value(np.False_), x, as_value(0))  # A constant would fix a size.


def _clip(x: Value, lowest: Any, highest: Any) -> Value:
    return x.map("Clip", nodes.constant(lowest, np.float32), nodes.constant(highest, np.float32))


@lowers("ClipByValue")
def _(x: Value, lowest: Value, highest: Value) -> Value:
    bounds = lowest.array, highest.array
    if all(bound is not None and bound.ndim == 0 for bound in bounds) and bounds[0] <= bounds[1]:
        return _clip(x, *bounds)
    return elementwise("Max", elementwise("Min", x, highest), lowest)


@lowers("Select")
def _(condition: Value, x: Value, y: Value) -> Value:
    rows = condition.reshape(*condition.shape, *[1] * (x.ndim - condition.ndim))
    return elementwise("Where", rows, x, y)


@lowers("Cast")
def _(x: Value, *, DstT: DType) -> Value:
    result = x.map("Cast", to=TensorProto.BOOL if DstT.is_bool else TensorProto.FLOAT)
    result.node.dtype = np.dtype(DstT.as_numpy_dtype)
    return result


def _along_last_axis(kind: str, x: Value) -> Value:
    axis = x.order.index(x.ndim - 1)
    return Value.of(nodes.apply(kind, x.held(x.order), axis=axis), x.order)


def reduced(kind: str, x: Value, axes: Any) -> Value:
    """Reduce over some axes, and keep them."""
    held = sorted({x.order.index(axis % x.ndim) for axis in np.ravel(axes).tolist()})
    if not held:
        return x
    node = x.held(x.order)
    shape = [1 if axis in held else size for axis, size in enumerate(node.shape)]
    if kind in ("Mean", "Max") and held == list(range(2, x.ndim)):
        pool = "GlobalAveragePool" if kind == "Mean" else "GlobalMaxPool"
        return Value.of(nodes.apply(pool, node, shape=shape), x.order)
    if kind == "Sum":
        return Value.of(nodes.apply("ReduceSum", node, integers(held), shape=shape), x.order)
    return Value.of(nodes.apply(f"Reduce{kind}", node, shape=shape, axes=held), x.order)


def _reduction(kind: str, x: Value, axes: Any, *, shapes: Sequence[Sizes]) -> Value:
    return reduced(kind, x, axes).reshape(shapes[0])


RULES |= {name: functools.partial(_reduction, name) for name in ("Mean", "Sum", "Max", "Min")}


@lowers("Reshape", "ExpandDims", "Squeeze")
def _(x: Value, *_: Any, shapes: Sequence[Sizes]) -> Value:
    return x.reshape(shapes[0])


@lowers("ConcatV2")
def _concatenate(parts: Sequence[Value], axis: Any) -> Value:
    order = common_order(parts)
    held, at = [part.held(order) for part in parts], order.index(np.ravel(axis)[0] % len(order))
    shape = list(held[0].shape)
    shape[at] = sum(node.shape[at] for node in held)
    return Value.of(nodes.apply("Concat", *held, shape=shape, axis=at), order)


@lowers("Pack")
def _(parts: Sequence[Value], *, axis: int, shapes: Sequence[Sizes]) -> Value:
    shape = list(shapes[0])
    shape[axis] = 1
    return _concatenate([part.reshape(shape) for part in parts], axis)


def sliced(x: Value, parts: Sequence[slice]) -> Value:
    """Take a slice along each axis."""
    ranges = [range(x.shape[axis])[parts[axis]] for axis in x.order]
    node = x.held(x.order)
    axes = [at for at, taken in enumerate(ranges) if taken != range(node.shape[at])]
    if not all(ranges):
        raise UnsupportedError("it has an empty tensor")
    if not axes:
        return x
    starts, stops, steps = zip(
        *((ranges[at].start, ranges[at].stop, ranges[at].step) for at in axes), strict=True
    )
    stops = tuple(_BEFORE_THE_START if stop < 0 else stop for stop in stops)
    bounds = map(integers, (starts, stops, axes, steps))
    return Value.of(nodes.apply("Slice", node, *bounds, shape=map(len, ranges)), x.order)


@lowers("Slice")
def _(x: Value, begin: list[int], _: Any, *, shapes: Sequence[Sizes]) -> Value:
    return sliced(x, [slice(at, at + size) for at, size in zip(begin, shapes[0], strict=True)])


@lowers("StridedSlice")
def _(
    x: Value, begin: Any, end: Any, strides: Any, *, shapes: Sequence[Sizes], **masks: Any
) -> Value:
    entries = [entry for entry in subscript_of(begin, end, strides, masks) if entry is not None]
    at = entries.index(...)
    entries[at : at + 1] = [slice(None)] * (x.ndim + 1 - len(entries))
    parts = [e if isinstance(e, slice) else slice(e, e + 1 or None) for e in entries]
    return sliced(x, parts).reshape(shapes[0])


def _split(x: Value, axis: Any, sizes: Sequence[int]) -> list[Value]:
    at, edges = np.ravel(axis)[0] % x.ndim, itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [
        sliced(x, [slice(*span) if own == at else slice(None) for own in range(x.ndim)])
        for span in edges
    ]


@lowers("SplitV")
def _split_unevenly(x: Value, _: Any, axis: Any, *, shapes: Sequence[Sizes]) -> list[Value]:
    return _split(x, axis, [shape[np.ravel(axis)[0]] for shape in shapes])


@lowers("Split")
def _(axis: Any, x: Value, *, shapes: Sequence[Sizes]) -> list[Value]:
    return _split_unevenly(x, None, axis, shapes=shapes)


@lowers("Unpack")
def _(x: Value, *, axis: int, shapes: Sequence[Sizes]) -> list[Value]:
    return [part.reshape(shapes[0]) for part in _split(x, axis, [1] * len(shapes))]


@lowers("ReverseV2")
def _(x: Value, axes: list[int]) -> Value:
    steps = [-1 if {axis, axis - x.ndim} & set(axes) else 1 for axis in range(x.ndim)]
    return sliced(x, [slice(None, None, step) for step in steps])


@lowers("Roll")
def _(x: Value, shifts: Any, axes: Any) -> Value:
    for shift, axis in zip(np.ravel(shifts).tolist(), np.ravel(axes).tolist(), strict=True):
        if moved := shift % x.shape[axis]:
            x = _concatenate(_split(x, axis, [x.shape[axis] - moved, moved])[::-1], axis)
    return x


@lowers("Tile")
def _(x: Value, counts: list[int], *, shapes: Sequence[Sizes]) -> Value:
    repeats, shape = ([sizes[axis] for axis in x.order] for sizes in (counts, shapes[0]))
    at = int(np.argmax(repeats))
    repeats_pixels = x.ndim == 5 and at >= 3 and shape[at] == repeats[at] == np.prod(repeats)
    if repeats_pixels and x.node.dtype != bool:  # This is how Keras upsamples.
        images = nodes.reshape(x.node, (*shape[:at], *shape[at + 1 :]))
        factors = [repeats[at] if axis == at - 1 else 1 for axis in range(4)]
        return Value(nodes.enlarged(images, factors), shapes[0], x.order)
    return Value.of(nodes.apply("Tile", x.held(x.order), integers(repeats), shape=shape), x.order)


@lowers("Pad", "PadV2")
def padded(x: Value, paddings: Any, fill: Value | None = None, *, mode: str = "constant") -> Value:
    if x.node.dtype == bool:
        raise UnsupportedError("it pads booleans")
    order = x.order
    if x.ndim > 3 and not any(paddings[0]) and not any(paddings[-1]):
        order = (0, x.ndim - 1, *range(1, x.ndim - 1))  # So that a layer can take the padding over.
    before, after = zip(*(paddings[axis] for axis in order), strict=True)
    node = x.held(order)
    shape = map(sum, zip(before, node.shape, after, strict=True))
    widths, value = integers((*before, *after)), fill.held() if fill else None
    return Value.of(nodes.apply("Pad", node, widths, value, shape=shape, mode=mode), order)


@lowers("MirrorPad")
def _(x: Value, paddings: list[list[int]], *, mode: str) -> Value:
    if mode == "SYMMETRIC" and np.max(paddings) > 1:
        raise UnsupportedError("it pads symmetrically by more than a pixel")
    return padded(x, paddings, mode="reflect" if mode == "REFLECT" else "edge")
