"""What is known of a node's outputs as the graph is built: their shapes and, if small, values.

Values matter because models compute shapes: Shape, StridedSlice and Pack feed a Reshape. A value
that is known in part is an object array, with None for the unknown elements.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes, interface, kernels
from pixgraph._src.core.errors import KERNEL_FAILURES
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op
from pixgraph._src.core.shapes import Shape, count_elements, count_listed

_LARGEST_TRACKED = 64  # Elements. Enough for any shape, and for the paddings of any rank.


class Known(NamedTuple):
    shape: Shape = None
    value: Array | None = None


def of(array: Array) -> Known:
    """Return what is tracked of a constant."""
    is_tracked = count_listed(array.shape) <= _LARGEST_TRACKED and not array.dtype.hasobject
    return Known(array.shape, array if is_tracked else None)


def infer(op: Op, attrs: Attrs, inputs: Sequence[Known]) -> list[Known]:
    """Apply an op's rules. Raises a ValueError if the inputs are already known to be wrong."""
    types = interface.flat_types(op.interface.outputs, attrs)
    if op.shape_rule is None:
        return [Known()] * len(types)
    names = interface.flat_names(op.interface.inputs, attrs)
    operands = [
        Operand(name, known.shape, None if known.value is None else known.value.tolist())
        for name, known in zip(names, inputs, strict=True)
    ]
    shapes = kernels.apply_rule(op, op.shape_rule, attrs, operands)
    shapes = [None if shape is None else tuple(shape) for shape in shapes]

    values: Sequence[Array | None] = [None] * len(types)
    numeric = all(dtype.is_integer or dtype.is_floating for dtype in types)
    if numeric and op.is_pure and all(map(_small, shapes)):
        # A failure is reported if and when the node runs.
        with contextlib.suppress(*KERNEL_FAILURES), np.errstate(all="ignore"):
            found = _values(op, attrs, inputs, operands)
            values = [_settle(value, dtype) for value, dtype in zip(found, types, strict=True)]
    return list(map(Known, shapes, values))


def _values(
    op: Op, attrs: Attrs, inputs: Sequence[Known], operands: Sequence[Operand]
) -> Sequence[Array | None]:
    small = all(_small(known.shape) for known in inputs)
    if small and all(map(_is_whole, inputs)):
        return kernels.bind(op, attrs, native=False)(*[known.value for known in inputs])
    if op.value_rule:
        return kernels.apply_rule(op, op.value_rule, attrs, operands)
    static = kernels.static_positions(op, attrs)
    if op.rearranges and small and all(_is_whole(inputs[position]) for position in static):
        arguments = [
            operands[position].value if position in static else _with_gaps(known)
            for position, known in enumerate(inputs)
        ]
        return kernels.apply_rule(op, op.kernel, attrs, arguments)
    return [None] * len(interface.flat_types(op.interface.outputs, attrs))


def _with_gaps(known: Known) -> Array:
    sizes: Any = known.shape
    return np.full(sizes, known.value, np.dtype(object))


def _settle(value: Array | None, dtype: dtypes.DType) -> Array | None:
    """Return a typed array if all is known, an object array if some is, and else None."""
    elements = np.asarray(value, object)
    unknown = sum(element is None for element in elements.flat)
    if not unknown:
        return np.asarray(value, dtypes.to_numpy(dtype))
    return elements if unknown < elements.size else None


def _small(shape: Shape) -> bool:
    count = count_elements(shape)
    return count is not None and count <= _LARGEST_TRACKED


def _is_whole(known: Known) -> bool:
    return known.value is not None and not known.value.dtype.hasobject
