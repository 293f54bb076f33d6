"""Runs the demo, and draws its steps side by side."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pixgraph._src.core.kernels import Array
from pixgraph._src.demo import scene
from pixgraph._src.demo.inspection import inspect_tray
from pixgraph._src.storage.images import write_png

_MARGIN, _CAPTION = 16, 48
_INK, _ALERT = "#22252b", "#c8281e"
_LABEL_COLOURS = np.array(
    [
        (34, 37, 43),
        (102, 194, 165),
        (252, 141, 98),
        (141, 160, 203),
        (231, 138, 195),
        (166, 216, 84),
    ],
    np.uint8,
)


def run_demo() -> dict[str, Array]:
    photo = scene.photograph()
    colours = np.array([part.colour for part in scene.PARTS], np.float32) / 255
    areas = np.array([part.area for part in scene.PARTS], np.float32)
    found = inspect_tray(photo, scene.straightening_transform(), colours, areas)
    return {"photo": photo[0], **{key: tensor.numpy() for key, tensor in found.items()}}


def write_demo(path: Path) -> str:
    """Write the picture, and return a line on what was found."""
    found = run_demo()
    missing = [index for index in range(len(scene.PARTS)) if index not in found["places"]]
    panels = {
        "A tilted photo": Image.fromarray(found["photo"]),
        "ImageProjectiveTransform": Image.fromarray(found["straight"]),
        "ImageConnectedComponents": _draw_labels(found),
        "BipartiteMatch": _draw_matches(found, missing),
    }
    step = scene.WIDTH + _MARGIN
    size = _MARGIN + step * len(panels), _CAPTION + scene.HEIGHT + _MARGIN
    sheet = Image.new("RGB", size, "white")
    for index, (caption, panel) in enumerate(panels.items()):
        left = _MARGIN + index * step
        sheet.paste(panel, (left, _CAPTION))
        _write(sheet, (left + scene.WIDTH / 2, _CAPTION / 2), caption, _INK, 26)
    write_png(path, np.asarray(sheet))
    names = ", ".join(scene.PARTS[index].name for index in missing) or "none"
    return f"Found {len(found['places'])} of {len(scene.PARTS)} parts. Missing: {names}."


def _draw_labels(found: dict[str, Array]) -> Image.Image:
    image = Image.fromarray(_LABEL_COLOURS[found["labels"] % len(_LABEL_COLOURS)])
    for label, centre in enumerate(found["centres"].tolist(), start=1):
        _write(image, centre, str(label), _INK, 24)
    return image


def _draw_matches(found: dict[str, Array], missing: list[int]) -> Image.Image:
    # Drawn large and reduced, since Pillow's lines are not antialiased.
    image = Image.fromarray(found["straight"]).resize((2 * scene.WIDTH, 2 * scene.HEIGHT))
    draw = ImageDraw.Draw(image)
    for centre, place in zip(found["centres"], found["places"], strict=True):
        start, (x, y) = (2 * centre).tolist(), (2 * value for value in scene.PLACES[place])
        draw.line([*start, x, y], _INK, 5)
        draw.ellipse((x - 16, y - 16, x + 16, y + 16), scene.PARTS[place].colour, _INK, 5)
    image = image.reduce(2)
    for place in missing:
        _write(image, scene.PLACES[place], "missing", _ALERT, 19)
    return image


def _write(image: Image.Image, centre: tuple[float, float], text: str, ink: str, size: int) -> None:
    ImageDraw.Draw(image).text(centre, text, ink, ImageFont.load_default(size), anchor="mm")
