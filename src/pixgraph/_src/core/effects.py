"""Nodes with side effects, and the order in which a function runs them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pixgraph._src.core import dtypes

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation

ONLY_LOOK = frozenset(
    """ReadVariableOp ResourceGather ResourceGatherNd VariableShape VarIsInitializedOp
    LookupTableFindV2 LookupTableSizeV2 LookupTableExportV2""".split()  # noqa: SIM905
)


def side_effects(nodes: Iterable[Operation]) -> list[Operation]:
    """Return the nodes that a function runs even if none of its results needs them."""
    return [
        node
        for node in nodes
        if (node._runs or not node._stored)
        and (own := node._interface)
        and (own.op_def.is_stateful or own.has_references)
    ]


def keeping_order(
    nodes: Sequence[Operation],
) -> tuple[dict[Operation, list[Operation]], list[Operation]]:
    """Return the control edges that a function's order implies, and the last change of state.

    pixgraph runs a function's nodes as they were written, and TensorFlow only by their edges. A
    node that changes state waits for all before it, and one that looks at it for the last change.
    """
    if any((op := node._op) and op.routes for node in nodes):
        # An edge from a branch that is not taken would stop its reader, and these have their own.
        nodes = [node for node in nodes if not node._origin]
    edges: dict[Operation, list[Operation]] = {}
    last: list[Operation] = []
    since: list[Operation] = []
    for node in side_effects(nodes):
        if _changes_state(node):
            edges[node], last, since = [*last, *since], [node], []
        elif any(x.dtype is dtypes.resource for x in node.inputs):
            edges[node] = last
            since.append(node)
    return edges, last


def _changes_state(node: Operation) -> bool:
    """One that only makes a handle, draws numbers or reads a file does not."""
    assert node._interface
    acts_on_state = any(x.dtype is dtypes.resource for x in node.inputs) or any(
        argument.is_ref for argument in node._interface.inputs
    )
    may_act = acts_on_state or not node.outputs or node._interface.function_attrs
    return bool(may_act) and node.type not in ONLY_LOOK
