"""Reads files of OpGenOverrides."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pixgraph._src.proto.overrides_pb2 import OpGenOverride, OpGenOverrides
from pixgraph._src.storage.text_files import Place, TextFile


class Override(NamedTuple):
    entry: OpGenOverride
    place: Place


def read_overrides(paths: Iterable[Path]) -> dict[str, Override]:
    """Return the entry for each op. A later one replaces an earlier one whole."""
    overrides = {}
    for file in map(TextFile.read, paths):
        for index, entry in enumerate(file.parse(OpGenOverrides).op):
            place = Place(file, ("op", index))
            if not entry.name:
                raise ValueError(f"{place}: the entry has no name, and so is for no op.")
            overrides[entry.name] = Override(entry, place)
    return overrides
