import colorsys
import itertools

import ml_dtypes
import numpy as np
import pytest

import pixgraph as pg

CONVERSIONS = [("RGBToHSV", ()), ("HSVToRGB", ())]
ADJUSTMENTS = [
    *(("AdjustHue", (np.float32(delta),)) for delta in (0.1, -0.45, 7.5)),
    *(("AdjustSaturation", (np.float32(scale),)) for scale in (0.4, 3)),
    ("AdjustContrastv2", (np.float32(1.7),)),
]
each_op = pytest.mark.parametrize(("op", "amount"), CONVERSIONS + ADJUSTMENTS)


@pytest.mark.parametrize(
    ("op", "amount", "dtype"),
    [(*case, dtype) for case in CONVERSIONS + ADJUSTMENTS for dtype in (np.float32, np.float16)]
    + [(*case, dtype) for case in CONVERSIONS for dtype in (np.float64, ml_dtypes.bfloat16)],
)
def test_every_width(check, pixels, op, amount, dtype):
    for width in range(1, 71):
        check(op, pixels((2, 3, width, 3), dtype), *amount)


@pytest.mark.parametrize("channels", [1, 2, 4, 5])
def test_contrast_takes_any_number_of_channels(check, pixels, channels):
    for width in range(1, 71):
        check("AdjustContrastv2", pixels((2, 9, width, channels), np.float32), np.float32(0.6))


@each_op
@pytest.mark.parametrize(
    "shape", [(2, 3, 2, 5, 3), (1, 17000, 3), (2, 130, 301, 3), (1201, 1201, 3)]
)
def test_other_ranks_and_large_images(check, pixels, op, amount, shape):
    check(op, pixels(shape, np.float32), *amount)


@each_op
def test_ties_and_special_values(check, op, amount):
    values = [0, 0.25, 1, -1, 1e-40, 3e38, np.inf, -np.inf, np.nan]
    check(op, np.float32(list(itertools.product(values, repeat=3))).reshape(-1, 1, 1, 3), *amount)


@pytest.mark.parametrize("op", ["AdjustHue", "AdjustSaturation", "AdjustContrastv2"])
@pytest.mark.parametrize("amount", [0, -2, 1e30, np.inf, np.nan])
def test_wild_amounts(check, pixels, op, amount):
    check(op, pixels((2, 19, 3), np.float32), np.float32(amount))


@each_op
@pytest.mark.parametrize("shape", [(0, 2, 2, 3), (1, 0, 2, 3), (2, 0, 3)])
def test_empty_images(check, op, amount, shape):
    assert check(op, np.zeros(shape, np.float32), *amount).shape == shape


@each_op
def test_awkward_arrays(check, pixels, awkward, op, amount):
    check(op, awkward(pixels((2, 9, 30, 3), np.float32)), *amount)


@pytest.mark.parametrize(("delta", "scale"), [(0.3, 1), (-0.8, 1), (0, 0.5), (0, 2)])
def test_adjustments_agree_with_colorsys(rng, delta, scale):
    rgb = rng.random((1, 200, 3), np.float32)
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in rgb[0].tolist()]
    expected = [colorsys.hsv_to_rgb((h + delta) % 1, min(s * scale, 1), v) for h, s, v in hsv]
    adjusted = pg.raw_ops.adjust_saturation(pg.raw_ops.adjust_hue(rgb, delta), scale)
    np.testing.assert_allclose(adjusted[0], expected, atol=1e-6)


def test_a_hue_that_rounds_to_a_whole_turn_keeps_its_colour():
    red = np.float32([[[0.9, 0.1, 0.10000001]]])  # TensorFlow makes this one dark grey.
    np.testing.assert_allclose(pg.raw_ops.adjust_saturation(red, 1), red, atol=1e-7)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 1001, 40_000])
def test_a_colour_matrix_is_rounded_as_in_tensorflow(everywhere, pixels, count):
    """One column is summed in order, and three with fused multiply-adds."""
    x, matrix = pixels((count, 3), np.float32), pixels((3, 3), np.float32)
    grey = (x[:, :1] * matrix[0, 0] + x[:, 1:2] * matrix[1, 0]) + x[:, 2:] * matrix[2, 0]
    colour = np.zeros_like(x)
    for channel, row in zip(x.T, matrix, strict=True):
        colour = (channel[:, None].astype(np.float64) * row + colour).astype(np.float32)
    for own, expected in ((matrix[:, :1], grey), (matrix, colour)):
        for where, result in everywhere(lambda own=own: pg.raw_ops.MatMul(a=x, b=own)):
            np.testing.assert_array_equal(result, expected, where, strict=True)
