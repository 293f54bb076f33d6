"""The sheet's sizes, colours and lettering."""

from __future__ import annotations

import bisect
import colorsys
import functools
import unicodedata

import numpy as np
from PIL import ImageFont

from pixgraph._src.core.kernels import Array

CELL = 256  # The width of a cell, and the most that its height may be.
LINE = 18
INK, FAINT, ALERT, CARD = "#22252b", "#6f7580", "#c8281e", "#f1f2f4"

_BACKGROUND = (34, 37, 43)
_GOLDEN_TURN = 0.381966  # Each step of hue lands in the widest gap that the earlier ones left.
_TONES = ((0.55, 0.6), (0.7, 1.0), (0.75, 0.75))  # Lightness, enough to write on, and saturation.
_COLOURS = 255 * np.array(
    [colorsys.hls_to_rgb(0.45 - at * _GOLDEN_TURN, *_TONES[at % 3]) for at in range(255)]
)


def colours_of(labels: Array) -> Array:
    """Return RGB for each label. It depends on the label alone, so all rows agree."""
    labels = np.asarray(labels).astype(np.int64)
    colours = _COLOURS[(labels - 1) % len(_COLOURS)]
    return np.where(labels[..., None] == 0, _BACKGROUND, colours).astype(np.uint8)


@functools.cache
def font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)


def width_of(text: str) -> int:
    return round(font().getlength(text))


def shortened(text: str, width: int, *, keep_end: bool = False) -> str:
    """Return what can be drawn of a text in one line of so many pixels."""
    text = _legible(text[-CELL:] if keep_end else text[:CELL])
    if width_of(text) <= width:
        return text
    cuts = [f"…{text[-n:]}" if keep_end else f"{text[:n]}…" for n in range(1, len(text) + 1)]
    return cuts[max(bisect.bisect(cuts, width, key=width_of) - 1, 0)]


def wrapped(text: str, width: int, most_lines: int) -> list[str]:
    """Break a text at its newlines, and where a line is full: at a space if there is one."""
    lines: list[str] = []
    waiting = [_legible(line) for line in text[: CELL * most_lines].splitlines()]
    while waiting and len(lines) < most_lines:
        line = waiting.pop(0)
        head = shortened(line, width)
        if head != line:
            head = head.rpartition(" ")[0] or head[:-1]
            waiting.insert(0, line[len(head) :].lstrip())
        lines.append(head)
    if waiting:
        lines[-1] = shortened(f"{lines[-1]} …", width)
    return lines


def _legible(text: str) -> str:
    # Pillow's own font has little but ASCII, and would draw a box for a letter with an accent.
    letters = (x for x in unicodedata.normalize("NFD", text) if not unicodedata.combining(x))
    return "".join(x if " " <= x <= "~" or x == "…" else "?" for x in letters)
