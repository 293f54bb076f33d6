"""Sizes that are open: known only when a converted model runs. A region's are all plain ints.

A `Size` does arithmetic as an int does, and refuses to be ordered, tested or turned into one. So a
rule either writes nodes that hold for every size, or raises. It cannot build one size in by chance.
"""

from __future__ import annotations

import itertools
import operator
import weakref
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import numpy as np

Sizes: TypeAlias = tuple[Any, ...]  # Each is an int or a Size.

_numbers = itertools.count()


class OpenSizeError(Exception):
    """An op's nodes would depend on a size that is open."""


@dataclass(eq=False)
class Unknown:
    """The "Axis" or the "Element" of a node, by its index, or the "Max" or "Quotient" of sizes."""

    kind: str
    operands: tuple[Any, Any]
    node: Any = None  # That computes it, once one is needed.
    number: int = field(default_factory=_numbers.__next__, init=False)


_Product: TypeAlias = tuple[Unknown, ...]  # In the order of their numbers.
_derived: weakref.WeakValueDictionary[Hashable, Unknown] = weakref.WeakValueDictionary()


class Size:
    """A polynomial in unknowns, so that `h + 2 - 2` is `h`. `==` means equal for all inputs."""

    def __init__(self, terms: dict[_Product, int]) -> None:
        self.terms = terms

    @classmethod
    def of(cls, unknown: Unknown) -> Size:
        return cls({(unknown,): 1})

    def __add__(self, other: Any) -> Any:
        if not _is_size(other):
            return NotImplemented
        return _sum([*self.terms.items(), *_terms(other)])

    def __mul__(self, other: Any) -> Any:
        if not _is_size(other):
            return NotImplemented
        return _sum(
            (tuple(sorted(these + those, key=operator.attrgetter("number"))), a * b)
            for these, a in self.terms.items()
            for those, b in _terms(other)
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __floordiv__(self, other: Any) -> Any:
        return _quotient(self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return _quotient(other, self)

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def _refuse(self, *_: Any) -> NoReturn:
        raise OpenSizeError

    __index__ = __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


def are_known(sizes: Iterable[Any]) -> bool:
    return Size not in map(type, sizes)


def larger(first: Any, second: Any) -> Any:
    if isinstance(first - second, Size):
        return _derive("Max", first, second)
    return first if first - second > 0 else second


def is_from_shapes(size: Any) -> bool:
    """Tell a size that follows from other sizes alone, and from no tensor's elements."""
    waiting = [size]
    seen: set[Unknown] = set()
    while waiting:
        for unknown in {x for product, _ in _terms(waiting.pop()) for x in product} - seen:
            seen.add(unknown)
            if unknown.kind == "Element":
                return False
            waiting += unknown.operands if unknown.kind != "Axis" else ()
    return True


def broadcast(*shapes: Sizes) -> Sizes:
    """Return the shape that those of one rank come to, with None where either could be a 1."""

    def common(sizes: Sizes) -> Any:
        long = {size for size in sizes if size != 1} or {1}
        known = [size for size in long if not isinstance(size, Size)]
        return known[0] if known else long.pop() if len(long) == 1 else None

    return tuple(map(common, zip(*shapes, strict=True)))


def _is_size(value: Any) -> bool:
    return isinstance(value, Size | int | np.integer)


def _terms(size: Any) -> list[tuple[_Product, int]]:
    return list(size.terms.items()) if isinstance(size, Size) else [((), int(size))]


def _sum(terms: Iterable[tuple[_Product, int]]) -> Any:
    """Return an int if no unknown is left."""
    total: dict[_Product, int] = {}
    for product, factor in terms:
        total[product] = total.get(product, 0) + factor
    total = {product: factor for product, factor in total.items() if factor}
    return Size(total) if any(total) else total.get((), 0)


def _quotient(dividend: Any, divisor: Any) -> Any:
    """Divide the terms that divide exactly. What is left of the others is a new unknown."""
    if not isinstance(dividend, Size) and not isinstance(divisor, Size):
        return dividend // divisor
    (unknowns, scale), *others = _terms(divisor)
    whole = 0
    for product, factor in () if others else _terms(dividend):
        left = list(product)
        for unknown in unknowns:
            if unknown in left:
                left.remove(unknown)
        if factor % scale == 0 and len(left) == len(product) - len(unknowns):
            whole += _sum([(tuple(left), factor // scale)])
    rest = dividend - whole * divisor
    if rest == 0 or are_known((rest, divisor)):
        return whole + (0 if rest == 0 else rest // divisor)
    return whole + _derive("Quotient", rest, divisor)


def _derive(kind: str, *operands: Any) -> Size:
    """Equal expressions get one unknown, so that parallel layers have equal sizes."""
    return Size.of(_derived.setdefault((kind, *operands), Unknown(kind, operands)))
