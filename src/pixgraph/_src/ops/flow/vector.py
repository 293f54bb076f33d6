"""A sparse sequence whose every version stays valid, and whose updates copy almost nothing."""

from __future__ import annotations

from typing import Any, NamedTuple

_BITS = 5
_EMPTY = (None,) * (1 << _BITS)


class Vector(NamedTuple):
    """A tree with 32 branches at each level. An update copies only the path to its leaf."""

    root: Any = None
    depth: int = 1

    def get(self, index: int) -> Any:
        """Return the item at `index`, or None."""
        node = None if index >> (_BITS * self.depth) else self.root
        for level in reversed(range(self.depth)):
            if node is None:
                break
            node = node[_digit(index, level)]
        return node

    def set(self, index: int, item: Any) -> Vector:
        root, depth = self
        while index >> (_BITS * depth):
            root, depth = [root, *_EMPTY[1:]], depth + 1
        node = root = list(root or _EMPTY)
        for level in range(depth - 1, 0, -1):
            at = _digit(index, level)
            node[at] = list(node[at] or _EMPTY)
            node = node[at]
        node[_digit(index, 0)] = item
        return Vector(root, depth)


def _digit(index: int, level: int) -> int:
    return (index >> (_BITS * level)) % len(_EMPTY)
