"""Finds the nodes that a run needs."""

from __future__ import annotations

from collections.abc import Sequence

from pixgraph._src.core.errors import NotFoundError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor import SymbolicTensor


def needed_nodes(
    feeds: Sequence[SymbolicTensor], fetches: Sequence[SymbolicTensor], targets: Sequence[Operation]
) -> list[Operation]:
    """Return what lies between the feeds and the fetches and targets, in the order of the graph.

    That order has each node after its inputs, and keeps stateful nodes as they were written.
    Raises a NotFoundError that lists every op among them that pixgraph does not have.
    """
    fed = set(feeds)
    needed: set[Operation] = set()
    waiting = [*targets, *(tensor.op for tensor in fetches if tensor not in fed)]
    while waiting:
        node = waiting.pop()
        replaced = node.type in OPS and OPS[node.type].fed and node.outputs[0] in fed
        if node not in needed and not replaced:
            needed.add(node)
            waiting += [tensor.op for tensor in node.inputs if tensor not in fed]
            waiting += node.control_inputs
    nodes = sorted(needed, key=lambda node: node._position)

    missing = {node.type: node for node in reversed(nodes) if node.type not in OPS}
    if missing:
        listed = ", ".join(f"{name} (node {missing[name].name!r})" for name in sorted(missing))
        raise NotFoundError(None, None, f"This needs ops that pixgraph does not have: {listed}.")
    return nodes
