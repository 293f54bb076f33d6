"""From the files, folders, patterns and lists that a caller names to the images among them.

Nothing here holds more than one file at a time, so they come in no order.
"""

from __future__ import annotations

import fnmatch
import os
import re
import stat
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pixgraph._src.batch.journal import names_of_results
from pixgraph._src.storage.images import is_image
from pixgraph._src.storage.text_files import NOT_UTF8, located

# A file with one of these endings is meant as an image. If it cannot be read, that is an error.
_IMAGE_SUFFIXES = frozenset(
    ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .jxl .png .tif .tiff .webp".split()  # noqa: SIM905
)
WILDCARD = re.compile(r"[*?[]")
_UNDECODED = re.compile("[\udc80-\udcff]")  # A file's name need not be UTF-8, so these are kept.

# What is left of a pattern to match, part by part. An empty one has matched, and takes all below.
_Pattern: TypeAlias = tuple[str, ...]


class Found(NamedTuple):
    path: Path
    name: str  # Its path below the folder that was named.
    is_image: bool


def find(argument: Path) -> Iterator[Found]:
    """Take a file as it is, and the files at any depth below a folder or that match a pattern.

    Hidden files are left out, and so is what an earlier job wrote.
    """
    folder, pattern = _split(argument)
    is_folder, matched = folder.is_dir(), False
    for path, name in _walk(folder, "", {pattern}, frozenset()) if is_folder else ():
        matched = True
        yield Found(path, name, _is_meant_as_image(path))
    if not (matched or (is_folder and not pattern)):
        yield Found(argument, argument.name, True)


def read_list(path: Path) -> Iterator[Path]:
    """Yield the lines of a file, or of standard input if it is "-", but for blank ones."""
    source = sys.stdin.fileno() if str(path) == "-" else path
    with open(
        source, encoding="utf-8-sig", errors="surrogateescape", closefd=source is path
    ) as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise ValueError(located(path, number, NOT_UTF8))
            if name := _as_meant(line.removesuffix("\n")):
                if _UNDECODED.search(name) and not os.path.lexists(name):
                    warnings.warn(located(path, number, NOT_UTF8), stacklevel=1)
                yield Path(name)


def _as_meant(line: str) -> str:
    """Drop the spaces and the quotes around a path, and turn its backslashes, if it is not there.

    Explorer's "Copy as path" adds the quotes.
    """
    bare = re.sub(r'^"(.*)"$', r"\1", line.strip())
    turned = bare.replace("\\", "/")
    if turned == line or not bare:
        return bare
    return next(filter(os.path.lexists, (line, bare, turned)), bare)


def _split(argument: Path) -> tuple[Path, _Pattern]:
    """What exists is never a pattern, so that "trip [2024]" needs no escapes."""
    folder = argument
    while WILDCARD.search(str(folder)) and not os.path.lexists(folder):
        folder = folder.parent
    return folder, argument.parts[len(folder.parts) :]


def _is_meant_as_image(path: Path) -> bool:
    has_suffix = path.suffix.lower() in _IMAGE_SUFFIXES
    try:
        mode = path.stat().st_mode
    except OSError:  # The job reports a broken link, and a folder that could not be listed.
        return has_suffix
    return stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and (has_suffix or is_image(path)))


def _walk(
    folder: Path, prefix: str, patterns: set[_Pattern], above: frozenset[str]
) -> Iterator[tuple[Path, str]]:
    above |= {os.path.realpath(folder)}  # A link may lead back up.
    try:
        results, entries = names_of_results(folder), os.scandir(folder)
    except OSError:
        yield folder, prefix.removesuffix("/") or folder.name
        return
    with entries:
        for entry in (x for x in entries if x.name[0] != "." and x.name not in results):
            path, name = folder / entry.name, prefix + entry.name
            left = {rest for pattern in patterns for rest in _after(entry.name, pattern)}
            if not _is_folder(entry):
                if () in left:
                    yield path, name
            elif left and os.path.realpath(path) not in above:
                yield from _walk(path, f"{name}/", left, above)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _after(name: str, pattern: _Pattern) -> Iterator[_Pattern]:
    """Yield what may be left of a pattern once it has matched one more part of a path."""
    if not pattern:
        yield pattern
    elif pattern[0] == "**":
        yield pattern
        yield from _after(name, pattern[1:])
    elif any(fnmatch.fnmatchcase(own, pattern[0]) for own in _spellings(name)):
        yield pattern[1:]


def _spellings(name: str) -> set[str]:
    """Cameras write .JPG, which whoever asks for *.jpg wants too."""
    stem, dot, extension = name.rpartition(".")
    return {name, f"{stem}.{extension.lower()}", f"{stem}.{extension.upper()}"} if dot else {name}
