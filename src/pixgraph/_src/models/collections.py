"""A MetaGraph's collections, brought back into a graph."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.message import DecodeError, Message

from pixgraph._src.core.graph import Graph, Operation
from pixgraph._src.models.importer import Importer
from pixgraph._src.proto.meta_graph_pb2 import CollectionDef, MetaGraphDef
from pixgraph._src.proto.variable_pb2 import VariableDef
from pixgraph._src.runtime.variables import VARIABLE_OPS, GraphVariable


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    MODEL_VARIABLES = "model_variables"
    METRIC_VARIABLES = "metric_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    TRAINABLE_RESOURCE_VARIABLES = "trainable_resource_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    CONCATENATED_VARIABLES = "concatenated_variables"
    GLOBAL_STEP = "global_step"
    TABLE_INITIALIZERS = "table_initializer"
    ASSET_FILEPATHS = "asset_filepaths"
    INIT_OP = "init_op"
    LOCAL_INIT_OP = "local_init_op"
    TRAIN_OP = "train_op"
    UPDATE_OPS = "update_ops"
    LOSSES = "losses"
    REGULARIZATION_LOSSES = "regularization_losses"
    ACTIVATIONS = "activations"
    WEIGHTS = "weights"
    BIASES = "biases"
    SUMMARIES = "summaries"
    SUMMARY_OP = "summary_op"
    SAVERS = "savers"
    QUEUE_RUNNERS = "queue_runners"


_OF_VARIABLES = {GraphKeys.GLOBAL_STEP} | {
    key for name, key in vars(GraphKeys).items() if name.endswith("VARIABLES")
}
_registered: dict[str, tuple[type[Message], Callable[..., Any] | None, Callable[..., Any]]] = {}


def register_proto_function(
    collection_name: str,
    proto_type: type[Message],
    to_proto: Callable[..., Any] | None = None,
    from_proto: Callable[..., Any] | None = None,
) -> None:
    """Have a collection of serialized `proto_type` messages come back as objects.

    Each is `from_proto(message, import_scope=scope)` or, with no `from_proto`, stays bytes.
    """
    if not all(function is None or callable(function) for function in (to_proto, from_proto)):
        raise TypeError("to_proto and from_proto must be callable.")
    if collection_name in _registered:
        raise KeyError(f"The collection {collection_name!r} is already registered.")
    if from_proto is not None:
        _registered[collection_name] = proto_type, to_proto, from_proto


def import_collections(graph: Graph, meta_graph: MetaGraphDef, importer: Importer) -> None:
    """Add them to `graph`. An item that names a missing node is left out, with a warning."""
    reader = _Reader(importer)
    for key in sorted(meta_graph.collection_def):
        graph.get_collection_ref(key).extend(reader.items(key, meta_graph.collection_def[key]))
    if reader.lost:
        shown = ", ".join(reader.lost[:3]) + (", ..." if len(reader.lost) > 3 else "")
        message = f"Left out of the collections, since the graph has no such nodes: {shown}"
        warnings.warn(message, stacklevel=4)


class _Reader:
    def __init__(self, importer: Importer) -> None:
        self._importer = importer
        self._variables: dict[Operation, GraphVariable] = {}
        self.lost: list[str] = []

    def items(self, key: str, collection: CollectionDef) -> Iterator[Any]:
        kind = collection.WhichOneof("kind")
        for value in getattr(collection, kind).value if kind else ():
            if kind == "bytes_list" and key in _registered:
                proto_type, _, from_proto = _registered[key]
                scope = self._importer.prefix.rstrip("/")
                yield from_proto(proto_type.FromString(value), import_scope=scope)
            elif kind == "bytes_list" and key in _OF_VARIABLES:
                yield from self._variable(key, value)
            elif kind != "node_list":
                yield value
            elif (element := self._find(value)) is not None:
                yield element
            else:
                self.lost.append(f"{value!r} in {key!r}")

    def _find(self, name: str) -> Any:
        try:
            return self._importer.element(name)
        except ValueError:
            return None

    def _variable(self, key: str, serialized: bytes) -> Iterator[Any]:
        try:
            stored = VariableDef.FromString(serialized)
        except DecodeError:
            yield serialized
            return
        node = self._find(stored.variable_name.partition(":")[0])
        if node is None or node.type not in VARIABLE_OPS:  # As after freezing.
            self.lost.append(f"the variable {stored.variable_name!r} in {key!r}")
            return
        if node not in self._variables:
            variable = self._variables[node] = GraphVariable(node, trainable=stored.trainable)
            variable.initializer = self._find(stored.initializer_name.partition(":")[0])
            variable.initial_value = self._find(stored.initial_value_name)
            variable._snapshot = self._find(stored.snapshot_name)
            if stored.HasField("save_slice_info_def"):
                variable._part_of = stored.save_slice_info_def
        # Before TensorFlow 1.9, only this collection told.
        self._variables[node].trainable |= key == GraphKeys.TRAINABLE_VARIABLES
        yield self._variables[node]
