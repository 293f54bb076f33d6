"""ONNX nodes, as expressions. A node that nothing comes to read is simply never written out."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx.sizes import Size, Sizes, Unknown, are_known, broadcast
from pixgraph._src.core.kernels import Array
from pixgraph._src.proto.onnx_pb2 import TensorProto

FLOAT, INT64 = np.dtype(np.float32), np.dtype(np.int64)
# Each of these has weights for each output channel and a bias, which take up a scale and a shift.
_AFFINE = ("Conv", "ConvTranspose", "Gemm", "BatchNormalization")
_numbers = itertools.count()


@dataclass(eq=False)
class Node:
    """An op with one output. The kinds "Input" and "Constant" are not ops."""

    kind: str
    inputs: Sequence[Node | None]
    shape: Sizes  # A size that is given as None will be measured when the model runs.
    attrs: Mapping[str, Any] = field(default_factory=dict)
    dtype: np.dtype[Any] = FLOAT
    # A constant is `value * scale`. The product is left until it is needed, as weights are large.
    value: Array = None
    scale: Array = None
    is_shared: bool = False  # It has several readers, so none can be folded into it.
    spaced_from: tuple[Node, Sizes] | None = None  # It is these images, in blocks of this size.
    elements: Sizes | None = None  # Of a vector of sizes.
    number: int = field(default_factory=_numbers.__next__, init=False)

    def __post_init__(self) -> None:
        if None in self.shape:
            self.shape = tuple(
                Size.of(Unknown("Axis", (self, axis))) if size is None else size
                for axis, size in enumerate(self.shape)
            )

    def array(self) -> Array:
        if self.scale is None:
            return np.asarray(self.value, order="C")
        return np.multiply(self.value, self.scale, order="C")


def constant(value: Any, dtype: Any = None) -> Node:
    array = np.asarray(value, dtype)
    return Node("Constant", (), array.shape, dtype=array.dtype, value=array)


def integers(values: Iterable[Any]) -> Node:
    """Return a vector of ints and of open sizes."""
    sizes = tuple(values)
    if are_known(sizes):
        node = constant(sizes, INT64)
    else:
        node = apply("Concat", *map(_computed, sizes), shape=[len(sizes)], axis=0)
    node.elements = sizes
    return node


def _computed(size: Any) -> Node:
    """Return a size as a vector of one element."""
    if not isinstance(size, Size):
        return integers([size])
    terms = []
    for product, factor in size.terms.items():
        factors = [
            *map(_unknown, product),
            *([] if product and factor == 1 else [integers([factor])]),
        ]
        terms.append(functools.reduce(functools.partial(apply, "Mul"), factors))
    return functools.reduce(functools.partial(apply, "Add"), terms)


def _unknown(unknown: Unknown) -> Node:
    node: Node | None = unknown.node
    if node is None:
        first, second = unknown.operands
        if unknown.kind == "Axis":
            node = Node("Shape", (first,), (1,), {"start": second, "end": second + 1}, INT64)
        elif unknown.kind == "Element":
            node = apply("Gather", first, integers([second]), shape=[1])
        elif unknown.kind == "Max":
            node = apply("Max", _computed(first), _computed(second))
        else:  # Div rounds towards 0, and Mod as Python does.
            first, second = _computed(first), _computed(second)
            node = apply("Div", apply("Sub", first, apply("Mod", first, second)), second)
        unknown.node = node
    return node


def element_type(dtype: np.dtype[Any]) -> int:
    name = {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    return int(TensorProto.DataType.Value(name.upper()))


def cast(x: Node, dtype: Any) -> Node:
    dtype = np.dtype(dtype)
    if x.dtype == dtype:
        return x
    if x.value is not None:
        return constant(x.value.astype(dtype))
    return Node("Cast", (x,), x.shape, {"to": element_type(dtype)}, dtype)


def apply(kind: str, x: Node, *others: Node | None, shape: Any = None, **attrs: Any) -> Node:
    """Return an op whose result has the dtype of `x` and, by default, its shape."""
    return Node(kind, (x, *others), x.shape if shape is None else tuple(shape), attrs, x.dtype)


def reshape(x: Node, shape: Sizes) -> Node:
    if x.shape == shape:
        return x
    if x.value is not None and are_known(shape):
        return constant(x.value.reshape(shape))
    # 0 keeps a size and -1 takes the rest, so that other sizes of input often give the same model.
    kept = [0 if x.shape[at : at + 1] == (size,) else size for at, size in enumerate(shape)]
    if are_known(shape):
        if any(kept):
            kept[kept.index(max(kept))] = -1
    elif not are_known(kept):
        if sum(isinstance(size, Size) for size in shape) > 1:  # Beside a size of 0, -1 would fail.
            return apply("Reshape", x, integers(shape), shape=shape, allowzero=1)
        kept = [-1 if isinstance(size, Size) else size for size in kept]
    return apply("Reshape", x, integers(kept), shape=shape)


def transpose(x: Node, order: Sequence[int]) -> Node:
    if x.value is not None:
        return constant(x.value.transpose(order))
    return apply("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)


def enlarged(x: Node, factors: Sequence[int]) -> Node:
    """Repeat each element, by a factor for each axis."""
    shape, scales = np.multiply(x.shape, factors).tolist(), constant(factors, FLOAT)
    rounding = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    return apply("Resize", x, None, scales, shape=shape, mode="nearest", **rounding)


def broadcasting(kind: str, *operands: Node, dtype: Any = None) -> Node:
    """Apply an elementwise op to operands of one rank, or fold it into the layer before it."""
    shape, dtype = broadcast(*(x.shape for x in operands)), np.dtype(dtype or operands[-1].dtype)
    if kind in ("Add", "Sub", "Mul", "Div") and dtype == FLOAT and are_known(shape[1:2]):
        x, y = (
            operands[::-1] if operands[0].value is not None and kind in ("Add", "Mul") else operands
        )
        is_per_channel = x.value is None and y.value is not None and x.shape == shape
        if is_per_channel and len(shape) > 1 and y.value.size == y.shape[1]:
            amounts = np.broadcast_to(y.value.ravel(), shape[1])
            amounts = -amounts if kind == "Sub" else 1 / amounts if kind == "Div" else amounts
            if folded := _affine(x, amounts, scales=kind in ("Mul", "Div")):
                return folded
    return Node(kind, operands, shape, dtype=dtype)


def _affine(x: Node, amounts: Array, *, scales: bool) -> Node | None:
    """Return `x` times or plus a number for each channel, as one layer."""
    if not np.isfinite(amounts).all():
        return None
    if not _can_absorb(x):
        if len(x.shape) != 4 or np.ptp(amounts) == 0:
            return None
        # ONNX Runtime keeps its blocked layout through this op, and not through a Mul or an Add.
        one, zero = (constant(np.full(len(amounts), fill, FLOAT)) for fill in (1, 0))
        x = apply("BatchNormalization", x, one, zero, zero, one, epsilon=0.0)
    images, weights, bias, *rest = x.inputs
    assert weights is not None
    shifts = np.zeros_like(amounts) if bias is None else bias.value
    if scales:
        axis = int(x.kind == "ConvTranspose" or (x.kind == "Gemm" and not x.attrs["transB"]))
        scale = amounts.reshape(-1, *[1] * (len(weights.shape) - axis - 1))
        weights = replace(weights, scale=scale if weights.scale is None else weights.scale * scale)
    bias = constant(shifts * amounts if scales else shifts + amounts)
    return replace(x, inputs=(images, weights, bias, *rest))


def _can_absorb(x: Node) -> bool:
    if x.kind not in _AFFINE or x.is_shared or (x.kind == "ConvTranspose" and x.attrs["group"] > 1):
        return False
    return all(operand is None or operand.value is not None for operand in x.inputs[1:])
