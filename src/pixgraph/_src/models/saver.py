"""Restoring a session's variables from a checkpoint."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.compiler.prune import Needs, needed_nodes
from pixgraph._src.core import context, dtypes, nest
from pixgraph._src.core.dispatch import apply
from pixgraph._src.core.graph import Operation, add_group, get_default_graph
from pixgraph._src.models.collections import GraphKeys
from pixgraph._src.proto.meta_graph_pb2 import SaverDef
from pixgraph._src.runtime.session import Session
from pixgraph._src.runtime.variables import VARIABLE_OPS, GraphVariable
from pixgraph._src.storage.checkpoints import find_checkpoint


class Saver:
    """Restores variables. `import_meta_graph` returns the one that a graph was saved with.

    `var_list` is a list of variables, by default the global ones, or a dict of them by their names
    in the checkpoint. With `saver_def`, the nodes that it names below the scope `name` are used.
    """

    def __init__(
        self,
        var_list: Iterable[Any] | Mapping[str, Any] | None = None,
        *,
        max_to_keep: int | None = 5,
        name: str | None = None,
        saver_def: SaverDef | None = None,
        allow_empty: bool = False,
    ) -> None:
        self._folder: Path | None = None  # Of the MetaGraph, whose nodes may read there.
        if saver_def is not None:
            self.saver_def = SaverDef.FromString(saver_def.SerializeToString())
            for field in ("filename_tensor_name", "save_tensor_name", "restore_op_name"):
                setattr(self.saver_def, field, f"{name}/" * bool(name) + getattr(saver_def, field))
            return
        if var_list is None:
            var_list = get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES)
        named = _by_name(var_list)
        if not named and not allow_empty:
            raise ValueError("No variables to restore. Import a MetaGraph that has some first.")
        self.saver_def = _build(named, name or "save")
        self.saver_def.max_to_keep = max_to_keep or 0

    def as_saver_def(self) -> SaverDef:
        return self.saver_def

    def restore(self, sess: Session, save_path: str | os.PathLike[str] | None) -> None:
        """Restore from a checkpoint, named by its prefix, its folder or any of its files."""
        if save_path is None:
            raise ValueError("save_path is None, as latest_checkpoint gives where it finds none.")
        prefix = find_checkpoint(Path(os.fsdecode(save_path)))
        if self._folder:
            sess._environment.files.allow_reading(self._folder)
        name = self.saver_def.restore_op_name.partition(":")[0]
        if (node := sess.graph._nodes.get(name)) is None:
            raise ValueError(f"The session's graph has no node {name!r}. Use the saver's graph.")
        filename = self.saver_def.filename_tensor_name
        filename += "" if ":" in filename else ":0"
        run_what_can_run(sess, node, {sess.graph.get_tensor_by_name(filename): os.fsencode(prefix)})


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


def _by_name(var_list: Iterable[Any] | Mapping[str, Any]) -> list[tuple[str, GraphVariable]]:
    if isinstance(var_list, Mapping):
        return [(key, _as_variable(x)) for key, own in var_list.items() for x in nest.leaves(own)]
    variables = map(_as_variable, var_list)
    return [(x._part_of.full_name if x._part_of else x.op.name, x) for x in variables]


def _as_variable(item: Any) -> GraphVariable:
    if isinstance(item, GraphVariable):
        return item
    node = getattr(item, "op", item)
    if not isinstance(node, Operation) or node.type not in VARIABLE_OPS:
        raise TypeError(f"Expected a variable of a graph, got {item!r}.")
    return GraphVariable(node)


def _slice_text(variable: GraphVariable) -> bytes:
    """Return the whole shape and this slice's ranges, such as "10 4 0,5:0,4", or nothing."""
    if (part := variable._part_of) is None:
        return b""
    ranges = ":".join(f"{at},{n}" for at, n in zip(part.var_offset, part.var_shape, strict=True))
    return " ".join([*map(str, part.full_shape), ranges]).encode()


def _build(named: list[tuple[str, GraphVariable]], scope: str) -> SaverDef:
    graph = named[0][1].graph if named else get_default_graph()
    scope = graph.unique_name(scope)
    assignments = []
    with context.pushed(context.thread.graphs, graph):
        filename = apply("Placeholder", [], {"dtype": dtypes.string, "shape": ()}, f"{scope}/Const")
        if named:
            names = np.array([name.encode() for name, _ in named], object)
            slices = np.array([_slice_text(variable) for _, variable in named], object)
            attrs = {"dtypes": [variable.dtype for _, variable in named]}
            values = apply("RestoreV2", [filename, names, slices], attrs, f"{scope}/RestoreV2")
            for (_, variable), value in zip(named, values, strict=True):
                checked = apply("EnsureShape", [value], {"shape": variable.shape}, _label(variable))
                assignments.append(variable.assign(checked).op)
    restore = add_group(graph, assignments, f"{scope}/restore_all")
    return SaverDef(
        filename_tensor_name=filename.name, restore_op_name=restore.name, version=SaverDef.V2
    )


def _label(variable: GraphVariable) -> str:
    """A wrong shape is reported under this name, which has the variable's in it."""
    return f"{variable.op.name}/restored"
