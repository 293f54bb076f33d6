"""A signature as a plan to convert: calls inlined, variables frozen, and only what outputs need."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pixgraph._src.compiler.plan import make_plan
from pixgraph._src.compiler.prune import Needs
from pixgraph._src.compiler.simplify import simplify
from pixgraph._src.converting.onnx.inputs import Input
from pixgraph._src.core import dtypes, kernels
from pixgraph._src.core.errors import OpError
from pixgraph._src.core.plans import Plan, Slot, Step, all_steps, constant, pass_on, transformed
from pixgraph._src.core.registry import OPS
from pixgraph._src.models.signatures import Signature
from pixgraph._src.ops.state.cell import Cell, cell_of
from pixgraph._src.runtime.executor import link

_READERS = ("ResourceGather", "VariableShape", "VarIsInitializedOp", "IsVariableInitialized")
_PASSERS = ("CheckNumerics", "EnsureShape", "PlaceholderWithDefault", "Print")


class Frozen(NamedTuple):
    plan: Plan  # It has a feed for each input, though none that was set is read.
    updates: list[Step]  # That change variables which the outputs do not depend on.


def freeze(signature: Signature, inputs: Sequence[Input]) -> Frozen:
    environment = signature._environment
    attrs_for = functools.partial(environment._attrs_for, site="", home=environment)
    nodes, feeds = signature._subgraph.nodes, [x.tensor for x in inputs]
    Needs.of(nodes)  # Which refuses a constant that is damaged or too large.
    plan = make_plan(nodes, feeds, signature.outputs, environment.presets, attrs_for, True, link)
    known = [
        Slot(x.tensor.dtype, x.shape) if x.value is None else constant(x.value) for x in inputs
    ]
    plan = simplify(plan, known)

    changed = {cell for step in all_steps(plan.steps) for cell in changed_by(step)}
    plan = transformed(plan, lambda steps, _: [_frozen(step, changed) for step in steps])
    plan = simplify(plan, folds_weights=True)

    needed, wanted = [], set(plan.fetches)
    for step in reversed(plan.steps):
        if not wanted.isdisjoint(step.outputs):
            needed.append(step)
            wanted.update(step.reads())
    updates = [step for step in all_steps(plan.steps) if changed_by(step)]
    return Frozen(plan._replace(steps=needed[::-1]), updates)


def reads_variable(step: Step) -> bool:
    return step.type in _READERS or any(slot.is_weight for slot in step.outputs)


def _variable(slot: Slot) -> Cell | None:
    is_handle = slot.dtype is dtypes.resource and slot.value is not None
    return cell_of(slot.value) if is_handle or isinstance(slot.value, Cell) else None


def changed_by(step: Step) -> list[Cell]:
    if reads_variable(step) or step.action is pass_on:
        return []
    return list(filter(None, map(_variable, step.inputs)))


def _frozen(step: Step, changed: set[Cell]) -> Step:
    """Leave out a check or a print, or put a constant for a variable that stays as it is."""
    if step.type in _PASSERS:
        return Step(pass_on, step.inputs[:1], step.outputs, step.guards, step.node)
    cell = _variable(step.inputs[0]) if reads_variable(step) and step.inputs else None
    if cell is None or cell in changed:
        return step
    assert callable(step.action)
    try:
        if step.type != "ResourceGather":
            (result,) = step.action(step.inputs[0].value)
            return Step(pass_on, (constant(result),), step.outputs, step.guards, step.node)
        table = constant(cell.read())
    except OpError as error:
        raise ValueError(f"Cannot convert the node {step.node.name!r}: {error}") from None
    gather, batch, indices = OPS["GatherV2"], step.attrs["batch_dims"], step.inputs[1]
    types = {"Tparams": table.dtype, "Tindices": indices.dtype, "Taxis": dtypes.int32}
    attrs = gather.interface.complete({"batch_dims": batch, **types})
    inputs = table, indices, constant(np.array(batch, np.int32))
    return replace(step, action=kernels.bind(gather, attrs), inputs=inputs, op=gather, attrs=attrs)
