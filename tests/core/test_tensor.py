"""Conversion to tensors, reading them, and their operators."""

import operator
import pickle

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

import pixgraph as pg

v1 = pg.compat.v1
equal = np.testing.assert_array_equal


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1, np.int32(1)),
        (2**31, np.int64(2**31)),
        ([1, 2**40], np.int64([1, 2**40])),
        ([1, 2.5], np.float32([1, 2.5])),
        ([], np.float32([])),
        (True, np.True_),
        (1j, np.complex128(1j)),
        (list(np.uint8([200, 100])), np.int32([200, 100])),
        ([[np.float32(1), 0.1, 2]], np.float32([[1, 0.1, 2]])),
        (range(2), np.int32([0, 1])),
        (np.float64(0.1), np.float64(0.1)),
        ([np.ones(1), np.ones(1)], np.ones((2, 1))),
        (np.array([1, 2], ">u2"), np.uint16([1, 2])),
        (["é", b"a\0"], np.array(["é".encode(), b"a\0"], object)),
        (pg.TensorShape([2, 3]), np.int32([2, 3])),
        ([[pg.constant(1, pg.int64), 2], [3, 4]], np.int64([[1, 2], [3, 4]])),
        (Image.new("L", (2, 1), 7), np.uint8([[7, 7]])),
    ],
)
def test_conversion(value, expected):
    equal(np.asarray(pg.convert_to_tensor(value)), expected, strict=True)


@pytest.mark.parametrize(
    ("value", "dtype", "error", "cause"),
    [
        (1.0, pg.int32, TypeError, "expected int32"),
        (1, pg.bool, TypeError, "expected bool"),
        (300, pg.uint8, TypeError, "does not fit in uint8"),
        ("1", pg.float32, TypeError, "expected float32"),
        (pg.constant(1), pg.float32, TypeError, "pg.cast"),
        (None, None, ValueError, "None"),
        ([[1], [1, 2]], None, ValueError, "differ in length"),
        (["a", 1], None, ValueError, "strings that holds 1"),
        (2**70, None, ValueError, "Cannot make a tensor"),
    ],
)
def test_what_cannot_be_converted(value, dtype, error, cause):
    with pytest.raises(error, match=cause):
        pg.convert_to_tensor(value, dtype)


def test_a_python_float_is_not_rounded_on_its_way_to_float64():
    assert (pg.constant(0, pg.float64) + 0.1).numpy() == 0.1


def test_arrays_go_in_and_out_without_a_copy():
    array = np.zeros((4, 6), np.float32)
    tensor = pg.reshape(array, [6, 4])
    assert np.shares_memory(np.asarray(tensor), array)
    assert np.shares_memory(np.from_dlpack(tensor), array)
    assert array.flags.writeable


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_nothing_writes_into_a_constant(dtype):
    array = np.ones(3, dtype)
    constant = pg.constant(array)
    array[:] = 2
    constant.numpy()[:] = 3
    np.array(constant)[:] = 4
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(pg.identity(constant))[:] = 5
    equal(constant.numpy(), np.ones(3, dtype), strict=True)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_pillow_reads_a_tensor(channels):
    array = np.random.default_rng(0).integers(0, 256, (5, 7, *channels), np.uint8)
    equal(np.asarray(Image.fromarray(pg.constant(array)[:, ::-1])), array[:, ::-1])
    equal(np.asarray(Image.fromarray(pg.constant(array))), array)


def test_dlpack_gets_no_negative_strides():
    flipped = np.from_dlpack(pg.constant([1, 2])[::-1])
    assert (flipped.tolist(), flipped.strides) == ([2, 1], (4,))


def test_a_tensor_acts_like_a_python_value():
    three = pg.constant(3)
    assert (int(three), float(three), f"{three:03d}", "abcd"[three]) == (3, 3.0, "003", "d")
    assert [int(x) for x in pg.constant([4, 5])] == [4, 5]
    assert len(pg.zeros([2, 7])) == 2
    assert pg.constant("a").numpy() == b"a"
    assert pickle.loads(pickle.dumps(three)) == 3
    assert repr(three) == "<pg.Tensor: shape=(), dtype=int32, numpy=3>"


@pytest.mark.parametrize(
    "name",
    "add sub mul truediv floordiv mod pow matmul lt le gt ge eq ne and_ or_ xor".split(),  # noqa: SIM905
)
def test_binary_operators_agree_with_numpy(name):
    function = getattr(operator, name)
    x, y = np.int32([[7, -3], [2, 5]]), np.int32([[2, 4], [2, 3]])
    for left, right in [(pg.constant(x), y), (x, pg.constant(y)), (x.tolist(), pg.constant(y))]:
        result = function(left, right)
        assert isinstance(result, pg.Tensor)
        equal(result.numpy(), function(x, y), strict=True)


def test_other_operators():
    flags = pg.constant([True, False])
    equal(~flags ^ True | flags & False, [True, False])
    equal(abs(-pg.constant([1, -2])), [1, 2])
    equal(~pg.constant([1, -2]), [-2, 1])
    assert (pg.constant("a") + "b").numpy() == b"ab"
    assert (pg.constant([1], pg.uint8) / 2).dtype is pg.float32
    assert not (pg.constant([1, 2]) == [1, 2, 3])  # noqa: SIM201
    assert pg.constant(1) != None  # noqa: E711


@pytest.mark.parametrize(
    "key",
    np.s_[
        1, -1, 1:, ::-1, 5:0:-2, (0, 1, 2), (..., 0), (None, ..., None), np.s_[:, None, 1:-1], ()
    ],
)
def test_slicing_agrees_with_numpy(key, session):
    array = np.arange(60).reshape(3, 4, 5)
    x = v1.placeholder(pg.int64, array.shape)
    assert x[key].shape == array[key].shape
    equal(x[key].eval({x: array}), array[key], strict=True)


def test_slicing_with_tensors(session):
    array, index = np.arange(12).reshape(3, 4), v1.placeholder(pg.int32, [])
    x = pg.constant(array)
    assert x[index, index:].shape == [None]
    equal(x[index, index:].eval({index: -2}), array[-2, -2:])
    equal(x[x % 5 > 2].eval(), array[array % 5 > 2])


@pytest.mark.parametrize("key", [1.0, "a", np.array([0, 1]), True])
def test_what_is_not_an_index(key):
    with pytest.raises(TypeError, match="An index must be"):
        pg.constant([1, 2])[key]


def test_a_symbolic_tensor_has_no_value(session):
    x = v1.placeholder(pg.bool, name="x")
    for use in (bool, np.asarray, lambda x: x.numpy()):
        with pytest.raises(pg.errors.OperatorNotAllowedInGraphError, match=r"'x:0'.*Session.run"):
            use(x)
