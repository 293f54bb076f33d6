"""The rules of a conversion: its own, and for every other op the backend's.

Its own take what the op's kernel takes, with a `Traced` for each tensor. The backend never sees
them, since it leaves these ops to faster kernels.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.backends.onnx.lowering import RULES as BACKEND_RULES
from pixgraph._src.backends.onnx.values import Value
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.registry import R, Rule, with_attrs

RULES: dict[str, Rule] = {}


def converts(*names: str) -> Callable[[R], R]:
    def define(rule: R) -> R:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return define


def has_rule(name: str) -> bool:
    return name in RULES or name in BACKEND_RULES


def call(name: str, arguments: Any, attrs: Attrs, **extras: Any) -> Any:
    if name in RULES:
        return with_attrs(RULES[name], attrs, **extras)(*arguments)
    return by_backend(name, arguments, attrs, **extras)


def by_backend(name: str, arguments: Any, attrs: Attrs, **extras: Any) -> Any:
    results = with_attrs(BACKEND_RULES[name], attrs, **extras)(*map(_unwrapped, arguments))
    return Traced(results) if isinstance(results, Value) else list(map(Traced, results))


def _unwrapped(argument: Any) -> Any:
    if isinstance(argument, list):
        return list(map(_unwrapped, argument))
    return argument.value if isinstance(argument, Traced) else argument
