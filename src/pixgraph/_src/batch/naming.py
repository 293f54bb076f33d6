"""Names for result files that never meet, on any file system."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Sequence

_LONGEST_NAME = 255 - len(".png")  # In bytes.


def distinct(names: Sequence[str]) -> list[str]:
    """Return the names, with ~2, ~3 and so on after each one that repeats an earlier one."""
    taken = set(map(as_compared, names))
    last: dict[str, int] = {}
    result = []
    for name in names:
        if (key := as_compared(name)) in last:
            name, last[key] = numbered(name, last[key], lambda x: as_compared(x) in taken)
        last.setdefault(key, 1)
        result.append(name)
    return result


def numbered(name: str, last: int, is_taken: Callable[[str], bool]) -> tuple[str, int]:
    """Return a name with the first number after `last` that makes it free, and that number."""
    choices = ((shortened(f"{name}~{number}"), number) for number in itertools.count(last + 1))
    return next(choice for choice in choices if not is_taken(choice[0]))


def shortened(name: str) -> str:
    """Return a name whose last part leaves room for an extension."""
    folder, slash, last = name.rpartition("/")
    if len(encoded := os.fsencode(last)) <= _LONGEST_NAME:
        return name
    return f"{folder}{slash}{last[:50]}~{hashlib.sha256(encoded).hexdigest()[:16]}"


def as_folder_name(key: str) -> str:
    """Return an output's key, which comes from the model, as one harmless part of a path."""
    return re.sub(r"[^\w.-]|^\.|\.$|^$", "_", key)[:60]  # 240 bytes at most.


def as_compared(name: str) -> str:
    """macOS and Windows ignore case, and macOS how an accent is encoded."""
    return unicodedata.normalize("NFC", name).casefold()
