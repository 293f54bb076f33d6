"""A job's inputs, in order and under distinct names. They are on disk, so any number will do."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pixgraph._src.batch import naming
from pixgraph._src.batch.inputs import find

# Paths are stored as bytes, since they need not be valid Unicode.
_SCHEMA = """
    CREATE TABLE found (argument, parts, path, name);
    CREATE TABLE inputs (path, absolute, name, compared, is_repeat, line);
    CREATE INDEX by_name ON inputs (compared);
    CREATE TABLE kept (absolute UNIQUE, line);
    CREATE TABLE numbers (compared PRIMARY KEY, last);
"""


class Input(NamedTuple):
    path: str
    name: str  # No two inputs have the same.


class Manifest:
    def __init__(self) -> None:
        self.count = 0
        self.done = 0
        self.skipped = 0  # Files in the folders that are not hidden, and are not images.
        self._store = sqlite3.connect("")  # A temporary file that not even a kill leaves behind.
        self._store.executescript(_SCHEMA)

    def close(self) -> None:
        self._store.close()

    def fill(self, arguments: Iterable[Path]) -> None:
        """Take the arguments in turn, and the images of each in the order of their names."""
        with _reporting_a_full_disk():
            self._store.executemany("INSERT INTO found VALUES (?, ?, ?, ?)", self._find(arguments))
            ordered = self._store.execute("SELECT path, name FROM found ORDER BY argument, parts")
            for path, name in ordered:
                self._add(path, naming.shortened(os.fsdecode(name)))
            self._number_repeats()
            self._store.execute("CREATE INDEX by_path ON inputs (absolute)")

    def __iter__(self) -> Iterator[tuple[Input, bytes | None]]:
        """Yield each input, with its line if it is done."""
        query = "SELECT path, name, line FROM inputs ORDER BY rowid"
        for path, name, line in self._store.execute(query):
            yield Input(os.fsdecode(path), os.fsdecode(name)), line

    def to_do(self) -> Iterator[Input]:
        return (item for item, line in self if line is None)

    def names_of(self, path: str | Path) -> list[tuple[str, bool]]:
        """Return the name of each input at this path, and whether it is done."""
        query = "SELECT name, line IS NOT NULL FROM inputs WHERE absolute = ?"
        rows = self._store.execute(query, [_absolute(path)])
        return [(os.fsdecode(name), is_done) for name, is_done in rows]

    def has_name(self, name: str) -> bool:
        query = "SELECT 1 FROM inputs WHERE compared = ?"
        return bool(self._store.execute(query, [_compared(name)]).fetchone())

    def mark_done(self, name: str, line: bytes) -> None:
        with _reporting_a_full_disk():
            query = "UPDATE inputs SET line = ? WHERE compared = ?"
            self._store.execute(query, [line, _compared(name)])
        self.done += 1

    def keep(self, path: str, line: bytes) -> None:
        """Hold on to the line of what was an input of an earlier job, and is none of this one."""
        with _reporting_a_full_disk():
            self._store.execute("INSERT OR IGNORE INTO kept VALUES (?, ?)", [_absolute(path), line])

    def kept(self) -> Iterator[bytes]:
        return (line for (line,) in self._store.execute("SELECT line FROM kept ORDER BY rowid"))

    def _find(self, arguments: Iterable[Path]) -> Iterator[tuple[int, bytes, bytes, bytes]]:
        for position, argument in enumerate(arguments):
            for path, name, is_image in find(argument):
                self.skipped += not is_image
                if is_image:
                    parts = name.replace("/", "\0").encode(errors="surrogatepass")
                    yield position, parts, os.fsencode(path), os.fsencode(name)

    def _add(self, path: bytes, name: str) -> None:
        row = path, _absolute(path), os.fsencode(name), _compared(name), self.has_name(name)
        self._store.execute("INSERT INTO inputs VALUES (?, ?, ?, ?, ?, NULL)", row)
        self.count += 1

    def _number_repeats(self) -> None:
        """Do as `naming.distinct` does."""
        run = self._store.execute
        for row, name, compared in run("SELECT rowid, name, compared FROM inputs WHERE is_repeat"):
            row_of_last = run("SELECT last FROM numbers WHERE compared = ?", [compared]).fetchone()
            last = row_of_last[0] if row_of_last else 1
            name, last = naming.numbered(os.fsdecode(name), last, self.has_name)
            run("REPLACE INTO numbers VALUES (?, ?)", [compared, last])
            new = os.fsencode(name), _compared(name), row
            run("UPDATE inputs SET name = ?, compared = ? WHERE rowid = ?", new)


def _compared(name: str) -> bytes:
    return naming.as_compared(name).encode(errors="surrogatepass")


def _absolute(path: str | bytes | Path) -> bytes:
    return os.fsencode(os.path.abspath(path))  # noqa: PTH100  resolve() would ask the disk.


@contextlib.contextmanager
def _reporting_a_full_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot list the inputs in a temporary file: {error}. Set TMPDIR.") from None
