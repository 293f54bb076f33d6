"""The nodes by which a graph writes its variables to a checkpoint, and reads them back."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core import dtypes, nest
from pixgraph._src.core.dispatch import apply
from pixgraph._src.core.graph import Graph, Operation, add_group
from pixgraph._src.core.names import as_label
from pixgraph._src.proto.meta_graph_pb2 import SaverDef
from pixgraph._src.runtime.variables import VARIABLE_OPS, GraphVariable, Variable


class Saved(NamedTuple):
    """`part` is the whole shape and this slice's ranges, such as "10 4 0,5:0,4", or nothing."""

    key: str
    part: str
    variable: Variable


def by_key(var_list: Iterable[Any] | Mapping[str, Any]) -> list[Saved]:
    if isinstance(var_list, Mapping):
        return [_saved(x, key) for key, own in var_list.items() for x in nest.leaves(own)]
    return list(map(_saved, dict.fromkeys(var_list)))


def saved_in_the_first_format(save: Operation) -> list[Saved]:
    """Return what a stored saver writes as a V1 checkpoint, which is nothing for a later one."""
    found = []
    for node in (x for x in needed_nodes([], [], [save]) if x.type in ("Save", "SaveSlices")):
        _, names, *tensors = node.inputs
        keys = list(map(os.fsdecode, names.op._attrs["value"]))
        parts = (
            tensors.pop(0).op._attrs["value"] if node.type == "SaveSlices" else [b""] * len(keys)
        )
        for key, part, tensor in zip(keys, parts, tensors, strict=True):
            source = next(x for x in needed_nodes([], [tensor], []) if x.type in VARIABLE_OPS)
            found.append(Saved(key, part.decode(), GraphVariable._of_node(source)))
    return found


def add_saver(graph: Graph, saved: Sequence[Saved], name: str) -> SaverDef:
    keys, parts = [os.fsencode(x.key) for x in saved], [x.part for x in saved]
    variables, writes, assignments = [x.variable for x in saved], [], []
    with graph.as_default(), graph.control_dependencies(None), graph.name_scope(name):
        text = {"dtype": dtypes.string, "shape": ()}
        prefix = apply("PlaceholderWithDefault", ["model"], text, "Const")
        if saved:
            writes.append(
                apply("SaveV2", [prefix, keys, parts, [x.value() for x in variables]], {})
            )
            types = {"dtypes": [variable.dtype for variable in variables]}
            values = apply("RestoreV2", [prefix, keys, parts], types)
            for variable, value in zip(variables, values, strict=True):
                # A wrong shape is reported under this name, which has the variable's in it.
                label = f"{as_label(variable.name.removesuffix(':0'))}/restored/"
                checked = apply("EnsureShape", [value], {"shape": variable.shape}, label)
                assignments.append(variable.assign(checked).op)
        with graph.control_dependencies(writes):
            written = apply("Identity", [prefix], {}, "control_dependency")
        restore = add_group(graph, assignments, "restore_all")
    return SaverDef(
        filename_tensor_name=prefix.name,
        save_tensor_name=written.name,
        restore_op_name=restore.name,
        version=SaverDef.V2,
    )


def _saved(item: Any, key: str | None = None) -> Saved:
    if not isinstance(item, Variable):
        node = getattr(item, "op", item)
        if not isinstance(node, Operation) or node.type not in VARIABLE_OPS:
            raise TypeError(f"Expected a variable, got {item!r}.")
        item = GraphVariable._of_node(node)
    if (part := getattr(item, "_part_of", None)) is None:
        return Saved(item.name.removesuffix(":0") if key is None else key, "", item)
    ranges = ":".join(f"{at},{n}" for at, n in zip(part.var_offset, part.var_shape, strict=True))
    text = " ".join([*map(str, part.full_shape), ranges])
    return Saved(part.full_name if key is None else key, text, item)
