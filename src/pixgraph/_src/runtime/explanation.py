"""What `explain` returns: a record of one run, taken by listening to its steps."""

from __future__ import annotations

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pixgraph._src.core import context, explaining
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.pickling import Shared
from pixgraph._src.core.plans import Step

OP_BY_OP = "op by op"
_OPS_SHOWN = 12
_NODES_SHOWN = 3


class Partition(NamedTuple):
    backend: str
    nodes: tuple[str, ...]
    ops: tuple[str, ...]  # One for each node.
    seconds: float


class Explanation(str):
    """A table of how one call ran, with the same as attributes.

    partitions : in the order in which they began. Each has `backend`, `nodes`, `ops` and `seconds`.
    left_out : for the name of each node that ran op by op, why it did.
    compile_seconds : the time that went on compiling, which no partition includes.
    """

    partitions: Sequence[Partition]
    left_out: Mapping[str, str]
    compile_seconds: float

    def __repr__(self) -> str:
        return str(self)


class Explained(Shared):
    """A callable that runs a graph."""

    __call__: Callable[..., Any]

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        """Call it once on these inputs, and return which backend ran which nodes, in how long."""
        if not context.executing_eagerly():
            raise RuntimeError("explain() runs the function, so call it outside graphs and traces.")
        with context.without_tapes():
            return explain(lambda: self(*args, **kwargs))


def explain(call: Callable[[], object]) -> Explanation:
    recorder = _Recorder()
    token = explaining.listener.set(recorder)
    try:
        call()
    finally:
        explaining.listener.reset(token)
    return recorder.explanation()


@dataclass
class _Running:
    partition: tuple[str, Hashable] | None = None
    nodes: Sequence[Operation] = ()
    reason: str = ""
    inner_seconds: float = 0


class _Recorder:
    def __init__(self) -> None:
        self._stack = [_Running()]
        self._nodes: dict[tuple[str, Hashable], dict[Operation, None]] = defaultdict(dict)
        self._seconds: dict[tuple[str, Hashable], float] = defaultdict(float)
        self._reasons: dict[Operation, str] = {}
        self._compile_seconds = 0.0

    @contextlib.contextmanager
    def running(self, step: Step | None) -> Iterator[None]:
        """Time a step or, given None, some compiling. Steps within a step have their own times."""
        self._stack.append(own := _Running())
        start = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - start
            self._stack.pop()
        self._stack[-1].inner_seconds += seconds
        seconds -= own.inner_seconds
        if step is None:
            self._compile_seconds += seconds
            return
        partition = own.partition or (OP_BY_OP, None)
        self._seconds[partition] += seconds
        # A step with no op is the planner's own, and reading a variable computes nothing.
        if own.partition or (step.type != "ReadVariableOp" and (step.op or step.left_out)):
            self._nodes[partition].update(dict.fromkeys(own.nodes or [step.node]))
            if not own.partition:
                self._reasons[step.node] = own.reason or step.left_out or _why_alone(step)

    def claimed(self, backend: str, partition: Hashable, nodes: Sequence[Operation]) -> None:
        self._stack[-1].partition, self._stack[-1].nodes = (backend, partition), nodes

    def declined(self, reason: str) -> None:
        self._stack[-1].reason = reason

    def explanation(self) -> Explanation:
        name_of = _distinct_names(x for nodes in self._nodes.values() for x in nodes)
        partitions = [
            Partition(
                key[0],
                tuple(name_of[x] for x in nodes),
                tuple(x.type for x in nodes),
                self._seconds[key],
            )
            for key, nodes in self._nodes.items()
        ]
        lines = [f"{'backend':10}{'nodes':>6}{'ms':>10}  ops"]
        for backend, nodes, ops, seconds in partitions:
            lines.append(f"{backend:10}{len(nodes):6}{seconds * 1e3:10.2f}  {_tally(ops)}")
        lines += ["", "Left out:"] if self._reasons else []
        for reason in dict.fromkeys(self._reasons.values()):
            alike = [x for x, why in self._reasons.items() if why == reason]
            names = [f"{name_of[x]} ({x.type})" for x in alike]
            lines.append(f"  {_abridged(names, _NODES_SHOWN)}: {reason}")
        explanation = Explanation("\n".join(lines))
        explanation.partitions = partitions
        explanation.left_out = {name_of[node]: why for node, why in self._reasons.items()}
        explanation.compile_seconds = self._compile_seconds
        return explanation


def _distinct_names(nodes: Iterable[Operation]) -> dict[Operation, str]:
    """A model's functions each have their own names, so a second `add` becomes `add#2`."""
    names, counts = {}, Counter[str]()
    for node in dict.fromkeys(nodes):
        counts[node.name] += 1
        names[node] = node.name if counts[node.name] == 1 else f"{node.name}#{counts[node.name]}"
    return names


def _why_alone(step: Step) -> str:
    if step.op and step.op.routes:
        return "it chooses a branch"
    return "no backend takes it here" if step.is_pure else "it has state or an effect"


def _tally(ops: Sequence[str]) -> str:
    counts = Counter(ops).items()
    return _abridged([op if count == 1 else f"{op} x{count}" for op, count in counts], _OPS_SHOWN)


def _abridged(items: Sequence[str], most: int) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
