"""What the integers of an eight-bit graph stand for, and the form that its ops share.

The roundings are TensorFlow's, step for step, since a difference of one level is a large one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, with_attrs
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import round_half_away, shape_of
from pixgraph._src.ops.nn.windows import unwrapped

BYTE, WORD = np.iinfo(np.uint8), np.iinfo(np.int32)


class Scale(NamedTuple):
    """The float32 ends of a range, over which the levels are spread so that one of them is 0."""

    low: Any
    high: Any
    levels: Any = BYTE

    @property
    def step(self) -> Any:
        count = 2**self.levels.bits  # The order of these operations decides where 0 falls.
        return np.float64(self.high - self.low) * (count / (count - 1)) / count

    def to_floats(self, x: Any) -> Array:
        if self.low == self.high:
            return np.full(np.shape(x), self.low)
        start = round_half_away(self.low / np.float32(self.step)) * np.float32(self.step)
        return np.float32(start + (np.float64(x) - self.levels.min) * self.step)

    def unclipped(self, x: Any) -> Array:
        rate = 1 / self.step if self.step else np.float64(0)
        return round_half_away(x * rate) - round_half_away(self.low * rate) + self.levels.min

    def to_levels(self, x: Any) -> Array:
        return self.unclipped(x).clip(self.levels.min, self.levels.max)

    def widened(self, x: Array, wide: Scale) -> Array:
        """Return levels on a finer scale, on which each step is a whole number."""
        first, second = wide.unclipped(self.to_floats([0, 1]))
        return (first + x * (second - first)).clip(WORD.min, WORD.max)

    def narrowed(self, x: Array, narrow: Scale) -> Array:
        """Return 32-bit levels on an 8-bit scale, by way of numbers with 16 binary places."""
        span, one = narrow.high - narrow.low, np.float64(2**16)
        if not span:
            return np.zeros_like(x)
        factor = np.int64(255 * one * (self.high - self.low) / span)
        middle = np.int64((self.low + self.high) / 2 * (255 / span) * 2**16)
        start = np.int64(one * narrow.low * 255 / span)
        return (((x * factor >> 32) + middle - start + 2**15) >> 16).clip(0, 255)

    # Where TensorFlow converts whole tensors, it does so in float32.

    def quick_floats(self, x: Array) -> Array:
        return self.to_floats(0) + np.float32(x) * np.float32(self.step)

    def quick_levels(self, x: Array) -> Array:
        rate = np.float32(1 / self.step if self.step else 0)
        levels = round_half_away(x * rate) - (round_half_away(self.low * rate) - self.levels.min)
        return np.float64(levels).clip(self.levels.min, self.levels.max)


_RESULT_TYPES = "out_type", "Toutput"


def check_types(attrs: Attrs, reads: str, writes: str) -> None:
    """Refuse the types that TensorFlow has no kernel for."""
    for key, dtype in attrs.items():
        wanted = writes if key in _RESULT_TYPES else reads
        if isinstance(dtype, DType) and key != "Tshape" and dtype.name != wanted:
            raise ValueError(f"{key} must be {wanted}, got {dtype.name}.")


def ranged_op(
    name: str,
    inputs: str,
    outputs: str,
    specs: Sequence[str],
    shape: Rule | Op,
    *,
    reads: str = "quint8",
    writes: str = "quint8",
    static: Sequence[str] = (),
) -> Callable[[Rule], Op]:
    """Define an op whose inputs and outputs that have no type are the ends of ranges.

    The kernel gets the other inputs as bare integers, and then a `Scale` for each range. It returns
    integers and their `Scale`.
    """
    is_end = [":" not in x for x in inputs.split(", ")]

    def typed(names: str) -> list[str]:
        return [x if ":" in x else f"{x}: float" for x in names.split(", ")]

    def apart(given: Sequence[Any]) -> list[list[Any]]:
        return [[x for x, end in zip(given, is_end, strict=True) if end == side] for side in (0, 1)]

    def shapes(*operands: Operand, **attrs: Any) -> tuple[Shape, ...]:
        check_types(attrs, reads, writes)
        tensors, ends = apart(operands)
        for end in ends:
            end.single()
        if isinstance(shape, Op):
            return shape_of(shape, *tensors, **attrs), (), ()
        return with_attrs(shape, attrs)(*tensors), (), ()

    def define(kernel: Rule) -> Op:
        def run(*given: Any, **attrs: Any) -> Any:
            tensors, ends = apart(given)
            values = [x if isinstance(x, list | int) else unwrapped(x) for x in tensors]
            pairs = np.reshape([end.flat[0] for end in ends], (-1, 2))
            scales = [Scale(low, high, np.iinfo(reads[1:])) for low, high in pairs]
            result, scale = with_attrs(kernel, attrs)(*values, *scales)
            return result, scale.low, scale.high

        return op(
            name,
            typed(inputs),
            typed(outputs),
            specs,
            shape=shapes,
            static=static,
            summary=kernel.__doc__,
        )(run)

    return define
