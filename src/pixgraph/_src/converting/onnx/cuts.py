"""The largest part of a signature that has no obstacle, between tensors that flags can name."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pixgraph._src.compiler import loops
from pixgraph._src.compiler.loops import is_back_edge, role
from pixgraph._src.compiler.prune import with_called_nodes
from pixgraph._src.converting.onnx.precision import is_storable
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.plans import SHAPE_READERS
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models.signatures import Signature


class Cut(NamedTuple):
    inputs: list[SymbolicTensor]
    outputs: list[SymbolicTensor]


def largest_cut(signature: Signature, obstacles: Collection[Operation]) -> Cut | None:
    """A node's stage counts the obstacles on the worst way to it. The cut is around one stage."""
    fed, nodes = set(signature.inputs), _sources(signature.outputs, set(signature.inputs), ())
    blocked = {x for x in nodes if any(y in obstacles for y in with_called_nodes([x]))}
    blocked |= _in_control_flow(signature._subgraph.nodes, obstacles)

    stage_of = dict.fromkeys(fed, 0)  # Only for what is computed from the inputs' elements.
    stages: dict[int, list[Operation]] = defaultdict(list)
    for node in nodes:
        varying = [x for x in node.inputs if x in stage_of]
        if not all(is_storable(x.dtype) for x in varying):
            blocked.add(node)
        if node in blocked or (varying and node.type not in SHAPE_READERS):
            stage = max(map(stage_of.__getitem__, varying), default=0) + (node in blocked)
            stage_of |= {x: stage for x in node.outputs if x not in fed}
            stages[stage] += [] if node in blocked else [node]

    # A stage that is neither first nor last, and has no layer, is of no use by itself.
    ends = {0, *(stage_of.get(x) for x in signature.outputs)}
    useful = [
        own for stage, own in stages.items() if _work(own) > (0, 0 if stage in ends else math.inf)
    ]
    kept = set(max(useful, key=_work, default=()))
    later = (x for x in nodes if x not in kept and x.type not in SHAPE_READERS)
    read = [*signature.outputs, *(x for node in later for x in node.inputs)]
    if not (outputs := list(dict.fromkeys(x for x in read if x.op in kept))):
        return None
    inside = _sources(outputs, fed, blocked)
    edge = (x for node in inside for x in node.inputs if x in fed or x.op in blocked)
    return Cut(list(dict.fromkeys(edge)), outputs)


def _sources(
    tensors: Sequence[SymbolicTensor],
    fed: Collection[SymbolicTensor],
    blocked: Collection[Operation],
) -> list[Operation]:
    """Return the nodes whose values some tensors need, in the order of the graph."""
    found: set[Operation] = set()
    waiting = list(tensors)
    while waiting:
        tensor = waiting.pop()
        if tensor not in fed and tensor.op not in blocked and tensor.op not in found:
            found.add(tensor.op)
            waiting += tensor.op.inputs
    return sorted(found, key=lambda node: node._position)


def _in_control_flow(
    nodes: Sequence[Operation], obstacles: Collection[Operation]
) -> set[Operation]:
    """Return the nodes of TensorFlow 1's loops, and of its conditions that are obstacles."""
    undecided = {_predicate(node) for node in obstacles if role(node) in loops.SWITCHES}
    depths: dict[Operation, int] = defaultdict(int)  # Of each node's outputs.
    inside = set()
    for node in nodes:
        earlier = [*(x.op for x in node.inputs if not is_back_edge(x)), *node.control_inputs]
        depth = max(map(depths.__getitem__, earlier), default=0)
        branches = role(node) in loops.SWITCHES and not loops.tests_loop(node)
        joins = role(node) == "Merge" and not any(map(is_back_edge, node.inputs))
        opens = role(node) == "Enter" or (branches and (depth > 0 or _predicate(node) in undecided))
        if opens or depth:
            inside.add(node)
            depths[node] = depth + opens - (joins or role(node) == "Exit")
    return inside


def _predicate(switch: Operation) -> SymbolicTensor:
    tensor = switch.inputs[1]
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def _work(nodes: Sequence[Operation]) -> tuple[int, int]:
    """Return how many layers there are, and how many ops."""
    doing = [x for x in with_called_nodes(nodes) if not x.type.startswith("Identity")]
    return sum("Conv" in x.type or "MatMul" in x.type for x in doing), len(doing)
