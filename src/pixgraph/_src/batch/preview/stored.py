"""From what stands for an output in its line, back to an array or to a few words."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch.journal import files_of
from pixgraph._src.core.kernels import Array

MOST_VALUES_READ = 1 << 22
_MOST_VALUES_LISTED = 32


def array_of(stored: Any, root: Path) -> Array | None:
    """Return a dense output, mapped and not read if it has a file. Any other gives None."""
    if isinstance(stored, dict):
        file = stored.get("file", "")
        return np.load(root / file, mmap_mode="r") if file.endswith(".npy") else None
    try:
        array = np.array(stored)
    except ValueError:  # It is ragged.
        return None
    if array.dtype.kind == "U" and np.isin(array, ("NaN", "Infinity", "-Infinity")).any():
        with contextlib.suppress(ValueError):
            return array.astype(float)
    return None if array.dtype.hasobject else array


def picture_files(stored: Any) -> list[str]:
    """Return the PNG and JPEG files that an output consists of."""
    return [file for file in files_of(stored) if file.endswith((".png", ".jpg"))]


def is_real(array: Array) -> bool:
    return array.dtype.kind in "biuf"


def is_whole(array: Array) -> bool:
    return array.dtype.kind in "biu" or bool(np.all(array % 1 == 0))


def in_words(stored: Any, array: Array | None) -> str:
    """Return the values of a small output, or else a description."""
    if array is None:
        if isinstance(stored, dict) and "dense_shape" in stored:
            return f"sparse, of shape {stored['dense_shape']}"
        if isinstance(stored, dict) and "nested_row_splits" in stored:
            return "ragged"
        return json.dumps(stored, ensure_ascii=False)
    if array.size <= _MOST_VALUES_LISTED:
        return as_text(array.tolist())
    facts = [f"{array.size:,} values, of shape {list(array.shape)}"]
    if not is_real(array):
        facts.append(f"{as_text(array.flat[:_MOST_VALUES_LISTED].tolist())[:-1]}, …")
    elif array.size <= MOST_VALUES_READ:
        facts.append(f"from {as_text(array.min().item())} to {as_text(array.max().item())}")
        if array.ndim == 1:
            facts.append(f"largest at index {array.argmax()}")
    return "\n".join(facts)


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value)
