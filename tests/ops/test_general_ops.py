"""What recordings cannot check: accuracy, results that are not unique, and ops with no kernel."""

import math

import numpy as np
import pytest
import scipy.special

import pixgraph as pg

ops = pg.raw_ops
TINY = np.logspace(-30, -1, 300)
SPECIAL = {  # The oracle, where to ask it, and how many rounding steps are allowed.
    "Erf": (scipy.special.erf, np.r_[np.linspace(-7, 7, 70_001), TINY], 8),
    "Erfc": (np.vectorize(math.erfc), np.linspace(-7, 27, 9001), 12),
    "Erfinv": (scipy.special.erfinv, np.r_[np.linspace(-1, 1, 999), TINY, 1 - TINY], 16),
    "Ndtri": (scipy.special.ndtri, np.r_[np.linspace(0, 1, 999), TINY, 1 - TINY], 16),
    "Lgamma": (scipy.special.gammaln, np.r_[np.linspace(3, 50, 999), TINY, 1 / TINY, 1, 2], 32),
    "Digamma": (scipy.special.digamma, np.r_[np.linspace(2, 50, 999), TINY, 1 / TINY], 32),
}


def noise(*shape, dtype=np.float64):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SPECIAL)
def test_special_functions_are_accurate(name, dtype):
    oracle, points, steps = SPECIAL[name]
    x, limits = points.astype(dtype), np.finfo(dtype)
    got = getattr(ops, name)(x=x)
    np.testing.assert_allclose(got, oracle(x.astype(np.float64)), steps * limits.eps, limits.tiny)


@pytest.mark.parametrize("axes", [(), (-1,), (1,), (2, 1), (0, 1, -2), (1, 3)])
@pytest.mark.parametrize("name", ["Sum", "Mean", "Prod", "Max", "Min", "All", "Any"])
def test_reductions_of_images_with_few_channels(name, axes):
    x = 1 + noise(2, 33, 40, 3) / 64
    x = {"All": x < 1.04, "Any": x > 1.04}.get(name, x)
    got = getattr(ops, name)(input=x, axis=np.int32(axes))
    np.testing.assert_allclose(got, getattr(np, name.lower())(x, axes), 1e-12, strict=True)


def test_erf_reaches_one_so_that_gelu_reaches_zero():
    assert ops.erf(np.float32([-1e4, -5, 5, 1e4])).numpy().tolist() == [-1, -1, 1, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("shape", [(2, 3, 5), (4, 2), (0, 2, 2)])
@pytest.mark.parametrize("full", [False, True])
def test_svd_multiplies_back(shape, dtype, full):
    x = noise(*shape, dtype=dtype)
    s, u, v = map(np.asarray, ops.svd(x, full_matrices=full))
    least = s.shape[-1]
    np.testing.assert_allclose(
        u[..., :least] * s[..., None, :] @ v[..., :least].conj().mT, x, 0, 1e-5
    )
    assert (u.shape[-1], v.shape[-1]) == (shape[-2:] if full else (least, least))
    assert (np.diff(s.real) <= 0).all()
    np.testing.assert_allclose(ops.batch_svd(x, compute_uv=False).s, s, 1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_eigenvectors_are_only_stretched(dtype):
    half = noise(2, 4, 4, dtype=dtype)
    x = half + half.conj().mT
    e, v = map(np.asarray, ops.self_adjoint_eig_v2(np.tril(x)))
    np.testing.assert_allclose(x @ v, v * e[:, None], atol=1e-12)
    assert (np.diff(e.real) > 0).all()
    np.testing.assert_allclose(ops.self_adjoint_eig_v2(x, compute_v=False).e, e)


def test_the_first_eigenvalue_op_stacks_its_results():
    half = noise(2, 3, 3)
    x = half + half.mT
    both = ops.batch_self_adjoint_eig(x).numpy()
    np.testing.assert_allclose(x @ both[:, 1:], both[:, 1:] * both[:, :1], atol=1e-12)


def test_only_the_matrix_without_a_cholesky_factor_gets_nan():
    factors = ops.cholesky(np.stack([4 * np.eye(2), -np.eye(2)]))
    np.testing.assert_array_equal(factors, [[[2, 0], [0, 2]], [[np.nan, 0], [np.nan, np.nan]]])


X = noise(4, 6, dtype=np.float32)
LOWEST = np.finfo(np.float32).min
UNRECORDED = {  # TensorFlow 2 cannot run these on a processor, or not by their OpDefs' names.
    "TopK": (lambda: ops.top_k(X, 2).indices, (-X).argsort()[:, :2]),
    "TileGrad": (lambda: ops.tile_grad(X, [2, 1]), X[:2] + X[2:]),
    "EuclideanNorm": (lambda: ops.euclidean_norm(X, [1]), np.linalg.norm(X, axis=1)),
    "SegmentSumV2": (lambda: ops.segment_sum_v2(X[:2], [1, 1], 2), [X[0] * 0, X[0] + X[1]]),
    "SegmentProdV2": (lambda: ops.segment_prod_v2(X[:2], [1, 1], 2), [X[0] ** 0, X[0] * X[1]]),
    "SegmentMaxV2": (lambda: ops.segment_max_v2(X[0, :2], [0, 0], 2), [X[0, :2].max(), LOWEST]),
    "SegmentMinV2": (lambda: ops.segment_min_v2(X[0, :2], [0, 0], 2), [X[0, :2].min(), -LOWEST]),
    "BatchFFT2D": (lambda: ops.batch_fft2d(X.astype(np.complex64)), np.fft.fft2(X)),
    "HostConst": (lambda: ops.host_const(X, pg.float32), X),
    "XlaDynamicUpdateSlice": (
        lambda: ops.xla_dynamic_update_slice(X, X[:2], [9, -1]),
        X[[0, 1, 0, 1]],
    ),
}


@pytest.mark.parametrize(("call", "expected"), UNRECORDED.values(), ids=UNRECORDED)
def test_op_matches_numpy(call, expected):
    np.testing.assert_allclose(call(), expected, 1e-6)


@pytest.mark.parametrize("kind", ["uniform", "gaussian"])
def test_noise_around_a_glimpse_stays_within_its_own_images_range(kind):
    images = np.stack([X, X + 100])[..., None]
    windows = pg.image.extract_glimpse(images, [8, 10], [[0, 0]] * 2, noise=kind).numpy()
    np.testing.assert_array_equal(windows[:, 2:6, 2:8], images)
    for window, image in zip(windows, images, strict=True):
        assert (window.min(), window.max()) == (image.min(), image.max())
        assert len(np.unique(window[:2])) > 2


def test_prints(capsys):
    with pg.Graph().as_default(), pg.compat.v1.Session() as session:
        shown = ops.print(7, [[1, 2, 3], "a"], "seen ", first_n=2, summarize=2)
        assert [session.run(shown) for _ in range(3)] == [7] * 3
    ops.print_v2("done", "stdout", "!")
    assert capsys.readouterr() == ("done!", "seen [1 2...][a]\n" * 2)


def test_a_scalar_string_is_its_own_reverse():
    assert ops.reverse_v2(b"ab", np.int32([])).numpy() == b"ab"


@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 1, 1)])
def test_a_row_of_one_string_has_that_strings_fingerprint(shape):
    found = ops.fingerprint(np.full(shape, b"a", object), "farmhash64")
    assert found.numpy().tolist() == [[227, 117, 223, 182, 101, 66, 69, 179]]  # TensorFlow 2.22's.


@pytest.mark.parametrize("fill", ["+", " "])
def test_unsigned_numbers_are_written_without_a_sign(fill):
    assert ops.as_string(np.uint8(3), fill=fill).numpy() == b"3"
    assert ops.as_string(np.int8(3), fill=fill).numpy() == f"{fill}3".encode()


REFUSED = {
    "does not fit inputs": lambda: ops.einsum([X], "...a->a"),
    "size 6 for 'b'": lambda: ops.einsum([X, X], "ab,bc->ac"),
    "no input of": lambda: ops.einsum([X], "ab->c"),
    "takes 2 tensors": lambda: pg.einsum("a,a", X),
    "axes must differ": lambda: pg.tensordot(X, X, [[0, 0], [0, 0]]),
    "within the rank": lambda: pg.sort(X, 2),
    "have the diagonals": lambda: ops.matrix_diag_part_v3(X, [-4, 0], 0),
    "diagonal must have shape": lambda: ops.matrix_diag_v3(X[0], 0, 5, 9, 0),
    "end in sizes of at least": lambda: ops.rfft(X, [7]),
    "seq_lengths must be in": lambda: ops.reverse_sequence(X, [1, 2, 3, 7], 1),
    "must be sorted": lambda: ops.segment_sum_v2(X, [1, 0, 1, 1], 2),
    "rates must be at most": lambda: ops.stateless_random_poisson([1], [1, 2], np.nan, pg.int32),
    "have the last sizes": lambda: ops.stateless_random_gamma_v2([3], [1, 2], [1.0, 2.0]),
    "must be at least of size": lambda: ops.random_crop(X[..., None], [5, 1]),
    "output_stream must be": lambda: ops.print_v2("text", "file://log.txt"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal(message):
    with pytest.raises((ValueError, pg.errors.InvalidArgumentError), match=message):
        REFUSED[message]()
