"""JPEG, through two builds of libjpeg-turbo, which is TensorFlow's library too.

simplejpeg has every choice of DCT and upsampling, but takes only tidy files with common layouts.
Pillow takes any file, and writes TensorFlow's bytes.
"""

from __future__ import annotations

import contextlib
import io
import re
import struct
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixgraph._src.storage.codecs.common import Pixels, check_size, decompress, fields

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _EXIF, _ADOBE = 0xDA, 0xE0, 0xE1, 0xEE
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = (0xC2, 0xCA)
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # Any that may not stand inside a scan.
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_buffer_lock = threading.Lock()


class Header(NamedTuple):
    height: int
    width: int
    sampling: list[tuple[int, int]]  # Each component's blocks in a unit, down and across.
    progressive: bool
    adobe: bool  # Adobe's programs store the inverse of each ink.


class Options(NamedTuple):
    ratio: int = 1
    fast_dct: bool = True
    fancy_upscaling: bool = True
    recover: bool = False
    acceptable_fraction: float = 1


def read_header(data: bytes) -> Header:
    segments = {}
    for marker, segment in _segments(data):
        segments[marker] = segment
        if marker == _SCAN:
            break
    frame = min(_FRAMES & segments.keys(), default=None)
    if frame is None or _SCAN not in segments:
        raise ValueError("the JPEG's header is truncated or damaged.")
    height, width, count = fields(">5xHHB", segments[frame])
    sampling = [(x & 15, x >> 4) for x in fields("10x" + "xBx" * count, segments[frame])]
    adobe = segments.get(_ADOBE, b"").startswith(b"Adobe", 4)
    return Header(height, width, sampling, frame in _PROGRESSIVE, adobe)


def _segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each marker with its segment, and then, after a scan's, 0 with the coded pixels."""
    at, marker = len(_START), 0
    while True:
        found = _MARKER.search(data, at)
        if marker == _SCAN:
            yield 0, data[at : found.start() if found else None]
        if not found:
            return
        marker = found[0][1]
        if found[0] == _END:
            yield marker, _END
            return
        at = found.end() + max(2, int.from_bytes(data[found.end() : found.end() + 2]))
        if at > len(data):
            return
        yield marker, data[found.start() : at]


def decode(data: bytes, channels: int = 0, options: Options = Options()) -> Pixels:  # noqa: B008
    """Return [height, width, 1 or 3]. Grey is the stored luma."""
    header = read_header(data)
    components = len(header.sampling)
    if components not in (1, 3, 4):
        raise ValueError(f"a JPEG must have 1, 3 or 4 components, got {components}.")
    if components == 4 and channels == 1:
        raise ValueError("a CMYK JPEG has no grey. Decode it with channels=3.")
    check_size(*_scaled(header, options.ratio), components)
    mode = "CMYK" if components == 4 else "L" if (channels or components) == 1 else "RGB"
    try:
        pixels = _by_simplejpeg(data, header, mode, options, strict=True)
    except ValueError:
        pixels = _untidy(data, header, mode, options)
    if mode == "CMYK":
        light = (pixels if header.adobe else ~pixels).astype(np.uint16)
        pixels = (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)
    return pixels


def _scaled(header: Header, ratio: int) -> tuple[int, int]:
    return -(-header.height // ratio), -(-header.width // ratio)


def _by_simplejpeg(
    data: bytes, header: Header, mode: str, options: Options, *, strict: bool
) -> Pixels:
    import simplejpeg

    height, width = _scaled(header, options.ratio)
    if options.ratio > 1 and max(header.height, header.width) < 8:
        raise ValueError("simplejpeg infers the ratio from the size, which is too small to tell.")
    pixels: Pixels = simplejpeg.decode_jpeg(
        data,
        "GRAY" if mode == "L" else mode,
        fastdct=options.fast_dct,
        fastupsample=not options.fancy_upscaling,
        min_height=height,
        min_width=width,
        strict=strict,
    )
    return pixels


def _untidy(data: bytes, header: Header, mode: str, options: Options) -> Pixels:
    data = _START + b"".join(segment for _, segment in _segments(data))
    whole = data.endswith(_END)
    if not (whole or options.recover):
        raise ValueError("the JPEG is truncated. try_recover_truncated=True decodes what is there.")
    data += b"" if whole else _END
    # Pillow goes first since, unlike simplejpeg, it tells a fatal flaw from a harmless one.
    size, fast = _scaled(header, options.ratio), options.fast_dct
    pixels = decompress(mode, *size, data, "jpeg", mode, "", options.ratio, fast)
    with contextlib.suppress(ValueError):
        return _by_simplejpeg(data, header, mode, options, strict=False)
    return pixels


def encode(
    pixels: Pixels,
    quality: int = 95,
    *,
    progressive: bool = False,
    optimize: bool = False,
    halve_chroma: bool = True,
    density: tuple[int, int, int] = (0, 1, 1),
    xmp: bytes = b"",
) -> bytes:
    """Write uint8 [height, width, 1 or 3]. `density` is JFIF's unit, and then x and y."""
    from PIL import Image

    check_size(*pixels.shape)
    if max(pixels.shape) > 65500:
        raise ValueError(f"a JPEG's sides are at most 65500, got {list(pixels.shape[:2])}.")
    if len(_XMP + xmp) > 65533:
        raise ValueError(f"the XMP metadata is too long for a JPEG, at {len(xmp)} bytes.")
    grey, file = pixels.shape[2] == 1, io.BytesIO()
    with _room_for(4 * pixels.size + 4096) if progressive or optimize else contextlib.nullcontext():
        Image.fromarray(pixels[..., 0] if grey else pixels).save(
            file,
            "JPEG",
            quality=quality,
            progressive=progressive,
            optimize=optimize,
            subsampling="4:2:0" if halve_chroma and not grey else "4:4:4",
        )
    data = file.getvalue()
    unit, x, y = density
    jfif = data[:13] + struct.pack(">BHH", unit, x & 0xFFFF, y & 0xFFFF) + data[18:20]
    metadata = struct.pack(">BBH", 0xFF, _EXIF, len(_XMP + xmp) + 2) + _XMP + xmp if xmp else b""
    return jfif + metadata + data[20:]


@contextlib.contextmanager
def _room_for(size: int) -> Iterator[None]:
    """A file written in two passes must fit Pillow's buffer, which is too small for noise."""
    from PIL import ImageFile

    with _buffer_lock:
        usual, ImageFile.MAXBLOCK = ImageFile.MAXBLOCK, max(ImageFile.MAXBLOCK, size)
        try:
            yield
        finally:
            ImageFile.MAXBLOCK = usual
