"""Lets a class of the user's take over a public function.

No function checks for such classes until one is registered for it. Then its code is exchanged for
a relay's. It stays the same object, so every name that it has been imported under follows.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from types import CodeType, FunctionType, NoneType
from typing import Any, TypeVar

import numpy as np

from pixgraph._src.core import foreign
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor

F = TypeVar("F", bound=Callable[..., Any])

# What the package's functions pass to one another.
_PLAIN_TYPES = frozenset((EagerTensor, SymbolicTensor, np.ndarray, bool, int, float, str, NoneType))

# It has the function's own parameters, since *args and **kwargs would add a quarter to a small
# call. It must have as many free variables as the function has cells, and cannot rely on its
# globals, so the string in angle brackets is exchanged for what it needs.
_RELAY = """
def enclosing({cells}):
    def relay{signature}:
        _type, _plain, _original, _takeovers = "<objects>"
        if {checks}:
            return _original({arguments})
        return _takeovers.call({{{by_name}}})
        [{cells}]
    return relay
"""

_installed: dict[FunctionType, _Takeovers] = {}


def dispatch_for_types(function: Callable[..., Any], *types: type) -> Callable[[F], F]:
    """Have the decorated function answer each call of `function` that holds one of these types.

    They are looked for among the arguments, and in those that are lists or tuples. The decorated
    function gets the required arguments by position and any others by keyword. It may decline with
    `NotImplemented`. The one that was registered last is asked first.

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
        if function not in _installed:
            _installed[function] = _Takeovers(function)
        _installed[function].add(types, override)
        return override

    return register


class _Takeovers:
    def __init__(self, function: FunctionType) -> None:
        code, defaults = function.__code__, function.__defaults__
        self._original = FunctionType(
            code, function.__globals__, None, defaults, function.__closure__
        )
        self._original.__kwdefaults__ = function.__kwdefaults__
        # A bridge has only *args and **kwargs, and the relay needs the parameters behind it.
        is_bridge = function.__globals__ is vars(foreign)
        inner = inspect.unwrap(function) if is_bridge else self._original
        self._signature = inspect.signature(inner)
        function.__defaults__, function.__kwdefaults__ = inner.__defaults__, inner.__kwdefaults__
        self._overrides: list[
            tuple[tuple[type, ...], Callable[..., Any], Mapping[str, Parameter]]
        ] = []
        self._types: tuple[type, ...] = ()
        function.__code__ = self._relay(code)

    def add(self, types: tuple[type, ...], override: Callable[..., Any]) -> None:
        parameters = inspect.signature(override).parameters
        self._overrides = [(types, override, parameters), *self._overrides]
        self._types += types

    def concerns(self, value: Any) -> bool:
        return _holds(value, self._types)

    def call(self, given: dict[str, Any]) -> Any:
        for types, override, parameters in self._overrides:
            if any(_holds(value, types) for value in given.values()):
                args, kwargs = self._arranged(given, parameters)
                if (result := override(*args, **kwargs)) is not NotImplemented:
                    return result
        args, kwargs = self._arranged(given, self._signature.parameters)
        return self._original(*args, **kwargs)

    def _arranged(
        self, given: dict[str, Any], taken: Mapping[str, Parameter]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Required arguments go by position, and others by keyword where they are needed."""
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        takes_any = any(x.kind is x.VAR_KEYWORD for x in taken.values())
        for name, own in self._signature.parameters.items():
            value, theirs = given[name], taken.get(name)
            if own.kind is own.VAR_POSITIONAL:
                args += value
            elif own.kind is own.VAR_KEYWORD:
                kwargs |= value
            elif own.default is own.empty and own.kind is not own.KEYWORD_ONLY:
                args.append(value)
            elif name == "name" and not (theirs or takes_any):
                continue  # An operator names its node, which an override need not care about.
            elif value is not own.default or (theirs and theirs.default is theirs.empty):
                kwargs[name] = value
        return args, kwargs

    def _relay(self, code: CodeType) -> CodeType:
        bare = [Parameter(x.name, x.kind) for x in self._signature.parameters.values()]
        checks = [f"(_type({x.name}) in _plain or not _takeovers.concerns({x.name}))" for x in bare]
        source = _RELAY.format(
            cells=", ".join(code.co_freevars),
            signature=inspect.Signature(bare),
            checks=" and ".join(checks) or "True",
            arguments=", ".join(f"{x}={x}" if x.kind is x.KEYWORD_ONLY else str(x) for x in bare),
            by_name=", ".join(f"{x.name!r}: {x.name}" for x in bare),
        )
        made: dict[str, Any] = {}
        exec(source, made)
        relay: CodeType = made["enclosing"](*code.co_freevars).__code__
        objects = type, _PLAIN_TYPES, self._original, self
        constants = tuple(objects if x == "<objects>" else x for x in relay.co_consts)
        return relay.replace(co_consts=constants, co_name=code.co_name)


def _holds(value: Any, types: tuple[type, ...]) -> bool:
    if isinstance(value, list | tuple) and not _PLAIN_TYPES.issuperset(map(type, value)):
        return any(isinstance(item, types) for item in (value, *value))
    return isinstance(value, types)
