"""Writers of the image files that common libraries do not write."""

import io
import itertools
import struct
import zlib

import numpy as np
from PIL import Image

ADAM7 = np.s_[::8, ::8], np.s_[::8, 4::8], np.s_[4::8, ::4], np.s_[::4, 2::4]
ADAM7 += np.s_[2::4, ::2], np.s_[::2, 1::2], np.s_[1::2]


def by_pillow(pixels, kind, mode=None, **options):
    first, *rest = (
        Image.frombytes(mode, x.shape[1::-1], x.tobytes()) if mode else Image.fromarray(x)
        for x in (pixels if isinstance(pixels, list) else [pixels])
    )
    file = io.BytesIO()
    first.save(file, kind, **options, **({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()


def png(samples, kind, bits, interlaced=False, **chunks):
    def packed(row):
        if bits == 16:
            return row.astype(">u2").tobytes()
        return np.packbits(
            np.unpackbits(row.astype(np.uint8).reshape(-1, 1), 1)[:, -bits:]
        ).tobytes()

    passes = [samples[part] for part in ADAM7] if interlaced else [samples]
    rows = b"".join(b"\0" + packed(row) for part in passes for row in part if row.size)
    header = struct.pack(">IIBB2xB", *samples.shape[1::-1], bits, kind, interlaced)
    chunks = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""} | chunks
    named = [name.encode() + body for name, body in chunks.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(x) - 4).to_bytes(4) + x + zlib.crc32(x).to_bytes(4) for x in named
    )


def gif_frame(indices, top=0, left=0, palette=b"", transparent=None, disposal=0, interlaced=False):
    """Palettes have 16 colours. Clearing the table for each pixel makes each code a byte."""
    control = disposal << 2 | (transparent is not None), transparent or 0
    flags = (0x83 if palette else 0) | interlaced << 6
    codes = bytes([*itertools.chain(*((128, x) for x in indices.flat)), 129])
    blocks = [codes[at : at + 255] for at in range(0, len(codes), 255)]
    return (
        struct.pack("<3sB2xBx", b"!\xf9\x04", *control)
        + struct.pack("<c4HB", b",", left, top, *indices.shape[::-1], flags)
        + palette
        + b"\x07"
        + b"".join(bytes([len(block)]) + block for block in [*blocks, b""])
    )


def gif(height, width, palette, *frames):
    screen = struct.pack("<HHBBx", width, height, 0x83 if palette else 0, 1)
    return b"GIF89a" + screen + palette + b"".join(frames) + b";"


def jpeg(rng, height, width, sampling, extra=b""):
    """Random coefficients, in any layout. `sampling` is each component's blocks across and down."""

    def segment(marker, body):
        return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + bytes(body)

    def value(x):  # Its size has a code of four bits, in both tables.
        size = abs(x).bit_length()
        return f"{size:04b}" + (f"{x if x > 0 else x + 2**size - 1:0{size}b}" if x else "")

    across, down = np.max(sampling, axis=0) if len(sampling) > 1 else (1, 1)
    units = -(-height // (8 * down)) * -(-width // (8 * across))
    blocks = units * (sum(h * v for h, v in sampling) if len(sampling) > 1 else 1)
    coefficients = rng.choice([-9, -4, -1, 1, 4, 9], (blocks, 10)).tolist()
    bits = "".join("".join(map(value, block)) + value(0) for block in coefficients)
    bits += "1" * (-len(bits) % 8)
    table = [0, 0, 0, 8, *[0] * 12, *range(8)]
    frame = struct.pack(">BHHB", 8, height, width, len(sampling))
    frame += bytes(x for i, (h, v) in enumerate(sampling, 1) for x in (i, h << 4 | v, 0))
    scan = [len(sampling), *(x for i in range(len(sampling)) for x in (i + 1, 0)), 0, 63, 0]
    return (
        b"\xff\xd8"
        + extra
        + segment(0xDB, [0, *[7] * 64])
        + segment(0xC0, frame)
        + segment(0xC4, [0, *table, 16, *table])
        + segment(0xDA, scan)
        + int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
        + b"\xff\xd9"
    )


def adobe(transform):
    """The segment that gives a JPEG's colours: 0 for RGB or CMYK, 1 for YCbCr, 2 for YCCK."""
    return b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0" + bytes([transform])
