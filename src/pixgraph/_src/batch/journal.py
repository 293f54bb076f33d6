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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from pixgraph._src.storage.atomic import replacing

INDEX, UNFINISHED_INDEX, PREVIEW = "results.jsonl", "results.jsonl.part", "preview.png"
_DESCRIPTION = ".pixgraph-job.json"
_CARRIED = ".pixgraph-done.jsonl"  # The lines that a resumed job took over, until it ends.
PERMIT = ".pixgraph-permit-"  # How a file's name starts that lets the workers of one job write.
_INDEXES = (UNFINISHED_INDEX, _CARRIED, INDEX)
_VERSION = 1

Line: TypeAlias = dict[str, Any]


class Description(NamedTuple):
    job: Mapping[str, Any]  # The identity of its recipe.
    folders: Sequence[str]  # Those that its outputs may have.
    here: str  # Where the relative paths in its lines start, seen from the result folder.
    has_preview: bool


def encode(line: Line) -> bytes:
    return json.dumps(line, allow_nan=False).encode() + b"\n"


def _decode(text: bytes) -> Any:
    """Return None for what `encode` cannot have written, such as a line that was cut short."""
    try:
        value = json.loads(text)
        encode(value)
    except (ValueError, RecursionError):
        return None
    return value


def files_of(stored: Any) -> Iterator[str]:
    """Yield the files that an output refers to, from what stands for it in its line."""
    if isinstance(stored, dict) and "file" in stored:
        yield str(stored["file"])
    elif isinstance(stored, dict) or (isinstance(stored, list) and stored and _nests(stored[0])):
        for part in stored.values() if isinstance(stored, dict) else stored:
            yield from files_of(part)


def _nests(stored: Any) -> bool:
    return isinstance(stored, dict | list)


class Journal:
    def __init__(self, root: Path) -> None:
        self._root = root

    def indexes(self) -> list[Path]:
        return [path for name in _INDEXES if (path := self._root / name).is_file()]

    def description(self) -> Description | None:
        path = self._root / _DESCRIPTION
        with contextlib.suppress(OSError):
            match path.is_file() and _decode(path.read_bytes()):
                case {
                    "job": dict(job),
                    "folders": list(folders),
                    "here": str(here),
                    "has_preview": bool(shown),
                }:
                    return Description(job, list(map(str, folders)), here, shown)
        return None

    def has_preview(self) -> bool:
        """Tell whether the folder's preview, if it has one, is a job's and not the user's."""
        return bool((description := self.description()) and description.has_preview)

    def lines(self) -> Iterator[Line]:
        """Yield those that are whole. After a kill, an input may have several."""
        for path in self.indexes():
            with path.open("rb") as file:
                for line in map(_decode, file):
                    match line:
                        case {"input": str()} if isinstance(line.get("outputs", {}), dict):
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
            for permit in self._root.glob(f"{PERMIT}*"):  # Workers outlive a job that is killed.
                permit.unlink(missing_ok=True)
            yield
        finally:
            os.close(folder)

    @contextlib.contextmanager
    def writing(
        self, description: Description, carried: Iterable[bytes] | None
    ) -> Iterator[BinaryIO]:
        """Yield the new index. Of the earlier lines, only the `carried` ones survive a kill."""
        if carried is None:
            (self._root / _CARRIED).unlink(missing_ok=True)
        else:
            with replacing(self._root / _CARRIED, durably=True) as file:
                file.writelines(carried)
        for name in (INDEX, UNFINISHED_INDEX):
            (self._root / name).unlink(missing_ok=True)
        with replacing(self._root / _DESCRIPTION, durably=True) as file:
            file.write(encode({"version": _VERSION} | description._asdict()))
        with (self._root / UNFINISHED_INDEX).open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        (self._root / UNFINISHED_INDEX).replace(self._root / INDEX)
        (self._root / _CARRIED).unlink(missing_ok=True)


def names_of_results(folder: Path) -> set[str]:
    """Return the names of what jobs have written in a folder."""
    journal = Journal(folder)
    names = {PREVIEW} if journal.has_preview() else set()
    if not (folder / INDEX).is_file() and (unfinished := journal.description()):
        names.update(unfinished.folders)  # It may have files that no line mentions yet.
    for index in journal.indexes():
        with index.open(errors="replace") as lines:
            mentions = {name for line in lines for name in re.findall(r'{"file": ("[^"/]+)/', line)}
        with contextlib.suppress(ValueError):  # Another program may use the same file name.
            names.update([index.name], (json.loads(f'{name}"') for name in mentions))
    return names
