"""Files and folders that are whole or absent."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

SUFFIX = ".part"  # Of what is not finished. Its name also starts with a dot.
_HERE, _EXCHANGE = -100, 2  # Linux's AT_FDCWD, and its and macOS's flag for swapping two names.


@contextlib.contextmanager
def replacing(path: Path, *, durably: bool = False) -> Iterator[BinaryIO]:
    """Write to a new file that takes the place of `path` only if the block succeeds.

    With `durably`, the new file is on the disk by then, so that a power cut cannot lose both.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}{SUFFIX}")
    try:
        with temporary.open("xb") as file:
            yield file
            if durably:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(folder: Path, *, below: bool) -> None:
    """Remove what `replacing` left in a folder when its process was killed."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if below:
                    remove_leftovers(Path(entry), below=True)
            elif re.fullmatch(rf"\.[0-9a-f]{{16}}{re.escape(SUFFIX)}", entry.name):
                Path(entry).unlink(missing_ok=True)


def staging(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """Return a hidden folder to write in, from which a rename reaches `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(SUFFIX, ".", folder.absolute(), ignore_cleanup_errors=True)


def flush(staged: Path) -> None:
    """Wait until a folder's files are on the disk. Some systems report a full one only now."""
    for path in (x for x in staged.rglob("*") if x.is_file() and not x.is_symlink()):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def exchange(new: Path, old: Path) -> None:
    """Put the folder `new` in the place of `old`, which ends up in the folder around `new`."""
    system, paths = ctypes.CDLL(None), (os.fsencode(new), os.fsencode(old))
    if hasattr(system, "renameat2"):
        failed = system.renameat2(_HERE, paths[0], _HERE, paths[1], _EXCHANGE)
    else:
        failed = not hasattr(system, "renamex_np") or system.renamex_np(*paths, _EXCHANGE)
    if not failed:
        return
    # Network file systems cannot. A kill between these renames leaves the old one beside its place.
    aside = old.rename(old.with_name(f"{old.name}.{secrets.token_hex(4)}.old"))
    try:
        new.rename(old)
    except BaseException:
        aside.rename(old)
        raise
    aside.rename(new)
