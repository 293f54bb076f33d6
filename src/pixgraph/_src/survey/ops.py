"""Which ops a stored graph uses."""

from __future__ import annotations

from collections import Counter

from pixgraph._src.proto.graph_pb2 import GraphDef


def count_ops(graph_def: GraphDef) -> Counter[str]:
    """Count the nodes of each op, in the graph and in all of its functions."""
    functions = {x.signature.name: x.node_def for x in graph_def.library.function}
    bodies = [graph_def.node, *functions.values()]
    return Counter(node.op for body in bodies for node in body if node.op not in functions)


def ops_through_calls(graph_def: GraphDef) -> set[str]:
    """Return the ops that TensorFlow's tools list. They enter no condition and no loop."""
    functions = {x.signature.name: x.node_def for x in graph_def.library.function}
    waiting = [graph_def.node]
    names: set[str] = set()
    while waiting:
        for node in waiting.pop():
            name = node.attr["f"].func.name if node.op.endswith("PartitionedCall") else node.op
            if name in functions and name not in names:
                waiting.append(functions[name])
            names.update((node.op, name))
    return names - functions.keys()
