"""What a tape records and what it leaves out, and the same for `gradients` on a graph."""

import threading

import numpy as np
import pytest
from builders import graph_def, image_signature, meta_graph, save

import pixgraph as pg

v1 = pg.compat.v1


@pytest.fixture
def x():
    return pg.constant([1.0, 3.0])


def slope(function, x):
    with pg.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    gradient = tape.gradient(y, x)
    return None if gradient is None else gradient.numpy().tolist()


def test_nested_tapes_give_higher_derivatives(x):
    with pg.GradientTape() as outer:
        outer.watch(x)
        with pg.GradientTape() as inner:
            inner.watch(x)
            y = x**3
        first = inner.gradient(y, x)
    assert first.numpy().tolist() == [3, 27]
    assert outer.gradient(first, x).numpy().tolist() == [6, 18]


def test_a_persistent_tape_is_reusable_and_records_its_own_gradients(x):
    with pg.GradientTape(persistent=True) as tape:
        tape.watch(x)
        square = x * x
        first = tape.gradient(square * x, x)
    assert tape.gradient(first, x).numpy().tolist() == [6, 18]
    assert tape.gradient(square, [x, square])[1].numpy().tolist() == [1, 1]


def test_any_other_tape_is_used_once(x):
    with pg.GradientTape() as tape:
        tape.watch(x)
        with pytest.raises(ValueError, match="recording already"), tape:
            pass
    assert tape.gradient(x, x).numpy().tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="persistent=True"):
        tape.gradient(x, x)


def test_sources_keep_their_structure_and_targets_are_weighed(x):
    unused, unwatched = pg.constant(5.0), pg.constant(2.0)
    with pg.GradientTape(persistent=True) as tape:
        tape.watch({"x": x, "unused": unused})
        targets = [x * unwatched, x]
    found = tape.gradient(targets, {"x": x, "others": (unused, unwatched)}, [[1, 10], None])
    assert (found["x"].numpy().tolist(), found["others"]) == ([3, 21], (None, None))
    assert tape.gradient(targets, unused, unconnected_gradients=pg.UnconnectedGradients.ZERO) == 0


def test_weights_go_by_key_or_come_in_a_list_of_one(x):
    with pg.GradientTape(persistent=True) as tape:
        tape.watch(x)
        named = {"a": 2 * x, "b": 3 * x}
    assert tape.gradient(named, x, {"b": 0.0, "a": 1.0}).numpy().tolist() == [2, 2]
    assert tape.gradient(named["a"], x, [x]).numpy().tolist() == [2, 6]


@pytest.mark.parametrize("scale", [pg.multiply, pg.divide, pg.function(pg.multiply)])
def test_an_array_may_be_reused_before_the_gradient_is_taken(x, scale):
    def reusing(x):
        buffer = np.ones(2, np.float32)
        y = scale(x, buffer)
        buffer[:] = 7
        return y

    assert slope(reusing, x) == [1, 1]


def test_tensors_that_share_an_array_are_told_apart():
    array = np.float32([1, 3])
    twin = pg.convert_to_tensor(array)
    assert slope(lambda x: x * twin * array, pg.convert_to_tensor(array)) == [1, 9]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: pg.reduce_sum([[x[0], 0], [x[1], 1]]),
        lambda x: pg.convert_to_tensor([x[0], x[1]]),
        pg.constant,
        lambda x: pg.add([x[0], x[1]], 1),
        lambda x: pg.cast(pg.cast(x, pg.float16), pg.float64),
        lambda x: x / 1 + pg.stop_gradient(x) + pg.cast(pg.cast(x, pg.int32), x.dtype),
    ],
)
def test_conversions_keep_the_thread(function, x):
    assert slope(function, x) == [1, 1]


def test_what_is_not_recorded(x):
    results = []
    with pg.GradientTape() as tape:
        tape.watch(x)
        with tape.stop_recording():
            results.append(x * 2)
        other = threading.Thread(target=lambda: results.append(x * 3))
        other.start()
        other.join()
    assert tape.gradient([*results, x * 4], x) is None


def test_through_a_traced_function_and_what_it_captures(x):
    traces = []

    @pg.function
    def scale(factor):
        traces.append(factor)
        return pg.convert_to_tensor(x) * x * factor

    assert scale(x).numpy().tolist() == [1, 27]
    assert slope(scale, x) == [3, 27]
    assert slope(pg.function(lambda y: scale(y) + y), x) == [4, 28]
    assert len(traces) == 2


def test_a_tape_inside_a_traced_function(x):
    @pg.function
    def step(factor):
        with pg.GradientTape() as tape:
            tape.watch([factor, x])
            y = pg.function(pg.square)(x) * factor
        return tape.gradient(y, [factor, x]), pg.gradients(y, factor)

    (by_factor, by_x), (from_graph,) = step(pg.constant(2.0))
    assert (float(by_factor), by_x.numpy().tolist(), float(from_graph)) == (10, [4, 12], 10)


def test_through_a_loaded_model(tmp_path, x):
    build = image_signature(lambda images: {"y": images * images}, [None], pg.float32)
    model = pg.load(save(tmp_path, meta_graph({"f": build}))).signatures["f"]

    def traced(x):
        with pg.GradientTape() as tape:
            tape.watch(x)
            y = model(x)
        return tape.gradient(y, x)

    assert slope(model, x) == pg.function(traced)(x).numpy().tolist() == [2, 6]


def test_graph_gradients_stop_and_weigh(session):
    a = v1.placeholder(pg.float32, [None, 2])
    b = 2 * a
    total, stopped = (
        v1.gradients(a + b, [a, b]),
        v1.gradients([a + b], [a, b], 3.0, stop_gradients=b),
    )
    assert total[0].shape == [None, 2]
    assert np.array(session.run(total + stopped, {a: [[0, 0]]}))[:, 0, 0].tolist() == [3, 1, 3, 3]
    assert v1.gradients(b, [v1.placeholder(pg.float32), pg.shape(a)]) == [None, None]


def test_a_deep_graph_needs_no_recursion(session):
    start = end = v1.placeholder(pg.float32, [])
    for _ in range(2000):
        end = -end
    assert session.run(v1.gradients(end, start), {start: 0}) == [1]


def test_mistakes_are_named(x):
    with pytest.raises(ValueError, match="convert_to_tensor"):
        pg.GradientTape().watch(np.ones(2))
    with pytest.warns(UserWarning, match="int32 has no gradient"):
        assert slope(lambda n: n * n, pg.constant(2)) is None
    with pytest.raises(RuntimeError, match="GradientTape"):
        v1.gradients(x, x)
    with pytest.raises(LookupError, match="Unique has no gradient for x"):
        slope(lambda x: pg.unique(x).y, x)
    assert slope(lambda x: x * pg.unique(pg.stop_gradient(x)).y, x) == [1, 3]
    with pytest.raises(NotImplementedError, match="complex"):
        slope(lambda x: pg.cast(pg.cast(x, pg.complex64), x.dtype), x)


def test_an_unknown_op_is_named(session):
    x = v1.placeholder(pg.float32)
    text = """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node { name: "y" op: "Mystery" input: "x" }
        node { name: "z" op: "Neg" input: "y" attr { key: "T" value { type: DT_FLOAT } } }"""
    (y,) = v1.import_graph_def(graph_def(text), {"x:0": x}, ["z:0"])
    with pytest.raises(LookupError, match="Mystery has no gradient"):
        v1.gradients(y, x)
