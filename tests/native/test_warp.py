import ml_dtypes
import numpy as np
import pytest
import scipy.ndimage

import pixgraph as pg

DTYPES = [np.uint8, np.int32, np.int64, np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
FILL_MODES = ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]
IDENTITY = [1, 0, 0, 0, 1, 0, 0, 0]
TILT = [0.9, 0.2, -1.3, -0.05, 0.8, 1.4, 0.001, -0.002]

each_interpolation = pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])


@pytest.fixture
def warp(check):
    def run(images, transforms, size, interpolation, fill_mode="CONSTANT", fill=7.0):
        inputs = np.float32(transforms).reshape(-1, 8), np.int32(size), np.float32(fill)
        modes = {"interpolation": interpolation, "fill_mode": fill_mode}
        return check("ImageProjectiveTransformV3", images, *inputs, **modes)

    return run


@each_interpolation
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_every_width(warp, pixels, interpolation, dtype, channels):
    for width in range(1, 71):
        images = pixels((2, 5, width, channels), dtype)
        warp(images, [TILT, IDENTITY], (6, width), interpolation, FILL_MODES[width % 4])


@each_interpolation
@pytest.mark.parametrize("fill_mode", FILL_MODES)
@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.float32, 3), (np.uint8, 9)])
def test_rows_of_several_chunks_and_strips(warp, pixels, interpolation, fill_mode, dtype, channels):
    transform = [0.9, 0.3, -70, -0.2, 1.1, -10, 0.0004, -0.0003]
    warp(pixels((1, 60, 300, channels), dtype), transform, (90, 531), interpolation, fill_mode)


@each_interpolation
@pytest.mark.parametrize("fill_mode", FILL_MODES)
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.float32])
def test_wild_transforms(warp, pixels, interpolation, fill_mode, dtype):
    images = pixels((8, 7, 19, 3), dtype)
    for wild in (np.nan, np.inf, -np.inf, 3e38, -1e30, 2**31, -(2**31), 2**24 + 2, -0.25, 1e-40):
        transforms = np.where(np.eye(8), wild, IDENTITY)  # Each image has it in another place.
        warp(images, transforms, (6, 21), interpolation, fill_mode, fill=200)


@each_interpolation
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("fill", [np.nan, np.inf, -1, 300, 1e20, 7.9, 3e-6])
def test_wild_fill_values(warp, pixels, interpolation, dtype, fill):
    warp(
        pixels((1, 4, 9, 3), dtype),
        [1, 0, 0.3, 0, 1, 0, -0.05, 0],
        (6, 40),
        interpolation,
        fill=fill,
    )


@each_interpolation
@pytest.mark.parametrize("fill_mode", FILL_MODES)
@pytest.mark.parametrize("shape", [(0, 3, 4, 3), (1, 0, 4, 3), (1, 3, 0, 3), (1, 3, 4, 0)])
def test_empty_images(warp, interpolation, fill_mode, shape):
    warped = warp(np.zeros(shape, np.uint8), IDENTITY, (2, 20), interpolation, fill_mode)
    assert (warped == 7).all()


@each_interpolation
def test_awkward_arrays(check, pixels, awkward, interpolation):
    images, transforms = awkward(pixels((2, 9, 30, 3), np.float32)), awkward(np.float32([TILT] * 2))
    check("ImageProjectiveTransform", images, transforms, interpolation=interpolation)


def test_nan_pixels_spread_through_taps_of_no_weight(warp):
    images = np.ones((1, 4, 20, 1), np.float32)
    images[0, 2, 5] = np.nan
    rows, columns = np.isnan(warp(images, IDENTITY, (4, 20), "BILINEAR"))[0, ..., 0].nonzero()
    assert list(zip(rows, columns, strict=True)) == [(1, 4), (1, 5), (2, 4), (2, 5)]


def test_integers_saturate(warp):
    images = np.full((1, 2, 2, 1), 2**31 - 1, np.int32)  # As a float32, one too large.
    assert (warp(images, IDENTITY, (2, 2), "BILINEAR") == 2**31 - 1).all()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_half_value_is_widened_and_rounded_as_numpy_does(warp, dtype):
    images = np.arange(2**16, dtype=np.uint16).view(dtype).reshape(1, 1, -1, 1)
    for shift in (0, 0.25, 0.5):
        warp(images, [1, 0, shift, 0, 1, 0, 0, 0], (1, 2**16), "BILINEAR")


def test_agrees_with_scipy(pixels):
    image = pixels((40, 50), np.float32)
    expected = scipy.ndimage.affine_transform(
        image, [[0.9, -0.3], [0.4, 1.1]], [6, -9], order=1, mode="grid-constant", cval=0
    )
    warped = pg.contrib.image.gen_image_ops.image_projective_transform(
        image[None, ..., None], [[1.1, 0.4, -9, -0.3, 0.9, 6, 0, 0]], "BILINEAR"
    )
    np.testing.assert_allclose(warped[0, ..., 0], expected, atol=2e-5)
