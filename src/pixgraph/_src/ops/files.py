"""Ops that read or write a whole file."""

from __future__ import annotations

import os
from pathlib import Path

from pixgraph._src.core import limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.storage.access import UNRESTRICTED, FileAccess
from pixgraph._src.storage.atomic import replacing
from pixgraph._src.storage.failures import os_errors_as_op_errors


@os_errors_as_op_errors()
def read_whole(path: Path) -> bytes:
    limits.check_bytes(path.stat().st_size, f"the contents of {path}")
    return path.read_bytes()


@op(
    "ReadFile",
    ["filename: string"],
    ["contents: string"],
    shape=lambda filename: filename.with_rank(0),
    touches_files=True,
)
def ReadFile(filename: Array, *, files: FileAccess = UNRESTRICTED) -> bytes:
    """Return a whole file as one string."""
    return read_whole(files.readable(filename.item()))


@op("WriteFile", ["filename: string", "contents: string"], stateful=True, touches_files=True)
def WriteFile(filename: Array, contents: Array, *, files: FileAccess = UNRESTRICTED) -> tuple[()]:
    """Write a string as a file, which is whole or absent. Missing folders are made."""
    with os_errors_as_op_errors():
        path = files.writable(filename.item())
        is_special = path.exists() and not path.is_file()  # A pipe or a device is not replaced.
        with path.open("wb") if is_special else replacing(Path(os.path.realpath(path))) as file:
            file.write(contents.item())
    return ()


@WriteFile.shape
def _(filename: Operand, contents: Operand) -> tuple[()]:
    filename.with_rank(0)
    contents.with_rank(0)
    return ()
