"""`nn` and the initialisers beside TensorFlow's: numbers, gradients, graphs and signatures."""

import inspect

import numpy as np
import pytest

import pixgraph as pg
import pixgraph.compat.v1.initializers
import pixgraph.compat.v1.nn
from pixgraph._src.api import initializers

pytestmark = pytest.mark.tensorflow

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


X, SMALL, MATRIX = 3 * normal(2, 6, 8, 4), normal(2, 3, 4, 5), normal(5, 4)
X[0, 0, 0] = 0  # Where many of these functions have a kink.
FILTER, EACH, MIXER = normal(3, 2, 4, 5), normal(2, 3, 4, 2), normal(1, 1, 8, 3)
A, B, C = normal(3, 4)
CLASSES = RNG.integers(4, size=X.shape[:-1])
SHARES = RNG.dirichlet(np.ones(4), X.shape[:-1]).astype(np.float32)
PAIRS = [[0, 0], [1, 0], [0, 1], [0, 0]]

# A function's path, the tensors that it takes first, and its other arguments.
CALLS = [
    ("nn.conv2d", [X, FILTER], {"strides": 2, "padding": "SAME"}),
    ("nn.conv2d", [X, FILTER], {"strides": [1, 2], "padding": PAIRS}),
    ("nn.conv2d_transpose", [SMALL, FILTER], {"output_shape": X.shape, "strides": 2}),
    ("nn.depthwise_conv2d", [X, EACH], {"strides": [1, 2, 2, 1], "padding": "SAME"}),
    *(
        ("nn.depthwise_conv2d", [X, EACH], {"strides": [1] * 4, "padding": p, "dilations": [3, 2]})
        for p in ("SAME", "VALID", PAIRS)
    ),
    ("nn.separable_conv2d", [X, EACH, MIXER], {"strides": [1, 2, 2, 1], "padding": "VALID"}),
    ("nn.max_pool2d", [X], {"ksize": 3, "strides": 2, "padding": "SAME"}),
    ("nn.max_pool", [X], {"ksize": [2, 3], "strides": [2], "padding": PAIRS}),
    ("nn.avg_pool", [X], {"ksize": 3, "strides": [1, 2, 1, 1], "padding": "SAME"}),
    ("nn.bias_add", [X, A], {}),
    ("nn.bias_add", [SMALL[0], B], {"data_format": "NCW"}),
    *(
        (f"nn.{name}", [X], {})
        for name in (
            *("relu", "relu6", "leaky_relu", "elu", "selu", "softplus", "silu", "gelu", "tanh"),
            *("sigmoid", "softmax", "log_softmax", "lrn", "l2_normalize"),
        )
    ),
    ("nn.l2_loss", [MATRIX], {}),
    ("nn.leaky_relu", [CLASSES - 2], {"alpha": 0.1}),
    ("nn.swish", [X, np.float32(0.7)], {}),
    ("nn.gelu", [X], {"approximate": True}),
    ("nn.softmax", [X], {"axis": 1}),
    ("nn.log_softmax", [X], {"axis": -2}),
    ("nn.moments", [X], {"axes": [0, 1, 2]}),
    ("nn.moments", [X], {"axes": [1, 2], "keepdims": True}),
    ("nn.batch_normalization", [X, A, B * B, C, A], {"variance_epsilon": 1e-3}),
    (
        "nn.batch_normalization",
        [X, A, B * B],
        {"offset": None, "scale": None, "variance_epsilon": 1},
    ),
    ("nn.l2_normalize", [X], {"axis": -1, "epsilon": 0.01}),
    ("nn.depth_to_space", [X], {"block_size": 2}),
    ("nn.space_to_depth", [X], {"block_size": 2}),
    ("nn.in_top_k", [CLASSES[0, 0, :5], MATRIX], {"k": 2}),
    ("nn.softmax_cross_entropy_with_logits", [SHARES, X], {}),
    ("nn.softmax_cross_entropy_with_logits", [SHARES[0, 0], X[0, 0]], {}),
    ("nn.softmax_cross_entropy_with_logits", [SHARES.T, X.T], {"axis": 0}),
    ("nn.sparse_softmax_cross_entropy_with_logits", [CLASSES, X], {}),
    ("nn.sparse_softmax_cross_entropy_with_logits", [CLASSES[0, 0], X[0, 0]], {}),
    ("nn.sigmoid_cross_entropy_with_logits", [SHARES, X], {}),
    ("math.reduce_logsumexp", [100 * X], {}),
    ("math.reduce_logsumexp", [X], {"axis": [1, -1]}),
    ("math.count_nonzero", [CLASSES], {"axis": 1, "dtype": "float32"}),
    ("compat.v1.nn.conv2d", [X, FILTER], {"strides": [1, 1, 1, 1], "padding": "SAME"}),
    ("compat.v1.nn.conv2d_transpose", [SMALL, FILTER], {"output_shape": X.shape, "strides": 2}),
    (
        "compat.v1.nn.depthwise_conv2d",
        [X, EACH],
        {"strides": [1] * 4, "padding": "SAME", "rate": [2, 2]},
    ),
    (
        "compat.v1.nn.separable_conv2d",
        [X, EACH, MIXER],
        {"strides": [1] * 4, "padding": "SAME", "rate": [1, 2]},
    ),
    ("compat.v1.nn.max_pool", [X], {"ksize": 2, "strides": 2, "padding": "VALID"}),
    ("compat.v1.nn.avg_pool", [X], {"ksize": 2, "strides": 1, "padding": "VALID"}),
    ("compat.v1.nn.depth_to_space", [X], {"block_size": 2}),
    ("compat.v1.nn.space_to_depth", [X], {"block_size": 2}),
    ("compat.v1.nn.xw_plus_b", [SMALL[0, 0], MATRIX, A], {}),
    ("compat.v1.nn.softmax", [X], {"dim": 0}),
    ("compat.v1.nn.log_softmax", [X], {"dim": 0}),
    ("compat.v1.nn.moments", [X], {"axes": [0], "keep_dims": True}),
    ("compat.v1.nn.fused_batch_norm", [X, A, B], {}),
    (
        "compat.v1.nn.fused_batch_norm",
        [X, A, B],
        {"mean": C, "variance": C * C, "is_training": False},
    ),
    (
        "compat.v1.nn.fused_batch_norm",
        [X, A, B],
        {"mean": C, "variance": C * C, "exponential_avg_factor": 0.1},
    ),
    ("compat.v1.nn.softmax_cross_entropy_with_logits", [SHARES.T, X.T], {"dim": 0}),
    ("compat.v1.nn.softmax_cross_entropy_with_logits_v2", [SHARES, X], {}),
    ("compat.v1.nn.in_top_k", [MATRIX, CLASSES[0, 0, :5]], {"k": 2}),
    ("compat.v1.math.reduce_logsumexp", [X], {"reduction_indices": 1, "keep_dims": True}),
    ("compat.v1.math.count_nonzero", [CLASSES], {"reduction_indices": 1, "keep_dims": True}),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])


def find(library, path):
    for name in path.split("."):
        library = getattr(library, name)
    return library


def results_and_gradients(library, call, inputs):
    path, _, arguments = call
    floats = [x for x in inputs if x.dtype.is_floating]
    with library.GradientTape() as tape:
        tape.watch(floats)
        results = library.nest.flatten(find(library, path)(*inputs, **arguments))
        if not (floats and results[0].dtype.is_floating):
            return results
        loss = sum(library.reduce_sum(library.sin(y / 8)) for y in results)
    return [*results, *(g for g in tape.gradient(loss, floats) if g is not None)]


def eagerly(library, call):
    return results_and_gradients(library, call, [library.constant(x) for x in call[1]])


def assert_all_close(results, expected, tolerance=2e-5):
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_allclose(
            np.asarray(got), np.asarray(want), tolerance, tolerance, strict=True
        )


@each_call
def test_eager_values_and_gradients(tf, call):
    assert_all_close(eagerly(pg, call), eagerly(tf, call))


@each_call
def test_a_graph_of_unknown_shapes_runs_in_both(tf, call):
    expected = eagerly(tf, call)
    with pg.Graph().as_default() as graph:
        inputs = [pg.compat.v1.placeholder(x.dtype) for x in call[1]]
        fetches = [y.name for y in results_and_gradients(pg, call, inputs)]
    feeds = {x.name: value for x, value in zip(inputs, call[1], strict=True)}
    with pg.compat.v1.Session(graph=graph) as session:
        assert_all_close(session.run(fetches, feeds), expected)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        saved = graph.as_graph_def().SerializeToString()
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(saved), name="")
        assert_all_close(session.run(fetches, feeds), expected)


@each_call
def test_static_shapes_tell_as_much(tf, call):
    path, arrays, arguments = call
    shapes = []
    for library in (pg, tf):
        with library.Graph().as_default():
            inputs = [
                library.compat.v1.placeholder(x.dtype, [None, *x.shape[1:]])
                if np.shape(x)[:3] == X.shape[:3]
                else library.constant(x)
                for x in arrays
            ]
            results = library.nest.flatten(find(library, path)(*inputs, **arguments))
            shapes.append([y.shape.as_list() for y in results])
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(
    "call",
    [call for call in CALLS if "entropy" in call[0] or call[0].endswith(("moments", "gelu"))],
    ids=lambda call: call[0],
)
def test_other_floats(tf, call, dtype):
    path, arrays, arguments = call
    call = path, [x.astype(dtype) if x.dtype.kind == "f" else x for x in arrays], arguments
    assert_all_close(eagerly(pg, call), eagerly(tf, call), 5e-3 if dtype is np.float16 else 1e-6)


@pytest.mark.parametrize("seed", [None, 3])
def test_dropout_drops_the_same_elements(tf, seed):
    def draws(library):
        library.random.set_seed(7)
        x, newer, older = library.constant(X), library.nn.dropout, library.compat.v1.nn.dropout
        results = [
            newer(x, 0.3, seed=seed),
            newer(x, 0, seed=seed),
            newer(x, library.constant(0.6), [None, 1, 1, None], seed),
            older(x, 0.9, [8, 1], seed),
            older(x, library.constant(0.25), seed=seed),
            older(x, rate=0.25, seed=seed),
        ]
        library.random.set_seed(None)
        return results

    assert_all_close(draws(pg), draws(tf), 0)


INITIALIZERS = [
    ("zeros", {}),
    ("ones", {"dtype": "int32"}),
    ("constant", {"value": 2}),
    ("random_uniform", {"seed": 1}),
    ("random_uniform", {"minval": 2, "maxval": 9, "seed": 1, "dtype": "int64"}),
    ("random_normal", {"mean": 1, "seed": 1}),
    ("truncated_normal", {"stddev": 0.1, "seed": 1, "dtype": "float64"}),
    ("variance_scaling", {"seed": 1}),
    ("variance_scaling", {"mode": "fan_out", "distribution": "untruncated_normal", "seed": 1}),
    *(
        (f"{family}_{distribution}", {"seed": 1})
        for family in ("glorot", "he", "lecun")
        for distribution in ("normal", "uniform")
    ),
    ("orthogonal", {"gain": 2, "seed": 1}),
]


@pytest.mark.parametrize(("name", "arguments"), INITIALIZERS)
def test_seeded_initializers(tf, name, arguments):
    shapes = [[3, 2, 4, 5], [2, 7], *([] if name == "orthogonal" else [[6], []])]

    def draws(v1):
        with v1.Graph().as_default(), v1.Session() as session:
            return session.run(list(map(getattr(v1.initializers, name)(**arguments), shapes)))

    assert_all_close(draws(pg.compat.v1), draws(tf.compat.v1), 5e-6)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("constant_initializer", {}),
        ("constant_initializer", {"value": np.arange(6.0)}),
        ("random_normal_initializer", {"seed": 4}),
        ("random_uniform_initializer", {"seed": 4}),
    ],
)
def test_tensorflow_2_initializers(tf, name, arguments):
    ours, theirs = getattr(initializers, f"{name}_v2")(**arguments), getattr(tf, name)(**arguments)
    assert_all_close([ours([2, 3]), ours([3, 2])], [theirs([2, 3]), theirs([3, 2])], 1e-7)


def parameters(function):
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def means_the_same(name, ours, theirs):
    if theirs is None:  # Which stands for the usual layout, or for an argument that is required.
        return ours in (None, inspect.Parameter.empty, "NHWC")
    return ours.name == theirs.name if name == "dtype" else np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    "path",
    sorted(
        {f"{path}.{name}" for path in ("nn", "compat.v1.nn") for name in find(pg, path).__all__}
        - {"nn.top_k", "compat.v1.nn.top_k"}
        | {path for path, *_ in CALLS}
        | {f"compat.v1.initializers.{name}" for name, _ in INITIALIZERS}
    ),
)
def test_signature(tf, path):
    ours, theirs = parameters(find(pg, path)), parameters(find(tf, path))
    assert list(ours) == list(theirs)
    assert [name for name in ours if not means_the_same(name, ours[name], theirs[name])] == []
