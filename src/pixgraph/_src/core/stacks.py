"""Recursion that is as deep as a model asks, whatever Python's own limit is.

Raising that limit would affect the whole process, and let the C stack overflow. Instead, work that
has used a part of its stack goes on with a new thread's, while the old thread waits.
"""

from __future__ import annotations

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from pixgraph._src.core import deadlines
from pixgraph._src.core.errors import OpError, ResourceExhaustedError

T = TypeVar("T")

# The rest of Python's usual 1,000 are for what happens between two levels, such as compiling.
_MOST_FRAMES = 200


def descend(function: Callable[..., T], *arguments: Any) -> T:
    """Call the next level of a recursion. It keeps the context variables, but no lock."""
    return (function if _has_room() else _on_new_stack(function))(*arguments)


def _has_room() -> bool:
    try:
        sys._getframe(_MOST_FRAMES)
    except ValueError:
        return True
    return False


def _on_new_stack(function: Callable[..., T]) -> Callable[..., T]:
    from concurrent.futures import ThreadPoolExecutor  # Slow to import, and seldom needed.

    def run(*arguments: Any) -> T:
        context = contextvars.copy_context()
        waited_for = deadlines.Deadline(outer=deadlines.current.get())
        if threading.current_thread() is threading.main_thread():  # Which alone gets Ctrl-C.
            context.run(deadlines.current.set, waited_for)
        with ThreadPoolExecutor(1) as pool:
            try:
                result = pool.submit(context.run, function, *arguments)
            except RuntimeError as error:
                message = f"it nests too deeply for this machine: {error}."
                raise ResourceExhaustedError(None, None, message) from None
            try:
                return result.result()
            except OpError as error:
                raise error.with_traceback(None) from error.__cause__  # Thousands of equal lines.
            finally:
                waited_for.cancel()

    return run
