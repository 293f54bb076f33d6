"""What a model computes from shapes, followed in open sizes.

So `reshape(x, [shape(x)[0], -1])` still knows that its first size is the batch, and an enlargement
to `2 * shape(x)[1:3]` knows its factor. Whatever is not followed is computed by plain nodes.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.sizes import are_known, larger
from pixgraph._src.backends.onnx.values import Value
from pixgraph._src.converting.onnx import arrays as xp
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.core import dtypes, kernels
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.plans import SHAPE_READERS, Slot, Step

_MOST_ELEMENTS = 16
_JOINS = ("Pack", "ConcatV2")  # These may put known sizes beside computed ones.
_MEASURES: dict[str, Callable[..., Any]] = {"Size": math.prod, "Rank": len}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Neg": operator.neg,
    "Maximum": np.frompyfunc(larger, 2, 1),
    "Cast": lambda x: x,
}


class ShapeArithmetic:
    def __init__(self) -> None:
        self._sizes: dict[Slot, Array] = {}  # Object arrays of ints and open sizes.

    def sizes(self, slot: Slot, tensor: Traced) -> Array:
        if slot not in self._sizes:
            self._sizes[slot] = xp.as_sizes(tensor)
        return self._sizes[slot]

    def follow(self, step: Step, inputs: Sequence[Traced]) -> list[Traced] | None:
        """Return a step's results if it only reads shapes or computes with them."""
        results: Sequence[Any] | None
        if step.type in SHAPE_READERS:
            results = [_MEASURES.get(step.type, tuple)(x.shape) for x in inputs]
        elif (results := self._compute(step, inputs)) is None:
            return None
        arrays = [np.array(result, object) for result in results]
        self._sizes.update(zip(step.outputs, arrays, strict=True))
        return list(map(_tensor, arrays))

    def _compute(self, step: Step, inputs: Sequence[Traced]) -> Sequence[Any] | None:
        assert step.op
        has_sizes = step.type in _JOINS or any(slot in self._sizes for slot in step.inputs)
        are_whole = {x.dtype for x in (*step.inputs, *step.outputs)} <= {dtypes.int32, dtypes.int64}
        if not (has_sizes and are_whole and all(map(_is_small, inputs))):
            return None
        sizes = list(map(self.sizes, step.inputs, inputs))
        if step.type in _ARITHMETIC:
            return [_ARITHMETIC[step.type](*sizes)]
        static = kernels.static_positions(step.op, step.attrs)
        if not all(are_known(sizes[at].flat) for at in static):
            return None
        if step.type == "Prod" and sizes[0].ndim == sizes[1].size == 1:
            return [sizes[0].prod(keepdims=step.attrs["keep_dims"])]
        if not step.op.rearranges or step.type in ("Tile", "BroadcastTo"):  # These may be large.
            return None
        arguments = [x.tolist() if at in static else x for at, x in enumerate(sizes)]
        return kernels.apply_rule(step.op, step.op.kernel, step.attrs, arguments)


def _tensor(sizes: Array) -> Traced:
    if are_known(sizes.flat):
        return xp.asarray(sizes, np.int64)
    return Traced(Value.of(nodes.integers(sizes.flat))).reshape(*sizes.shape)


def _is_small(x: Traced) -> bool:
    return are_known(x.shape) and math.prod(x.shape) <= _MOST_ELEMENTS
