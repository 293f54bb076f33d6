"""The everyday functions, against NumPy, eagerly and on placeholders."""

import numpy as np
import pytest

import pixgraph as pg

v1 = pg.compat.v1
X = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
ROWS = np.array([True, False])

CASES = {
    "cast": (lambda x: pg.cast(x * 9, pg.int16), (X * 9).astype(np.int16)),
    "shape": (pg.shape, np.int32([2, 3, 4])),
    "size": (lambda x: pg.size(x, pg.int64), np.int64(24)),
    "reshape": (lambda x: pg.reshape(x, [pg.shape(x)[0], -1]), X.reshape(2, 12)),
    "transpose": (pg.transpose, X.T),
    "expand_and_squeeze": (lambda x: pg.squeeze(pg.expand_dims(x, -1), 3), X),
    "stack": (lambda x: pg.stack([x, -x], -1), np.stack([X, -X], -1)),
    "unstack": (lambda x: pg.unstack(x, 3, axis=1)[2], X[:, 2]),
    "concat": (lambda x: pg.concat([x, x[:, :1]], 1), np.concat([X, X[:, :1]], 1)),
    "concat_one": (lambda x: pg.concat([x], 0), X),
    "split_evenly": (lambda x: pg.split(x, 2, axis=2)[1], X[..., 2:]),
    "split_by_sizes": (lambda x: pg.split(x, [1, -1], axis=1)[1], X[:, 1:]),
    "where": (lambda x: pg.where(x > 0, x, 0), np.maximum(X, 0)),
    "where_indices": (lambda x: pg.where(x > 1), np.argwhere(X > 1)),
    "gather": (lambda x: pg.gather(x, [2, 0], axis=1), X[:, [2, 0]]),
    "gather_batched": (lambda x: pg.gather(x, [2, 0], batch_dims=1), X[[0, 1], [2, 0]]),
    "boolean_mask": (lambda x: pg.boolean_mask(x, [True, False, True], axis=1), X[:, ::2]),
    "zeros": (lambda x: pg.zeros(pg.shape(x), pg.uint8), np.zeros(X.shape, np.uint8)),
    "ones_like": (lambda x: pg.ones_like(x, pg.bool), np.ones(X.shape, bool)),
    "range": (lambda x: pg.range(1, pg.rank(x), 0.5), np.float32([1, 1.5, 2, 2.5])),
    "reduce_sum": (pg.reduce_sum, X.sum()),
    "reduce_mean": (lambda x: pg.reduce_mean(x, [0, -1], True), X.mean((0, -1), keepdims=True)),
    "reduce_any": (lambda x: pg.reduce_any(x > 1, 1), (X > 1).any(1)),
    "argmax": (pg.argmax, X.argmax(0)),
    "cumsum": (lambda x: pg.cumsum(x, 1), X.cumsum(1)),
    "clip": (lambda x: pg.clip_by_value(x, 0, [1, 2, 0, 1]), X.clip(0, np.float32([1, 2, 0, 1]))),
    "matmul": (lambda x: pg.matmul(x, x, transpose_b=True), X @ X.mT),
    "divide": (lambda x: pg.divide(1, x), 1 / X),
    "stack_numbers": (lambda x: pg.stack([1, 2.5]), np.float32([1, 2.5])),
    "slice": (lambda x: pg.slice(input_=x, begin=[0, 1, 0], size=[1, -1, 2]), X[:1, 1:, :2]),
    "round": (lambda x: pg.round(x * 9), np.round(X * 9)),
    "adjoint": (lambda x: pg.matmul([[1j]], [[2j]], adjoint_a=True), np.array([[2 + 0j]])),
    "one_hot": (lambda x: pg.one_hot(pg.argmax(x), 2), np.eye(2, dtype=np.float32)[X.argmax(0)]),
    "one_hot_values": (
        lambda x: pg.one_hot([1, 5], pg.rank(x), 7, axis=0),
        np.int32([[0, 0], [7, 0], [0, 0]]),
    ),
    "einsum": (
        lambda x: pg.einsum("...c,bhc,bk", x, x, x[:, 0]),
        np.einsum("...c,bhc,bk", X, X, X[:, 0]),
    ),
    "tensordot": (lambda x: pg.tensordot(x, x[0], 2), np.tensordot(X, X[0], 2)),
    "tensordot_outer": (lambda x: pg.tensordot(x, x[0, 0], 0), np.tensordot(X, X[0, 0], 0)),
    "tensordot_pairs": (
        lambda x: pg.tensordot(x, x, [[-1, 0], [2, 0]]),
        np.tensordot(X, X, [[2, 0], [2, 0]]),
    ),
    "sort": (lambda x: pg.sort(x, 1), np.sort(X, 1)),
    "argsort": (
        lambda x: pg.argsort(pg.cast(x > 0, pg.uint8), -3),
        np.int32((X > 0).argsort(0, stable=True)),
    ),
    "argsort_falling": (lambda x: pg.argsort(x, direction="DESCENDING"), np.int32((-X).argsort())),
    "roll": (lambda x: pg.roll(x, [1, -1], [1, 2]), np.roll(X, [1, -1], [1, 2])),
    "clip_by_norm": (
        lambda x: pg.clip_by_norm(x, 1.5, [2]),
        X * np.minimum(1, 1.5 / np.linalg.norm(X, axis=2, keepdims=True)),
    ),
    "scatter_update": (lambda x: pg.tensor_scatter_nd_update(x, [[0]], x[1:]), X[[1, 1]]),
    "glimpse": (
        lambda x: pg.image.extract_glimpse(x[..., None], [1, 2], [[0, 0]] * 2),
        X[:, 1:2, 1:3, None],
    ),
    "v1_div": (lambda x: v1.div(-7, pg.rank(x)), np.int32(-3)),
    "v1_where": (lambda x: v1.where(ROWS, x, -x), np.stack([X[0], -X[1]])),
    "v1_reduce": (
        lambda x: v1.reduce_max(x, reduction_indices=1, keep_dims=True),
        X.max(1)[:, None],
    ),
    "v1_argmin": (lambda x: v1.argmin(x, dimension=2), X.argmin(2)),
    "v1_shape": (lambda x: v1.shape(x, "name", pg.int64), np.int64([2, 3, 4])),
    "v1_constant": (lambda x: v1.constant([1, 2], shape=[2, 2]), np.int32([[1, 2], [2, 2]])),
}


@pytest.mark.parametrize(("function", "expected"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("shape", ["eager", X.shape, (None, None, 4), None], ids=str)
def test_function(function, expected, shape):
    if shape != "eager":
        function = pg.function(function, input_signature=[pg.TensorSpec(shape)])
    result = function(pg.constant(X)).numpy()
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, strict=True)


def test_a_long_sum_does_not_drift():
    mean = pg.reduce_mean(np.full((3_000_000, 2), 0.1, np.float32), axis=0)
    np.testing.assert_array_equal(mean, np.float32([0.1, 0.1]))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: pg.where([True], 1), ValueError, "both x and y"),
        (lambda: pg.constant([1, 2, 3], shape=[2, 2]), TypeError, "from 3 values"),
        (lambda: pg.unstack([1, 2], axis=1), ValueError, "Pass num"),
        (lambda: v1.reduce_sum([1], 0, reduction_indices=0), ValueError, "only one of"),
        (lambda: v1.placeholder(pg.float32), RuntimeError, "disable_v2_behavior"),
    ],
)
def test_wrong_calls(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize("values", [[0, 3, 7, 900], [-5, 2**40, 1], [0.5, -1, np.inf]])
@pytest.mark.parametrize("length", [20, 2000])  # Long and short vectors take different paths.
def test_unique(values, length):
    x = np.random.default_rng(0).choice(values, length)
    distinct, places = pg.unique(x)
    assert distinct.numpy().tolist() == list(dict.fromkeys(x.tolist()))
    np.testing.assert_array_equal(distinct.numpy()[places], x)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_top_few_of_many_keep_ties_in_order(dtype):
    x = np.random.default_rng(0).integers(0, 40, (3, 200)).astype(dtype)
    expected = np.argsort(-np.float64(x), stable=True)[:, :9]
    np.testing.assert_array_equal(pg.math.top_k(x, 9).indices, expected)
    with pytest.raises(pg.errors.InvalidArgumentError, match="indices fit int16"):
        pg.math.top_k(np.zeros(40000, dtype), index_type=pg.int16)


def test_a_window_a_little_larger_than_the_image_fits_no_times():
    patches = pg.image.extract_patches(
        np.ones((1, 1, 1, 1)), [1, 4, 1, 1], [1, 2, 2, 1], [1] * 4, "VALID"
    )
    assert patches.shape == (1, 0, 1, 4)
