"""From a graph to a MetaGraph. One that was loaded gets back all that it came with."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pixgraph._src.core import context, user_ops
from pixgraph._src.core.graph import Graph, get_default_graph
from pixgraph._src.core.graph_defs import write_graph_def
from pixgraph._src.models.collections import export_collections
from pixgraph._src.models.editing import all_nodes
from pixgraph._src.models.stock_ops import warn_of_foreign_ops
from pixgraph._src.proto.graph_pb2 import GraphDef
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SaverDef
from pixgraph._src.storage.messages import own_copy, write_message

# The last release that wrote this layout by default.
_TENSORFLOW_VERSION = "1.15.5"


def export_meta_graph(
    filename: str | os.PathLike[str] | None = None,
    meta_info_def: MetaGraphDef.MetaInfoDef | None = None,
    graph_def: GraphDef | None = None,
    saver_def: SaverDef | None = None,
    collection_list: Iterable[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    *,
    clear_devices: bool = False,
    strip_default_attrs: bool = False,
) -> MetaGraphDef:
    """Return the MetaGraph of a graph, by default the default one, and write it to `filename`.

    Parameters
    ----------
    meta_info_def : your own fields, such as `tags`, `meta_graph_version` and `any_info`.
    graph_def : nodes to write in place of the graph's.
    collection_list : the collections to write. The default is all of them.
    strip_default_attrs : leave out the attrs that have their default value, so that an older
        TensorFlow, which may not know them, can read the result.
    """
    if graph is None and graph_def is None and context.executing_eagerly():
        raise RuntimeError(
            "There is no graph to export. Pass graph=, or use pg.save for a function."
        )
    meta_graph = meta_graph_of(graph or get_default_graph(), saver_def, collection_list, graph_def)
    if meta_info_def is not None:
        given = own_copy(meta_info_def, MetaGraphDef.MetaInfoDef)
        for field, _ in given.ListFields():
            meta_graph.meta_info_def.ClearField(field.name)
        meta_graph.meta_info_def.MergeFrom(given)
    finish(meta_graph, clear_devices=clear_devices, strip_default_attrs=strip_default_attrs)
    if filename:
        write_message(Path(os.fsdecode(filename)), meta_graph, text=as_text)
    return meta_graph


def write_graph(
    graph_or_graph_def: Graph | GraphDef,
    logdir: str | os.PathLike[str],
    name: str,
    as_text: bool = True,
) -> str:
    """Write a GraphDef to the file `name` in the folder `logdir`, and return its path."""
    given = graph_or_graph_def
    graph_def = given.as_graph_def() if isinstance(given, Graph) else given
    path = os.path.join(logdir, name)  # noqa: PTH118  (It keeps the caller's spelling.)
    if isinstance(graph_def, GraphDef):
        warn_of_foreign_ops(graph_def)
    write_message(Path(path), graph_def, text=as_text)
    return path


def meta_graph_of(
    graph: Graph,
    saver_def: SaverDef | None = None,
    collections: Iterable[str] | None = None,
    graph_def: GraphDef | None = None,
) -> MetaGraphDef:
    meta_graph = MetaGraphDef()
    meta_graph.CopyFrom(graph._loaded)
    if graph_def is None:
        nodes = graph.get_operations()
        meta_graph.graph_def.CopyFrom(
            write_graph_def(graph._header, nodes, shapes=True, as_loaded=True)
        )
    else:
        meta_graph.graph_def.CopyFrom(own_copy(graph_def, GraphDef))
    if saver_def is not None:
        if saver_def.restore_op_name != meta_graph.saver_def.restore_op_name:
            meta_graph.ClearField("object_graph_def")  # Its objects need their own saver's keys.
        meta_graph.saver_def.CopyFrom(own_copy(saver_def, SaverDef))
    export_collections(graph, meta_graph, collections)
    describe(meta_graph)
    return meta_graph


def describe(meta_graph: MetaGraphDef) -> None:
    """List the OpDefs of all its nodes and of those in its functions, and say what wrote it."""
    from importlib.metadata import version  # Slow to import.

    info = meta_graph.meta_info_def
    # TensorFlow 2 refuses a file whose version it cannot parse, such as "0.12.head".
    if not re.fullmatch(r"\d+(\.\d+)+(-?(a|b|rc|dev)\d*)?", info.tensorflow_version):
        info.tensorflow_version = _TENSORFLOW_VERSION
    info.tensorflow_git_version = info.tensorflow_git_version or f"pixgraph {version('pixgraph')}"
    used: dict[str, set[str]] = defaultdict(set)
    for node in all_nodes(meta_graph.graph_def):
        used[node.op].update(node.attr)
    listed = {op_def.name: op_def for op_def in info.stripped_op_list.op}
    chosen = []
    for name in sorted(used):
        op = user_ops.find_for_call(name)
        ours, theirs = op.interface.op_def if op else None, listed.get(name)
        # The file's own stays, unless a new node has an attr that it does not describe.
        newer = (
            {x.name for x in ours.attr} - {x.name for x in theirs.attr} if ours and theirs else ()
        )
        if op_def := (ours if used[name].intersection(newer) else theirs or ours):
            chosen.append(type(op_def).FromString(op_def.SerializeToString()))
    del info.stripped_op_list.op[:]
    info.stripped_op_list.op.extend(chosen)


def finish(meta_graph: MetaGraphDef, *, clear_devices: bool, strip_default_attrs: bool) -> None:
    if clear_devices:
        for node in meta_graph.graph_def.node:
            node.device = ""
    if strip_default_attrs:
        _strip_defaults(meta_graph)
    warn_of_foreign_ops(meta_graph.graph_def)


def _strip_defaults(meta_graph: MetaGraphDef) -> None:
    info = meta_graph.meta_info_def
    defaults = {
        op_def.name: {x.name: x.default_value for x in op_def.attr if x.HasField("default_value")}
        for op_def in info.stripped_op_list.op
    }
    for node in all_nodes(meta_graph.graph_def):
        for name, default in defaults.get(node.op, {}).items():
            if name in node.attr and node.attr[name] == default:
                del node.attr[name]
    info.stripped_default_attrs = True
