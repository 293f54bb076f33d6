"""The resizes that are separable filters, their gradients, and depthwise convolution."""

import ml_dtypes
import numpy as np
import pytest
import scipy.ndimage

import pixgraph as pg

DTYPES = [np.uint8, np.int16, np.int64, np.float16, np.float32, np.float64, ml_dtypes.bfloat16]
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
RESIZES = ["ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"]
KERNELS = ["lanczos1", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"]


@pytest.mark.parametrize("name", RESIZES)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_every_width(check, pixels, name, dtype, channels):
    for width in range(1, 50):
        size = np.int32([3 + width % 9, 50 - width])
        check(name, pixels((2, 7, width, channels), dtype), size, **MODES[width % 3])


@pytest.mark.parametrize("name", RESIZES)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [(1, 1), (20, 37), (100, 333), (2, 16500)])
def test_sizes_of_several_strips_and_tiles(check, pixels, name, dtype, size):
    check(name, pixels((2, 45, 50, 3), dtype), np.int32(size))


@pytest.mark.parametrize("name", RESIZES)
def test_nan_reaches_only_the_pixels_that_read_it(check, pixels, name):
    images = pixels((1, 20, 40, 3), np.float32)
    images[0, 0, 0], images[0, -1, -1] = np.nan, np.inf
    assert np.isfinite(check(name, images, np.int32([13, 57]))[0, 3:-3]).all()


@pytest.mark.parametrize("name", RESIZES)
def test_awkward_and_empty_arrays(check, pixels, awkward, name):
    check(name, awkward(pixels((2, 9, 30, 3), np.float32)), np.int32([4, 50]))
    check(name, np.zeros((0, 2, 2, 3)), np.int32([4, 5]))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scale", [1e-30, 0.07, 0.6, 1, 2.7, 1e30])
def test_scale_and_translate(check, pixels, rng, kernel, scale):
    images, grads = pixels((2, 31, 45, 3), np.float32), pixels((2, 18, 40, 3), np.float32)
    for antialias in (False, True):
        geometry = np.float32([scale, 0.9]), rng.uniform(-9, 9, 2).astype(np.float32)
        attrs = {"kernel_type": kernel, "antialias": antialias}
        check("ScaleAndTranslate", images, np.int32([18, 40]), *geometry, **attrs)
        check("ScaleAndTranslateGrad", grads, images, *geometry, **attrs)
        check("Pixgraph>ScaleAndTranslateGradGeometry", grads, images, *geometry, **attrs)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("size", [(1, 1), (9, 70), (50, 11)])
@pytest.mark.parametrize("mode", MODES)
def test_gradients(check, pixels, dtype, size, mode):
    grads, original = pixels((2, 20, 33, 3), np.float32), np.zeros((2, *size, 3), dtype)
    check("ResizeBilinearGrad", grads, original, T=dtype, **mode)
    check("Pixgraph>ResizeAreaGrad", grads, original, T=dtype, **mode)
    check("ResizeBicubicGrad", grads, np.float32(original), **mode)
    check("ResizeNearestNeighborGrad", grads.astype(dtype), np.int32(size), **mode)


@pytest.mark.parametrize("name", ["ResizeArea", "ScaleAndTranslate"])
def test_a_window_of_more_rows_than_are_kept(check, pixels, name):
    geometry = [] if name == "ResizeArea" else [np.float32([0.005, 2]), np.zeros(2, np.float32)]
    check(name, pixels((2, 700, 20, 3), np.int16), np.int32([3, 40]), *geometry)


def test_a_side_that_float32_cannot_hold():
    grads = pg.raw_ops.resize_bilinear_grad(
        [[[[1], [2]]]], np.zeros((1, 1, 2**24 + 4, 1), np.float16), True
    )
    assert np.asarray(grads)[0, 0, [0, -1], 0].tolist() == [1, 2]


def test_a_result_large_enough_to_be_streamed(check, pixels):
    check(
        "ResizeBilinearGrad", pixels((1, 40, 50, 3), np.float32), np.zeros((1, 1201, 1201, 3), "f")
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("channels", [1, 3, 7, 40])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_depthwise(check, pixels, dtype, channels, padding):
    for width in range(3, 40, 3):
        images, weights = (
            pixels((2, 5, width, channels), dtype),
            pixels((2, 4, channels, 1 + width % 2), dtype),
        )
        check("DepthwiseConv2dNative", images, weights, strides=[1] * 4, padding=padding)


def test_depthwise_agrees_with_scipy(check, pixels):
    image, weights = pixels((90, 700), np.float32), pixels((5, 3), np.float32)
    result = check(
        "DepthwiseConv2dNative",
        image[None, ..., None],
        weights[..., None, None],
        strides=[1] * 4,
        padding="SAME",
    )
    expected = scipy.ndimage.correlate(image, weights, mode="constant")
    np.testing.assert_allclose(result[0, ..., 0], expected, 1e-5, 1e-6)
