import ml_dtypes
import numpy as np
import pytest

DTYPES = [np.uint8, np.int8, np.uint16, np.int16, np.int32, np.int64, np.float16, np.float64]
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_every_width(check, pixels, dtype, channels):
    for width in range(1, 71):
        images = pixels((2, 7, width, channels), dtype)
        for size in ([3, 71 - width], [9, width], [7, 2 * width + 1]):
            check("ResizeBilinear", images, np.int32(size), **MODES[width % 3])


@pytest.mark.parametrize("dtype", [*DTYPES, np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [(1, 1), (20, 37), (90, 150), (100, 333), (5, 16500)])
def test_sizes_of_several_strips_and_tiles(check, pixels, dtype, mode, size):
    check("ResizeBilinear", pixels((2, 90, 150, 3), dtype), np.int32(size), **mode)


def test_a_result_large_enough_to_be_streamed(check, pixels):
    check("ResizeBilinear", pixels((1, 40, 50, 3), np.uint8), np.int32([1201, 1201]))


@pytest.mark.parametrize("size", [(3, 40), (12, 40), (6, 20)])
def test_infinity_and_nan(check, pixels, size):
    images = pixels((1, 6, 20, 3), np.float32)
    images.flat[::17], images.flat[::23] = np.inf, np.nan
    check("ResizeBilinear", images, np.int32(size))


def test_awkward_arrays(check, pixels, awkward):
    check("ResizeBilinear", awkward(pixels((2, 9, 30, 3), np.float32)), np.int32([4, 50]))


def test_empty_batch(check):
    assert check("ResizeBilinear", np.zeros((0, 2, 2, 3)), np.int32([4, 5])).shape == (0, 4, 5, 3)
