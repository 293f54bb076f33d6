"""The image ops' gradients. They compute in float32, so the slopes are their portable kernels'."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.core.registry import OPS, with_attrs

ops = pg.raw_ops
FILL_MODES = ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]
FLAGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
KERNELS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]
# They reach well outside the image, on both sides.
TRANSFORMS = np.float32(
    [
        [1.31, 0.43, -4.17, -0.37, 2.13, -2.29, 0.013, -0.021],
        [-2.7, 0.1, 9.23, 0.2, 0.8, 0.37, 0, 0],
    ]
)
BOXES = np.float32([[0.11, 0.23, 0.87, 0.69], [1.17, -0.21, 0.07, 0.93], [0.41, 0.57, 0.47, 0.13]])


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(shape).uniform(0.05, 0.95, shape).astype(dtype)


def in_float64(name, **attrs):
    op = OPS[name]
    return with_attrs(
        op.kernel, op.interface.complete({"T": "float32", "dtype": "float32", **attrs})
    )


def linear_ops():
    def case(name, *others, **attrs):
        words = [name, *map(str, attrs.values())]
        return pytest.param(lambda x: OPS[name](x, *others, **attrs), id="-".join(words))

    for size in ([3, 11], [13, 4], [1, 1], [5, 7]):
        for name, flags in itertools.product(["Bilinear", "Bicubic", "NearestNeighbor"], FLAGS):
            yield case(f"Resize{name}", size, **flags)
        yield from (case("ResizeArea", size, **flags) for flags in FLAGS[:2])
    for name, centered in itertools.product(["ExtractGlimpse", "ExtractGlimpseV2"], [False, True]):
        flags = {"centered": centered, "normalized": False, "uniform_noise": False, "noise": "zero"}
        yield case(name, [4, 5], [[-1.0, 1.0], [2.0, 4.0]], **flags)
    for kernel, antialias in itertools.product(KERNELS, [False, True]):
        geometry = [4, 12], [0.6, 1.9], [0.8, -2.1]
        yield case("ScaleAndTranslate", *geometry, kernel_type=kernel, antialias=antialias)
    for interpolation in ("NEAREST", "BILINEAR"):
        yield case("ImageProjectiveTransform", TRANSFORMS[:1], interpolation=interpolation)
        yield case("CropAndResize", BOXES, [1, 0, 1], [4, 6], method=interpolation.lower())
        horizon = np.float32([[1, 0, 0, 0, 1, 0, -0.5, 0]])
        for transforms, mode in itertools.product([TRANSFORMS, horizon], FILL_MODES):
            modes = {"interpolation": interpolation, "fill_mode": mode}
            yield case("ImageProjectiveTransformV2", transforms, [6, 9], **modes)
    yield case("AdjustContrastv2", 1.7)
    yield case("AdjustHsvInYiq", 0.7, 1.2, 0.9)
    yield case("Addons>Resampler", noise(2, 9, 2) * 10 - 2)


@pytest.mark.parametrize("function", list(linear_ops()))
def test_the_gradient_is_the_transpose(pull_back, function):
    x = noise(2, 5, 7, 3)
    (weights,), (gradient,) = pull_back(function, [x])
    basis = np.eye(x.size, dtype=np.float32).reshape(-1, *x.shape)
    expected = [np.sum(function(unit).numpy() * weights) for unit in basis]
    np.testing.assert_allclose(gradient.ravel(), expected, 1e-5, 1e-5)


@pytest.mark.parametrize("function", [case for case in linear_ops() if "Resampler" not in case.id])
def test_the_gradient_of_the_gradient_is_the_op(function):
    x, direction = pg.constant(noise(2, 5, 7, 3)), noise(2, 5, 7, 3)[::-1]
    weights = pg.ones_like(function(x))
    with pg.GradientTape() as outer:
        outer.watch(weights)
        with pg.GradientTape() as inner:
            inner.watch(x)
            y = function(x)
        gradient = inner.gradient(y, x, weights)
    np.testing.assert_allclose(
        outer.gradient(gradient, weights, direction), function(direction), 1e-5, 1e-6
    )


def test_a_pixel_that_is_read_twice_gets_twice_the_gradient():
    image = pg.constant([[1.0, 2, 3]])
    with pg.GradientTape() as tape:
        tape.watch(image)
        shifted = pg.addons.image.transform(image, [1, 0, 1, 0, 1, 0, 0, 0], fill_mode="nearest")
    assert tape.gradient(shifted, image).numpy().tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("transforms", [TRANSFORMS, TRANSFORMS[:1]])
@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
@pytest.mark.parametrize("fill_mode", FILL_MODES)
def test_transforms(check_slopes, transforms, interpolation, fill_mode):
    images, modes = noise(2, 5, 7, 2), {"interpolation": interpolation, "fill_mode": fill_mode}
    kernel = in_float64("ImageProjectiveTransformV3", **modes)
    check_slopes(
        lambda t: ops.image_projective_transform_v3(images, t, [6, 9], 0.25, **modes),
        transforms + np.float32(1e-3),
        oracle=lambda t: kernel(np.float64(images), t, [6, 9], 0.25),
        step=1e-8,
        tolerance=1e-4,
    )


@pytest.mark.parametrize("fill_mode", FILL_MODES[1:])
def test_the_fill_value_has_no_slope_where_it_is_not_read(pull_back, fill_mode):
    def warp(transform):
        flat = np.full((1, 4, 4, 1), 9, np.float32)
        return ops.image_projective_transform_v2(flat, transform, [4, 4], "BILINEAR", fill_mode)

    _, (gradient,) = pull_back(warp, [np.eye(3, dtype=np.float32).reshape(1, 9)[:, :8]])
    assert not gradient.any()


def test_fill_value(check_slopes):
    def warp(fill):
        return ops.image_projective_transform_v3(
            noise(2, 5, 7, 2), TRANSFORMS, [6, 9], fill, "BILINEAR"
        )

    check_slopes(warp, np.float32(0.5), step=0.25, tolerance=1e-5)


@pytest.mark.parametrize("size", [[4, 6], [1, 1]])
@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_boxes(check_slopes, size, method):
    image, owners = noise(2, 6, 8, 3), np.int32([1, 0, 1])
    kernel = in_float64("CropAndResize", method=method)
    check_slopes(
        lambda boxes: ops.crop_and_resize(image, boxes, owners, size, method),
        BOXES,
        oracle=lambda boxes: kernel(image, boxes, owners, size),
        tolerance=1e-5,
    )


@pytest.mark.parametrize("kernel", [name for name in KERNELS if name != "box"])
@pytest.mark.parametrize("antialias", [False, True])
def test_scale_and_translation(check_slopes, kernel, antialias):
    def resize(scale, shift):
        return ops.scale_and_translate(noise(2, 9, 5, 2), [4, 8], scale, shift, kernel, antialias)

    check_slopes(
        resize, np.float32([0.57, 1.83]), np.float32([0.21, -0.37]), step=1e-3, tolerance=4e-3
    )


@pytest.mark.parametrize(
    ("name", "amounts"),
    [
        ("RGBToHSV", []),
        ("HSVToRGB", []),
        *(("AdjustHue", [delta]) for delta in (0.13, -0.42, 1.3)),
        *(("AdjustSaturation", [scale]) for scale in (0.4, 1.6, -1)),
        ("AdjustContrastv2", [1.7]),
        ("AdjustHsvInYiq", [0.7, 1.2, 0.9]),
    ],
)
def test_colour(check_slopes, name, amounts):
    pixels = noise(6, 10, 3) * 1.6 - 0.4  # Some are below 0, and some above 1.
    check_slopes(OPS[name], pixels, *np.float32(amounts), oracle=in_float64(name), tolerance=2e-5)


@pytest.mark.parametrize(
    "unchanged",
    [lambda x: pg.image.adjust_hue(x, 0.0), lambda x: pg.image.adjust_saturation(x, 1.0)],
)
def test_no_change_has_the_identity_for_its_gradient_where_channels_are_equal(pull_back, unchanged):
    pixels = np.float32(list(itertools.product([0, 0.25, 0.5, 1], repeat=3)))[None]
    (weights,), (gradient,) = pull_back(unchanged, [pixels])
    np.testing.assert_allclose(gradient, weights, 1e-5, 1e-6)


@pytest.mark.parametrize("box", [[0.25, 0.25, 0.75, 0.75], [0, 0, 1, 1]])
def test_a_box_on_the_pixels_has_the_slope_of_a_ramp(box):
    ramp, boxes = np.tile(np.arange(9.0), (1, 9, 1))[..., None], pg.constant([box], pg.float32)
    with pg.GradientTape() as tape:
        tape.watch(boxes)
        crop = pg.image.crop_and_resize(ramp, boxes, [0], [5, 5])
    assert tape.gradient(crop, boxes).numpy().tolist() == [[0, 100, 0, 100]]


def test_a_translation_of_nothing_has_the_slope_of_a_ramp():
    ramp, shift = np.arange(9.0).reshape(1, 1, 9, 1), pg.zeros([2])
    with pg.GradientTape() as tape:
        tape.watch(shift)
        middle = ops.scale_and_translate(ramp, [1, 9], [1, 1], shift, "triangle")[0, 0, 4]
    assert tape.gradient(middle, shift).numpy().tolist() == [0, -1]


def test_drawing(check_slopes):
    def draw(images, colours):
        return pg.image.draw_bounding_boxes(images, BOXES[None] % 1, colours)

    check_slopes(draw, noise(1, 6, 6, 3), noise(2, 4), step=0.25)


tfa = pg.addons.image
POINTS = noise(1, 4, 2, dtype=np.float64) * 5


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, warp: tfa.resampler(x, warp * 7 - 2), [(2, 3, 4, 2), (2, 9, 2)]),
        (lambda x, flow: tfa.dense_image_warp(x, flow * 4 - 2), [(1, 3, 4, 2), (1, 3, 4, 2)]),
        (lambda x, to: tfa.sparse_image_warp(x, POINTS, POINTS + to), [(1, 5, 5, 1), (1, 4, 2)]),
        (lambda x, y, at: tfa.interpolate_spline(x, y, at, 3), [(1, 5, 2), (1, 5, 1), (1, 3, 2)]),
        (lambda x: tfa.median_filter2d(x, (2, 3)), [(4, 4)]),
        (lambda x, sigma: tfa.gaussian_filter2d(x, 3, [sigma, 1.0]), [(4, 4), ()]),
        (lambda x: tfa.mean_filter2d(x, 2, "SYMMETRIC"), [(4, 4)]),
        (lambda a, b: tfa.compose_transforms([a, b]), [(8,), (2, 8)]),
        (lambda x: pg.image.rgb_to_hsv(pg.image.hsv_to_rgb(x) * x), [(5, 3)]),
        (lambda x: pg.image.rgb_to_yuv(pg.image.rot90(x)), [(2, 3, 3)]),
        (lambda x: pg.image.resize_with_crop_or_pad(x, 2, 5), [(4, 3, 1)]),
        (lambda x: [pg.image.sobel_edges(x), pg.image.total_variation(x)], [(1, 3, 4, 2)]),
    ],
)
def test_functions_in_float64(check_slopes, function, shapes):
    rng = np.random.default_rng(0)
    inputs = [rng.uniform(0.1, 0.9, shape) for shape in shapes]
    check_slopes(function, *inputs)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: pg.image.ssim(a, b, 1.0, filter_size=3),
        lambda a, b: pg.image.psnr(a, b, 1.0) / 10,
        lambda a, b: pg.image.per_image_standardization(a) * pg.image.adjust_gamma(b, 2.2),
    ],
)
def test_losses_in_float32(check_slopes, function):
    check_slopes(function, noise(4, 5, 2), noise(4, 5, 2)[::-1], step=3e-3, tolerance=1e-3)


def test_a_flat_image_standardises_with_a_finite_gradient(pull_back):
    (weights,), (gradient,) = pull_back(
        pg.image.per_image_standardization, [np.ones((2, 2, 1), "f")]
    )
    np.testing.assert_allclose(gradient, 2 * (weights - weights.mean()), 1e-5)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
@pytest.mark.parametrize(
    "function",
    [
        *(lambda x, m=m: pg.image.resize(x, [9, 3], m) for m in ("bilinear", "bicubic", "area")),
        *(lambda x, m=m: pg.image.resize(x, [9, 3], m) for m in ("nearest", "lanczos3")),
        lambda x: tfa.rotate(x, 0.3, "bilinear"),
        pg.image.rgb_to_hsv,
        pg.image.hsv_to_rgb,
    ],
)
def test_other_floats_get_the_float32_gradient_rounded_once(function, dtype):
    def gradient(x):
        with pg.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x, np.round(noise(*y.shape) * 16)).numpy()

    x = noise(5, 7, 3).astype(dtype)
    got, wide = gradient(pg.constant(x)), gradient(pg.constant(x, pg.float32))
    assert got.dtype == dtype
    if dtype is np.float64:
        np.testing.assert_allclose(got, wide, 1e-4, 1e-4)
    else:
        np.testing.assert_array_equal(got, wide.astype(dtype))
