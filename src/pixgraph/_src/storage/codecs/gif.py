"""GIF, as TensorFlow reads it: each frame is drawn over the last, whatever its disposal says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixgraph._src.storage.codecs.common import Pixels, check_size, decompress, fields

_EXTENSION, _IMAGE, _GRAPHIC_CONTROL = 0x21, 0x2C, 0xF9


class _Frame(NamedTuple):
    top: int
    left: int
    height: int
    width: int
    interlaced: bool
    palette: Pixels
    transparent: int | None
    codes: bytes  # The size of an LZW code, and then blocks of them.


def decode(data: bytes, *, first_only: bool = False) -> Pixels:
    """Return [frames, height, width, 3]. The canvas is black, and as large as the largest frame."""
    frames = list(_frames(data))
    if not frames:
        raise ValueError("the GIF has no frames.")
    height, width = max(frame.height for frame in frames), max(frame.width for frame in frames)
    frames = frames[:1] if first_only else frames
    check_size(len(frames), height, width, limit=1 << 30)
    canvases = np.zeros((len(frames), height, width, 3), np.uint8)
    for index, frame in enumerate(frames):
        if index:
            canvases[index] = canvases[index - 1]
        _draw(frame, canvases[index, frame.top :, frame.left :][: frame.height, : frame.width])
    return canvases


def _draw(frame: _Frame, area: Pixels) -> None:
    check_size(frame.height, frame.width)
    lzw = frame.codes[1:], "gif", frame.codes[0], frame.interlaced
    indices = decompress("L", frame.height, frame.width, *lzw)[: area.shape[0], : area.shape[1]]
    shown = indices != frame.transparent if frame.transparent is not None else True
    if np.any(shown & (indices >= len(frame.palette))):
        raise ValueError(f"the GIF uses a colour beyond the {len(frame.palette)} in its palette.")
    if len(frame.palette):
        np.copyto(area, frame.palette.take(indices[..., 0], axis=0, mode="clip"), where=shown)


def _frames(data: bytes) -> Iterator[_Frame]:
    shared_palette, at = _palette(data, 13, *fields("B", data, 10))
    transparent = None
    while (kind := fields("B", data, at)[0]) in (_EXTENSION, _IMAGE):
        if kind == _EXTENSION:
            if fields("BB", data, at + 1) == (_GRAPHIC_CONTROL, 4):
                flags, colour = fields("B2xB", data, at + 3)
                transparent = colour if flags & 1 else None
            at = _after_blocks(data, at + 2)
            continue
        left, top, width, height, flags = fields("<4HB", data, at + 1)
        palette, start = _palette(data, at + 10, flags)
        palette = palette if len(palette) else shared_palette
        at = _after_blocks(data, start + 1)
        interlaced = bool(flags & 0x40)
        yield _Frame(top, left, height, width, interlaced, palette, transparent, data[start:at])
        transparent = None


def _palette(data: bytes, at: int, flags: int) -> tuple[Pixels, int]:
    size = 6 << (flags & 7) if flags & 0x80 else 0
    return np.frombuffer(fields(f"{size}s", data, at)[0], np.uint8).reshape(-1, 3), at + size


def _after_blocks(data: bytes, at: int) -> int:
    while size := fields("B", data, at)[0]:
        at += size + 1
    return at + 1
