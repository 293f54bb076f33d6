"""What a result folder says of its job, in files that a kill at any moment leaves true.

A line is added only once its files are whole, and a job's description is written only while the
folder has no lines of another job.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from pixgraph._src.storage.atomic import replacing

INDEX, UNFINISHED_INDEX, PREVIEW = "results.jsonl", "results.jsonl.part", "preview.png"
_DESCRIPTION = ".pixgraph-job.json"
_CARRIED = ".pixgraph-done.jsonl"  # The lines that a resumed job took over, until it ends.
_INDEXES = (UNFINISHED_INDEX, _CARRIED, INDEX)
_VERSION = 1

Line: TypeAlias = dict[str, Any]


def encode(line: Line) -> bytes:
    return json.dumps(line, allow_nan=False).encode() + b"\n"


class Journal:
    def __init__(self, root: Path) -> None:
        self._root = root

    def indexes(self) -> list[Path]:
        return [path for name in _INDEXES if (path := self._root / name).is_file()]

    def description(self) -> dict[str, Any]:
        """Return what the job that wrote the folder said of itself, or nothing."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads((self._root / _DESCRIPTION).read_bytes())
            return dict(stored["job"]) | {"has_preview": stored["has_preview"]}
        return {}

    def lines(self) -> Iterator[Line]:
        """Yield those that are whole. After a kill, an input may have several."""
        for path in self.indexes():
            with path.open("rb") as file:
                for text in file:
                    with contextlib.suppress(ValueError):
                        if isinstance(line := json.loads(text), dict) and "input" in line:
                            yield line

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keep other jobs out of the folder, where its file system has locks."""
        self._root.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if isinstance(error, BlockingIOError):
                    raise BlockingIOError(f"Another job is writing in {self._root}.") from None
            yield
        finally:
            os.close(folder)

    @contextlib.contextmanager
    def writing(
        self, job: Mapping[str, Any], carried: Iterable[bytes] | None, *, preview: bool
    ) -> Iterator[BinaryIO]:
        """Yield the new index. Of the earlier lines, only the `carried` ones survive a kill."""
        if carried is None:
            (self._root / _CARRIED).unlink(missing_ok=True)
        else:
            with replacing(self._root / _CARRIED, durably=True) as file:
                file.writelines(carried)
        had_preview = self.description().get("has_preview", False)
        outdated = [PREVIEW] if had_preview and carried is None else []
        for name in (INDEX, UNFINISHED_INDEX, *outdated):
            (self._root / name).unlink(missing_ok=True)
        has_preview = preview or (had_preview and not outdated)
        with replacing(self._root / _DESCRIPTION, durably=True) as file:
            file.write(encode({"version": _VERSION, "job": job, "has_preview": has_preview}))
        with (self._root / UNFINISHED_INDEX).open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        (self._root / UNFINISHED_INDEX).replace(self._root / INDEX)
        (self._root / _CARRIED).unlink(missing_ok=True)


def names_of_results(folder: Path) -> set[str]:
    """Return the names of what jobs have written in a folder."""
    journal = Journal(folder)
    job = journal.description()
    names = {*job.get("folders", ()), *([PREVIEW] if job.get("has_preview") else [])}
    for index in journal.indexes():
        with index.open(errors="replace") as lines:
            mentions = {name for line in lines for name in re.findall(r'{"file": ("[^"/]+)/', line)}
        with contextlib.suppress(ValueError):  # Another program may use the same file name.
            names.update([index.name], (json.loads(f'{name}"') for name in mentions))
    return names
