"""Writing a SavedModel's folder, such that it always holds the earlier model or the new one."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pixgraph._src.storage import atomic
from pixgraph._src.storage.access import FileAccess
from pixgraph._src.storage.failures import os_errors_as_op_errors

GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")
# These describe the graph, and would be wrong beside another.
_PARTS = {*GRAPH_FILES, "variables", "assets", "debug", "fingerprint.pb", "keras_metadata.pb"}
SIDE_FILES = ("assets", "assets.extra", "keras_metadata.pb", "tfhub_module.pb")


class OccupiedError(FileExistsError, AssertionError):
    """TensorFlow's builder raises the second for a folder that is not empty."""


class ModelFolder:
    """Write in `staged`, then `publish`. If that never happens, what was staged goes with this."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._overwrite = overwrite
        self._staging: tempfile.TemporaryDirectory[str] | None = None
        self._is_published = False
        if path.exists() and not path.is_dir():
            raise OccupiedError(f"{path} is a file, and a SavedModel is a folder.")
        if self._entries() and not (self._has_model() or self._was_interrupted()):
            raise OccupiedError(f"{path} is not empty, and is no SavedModel. Choose a new folder.")
        if self._entries():
            self._require_leave_to_replace()

    @property
    def staged(self) -> Path:
        if self._is_published:
            raise ValueError(f"{self.path} is saved already. Use a new Builder to save again.")
        if self._staging is None:
            # An empty folder may be a mount point, to which nothing can be renamed from outside.
            is_vacant = self._real.is_dir() and not self._has_model()
            with os_errors_as_op_errors(self.path):
                self._staging = atomic.staging(self._real if is_vacant else self._real.parent)
                Path(self._staging.name, "model").mkdir()
        return Path(self._staging.name, "model")

    def copy_side_files(self, home: Path, files: FileAccess) -> None:
        """Take along what the SavedModel in `home` keeps beside its graph and its variables."""
        with os_errors_as_op_errors():
            for top in (home / name for name in SIDE_FILES):
                for path in (x for x in (top, *top.rglob("*")) if x.is_file()):
                    if not (target := self.staged / path.relative_to(home)).exists():
                        target.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(files.readable(bytes(path)), target)

    def publish(self, graph_file: str, graph: bytes) -> None:
        staged = self.staged
        if has_model := self._has_model():
            self._require_leave_to_replace()
        with os_errors_as_op_errors(self.path):
            (staged / graph_file).write_bytes(graph)
            if has_model:
                self._keep_other_files()
            atomic.flush(staged)
            if has_model:
                atomic.exchange(staged, self._real)
            elif self._real.exists():
                self._move_in()
            else:
                staged.rename(self._real)
        self._discard()
        self._is_published = True

    @contextlib.contextmanager
    def discarding_on_failure(self) -> Iterator[None]:
        """Give the room back at once, which matters most when the disk is full."""
        try:
            yield
        except BaseException:
            self._discard()
            raise

    def _discard(self) -> None:
        if self._staging:
            self._staging.cleanup()
        self._staging = None

    def _require_leave_to_replace(self) -> None:
        if not self._overwrite:
            raise OccupiedError(
                f"{self.path} is there already. To replace it, pass overwrite=True or --overwrite."
            )
        if Path.cwd().is_relative_to(self._real) and self._has_model():
            raise OccupiedError(f"{self.path} holds the working folder. Replace it from outside.")

    def _names(self) -> set[str]:
        return {x.name for x in self._real.iterdir()} if self._real.is_dir() else set()

    def _entries(self) -> set[str]:
        """A staging folder does not count."""
        return {x for x in self._names() if not (x.startswith(".") and x.endswith(atomic.SUFFIX))}

    def _has_model(self) -> bool:
        return not self._names().isdisjoint(GRAPH_FILES)

    def _was_interrupted(self) -> bool:
        """A save that was killed while it moved in left some parts, and its staging folder."""
        entries = self._entries()
        return entries <= {*_PARTS, *SIDE_FILES} and entries != self._names()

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
                target.rename(self.staged.with_name(f"old {source.name}"))
            source.rename(target)
