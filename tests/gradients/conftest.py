import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.core import nest

v1 = pg.compat.v1


def weighted_sum(results, weights):
    return pg.add_n(
        [pg.reduce_sum(pg.cast(y, pg.float64) * w) for y, w in zip(results, weights, strict=True)]
    )


def by_tape(loss, inputs):
    tensors = [pg.convert_to_tensor(x) for x in inputs]
    with pg.GradientTape() as tape:
        tape.watch(tensors)
        value = loss(*tensors)
    return [g.numpy() for g in tape.gradient(value, tensors, unconnected_gradients="zero")]


def by_graph(loss, inputs):
    with pg.Graph().as_default(), v1.Session() as session:
        tensors = [v1.placeholder(x.dtype) for x in inputs]
        gradients = v1.gradients(loss(*tensors), tensors, unconnected_gradients="zero")
        return session.run(gradients, dict(zip(tensors, inputs, strict=True)))


@pytest.fixture
def pull_back():
    """Returns random weights for a function's results, and the gradients of their weighted sum.

    A tape on concrete tensors must agree with a graph whose ranks are unknown.
    """

    def run(function, inputs):
        rng = np.random.default_rng(1)
        weights = [rng.normal(size=np.asarray(y).shape) for y in nest.leaves(function(*inputs))]

        def loss(*tensors):
            return weighted_sum(nest.leaves(function(*tensors)), weights)

        gradients = by_tape(loss, inputs)
        for x, taped, built in zip(inputs, gradients, by_graph(loss, inputs), strict=True):
            assert (taped.shape, taped.dtype) == (x.shape, x.dtype)
            np.testing.assert_allclose(
                np.asarray(built, float), np.asarray(taped, float), 1e-6, 1e-12
            )
        return weights, gradients

    return run


@pytest.fixture
def check_slopes(pull_back):
    """Compares gradients with central differences of `function`, or of `oracle` in float64."""

    def check(function, *inputs, oracle=None, step=1e-6, tolerance=1e-6):
        inputs = [np.asarray(x) for x in inputs]
        weights, gradients = pull_back(function, inputs)

        def loss(position, index, change):
            moved = [x.astype(np.float64) if oracle else x.copy() for x in inputs]
            moved[position][index] += change
            results = nest.leaves((oracle or function)(*moved))
            return sum(np.sum(np.asarray(y) * w) for y, w in zip(results, weights, strict=True))

        for position, gradient in enumerate(gradients):
            slopes = [
                (loss(position, index, step) - loss(position, index, -step)) / (2 * step)
                for index in np.ndindex(gradient.shape)
            ]
            scale = max(np.abs(slopes).max(initial=0), 1)
            np.testing.assert_allclose(
                np.asarray(gradient, float).ravel(), slopes, 0, tolerance * scale
            )

    return check
