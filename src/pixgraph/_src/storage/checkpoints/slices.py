"""Slices of a tensor: as graphs spell them, as files key them, and as boxes of elements."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from pixgraph._src.proto.checkpoint_pb2 import TensorSliceProto

Sizes: TypeAlias = tuple[int, ...]
# A start and a length for each axis. WHOLE_AXIS has another key than (0, size), so both are kept.
Extents: TypeAlias = tuple[tuple[int, int], ...]
Box: TypeAlias = tuple[range, ...]

WHOLE_AXIS = (0, -1)
_KEY_START = b"\0"


def parse_shape_and_slice(text: str) -> tuple[Sizes, Box]:
    """Parse the full shape and then the slice. Rows 100 to 149 are "200 3 100,50:-"."""
    if not re.fullmatch(r"(\d+ +)+(-|\d+,\d+)(:(-|\d+,\d+))* *", text):
        raise ValueError(f'a shape and slice must look like "200 3 100,50:-", got {text!r}.')
    *sizes, axes = text.split()
    pairs = (WHOLE_AXIS if axis == "-" else axis.split(",") for axis in axes.split(":"))
    shape = tuple(map(int, sizes))
    return shape, to_box(tuple((int(start), int(length)) for start, length in pairs), shape)


def from_proto(proto: TensorSliceProto) -> Extents:
    return tuple((x.start, x.length) if x.HasField("length") else WHOLE_AXIS for x in proto.extent)


def to_box(extents: Extents, shape: Sizes) -> Box:
    box = tuple(
        range(size) if (start, length) == WHOLE_AXIS else range(start, start + length)
        for (start, length), size in zip(extents, shape, strict=False)
    )
    if len(extents) != len(shape) or not all(
        0 <= axis.start <= axis.stop <= size for axis, size in zip(box, shape, strict=True)
    ):
        spelled = ":".join("-" if x == WHOLE_AXIS else f"{x[0]},{x[1]}" for x in extents)
        raise ValueError(f"the slice {spelled!r} does not fit in the shape {list(shape)}.")
    return box


def shape_of(box: Box) -> Sizes:
    return tuple(axis.stop - axis.start for axis in box)


def intersect(first: Box, second: Box) -> Box | None:
    pairs = zip(first, second, strict=True)
    common = tuple(range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs)
    return common if all(common) else None


def any_overlap(boxes: Sequence[Box]) -> bool:
    starts = np.array([[axis.start for axis in box] for box in boxes])
    stops = np.array([[axis.stop for axis in box] for box in boxes])
    return any(
        ((starts[i] < stops[:i]) & (starts[:i] < stops[i])).all(axis=1).any()
        for i in range(1, len(boxes))
    )


def within(inner: Box, outer: Box) -> tuple[slice, ...]:
    """Return the index of `inner` in an array that holds `outer`."""
    pairs = zip(inner, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)


def name_key(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def is_name_key(key: bytes) -> bool:
    """Tell a tensor's key from the header's and from those of slices."""
    return key[:1] not in (b"", _KEY_START)


def slice_key(name: str, extents: Extents) -> bytes:
    """Return the key of a stored slice, in a code that sorts as its parts do."""
    escaped = re.sub(rb"[\x00\xff]", lambda m: m[0] + bytes([m[0][0] ^ 0xFF]), name_key(name))
    rank = bytes([1, len(extents)]) if extents else b"\0"
    numbers = b"".join(_ordered(number) for extent in extents for number in extent)
    return _KEY_START + escaped + b"\0\1" + rank + numbers


def _ordered(number: int) -> bytes:
    """Return n bytes: a signed number of 7n bits, with the n bits above those flipped."""
    size = max(number, ~number).bit_length() // 7 + 1
    flipped = ((1 << size) - 1) << 7 * size
    return ((number ^ flipped) % (1 << 8 * size)).to_bytes(size)
