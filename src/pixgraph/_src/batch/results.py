"""The folder that a job writes. docs/command-line.md describes its format."""

from __future__ import annotations

import base64
import contextlib
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch.naming import as_folder_name, distinct
from pixgraph._src.core import dtypes
from pixgraph._src.core.composite import RaggedTensor, SparseTensor, SparseTensorValue
from pixgraph._src.core.kernels import Array
from pixgraph._src.storage.atomic import replacing
from pixgraph._src.storage.images import write_png

INDEX = "results.jsonl"
_UNFINISHED_INDEX = f"{INDEX}.part"
_MOST_VALUES_IN_A_LINE = 1024
_ENCODED = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpg"}  # What the ops can encode.


class ResultFolder:
    def __init__(self, root: Path, output_keys: Sequence[str]) -> None:
        self.root = root
        names = distinct([INDEX, _UNFINISHED_INDEX, *map(as_folder_name, output_keys)])[2:]
        self.subfolders = {key: root / name for key, name in zip(output_keys, names, strict=True)}

    def writes_in(self, folder: Path) -> bool:
        real = Path(os.path.realpath(folder))
        return any(real.is_relative_to(os.path.realpath(own)) for own in self.subfolders.values())

    def earlier_results(self) -> Path | None:
        """Return something in the folder that a job might replace, if there is anything."""
        indexes = [self.root / INDEX, self.root / _UNFINISHED_INDEX]
        used = [
            path for path in self.subfolders.values() if not path.is_dir() or any(path.iterdir())
        ]
        return next((path for path in indexes + used if path.exists()), None)

    @contextlib.contextmanager
    def index(self) -> Iterator[Callable[[Mapping[str, Any]], object]]:
        """Yield a function that adds a line. A job that is cut off leaves results.jsonl.part."""
        self.root.mkdir(parents=True, exist_ok=True)
        unfinished = self.root / _UNFINISHED_INDEX
        # The old one would describe files that are being replaced.
        (self.root / INDEX).unlink(missing_ok=True)
        with unfinished.open("w", encoding="ascii", buffering=1) as file:
            yield lambda line: file.write(json.dumps(line, allow_nan=False) + "\n")
        unfinished.replace(self.root / INDEX)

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
        if not ending and value.size <= _MOST_VALUES_IN_A_LINE:
            return _as_json(value.tolist())
        is_picture = (
            value.dtype == np.uint8 and value.ndim > 1 and value.shape[2:] in ((), (1,), (3,), (4,))
        )
        path = self.subfolders[key] / f"{name}.{ending or ('png' if is_picture else 'npy')}"
        if is_picture:
            write_png(path, value)
        else:
            with replacing(path) as file:
                if ending:
                    file.write(value.item())
                else:
                    np.save(file, value.astype(bytes) if value.dtype.hasobject else value)
        return {"file": path.relative_to(self.root).as_posix()}

    def _store_ragged(self, key: str, name: str, value: RaggedTensor) -> Any:
        flat, *splits = map(np.asarray, (value.flat_values, *value.nested_row_splits))
        if max(x.size for x in (flat, *splits)) <= _MOST_VALUES_IN_A_LINE:
            return _as_json(value.to_list())
        return {
            "flat_values": self.store(key, f"{name}.flat_values", flat),
            "nested_row_splits": [
                self.store(key, f"{name}.row_splits_{axis}", x) for axis, x in enumerate(splits)
            ],
        }


def names_of_results(folder: Path) -> set[str]:
    """Return the names of what jobs have written in a folder, going by its index."""
    indexes = [name for name in (INDEX, _UNFINISHED_INDEX) if (folder / name).is_file()]
    names = set(indexes)
    for index in indexes:
        with (folder / index).open(errors="replace") as lines:
            mentions = {name for line in lines for name in re.findall(r'{"file": ("[^"/]+)/', line)}
        with contextlib.suppress(ValueError):  # Another program may use the same file name.
            names.update(json.loads(f'{name}"') for name in mentions)
    return names


def _ending_of_encoded(value: Array) -> str | None:
    """Return the extension for an array's first string, if it is an encoded image."""
    first = value.flat[0] if value.dtype.hasobject and value.size else b""
    return next((ending for start, ending in _ENCODED.items() if first.startswith(start)), None)


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, complex):
        return _as_json([value.real, value.imag])
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # JSON has no such numbers, so they go as "NaN" and "Infinity".
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"b64": base64.b64encode(value).decode()}
    return value
