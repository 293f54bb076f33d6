"""Nested lists, tuples, named tuples and dicts, taken apart and put together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any


def map_leaves(function: Callable[[Any], Any], structure: Any) -> Any:
    """Return `structure` with each leaf replaced, visiting dicts in their own order."""
    if isinstance(structure, list | tuple):
        items = [map_leaves(function, item) for item in structure]
        return type(structure)(*items) if hasattr(structure, "_fields") else type(structure)(items)
    if isinstance(structure, Mapping):
        entries = {key: map_leaves(function, item) for key, item in structure.items()}
        if isinstance(structure, defaultdict):
            return defaultdict(structure.default_factory, entries)
        return type(structure)(entries) if isinstance(structure, dict) else entries
    return function(structure)


def leaves(structure: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, structure)
    return found


def with_leaves(structure: Any, replacements: Iterable[Any]) -> Any:
    remaining = iter(replacements)
    return map_leaves(lambda _: next(remaining), structure)


def fingerprint(structure: Any, of_leaf: Callable[[Any], Hashable]) -> Hashable:
    """Return a key that is equal for structures of one layout whose leaves have equal keys."""
    if isinstance(structure, list | tuple):
        return type(structure), *[fingerprint(item, of_leaf) for item in structure]
    if isinstance(structure, Mapping):
        return dict, *[(key, fingerprint(item, of_leaf)) for key, item in structure.items()]
    return of_leaf(structure)
