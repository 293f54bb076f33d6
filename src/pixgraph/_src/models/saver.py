"""Saving a session's variables to checkpoints, and restoring them."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pixgraph._src.compiler.prune import Needs, needed_nodes
from pixgraph._src.core.graph import Graph, Operation, get_default_graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models import saver_nodes
from pixgraph._src.models.exporting import export_meta_graph
from pixgraph._src.proto.checkpoint_pb2 import CheckpointState
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SaverDef
from pixgraph._src.runtime.session import Session
from pixgraph._src.runtime.variables import GraphVariable
from pixgraph._src.storage import atomic
from pixgraph._src.storage.access import local_path, restoring
from pixgraph._src.storage.checkpoints import find_checkpoint, naming, writing
from pixgraph._src.storage.failures import os_errors_as_op_errors
from pixgraph._src.storage.messages import message_bytes

PathLike: TypeAlias = str | os.PathLike[str]


class Saver:
    """Saves and restores variables. `import_meta_graph` returns a stored graph's own.

    Parameters
    ----------
    var_list : variables, by default the graph's global ones, or a dict of them by their names in
        the checkpoint. Variables that hold their own values need no session: pass None for it.
    reshape : restore a value of another shape too, if it has as many elements.
    sharded : asks for a shard for each device. There is one device, and so one shard.
    max_to_keep : how many of the checkpoints that it writes stay. None or 0 keeps all.
    keep_checkpoint_every_n_hours : spares one checkpoint for each such span.
    restore_sequentially : has no effect, since all values are read by one node.
    saver_def : names nodes that are there already, below the scope `name`.
    save_relative_paths : has no effect, since the file `checkpoint` always has relative paths.
    """

    def __init__(
        self,
        var_list: Iterable[Any] | Mapping[str, Any] | None = None,
        *,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: SaverDef | None = None,
        allow_empty: bool = False,
        write_version: int = SaverDef.V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = True,
    ) -> None:
        if write_version != SaverDef.V2:
            raise NotImplementedError("pixgraph writes checkpoints in the format V2 alone.")
        self._file: Path | None = None  # Of the MetaGraph, whose nodes may read beside it.
        self._session: Session | None = None  # For variables that hold their own values.
        self._graph = get_default_graph()
        self._pads = pad_step_number
        self._written: dict[Path, tuple[str, float]] = {}  # By index: the prefix, and when.
        self._spared_at = time.time()
        if saver_def is not None:
            self.saver_def = SaverDef.FromString(saver_def.SerializeToString())
            for field in ("filename_tensor_name", "save_tensor_name", "restore_op_name"):
                setattr(self.saver_def, field, f"{name}/" * bool(name) + getattr(saver_def, field))
            return
        if var_list is None:
            var_list = self._graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
        if not (saved := saver_nodes.by_key(var_list)) and not allow_empty:
            raise ValueError("No variables to restore or save. Make some, or import a MetaGraph.")
        if in_graph := [x.variable for x in saved if isinstance(x.variable, GraphVariable)]:
            self._graph = in_graph[0].graph
        elif saved:
            self._session = Session(graph=(graph := Graph()))
            self._graph = graph
        self.saver_def = saver_nodes.add_saver(self._graph, saved, name or "save", reshapes=reshape)
        self.saver_def.sharded, self.saver_def.max_to_keep = sharded, max_to_keep or 0
        self.saver_def.keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours

    def as_saver_def(self) -> SaverDef:
        return self.saver_def

    @property
    def last_checkpoints(self) -> list[str]:
        """The prefixes that count towards `max_to_keep`, the oldest first."""
        return [prefix for prefix, _ in self._written.values()]

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[PathLike]) -> None:
        """Have an earlier run's checkpoints count towards `max_to_keep`, and so go in turn."""
        indexes = {_index_of(os.fspath(x)): os.fspath(x) for x in checkpoint_paths}
        self._written = {
            x: (prefix, x.stat().st_mtime) for x, prefix in indexes.items() if x.exists()
        }

    def save(
        self,
        sess: Session | None,
        save_path: PathLike,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
    ) -> str:
        """Write a checkpoint, its .meta and the folder's file `checkpoint`, and return the prefix.

        The prefix is `save_path`, and then a dash and `global_step` if there is one. A checkpoint
        that has it already is replaced, and stays whole until the new one is.
        """
        session, state_name = self._session_for(sess), latest_filename or naming.STATE_FILE
        if Path(state_name).name != state_name:
            raise ValueError(f"latest_filename must be a name with no folder, got {state_name!r}.")
        prefix = self._numbered(save_path, global_step, session)
        index = _index_of(prefix)
        written = {x: own for x, own in self._written.items() if x != index}
        written[index] = prefix, time.time()
        kept = dict(list(written.items())[-max(self.saver_def.max_to_keep, 1) :])
        meta = None
        if write_meta_graph and not self._session:
            meta = self._meta_graph(session, strip_default_attrs)

        # All that takes room is written before anything is replaced.
        with os_errors_as_op_errors(Path(prefix)), atomic.staging(index.parent) as folder:
            self._write_bundle(session, staged := Path(folder, index.name))
            if meta:
                _beside(staged, meta_graph_suffix).write_bytes(meta)
            (state := Path(folder, f"state{atomic.SUFFIX}")).write_bytes(_state(list(kept)))
            atomic.flush(Path(folder))
            if meta:
                _beside(staged, meta_graph_suffix).replace(_beside(index, meta_graph_suffix))
            writing.publish_bundle(staged, index)
            if write_state:
                state.replace(index.with_name(state_name))
                self._written = kept
                dropped = {x: when for x, (_, when) in written.items() if x not in kept}
                self._remove(dropped, meta_graph_suffix)
        return prefix

    def restore(self, sess: Session | None, save_path: PathLike | None) -> None:
        """Restore from a checkpoint, named by its prefix, its folder or any of its files."""
        if save_path is None:
            raise ValueError("save_path is None, as latest_checkpoint gives where it finds none.")
        session, prefix = self._session_for(sess), find_checkpoint(Path(os.fsdecode(save_path)))
        if self._file:
            session._environment.files.allow_beside(self._file)
        node = _node(session, self.saver_def.restore_op_name)
        with restoring(name := os.fsencode(prefix)):
            run_what_can_run(session, node, {self._prefix(session): name})

    def export_meta_graph(
        self,
        filename: PathLike | None = None,
        collection_list: Iterable[str] | None = None,
        as_text: bool = False,
        *,
        clear_devices: bool = False,
        strip_default_attrs: bool = False,
    ) -> MetaGraphDef:
        """As `train.export_meta_graph`, with this saver in it."""
        return export_meta_graph(
            filename,
            saver_def=self.saver_def,
            collection_list=collection_list,
            as_text=as_text,
            graph=self._graph,
            clear_devices=clear_devices,
            strip_default_attrs=strip_default_attrs,
        )

    def _session_for(self, sess: Session | None) -> Session:
        if not isinstance(session := self._session or sess, Session):
            raise TypeError(f"Pass the session that holds the variables' values, got {sess!r}.")
        return session

    def _prefix(self, session: Session) -> SymbolicTensor:
        name = self.saver_def.filename_tensor_name
        try:
            return session.graph.get_tensor_by_name(name if ":" in name else f"{name}:0")
        except KeyError:
            raise ValueError(f"The graph lacks {name!r}, the saver's tensor for a path.") from None

    def _numbered(self, save_path: PathLike, global_step: Any, session: Session) -> str:
        local_path(prefix := os.fsdecode(save_path).removeprefix("file://"))
        if global_step is None:
            return prefix
        is_symbolic = isinstance(global_step, GraphVariable | SymbolicTensor)
        step = int(session.run(global_step) if is_symbolic else global_step)
        return f"{prefix}-{step:08}" if self._pads else f"{prefix}-{step}"

    def _meta_graph(self, session: Session, strips: bool) -> bytes:
        self._save_op(session)  # Which may add nodes.
        graph, saver_def = session.graph, self.saver_def
        return message_bytes(
            export_meta_graph(saver_def=saver_def, graph=graph, strip_default_attrs=strips)
        )

    def _save_op(self, session: Session) -> Operation:
        """The graph's own, since only that knows the keys. One for V1 is replaced by one for V2."""
        graph, node = session.graph, _node(session, self.saver_def.save_tensor_name)
        if saved := saver_nodes.saved_in_the_first_format(node):
            was_finalized, graph.finalized = graph.finalized, False
            self.saver_def.MergeFrom(saver_nodes.add_saver(graph, saved, "save"))
            graph.finalized = was_finalized
        return _node(session, self.saver_def.save_tensor_name)

    def _write_bundle(self, session: Session, index: Path) -> None:
        node = self._save_op(session)
        prefix = os.fsencode(index).removesuffix(naming.INDEX.encode())
        session.run(node, {self._prefix(session): prefix})
        if not index.exists():  # There are no variables.
            writing.write_bundle(index, ())

    def _remove(self, times: Mapping[Path, float], meta_suffix: str) -> None:
        span = self.saver_def.keep_checkpoint_every_n_hours * 3600
        if not self.saver_def.max_to_keep:
            return
        for index in times:
            if times[index] > self._spared_at + span:
                self._spared_at += span
                continue
            writing.remove_bundle(index)
            _beside(index, meta_suffix).unlink(missing_ok=True)


def _index_of(prefix: str) -> Path:
    """One checkpoint has one path, however its folder is spelt."""
    index = writing.index_of(prefix)
    return index.parent.resolve() / index.name


def _beside(index: Path, suffix: str) -> Path:
    return index.with_name(f"{index.name.removesuffix(naming.INDEX)}.{suffix}")


def _state(indexes: list[Path]) -> bytes:
    """Return the file `checkpoint` for the folder of the last. Its paths are relative."""
    paths = [os.path.relpath(x, indexes[-1].parent).removesuffix(naming.INDEX) for x in indexes]
    paths = [path or "./" for path in paths]
    state = CheckpointState(model_checkpoint_path=paths[-1], all_model_checkpoint_paths=paths)
    return message_bytes(state, text=True)


def _node(session: Session, name: str) -> Operation:
    if (node := session.graph._nodes.get(name.partition(":")[0])) is None:
        raise ValueError(f"The session's graph has no node {name!r}. Use the saver's graph.")
    return node


def run_what_can_run(session: Session, node: Operation, feeds: Mapping[Any, Any]) -> None:
    """Run a node that sets up state, but for the parts that need an op that pixgraph lacks.

    What those would have set stays uninitialized, which is an error only for a run that reads it.
    """
    waiting, runnable, missing = [node], [], set()
    while waiting:
        part = waiting.pop()
        lacks = Needs.of(needed_nodes(feeds, [], [part])).missing
        if not lacks:
            runnable.append(part)
        elif part.type == "NoOp":
            waiting += part.control_inputs
        else:
            missing.update(lacks)
    session.run(runnable, feeds)
    if missing:
        listed = ", ".join(sorted(missing))
        warnings.warn(f"Skipped part of {node.name!r}: pixgraph lacks {listed}.", stacklevel=4)
