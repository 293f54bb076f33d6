"""The passes over control flow: calls are inlined, and branches that cannot be taken are dropped.

TensorFlow 2's While becomes the same Loop as TensorFlow 1's, and its If and Case become a Choice,
so that every other pass and backend reaches inside them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.compiler.lives import ALWAYS_DEAD
from pixgraph._src.compiler.loops import SWITCHES
from pixgraph._src.compiler.plan import TOKEN, require_alive
from pixgraph._src.compiler.rewriting import MERGES, Rewriter, rewrite
from pixgraph._src.core import dtypes
from pixgraph._src.core.errors import KERNEL_FAILURES
from pixgraph._src.core.kernels import DEAD
from pixgraph._src.core.plans import Block, Choice, Loop, Plan, Slot, Slots, Step, constant

# Past these, functions stay calls: a few of them can stand for any number of steps.
_DEEPEST_INLINED = 24
_MOST_STEPS = 200_000

# Adds steps with these guards to the present block, and returns their results.
_Fill: TypeAlias = Callable[[Slots], Sequence[Slot]]


@rewrite("PartitionedCall", "StatefulPartitionedCall")
def inline_call(step: Step, rewriter: Rewriter) -> Slots:
    if not (plans := _plans(rewriter, [step.attrs["f"]], step.inputs, step.outputs)):
        return _leave(step, rewriter)
    return rewriter.call(plans[0], step.inputs, step.guards)


@rewrite("If", "StatelessIf", "Case", "StatelessCase")
def open_branches(step: Step, rewriter: Rewriter) -> Sequence[Slot]:
    selector, *arguments = step.inputs
    callees = step.attrs.get("branches") or [step.attrs[f"{x}_branch"] for x in ("else", "then")]
    if not (plans := _plans(rewriter, callees, arguments, step.outputs)):
        return _leave(step, rewriter)
    if "branches" not in step.attrs:
        flag = _as_flag(rewriter.guarded(selector, step.guards, step.node), step, rewriter)
        index = rewriter.apply("Cast", step, flag, dtypes.int32, SrcT=flag.dtype, DstT=dtypes.int32)
        selector = rewriter.value_of(index)
    fills = [functools.partial(rewriter.call, plan, arguments) for plan in plans]
    return _choose(step, rewriter, selector, fills)


@rewrite(Choice)
def copy_choice(step: Step, rewriter: Rewriter) -> Sequence[Slot]:
    assert isinstance(step.action, Choice)
    fills = [functools.partial(rewriter.copy, block) for block in step.action.blocks]
    return _choose(step, rewriter, step.inputs[0], fills)


@rewrite("While", "StatelessWhile")
def open_loop(step: Step, rewriter: Rewriter) -> Sequence[Slot]:
    tests = _plans(rewriter, [step.attrs["cond"]], step.inputs, [TOKEN])
    if not tests or not (turns := _plans(rewriter, [step.attrs["body"]], step.inputs, step.inputs)):
        return _leave(step, rewriter)
    (test,), (turn,) = tests, turns
    # What a body captures, such as weights, is a variable that it hands on unchanged.
    varying = [at for at, slot in enumerate(turn.feeds) if turn.fetches[at] is not slot]
    variables = tuple(Slot(step.inputs[at].dtype) for at in varying)

    def among_inputs(slots: Slots) -> list[Slot]:
        placed = dict(zip(varying, slots, strict=True))
        return [placed.get(at, slot) for at, slot in enumerate(step.inputs)]

    def pick(slots: Slots) -> Slots:
        return tuple(slots[at] for at in varying)

    state = among_inputs(variables)
    head = rewriter.block(
        lambda: [_as_flag(rewriter.call(test, state, ())[0], step, rewriter)], step.guards
    )
    body = rewriter.block(lambda: pick(rewriter.call(turn, state, ())), step.guards)
    loop = Loop(variables, (head, body, Block([], variables)))
    whole = Step(loop, pick(step.inputs), pick(step.outputs), step.guards, step.node)
    return among_inputs(rewriter.emit(whole))


@rewrite(Loop)
def copy_loop(step: Step, rewriter: Rewriter) -> Slots:
    assert isinstance(step.action, Loop)
    variables, lives = rewriter.rename(step.action.variables), rewriter.lives
    head, body, tail = (
        rewriter.block(functools.partial(rewriter.copy, block), step.guards)
        for block in step.action.blocks
    )
    rewriter.emit(replace(step, action=Loop(variables, (head, body, tail))))
    for slot, result in zip(step.outputs, tail.results, strict=True):
        if not lives.ensure(step.guards, result):
            lives.begin(slot, step.guards)
    return step.outputs


@rewrite(*SWITCHES)
def route_a_token(step: Step, rewriter: Rewriter) -> Sequence[Slot]:
    """Leave the data where it is, so that constants and weights are still seen in a branch."""
    data, selector = step.inputs
    route: Any = step.action
    if selector.value is not None and selector.shape == ():
        return [ALWAYS_DEAD if x is DEAD else data for x in route(TOKEN.value, selector.value)]
    key = len(step.outputs), selector, frozenset(step.guards)
    if key not in rewriter.earlier:
        sides = tuple(Slot(TOKEN.dtype) for _ in step.outputs)
        switch = replace(step, inputs=(TOKEN, selector), outputs=sides)
        rewriter.emit(switch)
        rewriter.lives.branch(switch)
        rewriter.earlier[key] = [switch]
    return [rewriter.guarded(data, (side,), step.node) for side in rewriter.earlier[key][0].outputs]


@rewrite(*MERGES)
def join_branches(step: Step, rewriter: Rewriter) -> Sequence[Slot]:
    lives, possible = rewriter.lives, [slot for slot in step.inputs if slot is not ALWAYS_DEAD]
    if not possible:
        return [ALWAYS_DEAD] * 2
    first = possible[0]
    if len(possible) == 1 or lives.ensure(step.guards, first):
        index = constant(np.array(step.inputs.index(first), np.int32))
        return first, rewriter.guarded(index, lives.of(first), step.node)
    value, index = rewriter.emit(step)
    if (outside := lives.rejoined(possible)) is not None:
        lives.follow(step.outputs, lives.of(*outside, *step.guards))
    elif not any(lives.ensure(step.guards, slot) for slot in possible):
        lives.begin(index, step.guards)
        lives.follow([value], (index,))
    return step.outputs


@rewrite(require_alive)
def drop_check_of_what_is_alive(step: Step, rewriter: Rewriter) -> Slots | None:
    return step.inputs if rewriter.lives.ensure(step.guards, *step.inputs) else None


def _plans(
    rewriter: Rewriter, callees: Sequence[Any], inputs: Sequence[Slot], outputs: Sequence[Slot]
) -> list[Plan]:
    """Return the functions' plans, or nothing if any of them has to stay a call."""
    if rewriter.depth > _DEEPEST_INLINED or rewriter.copied > _MOST_STEPS:
        return []
    if not all(callee.may_inline for callee in callees):
        return []
    try:
        plans: list[Plan] = [callee.plan for callee in callees]
    except KERNEL_FAILURES:
        return []  # It is reported if and when the function is called.
    for plan in plans:
        fits = [x.dtype for x in plan.feeds] == [x.dtype for x in inputs]
        if not fits or len(plan.fetches) != len(outputs):
            return []
    return plans


def _leave(step: Step, rewriter: Rewriter) -> Slots:
    reason = "its function calls itself, or is too large to inline"
    return rewriter.emit(replace(step, op=None, left_out=reason))


def _as_flag(slot: Slot, step: Step, rewriter: Rewriter) -> Slot:
    return rewriter.apply("ToBool", step, slot, dtypes.bool, T=slot.dtype)


def _choose(step: Step, rewriter: Rewriter, index: Slot, fills: Sequence[_Fill]) -> Sequence[Slot]:
    if index.value is not None and index.shape == ():
        return fills[index.value if 0 <= index.value < len(fills) else -1](step.guards)
    blocks = tuple(rewriter.block(functools.partial(fill, ()), step.guards) for fill in fills)
    for slot, *results in zip(step.outputs, *(block.results for block in blocks), strict=True):
        if len({result.shape for result in results}) == 1:
            slot.shape = results[0].shape
    return rewriter.emit(Step(Choice(blocks), (index,), step.outputs, step.guards, step.node))
