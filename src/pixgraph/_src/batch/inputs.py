"""From the files and folders that a caller names to the images to run."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pixgraph._src.batch.naming import distinct
from pixgraph._src.batch.results import names_of_results
from pixgraph._src.storage.images import is_image

# A file with one of these endings is meant as an image. If it cannot be read, that is an error.
_IMAGE_SUFFIXES = frozenset(
    ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .jxl .png .tif .tiff .webp".split()  # noqa: SIM905
)


class Input(NamedTuple):
    path: Path
    name: str  # Its path below the folder that was named. No two inputs have the same.


class Found(NamedTuple):
    inputs: list[Input]
    skipped: int  # Files in the folders that are not hidden, and are not images.


def find_inputs(paths: Sequence[Path]) -> Found:
    """Take each file as it is, and each folder's images, at any depth, in the order of their names.

    Below a folder, what an earlier job wrote is left out.
    """
    files: list[Path] = []
    names: list[str] = []
    skipped = 0
    for path in paths:
        if not path.is_dir():
            files.append(path)
            names.append(path.name)
            continue
        for file in _walk(path, frozenset()):
            if _is_meant_as_image(file):
                files.append(file)
                names.append(file.relative_to(path).as_posix())
            else:
                skipped += 1
    return Found(list(map(Input, files, distinct(names))), skipped)


def _is_meant_as_image(path: Path) -> bool:
    if not path.is_file():  # A broken link, or a folder that cannot be listed, will be reported.
        return path.is_dir() or (not path.exists() and path.suffix.lower() in _IMAGE_SUFFIXES)
    return path.suffix.lower() in _IMAGE_SUFFIXES or is_image(path)


def _walk(folder: Path, above: frozenset[str]) -> Iterator[Path]:
    try:
        results = names_of_results(folder)
        paths = sorted(x for x in folder.iterdir() if x.name[0] != "." and x.name not in results)
    except OSError:
        yield folder
        return
    above |= {os.path.realpath(folder)}  # A link may lead back up.
    for path in paths:
        if not path.is_dir():
            yield path
        elif os.path.realpath(path) not in above:
            yield from _walk(path, above)
