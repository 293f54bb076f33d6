"""The optimisers, against their formulas in NumPy."""

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose

import pixgraph as pg

tf = pg.compat.v1
START, STEPS = np.array([1.0, -2.0]), 4


def by_hand(name):
    """Minimise the sum of x ** 4 / 4."""
    x, m, v, squares = START, 0, 0, 1
    for step in range(1, STEPS + 1):
        g = x**3
        if name == "adam":
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            x = x - 0.01 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 1e-8)
        elif name in ("rmsprop", "centered"):
            m, squares = 0.9 * m + 0.1 * g, 0.9 * squares + 0.1 * g * g
            v = 0.5 * v + 0.01 * g / np.sqrt(squares - (m * m if name == "centered" else 0))
            x = x - v
        else:
            m = 0.9 * m + g
            x = (
                x
                - {"descent": 0.1 * g, "momentum": 0.05 * m, "nesterov": 0.05 * (g + 0.9 * m)}[name]
            )
    return x


def quartic(x):
    return pg.reduce_sum(x**4) / 4


@pytest.mark.parametrize("name", programs.OPTIMISERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("use_resource", [True, False])
def test_in_a_graph(session, name, dtype, use_resource):
    x, count = (
        tf.Variable(dtype(START), use_resource=use_resource),
        tf.train.get_or_create_global_step(),
    )
    step = programs.OPTIMISERS[name](tf).minimize(quartic(x), count)
    session.run(tf.global_variables_initializer())
    for _ in range(STEPS):
        step.run()
    assert_allclose(x.eval(), by_hand(name), 1e-5)
    assert tf.train.global_step(session, count) == STEPS
    assert tf.get_collection(tf.GraphKeys.TRAIN_OP) == [step]


@pytest.mark.parametrize("name", programs.OPTIMISERS)
@pytest.mark.parametrize("wrap", [lambda f: f, pg.function])
def test_at_once_and_in_a_function(name, wrap):
    x, optimiser = pg.Variable(np.float32(START)), programs.OPTIMISERS[name](tf)
    step = wrap(lambda: optimiser.minimize(lambda: quartic(x), var_list=[x]))
    for _ in range(STEPS):
        step()
    assert_allclose(x, by_hand(name), 1e-5)


def test_a_conv_net_learns(session):
    programs.classifier(tf)
    session.run(tf.global_variables_initializer())
    losses = programs.losses(session, 40)
    assert losses[-1] < losses[0] / 3


def test_gradients_may_be_changed_on_the_way(session):
    x, unused, rate = tf.Variable(10.0), tf.Variable(1.0), tf.placeholder(tf.float32, [])
    optimiser = tf.train.MomentumOptimizer(rate, 0.5)
    (slope, _), other = optimiser.compute_gradients(x * x)
    assert other == (None, unused)
    step = optimiser.apply_gradients([(tf.clip_by_value(slope, -1, 1), x), other])
    session.run(tf.global_variables_initializer())
    step.run({rate: 2})
    assert (x.eval(), optimiser.get_slot(x, "momentum").eval()) == (8, 1)
    assert [v.name for v in optimiser.variables()] == ["Variable/Momentum:0"]
    with pytest.raises(ValueError, match="No gradients provided for any variable"):
        optimiser.minimize(x * x, var_list=[unused])


def test_a_loss_may_be_a_variable_or_a_list(session):
    x, y = tf.Variable(1.0), tf.Variable(3.0)
    optimiser = tf.train.GradientDescentOptimizer(0.5)
    step = optimiser.minimize([x, y * y], None, None, optimiser.GATE_NONE, None, True)
    session.run(tf.global_variables_initializer())
    step.run()
    assert session.run([x, y]) == [0.5, 0]


def test_an_optimiser_lists_the_variables_of_the_present_graph():
    optimiser = tf.train.AdamOptimizer()
    for name in "ab":
        with tf.Graph().as_default():
            optimiser.minimize(tf.Variable(1.0, name=name) * 2)
            names = [x.op.name for x in optimiser.variables()]
            assert names == [f"{name}/Adam", f"{name}/Adam_1", "beta1_power", "beta2_power"]
    x = pg.Variable(1.0, name="x")
    optimiser.minimize(lambda: x * x, var_list=[x])
    assert [v.name for v in optimiser.variables()][2:] == ["x/Adam:0", "x/Adam_1:0"]


def test_the_global_step_is_one_variable(session):
    made = tf.Variable(3, False, name="global_step")
    assert tf.train.get_or_create_global_step() is made
    with pytest.raises(ValueError, match="has a global step already"):
        tf.train.create_global_step()
    with tf.Graph().as_default(), tf.variable_scope("run", reuse=tf.AUTO_REUSE):
        step = tf.train.create_global_step()
        assert (step.name, step.dtype) == ("run/global_step:0", tf.int64)
        assert tf.get_variable("global_step", dtype=tf.int64) is step


@pytest.mark.parametrize(
    ("schedule", "arguments", "wanted"),
    [
        ("exponential_decay", (4, 0.25), [8, 4, 2, 0.5]),
        ("exponential_decay", (4, 0.25, True), [8, 8, 2, 0.5]),
        ("polynomial_decay", (4, 4.0, 2), [8, 5, 4, 4]),
        ("cosine_decay", (4, 0.25), [8, 5, 2, 2]),
    ],
)
def test_a_rate_follows_the_step(schedule, arguments, wanted):
    step = pg.Variable(0)
    rate = getattr(tf.train, schedule)(8.0, step, *arguments)
    assert_allclose([(step.assign(n), rate())[1] for n in (0, 2, 4, 8)], wanted, 1e-6)


def test_a_boundary_belongs_to_the_piece_before_it(session):
    step = tf.placeholder(tf.int64, [])
    rate = tf.train.piecewise_constant(step, [2, 5], [4.0, 2.0, 1.0])
    assert [rate.eval({step: n}) for n in (0, 2, 3, 5, 6)] == [4, 4, 2, 2, 1]
    with pytest.raises(ValueError, match="2 boundaries need 3 values, got 2"):
        tf.train.piecewise_constant(step, [2, 5], [4.0, 2.0])


def test_gradients_are_clipped_together():
    (first, nothing, second), norm = pg.clip_by_global_norm([[3.0], None, [[4.0]]], 1)
    assert_allclose([first[0], second[0, 0], norm], [0.6, 0.8, 5], 1e-6)
    assert nothing is None
    assert_allclose(pg.clip_by_global_norm([[3.0]], 9)[0], [[3]], 1e-6)
    assert np.isnan(pg.clip_by_global_norm([[1.0, np.inf]], 1)[0]).all()


def test_averages_are_restored_in_place_of_the_weights(session, tmp_path):
    weights, average = tf.Variable(8.0, name="w"), tf.train.ExponentialMovingAverage(0.75)
    update = average.apply()
    session.run(tf.global_variables_initializer())
    session.run(weights.assign(0))
    update.run()
    prefix = tf.train.Saver().save(session, tmp_path / "model")
    with tf.Graph().as_default(), tf.Session() as other:
        weights = tf.Variable(0.0, name="w")
        names = tf.train.ExponentialMovingAverage(0).variables_to_restore()
        tf.train.Saver(names).restore(other, prefix)
        assert weights.eval() == 6


def test_losses_are_weighed_and_collected(session):
    labels, found, weights = [[0, 0], [0, 0]], [[1.0, -3.0], [5.0, 5.0]], [[2], [0]]
    kinds = tf.losses.Reduction
    wanted = {kinds.SUM: 8, kinds.MEAN: 2, kinds.SUM_OVER_BATCH_SIZE: 2}
    for reduction, value in (wanted | {kinds.SUM_BY_NONZERO_WEIGHTS: 4}).items():
        loss = tf.losses.absolute_difference(labels, found, weights, reduction=reduction)
        assert loss.eval() == value
    assert tf.losses.mean_squared_error(labels, found, 0).eval() == 0
    assert tf.losses.get_total_loss().eval() == 16
    with pytest.raises(ValueError, match=r"labels must have shape \(2, 1\), got \(2,\)"):
        tf.losses.mean_squared_error([1, 2], [[1], [2]])
    with pytest.raises(ValueError, match="weights must be a scalar or of the losses' rank"):
        tf.losses.mean_squared_error(labels, found, [1, 2])
