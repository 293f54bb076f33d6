"""The variable that counts a graph's training steps."""

from __future__ import annotations

import contextlib
from typing import Any

from pixgraph._src.api.graph_mode import as_variable
from pixgraph._src.api.variable_scopes import get_variable
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.graph import Graph, get_default_graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.runtime.variables import Variable


def get_global_step(graph: Graph | None = None) -> Any:
    """Return the variable that counts training steps, or None."""
    graph = graph or get_default_graph()
    if listed := graph.get_collection(GraphKeys.GLOBAL_STEP):
        return listed[0]
    try:
        tensor = graph.get_tensor_by_name("global_step:0")
    except KeyError:
        return None
    if tensor.dtype is not dtypes.resource:
        return tensor
    listed = graph.get_collection(GraphKeys.GLOBAL_VARIABLES, "global_step:0")
    return listed[0] if listed else as_variable(tensor)


def create_global_step(graph: Graph | None = None) -> Variable:
    """Add an int64 variable that counts training steps, from 0, to the present variable scope."""
    graph = graph or get_default_graph()
    if get_global_step(graph) is not None:
        raise ValueError("The graph has a global step already. Use get_or_create_global_step.")
    at_once = graph is get_default_graph() and context.executing_eagerly()
    with contextlib.nullcontext() if at_once else graph.as_default():
        step = get_variable(
            "global_step", [], dtypes.int64, 0, regularizer=lambda _: None, trainable=False
        )
    graph.add_to_collection(GraphKeys.GLOBAL_STEP, step)
    return step


def get_or_create_global_step(graph: Graph | None = None) -> Any:
    """Return the variable that counts training steps. If there is none, add one."""
    found = get_global_step(graph)
    return create_global_step(graph) if found is None else found


def global_step(sess: context.Runner, global_step_tensor: Any) -> int:
    """Return the value that the global step has in a session, as an int."""
    return int(sess.run(global_step_tensor))
