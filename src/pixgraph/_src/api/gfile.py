"""TensorFlow's functions for files, on local paths. They raise its errors, and not OSError."""

from __future__ import annotations

import errno
import glob as _glob
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from pixgraph._src.core import errors
from pixgraph._src.storage.access import PathName, local_path
from pixgraph._src.storage.failures import os_errors_as_op_errors


class GFile:
    """A file that opens on first use. It reads bytes if `mode` has "b", and otherwise UTF-8 text.

    Sizes and positions count bytes. As in TensorFlow, a line comes without carriage returns.
    """

    def __init__(self, name: PathName, mode: str = "r") -> None:
        self._reader: IO[bytes] | None = None
        self._writer: IO[bytes] | None = None
        self.name, self.mode, self.closed = name, mode, False
        if mode.replace("b", "") not in ("r", "w", "a", "r+", "w+", "a+"):
            message = f"mode must be r, w, a, r+, w+ or a+, with or without b, got {mode!r}."
            raise errors.InvalidArgumentError(None, None, message)

    def _open(self, needs: str, mode: str, action: str) -> IO[bytes]:
        if not set(needs) & set(self.mode):
            raise errors.PermissionDeniedError(
                None, None, f"{self.name!r} is not open to {action}."
            )
        return local_path(self.name).open(mode)

    def _for_reading(self) -> IO[bytes]:
        self._reader = self._reader or self._open("r+", "rb", "read")
        return self._reader

    def _for_writing(self) -> IO[bytes]:
        mode = "ab" if "a" in self.mode else "wb"
        self._writer = self._writer or self._open("wa+", mode, "write")
        return self._writer

    def _decoded(self, data: bytes) -> Any:
        return data if "b" in self.mode else data.decode()

    @os_errors_as_op_errors()
    def read(self, n: int = -1) -> Any:
        return self._decoded(self._for_reading().read(n))

    @os_errors_as_op_errors()
    def readline(self) -> Any:
        return self._decoded(self._for_reading().readline().replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        return list(self)

    @os_errors_as_op_errors()
    def write(self, file_content: str | bytes) -> None:
        data = file_content.encode() if isinstance(file_content, str) else file_content
        self._for_writing().write(data)

    @os_errors_as_op_errors()
    def seek(self, offset: int, whence: int = 0) -> None:
        self._for_reading().seek(offset, whence)

    @os_errors_as_op_errors()
    def tell(self) -> int:
        return (self._for_reading() if set("r+") & set(self.mode) else self._for_writing()).tell()

    def seekable(self) -> bool:
        return True

    def size(self) -> int:
        return stat(self.name).length

    @os_errors_as_op_errors()
    def flush(self) -> None:
        if self._writer:
            self._writer.flush()

    @os_errors_as_op_errors()
    def close(self) -> None:
        if not self.closed and set("wa") & set(self.mode):
            self._for_writing()  # Which makes the file, even if nothing was written.
        self.closed = True
        self._release()

    def _release(self) -> None:
        for file in filter(None, (self._reader, self._writer)):
            file.close()
        self._reader = self._writer = None

    __del__ = _release  # Scripts say `GFile(path).read()`, and never close it.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


@os_errors_as_op_errors()
def exists(path: PathName) -> bool:
    """Tell whether there is a file or a folder at `path`."""
    return bool(path) and local_path(path).exists()


@os_errors_as_op_errors()
def isdir(path: PathName) -> bool:
    """Tell whether there is a folder at `path`."""
    return bool(path) and local_path(path).is_dir()


@os_errors_as_op_errors()
def stat(path: PathName) -> FileStatistics:
    """Return a file's `length` in bytes, its `mtime_nsec` and whether it `is_directory`."""
    status = local_path(path).stat()
    return FileStatistics(status.st_size, status.st_mtime_ns, isdir(path))


def glob(pattern: PathName | Iterable[PathName]) -> list[str]:
    """Return the paths that match each pattern, in order of name. A * matches a leading dot too."""
    if not isinstance(pattern, str | bytes | os.PathLike):
        return [path for one in pattern for path in glob(one)]
    here = "./" if os.fsdecode(pattern).startswith("./") else ""  # Which pathlib drops.
    return sorted(_glob.glob(f"{here}{local_path(pattern)}", include_hidden=True))  # noqa: PTH207


@os_errors_as_op_errors()
def listdir(path: PathName) -> list[str]:
    """Return the names in a folder, in order."""
    if not isdir(path):
        raise errors.NotFoundError(None, None, f"there is no folder {os.fsdecode(path)!r}.")
    return sorted(child.name for child in local_path(path).iterdir())


def walk(
    top: PathName, topdown: bool = True, onerror: Callable[[errors.OpError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield each folder below `top`, with the names of its folders and of its files."""
    try:
        names = listdir(top)
    except errors.NotFoundError as error:
        if onerror:
            onerror(error)
        return
    is_folder = {name: isdir(join(top, name)) for name in names}
    folders, files = ([x for x in names if is_folder[x] is kind] for kind in (True, False))
    if topdown:
        yield os.fsdecode(top), folders, files
    for folder in folders:
        yield from walk(join(top, folder), topdown, onerror)
    if not topdown:
        yield os.fsdecode(top), folders, files


def join(path: PathName, *paths: PathName) -> str:
    """Join the parts of a path."""
    return os.path.join(os.fsdecode(path), *map(os.fsdecode, paths))  # noqa: PTH118


@os_errors_as_op_errors()
def mkdir(path: PathName) -> None:
    """Make a folder, unless it is there."""
    local_path(path).mkdir(exist_ok=True)


@os_errors_as_op_errors()
def makedirs(path: PathName) -> None:
    """Make a folder and those above it, unless they are there."""
    local_path(path or ".").mkdir(parents=True, exist_ok=True)


@os_errors_as_op_errors()
def remove(path: PathName) -> None:
    """Delete a file."""
    local_path(path).unlink()


@os_errors_as_op_errors()
def rmtree(path: PathName) -> None:
    """Delete a folder with all that is in it, or a file. Of a link, only the link goes."""
    if isdir(path) and not local_path(path).is_symlink():
        shutil.rmtree(local_path(path))
    else:
        remove(path)


@os_errors_as_op_errors()
def copy(src: PathName, dst: PathName, overwrite: bool = False) -> None:
    """Copy a file. Only with `overwrite` may it replace another."""
    shutil.copyfile(local_path(src), _target(dst, overwrite))


@os_errors_as_op_errors()
def rename(src: PathName, dst: PathName, overwrite: bool = False) -> None:
    """Move a file or a folder. Only with `overwrite` may it replace another."""
    local_path(src).replace(_target(dst, overwrite))


def _target(path: PathName, overwrite: bool) -> Path:
    if not overwrite and exists(path):
        raise FileExistsError(errno.EEXIST, "It exists, and overwrite is False", path)
    return local_path(path)
