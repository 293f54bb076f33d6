import numpy as np
import pytest
import scipy.ndimage

OP = "ImageConnectedComponents"
DTYPES = [np.uint8, np.int8, np.uint16, np.int16, np.int32, np.int64, bool]
FLOATS = [np.float16, np.float32, np.float64]


@pytest.mark.parametrize("dtype", DTYPES + FLOATS)
def test_every_width(check, rng, dtype):
    for width in range(1, 71):
        check(OP, rng.choice([0, 1, 2], (2, 9, width), p=[0.2, 0.6, 0.2]).astype(dtype))


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 1), (64, 128), (330, 457)])
@pytest.mark.parametrize("density", [0, 0.3, 0.6, 0.99, 1])  # Near 0.6, regions wind across it all.
def test_agrees_with_scipy(check, rng, shape, density):
    mask = rng.random(shape) < density
    np.testing.assert_array_equal(check(OP, mask[None])[0], scipy.ndimage.label(mask)[0])


@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_infinity_and_negative_zero(check, rng, dtype):
    check(OP, rng.choice([0.0, -0.0, np.nan, np.inf, 1], (2, 20, 70)).astype(dtype))


def test_strings(check):
    image = np.array([[[b"a", b"a", b""], [b"a\0", b"a", b"\0"]]], object)
    assert check(OP, image).tolist() == [[[1, 1, 0], [2, 1, 3]]]


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_images(check, shape):
    assert check(OP, np.zeros(shape, np.int32)).shape == shape


def test_awkward_arrays(check, rng, awkward):
    check(OP, awkward(rng.integers(0, 2, (2, 20, 70), np.int32)))


def test_diagonals_at_every_width(check, rng):
    for width in range(1, 71):
        check("Pixgraph>EightConnectedComponents", rng.integers(0, 3, (2, 9, width), np.uint8))


@pytest.mark.parametrize("shape", [(1, 200), (200, 1), (64, 128), (330, 457)])
@pytest.mark.parametrize("density", [0.2, 0.41, 0.8])
def test_diagonals_agree_with_scipy(check, rng, shape, density):
    mask = rng.random(shape) < density
    expected, _ = scipy.ndimage.label(mask, np.ones((3, 3)))
    np.testing.assert_array_equal(
        check("Pixgraph>EightConnectedComponents", mask[None])[0], expected
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 1), (150, 130)])
@pytest.mark.parametrize("zeros", [0, 0.002, 0.5])
@pytest.mark.parametrize("dtype", FLOATS)
def test_distances_agree_with_scipy(check, rng, shape, zeros, dtype):
    images = np.uint8(rng.random((2, *shape, 2)) >= zeros) * 7
    images[1, -1, 0, 1] = 0
    distances = check("Addons>EuclideanDistanceTransform", images, dtype=dtype)
    expected = scipy.ndimage.distance_transform_edt(images[1, ..., 1])
    np.testing.assert_array_equal(distances[1, ..., 1], expected.astype(dtype))
