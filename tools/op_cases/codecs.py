"""Unusual image files, the encoders, and the ops on plain bytes."""

import gzip
import zlib

import numpy as np
import tensorflow as tf

from op_cases import Case
from op_cases.image_files import adobe, by_pillow, gif, gif_frame, jpeg, png

rng = np.random.default_rng(0)
ONE = (1, 1)
LAYOUTS = {
    "420": [(2, 2), ONE, ONE],
    "422": [(2, 1), ONE, ONE],
    "440": [(1, 2), ONE, ONE],
    "410": [(4, 2), ONE, ONE],
    "mixed": [(2, 2), (2, 1), (1, 2)],
    "four": [(2, 2), ONE, ONE, ONE],
}


def noise(*shape, top=256):
    return rng.integers(0, top, shape).astype(np.uint8 if top <= 256 else np.uint16)


def decoding(op, name, data, *, refused=False, **attrs):
    return Case(op, name, {"contents": data}, attrs, refused=refused)


def jpegs():
    for name, layout in LAYOUTS.items():
        yield decoding("DecodeJpeg", f"layout_{name}", jpeg(rng, 11, 19, layout))
        yield decoding("DecodeJpeg", f"tiny_{name}", jpeg(rng, 5, 7, layout), ratio=2)
    for transform, name in [(0, "mixed"), (0, "four"), (2, "four")]:
        data = jpeg(rng, 9, 10, LAYOUTS[name], adobe(transform))
        yield decoding("DecodeJpeg", f"adobe_{transform}_{name}", data)
    yield decoding("DecodeJpeg", "cmyk_as_grey", data, channels=1, refused=True)
    yield decoding(
        "DecodeJpeg", "rgb_as_grey", jpeg(rng, 9, 9, LAYOUTS["mixed"], adobe(0)), channels=1
    )

    data = by_pillow(noise(56, 16, 3), "JPEG")
    yield decoding("DecodeJpeg", "stray_bytes", data[:20] + b"abc" + data[20:])
    yield decoding("DecodeJpeg", "no_end", data[:-2], refused=True)
    yield decoding("DecodeJpeg", "no_end_recovered", data[:-2], try_recover_truncated=True)
    yield decoding("DecodeJpeg", "enough_rows", data[:-180], acceptable_fraction=0.3)
    yield decoding("DecodeJpeg", "few_rows", data[:-180], acceptable_fraction=0.9, refused=True)

    windows = [3, 16, 9, 8], [0, 5, 4, 7], [2, 16, 3, 2], [2, 16, 3, 4]
    for name, ratio in [("420", 1), ("422", 1), ("422", 2)]:
        data = jpeg(rng, 24, 56, LAYOUTS[name])
        for index, window in enumerate(windows):
            inputs = {"contents": data, "crop_window": np.int32(window)}
            yield Case("DecodeAndCropJpeg", f"{name}_{ratio}_{index}", inputs, {"ratio": ratio})


def pngs():
    for bits in (2, 16):
        samples = noise(5, 9, 1, top=2**bits)
        key = samples[0, 0].astype(">u2").tobytes()
        for name, chunks in {"key": {"tRNS": key}, "added_alpha": {}}.items():
            data = png(samples, 0, bits, True, **chunks)
            yield decoding("DecodePng", f"{name}_{bits}_bit", data, channels=4, dtype=tf.uint16)
    for bits, chunks in [(8, {"sRGB": b"\0"}), (16, {"gAMA": (220000).to_bytes(4)})]:
        data = png(noise(5, 9, 3, top=2**bits), 2, bits, **chunks)
        yield decoding("DecodePng", f"linear_grey_{bits}_bit", data, channels=1, dtype=tf.uint16)
    short = png(noise(9, 9, 3), 2, 8, IDAT=zlib.compress(b"\1" * 28 * 3))
    yield decoding("DecodePng", "too_few_rows", short, refused=True)


def animations():
    palette = noise(16, 3).tobytes()
    frames = [
        gif_frame(noise(4, 5, top=16), 1, 1, transparent=3, disposal=2),
        gif_frame(noise(9, 7, top=16), 0, 2, palette[::-1], 5, disposal=3, interlaced=True),
        gif_frame(noise(2, 2, top=16), 3, 3),
    ]
    data = gif(20, 20, palette, *frames)
    yield decoding("DecodeGif", "disposal_is_ignored", data)
    yield decoding("DecodeGif", "no_trailer", data[:-1])
    yield decoding("DecodeGif", "last_frame_cut", data[:-6])
    yield decoding("DecodeGif", "no_palette", gif(4, 5, b"", frames[0]), refused=True)
    yield decoding("DecodeImage", "first_frame_on_the_whole_canvas", data, expand_animations=False)

    webps = {
        "lossy": by_pillow(noise(5, 7, 3), "WEBP"),
        "lossless_alpha": by_pillow(noise(5, 7, 4), "WEBP", lossless=True),
        "animated": by_pillow([noise(5, 7, 3), noise(5, 7, 3)], "WEBP"),
    }
    for name, data in webps.items():
        yield decoding("DecodeWebP", name, data)
        yield decoding("DecodeImage", f"webp_{name}", data, expand_animations=name == "lossy")
    yield decoding("DecodeWebP", "truncated", webps["lossy"][:-20], refused=True)


def encoders():
    options = {
        "default": {},
        "progressive": {"progressive": True, "quality": 0},
        "optimized": {"optimize_size": True, "chroma_downsampling": False},
        "metadata": {"density_unit": "cm", "x_density": 7, "xmp_metadata": "<x/>"},
    }
    for name, attrs in options.items():
        yield Case("EncodeJpeg", name, {"image": noise(9, 18, 3)}, attrs)
    yield Case("EncodeJpeg", "grey", {"image": noise(9, 5, 1)}, {"format": "grayscale"})
    yield Case("EncodeJpeg", "alpha", {"image": noise(2, 2, 4)}, refused=True)
    for quality in (40, 101):
        inputs = {"images": noise(9, 5, 3), "quality": np.int32(quality)}
        yield Case("EncodeJpegVariableQuality", f"q{quality}", inputs, refused=quality > 100)
    # Without compression, the bytes do not depend on the make of zlib.
    for channels in (1, 2, 3, 4):
        for top in (2**8, 2**16):
            image = noise(*[2][: channels // 3], 6, 5, channels, top=top)
            yield Case("EncodePng", f"{channels}_of_{top}", {"image": image}, {"compression": 0})
    yield Case("EncodePng", "five_channels", {"image": noise(2, 2, 5)}, refused=True)


def plain_bytes():
    strings = np.array([b"", b"abc", b"abcdefghijk"], object)
    for length in (8, 3, 0):
        inputs = {"input_bytes": strings, "fixed_length": np.int32(length)}
        attrs = {"out_type": tf.int16, "little_endian": False}
        yield Case("DecodePaddedRaw", f"length_{length}", inputs, attrs, refused=length != 8)
    attrs = {"out_type": tf.complex64, "little_endian": False}
    yield Case("DecodeRaw", "complex_big_endian", {"bytes": b"abcdefghijklmnop"}, attrs)
    files = {"": b"abc", "ZLIB": zlib.compress(b"abc"), "GZIP": gzip.compress(b"abc", mtime=0) * 2}
    for kind, data in files.items():
        inputs = {"bytes": np.array([data, b""], object)}
        yield Case("DecodeCompressed", kind or "none", inputs, {"compression_type": kind})
    yield Case(
        "DecodeCompressed", "bad", {"bytes": b"abc"}, {"compression_type": "GZIP"}, refused=True
    )


def cases():
    for family in (jpegs, pngs, animations, encoders, plain_bytes):
        yield from family()
