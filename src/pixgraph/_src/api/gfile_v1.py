"""The functions of `gfile`, under the names that they and their arguments had in TensorFlow 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pixgraph._src.api import gfile
from pixgraph._src.storage.access import PathName


def Exists(filename: PathName) -> bool:
    return gfile.exists(filename)


def IsDirectory(dirname: PathName) -> bool:
    return gfile.isdir(dirname)


def Stat(filename: PathName) -> gfile.FileStatistics:
    return gfile.stat(filename)


def Glob(filename: PathName | Iterable[PathName]) -> list[str]:
    return gfile.glob(filename)


def ListDirectory(dirname: PathName) -> list[str]:
    return gfile.listdir(dirname)


def Walk(top: PathName, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    return gfile.walk(top, in_order)


def MkDir(dirname: PathName) -> None:
    gfile.mkdir(dirname)


def MakeDirs(dirname: PathName) -> None:
    gfile.makedirs(dirname)


def Remove(filename: PathName) -> None:
    gfile.remove(filename)


def DeleteRecursively(dirname: PathName) -> None:
    gfile.rmtree(dirname)


def Copy(oldpath: PathName, newpath: PathName, overwrite: bool = False) -> None:
    gfile.copy(oldpath, newpath, overwrite)


def Rename(oldname: PathName, newname: PathName, overwrite: bool = False) -> None:
    gfile.rename(oldname, newname, overwrite)
