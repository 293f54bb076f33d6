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
from pixgraph._src.core.tensor_proto import usable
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
        keys = list(map(os.fsdecode, usable(names.op._attrs["value"])))
        parts = (
            usable(tensors.pop(0).op._attrs["value"])
            if node.type == "SaveSlices"
            else [b""] * len(keys)
        )
        for key, part, tensor in zip(keys, parts, tensors, strict=True):
            source = next(x for x in needed_nodes([], [tensor], []) if x.type in VARIABLE_OPS)
            found.append(Saved(key, part.decode(), GraphVariable._of_node(source)))
    return found


def keys_read_by(restore: Operation) -> list[str]:
    """Those that it reads inside a function, as TensorFlow 2's does, are not found."""
    lists = (x.inputs[1].op for x in needed_nodes([], [], [restore]) if x.type == "RestoreV2")
    return [
        os.fsdecode(key) for x in lists if x.type == "Const" for key in usable(x._attrs["value"])
    ]


def add_saver(
    graph: Graph,
    saved: Sequence[Saved],
    name: str,
    tables: Sequence[Operation] = (),
    *,
    reshapes: bool = False,
) -> SaverDef:
    """Each of the mutable `tables` is saved under its name, with "-keys" and with "-values"."""
    keys = [x.key for x in saved] + [f"{x.name}-{y}" for x in tables for y in ("keys", "values")]
    listing = list(map(os.fsencode, keys)), [x.part for x in saved] + ["", ""] * len(tables)
    writes, assignments = [], []
    with graph.as_default(), graph.control_dependencies(None), graph.name_scope(name):
        text = {"dtype": dtypes.string, "shape": ()}
        prefix = apply("PlaceholderWithDefault", ["model"], text, "Const")
        tensors = [x.variable.value() for x in saved] + [y for x in tables for y in _export(x)]
        if tensors:
            writes.append(apply("SaveV2", [prefix, *listing, tensors], {}))
            types = {"dtypes": [tensor.dtype for tensor in tensors]}
            values = iter(apply("RestoreV2", [prefix, *listing], types))
            assignments += [_assign(x.variable, next(values), reshapes) for x in saved]
            assignments += [_import(x, next(values), next(values)) for x in tables]
        with graph.control_dependencies(writes):
            written = apply("Identity", [prefix], {}, "control_dependency")
        restore = add_group(graph, assignments, "restore_all")
    return SaverDef(
        filename_tensor_name=prefix.name,
        save_tensor_name=written.name,
        restore_op_name=restore.name,
        version=SaverDef.V2,
    )


def _assign(variable: Variable, value: Any, reshapes: bool) -> Any:
    # A wrong shape is reported under this name, which has the variable's in it.
    label = f"{as_label(variable.name.removesuffix(':0'))}/restored/"
    if reshapes:
        return variable.assign(apply("Reshape", [value, variable.shape.as_list()], {}, label)).op
    return variable.assign(apply("EnsureShape", [value], {"shape": variable.shape}, label)).op


def _export(table: Operation) -> Any:
    types = {"Tkeys": table._attrs["key_dtype"], "Tvalues": table._attrs["value_dtype"]}
    return apply(_for_table("LookupTableExport", table), table.outputs, types)


def _import(table: Operation, keys: Any, values: Any) -> Any:
    return apply(_for_table("LookupTableImport", table), [*table.outputs, keys, values], {})


def _for_table(op_type: str, table: Operation) -> str:
    return f"{op_type}V2" if table.type.endswith("V2") else op_type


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
