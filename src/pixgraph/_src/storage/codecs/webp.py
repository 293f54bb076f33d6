"""WebP, still or animated."""

from __future__ import annotations

import io

import numpy as np

from pixgraph._src.storage.codecs.common import (
    Pixels,
    check_size,
    fields,
    with_channels,
    within_pillows_limit,
)

_ANIMATED = 2


def check_canvas(data: bytes) -> None:
    """The library allocates the canvas as Pillow opens the file. Any other format passes."""
    if data[8:16] == b"WEBPVP8X":
        width, height = (int.from_bytes(size, "little") + 1 for size in fields("24x3s3s", data))
        check_size(height, width, 3)


def decode(
    data: bytes, channels: int = 0, *, first_only: bool = False, sample_bytes: int = 1
) -> Pixels:
    """Return [frames, height, width, channels], by default RGBA if it has alpha or is animated."""
    from PIL.WebPImagePlugin import WebPImageFile

    chunk, flags = fields("12x4s4xB", data)
    check_canvas(data)
    try:
        with within_pillows_limit():
            image = WebPImageFile(io.BytesIO(data))
        mode = "RGBA" if chunk == b"VP8X" and flags & _ANIMATED else image.mode
        count = 1 if first_only else image.n_frames
        check_size(image.height, image.width, max(channels, len(mode)) * sample_bytes, count)
        frames = np.empty((count, image.height, image.width, len(mode)), np.uint8)
        for index in range(count):
            image.seek(index)
            frames[index] = image.convert(mode)
    except (OSError, EOFError, SyntaxError) as error:
        raise ValueError(f"the WebP is truncated or damaged: {error}.") from None
    return with_channels(frames, channels)
