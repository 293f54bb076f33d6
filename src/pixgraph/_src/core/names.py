"""The names that a graph has given out, to nodes and to scopes."""

from __future__ import annotations

import re

from pixgraph._src.core.concurrency import new_lock

_VALID = r"[A-Za-z0-9_.][A-Za-z0-9_.\\/>-]*"


def as_label(text: str) -> str:
    """Return any text in a form that TensorFlow takes as a node's name."""
    return re.sub(r"^(?![A-Za-z0-9])", "n", re.sub(r"[^\w./-]", "_", text, flags=re.ASCII))


class Names:
    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._of_nodes: set[str] = set()
        self._lock = new_lock()

    def fresh(self, name: str) -> str:
        """Reserve the first of `name`, name_1, name_2, ... that is free, ignoring case."""
        if not re.fullmatch(_VALID, name):
            raise ValueError(f"{name!r} is not a valid node name. Use letters, digits and _./-")
        with self._lock:
            unique, count = name, self._counts.get(name.lower(), 0)
            while unique.lower() in self._counts:
                count += 1
                unique = f"{name}_{count}"
            self._counts[name.lower()] = count
            self._counts.setdefault(unique.lower(), 0)
        return unique

    def exact(self, name: str) -> str:
        """Reserve `name` itself for a node, unless another node has it. A scope may."""
        with self._lock:
            is_free = name not in self._of_nodes and re.fullmatch(_VALID, name)
            self.note(name := name if is_free else self.fresh(name))
        return name

    def note(self, name: str) -> None:
        """Record that a node has this name."""
        self._of_nodes.add(name)
        self._counts.setdefault(name.lower(), 0)
