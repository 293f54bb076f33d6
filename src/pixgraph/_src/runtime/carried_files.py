"""A model's assets, which go into its pickle since the other machine may lack its folder."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.errors import PermissionDeniedError
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.pickling import Shared, lasting
from pixgraph._src.storage.access import FileAccess, local_path
from pixgraph._src.storage.failures import os_errors_as_op_errors

_unpacking = new_lock()


class CarriedFiles(FileAccess, Shared):
    """In a copy, the paths in graphs and variables stay as they were, and lead to its own files.

    Those stay in memory until one is needed, and are then in a folder that goes with the copy.
    """

    _mirror: Path | None = None

    def __init__(self, *, unrestricted: bool = False) -> None:
        super().__init__(unrestricted=unrestricted)
        self._tops: set[Path] = set()  # Files and folders.
        self._contents: dict[Path, bytes] | None = None  # Set in a copy.

    def carry(self, paths: Iterable[Path]) -> None:
        self._tops.update(filter(self.may_read, map(_normal, paths)))

    def may_read(self, path: Path) -> bool:
        is_mirrored = self._mirror and _normal(path).is_relative_to(self._mirror)
        return bool(is_mirrored) or super().may_read(path)

    def readable(self, name: bytes) -> Path:
        path = local_path(name)
        return self.located(path) if self._has_own(path) else super().readable(name)

    def located(self, path: Path) -> Path:
        """Return where the assets are that were at or below `path` when the model was loaded."""
        if self._contents is None:
            return path
        with _unpacking, os_errors_as_op_errors():
            self._mirror = self._mirror or self._unpacked(self._contents)
        return _below(self._mirror, _normal(path))

    def located_asset(self, preset: Array) -> Array:
        """The same for an asset's tensor, whose path is about to leave the model's hands."""
        if preset.dtype != object:
            return preset
        return np.array(os.fsencode(self.asset(preset.item())), object)

    def _has_own(self, path: Path) -> bool:
        return self._contents is not None and any(map(_normal(path).is_relative_to, self._tops))

    def _unpacked(self, contents: dict[Path, bytes]) -> Path:
        mirror = Path(tempfile.mkdtemp(prefix="pixgraph-"))
        weakref.finalize(self, _remove, mirror, os.getpid())
        for path, content in contents.items():
            (target := _below(mirror, path)).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        return mirror

    def _read_all(self) -> dict[Path, bytes]:
        """Leave out what the model has no right to read, such as the target of a link."""
        contents = {}
        for path in sorted({x for top in self._tops for x in (top, *top.rglob("*"))}):
            with contextlib.suppress(PermissionDeniedError), os_errors_as_op_errors():
                if self.may_read(path) and path.is_file():
                    contents[path] = path.read_bytes()
        return contents

    def __getstate__(self) -> dict[str, Any]:
        contents = self._read_all() if self._contents is None else self._contents
        return lasting(self, "_mirror") | {"_contents": contents}


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # Links may not be there to resolve.


def _below(folder: Path, path: Path) -> Path:
    return folder / path.relative_to(path.anchor)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child only borrows it.
        shutil.rmtree(folder, ignore_errors=True)
