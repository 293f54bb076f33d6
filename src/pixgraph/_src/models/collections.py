"""A graph's collections, to a MetaGraph and back."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from google.protobuf import any_pb2
from google.protobuf.message import DecodeError, Message

from pixgraph._src.core import dtypes
from pixgraph._src.core.graph import Graph, Operation
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models.damage import DamagedModelError
from pixgraph._src.models.importer import Importer
from pixgraph._src.proto.meta_graph_pb2 import CollectionDef, MetaGraphDef
from pixgraph._src.proto.variable_pb2 import VariableDef
from pixgraph._src.runtime.variables import VARIABLE_OPS, GraphVariable

_OF_VARIABLES = {GraphKeys.GLOBAL_STEP} | {
    key for name, key in vars(GraphKeys).items() if name.endswith("VARIABLES")
}
_registered: dict[str, tuple[type[Message], Any, Any]] = {}


def register_proto_function(
    collection_name: str,
    proto_type: type[Message],
    to_proto: Callable[..., Any] | None = None,
    from_proto: Callable[..., Any] | None = None,
) -> None:
    """Have a collection's objects saved as `proto_type` messages, and come back as objects.

    Each is saved as `to_proto(item, export_scope=None)`. It comes back as
    `from_proto(message, import_scope=scope)` or, with no `from_proto`, as bytes.
    """
    if not all(function is None or callable(function) for function in (to_proto, from_proto)):
        raise TypeError("to_proto and from_proto must be callable.")
    if collection_name in _registered and _registered[collection_name][2]:
        raise KeyError(f"The collection {collection_name!r} is already registered.")
    _registered[collection_name] = proto_type, to_proto, from_proto


def export_collections(graph: Graph, meta_graph: MetaGraphDef, keys: Iterable[str] | None) -> None:
    """Write these, or all, in place of what `meta_graph` has. Other objects are left out."""
    wanted, stored = (
        list(graph.get_all_collection_keys() if keys is None else keys),
        meta_graph.collection_def,
    )
    for key in set(stored) - set(wanted):
        del stored[key]
    for key in wanted:
        try:
            kind, values = _as_stored(key, graph.get_collection(key))
        except _UnsavableError as error:
            warnings.warn(f"Left out the collection {key!r}: {error}", stacklevel=4)
            stored.pop(key, None)
            continue
        if kind := kind or (key in stored and stored[key].WhichOneof("kind")):
            del getattr(stored[key], kind).value[:]
            getattr(stored[key], kind).value.extend(values)


class _UnsavableError(Exception):
    pass


def _as_stored(key: str, items: Sequence[Any]) -> tuple[Any, list[Any]]:
    pairs = [pair for item in items if (pair := _stored_item(key, item))]
    kinds = {kind for kind, _ in pairs}
    if kinds == {"int64_list", "float_list"}:
        kinds = {"float_list"}
    if len(kinds) > 1:
        raise _UnsavableError("a saved one holds one kind of item, and this has several.")
    return next(iter(kinds), None), [value for _, value in pairs]


def _stored_item(key: str, item: Any) -> tuple[str, Any] | None:
    proto_type, to_proto, _ = _registered.get(key, (Message, None, None))
    if isinstance(item, bytes | str):
        return "bytes_list", item if isinstance(item, bytes) else item.encode()
    if to_proto:
        if (message := to_proto(item, export_scope=None)) is None:
            return None
        if not isinstance(message, proto_type):
            raise TypeError(
                f"to_proto for {key!r} must give a {proto_type.__name__}, got {message!r}."
            )
        return "bytes_list", message.SerializeToString(deterministic=True)
    if isinstance(item, GraphVariable) and key in _OF_VARIABLES:
        return "bytes_list", _variable_def(item).SerializeToString()
    if isinstance(item, GraphVariable | SymbolicTensor | Operation):
        return "node_list", item.name
    if isinstance(item, numbers.Real):
        is_whole = isinstance(item, numbers.Integral)
        return ("int64_list", int(item)) if is_whole else ("float_list", float(item))  # type: ignore[call-overload]
    if isinstance(item, any_pb2.Any):
        return "any_list", item
    if key == GraphKeys.SAVERS and hasattr(item, "saver_def"):
        return "bytes_list", item.saver_def.SerializeToString()
    raise _UnsavableError(f"to save a {type(item).__name__}, use register_proto_function.")


def _variable_def(variable: GraphVariable) -> VariableDef:
    written = VariableDef()
    written.CopyFrom(variable._stored or written)
    written.variable_name, written.trainable = variable.name, variable.trainable
    written.is_resource = variable.handle.dtype is dtypes.resource
    parts = {
        "initializer_name": variable.initializer,
        "initial_value_name": variable.initial_value,
        "snapshot_name": variable._snapshot,
    }
    for field, element in parts.items():
        setattr(written, field, getattr(written, field) if element is None else element.name)
    return written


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
            if kind == "bytes_list" and key in _registered and _registered[key][2]:
                proto_type, _, from_proto = _registered[key]
                scope = self._importer.prefix.rstrip("/")
                try:
                    message = proto_type.FromString(value)
                except DecodeError:
                    problem = f"holds what is not a {proto_type.__name__}"
                    raise DamagedModelError(
                        None, None, f"The collection {key!r} {problem}."
                    ) from None
                yield from_proto(message, import_scope=scope)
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

    def _find_tensor(self, name: str) -> Any:
        return self._find(name if ":" in name else f"{name}:0")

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
            variable = self._variables[node] = GraphVariable._of_node(node, stored)
            variable.initializer = self._find(stored.initializer_name.partition(":")[0])
            variable.initial_value = self._find_tensor(stored.initial_value_name)
            variable._snapshot = self._find_tensor(stored.snapshot_name)
        # Before TensorFlow 1.9, only this collection told.
        self._variables[node].trainable |= key == GraphKeys.TRAINABLE_VARIABLES
        yield self._variables[node]
