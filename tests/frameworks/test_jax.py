"""JAX arrays, concrete and traced."""

import numpy as np
import pytest
from every_call import arrays_of, call_with, every_call, gradients_on_tape, weights_like
from recordings import DATA, assert_matches, load

import pixgraph as pg

jax = pytest.importorskip("jax")
jnp = jax.numpy
equal = np.testing.assert_array_equal
IMAGES = np.random.default_rng(0).random((3, 17, 22, 3), np.float32)
ANGLES = np.float32([0.3, -1, 2])


@pytest.mark.parametrize(("function", "args", "kwargs"), every_call())
def test_each_function_gives_what_it_gives_for_arrays(function, args, kwargs):
    arrays = arrays_of((args, kwargs))
    with jax.enable_x64(True):
        results = call_with(function, args, kwargs, map(jax.device_put, arrays))
    for got, want in zip(results, call_with(function, args, kwargs, arrays), strict=True):
        assert isinstance(got, pg.Tensor if want.dtype is pg.string else jax.Array)
        equal(np.asarray(got).astype(object), np.asarray(want).astype(object))
        assert got.dtype == want.dtype


def turned(image, angle):
    return pg.addons.image.rotate(image, angle, "bilinear", "reflect")


FUNCTIONS = {
    "warp": turned,
    "resize": lambda x, a: pg.image.resize(x * a, [9, 31], "bicubic"),
    "colour": lambda x, a: pg.image.adjust_contrast(pg.image.adjust_hue(x, a / 4), 1.5),
    "stopped": pg.function(lambda x, a: pg.stop_gradient(x * a) * pg.nn.relu(x - 0.5) * a),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_jit_vmap_and_grad_in_any_order(function):
    def gradient(x, angle):
        return jax.grad(lambda *own: (function(*own) * weights).sum(), (0, 1))(x, angle)

    singles = [((x, np.array(angle)), {}) for x, angle in zip(IMAGES, ANGLES, strict=True)]
    expected = np.stack([function(*args) for args, _ in singles])
    weights = weights_like(expected[0])
    slopes = [
        np.stack(x) for x in zip(*(gradients_on_tape(function, *x) for x in singles), strict=True)
    ]
    for results, wanted in (
        ([jax.vmap(jax.jit(function))(IMAGES, ANGLES)], [expected]),
        (jax.jit(jax.vmap(gradient))(IMAGES, ANGLES), slopes),
        (gradient(IMAGES[0], ANGLES[0]), [x[0] for x in slopes]),
    ):
        for got, want in zip(results, wanted, strict=True):
            np.testing.assert_allclose(got, want, atol=2e-5 * np.abs(want).max(), strict=True)


def test_a_traced_call_is_part_of_the_program():
    program = jax.jit(turned).lower(IMAGES, ANGLES).as_text()
    assert "gather" in program
    assert "callback" not in program


def test_xlas_algebra_moves_no_pixel():
    """Thirds and tenths put many positions on the border between two pixels."""

    def sample(image, transform):
        moved = pg.addons.image.transform(image, transform)
        return moved, pg.divide(pg.cast(moved, pg.float32), 3)

    image = np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)
    transform = np.float32([0.1, 1 / 3, 0.5, 0.7, 0.3, 1.5, 1e-3, 0])
    for got, want in zip(jax.jit(sample)(image, transform), sample(image, transform), strict=True):
        equal(got, np.asarray(want), strict=True)


def test_a_signature_under_jit_gives_tensorflows_pixels():
    folder = DATA / "models/augment"
    recorded = load(folder / "case.json", folder / "io.npz")["runs"][0]
    augment = pg.load(folder / "model").signatures["serving_default"]
    for call in (augment, jax.jit(augment)):
        got = call(images=jnp.asarray(recorded["feeds"]["images:0"]))["augmented"]
        assert isinstance(got, jax.Array)
        assert_matches(np.asarray(got), recorded["fetches"]["convert_image_1:0"], recorded)


def test_second_derivatives_and_integer_results():
    def cubed(x):
        return pg.function(lambda x: (x * x * x, pg.argmax([x, 0.0])))(x)

    slope = jax.grad(cubed, has_aux=True)
    curve, index = jax.jit(jax.grad(slope, has_aux=True))(2.0)
    assert (curve, index, index.dtype) == (12, 0, np.int32)


def test_pythons_numbers_adapt_in_a_trace_too():
    assert jax.grad(pg.sin)(0.0) == 1
    assert jax.jit(pg.multiply)(2, jnp.array([1.5])).tolist() == [3]


def test_sizes_from_shapes_and_traced_offsets():
    def enlarged_part(x, top):
        part = pg.image.crop_to_bounding_box(x, top, 2, 4, 5)
        return pg.image.resize(part, pg.shape(part)[1:3] * 2)

    equal(jax.jit(enlarged_part)(IMAGES, 3), pg.image.resize(IMAGES[:, 3:7, 2:7], [8, 10]))


def test_a_result_shares_no_memory_that_could_change():
    array = np.zeros(1 << 16, np.float32)
    array = array[-array.ctypes.data % 64 // 4 :]  # Aligned, so that JAX could use it in place.
    result = pg.reshape(array, jnp.array([-1]))
    array += 1
    assert not result.any()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: pg.image.random_brightness(x, 0.1), "jax.random"),
        (lambda x: pg.addons.image.connected_components(x[0]), "has no .*ConnectedComponents"),
        (lambda x: pg.image.resize(x, (x[0, 0, 0, :2] + 1).astype(int)), "size is not known"),
        (lambda x: pg.function(lambda y: y * x)(x), "as an argument"),
    ],
)
def test_what_cannot_be_traced_says_why(function, cause):
    with pytest.raises((pg.errors.UnimplementedError, TypeError), match=cause):
        jax.jit(function)(IMAGES)


def test_a_wrong_value_is_an_error_under_jit_too():
    pick = jax.jit(lambda index: pg.gather(np.float32([5, 6]), index))
    assert pick(1) == 6
    with pytest.raises(Exception, match="GatherV2 got a value"):
        pick(2).block_until_ready()


def test_the_two_libraries_do_not_mix():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="both a torch tensor and a JAX array"):
        pg.add(jnp.ones(1), torch.ones(1))


def test_the_gradient_of_a_diagonal():
    def weighted(matrices):
        return (pg.raw_ops.MatrixDiagPart(input=matrices) * jnp.float32([2, 3])).sum()

    equal(jax.jit(jax.grad(weighted))(jnp.ones((1, 2, 3))), [[[2, 0, 0], [0, 3, 0]]])
