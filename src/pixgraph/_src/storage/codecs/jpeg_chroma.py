"""The last two steps of libjpeg, for the calls that neither binding of it can make.

They take [height, width, components], in which a subsampled component repeats its samples.
"""

from __future__ import annotations

import numpy as np

from pixgraph._src.storage.codecs.common import Pixels
from pixgraph._src.storage.codecs.jpeg_header import Header


def smoothed_axes(header: Header, ratio: int) -> list[tuple[bool, bool]]:
    """Return whether fancy upscaling interpolates each component down, and across."""
    axes = []
    for blocks_down, blocks_across in header.sampling:
        down, across = header.unit[0] // blocks_down, header.unit[1] // blocks_across
        spare = ratio  # In place of upscaling a component, libjpeg shrinks it less.
        while spare > 1 and down % 2 == across % 2 == 0:
            down, across, spare = down // 2, across // 2, spare // 2
        too_narrow = across == 2 and header.size(ratio)[1] <= 4
        repeated = ratio == 8 or max(down, across) > 2 or too_narrow
        axes.append((down == 2 and not repeated, across == 2 and not repeated))
    return axes


def smooth(components: Pixels, axes: list[tuple[bool, bool]]) -> Pixels:
    """Weigh the nearest sample by 3 and the next by 1, with a rounding that alternates."""
    height, width, _ = components.shape
    result = components.copy()
    for index, (down, across) in enumerate(axes):
        plane: Pixels = components[:: 1 + down, :: 1 + across, index].astype(np.uint16)
        if down and across:
            plane = _doubled(_doubled(plane, 0, 0).T, 8, 7).T >> 4
        elif down or across:
            plane = (_doubled(plane, 1, 2) if down else _doubled(plane.T, 1, 2).T) >> 2
        result[..., index] = plane[:height, :width]
    return result


def _doubled(rows: Pixels, even_bias: int, odd_bias: int) -> Pixels:
    padded = np.pad(rows, [(1, 1), (0, 0)], "edge")
    pairs = 3 * rows + padded[:-2] + even_bias, 3 * rows + padded[2:] + odd_bias
    return np.stack(pairs, axis=1).reshape(2 * len(rows), -1)


def convert(components: Pixels, header: Header, mode: str) -> Pixels:
    """Return the colours for "L", "RGB" or "CMYK", in libjpeg's fixed point."""
    if mode == "L" and not header.ycc:
        return _descaled(components @ np.array([[19595], [38470], [7471]])).astype(np.uint8)
    if mode == "L" or not header.ycc:
        return components[..., : len(mode)]
    blue, red = (components[..., index].astype(np.int32) - 128 for index in (1, 2))
    shifts = np.dstack([91881 * red, -22554 * blue - 46802 * red, 116130 * blue])
    rgb: Pixels = (components[..., :1] + _descaled(shifts)).clip(0, 255).astype(np.uint8)
    return rgb if mode == "RGB" else np.dstack([~rgb, components[..., 3]])


def _descaled(x: Pixels) -> Pixels:
    rounded: Pixels = (x + (1 << 15)) >> 16
    return rounded
