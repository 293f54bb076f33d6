"""Which ops can be in a chain. An image op has its own stage, and general ops get theirs here.

A rule takes a kernel's arguments, with `Images` for the images. It returns `Images` with the bits
of the kernel's result, or raises an UnfusableError.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.backends.fused import arithmetic, geometry, products
from pixgraph._src.backends.fused.images import Images, UnfusableError
from pixgraph._src.core.plans import Step
from pixgraph._src.core.registry import Rule, with_attrs
from pixgraph._src.ops.linalg import COLOUR_MATRICES

BINARY = frozenset(arithmetic.BINARY)
RESHAPES = frozenset(geometry.RESHAPES)
VIEWS = RESHAPES | {"Slice", "StridedSlice", "Transpose"}
_RULES: dict[str, Rule] = arithmetic.RULES | geometry.RULES | products.RULES


def image_positions(step: Step) -> tuple[int, ...]:
    """Return which inputs may be images, and none if the step has no rule."""
    if step.type in BINARY:
        return 0, 1
    if step.type == "SelectV2":
        return 1, 2
    if step.type == "MatMul" and step.inputs[1].shape not in COLOUR_MATRICES:
        return ()
    return (0,) if step.type in _RULES or (step.op and step.op.stage_rule) else ()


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
