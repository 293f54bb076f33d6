"""The public functions against TensorFlow itself. Run with `pytest -m tensorflow`."""

import inspect
import itertools
import zlib

import numpy as np
import pytest
from drawn_calls import (
    CALLS,
    FLOATS,
    INDICES,
    INTEGERS,
    KERNELS,
    METHODS,
    MODULES,
    Draw,
    bounds,
    conversion,
    resizing,
    shape,
)
from google.protobuf import text_format
from recordings import DATA
from refused_calls import REFUSED
from routes import ROUTES, assert_same, call, described, eagerly, find, on_placeholders

import pixgraph as pg
from pixgraph._src.core.registry import OPS
from pixgraph._src.proto.op_def_pb2 import OpDef, OpList

pytestmark = pytest.mark.tensorflow


@pytest.fixture(autouse=True)
def _forget_the_seed():
    yield
    pg.random.set_seed(None)


@pytest.fixture
def seed(request):
    return zlib.crc32(request.node.name.encode())


# TensorFlow's own answer depends on whether it knows the sizes. If it does not, its first resize
# converts an image of the right size to float32, and central_crop rounds the fraction to float32.
DEPENDS_ON_KNOWN_SIZES = {"resize_images", "resize_image_with_pad", "central_crop"}


def compare(tf, path, args, *tolerance, expected=None):
    expected = expected or eagerly(tf, path, args)
    for route, run in ROUTES.items():
        if route == "known_ranks" and find(pg, path).__name__ in DEPENDS_ON_KNOWN_SIZES:
            expected = run(tf, path, args)
        where = f"{route}: {path}({described(args)})"
        assert_same(run(pg, path, args), expected, where, *tolerance)


# Names and signatures


@pytest.mark.parametrize("module", MODULES)
def test_every_function_has_cases(module):
    tested_elsewhere = {"ResizeMethod", "set_seed", "set_random_seed", "encode_png"}
    assert set(find(pg, module).__all__) - tested_elsewhere == set(MODULES[module])


@pytest.mark.parametrize("path", [*CALLS, "random.set_seed", "compat.v1.random.set_random_seed"])
def test_signature(tf, path):
    def parameters(library):
        found = inspect.signature(find(library, path)).parameters.values()
        return [(x.name, x.kind, getattr(x.default, "name", x.default)) for x in found]

    assert parameters(pg) == parameters(tf)


@pytest.mark.parametrize("path", ["image.ResizeMethod", "compat.v1.image.ResizeMethod"])
def test_resize_methods(tf, path):
    def methods(library):
        return {name: x for name, x in vars(find(library, path)).items() if name.isupper()}

    assert methods(pg) == methods(tf)


def test_op_defs_that_are_not_recorded(tf):
    from tensorflow.python.framework import op_def_registry

    def normal(op_def):
        copy = OpDef.FromString(op_def.SerializeToString())
        copy.DiscardUnknownFields()
        for field, _ in copy.ListFields():  # The rest are hints for TensorFlow's own passes.
            if field.name not in ("name", "input_arg", "output_arg", "attr", "is_stateful"):
                copy.ClearField(field.name)
        for argument in copy.output_arg:
            argument.ClearField("experimental_full_type")
        for attr in copy.attr:
            attr.allowed_values.list.type[:] = sorted(set(attr.allowed_values.list.type))
        return copy

    recorded = text_format.Parse((DATA / "op_defs.pbtxt").read_text(), OpList()).op
    others = filter(None, map(op_def_registry.get, sorted(set(OPS) - {x.name for x in recorded})))
    theirs = [normal(x) for x in others]
    assert theirs
    assert [normal(OPS[x.name].interface.op_def) for x in theirs] == theirs


# Values


@pytest.mark.parametrize("path", CALLS)
def test_values(tf, seed, path):
    draw, *tolerance, rounds = CALLS[path]
    for step in range(rounds):
        compare(tf, path, draw(Draw([seed, step])), *tolerance)


@pytest.mark.parametrize(
    "path", [x for x in CALLS if x.removeprefix("compat.v1.").startswith("image.")]
)
def test_what_an_image_function_builds_runs_in_tensorflow(tf, seed, path):
    draw, *tolerance, _ = CALLS[path]
    args = draw(Draw([seed, 0]))
    results, expected = (
        on_placeholders(lambda x: None, runner)(pg, path, args) for runner in (tf, None)
    )
    assert_same(results, expected, described(args), *tolerance)


# Results that hang on the last bit of a size or an overlap, which random arguments seldom reach.
HALF_OVERLAPPING = np.array([[0, 0, 0.25, 0.5], [0, 0, 0.25, 0.25]], np.float32)
ON_THE_EDGE = [
    ("image.central_crop", (np.ones((10, 10, 1)), 0.8)),
    ("image.central_crop", (np.ones((10, 10, 1)), np.array(0.8, np.float32))),
    ("image.non_max_suppression", (HALF_OVERLAPPING, [0.9, 0.8], 2, 0.5)),
    ("image.non_max_suppression_padded", (HALF_OVERLAPPING * 8, np.float32([0.9, 0.8]), 2, 0.5)),
]


@pytest.mark.parametrize(("path", "args"), ON_THE_EDGE, ids=[path for path, _ in ON_THE_EDGE])
def test_on_the_edge(tf, path, args):
    compare(tf, path, args)


def test_only_tensorflows_padded_suppression_depends_on_the_unit_of_length(tf):
    def counts(library):
        suppress, scores = library.image.non_max_suppression_padded, np.float32([0.9, 0.8])
        return [
            int(suppress(library.constant(HALF_OVERLAPPING * unit), scores, 2)[1])
            for unit in (1, 8)
        ]

    assert (counts(tf), counts(pg)) == ([2, 1], [1, 1])


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("method", METHODS + KERNELS)
def test_resize(tf, seed, method, antialias):
    for step in range(12):
        compare(tf, "image.resize", resizing(Draw([seed, step]), method, antialias))


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("old", FLOATS + INTEGERS)
@pytest.mark.filterwarnings("ignore:overflow encountered in cast:RuntimeWarning:tensorflow")
def test_convert_image_dtype(tf, seed, old, saturate):
    path = "image.convert_image_dtype"
    for new, step in itertools.product(FLOATS + INTEGERS, range(2)):
        args, expected = conversion(Draw([seed, step]), old, new, saturate), None
        # TensorFlow has no kernel to clip the first two, and the third's bound overflows a cast.
        if saturate and (old in (np.uint32, np.uint64) or (old, new) == (np.int64, np.uint64)):
            expected = eagerly(tf, path, (np.maximum(args[0], 0), args[1], False))
        compare(tf, path, args, expected=expected)


@pytest.mark.parametrize(("path", "args"), REFUSED, ids=[path for path, _ in REFUSED])
def test_refusal(tf, path, args):
    with pytest.raises((ValueError, TypeError, AttributeError, tf.errors.OpError)):
        eagerly(tf, path, args)
    for run in ROUTES.values():
        with pytest.raises((ValueError, TypeError, pg.errors.OpError)):
            run(pg, path, args)


# Random streams

NORMAL_ULPS = CALLS["random.normal"].ulps
STATELESS_OPS = {
    "StatelessRandomUniform": FLOATS,
    "StatelessRandomUniformV2": FLOATS,
    "StatelessRandomNormal": FLOATS,
    "StatelessRandomNormalV2": FLOATS,
    "StatelessTruncatedNormal": FLOATS,
    "StatelessTruncatedNormalV2": FLOATS,
    "StatelessRandomUniformInt": INDICES,
    "StatelessRandomUniformIntV2": INDICES,  # TensorFlow has no kernel for the unsigned ones.
    "StatelessRandomUniformFullIntV2": INTEGERS[4:],
}


@pytest.mark.parametrize(("op", "dtype"), [(k, x) for k, v in STATELESS_OPS.items() for x in v])
def test_stateless_op(tf, seed, op, dtype):
    for step in range(8):
        d = Draw([seed, step])
        args = {"shape": np.array(shape(d), d.pick(*INDICES)), "seed": np.array(d.seed_pair())}
        compare(tf, "raw_ops.StatelessRandomGetKeyCounter", {"seed": args["seed"]})
        if op.endswith("V2"):
            words = d.rng.integers(0, 2**64, 3, np.uint64)
            words[1] = d.pick(words[1], 2**64 - 2)  # Which soon carries into the high half.
            args = {"shape": args["shape"], "key": words[:1], "counter": words[1:], "alg": 1}
        if "UniformInt" in op:
            low, high, _ = bounds(d, [dtype])
            args |= {"minval": np.array(low, dtype), "maxval": np.array(high, dtype)}
        else:
            args["dtype"] = np.dtype(dtype)
        compare(tf, f"raw_ops.{op}", args, NORMAL_ULPS * ("Normal" in op))


def sequence_of_draws(library, op_seed):
    """Several ops in a row, since each one's seed can depend on those before it."""
    random, image = library.random, library.image
    x = library.constant(np.linspace(0, 1, 4 * 5 * 6 * 3, dtype=np.float32).reshape(4, 5, 6, 3))
    return [
        random.uniform([7], seed=op_seed),
        random.uniform([2, 3], -5, 1000, library.int64, seed=op_seed),
        random.normal([5], seed=op_seed),
        random.truncated_normal([9], seed=op_seed),
        random.shuffle(library.range(20), seed=op_seed),
        image.random_flip_left_right(x, seed=op_seed),
        image.random_flip_up_down(x[0], seed=op_seed),
        image.random_crop(x, [2, 2, 2, 3], seed=op_seed),
        image.random_brightness(x, 0.5, seed=op_seed),
        random.uniform([3], seed=op_seed),
    ]


def repeated_eagerly(library, global_seed, op_seed, wrap=lambda function: function):
    results = []
    for _ in range(2):  # Setting the seed again starts the streams again.
        library.random.set_seed(global_seed)
        draw = wrap(lambda: sequence_of_draws(library, op_seed))
        results += [x.numpy() for _ in range(3) for x in draw()]
    return results


def repeated_in_a_function(library, global_seed, op_seed):
    return repeated_eagerly(library, global_seed, op_seed, library.function)


def reseeded_after_tracing(library, global_seed, op_seed):
    draw = library.function(lambda: sequence_of_draws(library, op_seed))
    return repeated_eagerly(library, global_seed, op_seed, lambda _: draw)


def repeated_in_sessions(library, global_seed, op_seed):
    results = []
    with library.Graph().as_default():
        library.compat.v1.random.set_random_seed(global_seed)
        draws = sequence_of_draws(library, op_seed)
        for _ in range(2):  # Each session has streams of its own.
            with library.compat.v1.Session() as session:
                results += [x for _ in range(3) for x in session.run(draws)]
    return results


@pytest.mark.parametrize(
    ("global_seed", "op_seed"), [(7, None), (0, None), (7, 3), (0, 0), (None, 3), (-(2**40), 2**35)]
)
@pytest.mark.parametrize(
    "repeat",
    [repeated_eagerly, repeated_in_a_function, reseeded_after_tracing, repeated_in_sessions],
)
def test_stateful_streams(tf, repeat, global_seed, op_seed):
    ours, theirs = (repeat(library, global_seed, op_seed) for library in (pg, tf))
    for at, (got, want) in enumerate(zip(ours, theirs, strict=True)):
        run, op = divmod(at, 10)
        assert_same([got], [want], f"draw {op} of run {run}", NORMAL_ULPS * (op in (2, 3)))


# Gradients


def within(ulps, names, module="image"):
    return {f"{module}.{name}": ulps for name in names.split()}


EQUAL_GRADIENTS = """
    central_crop convert_image_dtype crop_to_bounding_box extract_patches flip_left_right
    flip_up_down grayscale_to_rgb pad_to_bounding_box resize_with_crop_or_pad rgb_to_grayscale
    rot90 sobel_edges stateless_random_crop stateless_random_flip_left_right transpose
"""
CLOSE_GRADIENTS = """
    adjust_brightness adjust_gamma image_gradients per_image_standardization psnr resize
    resize_with_pad rgb_to_hsv rgb_to_yiq rgb_to_yuv total_variation yiq_to_rgb yuv_to_rgb
"""
# The rounding steps by which they may differ, since long sums run in another order.
GRADIENTS = {
    **within(0, EQUAL_GRADIENTS),
    **within(8, CLOSE_GRADIENTS),
    **within(16, "resize_bicubic resize_bilinear resize_nearest_neighbor", "compat.v1.image"),
    **within(64, "crop_and_resize ssim ssim_multiscale"),
    **within(256, "adjust_contrast"),
}


def gradients(library, path, args):
    """Return the gradient of a randomly weighted sum of the results, for each float tensor."""
    rng, sources = np.random.default_rng(0), []
    with library.GradientTape() as tape:

        def watched(x):
            tensor = library.constant(x)
            if tensor.dtype.is_floating:
                tape.watch(tensor)
                sources.append(tensor)
            return tensor

        results = call(library, path, args, watched)
    weights = [rng.uniform(-1, 1, tuple(y.shape)).astype(y.dtype.as_numpy_dtype) for y in results]
    found = tape.gradient(results, sources, [library.constant(x) for x in weights])
    return [np.asarray(x.numpy()) for x in found if x is not None]


@pytest.mark.parametrize("path", GRADIENTS)
def test_gradient(tf, seed, path):
    for step in range(CALLS[path].rounds // 2):
        args = CALLS[path].draw(Draw([seed, step], smooth=True))
        expected = gradients(tf, path, args)
        assert expected
        assert_same(gradients(pg, path, args), expected, described(args), GRADIENTS[path])
