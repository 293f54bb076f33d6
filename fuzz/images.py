"""Image files, through the decoders and as `pixgraph run` reads them. The first byte picks how."""

import contextlib
import io
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from pixgraph._src.storage import images
from pixgraph._src.storage.codecs import bmp, format_of, gif, jpeg, png, webp

images.ignore_pillows_warnings()


def seeds():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 10, 4), np.uint8) // 64 * 85
    image = Image.fromarray(pixels)
    frames = {"save_all": True, "append_images": [image.rotate(90)]}
    exif = Image.Exif()
    exif[0x112] = 6
    ways = [
        *(("JPEG", mode, {"optimize": True}) for mode in ("L", "RGB", "CMYK")),
        ("JPEG", "RGB", {"progressive": True, "subsampling": 1, "exif": exif}),
        *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("PNG", "RGB", {"transparency": (0, 0, 0), "exif": exif}),
        *(("BMP", mode, {}) for mode in ("L", "RGB", "RGBA")),
        *(("GIF", "P", options) for options in ({}, frames)),
        *(("WEBP", "RGBA", options) for options in ({}, {"lossless": True}, frames)),
        *(("TIFF", "RGB", {"compression": x}) for x in ("raw", "tiff_lzw")),
    ]
    files = [png.encode(pixels.astype(np.uint16))]
    for kind, mode, options in ways:
        image.convert(mode).save(file := io.BytesIO(), kind, **options)
        files.append(file.getvalue())
    return [bytes([how]) + file for file in files for how in (0, 3, 0x45, 0x7A, 0x83)]


def with_right_checksums(file):
    data, at = bytearray(file), 8
    while (end := at + 8 + int.from_bytes(data[at : at + 4])) + 4 <= len(data):
        data[end : end + 4] = zlib.crc32(data[at + 4 : end]).to_bytes(4)
        at = end + 4
    return bytes(data)


def run(data):
    """The codecs are called directly, since an op would report a stray IndexError as a refusal."""
    how, file = int.from_bytes(data[:1]), data[1:]
    if file.startswith(b"\x89PNG"):
        file = with_right_checksums(file)
    if how & 0x80:
        Path("image").write_bytes(file)
        with contextlib.suppress(OSError):
            images.read_image(Path("image"), 1 + how % 4)
        return
    match format_of(file):
        case "JPEG":
            window = (1, 2, 3, 4) if how & 0x40 else ()
            fraction = 0.5 if how & 0x20 else 1
            flags = how & 1, not how & 2, how & 0x10
            options = jpeg.Options(1 << (how >> 2 & 3), *map(bool, flags), fraction, window)
            jpeg.decode(file, (0, 1, 3)[how % 3], options)
        case "PNG":
            png.decode(file, how % 5)
        case "GIF":
            gif.decode(file, first_only=bool(how & 1))
        case "BMP":
            bmp.decode(file, (0, 3, 4)[how % 3])
        case "WebP":
            webp.decode(file, (0, 3, 4)[how % 3], first_only=bool(how & 1))
