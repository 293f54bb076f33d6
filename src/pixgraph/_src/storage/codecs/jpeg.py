"""JPEG, through two bindings of libjpeg-turbo, which is TensorFlow's library too.

simplejpeg has every choice of DCT and upscaling, but takes only tidy files with common layouts.
Pillow takes any file and writes TensorFlow's bytes, but ties the fast DCT to plain upscaling.
"""

from __future__ import annotations

import contextlib
import io
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pixgraph._src.core import limits
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.storage.codecs import jpeg_chroma
from pixgraph._src.storage.codecs.common import (
    Pixels,
    check_not_empty,
    check_size,
    decompress,
    limit_is_raised,
    past_their_limit,
)
from pixgraph._src.storage.codecs.jpeg_header import (
    END,
    Header,
    count_scans,
    read_header,
    tidied,
    untransformed,
)

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_TENSORFLOWS_LIMIT = 1 << 29
_MOST_SCANS = 500  # Encoders write about 10. Each is a pass over the image, and may take 12 bytes.
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_buffer_lock = new_lock()


class Options(NamedTuple):
    ratio: int = 1
    fast_dct: bool = True
    fancy_upscaling: bool = True
    recover: bool = False  # From truncation, with grey for the missing rows.
    acceptable_fraction: float = 1  # Of the rows, with black for the missing ones.
    window: Sequence[int] = ()  # Top, left, height and width.


DEFAULTS = Options()


def decode(
    data: bytes, channels: int = 0, options: Options = DEFAULTS, *, sample_bytes: int = 1
) -> Pixels:
    """Return [height, width, 1 or 3]. Grey is the stored luma."""
    header = read_header(data)
    components = len(header.sampling)
    if components not in _MODES:
        raise ValueError(f"a JPEG must have 1, 3 or 4 components, got {components}.")
    if components == 4 and channels == 1:
        raise ValueError("a CMYK JPEG has no grey. Decode it with channels=3.")
    _check_cost(data, header, options.ratio, (channels or components) * sample_bytes)
    mode = _MODES[components if components == 4 else channels or components]
    pixels = (_window if options.window else _whole)(data, header, mode, options)
    if mode == "CMYK":
        light = (pixels if header.adobe else ~pixels).astype(np.uint16)
        pixels = (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)
    return pixels


def _check_cost(data: bytes, header: Header, ratio: int, pixel_bytes: int) -> None:
    (height, width), components = header.size(ratio), len(header.sampling)
    check_size(height, width, pixel_bytes)
    if height * width * components >= _TENSORFLOWS_LIMIT and not limit_is_raised():
        raise past_their_limit("TensorFlow", f"{_TENSORFLOWS_LIMIT:,} samples in a JPEG")
    if header.progressive:  # Two bytes of each sample are held, whatever the ratio.
        samples = header.height * header.width * components
        limits.check_bytes(2 * samples, "decoding the progressive JPEG")
        if (scans := count_scans(data)) > _MOST_SCANS:
            raise ValueError(f"the JPEG has {scans:,} scans, and may have {_MOST_SCANS}.")


def _whole(data: bytes, header: Header, mode: str, options: Options) -> Pixels:
    if data.rfind(END) >= 0:  # Or it would fill the whole image before it said so.
        with contextlib.suppress(ValueError):
            return _by_simplejpeg(data, header, mode, options, strict=True)
    data = tidied(data)
    if not data.endswith(END):
        return _truncated(data, header, mode, options)

    # Pillow goes first since, unlike simplejpeg, it tells a fatal flaw from a harmless one.
    size = header.size(options.ratio)
    pixels = decompress(mode, *size, data, "jpeg", mode, "", options.ratio, options.fast_dct)
    with contextlib.suppress(ValueError):
        return _by_simplejpeg(data, header, mode, options, strict=False)
    axes = jpeg_chroma.smoothed_axes(header, options.ratio)
    if options.fast_dct and options.fancy_upscaling and np.any(axes):
        components = _components(data, header, options)
        return jpeg_chroma.convert(jpeg_chroma.smooth(components, axes), header, mode)
    return pixels


def _by_simplejpeg(
    data: bytes, header: Header, mode: str, options: Options, *, strict: bool
) -> Pixels:
    import simplejpeg

    if options.ratio > 1 and max(header.height, header.width) < 8:
        raise ValueError("simplejpeg infers the ratio from the size, which is too small to tell.")
    height, width = header.size(options.ratio)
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


def _components(data: bytes, header: Header, options: Options) -> Pixels:
    plainly = options._replace(fancy_upscaling=False)
    return _whole(untransformed(data), header, _MODES[len(header.sampling)], plainly)


def _window(data: bytes, header: Header, mode: str, options: Options) -> Pixels:
    top, left, height, width = options.window
    size = header.size(options.ratio)
    if top + height > size[0] or left + width > size[1]:
        raise ValueError(f"the window {list(options.window)} leaves the image, of size {size}.")
    pixels = _whole(data, header, mode, options)[top : top + height, left : left + width].copy()
    axes = jpeg_chroma.smoothed_axes(header, options.ratio)
    if not (options.fancy_upscaling and any(across for _, across in axes)):
        return pixels

    # libjpeg decodes from the unit that holds the window's left edge, and as far as its right edge.
    # It takes those for the image's edges, which changes the outermost columns' chroma.
    start = left - left % (header.unit[1] * 8 // options.ratio)
    components = _components(data, header, options)[:, start : left + width]
    if components.shape[1] <= 2:
        axes = [(down and not across, False) for down, across in axes]
    for x in {0, width - 1}:
        column = left - start + x
        first = max(0, column - column % 2 - 2)  # Only a neighbouring sample counts.
        strip = jpeg_chroma.smooth(components[:, first : column + 3], axes)[top : top + height]
        pixels[:, x] = jpeg_chroma.convert(strip, header, mode)[:, column - first]
    return pixels


def _truncated(data: bytes, header: Header, mode: str, options: Options) -> Pixels:
    if options.recover:
        return _whole(data + END, header, mode, options)
    if options.acceptable_fraction < 1 and not header.progressive:
        rows = _intact_rows(data, header, options)
        if rows >= options.acceptable_fraction * header.size(options.ratio)[0]:
            pixels = _whole(data + END, header, mode, options).copy()
            pixels[rows:] = 0
            return pixels
    raise ValueError("the JPEG is truncated. try_recover_truncated=True decodes what is there.")


def _intact_rows(data: bytes, header: Header, options: Options) -> int:
    """Count the rows that libjpeg gives before it runs dry: those that no ending would change."""
    # After 0xFF, any byte but 0 would make a marker.
    filler = b"\0" * data.endswith(b"\xff") + b"\x55" * 64
    whole = options._replace(acceptable_fraction=1)
    one, other = (_components(data + end, header, whole) for end in (END, filler + END))
    changed = (one != other).any(axis=(1, 2))
    down = header.unit[0]
    unit_rows = down * 8 // options.ratio
    rows = int(changed.argmax() if changed.any() else len(changed) - 1) // unit_rows * unit_rows
    looks_ahead = any(axes[0] for axes in jpeg_chroma.smoothed_axes(header, options.ratio))
    return max(0, rows - down) if options.fancy_upscaling and looks_ahead else rows


def encode(
    pixels: Pixels,
    quality: int = 95,
    *,
    progressive: bool = False,
    optimize: bool = False,
    halve_chroma: bool = True,
    density: tuple[int, int, int] = (1, 300, 300),
    xmp: bytes = b"",
) -> bytes:
    """Write uint8 [height, width, 1 or 3]. `density` is JFIF's unit, and then x and y."""
    from PIL import Image

    check_not_empty(pixels)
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
    metadata = b"\xff\xe1" + (len(_XMP + xmp) + 2).to_bytes(2) + _XMP + xmp if xmp else b""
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
