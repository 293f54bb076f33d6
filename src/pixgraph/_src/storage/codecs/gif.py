"""GIF, as TensorFlow reads it: each frame is drawn over the last, whatever its disposal says."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixgraph._src.storage.codecs.common import (
    MOST_IN_FRAMES,
    Pixels,
    check_size,
    decompress,
    fields,
)

_EXTENSION, _IMAGE, _GRAPHIC_CONTROL = b"!", b",", 0xF9


class _Frame(NamedTuple):
    top: int
    left: int
    indices: Pixels  # [height, width, 1]
    palette: Pixels
    transparent: int  # An index, or -1.


def decode(data: bytes, *, first_only: bool = False) -> Pixels:
    """Return [frames, height, width, 3], of the frames that come ahead of any damage.

    The canvas is black, and as large as the largest frame.
    """
    frames: list[_Frame] = []
    height = width = 0
    for frame in _intact_frames(data):
        height, width = max(height, frame.indices.shape[0]), max(width, frame.indices.shape[1])
        if not (first_only and frames):
            frames.append(frame)
        check_size(len(frames), height, width, limit=MOST_IN_FRAMES)
    canvases = np.zeros((len(frames), height, width, 3), np.uint8)
    for index, frame in enumerate(frames):
        if index:
            canvases[index] = canvases[index - 1]
        _draw(frame, canvases[index, frame.top :, frame.left :])
    return canvases


def _draw(frame: _Frame, area: Pixels) -> None:
    indices = frame.indices[: area.shape[0], : area.shape[1]]
    shown, colours = indices != frame.transparent, len(frame.palette)
    if not colours or np.any(shown & (indices >= colours)):
        raise ValueError(f"the GIF uses a colour beyond the {colours} in its palette.")
    pixels = frame.palette.take(indices[..., 0], axis=0, mode="clip")
    np.copyto(area[: pixels.shape[0], : pixels.shape[1]], pixels, where=shown)


def _intact_frames(data: bytes) -> Iterator[_Frame]:
    frames = _frames(data)
    if (first := next(frames, None)) is None:
        raise ValueError("the GIF has no frames.")
    yield first
    with contextlib.suppress(ValueError):
        yield from frames


def _frames(data: bytes) -> Iterator[_Frame]:
    shared_palette, at = _palette(data, 13, *fields("B", data, 10))
    transparent = -1
    while (kind := data[at : at + 1]) in (_EXTENSION, _IMAGE):
        if kind == _EXTENSION:
            if fields("BB", data, at + 1) == (_GRAPHIC_CONTROL, 4):
                flags, colour = fields("B2xB", data, at + 3)
                transparent = colour if flags & 1 else -1
            at = _after_blocks(data, at + 2)
            continue
        left, top, width, height, flags = fields("<4HB", data, at + 1)
        check_size(height, width)
        palette, start = _palette(data, at + 10, flags)
        at = _after_blocks(data, start + 1)
        code_bits, interlaced = data[start], bool(flags & 0x40)
        indices = decompress("L", height, width, data[start + 1 : at], "gif", code_bits, interlaced)
        yield _Frame(top, left, indices, palette if len(palette) else shared_palette, transparent)
        transparent = -1


def _palette(data: bytes, at: int, flags: int) -> tuple[Pixels, int]:
    size = 6 << (flags & 7) if flags & 0x80 else 0
    (colours,) = fields(f"{size}s", data, at)
    return np.frombuffer(colours, np.uint8).reshape(-1, 3), at + size


def _after_blocks(data: bytes, at: int) -> int:
    while size := fields("B", data, at)[0]:
        at += size + 1
    return at + 1
