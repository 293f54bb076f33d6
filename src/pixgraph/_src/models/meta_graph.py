"""From a MetaGraph to the nodes, the collections and the saver of a graph."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.graph import Graph, Operation, get_default_graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import TensorLike
from pixgraph._src.models.collections import import_collections
from pixgraph._src.models.damage import reading
from pixgraph._src.models.files import find_model
from pixgraph._src.models.importer import Importer
from pixgraph._src.models.saver import Saver
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SaverDef
from pixgraph._src.runtime.variables import VARIABLE_OPS
from pixgraph._src.storage.messages import own_copy


class Imported(NamedTuple):
    nodes: Importer
    meta_graph: MetaGraphDef

    @property
    def graph(self) -> Graph:
        return self.nodes.graph

    def has(self, node: Operation) -> bool:
        """Tell whether a node is as the MetaGraph has it. A gradient may have changed an If."""
        return self.nodes.built.get(node.name) is node and node._stored is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return _import_again, (self.meta_graph,)

    def saved_variables(self) -> set[Operation]:
        """Return the variables that need a checkpoint, which local ones do not."""
        local = self.nodes.graph.get_collection(GraphKeys.LOCAL_VARIABLES)
        variables = {node for node in self.nodes.built.values() if node.type in VARIABLE_OPS}
        return variables.difference(getattr(x, "op", None) for x in local)

    def saver(self) -> Saver | None:
        """Return the graph's own or, failing that, one that restores its variables by name."""
        stored, built = self.meta_graph.saver_def, self.nodes.built
        restore, filename = stored.restore_op_name, stored.filename_tensor_name
        if all(name.partition(":")[0] in built for name in (restore, filename)):
            with reading("The model's saver"), self.nodes.graph.as_default():
                return Saver(saver_def=self._renamed(stored))

        saved = self.saved_variables()
        names = {node: name for name, node in built.items() if node in saved}
        listed = self.nodes.graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
        by_name: dict[str, list[object]] = {}
        for variable in [x for x in listed if getattr(x, "op", None) in names] or names:
            part = getattr(variable, "_part_of", None)
            name = part.full_name if part else names[getattr(variable, "op", variable)]
            by_name.setdefault(name, []).append(variable)
        with reading("The model's list of variables"):
            return Saver(by_name) if by_name else None

    def _renamed(self, stored: SaverDef) -> SaverDef:
        """Return it with the names that its nodes have in the graph."""
        saver_def, filename = SaverDef(), self.nodes.tensor(stored.filename_tensor_name)
        if filename.dtype not in (dtypes.string, dtypes.unknown) or filename.shape.rank:
            raise ValueError(f"Its file's name must be one string, got {filename!r}.")
        saver_def.CopyFrom(stored)
        saver_def.restore_op_name = self.nodes.element(stored.restore_op_name).name
        saver_def.filename_tensor_name = filename.name
        if stored.save_tensor_name.partition(":")[0] in self.nodes.built:
            saver_def.save_tensor_name = self.nodes.element(stored.save_tensor_name).name
        return saver_def


def add_meta_graph(
    graph: Graph,
    meta_graph: MetaGraphDef,
    prefix: str = "",
    input_map: Mapping[str, TensorLike] | None = None,
    *,
    clear_devices: bool = False,
) -> Imported:
    """Add it to `graph`, which keeps its NodeDefs."""
    for node in meta_graph.graph_def.node if clear_devices else ():
        node.device = ""
    is_all_of_it = not (graph._nodes or prefix or input_map or graph._ambient.scope)
    with graph.as_default():
        mapped = {key: convert_to_tensor(value) for key, value in (input_map or {}).items()}
    imported = _add_nodes(graph, meta_graph, prefix, mapped)
    if is_all_of_it:
        graph._loaded, graph._source = meta_graph, imported
    import_collections(graph, meta_graph, imported.nodes)
    return imported


def _add_nodes(
    graph: Graph, meta_graph: MetaGraphDef, prefix: str, mapped: Mapping[str, Any]
) -> Imported:
    op_defs = meta_graph.meta_info_def.stripped_op_list.op
    importer = Importer(graph, meta_graph.graph_def, prefix, mapped, op_defs)
    importer.commit()
    return Imported(importer, meta_graph)


def _import_again(meta_graph: MetaGraphDef) -> Imported:
    """The graph's own pickle has its collections, as they are by now."""
    graph = Graph()
    graph._loaded = meta_graph
    with context.without_tapes():
        return _add_nodes(graph, meta_graph, "", {})


def import_meta_graph(
    meta_graph_or_file: MetaGraphDef | str | os.PathLike[str],
    clear_devices: bool = False,
    import_scope: str | None = None,
    *,
    input_map: Mapping[str, TensorLike] | None = None,
) -> Saver | None:
    """Add a MetaGraph, or a .meta file, to the default graph, with its collections.

    Returns the saver that restores its variables, or None if it has none. `import_scope` goes ahead
    of each node's name, and `input_map` gives values to use in place of the tensors of those names.
    """
    file = None
    if hasattr(meta_graph_or_file, "SerializeToString"):
        meta_graph = own_copy(meta_graph_or_file, MetaGraphDef)
    else:
        # Like the rest of `train`, this follows a `checkpoint` file anywhere.
        file = find_model(Path(os.fsdecode(meta_graph_or_file)), allow_file_io=True)
        meta_graph = file.choose()
    saver = add_meta_graph(
        get_default_graph(), meta_graph, import_scope or "", input_map, clear_devices=clear_devices
    ).saver()
    if saver:
        saver._file = file and file.path.absolute()
    return saver
