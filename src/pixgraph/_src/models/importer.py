"""From a GraphDef to nodes of a Graph."""

from __future__ import annotations

import functools
import heapq
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, overload

from pixgraph._src.compiler.loops import SWITCHES
from pixgraph._src.compiler.prune import is_call
from pixgraph._src.core import dtypes, interface, shapes, user_ops
from pixgraph._src.core.adoption import check_inputs, check_output_count, first_of_port
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.errors import KERNEL_FAILURES
from pixgraph._src.core.graph import Graph, Operation, add_nodes, get_default_graph, make_node
from pixgraph._src.core.inference import Known
from pixgraph._src.core.interface import Interface
from pixgraph._src.core.origins import Origin
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor import SymbolicTensor, TensorLike
from pixgraph._src.models.functions import Library
from pixgraph._src.ops.state.variables import ANONYMOUS
from pixgraph._src.proto.graph_pb2 import GraphDef, NodeDef
from pixgraph._src.proto.op_def_pb2 import OpDef
from pixgraph._src.storage.messages import own_copy

# Up to this GraphDef version, a Placeholder's empty shape meant unknown and not scalar.
_LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21
_MOST_OUTPUTS_OF_AN_UNKNOWN_OP = 1 << 16
_FEW_OUTPUTS = 256
_CONTROL = -1
# Until Addons 0.13 it took floats, as it does under its first name.
_DISTANCES = "Addons>EuclideanDistanceTransform"


class _Source(NamedTuple):
    """An entry of NodeDef.input. In a function, `output` counts within the output named `port`."""

    node: str
    output: int
    port: str = ""

    @classmethod
    def parse(cls, text: str) -> _Source:
        if text.startswith("^"):
            return cls(text[1:], _CONTROL)
        node, *rest = text.split(":")
        index = int(rest.pop()) if rest and rest[-1].isdecimal() else 0
        return cls(node, index, ":".join(rest))


@overload
def import_graph_def(
    graph_def: GraphDef,
    input_map: Mapping[str, TensorLike] | None = None,
    return_elements: None = None,
    name: str | None = None,
    op_dict: object = None,
    producer_op_list: object = None,
) -> None: ...
@overload
def import_graph_def(
    graph_def: GraphDef,
    input_map: Mapping[str, TensorLike] | None = None,
    return_elements: Sequence[str] = ...,
    name: str | None = None,
    op_dict: object = None,
    producer_op_list: object = None,
) -> list[Any]: ...
def import_graph_def(
    graph_def: GraphDef,
    input_map: Mapping[str, TensorLike] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
    op_dict: object = None,
    producer_op_list: object = None,
) -> list[Any] | None:
    """Add the nodes of `graph_def` to the default graph. If that fails, none of them is added.

    Parameters
    ----------
    input_map : values to use in place of the tensors of these names.
    return_elements : names of tensors and nodes to return, as `graph_def` has them.
    name : the prefix for the nodes' names, "import" by default. Pass "" for none.
    op_dict, producer_op_list : have no effect, since an attr that an op lacks is let be.
    """
    own = own_copy(graph_def, GraphDef)  # The graph keeps the nodes.
    graph = get_default_graph()
    with graph.as_default():
        mapped = {key: convert_to_tensor(value) for key, value in (input_map or {}).items()}
    importer = Importer(graph, own, "import" if name is None else name, mapped, strict=True)
    elements = [importer.element(os.fsdecode(text)) for text in return_elements or ()]
    importer.commit()
    return None if return_elements is None else elements


class Importer:
    """Builds the nodes of a GraphDef, which it then owns. `commit` adds them to the graph.

    `op_defs` describes ops that pixgraph may lack. Nodes of such ops load with or without it.
    Shapes that do not fit are an error when their node runs or, if `strict`, at once.
    """

    def __init__(
        self,
        graph: Graph,
        graph_def: GraphDef,
        prefix: str = "",
        input_map: Mapping[str, Any] | None = None,
        op_defs: Iterable[OpDef] = (),
        *,
        strict: bool = False,
        within: Library | None = None,
    ) -> None:
        self.graph = graph
        prefix = prefix.rstrip("/")
        self.prefix = f"{graph.unique_name(prefix)}/" if prefix else graph._ambient.scope
        self._graph_def = graph_def
        self._in_function = within is not None
        # A branch that is never taken may well hold shapes that do not fit.
        self._strict = strict and all(node.op not in SWITCHES for node in graph_def.node)
        self.library = within or Library(
            graph_def.library, _import_function, _interfaces(op_defs), self.prefix
        )
        self._described, self._scope = self.library.described, self.library.scope
        self._origin = Origin(self.library)
        self._stored = {node.name: node for node in graph_def.node}
        if len(self._stored) != len(graph_def.node):
            twice = next(
                node.name for node in graph_def.node if node is not self._stored[node.name]
            )
            raise ValueError(f"The graph has two nodes named {twice!r}.")
        self._names = self._choose_names()
        self._mapped: dict[_Source, Any] = {
            _Source.parse(key): graph.as_graph_element(x) for key, x in (input_map or {}).items()
        }
        self.built: dict[str, Operation] = {}

        sources = {
            name: list(map(_Source.parse, node.input)) for name, node in self._stored.items()
        }
        for name in self._in_order(sources):
            self.built[name] = self._build(self._stored[name], sources[name])
            self.built[name]._origin = self._origin
        for name, own in sources.items():
            if any(self._is_back_edge(name, source) for source in own):
                self._close_loop(name, own)
        for source in self._mapped:
            if source.node not in self.built:
                raise ValueError(f"input_map names {source.node!r}, which is not in the graph.")
            if source.output != _CONTROL:
                self._output(source)

    def tensor(self, text: str) -> SymbolicTensor:
        """Return the tensor that had this name in the file, or the first of that node."""
        element = self.element(text if ":" in text else f"{text}:0")
        assert isinstance(element, SymbolicTensor)
        return element

    def element(self, text: str) -> SymbolicTensor | Operation:
        source = _Source.parse(text)
        if source.node not in self.built:
            raise ValueError(f"The graph has no node named {source.node!r}.")
        return self._tensor(source) if ":" in text else self.built[source.node]

    def commit(self) -> None:
        header, was_empty = self.graph._header, not self.graph.get_operations()
        add_nodes(self.graph, list(self.built.values()))
        self.graph._origin = self._origin
        user_ops.IN_MODELS.update({} if self._in_function else self._described)
        if was_empty and not self._in_function:
            rest = GraphDef()
            rest.CopyFrom(self._graph_def)
            del rest.node[:]
            header.ParseFromString(rest.SerializeToString())
        else:
            have = {function.signature.name for function in header.library.function}
            library = self._graph_def.library
            header.library.function.extend(
                f for f in library.function if f.signature.name not in have
            )
            header.library.gradient.extend(
                g for g in library.gradient if g.function_name not in have
            )

    def _choose_names(self) -> dict[str, str]:
        names = {name: self.prefix + name for name in self._stored}
        wanted = set(names.values())
        for name, full in names.items():
            if full in self.graph._nodes:
                while names[name] in wanted:
                    names[name] = self.graph._names.fresh(full)
        return names

    def _is_back_edge(self, consumer: str, source: _Source) -> bool:
        merges = self._stored[consumer].op in ("Merge", "RefMerge")
        return merges and self._stored[source.node].op in ("NextIteration", "RefNextIteration")

    def _in_order(self, sources: Mapping[str, list[_Source]]) -> list[str]:
        """Put each node after its inputs, and otherwise keep the order of the file."""
        names = list(sources)
        consumers: dict[str, list[int]] = {name: [] for name in names}
        waiting_for = [0] * len(names)
        for position, name in enumerate(names):
            for source in sources[name]:
                if source.node not in consumers:
                    raise ValueError(
                        f"Node {name!r} reads {source.node!r}, which is not in the graph."
                    )
                if not self._is_back_edge(name, source):
                    consumers[source.node].append(position)
                    waiting_for[position] += 1
        ready = [position for position, count in enumerate(waiting_for) if not count]
        ordered = []
        while ready:
            ordered.append(names[heapq.heappop(ready)])
            for position in consumers[ordered[-1]]:
                waiting_for[position] -= 1
                if not waiting_for[position]:
                    heapq.heappush(ready, position)
        if len(ordered) < len(names):
            stuck = next(name for name, count in zip(names, waiting_for, strict=True) if count)
            raise ValueError(
                f"The graph has a cycle that is not a loop, at or before node {stuck!r}."
            )
        return ordered

    def _build(self, stored: NodeDef, sources: list[_Source]) -> Operation:
        self._bring_up_to_date(stored)
        forward = [source for source in sources if not self._is_back_edge(stored.name, source)]
        inputs = self._inputs(stored, forward)
        controls = [self._control(source) for source in forward if source.output == _CONTROL]
        name = self._names[stored.name]
        if stored.op == _DISTANCES and inputs and inputs[0].dtype.is_floating:
            stored.op = _DISTANCES.removeprefix("Addons>")
        op = user_ops.find(stored.op, self._described.get(stored.op))
        if op is None:
            node = Operation(self.graph, name, stored.op, inputs, controls, None, {}, stored)
            self._grow_outputs(node, stored, 1)
            return node
        known = op.interface
        try:
            attrs = known.complete(stored.attr)
            if len(forward) == len(sources):
                check_inputs(inputs, known, attrs)
            if not known.has_one_output:
                self._allow_outputs(interface.count(known.outputs, attrs))
        except (TypeError, ValueError) as error:
            is_theirs = user_ops.is_built_in(op.name) or known is self._described.get(op.name)
            blamed = "" if is_theirs else " does not fit the op as you defined it"
            raise ValueError(f"{stored.op} node {stored.name!r}{blamed}: {error}") from None
        make = functools.partial(
            make_node, self.graph, name, known, inputs, attrs, controls, stored
        )
        try:
            # Nobody sees the shapes in a function, and a loop's may change from turn to turn.
            node = make(infer=not self._in_function and len(forward) == len(sources))
        except KERNEL_FAILURES as failure:  # It is reported if and when the node runs.
            if self._strict and isinstance(failure, ValueError):
                raise
            node = make(infer=False)
        for tensor, shape in zip(node.outputs, _recorded_shapes(stored), strict=False):
            if not self._mapped and tensor.shape.is_compatible_with(shape):
                tensor.set_shape(shape)
        return node

    def _inputs(self, stored: NodeDef, sources: list[_Source]) -> list[SymbolicTensor]:
        try:
            return [self._tensor(source) for source in sources if source.output != _CONTROL]
        except ValueError as error:
            raise ValueError(f"{error} Node {stored.name!r} reads it.") from None

    def _close_loop(self, name: str, sources: list[_Source]) -> None:
        """Give a Merge its back edges, now that all nodes are built."""
        merge, stored = self.built[name], self._stored[name]
        merge.inputs = tuple(self._inputs(stored, sources))
        assert merge._interface
        try:
            check_inputs(merge.inputs, merge._interface, merge._attrs)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{stored.op} node {name!r}: {error}") from None

    def _allow_outputs(self, count: int) -> None:
        """Long lists of outputs share one allowance, in the graph and all of its functions."""
        if count > _FEW_OUTPUTS:
            check_output_count(self.library.listed_outputs + count)
            self.library.listed_outputs += count

    def _bring_up_to_date(self, node: NodeDef) -> None:
        if node.op in self.library.functions:
            self.library.as_call(node)
        # A graph that is imported twice gets two sets of variables, tables and loops.
        for attr in ("shared_name", "frame_name") if self._scope else ():
            if attr in node.attr and node.attr[attr].s not in (b"", ANONYMOUS.encode()):
                node.attr[attr].s = self._scope.encode() + node.attr[attr].s
        old = (
            not self._in_function
            and self._graph_def.versions.producer <= _LAST_WITHOUT_SCALAR_PLACEHOLDERS
        )
        if old and node.op == "Placeholder" and not node.attr["shape"].shape.dim:
            node.attr["shape"].shape.unknown_rank = True
        if "_class" in node.attr:  # Names the nodes that this one must share a device with.
            places = node.attr["_class"].list.s
            others = [place.removeprefix(b"loc:@").decode(errors="replace") for place in places]
            places[:] = [f"loc:@{self._names.get(other, other)}".encode() for other in others]

    def _control(self, source: _Source) -> Operation:
        node: Operation = (
            self._mapped[source].op if source in self._mapped else self.built[source.node]
        )
        return node

    def _tensor(self, source: _Source) -> SymbolicTensor:
        if source in self._mapped:
            mapped: SymbolicTensor = self._mapped[source]
            return mapped
        return self._output(source)

    def _output(self, source: _Source) -> SymbolicTensor:
        node = self.built[source.node]
        if source.port and node._interface is None:
            # Only the OpDef can tell where a named output is, so number them as they are read.
            place = node._ports.setdefault((source.port, source.output), len(node._ports))
            source = _Source(source.node, place)
        elif source.port:
            source = _Source(source.node, self._first_of_port(node, source.port) + source.output)
        is_new = node._interface is None and source.output >= len(node.outputs)
        if is_new and source.output < _MOST_OUTPUTS_OF_AN_UNKNOWN_OP:
            self._grow_outputs(node, self._stored[source.node], source.output + 1)
        if not 0 <= source.output < len(node.outputs):
            raise ValueError(f"Node {source.node!r} has no output {source.output}.")
        return node.outputs[source.output]

    def _grow_outputs(self, node: Operation, stored: NodeDef, count: int) -> None:
        """Give a node with no OpDef `count` outputs or more. Only uses say how many it has."""
        recorded = [] if self._in_function else _recorded_shapes(stored)  # In the OpDef's order.
        self._allow_outputs(count - len(node.outputs))
        for index in range(len(node.outputs), max(count, len(recorded))):
            shape = recorded[index] if index < len(recorded) else None
            node.outputs.append(SymbolicTensor(node, index, dtypes.unknown, Known(shape)))

    def _first_of_port(self, node: Operation, port: str) -> int:
        assert node._interface is not None
        if (first := first_of_port(node._interface, node._attrs, port)) is not None:
            return first
        if is_call(node) and (function := self.library.functions.get(node._attrs["f"].name)):
            results = [result.name for result in function.signature.output_arg]
            if port in results:
                return results.index(port)
        raise ValueError(f"Node {node.name!r} has no output {port!r}.")


def _interfaces(op_defs: Iterable[OpDef]) -> dict[str, Interface]:
    """An op whose OpDef cannot be read counts as one that has none."""
    described = {}
    for op_def in (x for x in op_defs if x.name not in OPS):
        try:
            described[op_def.name] = interface.checked(op_def)
        except ValueError as error:
            warnings.warn(f"Left out the OpDef of {op_def.name!r}: {error}", stacklevel=6)
    return described


def _import_function(graph: Graph, body: GraphDef, library: Library) -> Importer:
    importer = Importer(graph, body, within=library)
    importer.commit()
    return importer


def _recorded_shapes(stored: NodeDef) -> list[shapes.Shape]:
    """What the author's program knew of a node's outputs, if it wrote that down."""
    if "_output_shapes" not in stored.attr:
        return []
    try:
        return list(map(shapes.as_shape, stored.attr["_output_shapes"].list.shape))
    except ValueError as error:
        raise ValueError(f"{stored.op} node {stored.name!r}: _output_shapes: {error}") from None
