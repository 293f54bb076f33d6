"""The functions of `gfile`, under the names that they and their arguments had in TensorFlow 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pixgraph._src.api import gfile
from pixgraph._src.storage.access import PathName


def Exists(filename: PathName) -> bool:
    """As `pg.io.gfile.exists`."""
    return gfile.exists(filename)


def IsDirectory(dirname: PathName) -> bool:
    """As `pg.io.gfile.isdir`."""
    return gfile.isdir(dirname)


def Stat(filename: PathName) -> gfile.FileStatistics:
    """As `pg.io.gfile.stat`."""
    return gfile.stat(filename)


def Glob(filename: PathName | Iterable[PathName]) -> list[str]:
    """As `pg.io.gfile.glob`."""
    return gfile.glob(filename)


def ListDirectory(dirname: PathName) -> list[str]:
    """As `pg.io.gfile.listdir`."""
    return gfile.listdir(dirname)


def Walk(top: PathName, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `pg.io.gfile.walk`."""
    return gfile.walk(top, in_order)


def MkDir(dirname: PathName) -> None:
    """As `pg.io.gfile.mkdir`."""
    gfile.mkdir(dirname)


def MakeDirs(dirname: PathName) -> None:
    """As `pg.io.gfile.makedirs`."""
    gfile.makedirs(dirname)


def Remove(filename: PathName) -> None:
    """As `pg.io.gfile.remove`."""
    gfile.remove(filename)


def DeleteRecursively(dirname: PathName) -> None:
    """As `pg.io.gfile.rmtree`."""
    gfile.rmtree(dirname)


def Copy(oldpath: PathName, newpath: PathName, overwrite: bool = False) -> None:
    """As `pg.io.gfile.copy`."""
    gfile.copy(oldpath, newpath, overwrite)


def Rename(oldname: PathName, newname: PathName, overwrite: bool = False) -> None:
    """As `pg.io.gfile.rename`."""
    gfile.rename(oldname, newname, overwrite)
