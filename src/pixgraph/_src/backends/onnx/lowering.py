"""From a region's steps to ONNX nodes.

A rule takes what its op's kernel takes, with a `Value` for each tensor, and may name the keyword
`shapes` to get those of the outputs, and `is_factor` to learn whether only products read them.

`converting.onnx` calls the same rules where sizes are open. Then a `Size` may stand for any int in
a shape or a list of sizes, and `shapes` has None in its place.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.backends.interface import TOO_LARGE, DeclinedError
from pixgraph._src.backends.onnx.nodes import Node
from pixgraph._src.backends.onnx.values import UnsupportedError, Value, as_value
from pixgraph._src.core import dtypes, interface, limits, shapes
from pixgraph._src.core.plans import Plan, Slot, Step
from pixgraph._src.core.registry import R, Rule, with_attrs

RULES: dict[str, Rule] = {}


def lowers(*names: str) -> Callable[[R], R]:
    def define(rule: R) -> R:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return define


def refusal(step: Step) -> str:
    """Say why a step cannot be lowered, as far as that is plain before shapes are known."""
    if step.type not in RULES:
        return "the network runtime has no such op"
    static = step.static_inputs
    for slot in (*step.inputs, *step.outputs):
        if slot.dtype not in (dtypes.float32, dtypes.bool) and slot not in static:
            return f"the network runtime is given float32 alone, and this has {slot.dtype.name}"
    return ""


def lower(region: Plan) -> tuple[list[Node], list[Node]]:
    """Return the nodes of the feeds and of the fetches, or raise a DeclinedError."""
    readers, terms = uses(region)
    inputs = [_input(slot) for slot in region.feeds]
    values = {slot: Value.of(node) for slot, node in zip(region.feeds, inputs, strict=True)}
    reasons: dict[Step, str] = {}
    for step in region.steps:
        try:
            results = _lower_step(step, values, terms.isdisjoint(step.outputs))
            if any(readers[slot] for slot in step.outputs[len(results) :]):
                raise UnsupportedError("its statistics are read")
        except UnsupportedError as error:
            reasons[step] = str(error)
            results = [Value.of(_input(slot)) for slot in step.outputs]  # To find the others too.
        for slot, value in zip(step.outputs, results, strict=False):
            values[slot] = value
            value.node.is_shared |= readers[slot] > 1
    if reasons:
        raise DeclinedError(reasons)
    return inputs, [values[slot].held() for slot in region.fetches]


def uses(plan: Plan) -> tuple[Counter[Slot], set[Slot]]:
    """Return how often each slot is read, and the slots that more than products read."""
    readers = Counter([*(slot for step in plan.steps for slot in step.inputs), *plan.fetches])
    terms = {x for step in plan.steps if step.type != "Mul" for x in step.inputs}
    return readers, terms.union(plan.fetches)


def _input(slot: Slot) -> Node:
    sizes: Any = slot.shape or ()
    return Node("Input", (), sizes, dtype=np.dtype(bool if slot.dtype.is_bool else np.float32))


def _lower_step(step: Step, values: dict[Slot, Value], is_factor: bool) -> Sequence[Value]:
    if reason := refusal(step):
        raise UnsupportedError(reason)
    assert step.op
    static, arguments = step.static_inputs, []
    tensors = [slot for slot in (*step.inputs, step.outputs[0]) if slot not in static]
    sizes = [shapes.count_elements(slot.shape) for slot in tensors]
    if None in sizes or any(slot.value is None for slot in static):
        raise UnsupportedError("its shape depends on the data, or its inputs do not fit")
    if 0 in sizes:
        raise UnsupportedError("it has an empty tensor")
    if any(_is_too_large(slot) for slot in step.outputs):
        raise UnsupportedError(TOO_LARGE)
    for slot in step.inputs:
        if slot.value is None:
            arguments.append(values[slot])
        else:
            arguments.append(slot.value.tolist() if slot in static else as_value(slot.value))
    outputs = [slot.shape for slot in step.outputs]
    rule = with_attrs(RULES[step.type], step.attrs, shapes=outputs, is_factor=is_factor)
    results = rule(*interface.grouped(step.op.interface.inputs, step.attrs, arguments))
    return [results] if isinstance(results, Value) else results


def _is_too_large(slot: Slot) -> bool:
    count = shapes.count_elements(slot.shape) or 0
    return count * dtypes.to_numpy(slot.dtype).itemsize > limits.current.tensor_bytes
