"""BMP, as TensorFlow reads it: plain rows of 8, 24 or 32 bits, with no palette and no masks."""

from __future__ import annotations

import numpy as np

from pixgraph._src.storage.codecs.common import Pixels, check_size, fields, with_channels

_ORDERS = {8: [0], 24: [2, 1, 0], 32: [2, 1, 0, 3]}


def decode(data: bytes, channels: int = 0, *, sample_bytes: int = 1) -> Pixels:
    start, width, height, bits = fields("<10xI4xii2xh2x", data)
    if bits not in _ORDERS:
        raise ValueError(f"a BMP must have 8, 24 or 32 bits to a pixel, got {bits}.")
    check_size(abs(height), width, (channels or bits // 8) * sample_bytes)
    used = width * bits // 8
    stride = used + -used % 4
    if len(data) < start + abs(height) * stride:
        raise ValueError("the BMP is truncated, or compressed.")
    rows = np.frombuffer(data, np.uint8, abs(height) * stride, start).reshape(-1, stride)
    pixels = rows[:: -1 if height > 0 else 1, :used].reshape(abs(height), width, -1)
    return with_channels(pixels.take(_ORDERS[bits], axis=2), channels)
