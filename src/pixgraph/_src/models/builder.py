"""Writing a SavedModel from sessions and graphs, as TensorFlow 1 does."""

from __future__ import annotations

import filecmp
import itertools
import os
import shutil
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pixgraph._src.core.errors import PermissionDeniedError
from pixgraph._src.core.graph import Graph, Operation, add_group, get_default_graph, node_of
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.models import saver_nodes
from pixgraph._src.models.editing import node_name
from pixgraph._src.models.exporting import finish, meta_graph_of
from pixgraph._src.models.saver import PathLike, Saver
from pixgraph._src.models.signature_defs import predict_signature_def
from pixgraph._src.models.signatures import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    INIT_OP_KEY,
    INTERNAL_KEYS,
    SERVING,
)
from pixgraph._src.models.startup import ASSETS_KEY, LEGACY_INIT_OP_KEY, MAIN_OP_KEY, assets_of
from pixgraph._src.proto.meta_graph_pb2 import AssetFileDef, MetaGraphDef, SavedModel, SignatureDef
from pixgraph._src.runtime.session import Session
from pixgraph._src.runtime.variables import VARIABLE_OPS
from pixgraph._src.storage.access import FileAccess, local_path
from pixgraph._src.storage.checkpoints import open_checkpoint
from pixgraph._src.storage.failures import os_errors_as_op_errors
from pixgraph._src.storage.messages import message_bytes, own_copy
from pixgraph._src.storage.model_folders import GRAPH_FILES, ModelFolder

SAVED_MODEL_SCHEMA_VERSION = 1
_ASSET_TYPE = "type.googleapis.com/tensorflow.AssetFileDef"


class Builder:
    """Collects MetaGraphs that share one set of variables. Nothing is in place until `save`.

    `export_dir` must be new or empty or, with `overwrite`, hold a SavedModel.
    """

    def __init__(self, export_dir: PathLike, *, overwrite: bool = False) -> None:
        self._folder = ModelFolder(local_path(export_dir), overwrite=overwrite)
        self._meta_graphs: list[MetaGraphDef] = []
        self._files = FileAccess()  # That of the session whose variables are saved.
        self._assets: dict[str, Path] = {}  # Where each came from, by its name in the model.

    def add_meta_graph_and_variables(
        self,
        sess: Session,
        tags: str | Iterable[str],
        signature_def_map: Mapping[str, SignatureDef] | None = None,
        assets_collection: Iterable[Any] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the first MetaGraph: the session's graph, with its variables' present values.

        Parameters
        ----------
        signature_def_map : signatures by key. A graph that was loaded keeps its own by default.
        assets_collection : string constants that name files. Those are copied into the model, and
            the constants are fed their new paths as it loads.
        main_op, legacy_init_op : a node to run once the variables are restored.
        saver : by default that of a graph that was loaded, or a new one for its variables.
        """
        if self._meta_graphs:
            raise AssertionError(
                "The variables are saved already. Use add_meta_graph for more graphs."
            )
        environment = sess._environment
        self._files = files = environment.files
        # A loaded constant still says where its file was on its author's machine.
        unfed = (x for x in assets_collection or () if not any(x is y for y in environment.presets))
        assets = _named_files(unfed, files) | {
            tensor.name: files.asset(path.item())
            for tensor, path in environment.presets.items()
            if path.dtype == object
        }
        saver, init_op = saver or _saver_for(sess.graph), main_op or legacy_init_op
        self._assets.clear()  # Those of a call that failed.
        with self._folder.discarding_on_failure():
            with os_errors_as_op_errors(self._folder.path):
                (variables := self._folder.staged / "variables").mkdir()
                if saver:
                    saver._write_bundle(sess, variables / "variables.index")
            meta_graph = _described(sess.graph, saver, tags, signature_def_map, init_op)
            self._add(meta_graph, assets, clear_devices, strip_default_attrs)

    def add_meta_graph(
        self,
        tags: str | Iterable[str],
        signature_def_map: Mapping[str, SignatureDef] | None = None,
        assets_collection: Iterable[Any] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the default graph as a further MetaGraph. Its variables are among the first one's."""
        if not self._meta_graphs:
            raise AssertionError("Call add_meta_graph_and_variables first.")
        graph, init_op = get_default_graph(), main_op or legacy_init_op
        if saver := saver or _saver_for(graph):
            self._require_saved(graph.get_operation_by_name(saver.saver_def.restore_op_name))
        meta_graph = _described(graph, saver, tags, signature_def_map, init_op)
        assets = _named_files(assets_collection, self._files)
        self._add(meta_graph, assets, clear_devices, strip_default_attrs)

    def save(self, as_text: bool = False) -> bytes:
        """Put the model in place, and return the path of its saved_model.pb or .pbtxt."""
        if not self._meta_graphs:
            raise ValueError("There is nothing to save. Call add_meta_graph_and_variables first.")
        model = SavedModel(saved_model_schema_version=SAVED_MODEL_SCHEMA_VERSION)
        model.meta_graphs.extend(self._meta_graphs)
        self._folder.publish(GRAPH_FILES[as_text], message_bytes(model, text=as_text))
        return os.fsencode(self._folder.path / GRAPH_FILES[as_text])

    def _require_saved(self, restore: Operation) -> None:
        index = self._folder.staged / "variables" / "variables.index"
        saved = open_checkpoint(index.with_suffix("")).specs if index.exists() else {}
        if lacking := [key for key in saver_nodes.keys_read_by(restore) if key not in saved]:
            raise ValueError(
                f"The graphs of a model share the first one's variables, which lack {lacking}."
            )

    def _add(
        self, meta_graph: MetaGraphDef, assets: Mapping[str, Path], clears: bool, strips: bool
    ) -> None:
        _list_assets(meta_graph, {name: self._store(path) for name, path in assets.items()})
        finish(meta_graph, clear_devices=clears, strip_default_attrs=strips)
        self._meta_graphs.append(meta_graph)

    def _store(self, source: Path) -> str:
        """Copy an asset in, and return its name there. Only equal files share one."""
        for name in (f"{source.name}_{n}" if n else source.name for n in itertools.count()):
            if (first := self._assets.get(name)) is None:
                break
            if first == source or (source.is_file() and filecmp.cmp(first, source, shallow=False)):
                return name
        with os_errors_as_op_errors():
            (folder := self._folder.staged / "assets").mkdir(exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / name)
        self._assets[name] = source
        return name


def simple_save(
    session: Session,
    export_dir: PathLike,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write the session's graph for serving, with one signature from `inputs` to `outputs`.

    Its assets are the collection ASSET_FILEPATHS, and by default it initializes its tables.
    """
    if not isinstance(session, Session):
        raise TypeError(f"Pass the session that holds the variables' values, got {session!r}.")
    graph, builder = session.graph, Builder(export_dir, overwrite=overwrite)
    tables = [
        x for item in graph.get_collection(GraphKeys.TABLE_INITIALIZERS) for x in node_of(item)
    ]
    if tables and legacy_init_op is None:
        legacy_init_op = add_group(graph, tables, "init_all_tables")
    builder.add_meta_graph_and_variables(
        session,
        [SERVING],
        {DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)},
        graph.get_collection(GraphKeys.ASSET_FILEPATHS),
        legacy_init_op,
        clear_devices=True,
    )
    with builder._folder.discarding_on_failure():
        builder.save()


def _described(
    graph: Graph,
    saver: Saver | None,
    tags: str | Iterable[str],
    signatures: Mapping[str, SignatureDef] | None,
    init_op: Operation | None,
) -> MetaGraphDef:
    meta_graph = meta_graph_of(graph, saver.saver_def if saver else None)
    meta_graph.meta_info_def.tags[:] = [tags] if isinstance(tags, str) else list(tags)
    if signatures is not None:
        _set_signatures(meta_graph, signatures)
    if init_op is not None:
        # TensorFlow 2 would go by the objects, and not run it.
        meta_graph.ClearField("object_graph_def")
        meta_graph.signature_def.pop(INIT_OP_KEY, None)
        meta_graph.collection_def.pop(LEGACY_INIT_OP_KEY, None)
        meta_graph.collection_def[MAIN_OP_KEY].node_list.value[:] = [node_of(init_op)[0].name]
    elif graph._loaded.HasField("object_graph_def") and not meta_graph.HasField("object_graph_def"):
        # With no objects, TensorFlow 2 makes a function of each signature, and fails on this one.
        for info in meta_graph.signature_def.pop(INIT_OP_KEY, SignatureDef()).outputs.values():
            meta_graph.collection_def[MAIN_OP_KEY].node_list.value[:] = [node_name(info.name)]
    return meta_graph


def _saver_for(graph: Graph) -> Saver | None:
    """A loaded graph's own saver also knows its objects, but no new variable."""
    listed = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    known = {
        getattr(x, "op", x) for x in (*listed, *graph.get_collection(GraphKeys.LOCAL_VARIABLES))
    }
    nodes = [node for node in graph.get_operations() if node.type in VARIABLE_OPS]
    loaded, stored = {node.name for node in graph._loaded.graph_def.node}, graph._loaded.saver_def
    has_own = all(node_name(x) in loaded for x in (stored.save_tensor_name, stored.restore_op_name))
    with graph.as_default():
        if has_own and loaded.issuperset(node.name for node in nodes):
            return Saver(saver_def=stored)
        variables = [*listed, *(x for x in nodes if x._stored and x not in known)]
        tables = [x for x in graph.get_operations() if x.type.startswith("MutableHashTable")]
        if not (variables or tables):
            return None
        saver_def = saver_nodes.add_saver(graph, saver_nodes.by_key(variables), "save", tables)
        saver_def.sharded = True
        return Saver(saver_def=saver_def)


def _named_files(constants: Iterable[Any] | None, files: FileAccess) -> dict[str, Path]:
    """A constant that was loaded names a file of its model's choice, and not of the caller's."""
    found = {}
    for tensor in constants or ():
        node = getattr(tensor, "op", None)
        value = node._attrs["value"] if node and node.type == "Const" else None
        if value is None or value.dtype != object or value.size != 1:
            raise TypeError(
                f"An asset must be a string constant that names a file, got {tensor!r}."
            )
        if node and node._stored and _is_fed_as_it_loads(tensor):
            continue
        locate = files.asset if node and node._origin else local_path
        try:
            found[tensor.name] = locate(value.item())
        except PermissionDeniedError:
            warnings.warn(
                f"The asset {os.fsdecode(value.item())!r} is outside its model's folder, so it is "
                "not copied. To copy it, use Session(allow_file_io=True).",
                stacklevel=3,
            )
    return found


def _is_fed_as_it_loads(tensor: Any) -> bool:
    """Its own value is then where the file was on its author's machine."""
    return any(x.tensor_info.name == tensor.name for x in assets_of(tensor.graph._loaded))


def _set_signatures(meta_graph: MetaGraphDef, signatures: Mapping[str, SignatureDef]) -> None:
    new = {key: own_copy(signature, SignatureDef) for key, signature in signatures.items()}
    nodes = {node.name for node in meta_graph.graph_def.node}
    for key, signature in new.items():
        for label, info in (*signature.inputs.items(), *signature.outputs.items()):
            if not info.WhichOneof("encoding") or (info.name and node_name(info.name) not in nodes):
                raise ValueError(
                    f"{label!r} of the signature {key!r} names no tensor of this graph."
                )
    old = meta_graph.signature_def
    new = {key: own_copy(x, SignatureDef) for key, x in old.items() if key in INTERNAL_KEYS} | new
    if new != dict(old):
        # TensorFlow 2 would take its signatures from the objects.
        meta_graph.ClearField("object_graph_def")
        old.clear()
        meta_graph.MergeFrom(MetaGraphDef(signature_def=new))


def _list_assets(meta_graph: MetaGraphDef, names: Mapping[str, str]) -> None:
    """Objects find assets by their place in the list. Older loaders look only in the collection."""
    assets = [own_copy(x, AssetFileDef) for x in assets_of(meta_graph)]
    listed = {asset.tensor_info.name for asset in assets}
    assets += [AssetFileDef(tensor_info={"name": name}) for name in names if name not in listed]
    for asset in assets:
        asset.filename = names.get(asset.tensor_info.name, asset.filename)
    if not assets:
        return
    in_field, in_collection = (
        bool(meta_graph.asset_file_def),
        ASSETS_KEY in meta_graph.collection_def,
    )
    if not (in_field or in_collection):
        in_field = in_collection = True
    if in_field:
        del meta_graph.asset_file_def[:]
        meta_graph.asset_file_def.extend(assets)
    if in_collection:
        packed = meta_graph.collection_def[ASSETS_KEY].any_list.value
        del packed[:]
        for asset in assets:
            packed.add(type_url=_ASSET_TYPE, value=asset.SerializeToString())
