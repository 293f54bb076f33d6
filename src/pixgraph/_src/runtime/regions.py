"""A region of a plan, as one kernel. It is compiled once shapes and weights are at hand."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pixgraph._src.backends.interface import Backend, DeclinedError
from pixgraph._src.compiler.partition import decisive_feeds
from pixgraph._src.compiler.simplify import simplify
from pixgraph._src.core import explaining
from pixgraph._src.core.concurrency import cached_property, new_lock
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.plans import Plan, Slot, Step, all_steps, constant, read_from_outside
from pixgraph._src.runtime.executor import link
from pixgraph._src.runtime.variants import Variants


class _Held(NamedTuple):
    weights: Sequence[Array]
    run: Kernel


class Region:
    def __init__(self, plan: Plan, backend: Backend, offer_again: Callable[[Plan], Kernel]) -> None:
        """`offer_again` compiles the plan once the steps that were declined are marked."""
        self._plan = plan
        self._backend = backend
        self._offer_again = offer_again
        self._weights = [
            at for at, slot in enumerate(plan.feeds) if slot.is_weight and backend.HOLDS_WEIGHTS
        ]
        self._held: _Held | None = None
        self._latest: Sequence[Array] = ()
        self._calls_unchanged = 0
        self._times_held = 0
        self._lock = new_lock()

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        if not self._weights:
            return self._as_it_stands(*arrays)
        weights, held = [arrays[at] for at in self._weights], self._held
        run = held.run if held and _same(weights, held.weights) else self._after_change(weights)
        return run(*arrays)

    def _after_change(self, weights: Sequence[Array]) -> Kernel:
        """Compile new weights in at once the first two times, and later only if they last.

        So training compiles three times in all, and a model that is left alone gets fast again.
        """
        with self._lock:
            if self._held and _same(weights, self._held.weights):
                return self._held.run
            self._calls_unchanged = 1 + self._calls_unchanged * _same(weights, self._latest)
            self._held, self._latest = None, weights
            if self._calls_unchanged < 8 ** (self._times_held - 1):
                return self._as_it_stands
            self._times_held += 1
            known = list(self._plan.feeds)
            for at, weight in zip(self._weights, weights, strict=True):
                known[at] = constant(weight)
            with explaining.compiling():
                plan = simplify(self._plan, known, folds_weights=True)
            self._held = _Held(weights, self._variants(plan, skipped=set(self._weights)))
            return self._held.run

    @cached_property
    def _as_it_stands(self) -> Kernel:
        """With any variables as inputs like the others."""
        plan = simplify(self._plan, folds_weights=self._backend.HOLDS_WEIGHTS)
        return self._variants(plan, skipped=set())

    def _variants(self, plan: Plan, skipped: set[int]) -> Kernel:
        return Variants(
            plan.feeds,
            functools.partial(self._compile, plan),
            by_shape=[at for at in range(len(plan.feeds)) if at not in skipped],
            by_value=decisive_feeds(plan, self._backend),
        )

    def _compile(self, general: Plan, known: list[Slot]) -> Kernel:
        for slot, own in zip(known, general.feeds, strict=True):
            slot.shape = own.shape if slot.shape is None else slot.shape
        plan = simplify(general, known)
        if not plan.steps:
            return link(plan)
        # The backend is spared the feeds that nothing reads, and results that are not computed.
        feeds, fetched = tuple(read_from_outside(plan.steps)), set(plan.fetches)
        fetches = tuple(x for step in plan.steps for x in step.outputs if x in fetched)
        core = Plan(feeds, plan.steps, fetches)
        try:
            kernel = self._backend.compile(core)
        except DeclinedError as declined:
            return self._offer_again(_marked(plan, declined.reasons))
        nodes = [step.node for step in all_steps(plan.steps) if step.op or step.blocks]

        def run(*arrays: Array) -> Sequence[Array]:
            try:
                results = kernel(*arrays)
            except DeclinedError as declined:
                reasons = dict.fromkeys(plan.steps, "its region failed") | dict(declined.reasons)
            else:
                explaining.claimed(self._backend.NAME, self, nodes)
                return results
            return link(_marked(core, reasons))(*arrays)

        return link(plan._replace(steps=[Step(run, feeds, fetches, (), plan.steps[-1].node)]))


def _marked(plan: Plan, reasons: Mapping[Step, str]) -> Plan:
    steps = [replace(x, left_out=reasons[x]) if x in reasons else x for x in plan.steps]
    return plan._replace(steps=steps)


def _same(these: Sequence[Array], those: Sequence[Array]) -> bool:
    """A variable's array is replaced when it changes, and is never written to."""
    return len(these) == len(those) and all(map(operator.is_, these, those))
