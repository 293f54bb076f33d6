"""`pg.io` and the JPEG quality functions, against Pillow and the PNG specification."""

import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pixgraph as pg

v1 = pg.compat.v1
PIXELS = np.random.default_rng(0).integers(0, 256, (19, 21, 3), np.uint8)
ACCURATE = "INTEGER_ACCURATE"  # The DCT that Pillow uses.


def saved(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def opened(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def test_files(tmp_path):
    path = tmp_path / "new" / "föto"
    pg.io.write_file(path, b"longer than the next")
    pg.io.write_file(str(path), b"\0\xff\r\n\0")
    assert list(path.parent.iterdir()) == [path]
    assert pg.io.read_file(path).numpy() == path.read_bytes() == b"\0\xff\r\n\0"
    with pytest.raises(pg.errors.NotFoundError, match="absent"):
        pg.io.read_file(tmp_path / "absent")


def test_a_graph_converts_a_file_each_time_it_runs(tmp_path):
    with pg.Graph().as_default(), v1.Session() as session:
        name = v1.placeholder(pg.string)
        image = pg.io.decode_png(pg.io.read_file(name), channels=3)
        assert image.shape.as_list() == [None, None, 3]
        write = pg.io.write_file(tmp_path / "out", pg.io.encode_png(image[::-1]))
        for pixels in (PIXELS, PIXELS[:4]):
            (tmp_path / "in").write_bytes(saved(pixels, "PNG"))
            session.run(write, {name: str(tmp_path / "in")})
            assert_array_equal(opened((tmp_path / "out").read_bytes()), pixels[::-1])


@pytest.mark.parametrize("kind", ["png", "bmp", "gif", "webp"])
def test_lossless_formats(kind):
    pixels = PIXELS[:8, :9]  # Few enough colours for a GIF.
    data = saved(pixels, kind, lossless=True)
    expected = pixels[None] if kind in ("gif", "webp") else pixels
    assert_array_equal(getattr(pg.io, f"decode_{kind}")(data), expected, strict=True)
    assert_array_equal(pg.io.decode_image(data), expected, strict=True)
    assert_array_equal(pg.io.decode_image(data, expand_animations=False), pixels, strict=True)
    assert not pg.io.is_jpeg(data)
    with pytest.raises(pg.errors.InvalidArgumentError, match="DecodeImage"):
        pg.io.decode_image(data[:40])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_are_from_zero_to_one(dtype):
    image = pg.io.decode_image(saved(PIXELS, "PNG"), dtype=dtype)
    assert image.dtype == dtype
    np.testing.assert_allclose(image, PIXELS / 255, 1e-6)


def test_decode_jpeg():
    data = saved(PIXELS, "JPEG", subsampling="4:4:4")
    assert pg.io.is_jpeg(data)
    assert_array_equal(pg.io.extract_jpeg_shape(data), PIXELS.shape)
    assert_array_equal(pg.io.decode_jpeg(data, dct_method=ACCURATE), opened(data))
    window = pg.io.decode_and_crop_jpeg(data, [2, 9, 5, 7], dct_method=ACCURATE)
    assert_array_equal(window, opened(data)[2:7, 9:16])


def test_encode_jpeg():
    data = pg.io.encode_jpeg(PIXELS, quality=60, progressive=True, x_density=72).numpy()
    assert_array_equal(opened(data), opened(saved(PIXELS, "JPEG", quality=60)))
    info = Image.open(io.BytesIO(data)).info
    assert (info["progressive"], info["dpi"]) == (1, (72, 300))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_encode_png(channels):
    with pytest.raises(TypeError, match="got float32"):
        pg.io.encode_png(np.ones((1, 1, channels), np.float32))
    batch = np.random.default_rng(0).integers(0, 256, (2, 5, 7, channels), np.uint8)
    files = pg.io.encode_png(batch).numpy()
    assert_array_equal([np.atleast_3d(opened(data)) for data in files], batch)


@pytest.mark.parametrize(("channels", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_png_keeps_16_bits(channels, colour_type):
    pixels = np.random.default_rng(0).integers(0, 2**16, (5, 7, channels), np.uint16)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = struct.pack(">IIBB3x", 7, 5, 16, colour_type)
    data = b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    )
    for file in (data, pg.io.encode_png(pixels)):
        assert_array_equal(pg.io.decode_png(file, dtype=pg.uint16), pixels, strict=True)
        assert_array_equal(pg.io.decode_png(file), pixels >> 8)


def test_decode_raw():
    assert_array_equal(pg.io.decode_raw([b"\1\2\3\0"], pg.int16, False), [[0x102, 0x300]])
    assert_array_equal(pg.io.decode_raw([b"a", b"abc"], pg.uint8, True, 2), [[97, 0], [97, 98]])
    assert_array_equal(v1.decode_raw(bytes=b"ab", out_type=pg.uint8), [97, 98])


def through_pillow(quality):
    return opened(saved(PIXELS, "JPEG", quality=quality))


@pytest.mark.parametrize("quality", [1, 40, 100])
def test_adjust_jpeg_quality(quality):
    expected = through_pillow(quality)
    assert_array_equal(
        pg.image.adjust_jpeg_quality(PIXELS, quality, ACCURATE), expected, strict=True
    )
    floats = pg.image.adjust_jpeg_quality(np.float32(PIXELS / 255), quality, ACCURATE)
    np.testing.assert_allclose(floats, np.float32(expected / 255), 1e-6, strict=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda n: pg.image.random_jpeg_quality(PIXELS, 10, 12, seed=n + 1),
        lambda n: pg.image.stateless_random_jpeg_quality(PIXELS, 10, 12, [n, 0]),
    ],
)
def test_random_qualities_stop_short_of_the_maximum(draw):
    allowed = {pg.image.adjust_jpeg_quality(PIXELS, q).numpy().tobytes() for q in (10, 11)}
    assert {draw(n).numpy().tobytes() for n in range(30)} == allowed


def test_bad_qualities():
    with pytest.raises(ValueError, match="0 <= min < max <= 100"):
        pg.image.random_jpeg_quality(PIXELS, 50, 50)
    with pytest.raises(pg.errors.InvalidArgumentError, match="101"):
        pg.image.adjust_jpeg_quality(PIXELS, 101)
