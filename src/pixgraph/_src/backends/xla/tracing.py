"""Runs steps on traced arrays. What is known before the region runs stays NumPy's, on the host."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from jax import lax

from pixgraph._src.backends.xla import stopping
from pixgraph._src.backends.xla.arrays import (
    Traced,
    UntraceableError,
    as_traced,
    raw,
    stand_in,
    xp,
)
from pixgraph._src.backends.xla.indices import WITH_TRACED
from pixgraph._src.core import dtypes, interface, kernels, limits
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.plans import SHAPE_READERS, Block, Choice, Loop, Slot, Step
from pixgraph._src.core.registry import Op, with_attrs
from pixgraph._src.ops.common import any_wrong

_Carried: TypeAlias = tuple[Traced, list[Traced]]  # Whether a check failed, and a loop's variables.

_MOST_ELEMENTS = 1 << 40  # Whatever the limits are: XLA aborts where a count of bytes overflows.
_LEAST_WORK = 64  # A step costs as much as this many elements, however few it has.
_current: contextvars.ContextVar[Scope] = contextvars.ContextVar("scope")


@stand_in(any_wrong)
def _note(wrong: Array) -> bool:
    scope = _current.get()
    scope.failed = scope.failed | wrong.any()
    return False


class Scope:
    """The values of the slots in a block, and whether any check so far has failed.

    With a `ticket` from `stopping`, its loops end once their caller no longer waits.
    """

    def __init__(self, values: dict[Slot, Array], failed: Traced, ticket: Array = None) -> None:
        self.values = values
        self.failed = failed
        self._ticket = ticket
        self._work = 0  # About how many elements its steps compute.

    def __getitem__(self, slot: Slot) -> Array:
        return self.values[slot] if slot.value is None else slot.value

    def run(self, step: Step) -> None:
        token = _current.set(self)
        try:
            outputs = self._outputs(step)
        finally:
            _current.reset(token)
        for x in outputs:
            if isinstance(x, Traced):
                limits.check_array(x.shape, x.dtype)
                if x.size > _MOST_ELEMENTS:
                    raise UntraceableError("its result is too large")
                self._work += max(x.size, _LEAST_WORK)
        self.values.update(zip(step.outputs, outputs, strict=True))

    def _outputs(self, step: Step) -> Sequence[Array]:
        if step.type == "Assert":
            Operand("condition", self[step.inputs[0]].shape).with_rank(0)
            if any_wrong(~self[step.inputs[0]]):
                raise UntraceableError("it always fails")
            return ()
        inputs = [self[slot] for slot in step.inputs]
        if isinstance(step.action, Loop):
            return self._loop(step.action, inputs)
        if isinstance(step.action, Choice):
            return self._choice(step.action.blocks, *inputs)
        if step.type in SHAPE_READERS:
            return step.action(*(np.broadcast_to(False, x.shape) for x in inputs))
        if Traced not in map(type, inputs):
            return step.action(*inputs)
        assert step.op is not None
        return _apply(step.op, step.attrs, inputs)

    def _block(self, block: Block) -> list[Array]:
        for step in block.steps:
            self.run(step)
        return [self[slot] for slot in block.results]

    def _choice(self, blocks: Sequence[Block], index: Array) -> list[Array]:
        Operand("the index of the branch", (index.size,)).with_shape(1)
        index, last = index.reshape(()), len(blocks) - 1
        if not isinstance(index, Traced):
            return self._block(blocks[index if 0 <= index < last else last])
        first: list[Array] = []

        def branch(block: Block) -> tuple[Traced, list[Traced]]:
            inner = Scope(dict(self.values), self.failed, self._ticket)
            results = list(map(as_traced, inner._block(block)))
            self._work += inner._work
            first[:] = first or results
            _same_shapes(first, results, "its branches give different shapes")
            return inner.failed, results

        branches = [functools.partial(branch, block) for block in blocks]
        self.failed, results = lax.switch(raw(xp.where(index < 0, last, index)), branches)
        return list(results)

    def _loop(self, loop: Loop, inputs: list[Array]) -> list[Array]:
        head, body, tail = loop.blocks
        # What the body hands on as it is stays out of the state, and so may stay known.
        changes = {
            v: new for v, new in zip(loop.variables, body.results, strict=True) if v is not new
        }
        self.values.update(zip(loop.variables, inputs, strict=True))

        def entered(failed: Traced, state: list[Traced]) -> tuple[Scope, Traced]:
            values = self.values | dict(zip(changes, state, strict=True))
            inner = Scope(values, failed, self._ticket)
            (condition,) = inner._block(head)
            if condition.shape or condition.dtype != bool:
                raise UntraceableError("its condition is not one boolean")
            return inner, as_traced(condition)

        def goes_on(carried: _Carried) -> Any:
            """A failed check stops it, since that check may be all that makes it end."""
            inner, condition = entered(*carried)
            return raw(condition & ~inner.failed)

        def turn(carried: _Carried) -> tuple[_Carried, int]:
            inner, _ = entered(*carried)
            inner._block(body)
            state = [as_traced(inner[slot]) for slot in changes.values()]
            _same_shapes(carried[1], state, "a variable of the loop changes shape")
            return (inner.failed, state), inner._work + _LEAST_WORK

        start = self.failed, [as_traced(self[slot]) for slot in changes]
        if self._ticket is None:
            failed, state = lax.while_loop(goes_on, lambda carried: turn(carried)[0], start)
        else:
            (failed, state), abandoned = stopping.loop_in_rounds(self._ticket, goes_on, turn, start)
            failed = failed | Traced(abandoned)
            self._work += stopping.ROUND // 16  # It may do nearly a round without asking.
        after, _ = entered(failed, state)
        results = after._block(tail)
        self.failed = after.failed
        return results


def _same_shapes(first: Sequence[Array], second: Sequence[Array], otherwise: str) -> None:
    if [x.shape for x in first] != [x.shape for x in second]:
        raise UntraceableError(otherwise)


def _apply(op: Op, attrs: Attrs, inputs: Sequence[Array]) -> list[Traced]:
    """Do as `kernels.bind` does, for inputs of which some are traced."""
    own, kernel = op.interface, op.kernel
    names = interface.flat_names(own.inputs, attrs)
    operands = [Operand(name, x.shape) for name, x in zip(names, inputs, strict=True)]
    for operand, x in zip(operands, inputs, strict=True):
        if operand.name not in op.static:
            continue
        if not isinstance(x, Traced):
            operand.value = x.tolist()
        elif operand.name in WITH_TRACED.get(op.name, [()])[0]:
            kernel = WITH_TRACED[op.name][1]
        else:
            raise UntraceableError(f"its {operand.name} is not known in advance")
    if op.shape_rule:
        kernels.apply_rule(op, op.shape_rule, attrs, operands)
    flat = [
        as_traced(x) if o.value is None else o.value for o, x in zip(operands, inputs, strict=True)
    ]
    if op.value_check:
        with_attrs(op.value_check, attrs)(*interface.grouped(own.inputs, attrs, flat))
    results = kernels.apply_rule(op, kernel, attrs, flat)
    types = map(dtypes.to_numpy, interface.flat_types(own.outputs, attrs))
    return [as_traced(x).astype(dtype) for x, dtype in zip(results, types, strict=True)]
