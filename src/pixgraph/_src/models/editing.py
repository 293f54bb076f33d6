"""Changing stored nodes in place, which keeps all that pixgraph does not know of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pixgraph._src.core import interface
from pixgraph._src.core.adoption import check_output_count
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.registry import OPS
from pixgraph._src.proto.graph_pb2 import FunctionDef, GraphDef, NodeDef
from pixgraph._src.proto.op_def_pb2 import NameAttrList


def node_name(text: str) -> str:
    """Return the node of an entry of NodeDef.input."""
    return text.removeprefix("^").partition(":")[0]


def checked_attrs(node: NodeDef) -> Attrs:
    """Return the attrs of a node of one of our ops, or refuse one that is unfit to edit."""
    own = OPS[node.op].interface
    try:
        attrs = own.complete(node.attr)
        check_output_count(interface.count(own.outputs, attrs))
        expected = interface.count(own.inputs, attrs)
        places = [at for at, x in enumerate(node.input) if not x.startswith("^")]
        if len(places) != expected or places != list(range(expected)):
            raise ValueError(f"expected {expected} inputs, ahead of any control inputs.")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{node.op} node {node.name!r}: {error}") from None
    return attrs


def all_nodes(graph_def: GraphDef) -> Iterator[NodeDef]:
    yield from graph_def.node
    yield from (node for function in graph_def.library.function for node in function.node_def)


def callees(node: NodeDef) -> list[NameAttrList]:
    """Return the functions that a node's attrs name, in the order of those."""
    values = [node.attr[name] for name in sorted(node.attr)]
    return [f for x in values for f in ([x.func] if x.HasField("func") else x.list.func)]


def pruned(graph_def: GraphDef, names: Iterable[str]) -> GraphDef:
    """Return the nodes and the functions that the nodes of these names need."""
    nodes = {node.name: node for node in graph_def.node}
    functions = {function.signature.name: function for function in graph_def.library.function}
    needed, waiting = set(), list(map(node_name, names))
    while waiting:
        if (name := waiting.pop()) not in nodes:
            raise ValueError(f"The graph has no node named {name!r}.")
        if name not in needed:
            needed.add(name)
            waiting += map(node_name, nodes[name].input)
    result = GraphDef(
        node=[x for x in graph_def.node if x.name in needed], versions=graph_def.versions
    )
    for node in (x for x in result.node if "_class" in x.attr):
        del node.attr["_class"]  # It asks to share a device with a node that may be gone.

    called: set[str] = set()
    callers = list(result.node)
    while callers:
        caller = callers.pop()
        for name in {caller.op, *(x.name for x in callees(caller))} & functions.keys() - called:
            called.add(name)
            callers += functions[name].node_def
    result.library.function.extend(x for name, x in functions.items() if name in called)
    return result


class Scope:
    """The nodes of a graph or of a function, which spell their inputs differently."""

    def __init__(self, holder: GraphDef | FunctionDef) -> None:
        self.function = holder if isinstance(holder, FunctionDef) else None
        self.nodes = holder.node_def if isinstance(holder, FunctionDef) else holder.node
        self._names = {node.name for node in self.nodes}
        self._readers: dict[str, list[tuple[NodeDef, int]]] = defaultdict(list)
        for node in self.nodes:
            self._note(node)

    def output(self, node: NodeDef, index: int = 0) -> str:
        """Return how readers name an output of one of the package's ops."""
        if self.function is None:
            return f"{node.name}:{index}"
        ports = OPS[node.op].interface.outputs
        port, within = (ports[0], index) if len(ports) == 1 else (ports[index], 0)
        return f"{node.name}:{port.name}:{within}"

    def readers(self, tensor: str) -> list[tuple[NodeDef, int]]:
        return list(self._readers[tensor])

    def unused_name(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def add(self, node: NodeDef) -> None:
        self.nodes.append(node)
        self._note(self.nodes[-1])

    def replace(self, node: NodeDef, new: NodeDef) -> None:
        """Give a node the op, the attrs and the inputs of `new`. It keeps its name and edges."""
        before = self.output(node) if OPS[node.op].interface.outputs else None
        controls = [x for x in node.input if x.startswith("^") and x not in new.input]
        for tensor in map(self._spelt_out, node.input):
            self._readers[tensor] = [x for x in self._readers[tensor] if x[0] is not node]
        node.op, node.input[:] = new.op, [*new.input, *controls]
        node.ClearField("attr")
        node.ClearField("experimental_type")
        node.MergeFrom(NodeDef(attr=new.attr))
        self._note(node)
        if self.function and before and before != (after := self.output(node)):
            self._readers[after] = self._readers.pop(before, [])
            for reader, at in self._readers[after]:
                reader.input[at] = after
            self.function.ret.update(
                {k: after for k, x in self.function.ret.items() if x == before}
            )

    def _note(self, node: NodeDef) -> None:
        for at, text in enumerate(node.input):
            self._readers[self._spelt_out(text)].append((node, at))

    def _spelt_out(self, text: str) -> str:
        return text if self.function or ":" in text else f"{text}:0"
