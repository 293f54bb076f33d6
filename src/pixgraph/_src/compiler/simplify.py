"""The passes over values: identities are dropped, constants and shapes folded, equal steps merged.

Each is exact, so the plan gives the bits that it gave before.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from pixgraph._src.compiler import control_flow  # noqa: F401  (It defines rules.)
from pixgraph._src.compiler.plan import discard
from pixgraph._src.compiler.rewriting import PURE, Rewriter, rewrite
from pixgraph._src.core import dtypes, inference, shapes
from pixgraph._src.core.errors import KERNEL_FAILURES
from pixgraph._src.core.inference import Known
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.plans import Block, Choice, Loop, Plan, Slot, Slots, Step, constant, pass_on
from pixgraph._src.ops.state.variables import ANONYMOUS

# A larger constant would hold its memory for good, and is better made in a fused pass.
_MOST_FOLDED_ELEMENTS = 1 << 18
_OPAQUE = (dtypes.resource, dtypes.variant, dtypes.unknown)


def simplify(
    plan: Plan, known: Sequence[Slot] | None = None, *, folds_weights: bool = False
) -> Plan:
    """Return a simpler plan for the same feeds. `known` has a slot for what is known of each.

    With `folds_weights`, a step is folded however large it is, as long as its inputs are too.
    """
    arguments = plan.feeds if known is None else tuple(known)
    with np.errstate(all="ignore"):
        steps, results = Rewriter(_describe, folds_weights=folds_weights).plan(plan, arguments)
    feeds = tuple(
        slot if slot.value is None else Slot(slot.dtype, slot.shape) for slot in arguments
    )
    return Plan(feeds, _needed(steps, set(results)), results)


def _describe(step: Step, rewriter: Rewriter) -> None:
    """Only a plan's feeds and constants are trusted: a tensor's shape may have been set wrongly."""
    assert step.op
    if any(slot.dtype in _OPAQUE for slot in step.inputs):
        return
    inputs = [
        Known(x.shape, rewriter.in_part.get(x)) if x.value is None else inference.of(x.value)
        for x in step.inputs
    ]
    with contextlib.suppress(*KERNEL_FAILURES):  # It is reported if and when the step runs.
        outputs = inference.infer(step.op, step.attrs, inputs)
        for slot, (shape, value) in zip(step.outputs, outputs, strict=True):
            slot.shape = shape
            if value is not None:
                rewriter.in_part[slot] = value


def _needed(steps: Sequence[Step], wanted: set[Slot]) -> list[Step]:
    """Leave out the pure steps that nothing reads, and add what the others read to `wanted`."""
    kept = []
    for step in reversed(steps):
        if wanted.isdisjoint(step.outputs) and step.is_pure:
            continue
        if isinstance(step.action, Loop | Choice):
            used = [at for at, slot in enumerate(step.outputs) if slot in wanted]
            blocks: list[Block] = []
            for inner, results in reversed(step.action.blocks):
                if isinstance(step.action, Choice) or not blocks:
                    results = tuple(results[at] for at in used)
                wanted.update(results)
                blocks.insert(0, Block(_needed(inner, wanted), results))
            action = step.action._replace(blocks=tuple(blocks))  # type: ignore[arg-type]
            step = replace(step, action=action, outputs=tuple(step.outputs[at] for at in used))
        wanted.update(step.inputs, step.guards)
        kept.append(step)
    return kept[::-1]


@rewrite(pass_on, "IdentityN", "Snapshot", "StopGradient", "PreventGradient")
@rewrite("DebugGradientIdentity", "GuaranteeConst", "DeepCopy")
def drop_identity(step: Step, _: Rewriter) -> Slots:
    return step.inputs


@rewrite("Cast")
def drop_cast_to_same_type(step: Step, _: Rewriter) -> Slots | None:
    return step.inputs if step.attrs["SrcT"] is step.attrs["DstT"] else None


@rewrite("Reshape", "Squeeze", "EnsureShape", "BroadcastTo", "Tile", "Pad", "PadV2", "MirrorPad")
def drop_what_keeps_the_shape(step: Step, _: Rewriter) -> Slots | None:
    x, (result,) = step.inputs[0], step.outputs
    return (x,) if shapes.count_elements(x.shape) and x.shape == result.shape else None


@rewrite("Transpose")
def drop_transpose_in_order(step: Step, _: Rewriter) -> Slots | None:
    x, order = step.inputs
    if x.shape is None or order.value is None:
        return None
    return (x,) if order.value.tolist() == list(range(len(x.shape))) else None


@rewrite("ToBool")
def drop_test_of_a_flag(step: Step, _: Rewriter) -> Slots | None:
    (x,) = step.inputs
    return (x,) if x.dtype is dtypes.bool and x.shape == () else None


@rewrite("Assert")
def drop_assertion_that_holds(step: Step, _: Rewriter) -> Slots | None:
    condition = step.inputs[0]
    return () if condition.shape == () and condition.value else None


@rewrite(discard)
def drop_check_of_what_cannot_fail(step: Step, rewriter: Rewriter) -> Slots | None:
    return None if step.inputs[0] in rewriter.computed else ()


@rewrite("VariableV2", "Variable", "VarHandleOp", "PlaceholderWithDefault")
def fold_what_is_the_same_on_each_run(step: Step, _: Rewriter) -> Slots | None:
    """A variable is, though its value is not. So is a default, since a feed replaces the node."""
    return None if step.attrs.get("shared_name") == ANONYMOUS else _evaluate(step)


@rewrite(PURE)
def fold_constants(step: Step, rewriter: Rewriter) -> Slots | None:
    inferred = [rewriter.in_part.get(slot) for slot in step.outputs]
    if inferred and all(value is not None and not value.dtype.hasobject for value in inferred):
        return tuple(map(_constant, step.outputs, inferred))
    if any(slot.value is None for slot in step.inputs):
        return None
    sizes = [shapes.count_elements(slot.shape) for slot in step.outputs]
    inputs = sum(shapes.count_elements(slot.shape) or 0 for slot in step.inputs)
    limit = max(_MOST_FOLDED_ELEMENTS, inputs * rewriter.folds_weights)
    is_small = sum(math.inf if size is None else size for size in sizes) <= limit
    if not is_small or any(slot.dtype in _OPAQUE for slot in step.outputs):
        return None
    return _evaluate(step)


@rewrite(PURE)
def merge_equal_steps(step: Step, rewriter: Rewriter) -> Slots | None:
    key = step.op, *map(_identity, step.inputs)
    alike = rewriter.earlier.get(key, [])
    for other in alike:
        # Equality would mix up 0.0 and -0.0.
        if rewriter.lives.ensure(step.guards, *other.guards) and repr(other.attrs) == repr(
            step.attrs
        ):
            return other.outputs
    if step.inputs:  # Only an op with no inputs has a tensor among its attrs, which repr abridges.
        rewriter.earlier[key] = [*alike[-7:], step]
    return None


def _identity(slot: Slot) -> Hashable:
    """A graph has a node for each use of a number, so small constants go by their values."""
    if slot.value is None or (value := inference.of(slot.value).value) is None:
        return slot
    return slot.dtype, slot.shape, value.tobytes()


def _evaluate(step: Step) -> Slots | None:
    if any(slot.value is None for slot in step.inputs):
        return None
    assert callable(step.action)
    try:
        values = step.action(*(slot.value for slot in step.inputs))
    except KERNEL_FAILURES:
        return None  # It is reported if and when the step runs.
    return tuple(map(_constant, step.outputs, values))


def _constant(slot: Slot, value: Array) -> Slot:
    is_reference = not isinstance(value, np.ndarray)
    return Slot(slot.dtype, value=value) if is_reference else constant(value)
