"""From nodes to a GraphDef, with the functions that they call."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pixgraph._src.core import dtypes, stacks
from pixgraph._src.core.effects import keeping_order
from pixgraph._src.core.origins import Body, Library
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.proto.graph_pb2 import FunctionDef, GraphDef, NodeDef

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation


def write_graph_def(
    header: GraphDef, nodes: Iterable[Operation], *, shapes: bool = False, as_loaded: bool = False
) -> GraphDef:
    """Return `header` with the nodes, and with any functions of theirs that it lacks.

    With `as_loaded`, a node from a file gains no attr, so that whatever read it before still can.
    """
    graph_def = GraphDef()
    graph_def.CopyFrom(header)
    writer = _Writer(graph_def)
    for node in nodes:
        written = writer.node_def(node)
        if as_loaded and node._stored:
            for name in set(written.attr) - set(node._stored.attr):
                del written.attr[name]
        elif shapes and node.outputs and node._interface:
            recorded = written.attr["_output_shapes"].list.shape
            del recorded[:]
            recorded.extend(tensor.shape.as_proto() for tensor in node.outputs)
        graph_def.node.append(written)
    return graph_def


def name_in_function(tensor: SymbolicTensor) -> str:
    """Return "node:output:index", which is how a function's body names a tensor."""
    node = tensor.op
    ports = list(node._ports)
    if node._interface and not ports:
        outputs = node._interface.outputs
        ports = [(x.name, at) for x in outputs for at in range(len(x.types(node._attrs)))]
    port, index = ports[tensor.value_index]
    return f"{node.name}:{port}:{index}"


def nodes_of(body: Body) -> list[Operation]:
    """Return a function's nodes, but for those that stand for its arguments."""
    graphs = [x.graph for x in body.outputs] + [x.graph for x in body.effects]
    arguments = {tensor.op for tensor in body.inputs}
    return [x for graph in graphs[:1] for x in graph.get_operations() if x not in arguments]


class _Writer:
    def __init__(self, graph_def: GraphDef) -> None:
        self._graph_def = graph_def
        self._functions = {x.signature.name: x for x in graph_def.library.function}
        self._is_present: dict[int, bool] = {}
        self._names: dict[int, str] = {}

    def node_def(self, node: Operation) -> NodeDef:
        written, origin = node.node_def, node._origin
        if origin is None or node._interface is None or not node._interface.function_attrs:
            return written
        if not self._has_all_of(origin.library):
            for value in (written.attr[name] for name in node._interface.function_attrs):
                for callee in [value.func] if value.HasField("func") else value.list.func:
                    callee.name = self._add(callee.name, origin.library.body(callee))
                    callee.attr.clear()  # A template's body has them filled in.
        return written

    def _has_all_of(self, library: Library) -> bool:
        """Two models in one graph may well have different functions of one name."""
        if id(library) not in self._is_present:
            same = [self._functions.get(name) == x for name, x in library.functions.items()]
            self._is_present[id(library)] = bool(same) and all(same)
        return self._is_present[id(library)]

    def _add(self, wanted: str, body: Body) -> str:
        if id(body) not in self._names:
            wanted = re.sub(r"\W", "_", wanted, flags=re.ASCII)
            choices = (f"{wanted}_{n}" if n else wanted for n in itertools.count())
            name = self._names[id(body)] = next(x for x in choices if x not in self._functions)
            self._functions[name] = FunctionDef(signature={"name": name})
            stacks.descend(self._fill, self._functions[name], body)
            self._graph_def.library.function.append(self._functions[name])
        return self._names[id(body)]

    def _fill(self, function: FunctionDef, body: Body) -> None:
        nodes, signature = nodes_of(body), function.signature
        taken = {node.name for node in nodes}
        labels = (x for at in itertools.count() if (x := f"argument_{at}") not in taken)
        arguments = {tensor.op: next(labels) for tensor in body.inputs}

        def name_of(tensor: SymbolicTensor) -> str:
            return arguments.get(tensor.op) or name_in_function(tensor)

        for tensor in body.inputs:
            signature.input_arg.add(name=name_of(tensor), type=dtypes.to_enum(tensor.dtype))
        for at, tensor in enumerate(body.outputs):
            signature.output_arg.add(name=f"result_{at}", type=dtypes.to_enum(tensor.dtype))
            function.ret[f"result_{at}"] = name_of(tensor)
        edges, last = keeping_order(nodes)
        for node in nodes:
            written = self.node_def(node)
            controls = dict.fromkeys([*node.control_inputs, *edges.get(node, ())])
            written.input[:] = map(name_of, node.inputs)
            written.input.extend(f"^{arguments.get(x, x.name)}" for x in controls)
            function.node_def.append(written)
        for node in last:
            signature.control_output.append(node.name)
            function.control_ret[node.name] = node.name
        signature.is_stateful = bool(body.effects)
