"""How outputs are stored in a job's folder. docs/command-line.md describes the format."""

from __future__ import annotations

import base64
import itertools
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch.journal import INDEX, PREVIEW, UNFINISHED_INDEX, Journal
from pixgraph._src.batch.naming import as_folder_name, distinct
from pixgraph._src.core import dtypes, limits, shapes
from pixgraph._src.core.composite import RaggedTensor, SparseTensor, SparseTensorValue
from pixgraph._src.core.kernels import Array
from pixgraph._src.storage import atomic
from pixgraph._src.storage.images import write_png

_MOST_VALUES_IN_A_LINE = 1024
_ENCODED = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpg"}  # What the ops can encode.


class ResultFolder:
    def __init__(self, root: Path, output_keys: Sequence[str]) -> None:
        self.root = root
        own = INDEX, UNFINISHED_INDEX, PREVIEW
        self.names = distinct([*own, *map(as_folder_name, output_keys)])[len(own) :]
        self.subfolders = {key: root / x for key, x in zip(output_keys, self.names, strict=True)}

    def writes_in(self, folder: Path) -> bool:
        real = Path(os.path.realpath(folder))
        return any(real.is_relative_to(os.path.realpath(own)) for own in self.subfolders.values())

    def earlier_results(self) -> Path | None:
        """Return something in the folder that a job might replace, if there is anything."""
        used = (x for x in self.subfolders.values() if x.exists() and not _is_empty_folder(x))
        return next(itertools.chain(Journal(self.root).indexes(), used), None)

    def remove_unfinished(self) -> None:
        """Remove the halves of files that a killed job was writing."""
        atomic.remove_leftovers(self.root, below=False)
        for folder in filter(Path.is_dir, self.subfolders.values()):
            atomic.remove_leftovers(folder, below=True)

    def store(self, key: str, name: str, value: Array | SparseTensor | RaggedTensor) -> Any:
        """Return what stands for an output in its line, having written the files that it needs."""
        if isinstance(value, SparseTensor):
            parts = {part: getattr(value, part) for part in SparseTensorValue._fields}
            return {k: self.store(key, f"{name}.{k}", np.asarray(x)) for k, x in parts.items()}
        if isinstance(value, RaggedTensor):
            return self._store_ragged(key, name, value)
        if dtypes.bfloat16 == value.dtype:
            value = value.astype(np.float32)  # Exact, and readable without ml_dtypes.
        ending = _ending_of_encoded(value)
        if ending and value.ndim:
            return [self.store(key, f"{name}.{at}", value[at, ...]) for at in range(len(value))]
        if not ending and shapes.count_listed(value.shape) <= _MOST_VALUES_IN_A_LINE:
            return as_json(value.tolist())
        is_picture = value.size and (
            value.dtype == np.uint8 and value.ndim > 1 and value.shape[2:] in ((), (1,), (3,), (4,))
        )
        path = self.subfolders[key] / f"{name}.{ending or ('png' if is_picture else 'npy')}"
        if is_picture:
            write_png(path, value)
        else:
            with atomic.replacing(path) as file:
                if ending:
                    file.write(value.item())
                else:
                    np.save(file, _padded(value) if value.dtype.hasobject else value)
        return {"file": path.relative_to(self.root).as_posix()}

    def _store_ragged(self, key: str, name: str, value: RaggedTensor) -> Any:
        flat, *splits = map(np.asarray, (value.flat_values, *value.nested_row_splits))
        if max(x.size for x in (flat, *splits)) <= _MOST_VALUES_IN_A_LINE:
            return as_json(value.to_list())
        return {
            "flat_values": self.store(key, f"{name}.flat_values", flat),
            "nested_row_splits": [
                self.store(key, f"{name}.row_splits_{axis}", x) for axis, x in enumerate(splits)
            ],
        }


def _is_empty_folder(path: Path) -> bool:
    if not path.is_dir():
        return False
    with os.scandir(path) as entries:
        return not any(entries)


def _ending_of_encoded(value: Array) -> str | None:
    """Return the extension for an array's first string, if it is an encoded image."""
    first = value.flat[0] if value.dtype.hasobject and value.size else b""
    return next((ending for start, ending in _ENCODED.items() if first.startswith(start)), None)


def as_json(value: Any) -> Any:
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, complex):
        return as_json([value.real, value.imag])
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # JSON has no such numbers, so they go as "NaN" and "Infinity".
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"b64": base64.b64encode(value).decode()}
    return value


def _padded(strings: Array) -> Array:
    longest = max(map(len, strings.flat), default=0)
    limits.check_bytes(strings.size * longest, "the strings, padded to one length,")
    return strings.astype(bytes)
