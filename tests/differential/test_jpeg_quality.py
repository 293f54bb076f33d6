"""The JPEG quality functions against TensorFlow. Run with `-m tensorflow`."""

import numpy as np
import pytest

import pixgraph as pg

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_pixels(tf, channels, dtype):
    image = np.random.default_rng(0).uniform(
        0, 255 if dtype == "uint8" else 1.1, (19, 21, channels)
    )

    def results(library):
        library.random.set_seed(3)
        x = library.constant(image.astype(dtype))
        return [
            library.image.adjust_jpeg_quality(x, 30),
            library.image.random_jpeg_quality(x, 5, 95, seed=1),
            library.image.stateless_random_jpeg_quality(x, 5, 95, [1, 2]),
        ]

    np.testing.assert_array_equal(results(pg), results(tf), strict=True)
