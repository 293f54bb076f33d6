"""`pg.nn` against SciPy, NumPy and finite differences."""

import numpy as np
import pytest
import scipy.signal
import scipy.special
import scipy.stats

import pixgraph as pg
import pixgraph.compat.v1.nn as nn_v1
from pixgraph import nn

RNG = np.random.default_rng(0)
X, FILTER, EACH = (RNG.normal(size=shape) for shape in [(2, 7, 6, 3), (3, 2, 3, 4), (2, 3, 3, 2)])
MIXER = RNG.normal(size=(1, 1, 6, 2))
CLASSES = RNG.integers(3, size=X.shape[:-1])
SHARES = RNG.dirichlet(np.ones(3), X.shape[:-1])


def correlated(x, weights):
    """The VALID convolution with strides of 1."""
    outputs = [scipy.signal.correlate(x, w[None], "valid") for w in np.moveaxis(weights, -1, 0)]
    return np.concatenate(outputs, -1)


def each_correlated(x, weights):
    return np.concatenate([correlated(x[..., [c]], weights[:, :, [c]]) for c in range(3)], -1)


def dilated(weights, rows, columns):
    height, width, *channels = weights.shape
    spread = np.zeros([(height - 1) * rows + 1, (width - 1) * columns + 1, *channels])
    spread[::rows, ::columns] = weights
    return spread


def padded(x, rows, columns, value=0):
    return np.pad(x, [(0, 0), rows, columns, (0, 0)], constant_values=value)


def pooled(reduce, x):
    """In windows of 3 by 3 and steps of 2, with NaN as SAME's padding."""
    x = padded(x, (1, 1), (0, 1), np.nan)
    return reduce(np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))[:, ::2, ::2], (4, 5))


def channels_first(function):
    return lambda x: pg.transpose(function(pg.transpose(x, [0, 3, 1, 2])), [0, 2, 3, 1])


LOGS = scipy.special.log_softmax(X, -1)
DILATED_EACH = each_correlated(padded(X, (1, 2), (2, 2)), dilated(EACH, 3, 2))

# A function of X, and its result.
CASES = {
    "conv2d": (
        lambda x: nn.conv2d(x, FILTER, 2, "SAME"),
        correlated(padded(X, (1, 1), (0, 0)), FILTER)[:, ::2, ::2],
    ),
    "dilated conv2d": (
        lambda x: nn.conv2d(x, FILTER, 1, [[0, 0], [2, 0], [0, 1], [0, 0]], dilations=[2, 3]),
        correlated(padded(X, (2, 0), (0, 1)), dilated(FILTER, 2, 3)),
    ),
    "conv2d of NCHW": (
        channels_first(lambda x: nn.conv2d(x, FILTER, [2, 1], "VALID", "NCHW")),
        correlated(X, FILTER)[:, ::2],
    ),
    "conv2d_transpose": (
        lambda x: nn.conv2d_transpose(
            x, FILTER.swapaxes(2, 3), [pg.shape(x)[0], 9, 7, 4], 1, "VALID"
        ),
        correlated(padded(X, (2, 2), (1, 1)), FILTER[::-1, ::-1]),
    ),
    "dilated depthwise": (
        lambda x: nn.depthwise_conv2d(x, EACH, 1, "SAME", dilations=[3, 2]),
        DILATED_EACH,
    ),
    "dilated depthwise of NCHW": (
        channels_first(lambda x: nn.depthwise_conv2d(x, EACH, 1, "SAME", "NCHW", [3, 2])),
        DILATED_EACH,
    ),
    "separable": (
        lambda x: nn.separable_conv2d(x, EACH, MIXER, 2, "VALID"),
        each_correlated(X, EACH)[:, ::2, ::2] @ MIXER[0, 0],
    ),
    "max_pool": (lambda x: nn.max_pool(x, 3, 2, "SAME"), pooled(np.nanmax, X)),
    "avg_pool": (lambda x: nn.avg_pool(x, 3, 2, "SAME"), pooled(np.nanmean, X)),
    "bias_add": (lambda x: nn.bias_add(x, [1, 2, 3]), np.add(X, [1, 2, 3])),
    "leaky_relu": (lambda x: nn.leaky_relu(x, 0.25), np.maximum(X, X / 4)),
    "silu": (lambda x: nn.silu(x, 0.3), X * scipy.special.expit(0.3 * X)),
    "gelu": (nn.gelu, X * scipy.stats.norm.cdf(X)),
    "softmax": (lambda x: nn.softmax(x + 1000, 1), scipy.special.softmax(X, 1)),
    "log_softmax": (lambda x: nn.log_softmax(x + 1000, 1), scipy.special.log_softmax(X, 1)),
    "logsumexp": (
        lambda x: pg.math.reduce_logsumexp(x + 1000, [1, 2]),
        scipy.special.logsumexp(X + 1000, (1, 2)),
    ),
    "batch_normalization": (
        lambda x: nn.batch_normalization(x, *nn.moments(x, [0, 1, 2]), 3, 2, 0),
        scipy.stats.zscore(X, (0, 1, 2)) * 2 + 3,
    ),
    "l2_normalize": (lambda x: nn.l2_normalize(x, 2), X / np.linalg.norm(X, axis=2, keepdims=True)),
    "softmax loss": (
        lambda x: nn.softmax_cross_entropy_with_logits(SHARES, x),
        -(SHARES * LOGS).sum(-1),
    ),
    "softmax loss of NCHW": (
        lambda x: nn.softmax_cross_entropy_with_logits(
            SHARES.transpose(0, 3, 1, 2), pg.transpose(x, [0, 3, 1, 2]), -3
        ),
        -(SHARES * LOGS).sum(-1),
    ),
    "sparse softmax loss": (
        lambda x: nn.sparse_softmax_cross_entropy_with_logits(CLASSES, x),
        -np.take_along_axis(LOGS, CLASSES[..., None], -1)[..., 0],
    ),
    "sigmoid loss": (
        lambda x: nn.sigmoid_cross_entropy_with_logits(SHARES, 500 * x),
        np.logaddexp(0, 500 * X) - SHARES * 500 * X,
    ),
}


def gradient(function, x):
    x = pg.convert_to_tensor(x)
    with pg.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


@pytest.mark.parametrize("shape", ["eager", [None, None, None, 3], None], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_values(case, shape):
    function, expected = CASES[case]
    if shape != "eager":
        function = pg.function(function, input_signature=[pg.TensorSpec(shape, pg.float64)])
    np.testing.assert_allclose(function(pg.constant(X)), expected, 1e-9, 1e-9, strict=True)


@pytest.mark.parametrize("case", CASES)
def test_gradient_is_the_slope_and_is_made_of_tensorflows_ops(case, session):
    function, expected = CASES[case]
    rng = np.random.default_rng(1)
    weights, step = rng.normal(size=expected.shape), 1e-6 * rng.normal(size=X.shape)
    x = pg.compat.v1.placeholder(pg.float64, [None, None, None, 3])
    loss = pg.reduce_sum(function(x) * weights)
    slope = session.run(pg.gradients(loss, x)[0], {x: X})
    rise = session.run(loss, {x: X + step}) - session.run(loss, {x: X - step})
    assert np.vdot(slope, 2 * step) == pytest.approx(rise, 1e-5)
    assert not [node for node in session.graph.get_operations() if "Pixgraph>" in node.type]


def test_the_sigmoid_loss_has_its_slope_where_a_logit_is_zero():
    slope = gradient(lambda x: nn.sigmoid_cross_entropy_with_logits([0, 1], x), [0.0, 0.0])
    assert slope.numpy().tolist() == [0.5, -0.5]


def test_only_tensorflow_1s_first_loss_holds_its_labels_fixed():
    assert gradient(lambda p: nn_v1.softmax_cross_entropy_with_logits(p, X), SHARES) is None
    slope = gradient(lambda p: nn_v1.softmax_cross_entropy_with_logits_v2(p, X), SHARES)
    np.testing.assert_allclose(slope, -LOGS)


def test_labels_of_a_transposed_image_are_refused_when_the_graph_runs(session):
    labels = pg.compat.v1.placeholder(pg.int64, [None] * 3)
    loss = nn.sparse_softmax_cross_entropy_with_logits(labels, X)
    with pytest.raises(pg.errors.InvalidArgumentError, match="labels must have the shape"):
        session.run(loss, {labels: CLASSES.swapaxes(1, 2)})


def test_moments_of_halves_do_not_overflow():
    mean, variance = nn.moments(np.float16([0] * 99 + [1000]), [0])
    assert (mean.dtype, float(mean), float(variance)) == (pg.float16, 10, np.float16(9900))


def test_logsumexp_of_infinities():
    rows = [[-np.inf, -np.inf], [np.inf, 0], [-np.inf, 0]]
    assert pg.math.reduce_logsumexp(rows, 1).numpy().tolist() == [-np.inf, np.inf, 0]


@pytest.mark.parametrize(
    "values", [[0, 3, -1], [-0.0, np.nan, 1], [False, True, True], ["", "0", " "]]
)
def test_count_nonzero(values):
    np.testing.assert_array_equal(pg.math.count_nonzero(values), np.int64(2), strict=True)


def test_dropout_keeps_the_mean_and_passes_the_gradient_of_what_stays():
    x = pg.ones([100, 100])
    with pg.GradientTape() as tape:
        tape.watch(x)
        y = nn.dropout(x, 0.75, seed=0)
    assert set(np.unique(y)) == {0, 4}
    assert np.mean(y.numpy()) == pytest.approx(1, 0.05)
    np.testing.assert_array_equal(tape.gradient(y, x), y)


def test_dropout_of_whole_channels_at_a_rate_that_is_fed(session):
    x = pg.compat.v1.placeholder(pg.float32, [None, None, None, 50])
    keep_prob = pg.compat.v1.placeholder(pg.float32)
    y = nn_v1.dropout(x, keep_prob, [None, 1, 1, None], seed=0)
    assert y.shape.as_list() == x.shape.as_list()
    ones = np.ones([2, 3, 4, 50])
    np.testing.assert_array_equal(session.run(y, {x: ones, keep_prob: 1}), ones)
    first, second = session.run(y, {x: ones, keep_prob: 0.5}).sum((1, 2))
    assert set(first) == set(second) == {0, 24}
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.conv2d(X, FILTER, [1, 1, 1], "SAME"), "1, 2 or 4 numbers"),
        (lambda: nn.conv2d(X, FILTER, 1, "same"), "padding must be"),
        (lambda: nn.max_pool(X[None], 2, 2, "SAME", "NDHWC"), "data_format must be"),
        (lambda: nn.avg_pool(X, 2, 2, [[0, 0]] * 4), "padding must be"),
        (lambda: nn.depthwise_conv2d(X, EACH, 2, "SAME", dilations=2), "strides of 1"),
        (lambda: nn.separable_conv2d(X, EACH, np.ones([2, 2, 6, 1]), 1, "SAME"), "compatible"),
        (lambda: nn.bias_add(X, [1, 2, 3], "HWC"), "data_format must"),
        (lambda: nn.gelu([1]), "needs floats"),
        (lambda: nn.dropout(X, 1), "rate must be"),
        (lambda: nn.dropout(CLASSES, 0.5), "needs floats"),
        (lambda: nn.softmax_cross_entropy_with_logits(SHARES, X, 4), "axis 4"),
        (lambda: nn.sparse_softmax_cross_entropy_with_logits(CLASSES.T, X), "labels must have"),
        (lambda: nn.sigmoid_cross_entropy_with_logits(SHARES[..., :1], X), "labels must have"),
        (lambda: nn_v1.conv2d(X, strides=1, padding="SAME"), "filters or filter"),
        (lambda: nn_v1.dropout(X, 0.5, rate=0.5), "only one"),
        (lambda: nn_v1.fused_batch_norm(X, [1] * 3, [0] * 3, is_training=False), "Pass mean"),
    ],
)
def test_refusal(call, message):
    with pytest.raises(ValueError, match=message):
        call()
