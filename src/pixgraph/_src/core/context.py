"""The ambient state that decides what an op call does: mode, graph, session and tapes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Graph
    from pixgraph._src.core.registry import Op
    from pixgraph._src.core.tensor import Tensor

T = TypeVar("T")


class Runner(Protocol):
    """What `Tensor.eval` and `Operation.run` need of a session."""

    def run(self, fetches: Any, feed_dict: Any = None) -> Any: ...


class Step(Protocol):
    """One application of an op, with flat inputs and outputs. A graph's nodes are steps."""

    @property
    def type(self) -> str: ...
    @property
    def inputs(self) -> Sequence[Tensor]: ...
    @property
    def outputs(self) -> Sequence[Tensor]: ...
    @property
    def _op(self) -> Op | None: ...
    @property
    def _attrs(self) -> Mapping[str, Any]: ...


@dataclass(slots=True)
class EagerStep:
    type: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    _op: Op | None
    _attrs: Mapping[str, Any]


@dataclass(slots=True)
class _Process:
    eager: bool = True
    v2_behavior: bool = True
    resources: dict[str, Any] = field(default_factory=dict)  # The state of ops that run eagerly.


class _Thread(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        self.sessions: list[Runner] = []
        self.tapes: list[Callable[[Step], None]] = []
        self.in_kernel = False


process = _Process()
thread = _Thread()


@contextlib.contextmanager
def pushed(stack: list[Any], item: object) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


class Reopening(contextlib.ContextDecorator, Generic[T]):
    """A context manager that any number of `with` blocks can use. Each gets one from `make`."""

    def __init__(self, make: Callable[[], contextlib.AbstractContextManager[T]]) -> None:
        self._make = make
        self._open: list[contextlib.AbstractContextManager[T]] = []

    def _recreate_cm(self) -> Any:
        return self._make()  # For each call of a decorated function, which threads may share.

    def __enter__(self) -> T:
        manager = self._make()
        entered = manager.__enter__()
        self._open.append(manager)
        return entered

    def __exit__(self, *error: Any) -> bool | None:
        return self._open.pop().__exit__(*error)


def record(step: Step) -> None:
    for tape in thread.tapes:
        tape(step)


@contextlib.contextmanager
def without_tapes() -> Iterator[None]:
    tapes, thread.tapes = thread.tapes, []
    try:
        yield
    finally:
        thread.tapes = tapes


@contextlib.contextmanager
def in_kernel() -> Iterator[None]:
    """Have ops run at once and off the tapes, whatever is going on around a user's kernel."""
    before = thread.graphs, thread.tapes, thread.in_kernel
    thread.graphs, thread.tapes, thread.in_kernel = [], [], True
    try:
        yield
    finally:
        thread.graphs, thread.tapes, thread.in_kernel = before


def executing_eagerly() -> bool:
    """Tell whether an op on concrete inputs runs at once, rather than adding a node."""
    return (process.eager or thread.in_kernel) and not thread.graphs


def disable_eager_execution() -> None:
    """Make every op add a node to the default graph, in all threads."""
    process.eager = False


def enable_eager_execution() -> None:
    """Undo `disable_eager_execution`."""
    process.eager = True


def disable_v2_behavior() -> None:
    """Behave as TensorFlow 1: ops add nodes, and shapes are made of `Dimension`s."""
    process.eager = process.v2_behavior = False


def enable_v2_behavior() -> None:
    """Undo `disable_v2_behavior`."""
    process.eager = process.v2_behavior = True


def get_default_session() -> Runner | None:
    """Return the innermost session that this thread has entered, if any."""
    return thread.sessions[-1] if thread.sessions else None


def session_or_default(session: Runner | None) -> Runner:
    session = session or get_default_session()
    if session is None:
        raise ValueError("There is no default session. Use `with Session():` or pass `session=`.")
    return session
