"""What the image functions do beyond the originals, and how they treat shapes and types."""

import ml_dtypes
import numpy as np
import pytest
import scipy.ndimage
from builders import graph_def

import pixgraph as pg

v1, tfa = pg.compat.v1, pg.addons.image


@pytest.mark.parametrize("connectivity", [4, 8])
def test_region_properties_agree_with_scipy(connectivity):
    masks = np.random.default_rng(0).random((3, 30, 41)) < 0.4
    labels = tfa.connected_components(masks, connectivity=connectivity).numpy()
    found, numbers = tfa.region_properties(labels), np.arange(labels.max()) + 1
    places = scipy.ndimage.find_objects(labels)
    np.testing.assert_array_equal(found.areas, np.bincount(labels.ravel())[1:])
    np.testing.assert_array_equal(found.images, [image.start for image, _, _ in places])
    np.testing.assert_array_equal(
        found.boxes, [[y.start, x.start, y.stop, x.stop] for _, y, x in places]
    )
    centres = np.array(scipy.ndimage.center_of_mass(masks, labels, numbers))
    np.testing.assert_allclose(found.centroids, centres[:, 1:], 1e-6)


def test_labels_that_are_missing_or_wrong():
    assert tfa.region_properties(np.zeros((2, 0), np.int32)).boxes.shape == (0, 4)
    gap = tfa.region_properties([[0, 2]])
    assert gap.boxes.numpy().tolist() == [[0, 0, 0, 0], [0, 1, 1, 2]]
    np.testing.assert_array_equal(gap.centroids, [[np.nan, np.nan], [0, 1]])
    with pytest.raises(pg.errors.InvalidArgumentError, match="label 1 is in several images"):
        tfa.region_properties([[[1]], [[1]]])
    with pytest.raises(pg.errors.InvalidArgumentError, match="must not be negative, got -1"):
        tfa.region_properties([[1, -1]])
    with pytest.raises(ValueError, match="4 or 8, got 6"):
        tfa.connected_components([[1]], connectivity=6)


@pytest.mark.parametrize("window", [(1, 1), (1, 7), (3, 5), (5, 5), (9, 7)])
def test_medians_agree_with_scipy(window):
    image = np.random.default_rng(0).integers(0, 255, (20, 30), np.uint8)
    expected = scipy.ndimage.median_filter(image, window, mode="mirror")
    np.testing.assert_array_equal(tfa.median_filter2d(image, window), expected)


@pytest.mark.parametrize("convert", [pg.image.rgb_to_hsv, pg.image.hsv_to_rgb])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(3,), (40, 3), (2, 1, 2, 3, 4, 3)])
def test_halves_are_rounded_once_at_any_rank(convert, dtype, shape):
    x = np.random.default_rng(0).random(shape).astype(dtype)
    np.testing.assert_array_equal(
        convert(x).numpy(), convert(np.float32(x)).numpy().astype(dtype), strict=True
    )


WRONG_SHAPES = [
    (pg.image.rgb_to_hsv, [4, 4], "3 channels"),
    (pg.image.rgb_to_yuv, [3, 4], "must have size 3"),
    (pg.image.grayscale_to_rgb, [4, 4], "must have size 1"),
    (pg.image.flip_up_down, [4, 4], "rank 3 or 4"),
    (pg.image.per_image_standardization, [4, 0, 3], "a row, a column and a channel"),
    (pg.image.sobel_edges, [4, 4, 1], "rank 4"),
    (lambda x: pg.image.resize(x, [2, 2]), [1, 1, 4, 4, 3], "rank 3 or 4"),
    (lambda x: pg.image.crop_to_bounding_box(x, 1, 0, 4, 4), [4, 4, 3], "image's height"),
    (lambda x: pg.image.pad_to_bounding_box(x, 0, 1, 4, 4), [4, 4, 3], "image's width"),
    (lambda x: pg.image.random_crop(x, [5, 4, 3]), [4, 4, 3], "at least the size|block of size"),
    (lambda x: pg.image.random_crop(x, [4, 4]), [4, 4, 3], "an entry for each axis"),
    (lambda x: pg.image.ssim(x, x, 1), [4, 4, 3], "at least filter_size"),
    (lambda x: pg.image.psnr(x, pg.zeros([4, 1, 3]), 1), [4, 4, 3], "same sizes"),
    (lambda x: tfa.rotate(x, 1), [4], "rank 2 or 3 or 4"),
    (lambda x: tfa.transform(pg.zeros([4, 4]), x), [2, 4], "must have size 8"),
    (tfa.connected_components, [1, 4, 4, 1], "rank 2 or 3"),
]


@pytest.mark.parametrize(("function", "shape", "cause"), WRONG_SHAPES)
def test_a_wrong_shape_is_refused_as_soon_as_it_is_known(session, function, shape, cause):
    with pytest.raises(ValueError, match=cause):
        function(v1.placeholder(pg.float32, shape))
    x = v1.placeholder(pg.float32)
    result = function(x)
    with pytest.raises(pg.errors.InvalidArgumentError, match=cause):
        session.run(result, {x: np.zeros(shape)})


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: pg.image.resize(x, [5, 6], "lanczos3"), [5, 6, 3]),
        (lambda x: pg.image.resize_with_pad(x, 5, 6), [5, 6, 3]),
        (lambda x: pg.image.resize_with_crop_or_pad(x, 5, 6), [5, 6, 3]),
        (lambda x: pg.image.crop_to_bounding_box(x, 1, 1, 5, 6), [5, 6, 3]),
        (lambda x: pg.image.random_crop(x, [5, 6, 3]), [5, 6, 3]),
        (lambda x: pg.image.rot90(x, pg.random.uniform([], 0, 4, pg.int32)), [None, None, 3]),
        (pg.image.random_flip_left_right, [None, None, 3]),
        (pg.image.rgb_to_grayscale, [None, None, 1]),
        (lambda x: pg.image.central_crop(x, 0.5), [None, None, 3]),
        (lambda x: pg.image.ssim(x, x, 1), []),
        (lambda x: tfa.transform(x, [1, 0, 0, 0, 1, 0, 0, 0], output_shape=[5, 6]), [5, 6, 3]),
        (tfa.gaussian_filter2d, [None, None, 3]),
        (tfa.equalize, [None, None, 3]),
    ],
)
def test_static_shapes(session, function, expected):
    assert function(v1.placeholder(pg.float32, [None, None, 3])).shape == expected


def test_a_name_is_the_results(session):
    x = v1.placeholder(pg.float32, [4, 4, 3])
    assert pg.image.resize(x, [2, 2], name="small").name == "small:0"
    assert tfa.rotate(x[None], 1, name="turned").name == "turned:0"


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_an_array_that_an_op_cannot_take_gets_its_default_type(dtype):
    boxes = np.array([[0, 0, 10, 10], [0, 0, 10, 9]], dtype)
    assert pg.image.non_max_suppression(boxes, np.array([0.8, 0.9]), 2).numpy().tolist() == [1]
    with pytest.raises(TypeError, match="T must be one of"):
        pg.image.non_max_suppression(pg.constant(boxes), [0.8, 0.9], 2)


def test_grids_agree_with_numpy():
    vectors = [1, 2, 3], [4, 5], [6]
    for indexing in ("xy", "ij"):
        expected = np.meshgrid(*vectors, indexing=indexing)
        np.testing.assert_array_equal(pg.meshgrid(*vectors, indexing=indexing), expected)
    for count in (0, 1, 2, 7):
        for ends in [(0, 1), (np.array([0.1, 3]), np.float64(-0.7))]:
            np.testing.assert_array_equal(pg.linspace(*ends, count), np.linspace(*ends, count))


def test_padded_suppression_takes_corners_in_either_order():
    boxes = [[1, 1, 9, 9], [9, 9, 1, 1], [0, 0, 0, 0], [20, 1, 30, 9]]
    indices, valid = pg.image.non_max_suppression_padded(boxes, [4.0, 3, 2, 1], 3, 0.0, -9.0, True)
    assert (indices.numpy().tolist(), int(valid)) == ([0, 3, 0], 2)


@pytest.mark.parametrize("op", ["EuclideanDistanceTransform", "Addons>EuclideanDistanceTransform"])
def test_the_distance_transform_of_early_addons_took_floats(session, op):
    dtype = 'attr { key: "dtype" value { type: DT_FLOAT } }'
    text = f"""node {{ name: "x" op: "Placeholder" {dtype} }}
        node {{ name: "y" op: "{op}" input: "x" {dtype} }}"""
    v1.import_graph_def(graph_def(text), name="")
    assert session.run("y:0", {"x:0": [[[[0], [1], [1]]]]}).ravel().tolist() == [0, 1, 2]


def test_the_warp_of_early_addons():
    warped = pg.raw_ops.addons_image_projective_transform_v2(
        [[[[1], [2]]]], [[1, 0, 1, 0, 1, 0, 0, 0]], [1, 2], "NEAREST"
    )
    assert warped.numpy().ravel().tolist() == [2, 0]
