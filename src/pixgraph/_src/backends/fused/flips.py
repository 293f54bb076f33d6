"""TensorFlow flips one image at random in a branch, which would end a chain."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pixgraph._src.core.plans import Block, Choice, Slot, Step, constant


def hoisted(step: Step) -> list[Step]:
    """Make a choice between an image and its mirror image into a choice of axes, and one flip."""
    inner = [x for block in step.blocks for x in block.steps]
    if not isinstance(step.action, Choice) or [x.type for x in inner] != ["ReverseV2"]:
        return [step]
    (flip,) = inner
    image, axes = flip.inputs
    if axes.value is None or flip.guards:
        return [step]
    axes_for = {flip.outputs: axes, (image,): constant(np.zeros(0, axes.value.dtype))}
    if any(block.results not in axes_for for block in step.blocks):
        return [step]
    choice = Choice(tuple(Block([], (axes_for[block.results],)) for block in step.blocks))
    chosen = Slot(axes.dtype)
    return [
        replace(step, action=choice, outputs=(chosen,)),
        replace(flip, inputs=(image, chosen), outputs=step.outputs, guards=step.guards),
    ]
