"""Building the functions of If and While nodes. Each is a graph that captures what is around it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pixgraph._src.core import context
from pixgraph._src.core.autodiff import identity_of
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.effects import side_effects
from pixgraph._src.core.graph import Graph, Operation, add_nodes, make_node
from pixgraph._src.core.inference import Known
from pixgraph._src.core.origins import Body, Origin
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.shapes import Shape, TensorShape, as_shape
from pixgraph._src.core.tensor import SymbolicTensor, Tensor
from pixgraph._src.proto.graph_pb2 import FunctionDef
from pixgraph._src.proto.op_def_pb2 import NameAttrList


class BodyGraph(Graph):
    """A tensor from outside that one of its ops reads becomes one more argument."""

    def __init__(self, outer: Graph) -> None:
        super().__init__()
        self.building_function = True
        self._outer: Graph = outer
        self._collections = outer._collections
        self.captured: dict[int, SymbolicTensor] = {}  # Tensors of the outer graph, by identity.
        self.awaited: list[Operation] = []  # Nodes outside, which its caller has to wait for.
        self._arguments: dict[int, SymbolicTensor] = {}

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """A tape outside sees the node that calls this graph, and not the graph's own."""
        self.finalized = False
        try:
            with self.as_default(), context.without_tapes():
                yield
        finally:
            self.finalized = True

    def argument(self, dtype: DType, shape: Shape) -> SymbolicTensor:
        own = OPS["Placeholder"].interface
        attrs = own.complete({"dtype": dtype, "shape": TensorShape(shape)})
        node = make_node(self, self._names.fresh("argument"), own, (), attrs)
        with self.control_dependencies(None):
            add_nodes(self, [node])
        return node.outputs[0]

    def _capture(self, tensor: Tensor) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor) and tensor.graph is self:
            return tensor
        if (key := identity_of(tensor)) not in self._arguments:
            outside = self._outer._capture(tensor)
            if identity_of(outside) != key:  # A gradient's graph has another in its place.
                return self._capture(outside)
            self.captured[key] = outside
            inside = self._arguments[key] = self.argument(outside.dtype, None)
            inside._known = outside._known
            inside._captured = outside if outside._captured is None else outside._captured
        return self._arguments[key]

    def _await(self, node: Operation) -> list[Operation]:
        if node.graph is self:
            return [node]
        self.awaited.append(node)
        return []


@dataclass(eq=False)
class Built:
    """The library of one node. None of its functions came from a file."""

    bodies: Mapping[str, Body]
    functions: Mapping[str, FunctionDef] = field(default_factory=dict)

    def body(self, function: NameAttrList) -> Body:
        return self.bodies[function.name]


def close(
    graphs: Sequence[BodyGraph],
    arguments: Sequence[Sequence[SymbolicTensor]],
    results: Sequence[Sequence[Tensor]],
) -> tuple[list[Body], list[SymbolicTensor]]:
    """Return functions that each take their arguments and then all that any captures, and that."""
    outputs = []
    for graph, own in zip(graphs, results, strict=True):
        with graph.building():
            outputs.append(tuple(map(graph._capture, own)))
    captured = list({identity_of(x): x for own in graphs for x in own.captured.values()}.values())
    bodies = []
    for graph, given, own in zip(graphs, arguments, outputs, strict=True):
        with graph.building():
            inputs = (*given, *map(graph._capture, captured))
        bodies.append(Body(inputs, own, side_effects(graph.get_operations())))
    return bodies, captured


def add_caller(
    op_type: str,
    name: str,
    inputs: Sequence[SymbolicTensor],
    graphs: Sequence[BodyGraph],
    bodies: Mapping[str, Body],
    **attrs: Any,
) -> Operation:
    """Add an If or a While. `bodies` has the function for each attr that names one."""
    graph, is_stateful = graphs[0]._outer, any(body.effects for body in bodies.values())
    own = OPS[op_type if is_stateful else f"Stateless{op_type}"].interface
    name = graph.unique_name(name)
    attrs |= {attr: f"{name}/{attr}" for attr in bodies}
    node = make_node(graph, name, own, inputs, own.complete(attrs))
    node._origin = Origin(Built({attrs[attr]: body for attr, body in bodies.items()}))
    with graph.control_dependencies([x for inner in graphs for x in inner.awaited]):
        add_nodes(graph, [node])
    return node


def add_if(
    condition: Tensor, graphs: Sequence[BodyGraph], results: Sequence[Sequence[Tensor]], name: str
) -> list[SymbolicTensor]:
    """Add a node that gives the results of the first graph if `condition`, or the second's."""
    (then, otherwise), captured = close(graphs, [(), ()], results)
    pairs = zip(then.outputs, otherwise.outputs, strict=True)
    return add_caller(
        "If",
        name,
        [graphs[0]._outer._capture(condition), *captured],
        graphs,
        {"then_branch": then, "else_branch": otherwise},
        Tcond=condition.dtype,
        Tin=[x.dtype for x in captured],
        Tout=[y.dtype for y in then.outputs],
        output_shapes=[TensorShape(_either(a, b)) for a, b in pairs],
    ).outputs[:]


def expose(node: Operation, branch: str, tensor: SymbolicTensor) -> SymbolicTensor:
    """Give an If one more output, which is a tensor of the branch `branch` if that is taken."""
    assert node._origin
    bodies, attrs = {}, dict(node._attrs)
    for attr in ("then_branch", "else_branch"):
        body = node._origin.library.body(attrs[attr])
        result = tensor if attr == branch else _stand_in(body.outputs[0].graph, tensor)
        attrs[attr] = NameAttrList(name=f"{node.name}/{attr}")
        bodies[attrs[attr].name] = body._replace(outputs=(*body.outputs, result))
    shapes = attrs["output_shapes"] or [TensorShape(None)] * len(node.outputs)
    shape = tensor.shape if tensor.shape.is_fully_defined() else TensorShape(None)
    node._attrs = attrs | {
        "Tout": (*attrs["Tout"], tensor.dtype),
        "output_shapes": (*shapes, shape),
    }
    node._origin, node._stored = Origin(Built(bodies), node._origin.environment), None
    known = Known(tensor._known.shape)
    node.outputs.append(SymbolicTensor(node, len(node.outputs), tensor.dtype, known))
    return node.outputs[-1]


def _stand_in(graph: Graph, like: SymbolicTensor) -> SymbolicTensor:
    own = OPS["FakeParam"].interface
    attrs = own.complete({"dtype": like.dtype, "shape": like.shape})
    node = make_node(graph, graph._names.fresh("stand_in"), own, (), attrs)
    was_finalized, graph.finalized = graph.finalized, False
    with context.without_tapes():
        add_nodes(graph, [node])
    graph.finalized = was_finalized
    return node.outputs[0]


def _either(first: SymbolicTensor, second: SymbolicTensor) -> Shape:
    a, b = as_shape(first.shape), as_shape(second.shape)
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))
