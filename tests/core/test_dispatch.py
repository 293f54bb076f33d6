"""The dispatcher, the wrappers, and what it takes to add an op."""

import inspect

import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.core.dispatch import apply
from pixgraph._src.core.registry import op
from pixgraph._src.opgen.live import wrappers_of

v1, raw = pg.compat.v1, pg.raw_ops
IMAGES = np.zeros((1, 2, 2, 3), np.float32)


@pytest.fixture(params=["eager", "graph"])
def _either_mode(request):
    if request.param == "graph":
        v1.disable_eager_execution()


@pytest.mark.usefixtures("_either_mode")
@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        (lambda: raw.add_v2(1, pg.constant(2.0, pg.half)), pg.float16),
        (lambda: raw.add_v2(np.float64([1]), pg.constant(2.0)), pg.float32),
        (lambda: raw.mul(np.float64(2), np.float32([1])), pg.float32),
        (lambda: raw.rgb_to_hsv([1, 0, 0]), pg.float32),
        (lambda: raw.rgb_to_hsv(np.float64([1, 0, 0])), pg.float64),
        (lambda: raw.resize_bilinear(IMAGES, np.int64([3, 3]), None), pg.float32),
        (lambda: raw.reshape([7], []), pg.int32),
        (lambda: raw.pack([1, pg.constant(2, pg.uint8)]), pg.uint8),
    ],
)
def test_type_attrs_are_inferred(call, dtype):
    assert call().dtype is dtype


@pytest.mark.usefixtures("_either_mode")
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pg.constant(1) + pg.constant(1.0), TypeError, "AddV2: input y: expected int32"),
        (lambda: pg.constant(1) * np.array([0.5]), TypeError, r"\[0.5\] does not fit in int32"),
        (lambda: raw.sqrt(np.int32(4)), TypeError, "Sqrt: T must be one of float16.*got int32"),
        (lambda: raw.resize_bilinear(IMAGES, [2.0, 2.0]), TypeError, "input size"),
        (lambda: raw.resize_bilinear(IMAGES, [2, 2], "no"), TypeError, "align_corners must be"),
        (lambda: raw.concat_v2([[1]], 0), ValueError, "attr N must be at least 2, got 1"),
        (lambda: raw.pack(3), TypeError, "values must be a list"),
        (lambda: raw.cast(1, "float33"), TypeError, "DstT must be of type type"),
        (
            lambda: raw.crop_and_resize(IMAGES, [[0, 0, 1, 1]], [0], [1, 1], "cubic"),
            ValueError,
            "must be one of .*bilinear.*got 'cubic'",
        ),
    ],
)
def test_calls_are_checked_against_the_op_def(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_earlier_call_does_not_excuse_a_wrong_one():
    raw.resize_bilinear(IMAGES, [2, 2], True)
    with pytest.raises(TypeError):
        raw.resize_bilinear(IMAGES, [2, 2], 1)
    with pytest.raises(pg.errors.InvalidArgumentError, match="size must be positive"):
        raw.resize_bilinear(IMAGES, [2, 0], True)


def test_a_wrong_shape_is_refused_as_soon_as_it_is_known(session):
    with pytest.raises(ValueError, match=r"RGBToHSV node 'early'.*3 channels.*\[None, 4\]"):
        raw.rgb_to_hsv(v1.placeholder(pg.float32, [None, 4]), name="early")
    x = v1.placeholder(pg.float32)
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"node 'late'.*3 channels.*\[4\]"):
        raw.rgb_to_hsv(x, name="late").eval({x: [1, 2, 3, 4]})


def test_the_two_forms_of_a_wrapper():
    assert {p.kind.name for p in inspect.signature(raw.Sum).parameters.values()} == {"KEYWORD_ONLY"}
    assert list(inspect.signature(raw.sum).parameters) == ["input", "axis", "keep_dims", "name"]
    matches = pg.contrib.image.gen_image_ops.bipartite_match([[2, 1]], -1)
    assert matches._fields == ("row_to_col_match_indices", "col_to_row_match_indices")
    assert matches.col_to_row_match_indices.numpy().tolist() == [-1, 0]
    assert raw.NoOp() is None


def test_a_symbolic_input_adds_a_node_to_its_own_graph():
    with pg.Graph().as_default() as graph:
        x = v1.placeholder(pg.float32)
    assert pg.executing_eagerly()
    assert (pg.constant(2.0) * x).graph is graph
    with pg.Graph().as_default(), pytest.raises(ValueError, match="another graph"):
        x + pg.constant(1.0)


def test_assert():
    assert raw.Assert(condition=True, data=[1]) is None
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"\[too big\] \[1 2\.\.\.\]"):
        raw.Assert(condition=False, data=["too big", [1, 2, 3]], summarize=2)


def test_an_op_is_one_definition():
    @op(
        "RepeatIf",
        ["in: T", "count: int32"],
        ["y: T"],
        ["T: type", "if: bool = true"],
        static=["count"],
    )
    def RepeatIf(x, count, **attrs):
        '''Repeat `in`, which may hold """ or \\n.'''
        return np.repeat(x, count if attrs["if"] else 1)

    @RepeatIf.shape
    def _(x, count):
        (size,) = x.with_rank(1)
        return (size and count.scalar() and size * count.value,)

    module = wrappers_of(RepeatIf)
    assert module["repeat_if"]([1, 2], 2).numpy().tolist() == [1, 1, 2, 2]
    assert module["RepeatIf"].__doc__.startswith('Repeat `in_`, which may hold """ or \\n.')
    with pytest.raises(pg.errors.InvalidArgumentError, match="RepeatIf: in must have rank 1"):
        module["RepeatIf"](in_=[[1]], count=1, if_=False)
    with pg.Graph().as_default():
        assert apply("RepeatIf", [[1, 2], 3], {}).shape == [6]
    with pytest.raises(ValueError, match="already registered"):
        op("RepeatIf")(print)
