"""Partial shapes, as users see them. Inside pixgraph a shape is the plain tuple `Dims`."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, SupportsIndex, TypeAlias, overload

from pixgraph._src.core import context
from pixgraph._src.proto.tensor_pb2 import TensorShapeProto

Dim: TypeAlias = int | None
Dims: TypeAlias = tuple[Dim, ...]
Shape: TypeAlias = Dims | None  # None where even the rank is unknown.

_HIGHEST_RANK = 254  # TensorFlow's.


def describe(shape: Shape) -> str:
    """Return a shape as error messages show it."""
    return "<unknown>" if shape is None else str(list(shape))


def compatible(first: Shape, second: Shape) -> bool:
    """Tell whether one tensor could have both shapes."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a is None or b is None or a == b for a, b in zip(first, second, strict=True)
    )


def merge(first: Shape, second: Shape) -> Shape:
    """Return all that is known of a tensor that has both shapes."""
    if first is None or second is None:
        return second if first is None else first
    if not compatible(first, second):
        raise ValueError(f"Shapes {describe(first)} and {describe(second)} are not compatible.")
    return tuple(b if a is None else a for a, b in zip(first, second, strict=True))


def count_elements(shape: Shape) -> int | None:
    if shape is None or None in shape:
        return None
    return math.prod(shape)  # type: ignore[arg-type]


def count_listed(sizes: Iterable[int]) -> int:
    """Return the items at the last level of `tolist`. An empty tensor may still have many rows."""
    return math.prod(itertools.takewhile(bool, sizes))


def as_shape(value: ShapeLike) -> Shape:
    """Return the plain form of anything that `TensorShape` accepts."""
    if value is None:
        return None
    if isinstance(value, TensorShape):
        return value._dims
    if isinstance(value, TensorShapeProto):
        if value.unknown_rank:
            return None
        if len(value.dim) > _HIGHEST_RANK:
            raise ValueError(f"A shape has at most {_HIGHEST_RANK} axes, got {len(value.dim):,}.")
        return tuple(None if dim.size == -1 else _as_dim(dim.size) for dim in value.dim)
    return tuple(map(_as_dim, value if isinstance(value, Iterable) else [value]))


def _as_dim(value: SupportsIndex | None) -> Dim:
    if value is None or isinstance(value, Dimension):
        return None if value is None else value.value
    size = operator.index(value)
    if size < 0:
        raise ValueError(f"A dimension cannot be {size}. Use None for an unknown size.")
    return size


def _arithmetic(apply: Callable[[int, int], int]) -> Callable[[Dimension, Any], Dimension]:
    def method(self: Dimension, other: Any) -> Dimension:
        if other is not None and not isinstance(other, int | Dimension):
            return NotImplemented  # type: ignore[no-any-return]
        size = _as_dim(other)
        return Dimension(None if self.value is None or size is None else apply(self.value, size))

    return method


class Dimension:
    """One size of a shape, as TensorFlow 1 gives it. `value` is None where it is unknown."""

    __slots__ = ("value",)

    def __init__(self, value: SupportsIndex | None) -> None:
        self.value: Dim = _as_dim(value)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__ = _arithmetic(operator.sub)
    __rsub__ = _arithmetic(lambda a, b: b - a)
    __floordiv__ = _arithmetic(operator.floordiv)
    __rfloordiv__ = _arithmetic(lambda a, b: b // a)
    __mod__ = _arithmetic(operator.mod)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("This dimension is unknown. Use pg.shape(tensor) for its value.")
        return self.value

    def __eq__(self, other: object) -> bool:
        return self.value is not None and self.value == getattr(other, "value", other)

    def __lt__(self, other: SupportsIndex) -> bool:
        return int(self) < operator.index(other)

    def __le__(self, other: SupportsIndex) -> bool:
        return int(self) <= operator.index(other)

    def __gt__(self, other: SupportsIndex) -> bool:
        return int(self) > operator.index(other)

    def __ge__(self, other: SupportsIndex) -> bool:
        return int(self) >= operator.index(other)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


class TensorShape:
    """A shape in which any size, or the rank itself, may be unknown (None).

    Indexing gives ints and None, or `Dimension`s after `disable_v2_behavior()`.

    >>> pg.TensorShape([None, 224, 3]).merge_with([8, None, 3])
    TensorShape([8, 224, 3])
    """

    __slots__ = ("_dims",)

    def __init__(self, dims: ShapeLike) -> None:
        self._dims: Shape = as_shape(dims)

    def __reduce__(self) -> tuple[type[TensorShape], tuple[Shape]]:
        return type(self), (self._dims,)

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self._dims is None else [Dimension(size) for size in self._dims]

    def as_list(self) -> list[Dim]:
        if self._dims is None:
            raise ValueError("The rank of this shape is unknown.")
        return list(self._dims)

    def as_proto(self) -> TensorShapeProto:
        if self._dims is None:
            return TensorShapeProto(unknown_rank=True)
        return TensorShapeProto(dim=[{"size": -1 if n is None else n} for n in self._dims])

    def num_elements(self) -> int | None:
        return count_elements(self._dims)

    def is_fully_defined(self) -> bool:
        return self.num_elements() is not None

    def is_compatible_with(self, other: ShapeLike) -> bool:
        return compatible(self._dims, as_shape(other))

    def merge_with(self, other: ShapeLike) -> TensorShape:
        return TensorShape(merge(self._dims, as_shape(other)))

    def concatenate(self, other: ShapeLike) -> TensorShape:
        rest = as_shape(other)
        return TensorShape(None if self._dims is None or rest is None else self._dims + rest)

    def with_rank(self, rank: int) -> TensorShape:
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        if self.rank is not None and self.rank < rank:
            raise ValueError(f"Shape {self} must have rank {rank} or more.")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if self.rank is not None and self.rank > rank:
            raise ValueError(f"Shape {self} must have rank {rank} or less.")
        return self

    def assert_has_rank(self, rank: int) -> None:
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}.")

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        self.merge_with(other)

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined.")

    @overload
    def __getitem__(self, key: SupportsIndex) -> Any: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        if isinstance(key, slice):
            if self._dims is not None:
                return TensorShape(self._dims[key])
            if key.stop is None or key.stop < 0 or (key.start or 0) < 0:
                return self
            return TensorShape(((None,) * key.stop)[key])
        size = None if self._dims is None else self._dims[key]
        return size if context.process.v2_behavior else Dimension(size)

    def __len__(self) -> int:
        return len(self.as_list())

    def __iter__(self) -> Iterator[Any]:
        sizes = self.as_list()
        return iter(sizes) if context.process.v2_behavior else map(Dimension, sizes)

    def __bool__(self) -> bool:
        return self._dims is not None

    def __add__(self, other: ShapeLike) -> TensorShape:
        return self.concatenate(other)

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == as_shape(other)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({None if self._dims is None else list(self._dims)})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)


ShapeLike: TypeAlias = TensorShape | TensorShapeProto | Iterable[SupportsIndex | None] | int | None
