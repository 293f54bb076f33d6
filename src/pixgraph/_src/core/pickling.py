"""What the objects that hold graphs and state have in common when they are pickled."""

from __future__ import annotations

import functools
from typing import Any, Self


class Shared:
    """Others refer to it, so one pickle holds it once, even from inside a function's closure."""

    def __copy__(self) -> Self:
        """A shallow copy stays in this process, so it keeps what a pickle leaves out."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def lasting(obj: object, *left_out: str) -> dict[str, Any]:
    """Return an object's attributes, but for these and for its cached properties."""
    return {
        name: value
        for name, value in vars(obj).copy().items()
        if name not in left_out
        and not isinstance(getattr(type(obj), name, None), functools.cached_property)
    }
