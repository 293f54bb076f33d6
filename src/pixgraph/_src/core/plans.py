"""A plan: steps that run in order, over slots that are each written once.

A graph's control edges have become that order, and its dead values have become guards. So the
passes and the backends, which all work on plans, need know little of either.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from pixgraph._src.core import dtypes, kernels
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.registry import Op
from pixgraph._src.core.shapes import Shape

# Ops that look at the shapes of their inputs, and at no element.
SHAPE_READERS = frozenset(("Shape", "ShapeN", "Size", "Rank"))


@dataclass(eq=False, slots=True)
class Slot:
    """Holds one value while a plan runs. Unlike a tensor's, its shape can be relied on."""

    dtype: DType = dtypes.unknown
    shape: Shape = None
    value: Array | None = None  # Set in a constant, which no step writes.
    is_weight: bool = False  # It is read from a variable, and so is one array until that changes.


Slots: TypeAlias = tuple[Slot, ...]


@dataclass(eq=False, slots=True)
class Step:
    action: Kernel | Loop | Choice
    inputs: Slots
    outputs: Slots
    guards: Slots  # If any of these is dead, the step is skipped and its outputs are dead.
    node: Operation  # To be named in an error.
    op: Op | None = None  # Set if `action` is the kernel of one of the package's ops, for `attrs`.
    attrs: Attrs = field(default_factory=dict)
    left_out: str = ""  # Why no backend runs it.

    @property
    def type(self) -> str:
        return self.op.name if self.op else ""

    @property
    def blocks(self) -> Sequence[Block]:
        return self.action.blocks if isinstance(self.action, Loop | Choice) else ()

    @property
    def is_pure(self) -> bool:
        """Whether it only computes its outputs from its inputs, so that it may move or go."""
        if isinstance(self.action, Loop | Choice):
            return all(step.is_pure for block in self.action.blocks for step in block.steps)
        return self.op.is_pure if self.op else self.action is pass_on

    @property
    def static_inputs(self) -> list[Slot]:
        positions = kernels.static_positions(self.op, self.attrs) if self.op else ()
        return [self.inputs[position] for position in positions]

    def reads(self) -> list[Slot]:
        """Return its inputs and guards, and what its blocks read from outside."""
        if not isinstance(self.action, Loop | Choice):
            return [*self.inputs, *self.guards]
        inside = {*getattr(self.action, "variables", ())}
        read = [*self.inputs, *self.guards]
        for steps, results in self.action.blocks:
            inside.update(slot for step in steps for slot in step.outputs)
            read += [*(slot for step in steps for slot in step.reads()), *results]
        return [slot for slot in read if slot not in inside]


class Block(NamedTuple):
    """Steps, which may read any slot that was written before them in a block around them."""

    steps: list[Step]
    results: Slots


class Loop(NamedTuple):
    """Its step's inputs are the first values of `variables`. `body` and `tail` can read `head`."""

    variables: Slots
    blocks: tuple[Block, Block, Block]
    # The head gives the condition. While that holds, the body gives the variables' next values.
    # Then the tail gives the step's outputs.


class Choice(NamedTuple):
    """Its step's one input is an int32 that picks a block: the last, if it is out of range."""

    blocks: tuple[Block, ...]


class Plan(NamedTuple):
    """Holds nothing of any one run, so threads can share it."""

    feeds: Slots
    steps: list[Step]
    fetches: Slots


def pass_on(value: Any) -> Sequence[Any]:
    """The action of a step that is there for its guards."""
    return (value,)


def constant(value: Array) -> Slot:
    """Take over an array. What is read-only is copied before a caller may write to it."""
    value.flags.writeable = False
    return Slot(dtypes.of_numpy(value.dtype), value.shape, value)


def all_steps(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield the steps, each followed by those of its blocks."""
    for step in steps:
        yield step
        for block in step.blocks:
            yield from all_steps(block.steps)


def read_from_outside(steps: Sequence[Step]) -> list[Slot]:
    """Return the slots, other than constants, that some steps read and do not write."""
    written = {slot for step in steps for slot in step.outputs}
    read = dict.fromkeys(slot for step in steps for slot in step.reads())
    return [slot for slot in read if slot.value is None and slot not in written]


def with_sources(steps: Sequence[Step], chosen: Callable[[Step], Sequence[Slot]]) -> set[Slot]:
    """Return the slots that are chosen of each step, and those whose values they follow from."""
    found: set[Slot] = set()
    for step in reversed(steps):
        if step.type not in SHAPE_READERS and not found.isdisjoint(step.outputs):
            found.update(step.reads())
        found.update(chosen(step))
    return found


def read_later(action: Loop | Choice) -> list[set[Slot]]:
    """Return, for each block, the slots that are read once its steps have run."""
    kept = [set(block.results) for block in action.blocks]
    if isinstance(action, Loop):
        for steps, results in action.blocks[1:]:
            kept[0].update(results, *map(Step.reads, steps))
    return kept


# From some steps, and the slots that are read after them, to the steps to run in their place.
Transform: TypeAlias = Callable[[list[Step], set[Slot]], list[Step]]


def transformed(plan: Plan, transform: Transform) -> Plan:
    """Apply `transform` to the plan's own steps, and then to the blocks of those that remain."""

    def inside(step: Step) -> Step:
        if not isinstance(step.action, Loop | Choice):
            return step
        pairs = zip(step.action.blocks, read_later(step.action), strict=True)
        blocks: Any = tuple(Block(apply(steps, kept), ends) for (steps, ends), kept in pairs)
        return replace(step, action=step.action._replace(blocks=blocks))

    def apply(steps: list[Step], kept: set[Slot]) -> list[Step]:
        return list(map(inside, transform(steps, kept)))

    return plan._replace(steps=apply(plan.steps, set(plan.fetches)))
