"""The names of a checkpoint's files. They share a prefix, which need not be a file itself."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from pathlib import Path

from pixgraph._src.core.errors import NotFoundError

STATE_FILE = "checkpoint"

INDEX = ".index"
_V1_SHARD = re.compile(r"(.*)-(\d{5}|\?{5})-of-(\d{5})")
_SUFFIX = re.compile(r"\.(index|data-\d{5}-of-\d{5}|meta(\.pbtxt)?)$")


def shard_name(base: str, shard: int | None, count: int) -> str:
    """Return the name of one shard or, for None, a pattern that matches them all."""
    return f"{base}-{'?????' if shard is None else format(shard, '05')}-of-{count:05}"


def index_file(prefix: Path) -> Path | None:
    """Return a bundle's index. Saving to "folder/" leaves one that has only a suffix for a name."""
    candidates = (Path(f"{prefix}{INDEX}"), prefix / INDEX)
    return next(filter(is_file, candidates), None)


def data_file(index: Path, shard: int, count: int) -> Path:
    return index.with_name(shard_name(f"{index.name.removesuffix(INDEX)}.data", shard, count))


def v1_files(prefix: Path) -> list[Path]:
    """Return the files that a name, a pattern or the base of some shards' names stands for."""
    if is_file(prefix):
        return [prefix]
    names = file_names(prefix.parent)
    if (shard := _V1_SHARD.fullmatch(prefix.name)) and not shard[2].isdigit():
        patterns = [shard_name(glob.escape(shard[1]), None, int(shard[3]))]
    else:
        patterns = [prefix.name, f"{glob.escape(prefix.name)}-?????-of-?????"]
    found = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
    return [prefix.with_name(name) for name in sorted(found)]


def require_all_shards(files: list[Path]) -> None:
    """One shard may be opened alone, by its name, but a pattern must find the whole set."""
    present = {path.name for path in files}
    for base, count in {(m[1], int(m[3])) for m in map(_V1_SHARD.fullmatch, present) if m}:
        for name in (shard_name(base, shard, count) for shard in range(count)):
            if name not in present:
                message = f"The shard {files[0].with_name(name)} is missing."
                raise NotFoundError(None, None, message)


def exists(prefix: Path) -> bool:
    return bool(index_file(prefix) or v1_files(prefix))


def prefix_of(file: Path) -> Path:
    """Return the prefix that goes with a file, to judge by its name."""
    if _SUFFIX.search(file.name):
        return file.parent / _SUFFIX.sub("", file.name)
    if shard := _V1_SHARD.fullmatch(file.name):
        return file.with_name(shard_name(shard[1], None, int(shard[3])))
    return file


def step_of(prefix: Path) -> int:
    """Return the 5 of "model-5" or "model-5.ckpt", or else -1."""
    shard = _V1_SHARD.fullmatch(prefix.name)
    step = re.search(r"-(\d+)(\.ckpt)?$", shard[1] if shard else prefix.name)
    return int(step[1]) if step else -1


def is_file(path: Path) -> bool:
    """Unlike Path's method, this is False for any name that the system refuses."""
    return os.path.isfile(path)  # noqa: PTH113


def file_names(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_file())
    except (OSError, ValueError):
        return []
