"""What a shape rule knows about an input, and the checks that it makes with that."""

from __future__ import annotations

from typing import Any

from pixgraph._src.core.shapes import Dim, Dims, Shape, compatible, describe


class Operand:
    """An input's name, its partial shape and, for a static input, as much of its value as is known.

    `value` is a number or a nested list. None stands for what is unknown: one element, or all.
    Each check raises a ValueError that names the input.
    """

    __slots__ = ("name", "shape", "value")

    def __init__(self, name: str, shape: Shape, value: Any = None) -> None:
        self.name = name
        self.shape = shape
        self.value = value

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def refuse(self, requirement: str) -> ValueError:
        return ValueError(f"{self.name} must {requirement}, got shape {describe(self.shape)}.")

    def with_rank(self, rank: int) -> Dims:
        if self.shape is None:
            return (None,) * rank
        if len(self.shape) != rank:
            raise self.refuse(f"have rank {rank}" if rank else "be a scalar")
        return self.shape

    def with_rank_at_least(self, rank: int) -> Shape:
        if self.shape is not None and len(self.shape) < rank:
            raise self.refuse(f"have rank {rank} or more")
        return self.shape

    def with_shape(self, *pattern: Dim) -> Dims:
        """Return the shape, merged with a pattern in which None matches any size."""
        if not compatible(self.shape, pattern):
            raise self.refuse(f"have shape {describe(pattern).replace('None', '?')}")
        dims = self.with_rank(len(pattern))
        return tuple(b if a is None else a for a, b in zip(dims, pattern, strict=True))

    def scalar(self) -> Any:
        self.with_rank(0)
        return self.value

    def vector(self, length: Dim = None) -> list[Any] | None:
        """Return the elements of a vector, or None if even its length is unknown."""
        (length,) = self.with_shape(length)
        if self.value is not None:
            return list(self.value)
        return None if length is None else [None] * length

    def at_least_vector(self) -> Operand:
        """Return a scalar as a vector of one element, for the inputs that take either."""
        return Operand(self.name, (1,), [self.value]) if self.shape == () else self

    def single(self) -> Any:
        """Return the value of a tensor that has one element, whatever its rank."""
        if any(size not in (1, None) for size in self.shape or ()):
            raise self.refuse("have one element")
        value = self.value
        while isinstance(value, list):
            (value,) = value
        return value

    def axis(self, axis: int, extra: int = 0) -> int:
        """Return an axis counted from the front, once `extra` more axes have been added."""
        rank = len(self.shape or ()) + extra
        if not -rank <= axis < rank:
            raise ValueError(
                f"axis {axis} is out of range for {self.name}, of shape {describe(self.shape)}."
            )
        return axis % rank

    def axes(self, axes: list[int]) -> list[int]:
        """Return several axes counted from the front. None may be given twice."""
        found = [self.axis(axis) for axis in axes]
        if len(set(found)) != len(found):
            raise ValueError(f"{axes} names an axis of {self.name} twice.")
        return found
