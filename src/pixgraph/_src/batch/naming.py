"""Names for result files that never meet, on any file system."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence


def distinct(names: Sequence[str]) -> list[str]:
    """Return the names, with ~2, ~3 and so on after each one that repeats an earlier one."""
    taken = set(map(_as_compared, names))
    seen: set[str] = set()
    suffixes: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(2))
    result = []
    for name in names:
        key = _as_compared(name)
        if key in seen:
            name += next(f"~{n}" for n in suffixes[key] if f"{key}~{n}" not in taken)
        seen.add(key)
        result.append(name)
    return result


def as_folder_name(key: str) -> str:
    """Return an output's key, which comes from the model, as one harmless part of a path."""
    return re.sub(r"[^\w.-]|^\.|\.$|^$", "_", key)[:60]  # 240 bytes at most.


def _as_compared(name: str) -> str:
    """macOS and Windows ignore case, and macOS how an accent is encoded."""
    return unicodedata.normalize("NFC", name).casefold()
