"""TensorFlow 1's TensorArray, in its three generations. A `flow` only orders the ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixgraph._src.core import shapes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Rule, op
from pixgraph._src.core.shapes import Shape, TensorShape
from pixgraph._src.ops.flow.elements import (
    check_stack,
    concatenated,
    fit,
    pieces,
    places,
    rows_of,
    stacked,
    zeros,
)
from pixgraph._src.ops.flow.scratch import REFERENCE, RESOURCE, STRINGS, Scratch

_GENERATIONS = {"": REFERENCE, "V2": STRINGS, "V3": RESOURCE}
_ELEMENT_SHAPE = "element_shape: shape = {unknown_rank: true}"
_FLOW = np.zeros((), np.float32)
_FLOW.flags.writeable = False


@dataclass(eq=False)
class TensorArray(Scratch):
    size: int
    dtype: DType
    element_shape: Shape
    dynamic_size: bool = False
    clear_after_read: bool = True
    identical_element_shapes: bool = False
    forward: TensorArray | None = None  # Set on the array that sums another's gradients.
    outer_shape: tuple[int, ...] = ()  # What those gradients have ahead of the other's shapes.
    values: dict[int, Array] = field(default_factory=dict)
    written: dict[int, tuple[int, ...]] = field(default_factory=dict)  # Shapes outlast values.
    gradients: dict[str, TensorArray] = field(default_factory=dict)

    def put(self, index: int, value: Array) -> None:
        if self.dynamic_size:
            self.size = max(self.size, index + 1)
        self._require(index)
        merged = fit(self.element_shape, value, self.dtype)
        self.element_shape = merged if self.identical_element_shapes else self.element_shape
        if index in self.written and not (self.forward and index in self.values):
            raise ValueError(f"index {index} has been written already.")
        self.values[index] = self.values[index] + value if index in self.values else value
        self.written[index] = value.shape

    def get(self, index: int) -> Array:
        self._require(index)
        if index in self.values:
            return self.values.pop(index) if self.clear_after_read else self.values[index]
        if index in self.written:
            raise ValueError(f"index {index} has been read, and clear_after_read is set.")
        if self.forward and index in self.forward.written:
            return zeros(self.outer_shape + self.forward.written[index], self.dtype)
        return zeros(self.element_shape, self.dtype)

    def gradient(self, source: str, outer_shape: tuple[int, ...] = ()) -> TensorArray:
        self.dynamic_size = False
        inner = self.element_shape
        shape = None if inner is None else (*outer_shape, *inner)
        own = TensorArray(self.size, self.dtype, shape, forward=self, outer_shape=outer_shape)
        return self.gradients.setdefault(source, own)

    def _require(self, index: int) -> None:
        if not 0 <= index < self.size:
            raise ValueError(f"index {index} is out of range for an array of size {self.size}.")


def _method(
    verb: str,
    inputs: Sequence[str],
    outputs: Sequence[str] = ("flow_out: float",),
    attrs: Sequence[str] = ("T: type",),
    shape: Rule = lambda *_: (),
    *,
    generations: Sequence[str] = tuple(_GENERATIONS),
) -> Callable[[Rule], Rule]:
    """Define an op in each generation. Its kernel gets the handle, the `inputs` and the flow."""

    def define(kernel: Rule) -> Rule:
        for version in generations:
            own = [f"handle: {_GENERATIONS[version]}", *inputs, *["flow_in: float"] * bool(outputs)]
            options: Any = {
                "stateful": version == "V3",
                "unrepeatable": True,
                "self_checking": True,
            }
            op(f"TensorArray{verb}{version}", own, outputs, attrs, shape=shape, **options)(kernel)
        return kernel

    return define


@_method("Write", ["index: int32", "value: T"])
def _(handle: Any, index: Array, value: Array, flow: Array) -> Array:
    """Set an element, which must not have been set before."""
    TensorArray.behind(handle).put(index.item(), value)
    return flow


@_method("Read", ["index: int32"], ["value: dtype"], ["dtype: type"], lambda *_: None)
def _(handle: Any, index: Array, flow: Array) -> Array:
    """Return an element: zeros if it was never set, and its shape is known."""
    return TensorArray.behind(handle).get(index.item())


@_method("Scatter", ["indices: int32", "value: T"])
def _scatter(handle: Any, indices: Array, value: Array, flow: Array) -> Array:
    """Set the elements at `indices` to the rows of `value`."""
    array = TensorArray.behind(handle)
    for index, row in zip(indices.tolist(), rows_of(value, len(indices)), strict=True):
        array.put(index, row)
    return flow


@_method("Unpack", ["value: T"], generations=[""])
def _(handle: Any, value: Array, flow: Array) -> Array:
    """Set the elements to the rows of `value`."""
    return _scatter(handle, np.arange(len(value)), value, flow)


def _gathered(handle: Operand, *others: Operand, element_shape: TensorShape) -> Shape:
    count = others[0].with_rank(1) if len(others) > 1 else (None,)
    return shapes.as_shape(TensorShape(count) + element_shape)


_GATHERING: Any = ["value: dtype"], ["dtype: type", _ELEMENT_SHAPE], _gathered


@_method("Gather", ["indices: int32"], *_GATHERING)
def _gather(handle: Any, indices: Array, flow: Array, *, element_shape: TensorShape) -> Array:
    """Stack the elements at `indices`."""
    array = TensorArray.behind(handle)
    array.element_shape = shapes.merge(array.element_shape, shapes.as_shape(element_shape))
    check_stack(indices.size, array.element_shape, array.dtype)
    return stacked(list(map(array.get, indices.tolist())), array.element_shape, array.dtype)


@_method("Pack", [], *_GATHERING, generations=[""])
def _(handle: Any, flow: Array, *, element_shape: TensorShape) -> Array:
    """Stack all the elements."""
    everything = np.arange(len(places(TensorArray.behind(handle).size)))
    return _gather(handle, everything, flow, element_shape=element_shape)


@_method(
    "Concat",
    [],
    ["value: dtype", "lengths: int64"],
    ["dtype: type", "element_shape_except0: shape = {unknown_rank: true}"],
    lambda *_: (None, (None,)),
)
def _(handle: Any, flow: Array, *, element_shape_except0: TensorShape) -> tuple[Array, Array]:
    """Join the elements along their first axis, and return their lengths too."""
    array = TensorArray.behind(handle)
    check_stack(array.size, array.element_shape, array.dtype)
    elements = list(map(array.get, places(array.size)))
    return concatenated(elements, shapes.as_shape(element_shape_except0), array.dtype)


@_method("Split", ["value: T", "lengths: int64"])
def _(handle: Any, value: Array, lengths: Array, flow: Array) -> Array:
    """Set the elements to runs of these `lengths` along the first axis of `value`."""
    array = TensorArray.behind(handle)
    if len(lengths) != array.size and not array.dynamic_size:
        raise ValueError(f"lengths must have {array.size} elements, got {len(lengths)}.")
    for index, piece in enumerate(pieces(value, lengths)):
        array.put(index, piece)
    return flow


@_method("Size", [], ["size: int32"], [])
def _(handle: Any, flow: Array) -> int:
    """Return the number of elements."""
    return TensorArray.behind(handle).size


@_method("Close", [], [], [])
def _(handle: Any) -> None:
    """Free the elements."""
    TensorArray.behind(handle).values.clear()


def _define_makers(version: str, kind: str) -> None:
    has_flow = kind == RESOURCE
    flags = ["dynamic_size: bool = false", "clear_after_read: bool = true"]
    flags += ["identical_element_shapes: bool = false"] * has_flow
    rest = [*flags, 'tensor_array_name: string = ""']

    def result(array: TensorArray) -> Any:
        return (array.handle(kind), _FLOW) if has_flow else array.handle(kind)

    @op(
        f"TensorArray{version}",
        ["size: int32"],
        [f"handle: {kind}", *["flow: float"] * has_flow],
        ["dtype: type", *([_ELEMENT_SHAPE, *rest] if version else [*rest, _ELEMENT_SHAPE])],
        shape=lambda size: (None, size.with_rank(0)) if has_flow else (2, *size.with_rank(0)),
        stateful=True,
    )
    def _(size: Array, *, dtype: DType, element_shape: TensorShape, **attrs: Any) -> Any:
        """Return a new array of `size` elements, none of them set."""
        if size < 0:
            raise ValueError(f"size must not be negative, got {size}.")
        options = {name: attrs[name] for name in (flag.partition(":")[0] for flag in flags)}
        return result(TensorArray(int(size), dtype, shapes.as_shape(element_shape), **options))

    inputs = [f"handle: {RESOURCE if has_flow else STRINGS}", "flow_in: float"]
    outputs = [f"grad_handle: {kind}", *["flow_out: float"] * has_flow]

    @op(f"TensorArrayGrad{version}", inputs, outputs, ["source: string"], stateful=True)
    def gradient(handle: Array, flow: Array, outer_shape: Array = (), *, source: str) -> Any:
        """Return the array in which the gradients that `source` computes for another are summed."""
        return result(TensorArray.behind(handle).gradient(source, tuple(map(int, outer_shape))))

    if has_flow:
        gradient.alias("TensorArrayGradWithShape", inputs=[*inputs, "shape_to_prepend: int32"])


for _generation in _GENERATIONS.items():
    _define_makers(*_generation)
