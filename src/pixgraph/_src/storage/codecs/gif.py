"""GIF, as TensorFlow reads it: each frame is drawn over the last, whatever its disposal says."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixgraph._src.storage.codecs.common import Pixels, check_size, decompress, fields

_EXTENSION, _IMAGE, _GRAPHIC_CONTROL = b"!", b",", 0xF9
_BEST_LZW_RATIO = 4096  # No code stands for more pixels, and one that comes near takes over a byte.


class _Frame(NamedTuple):
    top: int
    left: int
    height: int
    width: int
    coded: bytes  # The size of a code, and then the blocks.
    interlaced: bool
    palette: Pixels
    transparent: int  # An index, or -1.

    def is_plausible(self) -> bool:
        return 0 < self.height * self.width <= len(self.coded) * _BEST_LZW_RATIO

    def indices(self) -> Pixels:
        """Return [height, width, 1]."""
        size, coded = (self.height, self.width), self.coded
        if not self.is_plausible():
            raise ValueError(f"the GIF is truncated: it has too few pixels for {size}.")
        return decompress("L", *size, coded[1:], "gif", coded[0], self.interlaced)


def decode(data: bytes, *, first_only: bool = False, sample_bytes: int = 1) -> Pixels:
    """Return [frames, height, width, 3], of the frames that come ahead of any damage.

    The canvas is black, and as large as the largest frame.
    """
    listed = _listed_frames(data)
    check_size(*_canvas(listed), 3 * sample_bytes, 1 if first_only else len(listed))
    first, *rest = listed
    frames, decoded = [first], [first.indices()]
    with contextlib.suppress(ValueError):
        for frame in rest:
            indices = frame.indices()
            frames.append(frame)
            decoded += [] if first_only else [indices]
    canvases = np.zeros((len(decoded), *_canvas(frames), 3), np.uint8)
    for index, (frame, indices) in enumerate(zip(frames, decoded, strict=False)):
        if index:
            canvases[index] = canvases[index - 1]
        _draw(frame, indices, canvases[index, frame.top :, frame.left :])
    return canvases


def _canvas(frames: list[_Frame]) -> tuple[int, int]:
    return max(x.height for x in frames), max(x.width for x in frames)


def _draw(frame: _Frame, indices: Pixels, area: Pixels) -> None:
    indices = indices[: area.shape[0], : area.shape[1]]
    shown, colours = indices != frame.transparent, len(frame.palette)
    if not colours or np.any(shown & (indices >= colours)):
        raise ValueError(f"the GIF uses a colour beyond the {colours} in its palette.")
    pixels = frame.palette.take(indices[..., 0], axis=0, mode="clip")
    np.copyto(area[: pixels.shape[0], : pixels.shape[1]], pixels, where=shown)


def _listed_frames(data: bytes) -> list[_Frame]:
    frames = _frames(data)
    if (first := next(frames, None)) is None:
        raise ValueError("the GIF has no frames.")
    listed = [first]
    with contextlib.suppress(ValueError):
        for frame in itertools.takewhile(_Frame.is_plausible, frames):
            listed.append(frame)
    return listed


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
        palette, start = _palette(data, at + 10, flags)
        at = _after_blocks(data, start + 1)
        coded, interlaced = data[start:at], bool(flags & 0x40)
        colours = palette if len(palette) else shared_palette
        yield _Frame(top, left, height, width, coded, interlaced, colours, transparent)
        transparent = -1


def _palette(data: bytes, at: int, flags: int) -> tuple[Pixels, int]:
    size = 6 << (flags & 7) if flags & 0x80 else 0
    (colours,) = fields(f"{size}s", data, at)
    return np.frombuffer(colours, np.uint8).reshape(-1, 3), at + size


def _after_blocks(data: bytes, at: int) -> int:
    while size := fields("B", data, at)[0]:
        at += size + 1
    return at + 1
