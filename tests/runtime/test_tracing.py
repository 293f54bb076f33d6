import dataclasses
import types
import weakref

import numpy as np
import pytest
from PIL import Image

import pixgraph as pg

v1 = pg.compat.v1


def test_one_trace_for_each_kind_of_arguments():
    traces = []

    @pg.function
    def scale(x, factor=2):
        traces.append((x.shape, x.dtype, factor))
        return x * factor

    assert scale(np.float32([1])).numpy().tolist() == [2]
    assert scale(factor=2, x=pg.constant([5.0])).numpy().tolist() == [10]
    scale(np.float32([1, 2]))
    scale(np.int32([1]))
    assert scale(np.float32([1]), 3).numpy().tolist() == [3]
    assert traces == [
        ([1], "float32", 2),
        ([2], "float32", 2),
        ([1], "int32", 2),
        ([1], "float32", 3),
    ]


def test_a_repeated_call_is_like_a_first_one():
    factors = [2]
    scale = pg.function(lambda x, factors=factors: x * factors[0])
    negate = pg.function(lambda x: -x, [pg.TensorSpec([None])])
    for factors[0] in (2, 3):
        assert scale(np.float32([1])).numpy().tolist() == factors
        assert negate(np.float64([1])).numpy().dtype == np.float32
    with pg.Graph().as_default():
        assert negate(np.float64([1])).graph is v1.get_default_graph()


def test_equal_python_values_of_other_types_are_told_apart():
    convert = pg.function(pg.constant)
    assert [convert(x).dtype for x in (1, 1.0, True)] == [pg.int32, pg.float32, pg.bool]
    assert [np.signbit(convert(x).numpy()) for x in (0.0, -0.0)] == [False, True]


def test_nested_arguments_and_results():
    @pg.function
    def mix(pair, *rest, **named):
        return {"sum": [pair["a"] - pair["b"] + rest[0] * named["k"]], "none": None, "one": 1}

    for pair in ({"a": np.int32(5), "b": np.int32(1)}, {"b": np.int32(1), "a": np.int32(5)}):
        result = mix(pair, np.int32(2), k=pg.constant(10))
        assert (int(result["sum"][0]), result["none"], int(result["one"])) == (24, None, 1)


def test_an_input_signature():
    traces = []

    @pg.function(input_signature=[pg.TensorSpec([None, 2], pg.float32, "points")])
    def total(x):
        traces.append(x.name)
        return pg.reduce_sum(x)

    assert (float(total([[1, 2]])), float(total(np.ones((4, 2))))) == (3, 8)
    assert float(total.get_concrete_function()(points=[[2, 2]])) == 4
    assert traces == ["points:0"]
    with pytest.raises(TypeError, match=r"'x' must have shape \[None, 2\], got \[2\]"):
        total([1, 2])
    with pytest.raises(TypeError, match="expected float32"):
        total(pg.constant([[1, 2]]))


def test_a_concrete_function():
    add = pg.function(lambda x, step: x + step).get_concrete_function(pg.TensorSpec([None]), 1)
    assert add.structured_input_signature == ((pg.TensorSpec([None]), 1), {})
    assert add.structured_outputs.shape == [None]
    assert add([1, 2]).numpy().tolist() == [2, 3]
    with pytest.raises(TypeError, match="'step' must be like 1"):
        add([1], 2)


def test_methods_are_traced_for_each_instance():
    @dataclasses.dataclass
    class Scaler:
        factor: float

        @pg.function(input_signature=[pg.TensorSpec([])])
        def __call__(self, x):
            return x * self.factor

    assert [float(Scaler(factor)(1)) for factor in (2, 3, 4)] == [2, 3, 4]
    scaler = Scaler(5)
    scaler(1)
    reference = weakref.ref(scaler)
    del scaler
    assert reference() is None


def test_an_argument_that_may_change_unseen_is_refused():
    with pytest.raises(TypeError, match="whether a SimpleNamespace has changed"):
        pg.function(lambda options: options.gain)(types.SimpleNamespace(gain=1))


def test_a_call_inside_a_graph_behaves_as_one_outside(session):
    @pg.function
    def narrow(x):
        x.set_shape([3])
        return x, 1

    x = v1.placeholder(pg.float32, [None])
    y, one = narrow(x)
    assert (x.shape, y.shape, one.dtype) == ([None], [3], pg.int32)


def test_calls_inside_traces_and_graphs():
    double = pg.function(lambda x: 2 * x)
    concrete = double.get_concrete_function(pg.TensorSpec([]))
    outer = pg.function(lambda x: pg.function(lambda y: x + y)(double(x)) + concrete(x))
    assert float(outer(np.float32(1))) == 5
    with pg.Graph().as_default(), v1.Session():
        assert outer(pg.constant(2.0)).eval() == 10


def test_captured_arrays_are_constants():
    weights = np.float32([1, 2])
    read = pg.function(lambda: pg.identity(weights))
    read().numpy()[:] = 7
    weights[:] = 9
    assert read().numpy().tolist() == [1, 2]


def test_an_assertion_runs_though_nothing_reads_it():
    @pg.function
    def checked(x):
        pg.raw_ops.Assert(condition=x > 0, data=[x])
        return x

    assert int(checked(np.int32(1))) == 1
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"assertion failed: \[-1\]"):
        checked(np.int32(-1))


def test_python_cannot_branch_on_a_tensor():
    with pytest.raises(pg.errors.OperatorNotAllowedInGraphError, match=r"pg\.where"):
        pg.function(lambda x: x if x > 0 else -x)(np.int32(1))
    assert pg.executing_eagerly()


def test_a_tensor_cannot_outlive_its_trace():
    leaked = []
    pg.function(leaked.append)(np.int32(1))
    with pytest.raises(TypeError, match="used outside"):
        leaked[0] + 1


def test_a_pillow_image_is_an_array():
    pixels = np.uint8([[[1, 2, 3], [4, 5, 6]]])
    flip, image = pg.function(pg.image.flip_left_right), Image.fromarray(pixels)
    np.testing.assert_array_equal(flip(image), pixels[:, ::-1], strict=True)
    assert flip.get_concrete_function(image) is flip.get_concrete_function(pixels)


def test_an_image_that_lacks_only_its_batch_axis_is_told_so():
    function = pg.function(lambda x: x, [pg.TensorSpec([None, None, None, 3])])
    with pytest.raises(ValueError, match=r"got \[4, 5, 3\]\. For a batch of one"):
        function(np.ones((4, 5, 3), np.float32))
    with pytest.raises(ValueError, match=r"got \[4, 5, 2\]\.$"):
        function(np.ones((4, 5, 2), np.float32))
