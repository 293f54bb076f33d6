"""Turns the nodes that a run needs into a plan, with all parsing done beforehand."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from pixgraph._src.compiler import loops
from pixgraph._src.compiler.loops import Frame, Item, Part, role
from pixgraph._src.compiler.prune import definition_of
from pixgraph._src.core import deadlines, dtypes, interface, kernels, stacks, tensor_proto, user_ops
from pixgraph._src.core.effects import side_effects
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import DEAD, Array, Kernel
from pixgraph._src.core.plans import (
    Block,
    Loop,
    Plan,
    Slot,
    Slots,
    Step,
    constant,
    pass_on,
    read_from_outside,
)
from pixgraph._src.core.registry import with_attrs
from pixgraph._src.core.tensor import SymbolicTensor

_FORWARDERS = frozenset(("Identity", "Enter", "Exit", "NextIteration", "LoopCond"))
MOST_GUARDS = 8  # Along a chain of control edges, they would pile up.
TOKEN = constant(np.array(True))  # For a slot that only has to be alive or dead.
_DEEPEST_BLOCK = 12  # The passes recurse on blocks.


@dataclass(eq=False)
class Apart:
    """Runs a deeply nested loop as a plan of its own. Its inputs and outputs may be dead."""

    run: Kernel

    def __call__(self, *values: Any) -> Sequence[Any]:
        return stacks.descend(self.run, *values)


def make_plan(
    nodes: Sequence[Operation],
    feeds: Sequence[SymbolicTensor],
    fetches: Sequence[SymbolicTensor],
    presets: Mapping[SymbolicTensor, Array],
    attrs_for: Callable[[Operation], Attrs],
    native: bool,
    link: Callable[[Plan], Kernel],
) -> Plan:
    """Plan the needed `nodes`, a step for each. `presets` are fed the same value on every run.

    `attrs_for` gives the keywords of a node's kernel: its attrs, its state and its functions.
    """
    read = {tensor.op for node in nodes for tensor in node.inputs}.union(x.op for x in fetches)
    if side_effects(nodes):  # One that waits for a node must see it fail, even if its readers go.
        read -= {x for node in nodes for x in node.control_inputs if _is_computed(x)}
    planner = _Planner(attrs_for, native, link, read)
    fed = tuple(Slot(tensor.dtype) for tensor in feeds)
    planner.slot_of |= {tensor: constant(value) for tensor, value in presets.items()}
    planner.slot_of |= zip(feeds, fed, strict=True)
    results = [tensor.op for tensor in fetches if tensor not in planner.slot_of]
    for item in loops.schedule(nodes, {*feeds, *presets}, results):
        planner.add(item)
    return Plan(fed, *planner.finish(fetches))


def discard(*_: Any) -> Sequence[Any]:
    """Read the outputs of a node that is only run to see whether it fails."""
    return ()


def require_alive(value: Any) -> Sequence[Any]:
    if value is DEAD:
        raise ValueError("it has no value, since it is in a branch that was not taken.")
    return (value,)


def alive_and_true(condition: Any) -> Sequence[Any]:
    return (condition is not DEAD and condition,)


def _is_computed(node: Operation) -> bool:
    """A control edge from a Switch, by way of an Identity, only puts a node in a branch."""
    is_pivot = node.type == "Identity" and role(node.inputs[0].op) in loops.SWITCHES
    return bool(node._op and node._op.is_pure and not is_pivot)


def _dereference(reference: Any) -> Sequence[Array]:
    return (reference.read(),)


def _refuse_values(*_: Any) -> NoReturn:
    raise ValueError("it needs a variable, and got a value that was fed, computed or frozen.")


def _like(sources: Sequence[Slot | SymbolicTensor]) -> Slots:
    return tuple(Slot(source.dtype) for source in sources)


class _Planner:
    def __init__(
        self,
        attrs_for: Callable[[Operation], Attrs],
        native: bool,
        link: Callable[[Plan], Kernel],
        read: set[Operation],
    ) -> None:
        self._attrs_for = attrs_for
        self._native = native
        self._link = link
        self._read = read
        self._steps: list[Step] = []
        self._references: set[Slot] = set()  # Slots that hold a variable, and not its value.
        self._mortal: set[Slot] = set()  # Slots that may be dead.
        self._life: dict[Operation, Slots] = {}  # A node is dead if any of these is.
        self.slot_of: dict[SymbolicTensor, Slot] = {}

    def add(self, item: Item) -> None:
        deadlines.check()
        if isinstance(item, Frame):
            stacks.descend(self._add_loop, item)
        elif item not in self._life:  # A loop has placed its variables already.
            outputs = self._add_node(item)
            self._name(item, outputs)
            if outputs and item not in self._read:
                self._emit(discard, outputs[:1], (), self._guards(outputs[:1]), item)

    def finish(self, fetches: Sequence[SymbolicTensor]) -> Block:
        fetched = [self._alive(self._value(self.slot_of[x], x.op), x.op) for x in fetches]
        return self._end_block(fetched)

    def _add_node(self, node: Operation) -> Slots:
        inputs = [self.slot_of[tensor] for tensor in node.inputs]
        controls = [slot for x in node.control_inputs for slot in self._life.get(x, ())]
        kind = role(node)
        if kind in ("Merge", "ControlTrigger"):  # These run whatever is dead.
            outputs = self._call(node, inputs, guards=())
            if inputs and self._mortal.issuperset(inputs):
                self._mortal.update(outputs)
            self._life[node] = self._guards(outputs[1:])
            return outputs
        if kind == "Const":
            value = tensor_proto.usable(node._attrs["value"])
            inputs = [Slot(node.outputs[0].dtype, value.shape, value)]
        guards = self._guards([*inputs, *controls])
        if len(guards) > MOST_GUARDS:
            guards = self._pass(TOKEN, guards, node)
        self._life[node] = guards

        if kind == "NoOp":
            return ()
        if loops.tests_loop(node):  # Only what reads the output that has a value is ever run.
            return inputs[0], inputs[0]
        if kind in loops.SWITCHES:
            arguments, op = (inputs[0], self._value(inputs[1], node)), definition_of(node)
            route = with_attrs(op.kernel, node._attrs)
            outputs = self._emit(
                route, arguments, _like(node.outputs), guards, node, op, node._attrs
            )
            self._mortal.update(outputs)
        elif kind != "Const" and kind not in _FORWARDERS:
            outputs = self._call(node, inputs, guards)
            self._life[node] = outputs[:1] if guards and outputs else guards
            return outputs
        elif set(guards) <= set(inputs):
            return (inputs[0],)
        else:
            outputs = self._pass(inputs[0], guards, node)
        # TensorFlow passes on a variable's memory here, so what reads it sees later updates.
        if inputs[0] in self._references:
            self._references.update(outputs)
        return outputs

    def _call(self, node: Operation, inputs: Sequence[Slot], guards: Slots) -> Slots:
        op = definition_of(node)
        own, wanted = op.interface, [False] * len(inputs)
        if own.has_references:
            wanted = interface.flat_references(own.inputs, node._attrs)
        arguments = [
            slot if is_reference else self._value(slot, node)
            for slot, is_reference in zip(inputs, wanted, strict=True)
        ]
        outputs = _like(node.outputs)
        if own.has_references:
            given = interface.flat_references(own.outputs, node._attrs)
            self._references.update(itertools.compress(outputs, given))
        # Freezing leaves batch norm's updates in a branch for training, which need never run.
        if not self._references.issuperset(itertools.compress(inputs, wanted)):
            return self._emit(_refuse_values, arguments, outputs, guards, node)
        if op.name == "ReadVariableOp":
            outputs[0].is_weight = True
        attrs = self._attrs_for(node)
        kernel = kernels.bind(op, attrs, native=self._native)
        if user_ops.is_built_in(op.name):
            return self._emit(kernel, arguments, outputs, guards, node, op, attrs)
        return self._emit(kernel, arguments, outputs, guards, node, None, {}, "it is a user's op")

    def _add_loop(self, frame: Frame) -> None:
        node = frame.enters[0]
        varying = [enter for enter in frame.enters if not enter._attrs["is_constant"]]
        guards = self._guards([slot for enter in varying for slot in self._life[enter]])
        entering = self._guards([self.slot_of[enter.outputs[0]] for enter in varying])
        # One more variable is each Merge's second output, which tells the first turn from the rest.
        first, later = (constant(np.array(index, np.int32)) for index in (0, 1))
        starts = [*(self._carried(merge, back=False) for merge in frame.variables), first]
        variables = _like(starts)
        for merge, slot in zip(frame.variables, variables, strict=False):
            self._references.update([slot] if merge.type == "RefMerge" else [])
            self._name(merge, (slot, variables[-1]))

        # A loop runs only if its variables are alive, so its steps need not look at those. A
        # constant may be dead, as where each turn takes the gradient of a condition outside.
        self._mortal.difference_update(guards, entering)
        self._life |= dict.fromkeys([*varying, *frame.variables], ())
        outside, self._steps = self._steps, []
        assert frame.condition is not None
        self._add_part(frame, Part.HEAD)
        condition = self._value(self.slot_of[frame.condition], node)
        if undecided := self._guards([condition]):
            (condition,) = self._emit(alive_and_true, [condition], (Slot(dtypes.bool),), (), node)
        head = self._end_block([condition])
        self._add_part(frame, Part.BODY)
        nexts = [self._alive(self._carried(merge, back=True), merge) for merge in frame.variables]
        body = self._end_block([*nexts, later])
        self._add_part(frame, Part.TAIL)
        leaving = [self.slot_of[x.outputs[0]] for x in frame.exits]
        results = [
            self._pass(x, self._guards([x, *undecided]), node)[0] if undecided else x
            for x in leaving
        ]
        tail = self._end_block(results)
        self._steps = outside
        self._mortal.update(guards, entering)

        action: Kernel | Loop = Loop(variables, (head, body, tail))
        if frame.depth % _DEEPEST_BLOCK == 0:
            loop = Step(action, tuple(starts), _like(leaving), (), node)
            starts = read_from_outside([loop])
            action = Apart(self._link(Plan(tuple(starts), [loop], loop.outputs)))
        exits = self._emit(action, starts, _like(leaving), guards, node)
        for exit_node, inner, result, slot in zip(
            frame.exits, leaving, results, exits, strict=True
        ):
            self._references.update([slot] if inner in self._references else [])
            self._mortal.update([slot] if result in self._mortal else [])
            self.slot_of[exit_node.outputs[0]] = slot
            self._life[exit_node] = self._guards([slot])

    def _add_part(self, frame: Frame, part: Part) -> None:
        for item in frame.parts[part]:
            self.add(item)

    def _end_block(self, results: Sequence[Slot]) -> Block:
        steps, self._steps = self._steps, []
        return Block(steps, tuple(results))

    def _carried(self, merge: Operation, *, back: bool) -> Slot:
        """Return the slot of a loop variable's first value, or of its next one."""
        slot = next(self.slot_of[x] for x in merge.inputs if loops.is_back_edge(x) == back)
        return slot if merge.type == "RefMerge" else self._value(slot, merge)

    def _emit(
        self,
        action: Kernel | Loop,
        inputs: Sequence[Slot],
        outputs: Slots,
        guards: Slots,
        *details: Any,
    ) -> Slots:
        self._steps.append(Step(action, tuple(inputs), outputs, guards, *details))
        if guards:
            self._mortal.update(outputs)
        return outputs

    def _pass(self, slot: Slot, guards: Slots, node: Operation) -> Slots:
        return self._emit(pass_on, [slot], _like([slot]), guards, node)

    def _name(self, node: Operation, slots: Slots) -> None:
        for tensor, slot in zip(node.outputs, slots, strict=True):
            self.slot_of.setdefault(tensor, slot)  # A feed wins over the node's own result.

    def _guards(self, slots: Sequence[Slot]) -> Slots:
        return (
            tuple(dict.fromkeys(filter(self._mortal.__contains__, slots))) if self._mortal else ()
        )

    def _value(self, slot: Slot, reader: Operation) -> Slot:
        if slot not in self._references:
            return slot
        value = Slot(slot.dtype, is_weight=True)
        return self._emit(_dereference, [slot], (value,), self._guards([slot]), reader)[0]

    def _alive(self, slot: Slot, node: Operation) -> Slot:
        if slot not in self._mortal:
            return slot
        return self._emit(require_alive, [slot], _like([slot]), (), node)[0]
