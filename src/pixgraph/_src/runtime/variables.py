"""The variables of a loaded model or graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dispatch import apply, convert_input
from pixgraph._src.core.graph import Graph, Operation
from pixgraph._src.core.tensor import EagerTensor, Readable, Tensor, TensorLike, TensorSpec
from pixgraph._src.ops.state.cell import cell_of
from pixgraph._src.proto.variable_pb2 import SaveSliceInfoDef

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


def spec_of(node: Operation) -> TensorSpec:
    """Return what a variable's node says that it holds."""
    shape = node._attrs["shape"] if node.type == "VarHandleOp" else node.outputs[0].shape
    return TensorSpec(shape, node._attrs["dtype"], f"{node.name}:0")


class Variable(Readable):
    """A tensor that keeps its value between calls. Ops take it in place of that value."""

    def __init__(self, handle: Tensor, spec: TensorSpec, *, trainable: bool) -> None:
        self.handle = handle
        self.name = spec.name or ""
        self.shape = spec.shape
        self.dtype = spec.dtype
        self.trainable = trainable

    def get_shape(self) -> Any:
        return self.shape

    def value(self) -> Tensor:
        if self.handle.dtype is not dtypes.resource:
            return self.handle
        value: Tensor = apply("ReadVariableOp", [self.handle], {"dtype": self.dtype})
        value.set_shape(self.shape)
        return value

    def _as_graph_element(self) -> Tensor:
        raise TypeError(f"{self.name} belongs to a loaded model, and not to a graph. Use numpy().")

    def read_value(self) -> Tensor:
        return self.value()

    def assign(self, value: TensorLike) -> Any:
        """Set the value. In a graph this only adds a node, and returns what runs it."""
        return self._update("Assign", value)

    def assign_add(self, delta: TensorLike) -> Any:
        return self._update("AssignAdd", delta)

    def assign_sub(self, delta: TensorLike) -> Any:
        return self._update("AssignSub", delta)

    def _update(self, op_type: str, value: TensorLike) -> Any:
        operand = convert_input(value, self.dtype)
        if not self.shape.is_compatible_with(operand.shape):
            raise ValueError(f"{self.name} has shape {self.shape}, got {tuple(operand.shape)}.")
        if self.handle.dtype is not dtypes.resource:
            return apply(op_type, [self.handle, operand], {})
        node = apply(f"{op_type}VariableOp", [self.handle, operand], {})
        if node is None:
            return self
        updated = self.value()
        updated.op.control_inputs.append(node)
        return updated

    def numpy(self) -> Any:
        """Return a copy of the value."""
        if not isinstance(self.handle, EagerTensor):
            return self.handle.numpy()  # Which says why there is none.
        return EagerTensor(cell_of(self.handle._array).read()).numpy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.numpy()) if isinstance(self.handle, EagerTensor) else True

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.value())

    def __repr__(self) -> str:
        return f"<pg.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}>"


class GraphVariable(Variable):
    """A variable of a graph. Each session has a value of its own for it."""

    def __init__(self, node: Operation, *, trainable: bool = False) -> None:
        super().__init__(node.outputs[0], spec_of(node), trainable=trainable)
        self.op = node
        self.graph: Graph = node.graph
        self.initializer: Operation | None = None
        self.initial_value: Tensor | None = None
        self._snapshot: Tensor | None = None
        self._part_of: SaveSliceInfoDef | None = None  # Set on a slice of a partitioned variable.

    def _as_graph_element(self) -> Tensor:
        if self._snapshot is None:
            self._snapshot = self.value()
        return self._snapshot

    def eval(self, session: context.Runner | None = None) -> Any:
        return context.session_or_default(session).run(self)

    def load(self, value: npt.ArrayLike, session: context.Runner | None = None) -> None:
        """Set the value in a session, without adding a node."""
        if self.initializer is None:
            raise ValueError(f"{self.name} has no initializer to feed. Run `assign` instead.")
        self.initializer.run({self.initializer.inputs[1]: value}, session)
