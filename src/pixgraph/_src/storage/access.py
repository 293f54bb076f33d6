"""Which files an op may touch. A model is data, and must not reach beyond what it was given."""

from __future__ import annotations

import contextvars
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pixgraph._src.core.errors import PermissionDeniedError

T = TypeVar("T")

# What the caller fed to the run in progress. A path among it is one that the caller named.
_feeds: contextvars.ContextVar[Sequence[Any]] = contextvars.ContextVar("feeds", default=())


class FileAccess:
    """A loaded node may read below `folders`, and read or write a path that the caller fed."""

    def __init__(self, *, unrestricted: bool = False) -> None:
        self._unrestricted = unrestricted
        self._folders: set[str] = set()

    def allow_reading(self, folder: Path) -> None:
        self._folders.add(os.path.realpath(folder))

    def readable(self, name: bytes) -> Path:
        path = Path(os.fsdecode(name))
        real = Path(os.path.realpath(path))
        if not any(map(real.is_relative_to, self._folders)):
            self._require_named(name, "read")
        return path

    def writable(self, name: bytes) -> Path:
        self._require_named(name, "write")
        return Path(os.fsdecode(name))

    def _require_named(self, name: bytes, action: str) -> None:
        if not self._unrestricted and name not in _fed_strings():
            message = (
                f"the model tried to {action} {os.fsdecode(name)!r}, a path that you did not give "
                "it. If you trust the model, pass allow_file_io=True or --allow-file-io."
            )
            raise PermissionDeniedError(None, None, message)


UNRESTRICTED = FileAccess(unrestricted=True)


def trusting_arguments(run: Callable[..., T]) -> Callable[..., T]:
    """Return `run`, during which the strings that it is passed count as named by the caller."""

    def trusting(*arrays: Any) -> T:
        token = _feeds.set(arrays)
        try:
            return run(*arrays)
        finally:
            _feeds.reset(token)

    return trusting


def _fed_strings() -> Iterator[bytes]:
    return (item for array in _feeds.get() if array.dtype == object for item in array.flat)
