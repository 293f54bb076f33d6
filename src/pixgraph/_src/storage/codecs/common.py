"""What the formats share."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Pixels: TypeAlias = npt.NDArray[Any]

MOST_IN_FRAMES = 1 << 30  # Pixels. A frame of a few bytes takes a whole canvas.


def check_size(*sizes: int, limit: int = 1 << 29) -> None:
    """Refuse the sizes that a header claims, ahead of any allocation. The limit is TensorFlow's."""
    if min(sizes) <= 0 or math.prod(sizes) >= limit:
        fault = "empty" if min(sizes) <= 0 else "too large"
        raise ValueError(f"the image is {fault}: {' x '.join(map(str, sizes))}.")


def fields(layout: str, data: bytes, start: int = 0) -> tuple[Any, ...]:
    try:
        return struct.unpack_from(layout, data, start)
    except struct.error:
        raise ValueError("the image is truncated or damaged.") from None


def decompress(mode: str, height: int, width: int, data: bytes, *decoder: Any) -> Pixels:
    """Return [height, width, channels] from one of Pillow's decoders, given by name and arguments.

    Its readers of whole files are passed over, since they convert pixels by other rules.
    """
    from PIL import Image

    try:
        image = Image.frombytes(mode, (width, height), data, *decoder)
    except ValueError as error:
        raise ValueError(f"the image is truncated or damaged: {error}.") from None
    return np.asarray(image).reshape(height, width, -1)


def luma(colour: Pixels, *, rounded: bool = False) -> Pixels:
    """Return grey by libpng's weights. It rounds 16 bits, and truncates 8 unless told not to."""
    half = 1 << 14 if rounded or colour.dtype == np.uint16 else 0
    weighted = colour @ np.array([[9797], [19234], [3737]], np.uint32)
    grey: Pixels = ((weighted + half) >> 15).astype(colour.dtype)
    return grey


def with_channels(
    pixels: Pixels,
    channels: int,
    *,
    to_grey: Callable[[Pixels], Pixels] = luma,
    opaque: int | None = None,
) -> Pixels:
    """Convert between grey, grey and alpha, RGB and RGBA. Alpha is never blended."""
    present = pixels.shape[-1]
    if channels in (0, present):
        return pixels
    colour = pixels[..., : 1 if present < 3 else 3]
    if channels >= 3 > present:
        colour = colour.repeat(3, axis=-1)
    elif channels < 3 <= present:
        colour = to_grey(colour)
    if channels in (1, 3):
        return colour
    alpha = pixels[..., -1:]
    if present in (1, 3):
        alpha = np.full_like(alpha, opaque or np.iinfo(pixels.dtype).max)
    return np.concat([colour, alpha], axis=-1)
