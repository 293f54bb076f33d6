"""What to show for a line of results.jsonl."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pixgraph._src.batch.failures import EXPECTED_ERRORS
from pixgraph._src.batch.preview import boxes, pictures, stored
from pixgraph._src.core.kernels import Array
from pixgraph._src.storage.images import read_image

_MOST_OUTPUTS = 6


@dataclass(frozen=True)
class Cell:
    caption: str
    content: Image.Image | str
    note: str = ""
    is_error: bool = False


def cells_of(
    line: Mapping[str, Any], root: Path, *, upright: bool, fed_size: tuple[int, int] | None
) -> list[Cell]:
    """Return the input's cell, and then those of its outputs or of its error."""
    first, size = _input_cell(line["input"], upright)
    if "error" in line:
        return [first, Cell("error", line["error"], is_error=True)]
    cells, outputs, top = [], dict(line.get("outputs", {})), line.get("top", {})
    input_size = fed_size or size

    # All below is guesswork on any model's values, and no wrong guess may cost the sheet.
    with contextlib.suppress(Exception):
        found = boxes.find(_arrays(outputs, root))
        if found and isinstance(first.content, Image.Image):
            cells.append(Cell(found.keys[0], *boxes.draw(found, first.content, input_size)))
            outputs = {key: x for key, x in outputs.items() if key not in found.keys}
    for key, output in outputs.items():
        try:
            if top.get(key):
                cells.append(Cell(key, _ranking(top[key])))
            else:
                cells.append(_output_cell(key, output, root, input_size))
        except Exception as error:
            cells.append(Cell(key, f"It cannot be shown: {error}", is_error=True))
    return [first, *_at_most(cells)]


def _input_cell(name: str, upright: bool) -> tuple[Cell, tuple[int, int]]:
    """Return the input's height and width too."""
    try:
        pixels = _as_uint8(read_image(Path(name), 3, upright=upright))
    except EXPECTED_ERRORS:
        return Cell(name, "It cannot be read."), (1, 1)
    return Cell(name, pictures.thumbnail(pixels)), pixels.shape[:2]


def _arrays(outputs: Mapping[str, Any], root: Path) -> dict[str, Array]:
    arrays = {}
    for key, output in outputs.items():
        with contextlib.suppress(OSError, ValueError, EOFError):  # Its own cell reports that.
            arrays[key] = stored.array_of(output, root)
    return {key: array for key, array in arrays.items() if array is not None}


def _output_cell(key: str, output: Any, root: Path, input_size: tuple[int, int]) -> Cell:
    if files := stored.picture_files(output):
        image, note = pictures.draw(key, _read_picture(root / files[0]))
        return Cell(key, image, f"first of {len(files)}" if files[1:] else note)
    array = stored.array_of(output, root)
    planes = None if array is None else pictures.with_channels_last(array, input_size)
    if planes is None:
        return Cell(key, stored.in_words(output, array))
    if isinstance(output, list) and planes.dtype.kind == "i" and np.all(planes >> 8 == 0):
        planes = planes.astype(np.uint8)  # The line has lost the dtype, and this is the likeliest.
    return Cell(key, *pictures.draw(key, planes))


def _read_picture(path: Path) -> Array:
    """Return RGBA, or one channel if the picture is grey, as a label map is."""
    pixels = read_image(path, 4, upright=False)
    is_opaque = pixels[..., 3].min() == np.iinfo(pixels.dtype).max
    is_grey = is_opaque and (pixels[..., 1:3] == pixels[..., :1]).all()
    return pixels[..., :1] if is_grey else _as_uint8(pixels)


def _as_uint8(pixels: Array) -> Array:
    return (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels


def _ranking(top: Sequence[Mapping[str, Any]]) -> str:
    names = (entry.get("label", f"class {entry['index']}") for entry in top)
    scores = (stored.as_text(entry["score"]) for entry in top)
    return "\n".join(f"{name}: {score}" for name, score in zip(names, scores, strict=True))


def _at_most(cells: list[Cell]) -> list[Cell]:
    if len(cells) <= _MOST_OUTPUTS:
        return cells
    cells = sorted(cells, key=lambda cell: isinstance(cell.content, str))  # Pictures first.
    shown, rest = cells[: _MOST_OUTPUTS - 1], cells[_MOST_OUTPUTS - 1 :]
    return [*shown, Cell(f"and {len(rest)} more", "\n".join(cell.caption for cell in rest))]
