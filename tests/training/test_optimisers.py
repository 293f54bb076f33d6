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
    x, m, v = START, 0, 0
    for step in range(1, STEPS + 1):
        g = x**3
        if name == "adam":
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            x = x - 0.01 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 1e-8)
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
