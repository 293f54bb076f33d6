"""The structure of a JPEG file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pixgraph._src.storage.codecs.common import fields

START, END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _ADOBE = 0xDA, 0xE0, 0xEE
_METADATA = range(0xE0, 0xF0)
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = (0xC2, 0xCA)
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # Any that may not stand inside a scan.
_NO_TRANSFORM = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


class Header(NamedTuple):
    height: int
    width: int
    sampling: list[tuple[int, int]]  # Each component's blocks in a unit, down and across.
    progressive: bool
    ycc: bool  # The first three components are luma and chroma.
    adobe: bool  # Adobe's programs store the inverse of each ink.

    @property
    def unit(self) -> tuple[int, int]:
        """The height and width, in blocks, of the units in which the pixels are coded."""
        downs, acrosses = zip(*self.sampling, strict=True)
        return (max(downs), max(acrosses)) if len(self.sampling) > 1 else (1, 1)

    def size(self, ratio: int) -> tuple[int, int]:
        return -(-self.height // ratio), -(-self.width // ratio)


def read_header(data: bytes) -> Header:
    segments = {}
    for marker, segment in _segments(data):
        segments[marker] = segment
        if marker == _SCAN:
            break
    kind = min(_FRAMES & segments.keys(), default=None)
    if kind is None or _SCAN not in segments:
        raise ValueError("the JPEG's header is truncated or damaged.")
    height, width, count = fields(">5xHHB", segments[kind])
    (components,) = fields(f"10x{3 * count}s", segments[kind])
    sampling = [(factors & 15, factors >> 4) for factors in components[1::3]]
    if not sampling or not all(1 <= blocks <= 4 for pair in sampling for blocks in pair):
        raise ValueError(f"the JPEG's header is damaged: its sampling is {sampling}.")

    adobe = segments.get(_ADOBE, b"").startswith(b"Adobe", 4)
    ycc = segments[_ADOBE][15:16] != b"\0" if adobe else count == 3 and components[::3] != b"RGB"
    ycc |= count == 3 and segments.get(_JFIF, b"").startswith(b"JFIF", 4)
    return Header(height, width, sampling, kind in _PROGRESSIVE, ycc, adobe)


def count_scans(data: bytes) -> int:
    return sum(marker == _SCAN for marker, _ in _segments(data))


def tidied(data: bytes) -> bytes:
    """Return the file without stray bytes. It ends with `END` unless it is truncated."""
    return START + b"".join(segment for _, segment in _segments(data))


def untransformed(data: bytes) -> bytes:
    """Return a file that claims to be RGB or CMYK, and so decodes to its components as stored."""
    kept = (segment for marker, segment in _segments(data) if marker not in _METADATA)
    return START + _NO_TRANSFORM + b"".join(kept)


def _segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each marker with its segment, and then, after a scan's, 0 with the coded pixels."""
    at, marker = len(START), 0
    while True:
        found = _MARKER.search(data, at)
        if marker == _SCAN:
            yield 0, data[at : found.start() if found else None]
        if not found:
            return
        marker = found[0][1]
        if found[0] == END:
            yield marker, END
            return
        at = found.end() + max(2, int.from_bytes(data[found.end() : found.end() + 2]))
        if at > len(data):
            return
        yield marker, data[found.start() : at]
