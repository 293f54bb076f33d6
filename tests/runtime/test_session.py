import collections
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import graph_def

import pixgraph as pg
from pixgraph._src.core.dispatch import apply
from pixgraph._src.core.registry import op

v1 = pg.compat.v1


def test_a_tensorflow_1_script():
    v1.disable_v2_behavior()
    x = v1.placeholder(v1.float32, [None])
    total = v1.reduce_sum(x * 2)
    assert total.graph is v1.get_default_graph()
    with v1.Session() as session:
        assert total.eval({x: [1, 2]}) == 6
    with pytest.raises(RuntimeError, match="closed"):
        session.run(total)
    with pytest.raises(ValueError, match="no default session"):
        total.eval()


def test_fetches_keep_their_structure(session):
    Pair = collections.namedtuple("Pair", "left right")
    one = pg.constant(1, name="one")
    result = session.run(
        {"a": [one, (one.op, "one:0")], "b": Pair("one", pg.constant("s")), "c": []}
    )
    assert result == {"a": [1, (None, 1)], "b": Pair(None, b"s"), "c": []}
    assert (type(result["a"][0]), type(result["b"])) == (np.int32, Pair)


def test_any_tensor_can_be_fed_and_is_cast(session):
    x = v1.placeholder(pg.int32, [2])
    first, second = pg.unstack(x)
    factor = pg.constant(2)
    assert session.run(first * factor, {first: 3.9, factor.name: np.int64(5)}) == 15
    assert session.run([first, second], {x: [1, 2], first: 7}) == [7, 2]
    assert session.run([x.op, first], {(x,): ([4, 5],)}) == [None, 4]


@pytest.mark.parametrize(
    ("feeds", "error", "cause"),
    [
        ({}, pg.errors.InvalidArgumentError, "'x': you must feed"),
        ({"x:0": [1, 2, 3]}, ValueError, r"shape \(3,\) to 'x:0', of shape \(2,\)"),
        ({"x:0": ["a", "b"]}, ValueError, "Cannot feed 'x:0', of float32"),
        ({"x:0": None}, TypeError, "must have a value"),
        ({"x": [1, 2]}, TypeError, "Try 'x:0'"),
        ({"y:0": [1, 2]}, TypeError, "no node named 'y'"),
    ],
)
def test_wrong_feeds(session, feeds, error, cause):
    with pytest.raises(error, match=cause):
        session.run(v1.placeholder(pg.float32, [2], name="x"), feeds)


def test_results_are_the_callers_own(session):
    fed, x = np.float32([1, 2]), v1.placeholder(pg.float32)
    fetches = [pg.constant(fed), pg.reshape(pg.constant(fed), [2]), x, x[:], pg.ones([2]) + [0, 1]]  # noqa: RUF005
    for _ in range(2):
        for result in session.run(fetches, {x: fed}):
            assert result.tolist() == [1, 2]
            result[:] = 0


def test_results_are_contiguous_and_share_no_memory(session):
    y = v1.placeholder(pg.float32, name="x") * 2
    results = session.run([y[::-1], y, pg.identity(y), y[1:]], {"x:0": [1, 2, 3]})
    assert all(result.flags.c_contiguous for result in results)
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(results, 2))


def test_control_inputs_run(session):
    text = """
        node { name: "ok" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
        node { name: "check" op: "Assert" input: ["ok", "ok"]
               attr { key: "T" value { list { type: DT_BOOL } } } }
        node { name: "done" op: "NoOp" input: "^check" }"""
    (done,) = v1.import_graph_def(graph_def(text), return_elements=["done"])
    done.run({"import/ok:0": True})
    with pytest.raises(pg.errors.InvalidArgumentError, match="assertion failed"):
        done.run({"import/ok:0": False})


def test_state_belongs_to_a_session_and_changes_in_order(session):
    @op("Count", [], ["count: int32"], stateful=True)
    def _(*, resources):
        resources["count"] = resources.get("count", 0) + 1
        return resources["count"]

    first, second = apply("Count", [], {}), apply("Count", [], {})
    assert session.run([second, first]) == [2, 1]
    assert session.run(first) == 3
    assert v1.Session().run(first) == 1


def test_a_value_is_freed_after_its_last_use(session):
    made, alive = [], []

    @op("Step", ["x: float"], ["y: float"])
    def _(x):
        alive.append(sum(reference() is not None for reference in made))
        made.append(weakref.ref(y := x + 1))
        return y

    x = pg.zeros([3])
    for _ in range(5):
        x = apply("Step", [x], {})
    assert x.eval().tolist() == [5, 5, 5]
    assert alive == [0, 1, 1, 1, 1]


def test_threads_share_a_session(session):
    x = v1.placeholder(pg.float32, [None])
    total = pg.reduce_sum(pg.tile(x, [1000]))
    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(lambda n: session.run(total, {x: np.ones(n)}), range(200)))
    assert totals == [1000 * n for n in range(200)]
