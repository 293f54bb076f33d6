"""Writing a SavedModel's folder, such that it always holds the earlier model or the new one."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pixgraph._src.storage import atomic
from pixgraph._src.storage.failures import os_errors_as_op_errors

GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")
# These describe the graph, and would be wrong beside another.
_PARTS = {*GRAPH_FILES, "variables", "assets", "debug", "fingerprint.pb", "keras_metadata.pb"}


class OccupiedError(FileExistsError, AssertionError):
    """TensorFlow's builder raises the second for a folder that is not empty."""


class ModelFolder:
    """Write in `staged`, then `publish`. If that never happens, what was staged goes with this.

    `remedy` is what the error advises where a model is in the way.
    """

    def __init__(self, path: Path, *, overwrite: bool, remedy: str) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._overwrite = overwrite
        self._remedy = remedy
        if path.exists() and not path.is_dir():
            raise OccupiedError(f"{path} is a file, and a SavedModel is a folder.")
        held = self._entries()
        if held - _PARTS and held.isdisjoint(GRAPH_FILES):
            raise OccupiedError(f"{path} is not empty, and is no SavedModel. Choose a new folder.")
        if held and not overwrite:
            raise OccupiedError(f"{path} is there already. {remedy}")

    @functools.cached_property
    def _staging(self) -> tempfile.TemporaryDirectory[str]:
        # An empty folder may be a mount point, to which nothing can be renamed from outside.
        is_vacant = self._real.is_dir() and self._entries().isdisjoint(GRAPH_FILES)
        return atomic.staging(self._real if is_vacant else self._real.parent)

    @functools.cached_property
    def staged(self) -> Path:
        with os_errors_as_op_errors(self.path):
            (folder := Path(self._staging.name, "model")).mkdir()
        return folder

    def publish(self, graph_file: str, graph: bytes) -> None:
        held = self._entries()
        has_model = not held.isdisjoint(GRAPH_FILES)
        if has_model and not self._overwrite:
            raise OccupiedError(f"{self.path} is there already. {self._remedy}")
        with os_errors_as_op_errors(self.path):
            (self.staged / graph_file).write_bytes(graph)
            if has_model:
                self._keep_other_files()
            atomic.flush(self.staged)
            if has_model:
                atomic.exchange(self.staged, self._real)
            elif self._real.exists():
                self._move_in()
            else:
                self.staged.rename(self._real)
        self._staging.cleanup()

    @contextlib.contextmanager
    def discarding_on_failure(self) -> Iterator[None]:
        """Give the room back at once, which matters most when the disk is full."""
        try:
            yield
        except BaseException:
            vars(self).pop("staged", None)
            if staging := vars(self).pop("_staging", None):
                staging.cleanup()
            raise

    def _entries(self) -> set[str]:
        """What a killed save left does not count."""
        names = [x.name for x in self._real.iterdir()] if self._real.is_dir() else []
        return {x for x in names if not (x.startswith(".") and x.endswith(atomic.SUFFIX))}

    def _keep_other_files(self) -> None:
        for name in self._entries() - _PARTS - {x.name for x in self.staged.iterdir()}:
            source = self._real / name
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, self.staged / name, symlinks=True)
            else:
                shutil.copy2(source, self.staged / name, follow_symlinks=False)
        shutil.copymode(self._real, self.staged)

    def _move_in(self) -> None:
        """It is no model until it has its graph, so that comes last."""
        for source in sorted(self.staged.iterdir(), key=lambda x: x.name in GRAPH_FILES):
            if (target := self._real / source.name).is_dir():
                target.rename(Path(self._staging.name, f"old {source.name}"))
            source.rename(target)
