"""How a running step tells `explain` who ran it. At other times these calls do nothing."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Hashable, Sequence
from typing import Protocol

from pixgraph._src.core.graph import Operation
from pixgraph._src.core.plans import Step


class Listener(Protocol):
    def running(self, step: Step | None) -> contextlib.AbstractContextManager[None]: ...
    def claimed(self, backend: str, partition: Hashable, nodes: Sequence[Operation]) -> None: ...
    def declined(self, reason: str) -> None: ...


listener: contextvars.ContextVar[Listener | None] = contextvars.ContextVar("listener", default=None)


def claimed(backend: str, partition: Hashable, nodes: Sequence[Operation] = ()) -> None:
    """Count the running step towards a partition. `nodes` are those it stands for, if several."""
    if present := listener.get():
        present.claimed(backend, partition, nodes)


def compiling() -> contextlib.AbstractContextManager[None]:
    """Keep the time that this block takes out of the running step's."""
    present = listener.get()
    return present.running(None) if present else contextlib.nullcontext()


def resuming(step: Step) -> contextlib.AbstractContextManager[None]:
    """Count this block towards an earlier step, which had put its work off."""
    present = listener.get()
    return present.running(step) if present else contextlib.nullcontext()


def declined(reason: str) -> None:
    """Say why the running step fell back on its own kernel."""
    if present := listener.get():
        present.declined(reason)
