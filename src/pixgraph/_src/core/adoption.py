"""Fits a stored node to an OpDef, as it is loaded or once a user has supplied one."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pixgraph._src.core import dtypes, interface
from pixgraph._src.core.errors import InvalidArgumentError
from pixgraph._src.core.inference import Known
from pixgraph._src.core.interface import Attrs, Interface
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.core.undescribed import Undescribed

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation

_MOST_OUTPUTS = 1 << 18  # Each is an object, however few bytes of a file ask for it.


def describe(node: Operation) -> None:
    """Let a node that has no OpDef run on a user's kernel."""
    own = Undescribed(node)
    with _blaming(node, "is not valid"):
        node._attrs = own.complete(node.node_def.attr)
    node._interface = own


def adopt(node: Operation, own: Interface) -> None:
    """Give a node of a graph another OpDef. Its tensors stay the same objects."""
    with _blaming(node, "does not fit the op as you defined it"):
        attrs = own.complete(node._stored.attr if node._stored else node._attrs)
        check_inputs(node.inputs, own, attrs)
        check_output_count(interface.count(own.outputs, attrs))
        types = interface.flat_types(own.outputs, attrs)
        outputs = _placed_outputs(node, own, attrs, types)
    for at, dtype in enumerate(types):
        tensor = outputs.setdefault(at, SymbolicTensor(node, at, dtype, Known()))
        tensor.value_index, tensor._dtype = at, dtype
    node.outputs, node._attrs, node._ports = [outputs[at] for at in range(len(types))], attrs, {}
    node._interface = own  # Last, since another thread takes it to mean that all is done.


def check_output_count(count: int) -> None:
    if count > _MOST_OUTPUTS:
        raise ValueError(
            f"it takes {count:,} outputs to load it, and {_MOST_OUTPUTS:,} is the most."
        )


def check_inputs(inputs: Sequence[SymbolicTensor], own: Interface, attrs: Attrs) -> None:
    if len(inputs) != (expected := interface.count(own.inputs, attrs)):
        raise ValueError(f"expected {expected} inputs, got {len(inputs)}.")
    for tensor, dtype in zip(inputs, interface.flat_types(own.inputs, attrs), strict=True):
        if tensor.dtype is dtypes.unknown:
            tensor._dtype = dtype
        elif tensor.dtype is not dtype:
            raise TypeError(f"input {tensor.name!r} must be {dtype.name}, got {tensor.dtype.name}.")


def first_of_port(own: Interface, attrs: Attrs, port: str) -> int | None:
    """Return where the output of this name starts among a node's tensors."""
    for argument, where in zip(own.outputs, interface.positions(own.outputs, attrs), strict=True):
        if argument.name == port:
            return where if isinstance(where, int) else int(where.start)
    return None


@contextlib.contextmanager
def _blaming(node: Operation, problem: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        message = f"{node.type} node {node.name!r} {problem}: {error}"
        raise InvalidArgumentError(node.node_def, node, message) from None


def _placed_outputs(
    node: Operation, own: Interface, attrs: Attrs, types: Sequence[dtypes.DType]
) -> dict[int, SymbolicTensor]:
    """Return the tensors that the node has so far, by their places under the OpDef."""
    placed = {} if node._ports else dict(enumerate(node.outputs))
    for (port, index), at in node._ports.items():
        if (first := first_of_port(own, attrs, port)) is None:
            raise ValueError(f"its function reads an output named {port!r}.")
        placed[first + index] = node.outputs[at]
    if not types and list(placed) == [0] and placed[0].dtype is dtypes.unknown:
        return {}  # A node of an unknown op gets one output, whether or not anything reads it.
    for at, tensor in placed.items():
        if at >= len(types):
            raise ValueError(f"the graph reads {at + 1} outputs, and the op has {len(types)}.")
        if tensor.dtype not in (dtypes.unknown, types[at]):
            raise TypeError(f"output {at} is read as {tensor.dtype.name}, not {types[at].name}.")
    return placed
