"""Runs chains of image ops as one pass. This module finds them, and is all that others import.

A step whose result has one reader in the chain leaves a `Pending` in its slot, and the last step
computes them all. So nothing is compiled: sizes, angles and factors may differ on every run, and be
computed between the steps of a chain.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from pixgraph._src.backends.fused import flips, pending
from pixgraph._src.backends.fused.rules import RESHAPES, VIEWS, image_positions
from pixgraph._src.core.plans import SHAPE_READERS, Slot, Step
from pixgraph._src.ops.image.stages import ELEMENTS


def claim(steps: list[Step], kept: set[Slot]) -> list[Step]:
    """Return the steps, with other actions for those in chains. `kept` are read after them."""
    steps = [part for step in steps for part in flips.hoisted(step)]
    following = _following(steps, kept)
    computing: set[Step] = set()  # Until a chain computes something, NumPy's views cost less.
    for step in reversed(following):
        if step.type not in VIEWS or following[step] in computing:
            computing.add(step)

    claimed = []
    may_be_pending: set[Slot] = set()
    for step in steps:
        continues = not may_be_pending.isdisjoint(step.inputs)
        if continues and step.type in SHAPE_READERS:
            step = replace(step, action=pending.measuring(step))
        elif step in following:
            after = following[step]
            # Only a colour matrix needs to know the shape that its input had before a reshape.
            begins = (
                after
                and step in computing
                and (step.type not in RESHAPES or after.type == "MatMul")
            )
            if continues or begins or (step.op and step.op.stage_rule):
                may_be_pending.update(step.outputs if after else ())
                action = pending.extending(step, is_last=after is None)
                step = replace(step, action=action, left_out=step.left_out or "it has no image")
            else:
                step = replace(step, left_out=step.left_out or "it has no neighbour to fuse with")
        claimed.append(step)
    return claimed


def _following(steps: list[Step], kept: set[Slot]) -> dict[Step, Step | None]:
    """Return, for each step that may be in a chain, the next step of that chain."""
    readers: dict[Slot, list[Step]] = defaultdict(list)  # Of the elements.
    for step in steps:
        if step.type not in SHAPE_READERS:
            for slot in step.inputs if callable(step.action) else step.reads():
                readers[slot].append(step)

    following: dict[Step, Step | None] = {step: None for step in steps if _may_fuse(step)}
    for step in reversed(following):
        (result,) = step.outputs
        own = readers[result]
        # A choice between images and their mirror images reads each of them only once.
        types = [reader.type for reader in own]
        is_flip = types == ["ReverseV2", "SelectV2"] and following.get(own[0]) is own[1]
        if (len(own) == 1 or is_flip) and result not in kept:
            last = own[-1]
            if last in following and result in (last.inputs[at] for at in image_positions(last)):
                following[step] = last
    return following


def _may_fuse(step: Step) -> bool:
    if not (positions := image_positions(step)):
        return False
    images, (result,) = step.inputs[positions[0]], step.outputs
    is_picture = result.shape is None or len(result.shape) >= 2
    return is_picture and images.dtype in ELEMENTS and result.dtype in ELEMENTS
