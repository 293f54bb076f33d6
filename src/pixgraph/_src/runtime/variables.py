"""Variables: those that hold a value, and those of a graph, whose values are in sessions."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from pixgraph._src.compiler.inlining import inline
from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core import bodies, context, dtypes, handles, interface
from pixgraph._src.core.dispatch import apply, convert_input, convert_to_tensor
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.graph import Graph, Operation, get_default_graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.shapes import ShapeLike, TensorShape
from pixgraph._src.core.tensor import (
    EagerTensor,
    Readable,
    SymbolicTensor,
    Tensor,
    TensorLike,
    TensorSpec,
)
from pixgraph._src.ops.state.cell import Cell, cell_of
from pixgraph._src.ops.state.variables import ANONYMOUS
from pixgraph._src.proto.variable_pb2 import SaveSliceInfoDef, VariableDef
from pixgraph._src.runtime.environment import Environment

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
MADE_IN_A_TRACE = ("variables made in a trace",)  # A collection's key. No tuple is ever saved.

InitialValue: TypeAlias = TensorLike | Callable[[], TensorLike]


def spec_of(node: Operation) -> TensorSpec:
    """Return what a variable's node says that it holds."""
    shape = node._attrs["shape"] if node.type == "VarHandleOp" else node.outputs[0].shape
    return TensorSpec(shape, node._attrs["dtype"], f"{node.name}:0")


class Variable(Readable):
    """A tensor that keeps its value between calls. Ops take it in place of that value.

    In a graph, each session has a value of its own for it, once `initializer` has run there.

    Parameters
    ----------
    initial_value : a value, or a function that returns one. It gives the shape and the dtype.
    trainable : whether tapes watch it and optimisers change it. They do by default.
    shape : a partial shape, for a variable whose size changes. `validate_shape=False` is any.
    collections : in a graph, those that it joins, in place of the global variables.
    use_resource : in a graph, False makes TensorFlow 1's older kind, which `cond` cannot update.

    >>> count = pg.Variable([1.0, 2.0])
    >>> (count.assign_add([10, 10]) * 2).numpy().tolist()
    [22.0, 24.0]
    """

    initializer: Operation | None = None

    def __new__(cls, *_: Any, **__: Any) -> Any:
        in_graph = not (context.executing_eagerly() or _outermost().building_function)
        if in_graph and cls not in (Variable, GraphVariable):
            raise TypeError(f"A graph cannot hold a {cls.__name__}, which is a subclass.")
        return super().__new__(GraphVariable if in_graph else cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), vars(self)  # A copy keeps its kind in any mode.

    def __init__(
        self,
        initial_value: InitialValue,
        trainable: bool | None = None,
        *,
        validate_shape: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        shape: ShapeLike = None,
        collections: Sequence[str] | None = None,
        use_resource: bool | None = None,
    ) -> None:
        self.trainable = trainable is None or bool(trainable)

        def first_value() -> Tensor:
            given = initial_value() if callable(initial_value) else initial_value
            value = convert_to_tensor(given, dtype, name="initial_value")
            self.dtype = value.dtype
            self.shape = value.shape if shape is None and validate_shape else TensorShape(shape)
            if not self.shape.is_compatible_with(value.shape):
                raise ValueError(f"initial_value has shape {value.shape}, and not {self.shape}.")
            return value

        if isinstance(self, GraphVariable):
            self._add(first_value, name or "Variable", use_resource is not False)
            self._join([GraphKeys.GLOBAL_VARIABLES] if collections is None else collections)
            return
        graph = _outermost()
        with context.in_kernel():  # It is made at once, even in a trace.
            value = first_value()
        cell = Cell(graph._ambient.scope + (name or "Variable"))
        cell.assign(_computed(value), same_shape=False)
        cell.trainable = self.trainable
        self.handle: Tensor = EagerTensor(handles.box(cell, dtypes.resource))
        self.name = f"{cell.name}:0"
        if graph.building_function:
            graph.add_to_collection(MADE_IN_A_TRACE, self)

    @classmethod
    def _of(cls, handle: Tensor, spec: TensorSpec, *, trainable: bool) -> Self:
        """Return the variable for storage that is there already."""
        self = object.__new__(cls)
        self.handle, self.trainable = handle, trainable
        self.name, self.shape, self.dtype = spec.name or "", spec.shape, spec.dtype
        if isinstance(handle, EagerTensor):
            cell_of(handle._array).trainable = trainable
        return self

    def get_shape(self) -> Any:
        return self.shape

    def value(self) -> Tensor:
        return self._read()

    def _read(self, name: str | None = None) -> Tensor:
        if self.handle.dtype is not dtypes.resource:
            return self.handle
        value: Tensor = apply("ReadVariableOp", [self.handle], {"dtype": self.dtype}, name)
        value.set_shape(self.shape)
        return value

    def _as_graph_element(self) -> Tensor:
        raise TypeError(f"{self.name} holds its own value, and belongs to no graph. Use numpy().")

    def read_value(self) -> Tensor:
        return self.value()

    def assign(
        self,
        value: TensorLike,
        use_locking: bool | None = None,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Set the value. In a graph this only adds a node, and returns what runs it.

        That is the new value or, without `read_value`, the node. Each update is atomic, whatever
        `use_locking` is.
        """
        return self._update("Assign", value, name, read_value)

    def assign_add(
        self,
        delta: TensorLike,
        use_locking: bool | None = None,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        return self._update("AssignAdd", delta, name, read_value)

    def assign_sub(
        self,
        delta: TensorLike,
        use_locking: bool | None = None,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        return self._update("AssignSub", delta, name, read_value)

    def _update(self, op_type: str, value: TensorLike, name: str | None, reads: bool) -> Any:
        operand = convert_input(value, self.dtype)
        if not self.shape.is_compatible_with(operand.shape):
            raise ValueError(f"{self.name} has shape {self.shape}, got {tuple(operand.shape)}.")
        if self.handle.dtype is not dtypes.resource:
            if get_default_graph()._outer:
                raise ValueError(
                    f"{self.name} is not a resource variable, so a cond or a loop cannot update it."
                )
            checks = (
                {"validate_shape": self.shape.is_fully_defined()} if op_type == "Assign" else {}
            )
            updated = apply(op_type, [self.handle, operand], checks, name)
            return updated if reads else updated.op
        node = apply(f"{op_type}VariableOp", [self.handle, operand], {}, None if reads else name)
        if node is None or not reads:
            return self if reads else node
        with node.graph.control_dependencies([node]):
            return self._read(name)

    def numpy(self) -> Any:
        """Return a copy of the value."""
        if not isinstance(self.handle, EagerTensor):
            return self.handle.numpy()  # Which says why there is none.
        if not context.executing_eagerly() and _outermost().building_function:
            warnings.warn(
                f"Python reads {self.name} only while the function is traced, so later calls miss "
                "its changes. Pass it to an op, such as pg.cond or pg.cast.",
                stacklevel=2,
            )
        return EagerTensor(cell_of(self.handle._array).read()).numpy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        if isinstance(self.handle, EagerTensor):
            return bool(self.numpy())
        if self.dtype is dtypes.bool:
            message = f"To Python, {self.name} is true whatever a session holds. Use cond."
            warnings.warn(message, stacklevel=2)
        return True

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

    handle: SymbolicTensor
    initial_value: Tensor | None = None
    _snapshot: Tensor | None = None
    _stored: VariableDef | None = None

    @classmethod
    def _of_node(cls, node: Operation, stored: VariableDef | None = None) -> Self:
        self = cls._of(node.outputs[0], spec_of(node), trainable=bool(stored and stored.trainable))
        self._stored = stored
        return self

    def _add(self, first_value: Callable[[], Tensor], name: str, is_resource: bool) -> None:
        """Its nodes go outside any condition or loop, and wait for nothing."""
        graph = _outermost()
        with graph.as_default(), graph.control_dependencies(None), graph.name_scope(name) as scope:
            with context.without_tapes(), graph.name_scope("Initializer"):
                value = first_value()
            if value.graph is not graph:
                raise ValueError(
                    f"The initial value of {scope[:-1]!r} is from another graph, or from inside a "
                    "cond or a loop. Pass a function that makes it."
                )
            attrs = {"dtype": self.dtype, "shape": self.shape}
            if is_resource:
                attrs["shared_name"] = scope.rstrip("/")
            self.handle = apply("VarHandleOp" if is_resource else "VariableV2", [], attrs, scope)
            self.name = self.handle.name
            self._initialize_with(_safe_to_start(value))

    def _initialize_with(self, value: Tensor) -> None:
        self.initial_value = value
        if self.handle.dtype is dtypes.resource:
            self.initializer = apply("AssignVariableOp", [self.handle, value], {}, "Assign")
        else:
            self.initializer = self.assign(value).op
        self._snapshot = apply("Identity", [self], {}, "read")

    def _join(self, collections: Sequence[str]) -> None:
        if isinstance(collections, str):
            raise ValueError(f"collections must be a list of names, got {collections!r}.")
        trained = [GraphKeys.TRAINABLE_VARIABLES] if self.trainable else []
        for key in dict.fromkeys([*collections, *trained]):
            self.graph.add_to_collection(key, self)

    @property
    def op(self) -> Operation:
        return self.handle.op

    @property
    def graph(self) -> Graph:
        return self.handle.graph

    @property
    def _part_of(self) -> SaveSliceInfoDef | None:
        """Set on a slice of a partitioned variable."""
        stored = self._stored
        return (
            stored.save_slice_info_def
            if stored and stored.HasField("save_slice_info_def")
            else None
        )

    def _as_graph_element(self) -> Tensor:
        if self._snapshot is None:
            self._snapshot = self.value()
        return self._snapshot

    def initialized_value(self) -> Tensor:
        """Return the value or, while there is none, the one that `initializer` will give it."""
        if self.initial_value is None:
            raise ValueError(f"The graph has no initial value for {self.name}.")
        if self.handle.dtype is not dtypes.resource:
            return self.initial_value
        is_ready = apply("VarIsInitializedOp", [self.handle], {})
        branches = [bodies.BodyGraph(is_ready.graph) for _ in range(2)]
        with branches[0].building():
            value = self.value()
        return bodies.add_if(is_ready, branches, [[value], [self.initial_value]], "cond")[0]

    def eval(self, session: context.Runner | None = None) -> Any:
        return context.session_or_default(session).run(self)

    def load(self, value: npt.ArrayLike, session: context.Runner | None = None) -> None:
        """Set the value in a session, without adding a node."""
        if self.initializer is None:
            raise ValueError(f"{self.name} has no initializer to feed. Run `assign` instead.")
        self.initializer.run({self.initializer.inputs[1]: value}, session)


def stand_ins(nodes: Sequence[Operation], environment: Environment) -> dict[Operation, Any]:
    """Return a tensor of the default graph for each variable among `nodes` that can have one.

    They are made of the variables' handles, which is what a tape knows them by.
    """
    as_references = {
        tensor.op
        for node in nodes
        if node._interface and node._interface.has_references
        for tensor, is_reference in zip(
            node.inputs,
            interface.flat_references(node._interface.inputs, node._attrs),
            strict=False,
        )
        if is_reference
    }
    found = {}
    for node in (x for x in nodes if x.type in VARIABLE_OPS and x not in as_references):
        handle = environment.handle_of(node)
        if node._attrs["shared_name"] != ANONYMOUS and cell_of(handle._array).value is not None:
            found[node] = convert_to_tensor(handle, name=node.name)
            if node.type != "VarHandleOp":
                found[node] = Variable._of(found[node], spec_of(node), trainable=False).value()
    return found


def _outermost() -> Graph:
    return get_default_graph()._outermost


def _computed(value: Tensor) -> Any:
    if isinstance(value, EagerTensor):
        return value._array
    assert isinstance(value, SymbolicTensor)
    if any(node.type == "Placeholder" for node in needed_nodes([], [value], [])):
        raise ValueError("A variable's initial value cannot depend on a function's arguments.")
    return Environment().compile([], [value], [])()[0]


def _safe_to_start(value: Any) -> Tensor:
    """Return `value` such that other variables need not be initialized before it is computed."""
    graph = value.graph
    nodes = needed_nodes([], [value], [])
    if not any(node.type in VARIABLE_OPS for node in nodes):
        return value  # type: ignore[no-any-return]
    listed = graph.get_collection(GraphKeys.VARIABLES) + graph.get_collection(
        GraphKeys.LOCAL_VARIABLES
    )
    known = {x.op: x for x in listed if getattr(x, "initial_value", None) is not None}
    given, later = {}, []
    changed: set[Operation] = set()
    for node in nodes:
        is_read = node.type == "ReadVariableOp"
        source = node.inputs[0].op if is_read else node
        if source in known and (is_read or node.type != "VarHandleOp"):
            given[node.outputs[0]] = known[source].initialized_value()
            changed.add(node)
        elif any(x.op in changed for x in node.inputs):
            later.append(node)
            changed.add(node)
        else:
            given |= {x: x for x in node.outputs}
    return inline(graph, later, given, None)[value]
