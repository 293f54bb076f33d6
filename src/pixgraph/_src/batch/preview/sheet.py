"""Lays the cells out, with a row for each input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from pixgraph._src.batch.preview import style
from pixgraph._src.batch.preview.cells import Cell, cells_of
from pixgraph._src.batch.preview.style import CELL, LINE
from pixgraph._src.storage.codecs.common import Pixels

MOST_ROWS = 16
_MARGIN, _CAPTION, _PADDING = 16, 22, 10


def contact_sheet(
    lines: Sequence[Mapping[str, Any]],
    root: Path,
    *,
    upright: bool,
    fed_size: tuple[int, int] | None,
) -> Pixels:
    """Return uint8 [height, width, 3] that shows the first MOST_ROWS lines of results.jsonl.

    The outputs' files are relative to `root`, and the inputs to the working directory. `upright`
    says whether the model saw its inputs turned by their EXIF tags. `fed_size` is the height and
    width that they were stretched to, if any, and so what boxes in pixels refer to.
    """
    with np.errstate(all="ignore"):  # Outputs may hold NaN and infinities.
        rows = [cells_of(x, root, upright=upright, fed_size=fed_size) for x in lines[:MOST_ROWS]]
    tiles = [[_tile(cell) for cell in row] for row in rows]
    heights = [max(tile.height for tile in row) + _MARGIN for row in tiles]
    step = CELL + _MARGIN
    size = _MARGIN + step * max(map(len, tiles), default=1), _MARGIN + sum(heights)
    sheet = Image.new("RGB", size, "white")
    for index, row in enumerate(tiles):
        for column, tile in enumerate(row):
            sheet.paste(tile, (_MARGIN + column * step, _MARGIN + sum(heights[:index])))
    return np.asarray(sheet)


def _tile(cell: Cell) -> Image.Image:
    ink = style.ALERT if cell.is_error else style.INK
    content = _card(cell.content, ink) if isinstance(cell.content, str) else cell.content
    tile = Image.new("RGB", (CELL, _CAPTION + content.height), "white")
    pen = ImageDraw.Draw(tile)
    pen.rectangle((0, _CAPTION, content.width - 1, tile.height), style.CARD)  # Shows through alpha.
    tile.paste(content, (0, _CAPTION), content)
    note = f"   {cell.note}" if cell.note else ""
    caption = style.shortened(cell.caption, CELL - style.width_of(note), keep_end=True)
    pen.text((0, 0), caption, ink, style.font())
    pen.text((style.width_of(caption), 0), note, style.FAINT, style.font())
    return tile


def _card(text: str, ink: str) -> Image.Image:
    room = CELL - 2 * _PADDING
    lines = style.wrapped(text, room, most_lines=room // LINE)
    card = Image.new("RGBA", (CELL, max(len(lines), 1) * LINE + 2 * _PADDING), style.CARD)
    pen = ImageDraw.Draw(card)
    for index, line in enumerate(lines):
        pen.text((_PADDING, _PADDING + index * LINE), line, ink, style.font())
    return card
