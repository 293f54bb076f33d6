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
from pixgraph._src.backends.onnx.nodes import FLOAT, integers
from pixgraph._src.backends.onnx.sizes import OpenSizeError, Size, Sizes, are_known, larger
from pixgraph._src.backends.onnx.values import (
    UnsupportedError,
    Value,
    as_value,
    common_order,
    elementwise,
)
from pixgraph._src.core.dtypes import DType
from pixgraph._src.ops.indexing import subscript_of

_BEFORE_THE_START, _PAST_THE_END = -(2**63), 2**63 - 1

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
    return x.map("Clip", *(nodes.constant(bound, x.node.dtype) for bound in (lowest, highest)))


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
    return x.astype(DstT.as_numpy_dtype)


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
    if kind in ("Mean", "Max") and held == list(range(2, x.ndim)) and node.dtype == FLOAT:
        pool = "GlobalAveragePool" if kind == "Mean" else "GlobalMaxPool"
        return Value.of(nodes.apply(pool, node, shape=shape), x.order)
    if kind == "Sum":
        return Value.of(nodes.apply("ReduceSum", node, integers(held), shape=shape), x.order)
    return Value.of(nodes.apply(f"Reduce{kind}", node, shape=shape, axes=held), x.order)


def _without_axes(x: Value, axes: Any) -> Value:
    dropped = {axis % x.ndim for axis in np.ravel(axes).tolist()}
    return x.reshape([size for axis, size in enumerate(x.shape) if axis not in dropped])


def _with_axis(x: Value, axis: Any) -> Value:
    at = np.ravel(axis)[0] % (x.ndim + 1)
    return x.reshape(*x.shape[:at], 1, *x.shape[at:])


def reduction(kind: str, x: Value, axes: Any, *, keep_dims: bool) -> Value:
    result = reduced(kind, x, axes)
    return result if keep_dims else _without_axes(result, axes)


RULES |= {name: functools.partial(reduction, name) for name in ("Mean", "Sum", "Max", "Min")}
RULES["ExpandDims"] = _with_axis


@lowers("Reshape")
def _(x: Value, _: Any, *, shapes: Sequence[Sizes]) -> Value:
    return x.reshape(shapes[0])


@lowers("Squeeze")
def _(x: Value, *, squeeze_dims: Sequence[int]) -> Value:
    return _without_axes(x, squeeze_dims or [at for at, n in enumerate(x.shape) if int(n) == 1])


@lowers("ConcatV2")
def concatenated(parts: Sequence[Value], axis: Any) -> Value:
    order = common_order(parts)
    held, at = [part.held(order) for part in parts], order.index(np.ravel(axis)[0] % len(order))
    across = zip(*(node.shape for node in held), strict=True)
    shape = [min(sizes, key=lambda size: isinstance(size, Size)) for sizes in across]
    shape[at] = sum(node.shape[at] for node in held)
    return Value.of(nodes.apply("Concat", *held, shape=shape, axis=at), order)


@lowers("Pack")
def stacked(parts: Sequence[Value], *, axis: int) -> Value:
    return concatenated([_with_axis(part, axis) for part in parts], axis)


def _bounds(part: slice, size: Any) -> tuple[Any, Any, int, Any]:
    """Return a slice's start, stop and step as ONNX takes them, and its length or None."""
    step = part.step or 1
    if are_known((size, part.start, part.stop)):
        if not (taken := range(size)[part]):
            raise UnsupportedError("it has an empty tensor")
        return taken.start, _BEFORE_THE_START if taken.stop < 0 else taken.stop, step, len(taken)
    if step < 0 and part.start is not None and part.start < -1:
        raise OpenSizeError  # From before the start, ONNX takes one element and Python none.
    start, stop = (0, _PAST_THE_END) if step > 0 else (-1, _BEFORE_THE_START)
    is_whole = part.start in (None, start) and (
        part.stop is None or (step > 0 and part.stop == size)
    )
    start, stop = (x if own is None else own for own, x in ((part.start, start), (part.stop, stop)))
    return start, stop, step, (size - 1) // abs(step) + 1 if is_whole else None


def sliced(x: Value, parts: Sequence[slice]) -> Value:
    """Take a slice along each axis."""
    node = x.held(x.order)
    bounds = [_bounds(parts[axis], x.shape[axis]) for axis in x.order]
    changes = [
        (start, stop, at, step)
        for at, (start, stop, step, length) in enumerate(bounds)
        if length != node.shape[at] or (step != 1 and length != 1)
    ]
    if not changes:
        return x
    vectors, shape = map(integers, zip(*changes, strict=True)), [own[-1] for own in bounds]
    return Value.of(nodes.apply("Slice", node, *vectors, shape=shape), x.order)


def indexed(x: Value, subscript: Sequence[Any]) -> Value:
    """Index with ints, slices, None and exactly one `...`."""
    entries, at = list(subscript), subscript.index(...)
    entries[at : at + 1] = [slice(None)] * (x.ndim + 1 + entries.count(None) - len(entries))
    given = zip((entry for entry in entries if entry is not None), x.shape, strict=True)
    x = sliced(x, [e if isinstance(e, slice) else slice(e % n, e % n + 1) for e, n in given])
    sizes = iter(x.shape)
    kept = [(entry, 1 if entry is None else next(sizes)) for entry in entries]
    return x.reshape([size for entry, size in kept if isinstance(entry, slice | None)])


@lowers("Slice")
def _(x: Value, begin: list[Any], sizes: list[Any]) -> Value:
    # The remainder turns a size of -1, which takes all that is left, into one that is enough.
    stops = [
        None if size == -1 else at + (size % (whole + 1) if isinstance(size, Size) else size)
        for at, size, whole in zip(begin, sizes, x.shape, strict=True)
    ]
    return sliced(x, list(map(slice, begin, stops)))


@lowers("StridedSlice")
def _(x: Value, begin: Any, end: Any, strides: Any, **masks: Any) -> Value:
    return indexed(x, subscript_of(begin, end, strides, masks))


def _split(x: Value, axis: Any, sizes: Sequence[Any]) -> list[Value]:
    at, edges = np.ravel(axis)[0] % x.ndim, itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [
        sliced(x, [slice(*span) if own == at else slice(None) for own in range(x.ndim)])
        for span in edges
    ]


@lowers("SplitV")
def _(x: Value, sizes: Any, axis: Any) -> list[Value]:
    given = np.ravel(sizes).tolist()
    short = x.shape[np.ravel(axis)[0]] - sum(given)  # A size of -1 makes up for this.
    return _split(x, axis, [size + larger(-size, 0) * short for size in given])


@lowers("Split")
def _(axis: Any, x: Value, *, num_split: int) -> list[Value]:
    return _split(x, axis, [x.shape[np.ravel(axis)[0]] // num_split] * num_split)


@lowers("Unpack")
def _(x: Value, *, axis: int, num: int) -> list[Value]:
    return [_without_axes(part, axis) for part in _split(x, axis, [1] * num)]


@lowers("ReverseV2")
def _(x: Value, axes: list[int]) -> Value:
    steps = [-1 if {axis, axis - x.ndim} & set(axes) else 1 for axis in range(x.ndim)]
    return sliced(x, [slice(None, None, step) for step in steps])


@lowers("Roll")
def _(x: Value, shifts: Any, axes: Any) -> Value:
    for shift, axis in zip(np.ravel(shifts).tolist(), np.ravel(axes).tolist(), strict=True):
        if (moved := shift % x.shape[axis]) != 0:
            x = concatenated(_split(x, axis, [x.shape[axis] - moved, moved])[::-1], axis)
    return x


@lowers("Tile")
def _(x: Value, counts: list[Any]) -> Value:
    tiled = tuple(map(operator.mul, x.shape, counts))
    repeats, shape = ([sizes[axis] for axis in x.order] for sizes in (counts, tiled))
    at = int(np.argmax(repeats)) if are_known(repeats) else 0
    repeats_pixels = x.ndim == 5 and at >= 3 and shape[at] == repeats[at] == np.prod(repeats)
    if repeats_pixels and x.node.dtype == FLOAT:  # This is how Keras upsamples.
        images = nodes.reshape(x.node, (*shape[:at], *shape[at + 1 :]))
        factors = [repeats[at] if axis == at - 1 else 1 for axis in range(4)]
        return Value(nodes.enlarged(images, factors), tiled, x.order)
    return Value.of(nodes.apply("Tile", x.held(x.order), integers(repeats), shape=shape), x.order)


@lowers("Pad", "PadV2")
def padded(x: Value, paddings: Any, fill: Value | None = None, *, mode: str = "constant") -> Value:
    if x.node.dtype == bool:
        raise UnsupportedError("it pads booleans")
    order = x.order
    if x.ndim > 3 and {*paddings[0], *paddings[-1]} == {0}:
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
