"""Ops that measure, cut, join and split strings."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from pixgraph._src.core import limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import INDEX, broadcast, common_shape, unchanged
from pixgraph._src.ops.reductions import reduced_shape
from pixgraph._src.ops.segments import segments_shape
from pixgraph._src.ops.sparse.partitions import coordinates, splits_of

_UNIT = "unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'"
_SEPARATOR = 'separator: string = ""'
_CONTINUATIONS = bytes(range(0x80, 0xC0))


def each(function: Callable[..., Any], *arrays: Array) -> Array:
    """Call `function` on the elements of arrays that broadcast together."""
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


def as_bytes(attr: str) -> bytes:
    """Return the bytes that a string attr holds in the file."""
    return attr.encode(errors="surrogateescape")


@op("StringLength", ["input: string"], ["output: int32"], [_UNIT], shape=unchanged)
def StringLength(strings: Array, *, unit: str) -> Array:
    """Return the length of each string, in bytes or in UTF-8 characters."""
    if unit == "BYTE":
        return each(len, strings)
    return each(lambda text: len(text.translate(None, _CONTINUATIONS)), strings)


@op("Substr", ["input: string", "pos: T", "len: T"], ["output: string"], [f"T: {INDEX}", _UNIT])
def Substr(strings: Array, starts: Array, lengths: Array, *, unit: str) -> Array:
    """Take up to `len` units of each string from `pos`, which counts from the end if negative."""

    def cut(text: bytes, start: int, length: int) -> bytes:
        units = text if unit == "BYTE" else re.findall(rb"(?s).[\x80-\xbf]*", text)
        if abs(start) > len(units):
            raise ValueError(f"pos {start} is out of range for the string {text[:80]!r}.")
        start += len(units) * (start < 0)
        if isinstance(units, bytes):
            return units[start : None if length < 0 else start + length]
        return b"".join(units[start : start + max(length, 0)])

    return each(cut, strings, starts, lengths)


@Substr.shape
def _(strings: Operand, starts: Operand, lengths: Operand) -> Shape:
    return broadcast(strings, Operand("pos", common_shape([starts, lengths])))


@op("StringStrip", ["input: string"], ["output: string"], shape=unchanged)
def StringStrip(strings: Array) -> Array:
    """Remove ASCII white space from both ends of each string."""
    return each(bytes.strip, strings)


@op("StringJoin", ["inputs: N * string"], ["output: string"], ["N: int >= 0", _SEPARATOR])
def StringJoin(inputs: list[Array], *, separator: str) -> Array:
    """Join the strings at each position of `inputs`. A scalar goes to every position."""
    limits.check_joined(inputs, len(separator))
    join = as_bytes(separator).join
    return each(lambda *parts: join(parts), *inputs) if inputs else b""


@StringJoin.shape
def _(inputs: list[Operand]) -> Shape:
    if all(x.shape == () for x in inputs):
        return ()
    return common_shape(x for x in inputs if x.shape != ())


@op(
    "ReduceJoin",
    ["inputs: string", "reduction_indices: int32"],
    ["output: string"],
    ["keep_dims: bool = false", _SEPARATOR],
    shape=reduced_shape,
    static=["reduction_indices"],
)
def ReduceJoin(strings: Array, axes: int | list[int], *, keep_dims: bool, separator: str) -> Array:
    """Join strings along each of `reduction_indices` in turn."""
    limits.check_strings(strings, len(separator) * strings.size)
    joined = [axis % strings.ndim for axis in np.ravel(axes).tolist()]
    kept = [axis for axis in range(strings.ndim) if axis not in joined]
    shape = [strings.shape[axis] for axis in kept]
    length = math.prod(strings.shape[axis] for axis in joined)
    rows = strings.transpose(*kept, *joined[::-1]).reshape(math.prod(shape), length)
    result = np.fromiter(map(as_bytes(separator).join, rows.tolist()), object).reshape(shape)
    return np.expand_dims(result, joined) if keep_dims else result


@op(
    "UnsortedSegmentJoin",
    ["inputs: string", "segment_ids: Tindices", "num_segments: Tnumsegments"],
    ["output: string"],
    [_SEPARATOR, f"Tindices: {INDEX}", f"Tnumsegments: {INDEX} = DT_INT32"],
    shape=segments_shape,
    static=["num_segments"],
)
def UnsortedSegmentJoin(strings: Array, ids: Array, count: int, *, separator: str) -> Array:
    """Join the slices of `inputs` that have the same id, in their order."""
    if (outside := ids[(ids < 0) | (ids >= count)]).size:
        raise ValueError(f"segment_ids must be from 0 to {count - 1}, got {outside[0]}.")
    limits.check_strings(strings, len(separator) * strings.size)
    inner = strings.shape[ids.ndim :]
    columns = strings.reshape(ids.size, math.prod(inner))[np.argsort(ids, None, "stable")].T
    splits = splits_of(np.bincount(ids.ravel(), minlength=count))

    def join(parts: Array) -> bytes:  # No separator is written until something else has been.
        return as_bytes(separator).join(itertools.dropwhile(b"".__eq__, parts))

    joined = (join(column[a:b]) for a, b in itertools.pairwise(splits) for column in columns)
    return np.fromiter(joined, object).reshape(count, *inner)


def _split_shape(strings: Operand, separator: Operand) -> tuple[Shape, Shape, Shape]:
    strings.with_rank(1)
    separator.with_rank(0)
    return (None, 2), (None,), (2,)


def _sparse(rows: list[list[bytes]]) -> tuple[Array, Array, Array]:
    indices, shape = coordinates([splits_of(list(map(len, rows)))])
    return indices, np.fromiter(itertools.chain.from_iterable(rows), object), shape


def _single_bytes(text: bytes) -> list[bytes]:
    return re.findall(rb"(?s).", text)


_SPLIT_OUTPUTS = ["indices: int64", "values: string", "shape: int64"]


@op(
    "StringSplit",
    ["input: string", "delimiter: string"],
    _SPLIT_OUTPUTS,
    ["skip_empty: bool = true"],
    shape=_split_shape,
)
def StringSplit(strings: Array, delimiter: Array, *, skip_empty: bool) -> tuple[Array, ...]:
    """Split each string at any byte of `delimiter`, or into bytes if it is empty."""
    if not delimiter.item():
        return _sparse(list(map(_single_bytes, strings)))
    split = re.compile(b"[%s]" % re.escape(delimiter.item())).split
    return _sparse([[x for x in split(text) if x or (text and not skip_empty)] for text in strings])


@op(
    "StringSplitV2",
    ["input: string", "sep: string"],
    _SPLIT_OUTPUTS,
    ["maxsplit: int = -1"],
    shape=_split_shape,
)
def StringSplitV2(strings: Array, separator: Array, *, maxsplit: int) -> tuple[Array, ...]:
    """Split each string at `sep`, or at runs of white space if it is empty."""

    def split(text: bytes) -> list[bytes]:
        if separator.item() or not maxsplit:
            return text.split(separator.item() or b" ", maxsplit)
        words = text.split(None, maxsplit)
        return [*words, b""] if len(words) == maxsplit else words  # The rest counts, even if empty.

    return _sparse(list(map(split, strings)))
