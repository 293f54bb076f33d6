"""A TensorFlow tensor, held by an ONNX node in whichever order of axes the op before it liked.

Transposes and reshapes only change this record. Elements move when an op needs another order, so
a network changes from NHWC to NCHW once as it begins, and back once as it ends.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.nodes import FLOAT, Node
from pixgraph._src.backends.onnx.sizes import Size, Sizes
from pixgraph._src.core import limits

_TYPICAL_SIZE = 100  # Stands for an open size where only speed is at stake.


class UnsupportedError(Exception):
    """ONNX has nothing for an op in this form. The message says what it is about the form."""


def _binary(kind: str, fold: Any) -> tuple[Callable[[Value, Any], Value], ...]:
    def forward(x: Any, y: Any) -> Value:
        x, y = as_value(x), as_value(y)
        if x.node.value is None or y.node.value is None:
            return elementwise(kind, x, y)
        limits.check_array(np.broadcast_shapes(x.array.shape, y.array.shape), x.array.dtype)
        return as_value(fold(x.array, y.array))

    return forward, lambda y, x: forward(x, y)


@dataclass(frozen=True, eq=False)
class Value:
    node: Node  # Holds the elements of `tensor.transpose(order)`, in any shape.
    shape: Sizes
    order: Sizes
    _in_order: dict[Sizes, Node] = field(default_factory=dict, init=False)

    __add__, __radd__ = _binary("Add", operator.add)
    __sub__, __rsub__ = _binary("Sub", operator.sub)
    __mul__, __rmul__ = _binary("Mul", operator.mul)
    __truediv__, __rtruediv__ = _binary("Div", operator.truediv)

    @classmethod
    def of(cls, node: Node, order: Sequence[int] | None = None) -> Value:
        """Return the tensor whose axes `node` has in this order."""
        axes = tuple(range(len(node.shape)) if order is None else order)
        return cls(node, tuple(node.shape[axes.index(axis)] for axis in range(len(axes))), axes)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def array(self) -> Any:
        """The elements of a constant, or else None."""
        return None if self.node.value is None else self.held().value

    def held(self, order: Sequence[int] | None = None) -> Node:
        """Return the node of `tensor.transpose(order)`."""
        order = tuple(range(self.ndim) if order is None else order)
        if order not in self._in_order:
            if self._long_axes(order) == self._long_axes(self.order):
                node = nodes.reshape(self.node, tuple(self.shape[axis] for axis in order))
            else:
                node = nodes.transpose(self.held(self.order), list(map(self.order.index, order)))
            self._in_order[order] = node
        return self._in_order[order]

    def map(self, kind: str, *others: Node, **attrs: Any) -> Value:
        """Apply an op that treats all elements alike."""
        return Value(nodes.apply(kind, self.node, *others, **attrs), self.shape, self.order)

    def astype(self, dtype: Any) -> Value:
        node = nodes.cast(self.node, dtype)
        return self if node is self.node else Value(node, self.shape, self.order)

    def transpose(self, *axes: Any) -> Value:
        perm = [axis % self.ndim for axis in np.ravel(axes).tolist()]
        shape = tuple(self.shape[axis] for axis in perm)
        return Value(self.node, shape, tuple(map(perm.index, self.order)))

    def swapaxes(self, first: int, second: int) -> Value:
        axes = list(range(self.ndim))
        axes[first], axes[second] = axes[second], axes[first]
        return self.transpose(axes)

    def reshape(self, *sizes: Any) -> Value:
        """The order is kept, unless axes are to be joined that are apart in it."""
        shape: Sizes = tuple(np.ravel(sizes).tolist())
        if math.prod(shape) != math.prod(self.shape):  # Open sizes can hide that they are equal.
            return Value.of(nodes.reshape(self.held(), shape))
        held, runs = self._long_axes(self.order), _runs(self.shape, shape)
        runs.sort(key=lambda run: held.index(run[0][0]))
        if [axis for old, _ in runs for axis in old] != held:
            return Value(self.held(), shape, tuple(range(len(shape))))
        order = [axis for _, new in runs for axis in new]
        for axis in (axis for axis, size in enumerate(shape) if size == 1):
            order.insert(order.index(axis - 1) + 1 if axis else 0, axis)
        return Value(self.node, shape, tuple(order))

    def _long_axes(self, order: Sequence[int]) -> list[int]:
        return [axis for axis in order if self.shape[axis] != 1]


def as_value(x: Any) -> Value:
    return x if isinstance(x, Value) else Value.of(nodes.constant(x, getattr(x, "dtype", FLOAT)))


def common_order(values: Sequence[Value]) -> Sizes:
    """Return the order of the largest that is computed. Among equals, a layer's order wins."""

    def weight(x: Value) -> tuple[bool, int, bool]:
        count = math.prod(_TYPICAL_SIZE if isinstance(size, Size) else size for size in x.shape)
        return x.node.value is None, count, x.order != tuple(range(x.ndim))

    return max(values, key=weight).order


def aligned(operands: Sequence[Value]) -> tuple[list[Node], Sizes]:
    """Return nodes that broadcast as the operands do, and the order of their axes."""
    rank = max(x.ndim for x in operands)
    values = [
        x if x.ndim == rank else x.reshape(*[1] * (rank - x.ndim), *x.shape) for x in operands
    ]
    order = common_order(values)
    return [x.held(order) for x in values], order


def elementwise(kind: str, *operands: Value, dtype: Any = None) -> Value:
    held, order = aligned(operands)
    return Value.of(nodes.broadcasting(kind, *held, dtype=dtype), order)


def _runs(old: Sizes, new: Sizes) -> list[tuple[list[int], list[int]]]:
    """Pair the shortest runs of axes, before and after a reshape, that hold the same elements."""
    axes = [[at for at, size in enumerate(shape) if size != 1] for shape in (old, new)]
    ends = [
        list(itertools.accumulate((shape[at] for at in own), operator.mul))
        for shape, own in zip((old, new), axes, strict=True)
    ]
    cuts = [(at + 1, ends[1].index(end) + 1) for at, end in enumerate(ends[0]) if end in ends[1]]
    return [
        (axes[0][start[0] : stop[0]], axes[1][start[1] : stop[1]])
        for start, stop in itertools.pairwise([(0, 0), *cuts])
    ]
