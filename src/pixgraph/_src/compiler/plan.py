"""A plan is a flat list of steps over numbered value slots, with all parsing done beforehand."""

from __future__ import annotations

from collections.abc import MutableMapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core import kernels
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor import SymbolicTensor

# What outlives a run. It belongs to a session or a loaded model, and all their plans share it.
Resources: TypeAlias = MutableMapping[str, Any]


class Step(NamedTuple):
    kernel: Kernel
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    releases: list[int]  # The slots that nothing reads after this step.
    node: Operation  # To be named in an error.


class Plan(NamedTuple):
    """Holds nothing of any one run, so threads can share it."""

    slots: list[Array | None]  # As a run starts: room for the feeds first, and the constants set.
    steps: list[Step]
    fetches: list[int]


def compile_plan(
    feeds: Sequence[SymbolicTensor],
    fetches: Sequence[SymbolicTensor],
    targets: Sequence[Operation],
    resources: Resources,
) -> Plan:
    slot_of = {tensor: slot for slot, tensor in enumerate(feeds)}
    slots: list[Array | None] = [None] * len(feeds)
    steps: list[Step] = []
    last_use: dict[int, Step] = {}
    for node in needed_nodes(feeds, fetches, targets):
        outputs = tuple(range(len(slots), len(slots) + len(node.outputs)))
        for tensor, slot in zip(node.outputs, outputs, strict=True):
            slot_of.setdefault(tensor, slot)  # A feed wins over the node's own result.
        if node.type == "Const":
            slots.append(node._attrs["value"])
            continue
        slots += [None] * len(outputs)
        op = OPS[node.type]
        state = {"resources": resources, "instance": node.name} if op.stateful else {}
        inputs = tuple(slot_of[tensor] for tensor in node.inputs)
        steps.append(Step(kernels.bind(op, {**node._attrs, **state}), inputs, outputs, [], node))
        last_use.update(dict.fromkeys(inputs + outputs, steps[-1]))

    fetched = [slot_of[tensor] for tensor in fetches]
    for slot in last_use.keys() - fetched:
        last_use[slot].releases.append(slot)
    return Plan(slots, steps, fetched)
