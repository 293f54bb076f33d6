"""An array namespace whose functions write ONNX nodes, so that rules read as kernels do.

Some portable kernels run on it as they are. Each function rounds as NumPy's does, and works out at
once what follows from constants alone.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import nodes, tensors
from pixgraph._src.backends.onnx.nodes import INT64, Node
from pixgraph._src.backends.onnx.sizes import Size, Sizes, Unknown, are_known, broadcast
from pixgraph._src.backends.onnx.values import Value, aligned, as_value

float32 = np.float32

_MOST_FOLDED_ELEMENTS = 1 << 16  # A larger constant is left to the runtime, to keep files small.


def _elementwise(kind: str, fold: Any, result: Any = None, **attrs: Any) -> Callable[..., Traced]:
    def function(*operands: Any) -> Traced:
        dtype = next(x.dtype for x in operands if isinstance(x, Traced))
        return _combine(kind, fold, [asarray(x, dtype) for x in operands], result or dtype, attrs)

    return function


def _reflected(function: Callable[..., Traced]) -> Callable[..., Traced]:
    return lambda y, x: function(x, y)


class Traced:
    """A tensor of the model being written. An operand that is not one takes the other's dtype."""

    __array_ufunc__ = None  # So that NumPy's operators defer to these.

    def __init__(self, value: Value) -> None:
        self.value = value
        self.shape, self.ndim, self.dtype = value.shape, value.ndim, value.node.dtype

    def __array_namespace__(self) -> ModuleType:
        return sys.modules[__name__]

    __add__ = __radd__ = _elementwise("Add", np.add)
    __mul__ = __rmul__ = _elementwise("Mul", np.multiply)
    __sub__ = _elementwise("Sub", np.subtract)
    __truediv__ = _elementwise("Div", np.divide)
    __rsub__, __rtruediv__ = _reflected(__sub__), _reflected(__truediv__)
    __neg__ = _elementwise("Neg", np.negative)
    __lt__ = _elementwise("Less", np.less, bool)
    __le__ = _elementwise("LessOrEqual", np.less_equal, bool)
    __gt__ = _elementwise("Greater", np.greater, bool)
    __ge__ = _elementwise("GreaterOrEqual", np.greater_equal, bool)
    __eq__: Any = _elementwise("Equal", np.equal, bool)
    __and__ = _elementwise("And", np.logical_and)
    __or__ = _elementwise("Or", np.logical_or)
    __invert__ = _elementwise("Not", np.logical_not)

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __bool__(self) -> bool:
        raise TypeError("A rule cannot branch on a tensor's elements.")

    def __getitem__(self, key: Any) -> Traced:
        subscript = key if isinstance(key, tuple) else (key,)
        if self.value.array is not None:
            return asarray(self.value.array[subscript])
        return Traced(tensors.indexed(self.value, subscript + (...,) * (... not in subscript)))

    def __iter__(self) -> Iterator[Traced]:
        return (self[at] for at in range(self.shape[0]))

    @property
    def T(self) -> Traced:
        return Traced(self.value.transpose(range(self.ndim)[::-1]))

    def astype(self, dtype: Any) -> Traced:
        return Traced(self.value.astype(dtype))

    def reshape(self, *sizes: Any) -> Traced:
        others = math.prod(size for size in sizes if size != -1)
        shape = [math.prod(self.shape) // others if size == -1 else size for size in sizes]
        return Traced(self.value.reshape(shape))

    def map(self, kind: str, **attrs: Any) -> Traced:
        return Traced(self.value.map(kind, **attrs))


abs = _elementwise("Abs", np.abs)
ceil = _elementwise("Ceil", np.ceil)
exp = _elementwise("Exp", np.exp)
floor = _elementwise("Floor", np.floor)
fmod = _elementwise("Mod", np.fmod, fmod=1)
maximum = _elementwise("Max", np.maximum)
minimum = _elementwise("Min", np.minimum)
reciprocal = _elementwise("Reciprocal", np.reciprocal)
remainder = _elementwise("Mod", np.remainder)  # Of integers.
rint = _elementwise("Round", np.rint)
sign = _elementwise("Sign", np.sign)


def _in_float32(function: Callable[[Traced], Traced]) -> Callable[[Traced], Traced]:
    return lambda x: function(x.astype(float32)).astype(x.dtype)


cos = _in_float32(_elementwise("Cos", np.cos))
sin = _in_float32(_elementwise("Sin", np.sin))


def trunc(x: Traced) -> Traced:
    return where(x < 0, ceil(x), floor(x))


def clip(x: Traced, lowest: Any, highest: Any) -> Traced:
    return minimum(maximum(x, lowest), highest)


def where(condition: Traced, x: Any, y: Any) -> Traced:
    dtype = next(z.dtype for z in (x, y) if isinstance(z, Traced))
    # ONNX Runtime chooses only among these.
    wide = dtype if dtype.name in ("float32", "float64", "int32", "uint8") else INT64
    wide = np.dtype(float32) if dtype == np.float16 else wide
    choices = [asarray(z, dtype).astype(wide) for z in (x, y)]
    return _combine("Where", np.where, [condition, *choices], wide, {}).astype(dtype)


def asarray(x: Any, dtype: Any = None) -> Traced:
    """Take a tensor, an array, a number, an open size, or nested lists of them."""
    if isinstance(x, list | tuple):
        return stack([asarray(item, dtype) for item in x])
    if isinstance(x, Size):
        x = Traced(Value.of(nodes.integers([x])).reshape())
    if isinstance(x, Traced):
        return x if dtype is None else x.astype(dtype)
    return Traced(as_value(np.asarray(x, dtype)))


def as_sizes(x: Traced) -> Any:
    """Return a tensor of integers as an object array of ints or of open sizes."""
    if x.value.array is not None:
        return x.value.array.astype(INT64).astype(object)
    count = int(math.prod(x.shape))
    vector = x.astype(INT64).reshape(count).value.held()
    elements = [Size.of(Unknown("Element", (vector, at))) for at in range(count)]
    return np.array(elements, object).reshape(x.shape)


def arange(count: Any, dtype: Any = INT64) -> Traced:
    if isinstance(count, Traced):
        count = as_sizes(count).item()
    if not isinstance(count, Size) and count <= _MOST_FOLDED_ELEMENTS:
        return asarray(np.arange(count), dtype)
    bounds = [asarray(bound, INT64).value.held() for bound in (0, count, 1)]
    return Traced(Value.of(Node("Range", bounds, (count,), dtype=INT64))).astype(dtype)


def broadcast_to(x: Traced, shape: Sequence[Any]) -> Traced:
    return apply("Expand", x, Traced(Value.of(nodes.integers(shape))), shape=shape)


def full_like(x: Traced, number: Any) -> Traced:
    order = x.value.order
    filled = broadcast_to(asarray(number, x.dtype), [x.shape[axis] for axis in order])
    return Traced(Value.of(filled.value.node, order))


def stack(parts: Sequence[Traced], axis: int = 0) -> Traced:
    if all(x.value.array is not None for x in parts):
        return asarray(np.stack([x.value.array for x in parts], axis))
    return Traced(tensors.stacked([x.value for x in parts], axis=axis))


def sum(x: Traced, axis: int, *, keepdims: bool = False) -> Traced:
    if x.value.array is not None:
        return asarray(x.value.array.sum(axis, keepdims=keepdims), x.dtype)
    return Traced(tensors.reduction("Sum", x.value, axis, keep_dims=keepdims))


def take(x: Traced, indices: Traced, axis: int) -> Traced:
    """The axes stay in the order in which they are held."""
    axis, held = axis % x.ndim, x.value.order
    node, at = x.value.held(held), held.index(axis)
    shape = *node.shape[:at], *indices.shape, *node.shape[at + 1 :]
    order = [own if own < axis else own + indices.ndim - 1 for own in held]
    order[at : at + 1] = range(axis, axis + indices.ndim)
    picks = (indices if indices.dtype == np.int32 else indices.astype(INT64)).value.held()
    return Traced(Value.of(nodes.apply("Gather", node, picks, shape=shape, axis=at), order))


def apply(kind: str, *operands: Traced, shape: Any, dtype: Any = None, **attrs: Any) -> Traced:
    """Write any op, with all axes in TensorFlow's order. A size of None in `shape` is measured."""
    held = [x.value.held() for x in operands]
    return Traced(Value.of(Node(kind, held, tuple(shape), attrs, np.dtype(dtype or held[0].dtype))))


def restated(x: Traced, shape: Sizes) -> Traced:
    """Tell a tensor of sizes that it is known to have. None tells nothing."""
    merged = [own if size is None else size for own, size in zip(x.shape, shape, strict=True)]
    if tuple(merged) == x.shape:
        return x
    order = x.value.order
    same = nodes.apply("Identity", x.value.held(order), shape=[merged[axis] for axis in order])
    return Traced(Value.of(same, order))


def _combine(kind: str, fold: Any, operands: Sequence[Traced], dtype: Any, attrs: Any) -> Traced:
    """Unlike the backend's own, this never regroups arithmetic into a layer."""
    held, order = aligned([x.value for x in operands])
    shape = broadcast(*(node.shape for node in held))
    if all(node.value is not None for node in held) and are_known(shape):
        largest = max(_MOST_FOLDED_ELEMENTS, *(node.value.size for node in held))
        if math.prod(shape) <= largest:
            return asarray(fold(*(x.value.array for x in operands)), dtype)
    return Traced(Value.of(Node(kind, held, shape, attrs, np.dtype(dtype)), order))
