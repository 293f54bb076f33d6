"""A graph's pickle, which is flat however deep the graph is.

First comes an outline, with a blank for each node and tensor. Each of those then pickles as just
its name in the graph, and the graph's state fills them all in.
"""

from __future__ import annotations

import copyreg
from typing import TYPE_CHECKING, Any, Protocol

from pixgraph._src.core import context, user_ops
from pixgraph._src.core.interface import Interface
from pixgraph._src.core.pickling import lasting
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Graph, Operation


class Source(Protocol):
    """The file that a graph began as. Unpickling it imports the graph again."""

    @property
    def graph(self) -> Graph: ...
    def has(self, node: Operation) -> bool: ...


def reduce(graph: Graph) -> tuple[Any, ...]:
    is_a_function = graph.building_function and graph not in context.thread.graphs
    if not (graph._has_owner or is_a_function):
        raise TypeError(
            "Cannot pickle a symbolic tensor, a node or their graph by itself. Pickle a value that "
            "was computed, a pg.function or a loaded model, or write the graph with as_graph_def()."
        )
    source = graph._source
    nodes = [x for x in graph.get_operations() if not (source and source.has(x))]
    imported = ("_header", "_loaded", "_origin") if source else ()
    own = lasting(graph, "_nodes", "_names", "_ambient", "_lock", *imported)
    # Collections under other keys serve the building of the graph, such as its variable scopes.
    own["_collections"] = {key: graph._collections[key] for key in graph.get_all_collection_keys()}
    state = own, lasting(graph._names, "_lock"), list(map(_state_of, nodes))
    return _outline, (type(graph), source, {x.name: len(x.outputs) for x in nodes}), state


def _outline(kind: type[Graph], source: Source | None, counts: dict[str, int]) -> Graph:
    from pixgraph._src.core.graph import Graph, Operation  # Which imports this module.

    if source:
        graph = source.graph
    else:
        Graph.__init__(graph := object.__new__(kind))  # A body's own wants the graph around it.
    for name, count in counts.items():
        node = graph._nodes.setdefault(name, Operation(graph, name, "", (), (), None, {}, None))
        node.outputs += [object.__new__(SymbolicTensor) for _ in range(len(node.outputs), count)]
    return graph


def _state_of(node: Operation) -> tuple[Any, ...]:
    own = lasting(node, "graph", "outputs")
    # A constant goes once: in its NodeDef, or in the tensor that it was copied from.
    if node._stored:
        own["_attrs"] = {}
    elif node.type == "Const" and isinstance(original := node.outputs[0]._captured, EagerTensor):
        is_intact = original._array.tobytes() == node._attrs["value"].tobytes()
        own["_attrs"] = {**node._attrs, "value": original._array} if is_intact else node._attrs
    return own, [(x._dtype, x._known, x._captured) for x in node.outputs]


def fill(graph: Graph, state: tuple[Any, ...]) -> None:
    own, names, nodes = state
    vars(graph).update(own)
    vars(graph._names).update(names)
    for fields, outputs in nodes:
        node = graph._nodes[fields["name"]]
        vars(node).update(fields)
        if node._interface:
            given = node._stored.attr if node._stored else node._attrs
            node._attrs = node._interface.complete(given)
        for at, (dtype, known, captured) in enumerate(outputs):
            SymbolicTensor.__init__(node.outputs[at], node, at, dtype, known)
            node.outputs[at]._captured = captured


def node_named(graph: Graph, name: str) -> Operation:
    return graph._nodes[name]


def _output(node: Operation, index: int) -> SymbolicTensor:
    return node.outputs[index]


def _reduce_interface(own: Interface) -> tuple[Any, ...]:
    is_ours = user_ops.is_built_in(own.name) and OPS[own.name].interface is own
    return (_built_in, (own.name,)) if is_ours else (Interface, (own.op_def,))


def _built_in(name: str) -> Interface:
    return OPS[name].interface


copyreg.pickle(SymbolicTensor, lambda x: (_output, (x.op, x.value_index)))
copyreg.pickle(Interface, _reduce_interface)
