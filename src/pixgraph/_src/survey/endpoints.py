"""Guesses where data enters and leaves a graph that has no signature to say so."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from pixgraph._src.compiler.loops import role
from pixgraph._src.core import dtypes
from pixgraph._src.core.graph import Graph, Operation
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.runtime.variables import VARIABLE_OPS

# A training graph has its input pipeline where a frozen one has placeholders.
_SOURCE = re.compile(r"Placeholder(V2|WithDefault)?|IteratorGetNext(Sync)?|QueueDequeue\w*")
_UPKEEP = re.compile(
    r"(Resource)?(Sparse)?Apply.*|Assign.*|Save(V2|Slices)?|Restore(V2|Slice)?|.*Summary(V2)?"
    r"|Assert|ShardedFile.*|QueueEnqueue.*|Iterator(From|To)StringHandle.*|Stack(Push|Pop).*"
)
_UPKEEP_SCOPE = re.compile(r"(^|/)(gradients|gradient_tape|save)(_\d+)?/")
_SHAPE_OPS = ("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike")
_LOSS = re.compile("entropy|loss|clip_by_value|psnr|ssim", re.IGNORECASE)
_LOSS_STEPS = ("Log", "Reshape", "Cast", "Identity", "Minimum", "Maximum")
_TRAINING = re.compile(r"(Resource)?(Sparse)?Apply.*")


class Endpoints:
    """`inputs` are in the order of the graph. `outputs` have the likeliest first."""

    def __init__(self, graph: Graph) -> None:
        nodes = graph.get_operations()
        forward = _forward_pass(nodes)
        read = {x for node in forward for x in node.inputs}
        self.inputs = [
            x
            for node in forward
            if _SOURCE.fullmatch(node.type)
            for x in node.outputs
            if x in read or node.type == "Placeholder"
        ]
        trains = any(_TRAINING.fullmatch(node.type) for node in nodes)
        # Labels are shaped like the predictions, and must not seem to follow from them.
        depths = _depths([x for x in forward if not (trains and x.type in _SHAPE_OPS)], self.inputs)
        used = {x.op for x in read}.union(*(node.control_inputs for node in forward))
        ends = [x for x in depths if x not in used and depths[x] and not _is_leftover(x)]
        # A loop has an Exit for each of its variables, wanted or not.
        ends = [x for x in ends if role(x) != "Exit"] or ends
        outputs = [x for node in ends for x in node.outputs[: _count_of_results(node)]]
        outputs.sort(key=lambda x: -depths[x.op])
        self.outputs = _predictions_first(forward, outputs, depths) if trains else outputs


def _forward_pass(nodes: Sequence[Operation]) -> list[Operation]:
    """Leave out gradients, optimisers, savers and summaries, and all that reads them."""
    upkeep: set[Operation] = set()
    for node in nodes:
        if not _SOURCE.fullmatch(node.type) and any(x.op in upkeep for x in node.inputs):
            upkeep.add(node)
        if _UPKEEP.fullmatch(node.type) or _UPKEEP_SCOPE.search(node.name):
            upkeep.add(node)
    return [node for node in nodes if node not in upkeep and node.outputs]


def _is_setting(tensor: SymbolicTensor) -> bool:
    """Tell whether an input is something like `is_training`, and not data."""
    scalar = tensor.shape.rank == 0 and tensor.dtype is not dtypes.string
    return scalar or tensor.dtype is dtypes.bool


def _depths(nodes: Sequence[Operation], inputs: Sequence[SymbolicTensor]) -> dict[Operation, int]:
    """Return the longest way to each node that follows from the inputs."""
    data = [x for x in inputs if not _is_setting(x)] or inputs
    readers = defaultdict(list)
    for node in nodes:
        for tensor in node.inputs:
            readers[tensor.op].append(node)
    # Values leave a loop by way of its back edges, so the graph's order alone would miss them.
    depths = {x.op: 0 for x in data}
    reached, waiting = set(depths), list(depths)
    while waiting:
        fresh = set(readers[waiting.pop()]) - reached
        reached |= fresh
        waiting += fresh
    for node in (x for x in nodes if x in reached):
        depths.setdefault(node, 1 + max((depths.get(x.op, 0) for x in node.inputs), default=0))
    return depths


def _is_leftover(node: Operation) -> bool:
    """A condition leaves unread nodes that only mark its branches."""
    marks = node.type == "Identity" and role(node.inputs[0].op) == "Switch"
    return marks or role(node) == "Switch" or node.outputs[0].dtype is dtypes.resource


def _count_of_results(node: Operation) -> int | None:
    """The later outputs of these ops are for the graph's own use."""
    return 1 if role(node) == "Merge" or node.type.startswith("FusedBatchNorm") else None


def _predictions_first(
    nodes: Sequence[Operation], ends: Sequence[SymbolicTensor], depths: dict[Operation, int]
) -> list[SymbolicTensor]:
    """A training graph ends in losses. Its predictions are what those compare with the labels."""
    weighted: set[Operation] = set()  # What a variable has a part in.
    for node in nodes:
        inherits = node.type not in _SHAPE_OPS and any(x.op in weighted for x in node.inputs)
        if inherits or node.type in VARIABLE_OPS:
            weighted.add(node)
    compared = []
    for node in depths:
        data = [x for x in node.inputs if x.op in depths]
        if any(x.op not in weighted for x in data):
            compared += [_before_the_loss(x) for x in data if x.op in weighted]
    compared.sort(key=lambda x: -depths.get(x.op, 0))
    return sorted(dict.fromkeys([*compared, *ends]), key=_plainness)


def _before_the_loss(tensor: SymbolicTensor) -> SymbolicTensor:
    while tensor.op.type in _LOSS_STEPS and (tensor.op.type == "Log" or _LOSS.search(tensor.name)):
        tensor = tensor.op.inputs[0]
    # Keras's cross entropy first divides the probabilities by their sum.
    parts = tensor.op.inputs
    if tensor.op.type == "RealDiv" and parts[1].op.type == "Sum":
        return parts[0] if parts[1].op.inputs[0] is parts[0] else tensor
    return tensor


def _plainness(tensor: SymbolicTensor) -> int:
    """A scalar is a loss or a metric, and so may be what has no known rank."""
    return {0: 2, None: 1}.get(tensor.shape.rank, 0)
