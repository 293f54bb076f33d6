"""Runs a plan. Each step becomes a closure over its slots, so a run does nothing but call those."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias

from pixgraph._src.core import deadlines, explaining
from pixgraph._src.core.errors import KERNEL_FAILURES, OpError, blame
from pixgraph._src.core.kernels import DEAD, Array, Kernel
from pixgraph._src.core.plans import Choice, Loop, Plan, Slot, Step, read_later

_Action: TypeAlias = Callable[[list[Any]], None]  # Works on the values of one run.
_Places: TypeAlias = tuple[int, ...]  # Among those values.
_Linked: TypeAlias = tuple[_Action, _Places, _Places, Step]  # With what it frees, and its guards.


def link(plan: Plan) -> Kernel:
    """Return a function from the feeds to the fetches, which may be views of feeds or constants."""
    linker = _Linker()
    linker.places(plan.feeds)
    run, fetches = linker.sequence(plan.steps, set(plan.fetches)), linker.places(plan.fetches)
    start = [slot.value for slot in linker.place_of]

    def execute(*feeds: Array) -> list[Array]:
        values = start.copy()
        values[: len(feeds)] = feeds
        run(values)
        return [values[place] for place in fetches]

    return execute


class _Linker:
    def __init__(self) -> None:
        self.place_of: dict[Slot, int] = {}

    def places(self, slots: Iterable[Slot]) -> _Places:
        return tuple([self.place_of.setdefault(slot, len(self.place_of)) for slot in slots])

    def sequence(
        self, steps: Sequence[Step], kept: Collection[Slot], taken_over: Iterable[Slot] = ()
    ) -> _Action:
        """Each value that the steps write or take over is freed after its last use, unless kept."""
        unfreed = {*taken_over, *_written(steps)}.difference(kept)
        linked: list[_Linked] = []
        for step in reversed(steps):
            last_used = unfreed.intersection([*step.reads(), *step.outputs])
            unfreed -= last_used
            run, inner = self._action(step)
            guards = self.places(step.guards)
            run = _guarded(run, guards, self.places(step.outputs)) if guards else run
            linked.append((run, self.places([*last_used, *inner]), guards, step))
        return _in_turn(linked[::-1])

    def _action(self, step: Step) -> tuple[_Action, Collection[Slot]]:
        """Also return the slots that its blocks may leave filled."""
        action, inputs, outputs = step.action, self.places(step.inputs), self.places(step.outputs)
        if not isinstance(action, Loop | Choice):
            return _call(action, inputs, outputs), ()
        results = [self.places(block.results) for block in action.blocks]
        blocks = list(
            zip([block.steps for block in action.blocks], read_later(action), strict=True)
        )
        inner = [slot for steps, kept in blocks for slot in kept.intersection(_written(steps))]
        if isinstance(action, Choice):
            branches = [self.sequence(*block) for block in blocks]
            return _choice(inputs[0], list(zip(branches, results, strict=True)), outputs), inner
        state = [*action.variables, *_written(blocks[0][0])]
        parts = [self.sequence(*blocks[0]), *(self.sequence(*x, state) for x in blocks[1:])]
        loop = _loop(inputs, self.places(action.variables), parts, results, outputs)
        return loop, [*inner, *action.variables]


def _written(steps: Sequence[Step]) -> list[Slot]:
    return [slot for step in steps for slot in step.outputs]


def _in_turn(linked: Sequence[_Linked]) -> _Action:
    listening, timing = explaining.listener.get, deadlines.current.get

    def run_all(values: list[Any]) -> None:
        listener, deadline = listening(), timing()
        for run, releases, guards, step in linked:
            try:
                if deadline:
                    deadline.check()
                if listener is None or _any_dead(values, guards):
                    run(values)
                else:
                    with listener.running(step):
                        run(values)
            except KERNEL_FAILURES as failure:
                if isinstance(failure, OpError) and failure.op:  # A node in a loop or a function.
                    raise
                raise blame(failure, step.node.type, step.node) from failure.__cause__
            for place in releases:
                values[place] = None

    return run_all


def _any_dead(values: list[Any], guards: _Places) -> bool:
    return any(values[guard] is DEAD for guard in guards)


def _call(kernel: Kernel, inputs: _Places, outputs: _Places) -> _Action:
    """Nearly all steps have one output and one or two inputs, and those need no lists."""
    match inputs, outputs:
        case (x,), (result,):

            def run(values: list[Any]) -> None:
                (values[result],) = kernel(values[x])

        case (x, y), (result,):

            def run(values: list[Any]) -> None:
                (values[result],) = kernel(values[x], values[y])

        case _:

            def run(values: list[Any]) -> None:
                results = kernel(*[values[place] for place in inputs])
                for position, place in enumerate(outputs):
                    values[place] = results[position]

    return run


def _guarded(action: _Action, guards: _Places, outputs: _Places) -> _Action:
    def run(values: list[Any]) -> None:
        for guard in guards:
            if values[guard] is DEAD:
                for place in outputs:
                    values[place] = DEAD
                return
        action(values)

    return run


def _move(values: list[Any], sources: _Places, targets: _Places) -> None:
    for place, value in zip(targets, [values[source] for source in sources], strict=True):
        values[place] = value


def _choice(selector: int, branches: list[tuple[_Action, _Places]], outputs: _Places) -> _Action:
    def run(values: list[Any]) -> None:
        index = values[selector].item()
        branch, results = branches[index if 0 <= index < len(branches) else -1]
        branch(values)
        _move(values, results, outputs)

    return run


def _loop(
    starts: _Places,
    variables: _Places,
    parts: Sequence[_Action],
    results: Sequence[_Places],
    outputs: _Places,
) -> _Action:
    (head, body, tail), ((condition,), nexts, exits) = parts, results

    def run(values: list[Any]) -> None:
        deadline = deadlines.current.get()
        _move(values, starts, variables)
        head(values)
        while values[condition]:
            if deadline:  # Folding may have left the loop no steps at all.
                deadline.check()
            body(values)
            _move(values, nexts, variables)
            head(values)
        tail(values)
        _move(values, exits, outputs)

    return run
