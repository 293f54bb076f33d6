"""A plan is a list of steps over numbered value slots, with all parsing done beforehand."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from pixgraph._src.compiler import loops
from pixgraph._src.compiler.loops import Frame, Item, Part, role
from pixgraph._src.compiler.prune import definition_of
from pixgraph._src.core import interface
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import DEAD, Array, Kernel
from pixgraph._src.core.registry import with_attrs
from pixgraph._src.core.tensor import SymbolicTensor

Slots = tuple[int, ...]

_FORWARDERS = frozenset(("Identity", "Enter", "Exit", "NextIteration", "LoopCond"))
_MOST_GUARDS = 8


class Loop(NamedTuple):
    """`head` computes the slot `condition`, and `body` ends by updating the loop's variables."""

    head: list[Step]
    condition: int
    body: list[Step]
    tail: list[Step]


class Step(NamedTuple):
    action: Kernel | Loop
    inputs: Slots
    outputs: Slots
    guards: Slots  # If any of these is dead, the step is skipped and its outputs are dead.
    releases: list[int]  # The slots that nothing reads after this step.
    node: Operation  # To be named in an error.


class Plan(NamedTuple):
    """Holds nothing of any one run, so threads can share it."""

    slots: list[Array | None]  # As a run starts: room for the feeds first, and the constants set.
    steps: list[Step]
    fetches: list[int]


def compile_plan(
    nodes: Sequence[Operation],
    feeds: Sequence[SymbolicTensor],
    fetches: Sequence[SymbolicTensor],
    kernel_for: Callable[[Operation], Kernel],
    presets: Mapping[SymbolicTensor, Array],
) -> Plan:
    """Plan the needed `nodes`. `presets` are tensors that are fed the same value on every run."""
    planner = _Planner(kernel_for, feeds, presets)
    results = [tensor.op for tensor in fetches if tensor not in planner.slot_of]
    for item in loops.schedule(nodes, {*feeds, *presets}, results):
        planner.add(item)
    return planner.finish(fetches)


def _pass_on(*values: Any) -> Sequence[Any]:
    return values


def _dereference(reference: Any) -> Sequence[Array]:
    return (reference.read(),)


def _require_alive(*values: Any) -> Sequence[Any]:
    if any(value is DEAD for value in values):
        raise ValueError("it has no value, since it is in a branch that was not taken.")
    return values


def _alive_and_true(condition: Any) -> Sequence[Any]:
    return (condition is not DEAD and condition,)


def _refuse_values(*_: Any) -> NoReturn:
    raise ValueError("it needs a variable, and got a value that was fed, computed or frozen.")


class _Planner:
    def __init__(
        self,
        kernel_for: Callable[[Operation], Kernel],
        feeds: Sequence[SymbolicTensor],
        presets: Mapping[SymbolicTensor, Array],
    ) -> None:
        self._kernel_for = kernel_for
        self._slots: list[Array | None] = [None] * len(feeds)
        self._steps: list[Step] = []
        self._last_use: dict[int, Step] = {}
        self._references: set[int] = set()  # Slots that hold a variable, and not its value.
        self._mortal: set[int] = set()  # Slots that may be dead.
        self._life: dict[Operation, Slots] = {}  # A node is dead if any of these is.
        self.slot_of = {tensor: self._constant(value) for tensor, value in presets.items()}
        self.slot_of |= {tensor: slot for slot, tensor in enumerate(feeds)}

    def add(self, item: Item) -> None:
        if isinstance(item, Frame):
            self._add_loop(item)
        elif item not in self._life:  # A loop has placed its variables already.
            self._name(item, self._add_node(item))

    def finish(self, fetches: Sequence[SymbolicTensor]) -> Plan:
        fetched = [self._alive(self._value(self.slot_of[x], x.op), x.op) for x in fetches]
        self._release(keep=fetched)
        return Plan(self._slots, self._steps, fetched)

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
            inputs = [self._constant(node._attrs["value"])]
        guards = self._guards([*inputs, *controls])
        if len(guards) > _MOST_GUARDS:  # Along a chain of control edges, they would pile up.
            guards = self._emit(_pass_on, [self._constant(True)], 1, guards, node)
        self._life[node] = guards

        if kind == "NoOp":
            return ()
        if loops.tests_loop(node):  # Only what reads the output that has a value is ever run.
            return inputs[0], inputs[0]
        if kind in loops.SWITCHES:
            arguments = inputs[0], self._value(inputs[1], node)
            route = with_attrs(definition_of(node).kernel, node._attrs)
            outputs = self._emit(route, arguments, len(node.outputs), guards, node)
            self._mortal.update(outputs)
        elif kind != "Const" and kind not in _FORWARDERS:
            outputs = self._call(node, inputs, guards)
            self._life[node] = outputs[:1] if guards and outputs else guards
            return outputs
        elif set(guards) <= set(inputs):
            return (inputs[0],)
        else:
            outputs = self._emit(_pass_on, inputs, 1, guards, node)
        # TensorFlow passes on a variable's memory here, so what reads it sees later updates.
        if inputs[0] in self._references:
            self._references.update(outputs)
        return outputs

    def _call(self, node: Operation, inputs: Sequence[int], guards: Slots) -> Slots:
        own = definition_of(node).interface
        wanted = [False] * len(inputs)
        if own.has_references:
            wanted = interface.flat_references(own.inputs, node._attrs)
        arguments = [
            slot if is_reference else self._value(slot, node)
            for slot, is_reference in zip(inputs, wanted, strict=True)
        ]
        # Freezing leaves batch norm's updates in a branch for training, which need never run.
        has_variables = self._references.issuperset(itertools.compress(inputs, wanted))
        kernel = self._kernel_for(node) if has_variables else _refuse_values
        outputs = self._emit(kernel, arguments, len(node.outputs), guards, node)
        if own.has_references:
            given = interface.flat_references(own.outputs, node._attrs)
            self._references.update(slot for slot, ref in zip(outputs, given, strict=True) if ref)
        return outputs

    def _add_loop(self, frame: Frame) -> None:
        node = frame.enters[0]
        varying = [enter for enter in frame.enters if not enter._attrs["is_constant"]]
        guards = self._guards([slot for enter in varying for slot in self._life[enter]])
        entering = self._guards([self.slot_of[enter.outputs[0]] for enter in varying])
        starts = [self._carried(merge, back=False) for merge in frame.variables]
        # One more variable is each Merge's second output, which tells the first turn from the rest.
        first, later = (self._constant(np.array(index, np.int32)) for index in (0, 1))
        variables = self._emit(_pass_on, [*starts, first], len(starts) + 1, guards, node)
        for merge, slot in zip(frame.variables, variables, strict=False):
            self._references.update([slot] if merge.type == "RefMerge" else [])
            self._name(merge, (slot, variables[-1]))

        # A loop runs only if its variables are alive, so its steps need not look at those. A
        # constant may be dead, as where each turn takes the gradient of a condition outside.
        self._mortal.difference_update(guards, entering, variables)
        self._life |= dict.fromkeys([*varying, *frame.variables], ())
        outside = self._steps, self._last_use
        self._last_use, first_inside = {}, len(self._slots)
        assert frame.condition is not None
        head = self._add_part(frame, Part.HEAD)
        condition = self._value(self.slot_of[frame.condition], node)
        if undecided := self._guards([condition]):
            (condition,) = self._emit(_alive_and_true, [condition], 1, (), node)
        body = self._add_part(frame, Part.BODY)
        nexts = [self._alive(self._carried(merge, back=True), merge) for merge in frame.variables]
        self._emit(_pass_on, [*nexts, later], variables, (), node)
        tail = self._add_part(frame, Part.TAIL)
        leaving = [self.slot_of[x.outputs[0]] for x in frame.exits]
        exits = self._emit(_pass_on, leaving, len(leaving), undecided, node)
        touched = {condition, *self._last_use}.difference(exits)
        self._release(keep=[condition, *exits, *(x for x in touched if x < first_inside)])
        self._steps, self._last_use = outside
        self._mortal.update(guards, entering)

        self._emit(Loop(head, condition, body, tail), sorted(touched), exits, guards, node)
        for exit_node, inner, slot in zip(frame.exits, leaving, exits, strict=True):
            for marked in (self._references, self._mortal):
                marked.update([slot] if inner in marked else [])
            self.slot_of[exit_node.outputs[0]] = slot
            self._life[exit_node] = self._guards([slot])

    def _add_part(self, frame: Frame, part: Part) -> list[Step]:
        self._steps = []
        for item in frame.parts[part]:
            self.add(item)
        return self._steps

    def _carried(self, merge: Operation, *, back: bool) -> int:
        """Return the slot of a loop variable's first value, or of its next one."""
        slot = next(self.slot_of[x] for x in merge.inputs if loops.is_back_edge(x) == back)
        return slot if merge.type == "RefMerge" else self._value(slot, merge)

    def _emit(
        self,
        action: Kernel | Loop,
        inputs: Sequence[int],
        outputs: Slots | int,
        guards: Slots,
        node: Operation,
    ) -> Slots:
        """Add a step that writes to these outputs, or to this many new ones."""
        if isinstance(outputs, int):
            outputs = tuple(range(len(self._slots), len(self._slots) + outputs))
            self._slots += [None] * len(outputs)
        step = Step(action, tuple(inputs), outputs, guards, [], node)
        self._steps.append(step)
        self._last_use.update(dict.fromkeys((*inputs, *guards, *outputs), step))
        if guards:
            self._mortal.update(outputs)
        return outputs

    def _name(self, node: Operation, slots: Slots) -> None:
        for tensor, slot in zip(node.outputs, slots, strict=True):
            self.slot_of.setdefault(tensor, slot)  # A feed wins over the node's own result.

    def _constant(self, value: Array) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def _guards(self, slots: Sequence[int]) -> Slots:
        return tuple(sorted(self._mortal.intersection(slots))) if self._mortal else ()

    def _value(self, slot: int, reader: Operation) -> int:
        if slot not in self._references:
            return slot
        return self._emit(_dereference, [slot], 1, self._guards([slot]), reader)[0]

    def _alive(self, slot: int, node: Operation) -> int:
        if slot not in self._mortal:
            return slot
        return self._emit(_require_alive, [slot], 1, (), node)[0]

    def _release(self, keep: Sequence[int]) -> None:
        for slot in self._last_use.keys() - keep:
            if self._slots[slot] is None:
                self._last_use[slot].releases.append(slot)
