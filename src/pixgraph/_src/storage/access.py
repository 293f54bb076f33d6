"""Which files an op may touch. A model is data, and must not reach beyond what it was given."""

from __future__ import annotations

import contextvars
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pixgraph._src.core.errors import NotFoundError, PermissionDeniedError, UnimplementedError

T = TypeVar("T")
PathName: TypeAlias = str | bytes | os.PathLike[str]

_SHARD = rb"(?s)(.*)_temp\w*/part(-\d{5}-of-\d{5})?"

# What the caller fed to the run in progress. A path among it is one that the caller named.
_feeds: contextvars.ContextVar[Sequence[Any]] = contextvars.ContextVar("feeds", default=())


def local_path(name: PathName) -> Path:
    """Return the path for a name, which must not be one of TensorFlow's remote ones."""
    text = os.fsdecode(name).removeprefix("file://")
    if not text:  # pathlib would take it for the working folder.
        raise NotFoundError(None, None, "the path is empty.")
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text):
        message = f"{text!r} is remote, and pixgraph has only local files. Use a local copy."
        raise UnimplementedError(None, None, message)
    return Path(text)


class FileAccess:
    """A loaded node may read below `folders`, and read or write a path that the caller fed."""

    def __init__(self, *, unrestricted: bool = False) -> None:
        self._unrestricted = unrestricted
        self._folders: set[str] = set()

    def allow_reading(self, folder: Path) -> None:
        self._folders.add(os.path.realpath(folder))

    def readable(self, name: bytes) -> Path:
        path = local_path(name)
        real = Path(os.path.realpath(path))
        if not any(map(real.is_relative_to, self._folders)):
            self._require_named(name, "read")
        return path

    def writable(self, name: bytes, *, or_its_shards: bool = False) -> Path:
        """A saver writes the shards of the prefix that it is given under names made from that."""
        shard = re.fullmatch(_SHARD, name) if or_its_shards else None
        if not (shard and shard[1] in _fed_strings()):
            self._require_named(name, "write")
        return local_path(name)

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
