"""What needs no TensorFlow to check. The differential tests compare the streams with its own."""

import multiprocessing

import numpy as np
import pytest
import scipy.stats

import pixgraph as pg
from pixgraph._src.core import context
from pixgraph._src.ops import philox

v1 = pg.compat.v1


@pytest.mark.parametrize("blocks", [philox.blocks, philox.blocks_natively])
def test_philox_gives_the_known_answers_of_random123(blocks):
    assert blocks(0, 0, 1, 1).tolist() == [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]
    ones = blocks(2**64 - 1, 2**128 - 1, 1, 1)
    assert ones.tolist() == [[0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]]


def test_the_counter_carries_in_both_kernels():
    arguments = 77, 2**64 - 1000, 40000, 3
    words = philox.blocks_natively(*arguments)
    np.testing.assert_array_equal(words, philox.blocks(*arguments))
    np.testing.assert_array_equal(words[-1:], philox.blocks(77, 2**64 - 1000 + 3 * 39999, 1, 1))


@pytest.mark.parametrize("dtype", [pg.float32, pg.float64])
@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (pg.random.stateless_uniform, scipy.stats.uniform(2, 1)),
        (pg.random.stateless_normal, scipy.stats.norm(2, 3)),
        (pg.random.stateless_truncated_normal, scipy.stats.truncnorm(-2, 2, 2, 3)),
    ],
)
def test_distributions(draw, distribution, dtype):
    assert (
        scipy.stats.kstest(draw([9999], [1, 2], 2, 3, dtype).numpy(), distribution.cdf).pvalue
        > 0.01
    )


def draws():
    traced = pg.function(lambda: pg.random.uniform([]))
    calls = [traced, lambda: pg.random.uniform([]), lambda: pg.random.normal([], seed=5)] * 2
    return [float(call()) for call in calls]


def test_a_seed_repeats_the_sequence_but_no_draw_in_it():
    pg.random.set_seed(3)
    first = draws()
    pg.random.set_seed(3)
    assert draws() == first
    assert len(set(first)) == len(first)
    pg.random.set_seed(None)
    assert draws() != first


def test_each_session_starts_its_streams_anew(session):
    v1.set_random_seed(3)
    x = v1.random_uniform([3], dtype=pg.float64)
    first, second = session.run(x).tolist(), session.run(x).tolist()
    assert v1.Session().run(x).tolist() == first != second


def test_draws_under_a_global_seed_leave_no_state_behind():
    pg.random.set_seed(3)
    before = len(context.process.resources)
    pg.image.random_flip_left_right(np.zeros((2, 2, 1)))
    pg.random.shuffle([1, 2, 3])
    assert len(context.process.resources) == before


def unseeded():
    return float(pg.random.uniform([], dtype=pg.float64))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_draws_its_own_numbers():
    unseeded()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(unseeded).get(60) != unseeded()


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="both minval and maxval"):
        pg.random.uniform([2], dtype=pg.int32)
    with pytest.raises(ValueError, match="'philox' or 'auto_select', got 'threefry'"):
        pg.random.stateless_uniform([2], [1, 2], alg="threefry")
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"seed must have shape \[2\]"):
        pg.random.stateless_normal([2], 7)
    with pytest.raises(pg.errors.InvalidArgumentError, match="minval must be below maxval"):
        pg.random.uniform([2], 3, 3, pg.int64)
