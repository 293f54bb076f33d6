"""Copies part of one graph into another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pixgraph._src.compiler.call_graph import CallGraph
from pixgraph._src.compiler.loops import is_back_edge
from pixgraph._src.compiler.prune import (
    bodies_of,
    check_depth,
    definition_of,
    instance_at,
    is_call,
    needed_nodes,
)
from pixgraph._src.core import deadlines, stacks
from pixgraph._src.core.graph import Graph, Operation, add_nodes, make_node
from pixgraph._src.core.origins import Body, Origin
from pixgraph._src.core.tensor import SymbolicTensor

Tensors = Mapping[SymbolicTensor, SymbolicTensor]


def has_routing(nodes: Sequence[Operation]) -> bool:
    """Tell whether some of the nodes may be dead, or run more than once."""
    return any(definition_of(node).routes for node in nodes)


def inline(graph: Graph, nodes: Sequence[Operation], given: Tensors, environment: Any) -> Tensors:
    """Add copies of `nodes` that read the `given` tensors, and return what each tensor has become.

    Nodes that came from a file go on using the state in `environment`.
    """
    copier = _Copier(graph, environment)
    tensors = copier.copy(nodes, given, scope=graph._ambient.scope)
    add_nodes(graph, copier.copies)
    return tensors


class _Copier:
    def __init__(self, graph: Graph, environment: Any) -> None:
        self._graph = graph
        self._environment = environment
        self._calls = CallGraph()
        self._opened: set[int] = set()
        self.copies: list[Operation] = []

    def copy(
        self,
        nodes: Sequence[Operation],
        given: Tensors,
        depth: int = 0,
        site: str = "",
        scope: str = "",
    ) -> Tensors:
        deadlines.check()
        tensors = dict(given)
        routed = has_routing(nodes)
        # Only a function runs all its stateful nodes, and in order, as the calls' edges demand.
        opens_calls = self._graph.building_function and not routed
        origins = {
            origin: Origin(origin.library, origin.environment or self._environment)
            for origin in {node._origin for node in nodes}
            if origin
        }
        copies: dict[Operation, Operation] = {}
        for node in nodes:
            inputs = [tensors[x] for x in node.inputs if not is_back_edge(x)]
            instance, name = instance_at(site, node), f"{scope}{node.name}/"
            body = bodies_of(node, "f")[0] if opens_calls and is_call(node) else None
            if body and self._may_open(body):
                check_depth(node, "call_depth", depth + 1)
                arguments = dict(zip(body.inputs, inputs, strict=True))
                called = needed_nodes(*body)
                inner = stacks.descend(self.copy, called, arguments, depth + 1, instance, name)
                outputs = [inner[x] for x in body.outputs]
            else:
                controls = [copies[x] for x in node.control_inputs if x in copies]
                copies[node] = copy = self._copy_one(node, name, inputs, controls, infer=not routed)
                if node._origin:
                    copy._origin, copy._instance = origins[node._origin], instance
                outputs = copy.outputs
            for original, output in zip(node.outputs, outputs, strict=True):
                tensors.setdefault(original, output)
        for node, copy in copies.items() if routed else ():
            copy.inputs = tuple(tensors[x] for x in node.inputs)
        return tensors

    def _may_open(self, body: Body) -> bool:
        """What leads to recursion is copied only once. Its other callers go on calling it."""
        is_again = id(body) in self._opened and self._calls.reach(body).recurs
        self._opened.add(id(body))
        return not (is_again or self._calls.is_bloated(body))

    def _copy_one(
        self,
        node: Operation,
        name: str,
        inputs: Sequence[SymbolicTensor],
        controls: Sequence[Operation],
        infer: bool,
    ) -> Operation:
        name, own = self._graph.unique_name(name), definition_of(node).interface
        copy = make_node(self._graph, name, own, inputs, node._attrs, controls, infer=infer)
        copy._ports = node._ports
        for original, output in zip(node.outputs, copy.outputs, strict=True):
            if output.shape.is_compatible_with(original.shape):
                output.set_shape(original.shape)
            output._captured = original._captured
        self.copies.append(copy)
        return copy
