"""Reading image files."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from recordings import assert_matches, op_cases

from pixgraph._src.storage.images import read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 8, 3), np.uint8)
CASES = [(op, case) for op, case in op_cases("ops") if op in ("DecodeJpeg", "DecodePng")]


def decoded_by_default():
    """The recorded cases that use no option but the channels and the dtype."""
    for op, case in CASES:
        options = case.get("attrs", {}).keys() - {"channels", "dtype"}
        # TensorFlow's added alpha is 3 for a file of 2 bits, where `read_image` makes it opaque.
        if "outputs" in case and not options and case["id"] != "added_alpha_2_bit":
            yield pytest.param(case, id=f"{op}-{case['id']}")


@pytest.mark.parametrize("case", list(decoded_by_default()))
def test_pixels_are_tensorflows(tmp_path, case):
    (want,), path = case["outputs"], tmp_path / "no-extension"
    path.write_bytes(case["inputs"]["contents"].item())
    got = read_image(path, want.shape[2], upright=False)
    if got.dtype != want.dtype:
        got = got.astype(np.uint16) * 257 if got.dtype == np.uint8 else (got >> 8).astype(np.uint8)
    assert_matches(got, want, case)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=f"{op}-{case['id']}")
        for op, case in CASES
        if case["id"] in ("empty", "garbage", "header_only", "truncated", "bad_header_checksum")
    ],
)
def test_what_tensorflow_refuses_is_refused(tmp_path, case):
    (tmp_path / "bad").write_bytes(case["inputs"]["contents"].item())
    with pytest.raises((ValueError, OSError)):
        read_image(tmp_path / "bad", 3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PIXELS).save(tmp_path / f"plain.{suffix}", lossless=True)
    Image.fromarray(PIXELS).save(tmp_path / f"tagged.{suffix}", lossless=True, exif=exif)
    stored = read_image(tmp_path / f"plain.{suffix}", 3)
    tagged = Image.fromarray(stored)
    tagged.info["exif"] = exif.tobytes()
    expected = ImageOps.exif_transpose(tagged)
    np.testing.assert_array_equal(read_image(tmp_path / f"tagged.{suffix}", 3), expected)
    np.testing.assert_array_equal(
        read_image(tmp_path / f"tagged.{suffix}", 3, upright=False), stored
    )


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("exif", [b"Exif\0\0II*\0", b"Exif\0\0garbage garbage"])
def test_damaged_exif_changes_nothing(tmp_path, suffix, exif):
    paths = tmp_path / f"clean.{suffix}", tmp_path / f"damaged.{suffix}"
    Image.fromarray(PIXELS).save(paths[0])
    Image.fromarray(PIXELS).save(paths[1], exif=exif, dpi=(72, 72))
    np.testing.assert_array_equal(*(read_image(path, 3) for path in paths))


def test_a_harmless_flaw_does_not_hide_that_a_jpeg_is_cut_short(tmp_path):
    Image.fromarray(np.tile(PIXELS, (9, 9, 1))).save(tmp_path / "a.jpg", progressive=True)
    data = (tmp_path / "a.jpg").read_bytes()
    flaw = data.index(b"\xff\xda", data.index(b"\xff\xda") + 2)  # Ahead of the second scan.
    (tmp_path / "a.jpg").write_bytes(data[:flaw] + b"\x01" * 20 + data[flaw:-400])
    with pytest.raises(ValueError, match="truncated"):
        read_image(tmp_path / "a.jpg", 3)


def test_stray_bytes_in_a_jpeg_change_nothing(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "clean.jpg")
    data = (tmp_path / "clean.jpg").read_bytes()
    (tmp_path / "stray.jpg").write_bytes(data[:-2] + b"\x01" * 20 + data[-2:])
    np.testing.assert_array_equal(
        *(read_image(tmp_path / f"{n}.jpg", 3) for n in ("clean", "stray"))
    )
