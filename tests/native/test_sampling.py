"""Crops and the resampler, and their gradients and the warp's."""

import numpy as np
import pytest

METHODS = ["bilinear", "nearest"]
FILL_MODES = ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]


@pytest.fixture
def boxes(rng):
    """Boxes that are flipped, flat, on the pixels, partly outside and absurd, with their images."""
    special = [[0, 0, 1, 1], [1, 1, 0, 0], [0.5, 0.5, 0.5, 0.5], [2, 2, 3, 3], [-3e38, 0, 3e38, 1]]
    corners = np.float32([*special, *rng.uniform(-0.3, 1.3, (15, 4))])
    return corners, rng.integers(0, 2, len(corners), np.int32)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64, np.float16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("method", METHODS)
def test_crops_of_every_width(check, pixels, boxes, dtype, channels, method):
    for width in range(1, 42, 2):
        image, size = (
            pixels((2, 1 + width % 7, 42 - width, channels), dtype),
            np.int32([width % 5 + 1, width]),
        )
        check("CropAndResize", image, *boxes, size, method=method, extrapolation_value=-7.0)


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize(("height", "size"), [(1, (4, 3)), (9, (1, 1)), (101, (7, 30))])
def test_crop_gradients(check, pixels, boxes, channels, height, size):
    image, grads = (
        pixels((2, height, 17, channels), np.uint8),
        pixels((20, *size, channels), np.float32),
    )
    for method in METHODS:
        check("CropAndResizeGradImage", grads, *boxes, np.int32(image.shape), method=method)
    for name in ("CropAndResizeGradBoxes", "Pixgraph>CropGradBoxes"):
        check(name, grads, image, *boxes, T=np.uint8, rtol=1e-6)


def test_awkward_crops(check, pixels, boxes, awkward):
    check(
        "CropAndResize",
        awkward(pixels((2, 9, 30, 3), np.float32)),
        *map(awkward, boxes),
        np.int32([4, 20]),
    )


@pytest.mark.parametrize("fill_mode", FILL_MODES)
@pytest.mark.parametrize(
    "shape", [(3, 40, 21, 3), (3, 1, 1, 1), (3, 6, 9, 2), (3, 0, 4, 3), (0, 4, 4, 3)]
)
def test_warp_gradients(check, pixels, rng, fill_mode, shape):
    images, grads = pixels(shape, np.float32), pixels((shape[0], 35, 270, shape[3]), np.float32)
    halves, horizon = [0.5, 0, -3, 0, 0.5, -2, 0, 0], [1, 0, 0, 0, 1, 0, -0.25, 0]
    each = rng.normal(0, [0.3, 1, 9, 0.3, 1, 9, 0.002, 0.002], (shape[0], 8))
    for transforms in map(np.float32, [[halves], [horizon], [[np.nan] * 8], [[1e30] * 8], each]):
        for interpolation in ("NEAREST", "BILINEAR"):
            modes = {"interpolation": interpolation, "fill_mode": fill_mode}
            check("Pixgraph>WarpGradImages", grads, transforms, np.int32(shape), **modes)
        check(
            "Pixgraph>WarpGradTransforms",
            grads,
            images,
            transforms,
            np.float32(0.3),
            **modes,
            rtol=1e-6,
        )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [(2, 5, 7, 3), (2, 1, 1, 1), (2, 5, 7, 2), (2, 0, 3, 1), (0, 3, 3, 3)]
)
@pytest.mark.parametrize("points", [(), (0,), (70, 130)])
def test_resampler(check, pixels, rng, dtype, shape, points):
    data, warp = pixels(shape, dtype), rng.uniform(-2, 8, (shape[0], *points, 2)).astype(dtype)
    warp.flat[::3], warp.flat[::31], warp.flat[::37] = np.round(warp.flat[::3]), np.nan, np.inf
    grads = pixels(check("Resampler", data, warp).shape, dtype)
    grads.flat[::97] = np.inf
    check("ResamplerGrad", data, warp, grads)
