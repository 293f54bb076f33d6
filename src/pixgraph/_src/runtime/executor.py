"""Runs a plan. Each step becomes a closure over its slots, so a run does nothing but call those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from pixgraph._src.compiler.plan import Loop, Plan, Slots, Step
from pixgraph._src.core.errors import KERNEL_FAILURES, OpError, blame
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import DEAD, Array, Kernel

_Action: TypeAlias = Callable[[list[Any]], None]  # Works on the values of one run.


def link(plan: Plan) -> Kernel:
    """Return a function from the feeds to the fetches, which may be views of feeds or constants."""
    run, slots, fetches = _sequence(plan.steps), plan.slots, plan.fetches

    def execute(*feeds: Array) -> list[Array]:
        values = slots.copy()
        values[: len(feeds)] = feeds
        run(values)
        return [values[slot] for slot in fetches]

    return execute


def _sequence(steps: Sequence[Step]) -> _Action:
    linked: list[tuple[_Action, list[int], Operation]] = []
    for action, inputs, outputs, guards, releases, node in steps:
        run = _loop(action) if isinstance(action, Loop) else _call(action, inputs, outputs)
        run = _guarded(run, guards, outputs) if guards else run
        linked.append((run, releases, node))

    def run_all(values: list[Any]) -> None:
        for run, releases, node in linked:
            try:
                run(values)
            except KERNEL_FAILURES as failure:
                if isinstance(failure, OpError) and failure.op:  # A node in a loop or a function.
                    raise
                raise blame(failure, node.type, node) from failure.__cause__
            for slot in releases:
                values[slot] = None

    return run_all


def _call(kernel: Kernel, inputs: Slots, outputs: Slots) -> _Action:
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
                results = kernel(*[values[slot] for slot in inputs])
                for position, slot in enumerate(outputs):
                    values[slot] = results[position]

    return run


def _guarded(action: _Action, guards: Slots, outputs: Slots) -> _Action:
    def run(values: list[Any]) -> None:
        for guard in guards:
            if values[guard] is DEAD:
                for slot in outputs:
                    values[slot] = DEAD
                return
        action(values)

    return run


def _loop(loop: Loop) -> _Action:
    head, body, tail = map(_sequence, (loop.head, loop.body, loop.tail))
    condition = loop.condition

    def run(values: list[Any]) -> None:
        head(values)
        while values[condition]:
            body(values)
            head(values)
        tail(values)

    return run
