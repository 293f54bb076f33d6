"""What stops a conversion, and the flags that would get past it with no cut."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pixgraph._src.converting.onnx import planning, precision, rules
from pixgraph._src.converting.onnx.inputs import Input
from pixgraph._src.core import dtypes, shapes
from pixgraph._src.core.errors import InSeveralLines
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.plans import SHAPE_READERS, Loop, Slot, Step

_MOST_SET_ELEMENTS = 16  # More are data, and not a setting.


class Cure(NamedTuple):
    """The inputs that need a value, and those that need a shape."""

    to_set: tuple[Input, ...] = ()
    to_shape: tuple[Input, ...] = ()


class NotConvertibleError(InSeveralLines, ValueError):
    pass


class Obstacle(NamedTuple):
    node: Operation
    reason: str
    cure: Cure | None = None


def refusal(step: Step) -> str:
    """Say why a step cannot be converted, as far as that is plain without shapes."""
    if isinstance(step.action, Loop):
        return "it is a loop"
    if planning.reads_variable(step):
        return "it reads a variable that the model changes"
    if planning.changed_by(step):
        return "it changes a variable"
    if step.left_out:
        return step.left_out
    if step.node.type == "Placeholder":
        return "it is not among the inputs"
    for slot in (*step.inputs, *step.outputs):
        if not precision.is_storable(slot.dtype):
            return refusal_of(slot.dtype)
    if step.type not in SHAPE_READERS and not rules.has_rule(step.type):
        return "pixgraph has no ONNX form of it"
    return ""


def refusal_of(dtype: dtypes.DType) -> str:
    kinds = {
        dtypes.string: "strings",
        dtypes.resource: "a resource, such as a table",
        dtypes.variant: "lists",
    }
    return f"it works on {kinds.get(dtype, dtype.name)}"


def cure(
    inputs: Mapping[Slot, Input],
    steps: Sequence[Step],
    *,
    values: Iterable[Slot] = (),
    sizes: Iterable[Slot] = (),
) -> Cure | None:
    """Return what would fix some slots' values or sizes, unless those depend on the data."""
    valued, sized = set(values), set(sizes)
    for step in reversed(steps):
        if not valued.isdisjoint(step.outputs):
            if step.blocks or not step.is_pure:
                return None
            (sized if step.type in SHAPE_READERS else valued).update(step.inputs)
        elif any(x in sized and shapes.count_elements(x.shape) is None for x in step.outputs):
            if step.type == "Where" or refusal(step):
                return None
            sized.update(step.inputs)
            valued.update(step.static_inputs)
    to_set = tuple(x for slot, x in inputs.items() if slot in valued)
    to_shape = tuple(x for slot, x in inputs.items() if slot in sized and x.is_open)
    return (
        Cure(to_set, to_shape) if (to_set or to_shape) and all(map(_may_be_set, to_set)) else None
    )


def _may_be_set(given: Input) -> bool:
    count = 1 if given.shape is None else shapes.count_elements(given.shape)
    is_small = count is not None and count <= _MOST_SET_ELEMENTS
    return is_small and precision.is_storable(given.tensor.dtype)
