"""What both formats share: a tensor is stored in pieces, and is put together from them."""

from __future__ import annotations

import abc
import difflib
import heapq
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from pixgraph._src.core import dtypes, errors, limits
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.proto.graph_pb2 import VersionDef
from pixgraph._src.proto.tensor_pb2 import TensorShapeProto
from pixgraph._src.storage.checkpoints import slices

Values: TypeAlias = npt.NDArray[Any]

VERSION = 1  # Of both formats.

_OPAQUE = {dtypes.variant, dtypes.resource, dtypes.unknown}


class Spec(NamedTuple):
    dtype: dtypes.DType
    shape: slices.Sizes

    @classmethod
    def from_proto(cls, dtype: int, shape: TensorShapeProto) -> Spec:
        sizes = tuple([dim.size for dim in shape.dim])
        if shape.unknown_rank or min(sizes, default=0) < 0:
            raise ValueError(f"a tensor has the incomplete shape {list(sizes)}")
        try:
            return cls(dtypes.as_dtype(dtype), sizes)
        except TypeError:  # A type from a later TensorFlow must not hide the other tensors.
            return cls(dtypes.unknown, sizes)


class Piece(NamedTuple):
    """A part of a tensor that is stored as one, and a function that returns a fresh copy of it."""

    box: slices.Box
    read: Callable[[], Values]


class Checkpoint(abc.ABC):
    """Named tensors on disk. Threads may share one, and it holds no file open."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix

    @abc.abstractmethod
    def _list(self) -> Iterator[tuple[str, Spec]]: ...

    @abc.abstractmethod
    def _find(self, name: str) -> tuple[Spec, list[Piece]] | None: ...

    @cached_property
    def specs(self) -> Mapping[str, Spec]:
        """The dtype and the full shape of each tensor, by name."""
        return MappingProxyType(dict(self._list()))

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def check_lengths(self) -> None:  # noqa: B027
        """Raise if a file is missing or cut short. Opening a table has shown that it is not."""

    def spec_of(self, name: str) -> Spec:
        return self._require(name)[0]

    def read(
        self, name: str, shape_and_slice: str = "", dtype: dtypes.DType | None = None
    ) -> Values:
        """Return a tensor, or a slice of it, as a fresh array. It must have `dtype`, if given."""
        spec, pieces = self._require(name)
        failure = f"Cannot read {name!r} from {self.prefix}"
        if spec.dtype in _OPAQUE:
            message = f"{failure}: its dtype is {spec.dtype.name}, which no array can hold."
            raise errors.UnimplementedError(None, None, message)
        try:
            wanted = _wanted_box(spec, shape_and_slice, dtype)
            return _assemble(pieces, wanted, spec.dtype, f"{name!r} in {self.prefix}")
        except ValueError as error:
            raise errors.InvalidArgumentError(None, None, f"{failure}: {error}") from None

    def _require(self, name: str) -> tuple[Spec, list[Piece]]:
        if found := self._find(name):
            return found
        near = _near_names(name, self.specs)
        hint = f" Near names: {', '.join(map(repr, near))}." if near else ""
        message = f"Key {name} not found in checkpoint {self.prefix}.{hint}"
        raise errors.NotFoundError(None, None, message)


def check_version(path: Path, version: VersionDef) -> None:
    if version.min_consumer > VERSION or VERSION in version.bad_consumers:
        message = f"{path} is in version {version.producer} of its format. Only {VERSION} is known."
        raise errors.InvalidArgumentError(None, None, message)


def _near_names(name: str, names: Iterable[str]) -> list[str]:
    """difflib is slow, so it sees only the names that share most at their two ends."""

    def shared(other: str) -> int:
        pairs = [name, other], [name[::-1], other[::-1]]
        return sum(len(os.path.commonprefix(pair)) for pair in pairs)  # noqa: RUF071

    return difflib.get_close_matches(name, heapq.nlargest(20, names, key=shared))


def _wanted_box(spec: Spec, shape_and_slice: str, dtype: dtypes.DType | None) -> slices.Box:
    if dtype is not None and dtype is not spec.dtype:
        raise ValueError(f"expected {dtype.name}, but it was saved as {spec.dtype.name}.")
    if not shape_and_slice:
        return tuple(map(range, spec.shape))
    shape, box = slices.parse_shape_and_slice(shape_and_slice)
    if shape != spec.shape:
        raise ValueError(f"expected shape {list(shape)}, but it was saved as {list(spec.shape)}.")
    return box


def _assemble(pieces: list[Piece], wanted: slices.Box, dtype: dtypes.DType, label: str) -> Values:
    for piece in pieces:
        if piece.box == wanted:
            return piece.read()
    overlaps = [(piece, slices.intersect(piece.box, wanted)) for piece in pieces]
    needed = [(piece, box) for piece, box in overlaps if box is not None]
    boxes = [box for _, box in needed]
    if slices.any_overlap(boxes):
        raise ValueError("its saved slices overlap.")
    shape = slices.shape_of(wanted)
    if sum(math.prod(slices.shape_of(box)) for box in boxes) != math.prod(shape):
        raise ValueError("its saved slices do not cover all that is asked for.")
    # Slices may all point at the same bytes. Of one that is needed, the whole is read.
    count = sum(math.prod(slices.shape_of(piece.box)) for piece, _ in needed)
    limits.check_bytes(count * dtypes.to_numpy(dtype).itemsize, label)
    # Reading comes first, as the proof that the files hold as much as the shape claims.
    parts = [(box, piece.read()[slices.within(box, piece.box)]) for piece, box in needed]
    result = np.empty(shape, dtypes.to_numpy(dtype))
    while parts:  # Each is freed as the result fills.
        box, part = parts.pop()
        result[slices.within(box, wanted)] = part
    return result
