"""What TensorFlow 1 scripts do with the default graph: collections, variables, initializers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from pixgraph._src.core import composite, context, nest
from pixgraph._src.core.graph import Graph, Operation, add_group, get_default_graph, node_of
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import TensorLike
from pixgraph._src.models.signatures import read_port
from pixgraph._src.proto.meta_graph_pb2 import TensorInfo
from pixgraph._src.runtime.variables import VARIABLE_OPS, GraphVariable, Variable


def device(device_name_or_function: object) -> contextlib.AbstractContextManager[None]:
    """Do nothing, for code that names a device. The backend chooses where ops run."""
    return get_default_graph().device(device_name_or_function)


def name_scope(name: str) -> contextlib.AbstractContextManager[str]:
    """Put `name` ahead of the names of the nodes and variables that a `with` block makes."""
    return name_scope_v1(name)


def name_scope_v1(
    name: str | None, default_name: str | None = None, values: object = None
) -> contextlib.AbstractContextManager[str]:
    """As `pg.name_scope`, with `default_name` for a `name` of None. `values` has no effect."""
    return context.Reopening(lambda: _name_scope(default_name if name is None else name))


def _name_scope(name: str | None) -> contextlib.AbstractContextManager[str]:
    graph = get_default_graph()
    if name and context.executing_eagerly() and not name.endswith("/"):
        name = f"{graph._ambient.scope}{name}/"  # With no nodes, no name is ever taken.
    return graph.name_scope(name)


def control_dependencies(
    control_inputs: Iterable[Any] | None,
) -> contextlib.AbstractContextManager[None]:
    """Have the nodes that a `with` block adds wait for these nodes and tensors.

    None sets aside the blocks around it. Ops that run at once have nothing to wait for.
    """
    return get_default_graph().control_dependencies(control_inputs)


def add_to_collection(name: Any, value: Any) -> None:
    """Append `value` to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: str | Iterable[Any], value: Any) -> None:
    """Append `value` to each of these collections, once."""
    for name in [names] if isinstance(names, str) else dict.fromkeys(names):
        add_to_collection(name, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """Return a collection's items, or those whose `name` starts with the pattern `scope`."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """Return a collection of the default graph itself, to be changed."""
    return get_default_graph().get_collection_ref(key)


def global_variables(scope: str | None = None) -> list[Any]:
    """Return the default graph's global variables, or those whose names start with `scope`."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    """Return the default graph's local variables, or those whose names start with `scope`."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    """Return the variables that optimisers change, or those whose names start with `scope`."""
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def group(*inputs: Any, name: str | None = None) -> Operation:
    """Return a node that runs all these nodes, and those of these tensors."""
    nodes = [node for item in nest.leaves(inputs) for node in node_of(item)]
    graph = get_default_graph()
    graph = nodes[0].graph if nodes and not graph.building_function else graph
    return add_group(graph, [x for node in nodes for x in graph._await(node)], name or "group_deps")


def as_variable(ref: Any) -> Variable:
    """Return a variable, for one or for the tensor of its node."""
    if isinstance(ref, Variable):
        return ref
    if getattr(getattr(ref, "op", None), "type", None) not in VARIABLE_OPS:
        raise TypeError(f"Expected a variable, got {ref!r}.")
    return GraphVariable._of_node(ref.op)


def assign(
    ref: Any,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Any:
    """Return `ref.assign(value)`. The value must fit `ref.shape`, whatever `validate_shape` is."""
    return as_variable(ref).assign(value, use_locking, name)


def assign_add(
    ref: Any, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Any:
    """Return `ref.assign_add(value)`."""
    return as_variable(ref).assign_add(value, use_locking, name)


def assign_sub(
    ref: Any, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Any:
    """Return `ref.assign_sub(value)`."""
    return as_variable(ref).assign_sub(value, use_locking, name)


def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Operation:
    """Return a node that gives these variables the values that they had before any training."""
    variables = list(var_list)
    if lacking := [x.name for x in variables if x.initializer is None]:
        raise ValueError(f"The graph has no initializer for {', '.join(lacking)}.")
    return group([variable.initializer for variable in variables], name=name)


def global_variables_initializer() -> Operation:
    """Return a node that gives the global variables their first values."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    """Return a node that gives the local variables their first values."""
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """Return a node that fills the default graph's tables."""
    return group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


def get_tensor_from_tensor_info(
    tensor_info: TensorInfo, graph: Graph | None = None, import_scope: str | None = None
) -> Any:
    """Return the dense, sparse or ragged tensor that a signature's entry names."""
    prefix = f"{import_scope}/" if import_scope else ""
    return composite.join(*read_port(graph or get_default_graph(), tensor_info, "it", prefix))
