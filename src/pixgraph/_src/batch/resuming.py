"""Decides which of a folder's earlier results a job takes over."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pixgraph._src.batch.journal import Journal, encode, files_of
from pixgraph._src.batch.manifest import Manifest

_ADVICE = "Change --out, or start again with --overwrite."
_PART = re.compile(r"\.(\d+|indices|values|dense_shape|flat_values|row_splits_\d+)$")


def take_over(root: Path, job: Mapping[str, Any], manifest: Manifest) -> None:
    """Note the inputs that ran and still have their files, and keep the lines of any others."""
    journal = Journal(root)
    if not (earlier := journal.description()):
        raise FileExistsError(f"{root} does not say which model wrote it. {_ADVICE}")
    differing = [key for key in job if job[key] != earlier.job.get(key)]
    there = (root / earlier.here).resolve()
    has_moved = there != Path.cwd()
    for line in (x for x in journal.lines() if "outputs" in x):
        if differing:
            what = "model or other weights" if "model" in differing else differing[0]
            raise ValueError(f"{root} was written with another {what}. {_ADVICE}")
        # From another working folder, one path may name another photo.
        if has_moved and (there / line["input"]).exists():
            line["input"] = str(there / line["input"])
        files = [file for output in line["outputs"].values() for file in files_of(output)]
        inputs = manifest.names_of(line["input"])
        if not inputs:
            if any(manifest.has_name(name) for file in files for name in _names_for(file)):
                raise ValueError(
                    f"{root} has the results of {line['input']}, which is not among the inputs, "
                    f"and an input of the same name would replace them. {_ADVICE}"
                )
            manifest.keep(line["input"], encode(line))
        elif all(_is_written(root / file) for file in files):
            # New inputs may have changed its name, and one of them may have the old one.
            for name in (name for name, is_done in inputs if not is_done):
                if all(name in _names_for(file) for file in files):
                    manifest.mark_done(name, encode(line))
                    break


def _names_for(file: str) -> Iterator[str]:
    """Yield the names that an input with the file KEY/NAME.ENDING could have."""
    name = file.partition("/")[2].rpartition(".")[0]
    yield name
    while part := _PART.search(name):
        yield (name := name[: part.start()])


def _is_written(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0  # A power cut can leave one empty.
