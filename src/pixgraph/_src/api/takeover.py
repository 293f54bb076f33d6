"""Lets a class of the user's take over a public function.

No function checks for such classes until one is registered for it. Then its code is exchanged for
a relay's. It stays the same object, so every name that it has been imported under follows.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import FunctionType, NoneType
from typing import Any, TypeVar

import numpy as np

from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor

F = TypeVar("F", bound=Callable[..., Any])

# What the package's functions pass to one another.
_PLAIN_TYPES = frozenset((EagerTensor, SymbolicTensor, np.ndarray, bool, int, float, str, NoneType))

# A function can take only code that has as many free variables as it has cells.
_RELAY = """
def enclosing({cells}):
    def relay(*args, _takeovers, **kwargs):
        return _takeovers.call(args, kwargs)
        [{cells}]
    return relay
"""


def dispatch_for_types(function: Callable[..., Any], *types: type) -> Callable[[F], F]:
    """Have the decorated function answer each call of `function` that holds one of these types.

    They are looked for among the arguments, and in those that are lists or tuples. The decorated
    function gets the arguments as they were passed, and may decline with `NotImplemented`. The
    one that was registered last is asked first.

    Examples
    --------
    >>> class Boxes:
    ...     def __init__(self, corners):
    ...         self.corners = np.array(corners)
    >>> @pg.dispatch_for_types(pg.image.flip_left_right, Boxes)
    ... def _(image):
    ...     return Boxes([0, 1, 0, 1] + image.corners[:, [0, 3, 2, 1]] * [1, -1, 1, -1])
    >>> pg.image.flip_left_right(Boxes([[0, 0, 1, 0.25]])).corners.tolist()
    [[0.0, 0.75, 1.0, 1.0]]
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"Expected a function such as pg.add, got {function!r}.")
    if not types or not all(isinstance(kind, type) for kind in types):
        raise TypeError(f"Expected one or more classes after the function, got {types!r}.")
    if any(issubclass(kind, types) for kind in (list, tuple, *_PLAIN_TYPES)):
        raise TypeError(
            f"A class of yours can take over a function, but {types!r} would take every call."
        )

    def register(override: F) -> F:
        takeovers = (function.__kwdefaults__ or {}).get("_takeovers") or _install(function)
        takeovers.add(types, override)
        return override

    return register


class _Takeovers:
    def __init__(self, original: Callable[..., Any]) -> None:
        self._original = original
        self._overrides: list[tuple[tuple[type, ...], Callable[..., Any], bool]] = []

    def add(self, kinds: tuple[type, ...], override: Callable[..., Any]) -> None:
        parameters = inspect.signature(override).parameters.values()
        takes_name = any(p.name == "name" or p.kind is p.VAR_KEYWORD for p in parameters)
        self._overrides = [(kinds, override, takes_name), *self._overrides]

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        values = (*args, *kwargs.values()) if kwargs else args
        if not _PLAIN_TYPES.issuperset(map(type, values)):
            for kinds, override, takes_name in self._overrides:
                if _holds(values, kinds):
                    # An operator names its node, which an override need not care about.
                    given = {k: x for k, x in kwargs.items() if takes_name or k != "name"}
                    if (result := override(*args, **given)) is not NotImplemented:
                        return result
        return self._original(*args, **kwargs)


def _holds(values: tuple[Any, ...], kinds: tuple[type, ...]) -> bool:
    for value in values:
        if isinstance(value, kinds):
            return True
        if isinstance(value, list | tuple) and any(isinstance(item, kinds) for item in value):
            return True
    return False


def _install(function: FunctionType) -> _Takeovers:
    code = function.__code__
    original = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    original.__annotations__ = function.__annotations__
    made: dict[str, Any] = {}
    exec(_RELAY.format(cells=", ".join(code.co_freevars)), made)
    relay = made["enclosing"](*code.co_freevars)

    takeovers = _Takeovers(original)
    vars(function).setdefault("__wrapped__", original)  # For its signature and its source.
    # In this order, a call on another thread finds what it needs at every moment.
    function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), "_takeovers": takeovers}
    function.__code__ = relay.__code__.replace(co_name=code.co_name)
    return takeovers
