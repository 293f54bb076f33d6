"""The initialisers draw from the distributions that they name."""

import numpy as np
import pytest
import scipy.stats

import pixgraph as pg
import pixgraph.compat.v1.initializers as initializers
from pixgraph._src.api.initializers import (
    constant_initializer_v2,
    random_normal_initializer_v2,
    random_uniform_initializer_v2,
)

SHAPE, FAN_IN, FAN_OUT = [3, 5, 20, 40], 300, 600


def uniform(variance):
    return scipy.stats.uniform(-np.sqrt(3 * variance), 2 * np.sqrt(3 * variance))


def truncated(variance):
    return scipy.stats.truncnorm(-2, 2, scale=np.sqrt(variance) / scipy.stats.truncnorm.std(-2, 2))


@pytest.mark.parametrize(
    ("initializer", "distribution"),
    [
        (initializers.random_uniform(), scipy.stats.uniform()),
        (initializers.random_normal(1, 3), scipy.stats.norm(1, 3)),
        (initializers.truncated_normal(1, 3), scipy.stats.truncnorm(-2, 2, 1, 3)),
        (
            initializers.variance_scaling(6, "fan_out", "untruncated_normal"),
            scipy.stats.norm(0, np.sqrt(6 / FAN_OUT)),
        ),
        (initializers.glorot_uniform(), uniform(2 / (FAN_IN + FAN_OUT))),
        (initializers.glorot_normal(), truncated(2 / (FAN_IN + FAN_OUT))),
        (initializers.he_uniform(), uniform(2 / FAN_IN)),
        (initializers.he_normal(), truncated(2 / FAN_IN)),
        (initializers.lecun_uniform(), uniform(1 / FAN_IN)),
        (initializers.lecun_normal(), truncated(1 / FAN_IN)),
        (random_uniform_initializer_v2(), scipy.stats.uniform(-0.05, 0.1)),
        (random_normal_initializer_v2(), scipy.stats.norm(0, 0.05)),
    ],
)
def test_distribution(initializer, distribution):
    pg.random.set_seed(0)
    values = initializer(SHAPE).numpy()
    assert (list(values.shape), values.dtype) == (SHAPE, np.float32)
    assert scipy.stats.kstest(values.ravel(), distribution.cdf).pvalue > 0.001


@pytest.mark.parametrize("shape", [(4, 4), (3, 7), (2, 3, 2, 5)])
def test_orthogonal(shape):
    matrix = initializers.orthogonal(gain=3, seed=0)(shape).numpy().reshape(-1, shape[-1])
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 3, 1e-5)


@pytest.mark.parametrize("shape", [[2, 3], (2, 3), pg.TensorShape([2, 3]), [], [0, 2]])
def test_the_callers_dtype_comes_before_the_initializers(shape):
    ones = initializers.ones(pg.int32)
    np.testing.assert_array_equal(ones(shape), np.ones(list(shape), np.int32), strict=True)
    np.testing.assert_array_equal(ones(shape, pg.float64), np.ones(list(shape)), strict=True)
    assert initializers.glorot_uniform(dtype=pg.float64)(shape).dtype == pg.float64


def test_only_tensorflow_1s_constant_repeats_its_last_value():
    assert initializers.constant([1, 2])([3]).numpy().tolist() == [1, 2, 2]
    for strict in (
        initializers.constant([1, 2], verify_shape=True),
        constant_initializer_v2([1, 2]),
    ):
        with pytest.raises(TypeError, match="shape"):
            strict([3])


def test_only_tensorflow_2s_seeds_repeat_from_call_to_call():
    older, newer = initializers.random_normal(seed=1), random_normal_initializer_v2(seed=1)
    assert not np.array_equal(older([4]), older([4]))
    np.testing.assert_array_equal(newer([4]), newer([4]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: initializers.zeros()([None, 2]), ValueError, "every size"),
        (lambda: initializers.zeros()([2], None, object()), NotImplementedError, "partitioned"),
        (lambda: initializers.random_normal(dtype=pg.int32), ValueError, "draws floats"),
        (lambda: initializers.variance_scaling(scale=0), ValueError, "positive"),
        (lambda: initializers.variance_scaling(mode="in"), ValueError, "fan_in"),
        (lambda: initializers.variance_scaling(distribution="flat"), ValueError, "uniform"),
        (lambda: initializers.orthogonal()([3]), ValueError, "two axes"),
    ],
)
def test_refusal(call, error, message):
    with pytest.raises(error, match=message):
        call()
