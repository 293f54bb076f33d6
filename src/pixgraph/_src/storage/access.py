"""Which files an op may touch. A model is data, and must not reach beyond what it was given."""

from __future__ import annotations

import contextlib
import contextvars
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from pixgraph._src.core.errors import NotFoundError, PermissionDeniedError, UnimplementedError
from pixgraph._src.core.tensor import EagerTensor

T = TypeVar("T")
PathName: TypeAlias = str | bytes | os.PathLike[str]

ADVICE = "If you trust the model, pass allow_file_io=True or --allow-file-io."
_SHARD = rb"(?s)(.*)_temp\w*/part(-\d{5}-of-\d{5})?"
# Where a model's own files may be hidden: among its assets, and in git-annex's and DVC's stores.
_OWN_FOLDERS = ("assets", "assets.extra", ".git/annex/objects", ".dvc/cache")
_HUB_STORE = "blobs"  # The folder into which each file of a Hugging Face snapshot is a link.

# What was fed to the run in progress. A path among it is one that the caller named, unless it is
# also among what pixgraph took from a file and fed.
_feeds: contextvars.ContextVar[Sequence[Any]] = contextvars.ContextVar("feeds", default=())
_from_files: contextvars.ContextVar[Sequence[Any]] = contextvars.ContextVar("data", default=())
_restored: contextvars.ContextVar[bytes | None] = contextvars.ContextVar("restored", default=None)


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
    """A loaded node may read in its model's folder, and read or write a path that was fed."""

    def __init__(self, *, unrestricted: bool = False) -> None:
        self._unrestricted = unrestricted
        self._folders: set[Path] = set()

    def allow_beside(self, graph_file: Path) -> None:
        self._folders.add(Path(os.path.realpath(graph_file.parent)))
        # In a cache or a build's tree each file is a link, and the model is where they all lead.
        target = Path(os.path.realpath(graph_file))
        if target.name == graph_file.name or target.parent.name == _HUB_STORE:
            self._folders.add(target.parent)

    def may_read(self, path: Path) -> bool:
        """Tell whether a model may read a path of its own choice."""
        if self._unrestricted:
            return True
        real = _followed(path)
        # A pipe or a device may never end.
        if real is None or (real.exists() and not (real.is_file() or real.is_dir())):
            return False
        # A graph's file may have been put anywhere, even next to `.ssh`.
        return any(
            all(x[0] != "." for x in route.parts) or any(map(route.is_relative_to, _OWN_FOLDERS))
            for route in (real.relative_to(x) for x in self._folders if real.is_relative_to(x))
        )

    def readable(self, name: bytes) -> Path:
        path = local_path(name)
        if not (self.may_read(path) or _is_named(name)):
            raise _denied("read", name)
        return path

    def checkpoint(self, name: bytes) -> tuple[Path, Callable[[Path], object]]:
        """Return a prefix, and a check for the files that it stands for, which may be elsewhere."""
        if name == _restored.get():
            return local_path(name), _any_file
        prefix = self.readable(name)
        return prefix, _any_file if _is_named(name) else lambda file: self.readable(bytes(file))

    def writable(self, name: bytes, *, or_its_shards: bool = False) -> Path:
        """A saver writes the shards of the prefix that it is given under names made from that."""
        shard = re.fullmatch(_SHARD, name) if or_its_shards else None
        if not (self._unrestricted or _is_named(name) or (shard and _is_named(shard[1]))):
            raise _denied("write", name)
        return local_path(name)

    def asset(self, name: bytes) -> Path:
        """Return a file or a folder that is to be copied or handed out, with all that is in it."""
        top = self.readable(name)
        for path in () if self._unrestricted else top.rglob("*"):
            if not self.may_read(path) or (path.is_symlink() and path.is_dir()):  # Which may loop.
                raise _denied("read", bytes(path))
        return top


UNRESTRICTED = FileAccess(unrestricted=True)


def trusting_arguments(run: Callable[..., T]) -> Callable[..., T]:
    """Return `run`, during which the strings that it is passed count as named by the caller."""

    def trusting(*arrays: Any) -> T:
        with _holding(_feeds, arrays):
            return run(*arrays)

    return trusting


def distrusting(*values: Any) -> contextlib.AbstractContextManager[None]:
    """These arrays or tensors came from a file, so feeding one in the block names no path."""
    return _holding(_from_files, (*_from_files.get(), *values))


@contextlib.contextmanager
def restoring(prefix: bytes) -> Iterator[None]:
    """A prefix that is fed in the block may be read as a checkpoint, and is good for no more."""
    with distrusting(np.array(prefix, object)), _holding(_restored, prefix):
        yield


@contextlib.contextmanager
def _holding(variable: contextvars.ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _is_named(name: bytes) -> bool:
    return name in _strings(_feeds.get()) and name not in _strings(_from_files.get())


def _strings(values: Sequence[Any]) -> Iterator[bytes]:
    arrays = (x._array if isinstance(x, EagerTensor) else x for x in values)
    return (item for x in arrays if isinstance(x, np.ndarray) and x.dtype == "O" for item in x.flat)


def _followed(path: Path) -> Path | None:
    """Return where a path leads, or None if that cannot be told.

    Unless it is strict, realpath takes a link that it cannot look at for a plain folder.
    """
    try:
        return Path(os.path.realpath(path, strict=True))
    except (FileNotFoundError, NotADirectoryError):  # Opening it will fail too, and say so.
        return Path(os.path.realpath(path))
    except (OSError, ValueError):
        return None


def _any_file(file: Path) -> None:
    pass


def _denied(action: str, name: bytes) -> PermissionDeniedError:
    text = os.fsdecode(name)
    message = f"the model tried to {action} {text!r}, a path that you did not give it. {ADVICE}"
    return PermissionDeniedError(None, None, message)
