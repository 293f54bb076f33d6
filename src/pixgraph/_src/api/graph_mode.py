"""What TensorFlow 1 scripts do with the default graph: collections, variables, initializers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from pixgraph._src.core import composite, context, nest
from pixgraph._src.core.graph import Graph, Operation, add_group, get_default_graph
from pixgraph._src.models.collections import GraphKeys
from pixgraph._src.models.signatures import read_port
from pixgraph._src.proto.meta_graph_pb2 import TensorInfo


def device(device_name_or_function: object) -> contextlib.AbstractContextManager[None]:
    """Do nothing, for code that names a device. Everything runs on the CPU."""
    return get_default_graph().device(device_name_or_function)


def add_to_collection(name: Any, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """Return a collection's items, or those whose `name` starts with the pattern `scope`."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    return get_default_graph().get_collection_ref(key)


def global_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def get_global_step(graph: Graph | None = None) -> Any:
    """Return the variable that counts training steps, or None."""
    graph = graph or get_default_graph()
    if listed := graph.get_collection(GraphKeys.GLOBAL_STEP):
        return listed[0]
    with contextlib.suppress(KeyError):
        return graph.get_tensor_by_name("global_step:0")
    return None


def global_step(sess: context.Runner, global_step_tensor: Any) -> int:
    return int(sess.run(global_step_tensor))


def group(*inputs: Any, name: str | None = None) -> Operation:
    """Return a node that runs all these nodes, and those of these tensors."""
    nodes = [x if isinstance(x, Operation) else x.op for x in nest.leaves(inputs)]
    graph = nodes[0].graph if nodes else get_default_graph()
    for node in nodes:
        graph.as_graph_element(node)
    return add_group(graph, nodes, name or "group_deps")


def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Operation:
    """Return a node that gives these variables the values that they had before any training."""
    variables = list(var_list)
    if lacking := [x.name for x in variables if x.initializer is None]:
        raise ValueError(f"The graph has no initializer for {', '.join(lacking)}.")
    return group([variable.initializer for variable in variables], name=name)


def global_variables_initializer() -> Operation:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Operation:
    return group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


def get_tensor_from_tensor_info(
    tensor_info: TensorInfo, graph: Graph | None = None, import_scope: str | None = None
) -> Any:
    """Return the dense, sparse or ragged tensor that a signature's entry names."""
    prefix = f"{import_scope}/" if import_scope else ""
    return composite.join(*read_port(graph or get_default_graph(), tensor_info, "it", prefix))
