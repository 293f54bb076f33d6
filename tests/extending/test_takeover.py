"""pg.dispatch_for_types."""

import inspect
import operator

import numpy as np
import pytest

import pixgraph as pg


@pytest.fixture
def mine():
    """A new class for each test, since a takeover lasts."""

    class Mine:
        def __array__(self, dtype=None, copy=None):
            return np.float32([1, 2])

    return Mine()


@pytest.mark.parametrize(
    "function", [pg.abs, pg.round, pg.reduce_sum, pg.compat.v1.reduce_max, pg.raw_ops.l2_loss]
)
def test_only_calls_with_the_type_change(function, mine):
    before = function([-1.5, 2.0]), inspect.signature(function), function.__doc__
    pg.dispatch_for_types(function, type(mine))(lambda *args, **kwargs: (args, kwargs))
    assert function(mine, name="n") == ((mine,), {"name": "n"})
    np.testing.assert_array_equal(function([-1.5, 2.0]), before[0])
    assert (inspect.signature(function), function.__doc__) == before[1:]


def test_other_functions_are_untouched(mine):
    code = pg.sin.__code__
    pg.dispatch_for_types(pg.cos, type(mine))(lambda x: "taken")
    assert pg.sin.__code__ is code
    np.testing.assert_allclose(pg.sin(mine), np.sin([1, 2]), 1e-6)


def test_keywords_lists_and_subclasses(mine):
    pg.dispatch_for_types(pg.concat, set, type(mine))(lambda values, axis: len(values))
    pg.dispatch_for_types(pg.raw_ops.Cumsum, type(mine))(lambda x, axis: axis)
    child = type("Child", (type(mine),), {})()
    assert pg.concat([[1.0], child], 0) == pg.concat(values=(mine, mine), axis=0) == 2
    assert pg.raw_ops.Cumsum(x=mine, axis=7) == 7
    assert pg.raw_ops.Cumsum(x=[1, 2], axis=0).numpy().tolist() == [1, 3]


def test_optional_arguments_come_by_keyword(mine):
    pg.dispatch_for_types(pg.math.cumprod, type(mine))(
        lambda x, axis, reverse="no": (axis, reverse)
    )
    pg.dispatch_for_types(pg.einsum, type(mine))(lambda *args, **kwargs: (args, kwargs))
    assert [pg.math.cumprod(mine), pg.math.cumprod(mine, 1, False, True)] == [(0, "no"), (1, True)]
    with pytest.raises(TypeError, match="exclusive"):
        pg.math.cumprod(mine, exclusive=True)
    assert pg.einsum("i,i", 1, mine, optimize="x") == (("i,i", 1, mine), {"optimize": "x"})
    assert int(pg.einsum("i,i", [1, 2], [3, 4])) == 11


def test_the_last_is_asked_first_and_may_decline(mine):
    pg.dispatch_for_types(pg.pow, type(mine))(lambda x, y: "early" if y > 2 else NotImplemented)
    pg.dispatch_for_types(pg.pow, type(mine))(lambda x, y: "late" if y > 3 else NotImplemented)
    assert [pg.pow(mine, 4), pg.pow(mine, 3)] == ["late", "early"]
    assert pg.pow(mine, 2).numpy().tolist() == [1, 4]


@pytest.mark.parametrize(
    ("function", "symbol"),
    [
        (pg.add, operator.add),
        (pg.subtract, operator.sub),
        (pg.multiply, operator.mul),
        (pg.divide, operator.truediv),
        (pg.math.floordiv, operator.floordiv),
        (pg.math.mod, operator.mod),
        (pg.pow, operator.pow),
        (pg.matmul, operator.matmul),
        (pg.less, operator.lt),
    ],
)
def test_operators_follow(function, symbol, mine, session):
    pg.dispatch_for_types(function, type(mine))(lambda x, y: "taken")
    assert symbol(pg.constant(1.0), mine) == "taken"


def test_an_op_of_the_users(mine):
    twice = pg.register_op("Twice", ["x: float"], ["y: float"])(lambda x: 2 * x)
    pg.dispatch_for_types(twice, type(mine))(lambda x: "taken")
    assert (twice(mine), float(twice(1.0))) == ("taken", 2)


@pytest.mark.parametrize(
    "arguments", [(pg.Graph, set), (pg.add,), (pg.add, 3), (pg.add, pg.Tensor), (pg.add, object)]
)
def test_what_cannot_be_taken_over(arguments):
    with pytest.raises(TypeError):
        pg.dispatch_for_types(*arguments)
