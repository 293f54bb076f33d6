"""Images that are damaged, or that claim more than the limits allow."""

import io
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from PIL import Image

import pixgraph as pg
from pixgraph._src.storage.images import read_image

PIXELS = np.random.default_rng(0).integers(0, 2, (10, 12, 3), np.uint8) * 255
DECODED = ["JPEG", "PNG", "GIF", "BMP", "WEBP"]
Invalid, Exhausted = pg.errors.InvalidArgumentError, pg.errors.ResourceExhaustedError


def encoded(kind, **options):
    Image.fromarray(PIXELS).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def replaced(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def claiming(kind, side, **options):
    """Return a small file whose header says that it has `side` x `side` pixels."""
    data = encoded(kind, **options)
    match kind:
        case "JPEG":
            frame = b"\xff\xc2" if options.get("progressive") else b"\xff\xc0"
            return replaced(data, data.index(frame) + 5, struct.pack(">HH", side, side))
        case "PNG":
            data = replaced(data, 16, struct.pack(">II", side, side))
            return replaced(data, 29, zlib.crc32(data[12:29]).to_bytes(4))
        case "GIF":
            return gif([side])
        case "BMP":
            return replaced(data, 18, struct.pack("<ii", side, side))
    canvas = b"VP8X\n\0\0\0\0\0\0\0" + (side - 1).to_bytes(3, "little") * 2
    return b"RIFF" + (len(data) + 10).to_bytes(4, "little") + b"WEBP" + canvas + data[12:]


def gif(sides):
    """Each frame claims to be a square, and holds one pixel."""
    frames = (b"," + struct.pack("<4HB", 0, 0, side, side, 0) + b"\2\2L\1\0" for side in sides)
    return b"GIF89a\1\0\1\0\x80\0\0" + b"\0\0\0\xff\xff\xff" + b"".join(frames) + b";"


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "image").write_bytes(data)
        return read_image(tmp_path / "image", 3)

    return read


@pytest.mark.parametrize("kind", [*DECODED, "TIFF"])
def test_the_limit_on_pixels_is_exact(kind, read):
    readers = [read] if kind == "TIFF" else [read, pg.io.decode_image]
    for reader in readers:
        pg.config.set_limits(image_pixels=120)
        assert reader(encoded(kind)).shape[-3:] == (10, 12, 3)
        pg.config.set_limits(image_pixels=119)
        with pytest.raises(Exhausted, match=r"10 x 12 pixels.* limit is 119.*image_pixels"):
            reader(encoded(kind))


@pytest.mark.parametrize("kind", DECODED)
def test_the_limit_on_bytes_counts_the_dtype(kind):
    data = np.array(encoded(kind), object)
    pg.config.set_limits(tensor_bytes=4 * 360 - 1)
    assert pg.io.decode_image(data, 3, pg.uint16).numpy().nbytes == 720
    with pytest.raises(Exhausted, match="would take 1,440 bytes"):
        pg.io.decode_image(data, 3, pg.float32)


@pytest.mark.parametrize("kind", DECODED)
def test_a_vast_claim_is_refused_as_both_classes(kind, read):
    with pytest.raises(Exhausted, match="60,000 x 60,000 pixels") as caught:
        pg.io.decode_image(claiming(kind, 60_000))
    assert isinstance(caught.value, Invalid)
    with pytest.raises(Exhausted, match="too large"):
        read(claiming(kind, 60_000))


@pytest.mark.parametrize("kind", ["PNG", "GIF", "BMP"])
def test_with_the_limit_raised_a_claim_is_held_against_the_files_size(kind):
    pg.config.set_limits(image_pixels=10**10, tensor_bytes=10**11)
    with pytest.raises(Invalid, match="truncated"):
        pg.io.decode_image(claiming(kind, 60_000))


def test_the_limits_of_tensorflow_and_pillow_hold_until_ours_is_raised(read, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    cut = claiming("JPEG", 14_000)[:-2]
    with pytest.raises(Invalid, match="TensorFlow stops at 536,870,912 samples"):
        pg.io.decode_jpeg(cut)
    with pytest.raises(Exhausted, match="Pillow stops at 100 pixels"):
        read(encoded("TIFF"))
    pg.config.set_limits(image_pixels=2**30)
    np.testing.assert_array_equal(read(encoded("TIFF")), PIXELS)
    with pytest.raises(Invalid, match="truncated"):
        pg.io.decode_jpeg(cut)


def test_frames_count_together_before_any_is_decoded():
    file = io.BytesIO()
    Image.new("P", (1000, 1000)).save(file, "GIF")
    data = file.getvalue()[:-1] + gif([1] * 2000)[19:]
    tracemalloc.start()
    try:
        with pytest.raises(Exhausted, match="in each of 2,001 frames"):
            pg.io.decode_gif(data)
        assert tracemalloc.get_traced_memory()[1] < 1000 * 1000
    finally:
        tracemalloc.stop()


def test_a_later_frame_that_is_damaged_ends_the_animation():
    assert pg.io.decode_gif(gif([1, 1, 60_000, 1])).numpy().tolist() == [[[[255] * 3]]] * 2


def test_a_progressive_jpeg_is_held_whole_whatever_the_ratio():
    pg.config.set_limits(tensor_bytes=10**9)
    with pytest.raises(Exhausted, match="would take 21,600,000,000 bytes"):
        pg.io.decode_jpeg(claiming("JPEG", 60_000, progressive=True), ratio=8)


def test_a_jpeg_of_very_many_scans():
    data = encoded("JPEG", progressive=True)
    last = data[data.rindex(b"\xff\xda") : -2]
    with pytest.raises(Invalid, match="has 510 scans"):
        pg.io.decode_jpeg(data[:-2] + last * 500 + data[-2:])


@pytest.mark.parametrize("kind", DECODED)
def test_a_file_that_is_cut_anywhere(kind, read):
    data = encoded(kind)
    for end in range(0, len(data) - 4, 11):
        with pytest.raises(Invalid, match="DecodeImage: "):
            pg.io.decode_image(data[:end])
        with pytest.raises(ValueError, match=r"empty|not an image|cannot be decoded"):
            read(data[:end])


def test_a_plain_webp_past_the_limit():
    data = encoded("WEBP", lossless=True)
    pg.config.set_limits(image_pixels=10**6)
    with pytest.raises(Exhausted, match="too large"):
        pg.io.decode_image(replaced(data, 21, (2**28 - 1).to_bytes(4, "little")))


def test_a_jpeg_that_is_cut_between_the_two_bytes_of_an_escape():
    noise = np.random.default_rng(0).integers(0, 256, (64, 16), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "JPEG", quality=100)
    data = file.getvalue()
    cut = data[: data.index(b"\xff\0", len(data) * 2 // 3) + 1]
    pixels = pg.io.decode_jpeg(cut, acceptable_fraction=0.25).numpy()
    np.testing.assert_array_equal(pixels[:32], pg.io.decode_jpeg(data).numpy()[:32])
    assert not pixels[-1].any()
    ends_in_a_comment = cut[:-1] + b"\xff\xfe\0\3\xff"
    np.testing.assert_array_equal(
        pg.io.decode_jpeg(ends_in_a_comment, acceptable_fraction=0.25).numpy()[:32], pixels[:32]
    )
