"""Flips and transposes of images, which are copied natively."""

import itertools

import ml_dtypes
import numpy as np
import pytest


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(70, 130, 1), (2, 67, 90, 3), (1, 40, 65, 4), (9, 70, 11)])
def test_every_order_and_flip(check, pixels, awkward, dtype, shape):
    x = awkward(pixels(shape, dtype))
    for order in itertools.permutations(range(x.ndim)):
        check("Transpose", x, np.int32(order))
    for axes in ([-2], [-3], [-1], [0, -2]):
        check("ReverseV2", x, np.int32(axes))
