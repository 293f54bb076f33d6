"""Graphs and their nodes. A graph only grows, so a plan that was made from it stays valid."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pixgraph._src.core import (
    attrs as attr_values,
    context,
    graph_pickling,
    inference,
    interface,
    user_ops,
)
from pixgraph._src.core.adoption import adopt, describe
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.graph_defs import write_graph_def
from pixgraph._src.core.inference import Known
from pixgraph._src.core.interface import Attrs, Interface
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.names import Names
from pixgraph._src.core.origins import Origin
from pixgraph._src.core.pickling import Shared
from pixgraph._src.core.registry import OPS, Op
from pixgraph._src.core.tensor import EagerTensor, Readable, SymbolicTensor, Tensor
from pixgraph._src.proto.graph_pb2 import GraphDef, NodeDef
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef
from pixgraph._src.proto.op_def_pb2 import OpDef

# The GraphDef version of TensorFlow 1.15, the last whose graphs hold contrib ops.
_PRODUCER = 134


class Operation(Shared):
    """A node of a graph.

    A node that came from a file keeps its NodeDef, so that attrs and fields that pixgraph does
    not know survive. While its op has no OpDef, `_interface` is None and `_attrs` is empty.
    """

    def __init__(
        self,
        graph: Graph,
        name: str,
        op_type: str,
        inputs: Sequence[SymbolicTensor],
        control_inputs: Sequence[Operation],
        op_interface: Interface | None,
        attrs: Attrs,
        stored: NodeDef | None,
    ) -> None:
        self.graph = graph
        self.name = name
        self.type = op_type
        self.inputs = tuple(inputs)
        self.control_inputs = list(control_inputs)
        self.outputs: list[SymbolicTensor] = []
        self._interface = op_interface
        self._attrs = attrs
        self._stored = stored
        # With no OpDef: the output that a function means by each name and index.
        self._ports: dict[tuple[str, int], int] = {}
        self._origin: Origin | None = None  # Set if the node came from a file.
        self._instance = name  # The key of its state.
        self._position = -1  # In the graph. Every input but a loop's back edge comes earlier.

    @property
    def _op(self) -> Op | None:
        """The definition, as it stands now: a user may supply one after the graph is loaded."""
        op = user_ops.find(self.type, self._interface)
        if op and op.interface is self._interface:
            return op
        with self.graph._lock:
            if self._interface is None and self._runs:
                describe(self)
            op = user_ops.find(self.type, self._interface)
            if op and op.interface is not self._interface:
                adopt(self, op.interface)
        return op

    @property
    def _runs(self) -> bool:
        return user_ops.has_kernel(self.type)

    @property
    def device(self) -> str:
        """The device that the file asked for. pixgraph keeps it, and runs everything on the CPU."""
        return self._stored.device if self._stored else ""

    @property
    def op_def(self) -> OpDef | None:
        return self._interface.op_def if self._interface else None

    @property
    def node_def(self) -> NodeDef:
        node = NodeDef()
        if self._stored:
            node.CopyFrom(self._stored)
        node.name, node.op = self.name, self.type
        node.input[:] = [x.name if x.value_index else x.op.name for x in self.inputs]
        node.input.extend(f"^{control.name}" for control in self.control_inputs)
        for name, attr in self._interface.attrs.items() if self._interface else ():
            if name not in node.attr:
                node.attr[name].CopyFrom(attr_values.to_proto(self._attrs[name], attr.type))
        return node

    def get_attr(self, name: str) -> Any:
        attrs = self.node_def.attr
        if name not in attrs:
            raise ValueError(f"Node {self.name!r} has no attr {name!r}. It has {sorted(attrs)}.")
        return attr_values.public_value(attrs[name])

    def values(self) -> tuple[SymbolicTensor, ...]:
        return tuple(self.outputs)

    def run(self, feed_dict: Any = None, session: context.Runner | None = None) -> None:
        context.session_or_default(session).run(self, feed_dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return graph_pickling.node_named, (self.graph, self.name)

    def __repr__(self) -> str:
        return f"<pg.Operation {self.name!r} type={self.type}>"


class _Ambient(threading.local):
    """What the `with` blocks around a thread's code mean for the nodes that it adds."""

    scope = ""  # Empty, or a prefix that ends in a slash.
    controls: tuple[Operation, ...] = ()


class Graph(Shared):
    """A set of nodes. While it is the default graph, ops add to it and do not run.

    >>> with pg.Graph().as_default() as graph:
    ...     doubled = pg.compat.v1.placeholder(pg.float32, [None, 3], name="x") * 2
    >>> [node.name for node in graph.get_operations()], doubled.shape
    (['x', 'mul/y', 'mul'], TensorShape([None, 3]))
    """

    def __init__(self) -> None:
        self.building_function = False
        self.finalized = False
        self.seed: int | None = None  # Of the random ops that are added from now on.
        self._nodes: dict[str, Operation] = {}
        self._names = Names()
        self._ambient = _Ambient()
        self._outer: Graph | None = None  # Set in the body of a condition or a loop.
        self._collections: dict[Any, list[Any]] = {}
        self._origin: Origin | None = None  # Of the last import, for its functions.
        self._lock = new_lock()
        # All of the GraphDef but its nodes: versions, functions and whatever else was loaded.
        self._header = GraphDef(versions={"producer": _PRODUCER})
        # Likewise of a MetaGraph that was loaded into the empty graph, for when it is saved again.
        self._loaded = MetaGraphDef()
        self._source: graph_pickling.Source | None = None  # Set along with that.
        self._has_owner = False  # Whether it is a model's, with which it can be pickled.

    def __reduce__(self) -> tuple[Any, ...]:
        return graph_pickling.reduce(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        graph_pickling.fill(self, state)

    @property
    def _outermost(self) -> Graph:
        return self._outer._outermost if self._outer else self

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Graph]:
        with context.pushed(context.thread.graphs, self):
            yield self

    def finalize(self) -> None:
        """Refuse any more nodes."""
        self.finalized = True

    def unique_name(self, name: str) -> str:
        """Reserve the first of `name`, name_1, name_2, ... in the present scope that is free.

        A name that ends in a slash, as `name_scope` yields them, has its scope in it already.
        """
        if name.endswith("/"):
            return self._names.exact(name.rstrip("/"))
        return self._names.fresh(self._ambient.scope + name)

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Put a prefix ahead of the names of new nodes, and yield it. None leaves all scopes.

        A scope that is opened twice gets a number the second time, unless `name` ends in a slash.
        """
        before = self._ambient.scope
        is_whole = not name or name.endswith("/")
        self._ambient.scope = (name or "") if is_whole else f"{self.unique_name(name or '')}/"
        try:
            yield self._ambient.scope
        finally:
            self._ambient.scope = before

    def get_name_scope(self) -> str:
        return self._ambient.scope.rstrip("/")

    @contextlib.contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Have new nodes wait for these nodes and tensors. None sets aside the blocks around it."""
        before = self._ambient.controls
        controls = [] if control_inputs is None else list(before)
        for item in () if control_inputs is None else control_inputs:
            controls += [x for node in node_of(item) for x in self._await(node)]
        self._ambient.controls = tuple(controls)
        try:
            yield
        finally:
            self._ambient.controls = before

    def get_operations(self) -> list[Operation]:
        return list(self._nodes.values())

    def get_operation_by_name(self, name: str) -> Operation:
        if ":" in name:
            raise ValueError(f"{name!r} names a tensor. Leave out the ':' and the index.")
        if name not in self._nodes:
            raise KeyError(f"The graph has no node named {name!r}.")
        return self._nodes[name]

    def get_tensor_by_name(self, name: str) -> SymbolicTensor:
        node_name, _, index = name.partition(":")
        if not index.isdecimal():
            raise ValueError(f"{name!r} does not name a tensor. Try '{node_name}:0'.")
        outputs = self.get_operation_by_name(node_name).outputs
        if int(index) >= len(outputs):
            raise KeyError(f"There is no tensor {name!r}: the node has {len(outputs)} outputs.")
        return outputs[int(index)]

    def as_graph_element(self, obj: object) -> SymbolicTensor | Operation:
        """Return the tensor or node of this graph that `obj` is, or names."""
        if isinstance(obj, Readable):
            obj = obj._as_graph_element()
        if isinstance(obj, bytes):
            obj = obj.decode()
        if isinstance(obj, str):
            return self.get_tensor_by_name(obj) if ":" in obj else self.get_operation_by_name(obj)
        if not isinstance(obj, SymbolicTensor | Operation):
            raise TypeError(f"Expected a symbolic tensor, a node or a name, got {obj!r}.")
        if obj.graph is not self:
            raise ValueError(f"{obj!r} belongs to another graph.")
        return obj

    def _capture(self, tensor: Tensor) -> SymbolicTensor:
        """Return what stands for a tensor in this graph."""
        if isinstance(tensor, EagerTensor):
            return add_constant(self, tensor, "Const")
        assert isinstance(tensor, SymbolicTensor)
        if tensor.graph is not self:
            raise ValueError(
                f"{tensor!r} belongs to another graph than the op that it is passed to."
            )
        return tensor

    def _await(self, node: Operation) -> list[Operation]:
        """Return the control inputs by which a node of this graph waits for `node`."""
        self.as_graph_element(node)
        return [node]

    def as_graph_def(self, *, add_shapes: bool = False) -> GraphDef:
        return write_graph_def(self._header, self.get_operations(), shapes=add_shapes)

    @contextlib.contextmanager
    def device(self, device_name_or_function: object) -> Iterator[None]:
        """Do nothing, for code that names a device. The backend decides where ops run."""
        yield

    def add_to_collection(self, name: Any, value: Any) -> None:
        self.get_collection_ref(name).append(value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """Return the collection itself, to be changed."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """Return a copy: all the items, or those whose `name` starts with the pattern `scope`."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def get_all_collection_keys(self) -> list[str]:
        return [name for name in self._collections if isinstance(name, str)]

    @property
    def collections(self) -> list[Any]:
        return list(self._collections)

    def clear_collection(self, name: Any) -> None:
        self._collections.pop(name, None)


def make_node(
    graph: Graph,
    name: str,
    op_interface: Interface,
    inputs: Sequence[SymbolicTensor],
    attrs: Attrs,
    control_inputs: Sequence[Operation] = (),
    stored: NodeDef | None = None,
    *,
    infer: bool = True,
) -> Operation:
    """Return a node with complete `attrs` and inferred outputs, for `add_nodes` to add."""
    op_type = op_interface.name
    node = Operation(graph, name, op_type, inputs, control_inputs, op_interface, attrs, stored)
    types = interface.flat_types(op_interface.outputs, attrs)
    known = [Known()] * len(types)
    if infer and (op := node._op):
        try:
            known = inference.infer(op, attrs, [x._known for x in inputs])
        except ValueError as error:
            raise ValueError(f"{op_type} node {name!r}: {error}") from None
    node.outputs = [SymbolicTensor(node, at, types[at], known[at]) for at in range(len(types))]
    return node


def add_nodes(graph: Graph, nodes: Sequence[Operation]) -> None:
    if graph.finalized and graph.building_function:
        raise TypeError(
            "A tensor from inside a pg.function, a cond or a loop was used outside it. "
            "Return it instead."
        )
    if graph.finalized:
        raise RuntimeError("The graph is finalized, and takes no more nodes.")
    if controls := graph._ambient.controls:
        together = set(nodes)
        for node in nodes:
            if together.isdisjoint([*(x.op for x in node.inputs), *node.control_inputs]):
                node.control_inputs[:] = dict.fromkeys([*node.control_inputs, *controls])
    with graph._lock:
        for node in nodes:
            node._position = len(graph._nodes)
            graph._nodes[node.name] = node
            graph._names.note(node.name)
    for node in nodes:
        context.record(node)


def add_constant(graph: Graph, value: Array | EagerTensor, name: str) -> SymbolicTensor:
    if graph._outer and isinstance(value, EagerTensor):
        return graph._capture(value)  # So that a gradient finds it among the caller's inputs.
    array = value._array if isinstance(value, EagerTensor) else value
    const = OPS["Const"].interface
    attrs = const.complete({"value": array, "dtype": array.dtype})
    node = make_node(graph, graph.unique_name(name), const, (), attrs)
    add_nodes(graph, [node])
    if array is not value:
        node.outputs[0]._captured = value
    return node.outputs[0]


def node_of(item: object) -> list[Operation]:
    """Return the node to wait for, if there is one. What was computed at once needs no waiting."""
    if isinstance(item, Operation):
        return [item]
    if item is not None and not isinstance(item, Tensor | Readable):
        raise TypeError(f"Expected a node or a tensor to wait for, got {item!r}.")
    return [node] if (node := getattr(item, "op", None)) else []


def add_group(graph: Graph, nodes: Sequence[Operation], name: str) -> Operation:
    """Add a node that does nothing, once `nodes` have run."""
    group = make_node(graph, graph.unique_name(name), OPS["NoOp"].interface, (), {}, nodes)
    add_nodes(graph, [group])
    return group


def graph_for(inputs: Sequence[object]) -> Graph:
    """Return the graph in which a node with these inputs, symbolic or not, belongs."""
    graph = get_default_graph()
    if graph.building_function:
        return graph
    return next((x.graph for x in inputs if isinstance(x, SymbolicTensor)), graph)


_global_graph = Graph()


def get_default_graph() -> Graph:
    """Return the innermost graph that this thread has entered, or else the global one."""
    return context.thread.graphs[-1] if context.thread.graphs else _global_graph


def reset_default_graph() -> None:
    """Replace the global graph with an empty one."""
    global _global_graph
    if context.thread.graphs:
        raise AssertionError("Leave the `with` block of the default graph before resetting it.")
    _global_graph = Graph()
