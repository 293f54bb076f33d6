"""Functions and signatures, copied into one graph that stands alone, with their state."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pixgraph._src.compiler import inlining
from pixgraph._src.compiler.prune import definition_of, is_call, needed_nodes, with_called_nodes
from pixgraph._src.core import composite, context, dtypes, handles
from pixgraph._src.core.composite import Spec
from pixgraph._src.core.dispatch import apply, convert_to_tensor
from pixgraph._src.core.effects import keeping_order
from pixgraph._src.core.graph import Graph, Operation, add_group, make_node
from pixgraph._src.core.graph_defs import write_graph_def
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.names import as_label
from pixgraph._src.core.registry import OPS, with_attrs
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models.signature_defs import PREDICT_METHOD_NAME, build_tensor_info
from pixgraph._src.models.signatures import Port, key_for
from pixgraph._src.models.stock_ops import rewrite_to_stock_ops
from pixgraph._src.ops.state.cell import Cell, cell_of
from pixgraph._src.ops.table_kinds import MutableTable, Table
from pixgraph._src.proto.graph_pb2 import GraphDef
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef, TensorInfo
from pixgraph._src.runtime.concrete import Subgraph
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.variables import VARIABLE_OPS

INIT_TABLES = "init_all_tables"


class Entry(NamedTuple):
    """A way in to a model. An input that has a value among `settings` becomes a constant."""

    subgraph: Subgraph
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    settings: Mapping[str, Sequence[Any]] = {}
    method_name: str = PREDICT_METHOD_NAME


class Snapshot(NamedTuple):
    """If there are tables, the node INIT_TABLES fills them."""

    graph_def: GraphDef
    signatures: dict[str, SignatureDef]
    ends: list[str]  # The nodes of their inputs and outputs.
    variables: dict[str, tuple[Array, bool]]  # By node: the value, and whether it is trainable.
    assets: list[str]  # Constants that hold the paths of files.


def take_snapshot(entries: Mapping[str, Entry], *, keeps_names: bool = False) -> Snapshot:
    """With `keeps_names`, a lone entry's tensors are named as in its own graph."""
    graph = Graph()
    graph.building_function = True  # So that calls are replaced by their nodes.
    signatures, ends, assets = {}, [], []
    homes: dict[Operation, Environment] = {}
    with graph.as_default(), context.without_tapes():
        for key, entry in entries.items():
            with contextlib.nullcontext() if keeps_names else graph.name_scope(as_label(key)):
                start, copy = len(graph._nodes), _Copy(graph, entry, keeps_names)
            signatures[key] = copy.signature
            ends += copy.ends
            assets += copy.assets
            homes |= dict.fromkeys(graph.get_operations()[start:], entry.subgraph._environment)
        state = _State(graph, needed_nodes([], [], ends), homes)
    nodes = needed_nodes([], [], [*map(state.in_place_of, ends), *state.initializers])
    graph_def = write_graph_def(graph._header, nodes)
    sources = [graph, *(x.graph for entry in entries.values() for x in entry.subgraph.fetches)]
    # Ops that have since been retired need their version.
    graph_def.versions.producer = min(x._header.versions.producer for x in sources)
    shapes = {node.name: node.outputs for node in ends}
    for node in (x for x in graph_def.node if x.name in shapes):
        node.attr["_output_shapes"].list.shape.extend(x.shape.as_proto() for x in shapes[node.name])
    rewrite_to_stock_ops(graph_def)
    return Snapshot(
        graph_def,
        signatures,
        list(shapes),
        state.variables,
        [x.name for x in assets if x.op in nodes],
    )


class _Copy:
    """Adds one entry to the graph."""

    def __init__(self, graph: Graph, entry: Entry, keeps_names: bool) -> None:
        subgraph, self._graph, self._keeps_names = entry.subgraph, graph, keeps_names
        subgraph.needs.check()
        self.signature = SignatureDef(method_name=entry.method_name or PREDICT_METHOD_NAME)
        self.ends: list[Operation] = []
        presets, files = subgraph._environment.presets, subgraph._environment.files
        read = {x for node in subgraph.nodes for x in node.inputs}.union(subgraph.fetches)
        paths = {
            x: files.located_asset(presets[x])
            for x in read
            if x in presets and x.dtype is dtypes.string
        }
        given: dict[Any, Any] = {
            x: convert_to_tensor(value, name=self._as(x)) for x, value in (presets | paths).items()
        }
        self.assets = [x for x in given.values() if x.dtype is dtypes.string]
        for key, port in entry.inputs.items():
            given |= zip(port.tensors, self._input(key, port, entry.settings.get(key)), strict=True)
        start = len(graph._nodes)
        self._tensors = inlining.inline(graph, subgraph.in_order, given, subgraph._environment)
        edges, last = keeping_order(graph.get_operations()[start:])
        for node, earlier in edges.items():
            node.control_inputs[:] = dict.fromkeys([*node.control_inputs, *earlier])
        for key, port in entry.outputs.items():
            parts = [self._output(key, tensor, last) for tensor in port.tensors]
            self.signature.outputs[key].CopyFrom(self._described(port.spec, parts))

    def _as(self, original: SymbolicTensor) -> str:
        suffix = f"_{original.value_index}" * bool(original.value_index)
        return f"{self._graph._ambient.scope}{original.op.name}{suffix}/"

    def _input(self, key: str, port: Port, values: Sequence[Any] | None) -> list[Any]:
        names = [self._as(x) if self._keeps_names else as_label(key) for x in port.tensors]
        if values is not None:
            return [convert_to_tensor(x, name=name) for x, name in zip(values, names, strict=True)]
        placeholders = [
            apply("Placeholder", [], {"dtype": spec.dtype, "shape": spec.shape}, name)
            for spec, name in zip(composite.parts_of(port.spec), names, strict=True)
        ]
        self.signature.inputs[key].CopyFrom(self._described(port.spec, placeholders))
        return placeholders

    def _output(self, key: str, original: SymbolicTensor, last: Sequence[Operation]) -> Any:
        tensor, node = self._tensors[original], original.op
        if self._keeps_names and is_call(node):
            results = [self._tensors[x] for x in node.outputs]
            if node.name not in self._graph._nodes:
                apply("IdentityN", [results], {}, f"{node.name}/")
            # If one of the results is fed, its placeholder has taken the name.
            if (named := self._graph._nodes[node.name]).type == "IdentityN":
                tensor = named.outputs[original.value_index]
        if self._keeps_names and key == key_for(original.name) and not last:
            return tensor
        with self._graph.control_dependencies(last):
            return apply("Identity", [tensor], {}, as_label(key))

    def _described(self, spec: Spec, parts: Sequence[SymbolicTensor]) -> TensorInfo:
        for part, own in zip(parts, composite.parts_of(spec), strict=True):
            if part.shape.is_compatible_with(own.shape):
                part.set_shape(own.shape)
        self.ends += [part.op for part in parts]
        info = build_tensor_info(composite.join(spec, parts))
        if info.HasField("coo_sparse"):
            info.tensor_shape.CopyFrom(spec.shape.as_proto())
        return info


class _State:
    """Puts one node of the graph's own in the place of all that stand for a variable or a table."""

    def __init__(
        self, graph: Graph, nodes: Sequence[Operation], homes: Mapping[Operation, Environment]
    ) -> None:
        self._graph = graph
        self._made: dict[tuple[int, bool], Operation] = {}
        self._fillers: list[Operation] = []
        self.variables: dict[str, tuple[Array, bool]] = {}
        for node in (x for x in with_called_nodes(nodes) if _holds_state(x) and x not in homes):
            raise ValueError(
                f"The {node.type} node {node.name!r} makes its state inside a condition or a loop, "
                "from where it cannot be saved."
            )
        self._replaced = {x: self._own(x, homes[x]) for x in nodes if _holds_state(x)}
        for node in nodes:
            node.inputs = tuple(self.in_place_of(x.op).outputs[x.value_index] for x in node.inputs)
            node.control_inputs[:] = map(self.in_place_of, node.control_inputs)
        self.initializers = [add_group(graph, self._fillers, INIT_TABLES)] if self._fillers else []

    def in_place_of(self, node: Operation) -> Operation:
        return self._replaced.get(node, node)

    def _own(self, node: Operation, environment: Environment) -> Operation:
        held, is_resource = _state_of(node, environment), node.outputs[0].dtype is dtypes.resource
        if (key := (id(held), is_resource)) not in self._made:
            if not isinstance(held, Cell | Table):
                raise ValueError(
                    f"The function holds a {type(held).__name__}, which cannot be saved."
                )
            label = as_label(held.name if isinstance(held, Cell) else "table")
            name = self._graph.unique_name(label) if node.type == "Const" else node.name
            add = self._variable if isinstance(held, Cell) else self._table
            self._made[key] = add(held, name, is_resource)  # type: ignore[arg-type]
        return self._made[key]

    def _node(self, op_type: str, name: str, **attrs: Any) -> Operation:
        own = OPS[op_type].interface
        return make_node(self._graph, name, own, (), own.complete({**attrs, "shared_name": name}))

    def _variable(self, cell: Cell, name: str, is_resource: bool) -> Operation:
        self.variables[name] = (value := cell.read()), cell.trainable
        kind = "VarHandleOp" if is_resource else "VariableV2"
        return self._node(kind, name, dtype=value.dtype, shape=TensorShape(value.shape))

    def _table(self, table: Table, name: str, is_resource: bool) -> Operation:
        (keys, values), version = table.export(), "V2" * is_resource
        kind = (
            "Mutable" * isinstance(table, MutableTable)
            + "HashTable"
            + "OfTensors" * (values.ndim > 1)
        )
        types = {"key_dtype": table.key_dtype, "value_dtype": table.value_dtype}
        node = self._node(kind + version, name, **types, value_shape=TensorShape(values.shape[1:]))
        self._fillers.append(
            apply(f"LookupTableImport{version}", [node.outputs[0], keys, values], {})
        )
        return node


def _holds_state(node: Operation) -> bool:
    if node.type == "Const":
        return node.outputs[0].dtype is dtypes.resource
    return node.type in VARIABLE_OPS or ("HashTable" in node.type and "shared_name" in node._attrs)


def _state_of(node: Operation, environment: Environment) -> object:
    if node.type == "Const":
        return handles.unbox(node._attrs["value"], object)
    if node.type in VARIABLE_OPS:
        return cell_of(environment.handle_of(node)._array)
    attrs = environment._attrs_for(node, "", environment)
    table = with_attrs(definition_of(node).kernel, attrs)()
    return table if isinstance(table, Table) else handles.unbox(table, Table)
