"""Recovers TensorFlow 1's loops from their frames, and puts each level of a graph in order.

A value enters a frame through an Enter and leaves it through an Exit. Each loop variable is a
Merge of an Enter and a NextIteration, and then a Switch on the frame's LoopCond.
"""

from __future__ import annotations

import enum
import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn, TypeAlias

from pixgraph._src.compiler.prune import check_depth, definition_of
from pixgraph._src.core import dtypes
from pixgraph._src.core.errors import InvalidArgumentError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.tensor import SymbolicTensor

Item: TypeAlias = "Operation | Frame"

SWITCHES = ("Switch", "RefSwitch", "_SwitchN")


class Part(enum.IntEnum):
    HEAD = 0  # Runs before each test of the condition.
    BODY = 1  # Runs when it holds.
    TAIL = 2  # Runs once, when it fails.


@dataclass(eq=False)
class Frame:
    """A loop or, with no parent, the whole graph. Its Enters are items of the parent."""

    parent: Frame | None = None
    depth: int = 0
    enters: list[Operation] = field(default_factory=list)
    variables: list[Operation] = field(default_factory=list)  # The Merges with a back edge.
    condition: SymbolicTensor | None = None
    exits: list[Operation] = field(default_factory=list)
    parts: dict[Part, list[Item]] = field(default_factory=lambda: {part: [] for part in Part})

    def is_within(self, outer: Frame) -> bool:
        frame = self
        while frame.parent and frame.depth > outer.depth:
            frame = frame.parent
        return frame is outer


def role(node: Operation) -> str:
    """Return a node's op, where the forms for references count as the plain ones."""
    return node.type.removeprefix("Ref")


def is_back_edge(tensor: SymbolicTensor) -> bool:
    return role(tensor.op) == "NextIteration"


def tests_loop(node: Operation) -> bool:
    return role(node) == "Switch" and node.inputs[1].op.type == "LoopCond"


def schedule(
    nodes: Sequence[Operation], fed: Collection[SymbolicTensor], results: Sequence[Operation]
) -> Sequence[Item]:
    """Return the nodes outside all loops, and those loops, in an order in which they can run."""
    if not any(role(node) in ("Enter", "NextIteration") or _waits(node) for node in nodes):
        return nodes
    return _Scheduler(nodes, fed).outermost(results)


def flattened(items: Sequence[Item]) -> Iterator[Operation]:
    """Yield the nodes of a schedule, with those of each loop in its place."""
    waiting = list(reversed(items))
    while waiting:
        if isinstance(item := waiting.pop(), Frame):
            waiting += reversed([x for part in Part for x in item.parts[part]])
        else:
            yield item


def _waits(node: Operation) -> bool:
    """Tell an update of a variable, which goes after all that does not depend on it.

    In TensorFlow they race, and the reads win, since an update has to wait for its gradient. In a
    function the order is as written.
    """
    op = definition_of(node)
    arguments = op.interface.inputs
    if not arguments or node.graph.building_function or node.type.startswith("Ref"):
        return False
    return arguments[0].is_ref or (arguments[0].dtype is dtypes.resource and not node.outputs)


def _refuse(node: Operation, problem: str) -> NoReturn:
    raise InvalidArgumentError(node.node_def, node, f"{node.type} node {node.name!r} {problem}.")


class _Scheduler:
    def __init__(self, nodes: Sequence[Operation], fed: Collection[SymbolicTensor]) -> None:
        self._fed = fed
        self._root = Frame()
        self._children: dict[Hashable, Frame] = {}
        self._runs_in: dict[Operation, Frame] = {}
        self._yields_to: dict[Operation, Frame] = {}
        self._members: dict[Frame, list[Item]] = {self._root: []}
        # What an item reads of the others in its frame, and the part that each read puts it in.
        self._reads: dict[Item, list[tuple[Item, Part]]] = defaultdict(list)
        for node in nodes:
            self._place(node)

    def outermost(self, results: Sequence[Operation]) -> list[Item]:
        for node in results:
            if self._yields_to.get(node, self._root) is not self._root:
                _refuse(node, "is inside a loop, and so cannot be fetched")
        for frame, members in self._members.items():
            if frame.parent and frame.condition is None:
                _refuse(frame.enters[0], "enters a loop that has no LoopCond")
            parts: dict[Item, Part] = {}
            for item in self._in_order(members):
                implied = {max(parts[source], part) for source, part in self._reads[item]}
                if {Part.BODY, Part.TAIL} <= implied:
                    _refuse(frame.enters[0], "enters a loop that mixes its body with its results")
                parts[item] = max(implied, default=Part.HEAD)
                frame.parts[parts[item]].append(item)
            self._check_parts(frame, parts)
        return self._root.parts[Part.HEAD]

    def _check_parts(self, frame: Frame, parts: Mapping[Item, Part]) -> None:
        """Each value must be there when the loop reads it."""
        if frame.condition is not None and parts[frame.condition.op] is not Part.HEAD:
            _refuse(frame.condition.op, "depends on its own loop's Switch")
        for node in frame.exits:
            if parts[node] is Part.BODY:
                _refuse(node, "takes a value from its loop's body, and not from its end")
        for merge in frame.variables:
            for tensor in (x for x in merge.inputs if x not in self._fed):
                if is_back_edge(tensor) and parts.get(tensor.op, Part.TAIL) is Part.TAIL:
                    _refuse(merge, f"takes {tensor.op.name!r}, which is not in its loop's body")
                if not is_back_edge(tensor) and self._runs_in[tensor.op] is frame:
                    _refuse(merge, "must join one Enter and one NextIteration")

    def _sources(self, node: Operation) -> Iterator[tuple[Operation, Part]]:
        for tensor in node.inputs:
            if tensor in self._fed or (role(node) == "Merge" and is_back_edge(tensor)):
                continue
            if is_back_edge(tensor):
                _refuse(node, f"reads the NextIteration {tensor.op.name!r}, as only a Merge may")
            side = Part.BODY if tensor.value_index else Part.TAIL
            yield tensor.op, side if tests_loop(tensor.op) else Part.HEAD
        yield from ((x, Part.HEAD) for x in node.control_inputs if x in self._runs_in)

    def _place(self, node: Operation) -> None:
        sources = list(self._sources(node))
        frames = {self._yields_to[source] for source, _ in sources} or {self._root}
        frame = max(frames, key=lambda frame: frame.depth)
        if not all(map(frame.is_within, frames)):
            _refuse(node, "has inputs from different loops")
        self._runs_in[node] = self._yields_to[node] = frame
        self._members[frame].append(node)
        for source, part in sources:
            self._link(source, node, part)

        if role(node) == "Enter":
            self._yields_to[node] = self._child(frame, node)
            self._yields_to[node].enters.append(node)
            self._reads[self._yields_to[node]].append((node, Part.HEAD))
        elif role(node) in ("Exit", "LoopCond", "NextIteration") and frame.parent is None:
            _refuse(node, "is in no loop")
        elif role(node) == "Exit" and frame.parent:
            self._yields_to[node] = frame.parent
            frame.exits.append(node)
        elif role(node) == "LoopCond":
            if frame.condition is not None:
                _refuse(node, f"is a second LoopCond in the loop of {frame.condition.op.name!r}")
            frame.condition = node.outputs[0]
        elif role(node) == "Merge" and any(map(is_back_edge, node.inputs)):
            if frame.parent is None or sorted(map(is_back_edge, node.inputs)) != [False, True]:
                _refuse(node, "must join one Enter and one NextIteration")
            frame.variables.append(node)

    def _child(self, parent: Frame, enter: Operation) -> Frame:
        key = parent, enter._attrs["frame_name"], enter._origin
        if key not in self._children:
            check_depth(enter, "nesting_depth", parent.depth + 1)
            self._children[key] = child = Frame(parent, parent.depth + 1)
            self._members[child] = []
            self._members[parent].append(child)
        return self._children[key]

    def _link(self, source: Operation, node: Operation, part: Part) -> None:
        """Note the edge in the innermost frame that holds both ends."""
        before: Item = source
        after: Item = node
        first, second = self._runs_in[source], self._runs_in[node]
        while first is not second:
            if first.parent and first.depth >= second.depth:
                before, first = first, first.parent
            elif second.parent:
                after, second = second, second.parent
        self._reads[after].append((before, part))

    def _in_order(self, members: Sequence[Item]) -> Iterator[Item]:
        keys = {x: (isinstance(x, Operation) and _waits(x), at) for at, x in enumerate(members)}
        readers: dict[Item, list[Item]] = defaultdict(list)
        unmet = {item: len(self._reads[item]) for item in members}
        for item in members:
            for source, _ in self._reads[item]:
                readers[source].append(item)
        ready = sorted(keys[item] for item in members if not unmet[item])
        while ready:
            yield (item := members[heapq.heappop(ready)[1]])
            for reader in readers[item]:
                unmet[reader] -= 1
                if not unmet[reader]:
                    heapq.heappush(ready, keys[reader])
        for item in members:
            if unmet[item] and isinstance(item, Frame):
                _refuse(item.enters[0], "enters a loop that waits for its own results")
