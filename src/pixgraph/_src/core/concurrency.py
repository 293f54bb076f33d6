"""Locks and lazy attributes that hold up among threads, and after a fork."""

from __future__ import annotations

import functools
import os
import threading
import weakref
from typing import Any, Self, TypeVar, overload

T = TypeVar("T")

_locks: weakref.WeakSet[Any] = weakref.WeakSet()


def new_lock() -> threading.RLock:
    """Return a re-entrant lock that is free in a forked child, if another thread held it.

    That thread stops wherever it was, so what the lock guards must be whole at every step.
    """
    lock = threading.RLock()
    _locks.add(lock)
    return lock


def _free_locks_of_lost_threads() -> None:
    for lock in _locks:
        if lock.acquire(blocking=False):  # Free, or held by the thread that forked.
            lock.release()
        else:
            lock._at_fork_reinit()  # As `logging` does.


os.register_at_fork(after_in_child=_free_locks_of_lost_threads)


class cached_property(functools.cached_property[T]):
    """Threads that race may each compute the value, and all get the first one's.

    With Python's own, each keeps its own value. In 3.11 it has a lock instead, which all instances
    share and a fork can leave held.
    """

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> T: ...
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(str(self.attrname), self.func(instance))
