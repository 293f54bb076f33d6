"""From the files and folders that a caller names to the images to run."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pixgraph._src.batch.naming import distinct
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


def find_inputs(paths: Sequence[Path], excluded: Collection[Path] = ()) -> Found:
    """Take each file as it is, and each folder's images, at any depth, in the order of their names.

    Folders in `excluded` are left out where they lie below a folder that was named.
    """
    files: list[Path] = []
    names: list[str] = []
    skipped = 0
    for path in paths:
        if not path.is_dir():
            files.append(path)
            names.append(path.name)
            continue
        for file in _walk(path, {folder.resolve() for folder in excluded}):
            # A folder gets here only if it could not be listed, and is then reported as failed.
            if (
                file.suffix.lower() in _IMAGE_SUFFIXES
                or file.is_dir()
                or (file.is_file() and is_image(file))
            ):
                files.append(file)
                names.append(file.relative_to(path).as_posix())
            else:
                skipped += 1
    return Found(list(map(Input, files, distinct(names))), skipped)


def _walk(folder: Path, barred: set[Path]) -> Iterator[Path]:
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError:
        yield folder
        return
    barred = barred | {folder.resolve()}  # A link may lead back up.
    for path in (folder / name for name in names):
        if not path.is_dir():
            yield path
        elif path.resolve() not in barred:
            yield from _walk(path, barred)
