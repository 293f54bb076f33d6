"""Nested lists, tuples, named tuples and dicts, taken apart and put together."""

from __future__ import annotations

import itertools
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
    if isinstance(structure, list | tuple | Mapping):
        items = structure.values() if isinstance(structure, Mapping) else structure
        return [leaf for item in items for leaf in leaves(item)]
    return [structure]


def flatten(structure: Any) -> list[Any]:
    """Return the leaves in TensorFlow's order, in which a dict goes by its sorted keys."""
    if isinstance(structure, Mapping):
        structure = [structure[key] for key in sorted(structure)]
    if not isinstance(structure, list | tuple):
        return [structure]
    return [leaf for item in structure for leaf in flatten(item)]


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Apply `func` to the matching leaves of one or more structures that have one layout.

    >>> pg.nest.map_structure(max, {"a": 1, "b": [5, 0]}, {"b": [2, 3], "a": 4})
    {'a': 4, 'b': [5, 3]}
    """
    layouts = [map_leaves(lambda _: None, each) for each in structure]
    if not layouts or layouts.count(layouts[0]) < len(layouts):
        raise ValueError(f"Expected structures of one layout, got {layouts}.")
    places = with_leaves(structure[0], itertools.count())
    results = dict(zip(flatten(places), map(func, *map(flatten, structure)), strict=True))
    return map_leaves(results.get, places)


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
