"""Cuts the steps that a backend wants into as few regions as can each run as one step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from pixgraph._src.backends.interface import Backend
from pixgraph._src.core.kernels import Kernel
from pixgraph._src.core.plans import (
    SHAPE_READERS,
    Plan,
    Slot,
    Step,
    all_steps,
    read_from_outside,
    transformed,
    with_sources,
)


class _Turn(NamedTuple):
    """When a step runs. Those of one turn are a region, or are all outside regions."""

    number: int
    guards: frozenset[Slot] | None  # None outside regions.


def partition(plan: Plan, backend: Backend, compile: Callable[[Plan], Kernel]) -> Plan:
    """Replace each region by a step whose action `compile` makes, within blocks too."""
    steady = _steady_slots(plan)

    def in_block(steps: list[Step], kept: set[Slot]) -> list[Step]:
        verdicts = {x: why for x, why in backend.choose(steps).items() if not x.left_out}
        for step in [step for step, why in verdicts.items() if not why]:
            if any(x.value is None and x not in steady for x in backend.must_know(step)):
                verdicts[step] = "a size or an index that it takes may differ on each run"
        wanted = {step for step, why in verdicts.items() if not why}
        groups = _groups(steps, wanted, kept) if wanted else [steps]
        kept = kept.union(*map(read_from_outside, groups))
        result = []
        for group in groups:
            if group and group[0] in wanted:
                result.append(_as_step(group, kept, compile))
            else:
                result += [replace(x, left_out=verdicts[x]) if x in verdicts else x for x in group]
        return result

    return transformed(plan, in_block)


def decisive_feeds(region: Plan, backend: Backend) -> list[int]:
    """Return the positions of the feeds whose values the backend has to know."""
    needed = with_sources(region.steps, backend.must_know)
    return [at for at, slot in enumerate(region.feeds) if slot in needed]


def _steady_slots(plan: Plan) -> set[Slot]:
    """Return those that follow from feeds, shapes and variables: not from counters or chance."""
    steady = set(plan.feeds)
    for step in all_steps(plan.steps):
        follows = (
            step.op
            and step.is_pure
            and all(x in steady or x.value is not None for x in step.inputs)
        )
        if follows or step.type in SHAPE_READERS or _reads_a_variable(step):
            steady.update(step.outputs)
    return steady


def _reads_a_variable(step: Step) -> bool:
    return any(slot.is_weight for slot in step.outputs)


def _groups(steps: Sequence[Step], wanted: Collection[Step], kept: set[Slot]) -> list[list[Step]]:
    """Return the regions, and the runs of steps between them, in an order in which they can run."""
    turns = _earliest_turns(steps, wanted)
    # What only one region reads joins it, as arithmetic on weights must if it is to be folded.
    read_in: dict[Slot, set[_Turn]] = defaultdict(set)
    for step in reversed(steps):
        readers = set().union(*(read_in[slot] for slot in step.outputs))
        if len(readers) == 1 and step in wanted and kept.isdisjoint(step.outputs):
            (turn,) = readers
            if turn.guards is not None and turn.guards.issuperset(step.guards):
                turns[step] = turn
        for slot in step.reads():
            read_in[slot].add(turns[step])
    groups: dict[_Turn, list[Step]] = defaultdict(list)
    for step in steps:
        groups[turns[step]].append(step)
    return [groups[turn] for turn in sorted(groups, key=lambda turn: turn.number)]


def _earliest_turns(steps: Sequence[Step], wanted: Collection[Step]) -> dict[Step, _Turn]:
    """A step follows what it reads. Effects keep their order, and no step overtakes one.

    The exception is that a variable may be read ahead of an Assert, which would else cut a network.
    """
    turns: dict[Step, _Turn] = {}
    written_in: dict[Slot, _Turn] = {}
    last_effect = last_write = last_read = _Turn(0, None)
    for step in steps:
        is_read = _reads_a_variable(step)
        has_effect = not (is_read or step.is_pure or (step.op and step.op.routes))
        before = [written_in[slot] for slot in step.reads() if slot in written_in]
        before += [last_write] if is_read else [last_effect]
        if is_write := has_effect and step.type != "Assert":
            before.append(last_read)
        guards = frozenset(step.guards) if step in wanted else None
        turns[step] = turn = _Turn(max(x.number + (x.guards != guards) for x in before), guards)
        written_in.update(dict.fromkeys(step.outputs, turn))
        last_effect = turn if has_effect else last_effect
        last_write = turn if is_write else last_write
        last_read = turn if is_read and turn.number > last_read.number else last_read
    return turns


def _as_step(steps: list[Step], kept: set[Slot], compile: Callable[[Plan], Kernel]) -> Step:
    guards = tuple(dict.fromkeys(guard for step in steps for guard in step.guards))
    steps = [replace(step, guards=()) for step in steps] if guards else steps
    feeds = tuple(read_from_outside(steps))
    fetches = tuple(slot for step in steps for slot in step.outputs if slot in kept)
    return Step(compile(Plan(feeds, steps, fetches)), feeds, fetches, guards, steps[-1].node)
