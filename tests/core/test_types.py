"""Dtypes, shapes and errors."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import pixgraph as pg

v1 = pg.compat.v1


@pytest.mark.parametrize(
    ("dtype", "spellings"),
    [
        (pg.float32, ["float32", "float", float, np.float32, np.dtype(">f4"), 1, 101]),
        (pg.float16, ["half", np.float16, 19, v1.half]),
        (pg.bfloat16, ["bfloat16", ml_dtypes.bfloat16, 14]),
        (pg.int64, ["int64", np.longlong, 9]),
        (pg.bool, ["bool", bool, np.bool_, 10]),
        (pg.string, ["string", str, bytes, object, np.dtype("U3"), np.bytes_, 7]),
    ],
)
def test_spellings_of_a_dtype(dtype, spellings):
    for spelling in spellings:
        assert pg.as_dtype(spelling) is dtype
        assert dtype == spelling
    assert pickle.loads(pickle.dumps(dtype)) is dtype


@pytest.mark.parametrize("wrong", ["float33", None, 77, np.dtype("M8[s]"), int, [1]])
def test_what_is_not_a_dtype(wrong):
    with pytest.raises(TypeError):
        pg.as_dtype(wrong)
    assert pg.float32 != wrong


def test_properties_of_dtypes():
    assert (pg.uint8.min, pg.uint8.max, pg.int16.size) == (0, 255, 2)
    assert float(pg.bfloat16.max) == (2 - 2**-7) * 2**127
    assert pg.bfloat16.is_floating
    assert not pg.bool.is_integer
    assert pg.complex128.real_dtype is pg.float64
    assert np.zeros(1, pg.float16.as_numpy_dtype).dtype == np.float16


def test_partial_shapes():
    shape = pg.TensorShape([None, 4, 3])
    assert (shape.rank, shape[0], shape[-1], shape[1:]) == (3, None, 3, [4, 3])
    assert shape.merge_with([2, None, 3]) == (2, 4, 3)
    assert (shape.num_elements(), shape[1:].num_elements()) == (None, 12)
    assert [1] + shape[1:] + [2] == [1, 4, 3, 2]  # noqa: RUF005
    assert pg.TensorShape(shape.as_proto()) == shape
    assert not shape.is_compatible_with([None, 5, 3])
    with pytest.raises(ValueError, match="not compatible"):
        shape.merge_with([4, 3])
    with pytest.raises(ValueError, match="Use None"):
        pg.TensorShape([-1, 3])


def test_a_shape_of_unknown_rank():
    shape = pg.TensorShape(None)
    assert (shape.rank, shape[5], bool(shape), shape.with_rank(1)) == (None, None, False, [None])
    assert shape != pg.TensorShape([])
    with pytest.raises(ValueError, match="unknown"):
        shape.as_list()


def test_tensorflow_1_shapes_are_made_of_dimensions():
    v1.disable_v2_behavior()
    images = v1.placeholder(pg.float32, [None, 4, 3])
    batch, width, channels = images.get_shape()
    assert (batch.value, width.value, int(width * channels)) == (None, 4, 12)
    assert v1.reshape(images, [-1, width * channels]).shape.as_list() == [None, 12]


def test_errors_keep_their_class_and_code_across_processes(session):
    with pytest.raises(pg.errors.OpError) as caught:
        session.run(v1.placeholder(pg.float32, name="x"))
    assert (caught.value.op.name, caught.value.node_def.op) == ("x", "Placeholder")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.error_code) == (pg.errors.InvalidArgumentError, 3)
    assert copy.message == str(caught.value)
