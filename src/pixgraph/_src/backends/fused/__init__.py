"""Runs chains of image ops as one pass. This module finds them, and is all that others import.

A step whose result has one reader in the chain leaves a `Pending` in its slot, and the last step
computes them all. So nothing is compiled: sizes, angles and factors may differ on every run, and be
computed between the steps of a chain.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from pixgraph._src.backends.fused import pending
from pixgraph._src.backends.fused.rules import RESHAPES, VIEWS, image_inputs
from pixgraph._src.core.plans import SHAPE_READERS, Slot, Step
from pixgraph._src.ops.image.stages import ELEMENTS


def claim(steps: list[Step], kept: set[Slot]) -> list[Step]:
    """Return the steps, with other actions for those in chains. `kept` are read after them."""
    readers: dict[Slot, list[Step]] = defaultdict(list)  # Of the elements.
    for step in steps:
        if step.type not in SHAPE_READERS:
            for slot in step.inputs if callable(step.action) else step.reads():
                readers[slot].append(step)

    fusable = {step for step in steps if _may_fuse(step)}
    unfinished: set[Slot] = set()
    computing: set[Step] = set()  # Until a chain computes something, NumPy's views cost less.
    for step in reversed(steps):
        if step not in fusable:
            continue
        (result,) = step.outputs
        reader = readers[result][0] if len(readers[result]) == 1 and result not in kept else None
        if reader in fusable and result in image_inputs(reader):
            unfinished.add(result)
        if step.type not in VIEWS or (result in unfinished and reader in computing):
            computing.add(step)

    claimed = []
    may_be_pending: set[Slot] = set()
    for step in steps:
        continues = not may_be_pending.isdisjoint(step.inputs)
        if continues and step.type in SHAPE_READERS:
            step = replace(step, action=pending.measuring(step))
        elif step in fusable:
            is_last = step.outputs[0] not in unfinished
            begins = step in computing and step.type not in RESHAPES and not is_last
            if continues or begins or (step.op and step.op.stage_rule):
                may_be_pending.update(() if is_last else step.outputs)
                action = pending.extending(step, is_last=is_last)
                step = replace(step, action=action, left_out=step.left_out or "it has no image")
            else:
                step = replace(step, left_out=step.left_out or "it has no neighbour to fuse with")
        claimed.append(step)
    return claimed


def _may_fuse(step: Step) -> bool:
    if not (inputs := image_inputs(step)):
        return False
    slots = inputs[0], *step.outputs
    shape = step.outputs[0].shape
    return all(x.dtype in ELEMENTS for x in slots) and (shape is None or len(shape) >= 2)
