"""Which ops can be in a chain. An image op has its own stage, and general ops get theirs here.

A rule takes a kernel's arguments, with `Images` for one of them. It returns `Images` with the bits
of the kernel's result, or raises an UnfusableError.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.backends.fused import arithmetic, geometry
from pixgraph._src.backends.fused.images import Images, UnfusableError
from pixgraph._src.core.plans import Slots, Step
from pixgraph._src.core.registry import Rule, with_attrs

RESHAPES = frozenset(geometry.RESHAPES)
VIEWS = RESHAPES | {"Slice", "StridedSlice"}
_RULES: dict[str, Rule] = arithmetic.RULES | geometry.RULES


def image_inputs(step: Step) -> Slots:
    """Return the inputs of which one may be the images, and none if the op has no rule."""
    if step.type in arithmetic.BINARY:
        return step.inputs
    return step.inputs[:1] if step.type in _RULES or (step.op and step.op.stage_rule) else ()


def rule_for(step: Step) -> Callable[..., Images]:
    assert step.op
    if not step.op.stage_rule:
        return with_attrs(_RULES[step.type], step.attrs)
    add_stage = with_attrs(step.op.stage_rule, step.attrs)

    def rule(images: Images, *others: Any) -> Images:
        if (stage := add_stage(images.stage, *others)) is None:
            raise UnfusableError("it has no stage for this dtype")
        return images.then(stage)

    return rule
