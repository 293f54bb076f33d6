"""A GraphDef's library of functions. Each becomes a graph when something first needs it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.effects import side_effects
from pixgraph._src.core.errors import DataLossError, NotFoundError
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.interface import Interface
from pixgraph._src.core.origins import Body
from pixgraph._src.proto.graph_pb2 import FunctionDef, FunctionDefLibrary, GraphDef, NodeDef
from pixgraph._src.proto.op_def_pb2 import AttrValue, NameAttrList, OpDef

# A template that passes its attrs on to itself in another order has as many forms as orders.
_MOST_FORMS = 1000


class Imported(Protocol):
    def tensor(self, name: str) -> Any: ...
    def element(self, name: str) -> Any: ...


class Library:
    """Its functions' nodes share the OpDefs and the name scope of the file's other nodes."""

    def __init__(
        self,
        library: FunctionDefLibrary,
        add_nodes: Callable[[Graph, GraphDef, Library], Imported],
        described: Mapping[str, Interface],
        scope: str,
    ) -> None:
        self.described = described
        self.scope = scope
        self._stored = library
        self.functions = {function.signature.name: function for function in library.function}
        self._ambiguous = {
            x.signature.name
            for x in (library.function if len(self.functions) < len(library.function) else ())
            if x != self.functions[x.signature.name]
        }
        self.listed_outputs = 0  # Of the nodes that have many.
        self._add_nodes = add_nodes
        self._forms: Counter[str] = Counter()
        self._bodies: dict[tuple[str, bytes], Body] = {}
        self._lock = new_lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (self._stored, self._add_nodes, self.described, self.scope)

    def body(self, function: NameAttrList) -> Body:
        if (definition := self.functions.get(function.name)) is None:
            raise NotFoundError(None, None, f"The graph has no function named {function.name!r}.")
        is_template = bool(definition.signature.attr)
        key = function.name, function.SerializeToString(deterministic=True) if is_template else b""
        with self._lock:
            if key not in self._bodies:
                try:
                    self._check_definition(definition)
                    self._bodies[key] = self._build(definition, function.attr)
                except (TypeError, ValueError) as error:
                    message = f"The function {function.name!r} is not valid. {error}"
                    raise DataLossError(None, None, message) from None
                self._forms[function.name] += 1
            return self._bodies[key]

    def as_call(self, node: NodeDef) -> None:
        """Turn a node whose op is the name of a function into one that calls it."""
        reference = NameAttrList(name=node.op, attr=node.attr)
        signature = self.functions[node.op].signature
        node.op = "StatefulPartitionedCall" if signature.is_stateful else "PartitionedCall"
        node.attr["f"].func.CopyFrom(reference)
        for name, arguments in (("Tin", signature.input_arg), ("Tout", signature.output_arg)):
            types = [_type_of(argument, reference.attr) for argument in arguments]
            node.attr[name].CopyFrom(AttrValue(list={"type": types}))

    def _check_definition(self, definition: FunctionDef) -> None:
        name = definition.signature.name
        if self._forms[name] >= _MOST_FORMS:
            raise ValueError(f"It is called with more than {_MOST_FORMS:,} sets of attrs.")
        if name in self._ambiguous:
            raise ValueError("The graph has two different functions of this name.")

    def _build(self, definition: FunctionDef, attrs: Mapping[str, AttrValue]) -> Body:
        signature, graph_def = definition.signature, GraphDef()
        for argument in signature.input_arg:
            node = graph_def.node.add(name=argument.name, op="Placeholder")
            node.attr["dtype"].type = _type_of(argument, attrs)
        graph_def.node.extend(definition.node_def)
        for node in graph_def.node if signature.attr else ():
            for value in node.attr.values():
                if value.placeholder in attrs:
                    value.CopyFrom(attrs[value.placeholder])
        if missing := [x.name for x in signature.output_arg if x.name not in definition.ret]:
            raise ValueError(f"Nothing computes its result {missing[0]!r}.")

        graph = Graph()
        graph.building_function = True
        imported = self._add_nodes(graph, graph_def, self)
        for own in graph.get_operations():
            own._instance = f"{signature.name}/{own.name}"
        required = [imported.element(x.partition(":")[0]) for x in definition.control_ret.values()]
        return Body(
            tuple(imported.tensor(argument.name) for argument in signature.input_arg),
            tuple(imported.tensor(definition.ret[x.name]) for x in signature.output_arg),
            [*required, *side_effects(graph.get_operations())],
        )


def _type_of(argument: OpDef.ArgDef, attrs: Mapping[str, AttrValue]) -> Any:
    return attrs[argument.type_attr].type if argument.type_attr in attrs else argument.type
