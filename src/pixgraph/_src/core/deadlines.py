"""Stopping work that has run out of time, or that nobody waits for any more.

Nothing is interrupted from outside. The executor checks between steps, and a kernel that can run
for long checks as it goes.
"""

from __future__ import annotations

import contextlib
import contextvars
import math
import time
from collections.abc import Iterator

from pixgraph._src.core.errors import CancelledError, DeadlineExceededError


class Deadline:
    """The end of the time for some work. Work that is part of other work has both their ends."""

    def __init__(
        self, seconds: float | None = None, outer: Deadline | None = None, subject: str = ""
    ) -> None:
        self.subject = subject  # What is worked on, for a watchdog to name.
        self.seconds = math.inf if seconds is None else seconds
        if not self.seconds > 0:
            raise ValueError(f"A timeout must be more than 0 seconds, got {seconds}.")
        self.end = time.monotonic() + self.seconds
        self._outer = outer
        self._is_cancelled = False

    def cancel(self) -> None:
        """Stop the work at its next check. Any thread may call this."""
        self._is_cancelled = True

    def has_passed(self) -> bool:
        return time.monotonic() > self.end

    def check(self) -> None:
        if self._is_cancelled:
            raise CancelledError(None, None, "the work was cancelled.")
        if self.has_passed():
            raise DeadlineExceededError(None, None, f"timed out after {self.seconds:g} s.")
        if self._outer:
            self._outer.check()


current: contextvars.ContextVar[Deadline | None] = contextvars.ContextVar("deadline", default=None)
in_force: set[Deadline] = set()  # On all threads, so that a watchdog can see who overruns.


def check() -> None:
    if deadline := current.get():
        deadline.check()


@contextlib.contextmanager
def under(deadline: Deadline) -> Iterator[None]:
    token = current.set(deadline)
    try:
        in_force.add(deadline)
        yield
    finally:
        in_force.discard(deadline)
        current.reset(token)


@contextlib.contextmanager
def timeout(seconds: float | None) -> Iterator[None]:
    """Bound the time that models take in a `with` block, on this thread. None sets no bound.

    Once `seconds` have passed, a model that runs raises a `DeadlineExceededError`. A call into
    NumPy, ONNX Runtime or XLA that has begun ends first.

    >>> @pg.function
    ... def endless():
    ...     return pg.while_loop(lambda x: x < 1, lambda x: x * 2, [0.0])
    >>> with pg.config.timeout(0.01):
    ...     endless()  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    pixgraph._src.core.errors.DeadlineExceededError: ...timed out after 0.01 s.
    """
    with under(Deadline(seconds, current.get())):
        yield
