"""The driver of the passes. It copies a plan a step at a time, and offers each step to its rules.

A rule sees a step whose inputs are already rewritten, and whose outputs have their shapes. It
returns the slots to read in place of those outputs, or None to decline. The driver owns the order,
the guards and the blocks, so a rule need only be right about values.
"""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from pixgraph._src.compiler.lives import ALWAYS_DEAD, Lives
from pixgraph._src.compiler.plan import MOST_GUARDS, TOKEN, Apart, alive_and_true, require_alive
from pixgraph._src.core import deadlines, kernels
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.plans import Block, Choice, Loop, Plan, Slot, Slots, Step, pass_on
from pixgraph._src.core.registry import OPS

Rule: TypeAlias = Callable[[Step, "Rewriter"], Sequence[Slot] | None]

PURE = "any op whose outputs follow from its inputs"
MERGES = ("Merge", "RefMerge")
_RULES: dict[Hashable, list[Rule]] = defaultdict(list)


def rewrite(*kinds: Hashable) -> Callable[[Rule], Rule]:
    """Define a rule for some ops by name, for one of the planner's actions, or for PURE."""

    def define(rule: Rule) -> Rule:
        for kind in kinds:
            _RULES[kind].append(rule)
        return rule

    return define


class Rewriter:
    def __init__(self, describe: Callable[[Step, Rewriter], None], *, folds_weights: bool) -> None:
        """`describe` fills in the shapes of a pure step's outputs."""
        self.folds_weights = folds_weights
        self.lives = Lives()
        self.in_part: dict[Slot, Array] = {}  # Small values, with None for what is not known.
        self.computed: set[Slot] = set()  # The outputs of pure steps.
        self.earlier: ChainMap[Hashable, list[Step]] = ChainMap()  # In this block or around it.
        self.copied = 0  # Steps.
        self._calls = 0  # Plans that are being copied, each into the one before it.
        self._describe = describe
        self._steps: list[Step] = []
        self._copies: dict[Slot, Slot] = {}
        self._when_alive: dict[Slot, Slot] = {}

    @property
    def depth(self) -> int:
        """How deep in calls or in blocks the next step is."""
        return max(self._calls, len(self.earlier.maps) - 1)

    def plan(self, plan: Plan, arguments: Sequence[Slot]) -> Block:
        """Return a plan's steps rewritten, for `arguments` in place of its feeds."""
        return self.block(lambda: self.call(plan, arguments, ()))

    def call(self, plan: Plan, arguments: Sequence[Slot], guards: Slots) -> Slots:
        """Copy a plan into the present block, and return its results."""
        self._copies.update(zip(plan.feeds, arguments, strict=True))
        self._calls += 1
        results = self.copy(Block(plan.steps, plan.fetches), guards)
        self._calls -= 1
        return results

    def copy(self, block: Block, guards: Slots = ()) -> Slots:
        """Copy a block's steps into the present block, and return its results."""
        for step in block.steps:
            deadlines.check()
            self._copy_step(step, guards)
        return tuple(self._copies.get(slot, slot) for slot in block.results)

    def block(self, fill: Callable[[], Sequence[Slot]], guards: Slots = ()) -> Block:
        """Return the block, of a step with these guards, to which `fill` adds the steps."""
        outside = self._steps, self.earlier
        self._steps, self.earlier = [], self.earlier.new_child()
        with self.lives.assuming(guards):
            block = Block(self._steps, tuple(fill()))
        self._steps, self.earlier = outside
        return block

    def apply(self, name: str, like: Step, slot: Slot, result: Any, **attrs: Any) -> Slot:
        """Add an op of one input and one output, of the dtype `result`, on behalf of a step."""
        op = OPS[name]
        attrs = op.interface.complete(attrs)
        inputs, outputs = (self.value_of(slot),), (Slot(result),)
        step = Step(
            kernels.bind(op, attrs), inputs, outputs, self.lives.of(slot), like.node, op, attrs
        )
        return self._add(step)[0]

    def emit(self, step: Step) -> Slots:
        """Add a step as it is."""
        self._steps.append(step)
        self.lives.follow(step.outputs, step.guards)
        if step.action is not pass_on and step.is_pure:
            self.computed.update(step.outputs)
        return step.outputs

    def guarded(self, slot: Slot, guards: Slots, node: Operation) -> Slot:
        """Return a slot with the same value, that is dead when any of the guards is."""
        if not guards or slot is ALWAYS_DEAD or self.lives.ensure(self.lives.of(slot), *guards):
            return slot
        copy, value = Slot(slot.dtype, slot.shape), self.value_of(slot)
        self._when_alive[copy] = value
        return self.emit(Step(pass_on, (value,), (copy,), self.lives.of(slot, *guards), node))[0]

    def value_of(self, slot: Slot) -> Slot:
        """Return the earliest slot that has this one's value, if this one is alive."""
        return self._when_alive.get(slot, slot)

    def rename(self, slots: Slots) -> Slots:
        """Return new slots, to be read in place of these."""
        self._copies.update((slot, Slot(slot.dtype)) for slot in slots)
        return tuple(self._copies[slot] for slot in slots)

    def _copy_step(self, step: Step, guards: Slots) -> None:
        self.copied += 1
        if guards or step.guards:
            guards = self.lives.of(*guards, *(self._copies.get(x, x) for x in step.guards))
        if ALWAYS_DEAD in guards:
            self._copies.update(dict.fromkeys(step.outputs, ALWAYS_DEAD))
            return
        if len(guards) > MOST_GUARDS:
            guards = self.emit(Step(pass_on, (TOKEN,), (Slot(TOKEN.dtype),), guards, step.node))
            self.lives.begin(guards[0], ())
        inputs = [self._copies.get(slot, slot) for slot in step.inputs]
        is_apart = isinstance(step.action, Apart)
        if not (is_apart or step.type in MERGES or step.action in (require_alive, alive_and_true)):
            inputs = list(map(self.value_of, inputs))  # The guards see to what is dead.
        outputs = tuple(Slot(slot.dtype, is_weight=slot.is_weight) for slot in step.outputs)
        details = step.node, step.op, step.attrs, step.left_out
        results = self._add(Step(step.action, tuple(inputs), outputs, guards, *details))
        self._copies.update(zip(step.outputs, results, strict=True))
        for slot in results if is_apart else ():
            self.lives.begin(slot, guards)

    def _add(self, step: Step) -> Sequence[Slot]:
        has_blocks = isinstance(step.action, Loop | Choice)
        kind: Any = type(step.action) if has_blocks else step.type or step.action
        rules = _RULES.get(kind, [])
        if step.op and step.op.is_pure:
            self._describe(step, self)
            rules = rules + _RULES[PURE]
        for rule in rules:
            if (results := rule(step, self)) is not None:
                return [self.guarded(slot, step.guards, step.node) for slot in results]
        return self.emit(step)
