"""What has to happen to a stored graph before it can serve: assets, restoring, initializing."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from google.protobuf.message import DecodeError

from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core import dtypes
from pixgraph._src.core.errors import DataLossError, NotFoundError, OpError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.kernels import Array
from pixgraph._src.models.damage import DamagedModelError, reading
from pixgraph._src.models.files import Format, ModelFile
from pixgraph._src.models.meta_graph import Imported
from pixgraph._src.models.saver import run_what_can_run
from pixgraph._src.models.signatures import INIT_OP_KEY, INTERNAL_KEYS, read_port
from pixgraph._src.proto.meta_graph_pb2 import AssetFileDef, MetaGraphDef
from pixgraph._src.runtime.session import Session
from pixgraph._src.storage.model_folders import SIDE_FILES

# Collections.
ASSETS_KEY, MAIN_OP_KEY, LEGACY_INIT_OP_KEY = (
    "saved_model_assets",
    "saved_model_main_op",
    "legacy_init_op",
)


def assets_of(meta_graph: MetaGraphDef) -> list[AssetFileDef]:
    collection = meta_graph.collection_def.get(ASSETS_KEY)
    packed = collection.any_list.value if collection else ()
    try:
        return list(meta_graph.asset_file_def) or [AssetFileDef.FromString(x.value) for x in packed]
    except DecodeError:
        raise DamagedModelError(None, None, f"The collection {ASSETS_KEY!r} is corrupt.") from None


def asset_path(file: ModelFile, asset: AssetFileDef) -> Array:
    path = np.array(os.fsencode(file.path.absolute().parent / "assets" / asset.filename), object)
    path.flags.writeable = False
    return path


def init_nodes(file: ModelFile, imported: Imported) -> list[Operation]:
    """Return what is run after restoring: the init op, or else the initializers."""
    names, nodes = _init_op_names(imported.meta_graph), []
    if not names:
        names = _named_by(imported.meta_graph, GraphKeys.TABLE_INITIALIZERS)
        local = imported.nodes.graph.get_collection(GraphKeys.LOCAL_VARIABLES)
        nodes = [x.initializer for x in local if getattr(x, "initializer", None)]
    if not names and file.format is Format.GRAPH_DEF:
        names = ["init_all_tables"]  # It has lost its collections, but may keep the usual name.
    built = imported.nodes.built
    return nodes + [built[name] for x in names if (name := x.partition(":")[0]) in built]


def _init_op_names(meta_graph: MetaGraphDef) -> list[str]:
    if INIT_OP_KEY in meta_graph.signature_def:
        return [info.name for info in meta_graph.signature_def[INIT_OP_KEY].outputs.values()]
    return _named_by(meta_graph, MAIN_OP_KEY) or _named_by(meta_graph, LEGACY_INIT_OP_KEY)


def _named_by(meta_graph: MetaGraphDef, key: str) -> list[str]:
    collection = meta_graph.collection_def.get(key)
    return list(collection.node_list.value) if collection else []


def prepare(session: Session, file: ModelFile, imported: Imported) -> None:
    """Let the model read its own folder, and tell it where its assets are now."""
    environment = session._environment
    environment.files.allow_beside(file.path)
    if file.format is Format.SAVED_MODEL:
        environment.files.carry(file.path.parent / name for name in SIDE_FILES)
    for asset in assets_of(imported.meta_graph):
        environment.files.carry([file.path.parent / "assets" / asset.filename])
        if asset.tensor_info.name.partition(":")[0] in imported.nodes.built:
            with reading(f"The asset {asset.filename!r} of {file.path}"):
                tensor = imported.nodes.tensor(asset.tensor_info.name)
                if tensor.dtype not in (dtypes.string, dtypes.unknown):
                    raise ValueError(f"Its path must go to a string, and not to {tensor!r}.")
            environment.presets[tensor] = asset_path(file, asset)


def _keep_anonymous_tables(session: Session, imported: Imported) -> None:
    """Their nodes make a new table on each run, where the saved object had just one."""
    environment = session._environment
    for node in imported.nodes.built.values():
        if re.fullmatch(r"Anonymous\w*HashTable\w*", node.type):
            (environment.presets[node.outputs[0]],) = environment.compile([], node.outputs, [])()


def start(
    session: Session, file: ModelFile, imported: Imported, used: list[Operation] | None = None
) -> None:
    """`used` are the nodes that will be run, if they are not those of the signatures."""
    if imported.meta_graph.object_graph_def.nodes:
        _keep_anonymous_tables(session, imported)
    _restore(session, file, imported, [used] if used else _nodes_of_signatures(imported))
    for node in init_nodes(file, imported):
        try:
            run_what_can_run(session, node, {})
        except OpError as error:
            if _init_op_names(imported.meta_graph):
                raise
            # A training graph's tables may come from files of its input pipeline, long gone.
            warnings.warn(f"Could not initialize: {error}", stacklevel=3)


def _restore(
    session: Session, file: ModelFile, imported: Imported, uses: Iterable[list[Operation]]
) -> None:
    saved = imported.saved_variables()
    if not (saved or imported.meta_graph.HasField("saver_def")):
        return
    try:
        prefix = file.find_variables()
    except NotFoundError as error:
        needed = [not saved.isdisjoint(nodes) for nodes in uses]
        message = f"{file.path} has variables, and their values are missing. {error}"
        if saved and all(needed):
            raise NotFoundError(None, None, message) from None
        if any(needed):
            warnings.warn(message, stacklevel=5)
        return
    if saver := imported.saver():
        saver.restore(session, prefix)


def _nodes_of_signatures(imported: Imported) -> Iterator[list[Operation]]:
    graph, prefix = imported.nodes.graph, imported.nodes.prefix
    signatures = [x for k, x in imported.meta_graph.signature_def.items() if k not in INTERNAL_KEYS]
    for signature in signatures:
        try:
            feeds, fetches = (
                [x for key in infos for x in read_port(graph, infos[key], key, prefix).tensors]
                for infos in (signature.inputs, signature.outputs)
            )
        except DataLossError:
            continue
        yield needed_nodes(feeds, fetches, [])
