"""To TensorFlow's own formats: a SavedModel that stock TensorFlow 2 runs, and a frozen graph."""

from __future__ import annotations

import warnings
from collections.abc import Container, Sequence
from pathlib import Path

from pixgraph._src.converting.mending import mend, mend_signatures
from pixgraph._src.converting.parts import Part, Source
from pixgraph._src.core import user_ops
from pixgraph._src.core.errors import NotFoundError
from pixgraph._src.models import startup, stock_ops
from pixgraph._src.models.builder import Builder
from pixgraph._src.models.editing import all_nodes, node_name
from pixgraph._src.models.files import ModelFile
from pixgraph._src.models.freezing import drop_updates_of_constants, freeze
from pixgraph._src.models.saving import add_snapshot, entry_of
from pixgraph._src.models.signature_defs import PREDICT_METHOD_NAME, build_tensor_info
from pixgraph._src.models.signatures import INTERNAL_KEYS, SERVING
from pixgraph._src.models.snapshots import INIT_TABLES, Snapshot, take_snapshot
from pixgraph._src.proto.graph_pb2 import GraphDef
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SignatureDef
from pixgraph._src.runtime.variables import VARIABLE_OPS
from pixgraph._src.storage.access import FileAccess
from pixgraph._src.storage.checkpoints import naming, open_checkpoint, writing
from pixgraph._src.storage.failures import os_errors_as_op_errors
from pixgraph._src.storage.messages import message_bytes, own_copy
from pixgraph._src.storage.model_folders import GRAPH_FILES, ModelFolder


def frozen_graph(source: Source) -> tuple[GraphDef, SignatureDef]:
    part = source.start()
    snapshot = _snapshot(part)
    signature, names = snapshot.signatures[part.key], {x.name for x in snapshot.graph_def.node}
    if INIT_TABLES in names:
        warnings.warn(
            f"Run the node {INIT_TABLES!r} once, to fill the graph's tables.", stacklevel=1
        )
    if snapshot.assets:
        warnings.warn("The graph names the model's assets by their present paths.", stacklevel=1)
    values = {name: value for name, (value, _) in snapshot.variables.items()}
    graph_def = freeze(snapshot.graph_def, values, [*snapshot.ends, *names & {INIT_TABLES}])
    stock_ops.warn_of_foreign_ops(graph_def)
    return graph_def, signature


def write_saved_model(source: Source, builder: Builder, keeps_custom_ops: bool) -> None:
    """Write all of the model, unless a part was asked for, or TensorFlow would refuse the rest."""
    file = source.locate()
    if source.is_whole:
        for meta_graph in file.meta_graphs:
            mend(meta_graph)
    if source.is_whole and file.saved_model:
        _copy_saved_model(source, file, builder._folder, keeps_custom_ops)
        return
    if not (source.is_whole and _add_whole(builder, source, file, keeps_custom_ops)):
        snapshot = _snapshot(source.start())
        if not keeps_custom_ops:
            _refuse_foreign_ops(snapshot.graph_def)
        add_snapshot(builder, snapshot)
    mend_signatures(*builder._meta_graphs)
    builder.save()


def _snapshot(part: Part) -> Snapshot:
    snapshot = take_snapshot({part.key: entry_of(part.signature, part.settings)}, keeps_names=True)
    drop_updates_of_constants(snapshot.graph_def)
    return snapshot


def _add_whole(builder: Builder, source: Source, file: ModelFile, keeps_custom_ops: bool) -> bool:
    """Tables are filled from files that only a SavedModel lists, so they are saved by value."""
    model = source.open(file)
    graph_def = model._imported.meta_graph.graph_def
    has_tables = any("HashTable" in node.op for node in graph_def.node)
    if has_tables or (stock_ops.foreign_ops(graph_def) and not keeps_custom_ops):
        return False
    signatures = {key: x._definition for key, x in model.signatures.items()}
    if signatures:
        model._start()
    else:
        part = source.part_of(model)
        model._start(part.signature)
        inputs, outputs = (
            {key: build_tensor_info(port.tensors[0]) for key, port in ports.items()}
            for ports in (part.signature._input_ports, part.signature._output_ports)
        )
        signatures[part.key] = SignatureDef(
            inputs=inputs, outputs=outputs, method_name=PREDICT_METHOD_NAME
        )
    _warn_of_unknown_ops([graph_def])
    builder.add_meta_graph_and_variables(model._session, [SERVING], signatures, clear_devices=True)
    return True


def _copy_saved_model(source: Source, file: ModelFile, folder: ModelFolder, keeps: bool) -> None:
    """Its variables and its other files need no change, and so need not be understood."""
    assert file.saved_model
    if source.tags is not None:
        chosen = own_copy(file.choose(source.tags), MetaGraphDef)
        del file.saved_model.meta_graphs[:]
        file.saved_model.meta_graphs.append(chosen)
    graph_defs = [meta_graph.graph_def for meta_graph in file.saved_model.meta_graphs]
    for graph_def in graph_defs:
        (stock_ops.warn_of_foreign_ops if keeps else _refuse_foreign_ops)(graph_def)
    _warn_of_unknown_ops(graph_defs)
    if all(own.signature_def.keys() <= set(INTERNAL_KEYS) for own in file.saved_model.meta_graphs):
        warnings.warn("The model has no signature, and so its copy has none.", stacklevel=1)
    files, home = FileAccess(unrestricted=source.allow_file_io), file.path.parent
    files.allow_beside(file.path)
    listed = [
        x for meta_graph in file.saved_model.meta_graphs for x in startup.assets_of(meta_graph)
    ]
    with os_errors_as_op_errors():
        for asset in listed:
            files.readable(startup.asset_path(file, asset).item()).stat()
        _copy_variables(file, files, folder.staged / "variables", graph_defs)
    folder.copy_side_files(home, files)
    folder.publish(GRAPH_FILES[0], message_bytes(file.saved_model))


def _copy_variables(
    file: ModelFile, files: FileAccess, target: Path, graph_defs: Sequence[GraphDef]
) -> None:
    """A link out of the folder may lead to any file, so only what passes its checksum is taken."""
    target.mkdir()
    try:
        checkpoint = open_checkpoint(file.find_variables())
    except NotFoundError:
        if any(node.op in VARIABLE_OPS for graph_def in graph_defs for node in graph_def.node):
            raise
        return
    checkpoint.check_lengths()
    index = naming.index_file(checkpoint.prefix)
    if index and all(map(files.may_read, [index, *writing.data_files(index)])):
        writing.copy_bundle(index, target / "variables.index")
    else:
        items = (writing.Item(k, x.dtype, checkpoint.read(k)) for k, x in checkpoint.specs.items())
        writing.write_bundle(target / "variables.index", items)


def _refuse_foreign_ops(graph_def: GraphDef) -> None:
    if not (foreign := stock_ops.foreign_ops(graph_def)):
        return
    raise ValueError(
        "Stock TensorFlow 2 lacks these ops, and has none that give the same numbers: "
        f"{stock_ops.listed(foreign)}. {_cuts_around(graph_def, foreign)}"
        "To write them as they are, pass --keep-custom-ops."
    )


def _cuts_around(graph_def: GraphDef, foreign: Container[str]) -> str:
    found = [node for node in graph_def.node if node.op in foreign]
    if len(found) != 1:
        return "--input and --output convert a part that is free of them. " if found else ""
    (node,), advice = found, ""
    sources = {node_name(name) for name in node.input[:1]}
    if any(x.name in sources and x.input for x in graph_def.node):
        advice += f"Convert what comes before with --output {node.input[0]}. "
    if any(node.name in map(node_name, x.input) for x in graph_def.node):
        advice += f"Convert what comes after with --input {node.name}. "
    return advice


def _warn_of_unknown_ops(graph_defs: Sequence[GraphDef]) -> None:
    used = {node.op for graph_def in graph_defs for node in all_nodes(graph_def)}
    used -= {x.signature.name for graph_def in graph_defs for x in graph_def.library.function}
    unknown = [x for x in used - {"Save", "SaveSlices"} if not user_ops.has_kernel(x)]
    if unknown := sorted(x for x in unknown if not stock_ops.is_foreign(x)):
        listed = ", ".join(unknown)
        message = f"These ops are kept, and pixgraph cannot tell if TensorFlow has them: {listed}."
        warnings.warn(message, stacklevel=1)
