"""PNG, with the conversions that TensorFlow asks of libpng."""

from __future__ import annotations

import functools
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from pixgraph._src.storage.codecs.common import (
    Pixels,
    check_not_empty,
    check_size,
    decompress,
    fields,
    luma,
    with_channels,
)

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB, _PALETTE, _GREY_ALPHA, _RGBA = 0, 2, 3, 4, 6
# For each colour type, Pillow's mode for its samples, and the bits that one may have.
_LAYOUTS = {
    _GREY: ("P", (1, 2, 4, 8, 16)),
    _PALETTE: ("P", (1, 2, 4, 8)),
    _GREY_ALPHA: ("LA", (8, 16)),
    _RGB: ("RGB", (8, 16)),
    _RGBA: ("RGBA", (8, 16)),
}
_BEST_DEFLATE_RATIO = 1032
_SRGB_GAMMA = 0.45455


def decode(
    data: bytes, channels: int = 0, *, full_alpha: bool = False, sample_bytes: int = 1
) -> Pixels:
    """Return [height, width, channels] of uint8, or of uint16 if the file has 16 bits.

    Without `full_alpha`, an added alpha is TensorFlow's: 1, 3 or 15 for a file of 1, 2 or 4 bits.
    """
    chunks, stream = _parse(data)
    width, height, bits, kind, interlaced = fields(">IIBB2xB", chunks.get(b"IHDR", b""))
    mode, depths = _LAYOUTS.get(kind, ("", ()))
    if bits not in depths:
        raise ValueError(f"a PNG cannot have colour type {kind} with {bits} bits.")
    stored = 3 + (b"tRNS" in chunks) if kind == _PALETTE else len(mode)
    check_size(height, width, max(channels, stored) * max(sample_bytes, bits // 8))
    size = height * (1 + width * len(mode) * bits // 8)
    too_short = ValueError(f"the PNG is truncated: it has too few pixels for {height} x {width}.")
    if size > len(stream) * _BEST_DEFLATE_RATIO:
        raise too_short
    pixels = samples = _samples(stream, mode, height, width, bits, interlaced)
    # Where the stream ends early, Pillow leaves the last rows blank and says nothing.
    if not samples[-2:].any(axis=(1, 2)).all() and _inflated_size(stream, size) < size:
        raise too_short

    transparency = chunks.get(b"tRNS", b"")
    if kind == _PALETTE:
        pixels = _palette(chunks.get(b"PLTE", b""), transparency).take(samples[..., 0], axis=0)
    elif bits < 8:
        pixels = samples * (255 // (2**bits - 1))
    has_key = kind in (_GREY, _RGB) and len(transparency) == 2 * len(mode)
    if has_key and channels in (2, 4):
        key = np.frombuffer(transparency, ">u2") & (2**bits - 1)
        alpha = (samples != key).any(axis=2, keepdims=True) * np.iinfo(pixels.dtype).max
        pixels = np.concat([pixels, alpha.astype(pixels.dtype)], axis=2)
    to_grey, opaque = functools.partial(_to_grey, chunks), None if full_alpha else 2**bits - 1
    return with_channels(pixels, channels, to_grey=to_grey, opaque=opaque)


def _parse(data: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """Return the chunks that come ahead of the pixels, and the compressed pixels."""
    chunks: dict[bytes, bytes] = {}
    stream = []
    for name, body in _chunks(data):
        if name == b"IDAT":
            stream.append(body)
        elif not stream:
            chunks.setdefault(name, body)
    return chunks, b"".join(stream)


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at, name = len(_SIGNATURE), b""
    while name != b"IEND":
        size, name = fields(">I4s", data, at)
        (checksum,) = fields(">I", data, at + 8 + size)
        body = data[at + 8 : at + 8 + size]
        if zlib.crc32(body, zlib.crc32(name)) == checksum:
            yield name, body
        elif name[:1].isupper():  # The others are optional.
            raise ValueError(f"the PNG is damaged: its chunk {name!r} has the wrong checksum.")
        at += 12 + size


def _samples(stream: bytes, mode: str, height: int, width: int, bits: int, laced: int) -> Pixels:
    def read(mode: str, packing: str) -> Pixels:
        return decompress(mode, height, width, stream, "zip", packing, laced)

    if bits <= 8:
        return read(mode, mode if bits == 8 else f"P;{bits}")
    # Pillow holds at most four bytes to a pixel. Wider ones take a pass for each half of a sample.
    if len(mode) <= 2:
        as_bytes = "LA" if mode == "P" else "RGBA"
        return read(as_bytes, as_bytes).view(">u2").astype(np.uint16)
    high, low = read(mode, f"{mode};16B"), read(mode, f"{mode};16L")
    return np.stack([high, low], axis=3).view(">u2")[..., 0].astype(np.uint16)


def _inflated_size(stream: bytes, most: int) -> int:
    try:
        return len(zlib.decompressobj().decompress(stream, most))
    except zlib.error as error:
        raise ValueError(f"the PNG is damaged: {error}.") from None


def _palette(colours: bytes, alphas: bytes) -> Pixels:
    count = len(colours) // 3
    if not 0 < count <= 256 or len(colours) % 3:
        raise ValueError("the PNG's palette is missing or damaged.")
    table = np.frombuffer(colours.ljust(3 * 256, b"\0"), np.uint8).reshape(256, 3)
    if not 0 < len(alphas) <= count:
        return table
    return np.column_stack([table, np.frombuffer(alphas.ljust(256, b"\xff"), np.uint8)])


def _to_grey(chunks: dict[bytes, bytes], colour: Pixels) -> Pixels:
    """Mix the channels in linear light, if the file says how to get there."""
    gamma = _SRGB_GAMMA if b"sRGB" in chunks else int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5
    if not 0.00016 <= gamma <= 6250 or 0.95 <= gamma <= 1.05:  # Ignored by libpng.
        return luma(colour)
    top = np.iinfo(colour.dtype).max

    def raised(values: Pixels, power: float) -> Pixels:
        table = np.floor(top * (np.arange(top + 1) / top) ** power + 0.5)
        return table.astype(colour.dtype).take(values)

    power = round(1 / gamma, 5)  # libpng's fixed point.
    grey = raised(luma(raised(colour, power), rounded=True), round(1 / power, 5))
    return np.where((colour == colour[..., :1]).all(axis=2, keepdims=True), colour[..., :1], grey)


def encode(pixels: Pixels, level: int = -1) -> bytes:
    """Write uint8 or uint16 [height, width, 1 to 4 channels] at one of zlib's levels."""
    height, width, channels = pixels.shape
    check_not_empty(pixels)
    kind = (_GREY, _GREY_ALPHA, _RGB, _RGBA)[channels - 1]
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, kind)
    rows = pixels.astype(pixels.dtype.newbyteorder(">"), order="C").reshape(height, -1)
    stream = _deflated(_filtered(rows.view(np.uint8), channels * pixels.itemsize), level)
    pieces = [(b"IDAT", stream[at : at + 8192]) for at in range(0, len(stream), 8192)]
    return _SIGNATURE + b"".join(
        len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)
        for name, body in [(b"IHDR", header), *pieces, (b"IEND", b"")]
    )


def _deflated(rows: Pixels, level: int) -> bytes:
    """Compress with libpng's settings, under a header that claims the least window that serves."""
    deflate = zlib.compressobj(level, memLevel=9, strategy=zlib.Z_FILTERED)
    stream = deflate.compress(rows.tobytes()) + deflate.flush()
    window = min(max((rows.size - 1).bit_length() - 8, 0), 7)
    header = (window << 4 | 8) << 8 | stream[1] & 0xE0
    return (header + 31 - header % 31).to_bytes(2) + stream[2:]


def _filtered(rows: Pixels, step: int) -> Pixels:
    """Return each row behind the number of the predictor that leaves the least of it."""
    padded = np.pad(rows, [(1, 0), (step, 0)]).astype(np.int16)
    left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    to_left, to_up, to_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    paeth = np.where(to_up <= to_corner, up, corner)
    paeth = np.where(to_left <= np.minimum(to_up, to_corner), left, paeth)
    is_line = len(rows) == 1 or rows.shape[1] == step
    guesses = (left, up) if is_line else (left, up, (left + up) >> 1, paeth)
    rests = np.stack([rows, *(rows - guess.astype(np.uint8) for guess in guesses)])
    best = np.minimum(rests, -rests).sum(axis=2).argmin(axis=0)
    return np.column_stack([best.astype(np.uint8), rests[best, np.arange(len(rows))]])
