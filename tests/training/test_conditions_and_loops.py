"""cond, while_loop and map_fn. Eager execution, which is plain Python, gives the right values."""

import importlib.util

import builders
import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recordings import DATA

import pixgraph as pg

tf = pg.compat.v1
BACKENDS = ["auto", "reference", *["xla"] * bool(importlib.util.find_spec("jax"))]
STATELESS = [programs.nested_conditions, programs.growing_loop, programs.loop_in_a_map]


@pytest.mark.parametrize("build", STATELESS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_graphs_and_functions_give_what_python_does(build, backend):
    wanted = [y for rows in programs.ROWS for y in pg.nest.flatten(build(tf, pg.constant(rows)))]
    in_graph = programs.results_on_rows(
        tf, *programs.control_flow_graph(tf, build), backend=backend
    )
    traced = pg.function(lambda x: build(tf, x), [pg.TensorSpec([None, 3])], backend=backend)
    for found in (in_graph, [y for rows in programs.ROWS for y in pg.nest.flatten(traced(rows))]):
        for got, want in zip(found, wanted, strict=True):
            assert_allclose(got, want, 1e-6)


@pytest.mark.parametrize("build", programs.CONTROL_FLOW)
def test_a_graph_def_holds_the_functions(build):
    graph, names = programs.control_flow_graph(tf, build)
    with tf.Graph().as_default() as again:
        tf.import_graph_def(graph.as_graph_def(), name="")
    for pair in zip(*(programs.results_on_rows(tf, x, names) for x in (graph, again)), strict=True):
        assert_array_equal(*pair)


def test_two_graphs_keep_their_functions_of_one_name():
    parts = []
    for factor in (2, 3):
        with tf.Graph().as_default() as graph:
            x = tf.constant(1)
            tf.cond(x > 0, lambda x=x, factor=factor: x * factor, lambda x=x: x)
        parts.append(graph.as_graph_def())
    with tf.Graph().as_default() as both:
        names = [tf.import_graph_def(x, return_elements=["cond:0"])[0].name for x in parts]
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(both.as_graph_def(), name="")
        assert session.run(names) == [2, 3]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_conditions_gradient_is_that_of_the_branch_taken(backend):
    found = programs.results_on_rows(
        tf, *programs.control_flow_graph(tf, programs.gradient_of_conditions), backend=backend
    )
    weights = pg.Variable([1.0, 2.0, 3.0])
    for at, rows in enumerate(map(pg.constant, programs.ROWS)):
        with pg.GradientTape() as tape:
            tape.watch(rows)
            y = programs.nested_conditions(tf, rows * weights)["y"] if rows[0, 1] > 0 else rows**2
            loss = pg.reduce_sum(y * y)
        wanted = tape.gradient(loss, [rows, weights], unconnected_gradients="zero")
        for got, want in zip(found[2 * at :], wanted, strict=False):
            assert_allclose(got, want, 1e-5)


def test_the_gradient_sees_the_numbers_that_the_branch_drew(session):
    x, calls = tf.ones([50]), tf.Variable(0)

    def noisy():
        calls.assign_add(1)
        return tf.nn.dropout(x, rate=0.5)

    y = tf.cond(tf.placeholder_with_default(True, []), noisy, lambda: x)
    session.run(calls.initializer)
    value, (slope,) = session.run([y, tf.gradients(y, x)])
    assert_array_equal(slope, value)
    assert calls.eval() == 1


def test_a_second_derivative(session):
    x = tf.placeholder(tf.float32, [])
    y = tf.cond(x > 0, lambda: x * x * x, lambda: tf.sin(x))
    (curve,) = tf.gradients(tf.gradients(y, x), x)
    assert_allclose([curve.eval({x: 2}), curve.eval({x: -1})], [12, np.sin(1)], 1e-6)


@pytest.mark.parametrize("tape_is_inside", [False, True])
def test_a_tape_follows_a_condition_in_a_function(tape_is_inside):
    scale = pg.Variable(3.0)

    def forward(x):
        return pg.cond(x > 0, lambda: scale * scale * x, lambda: x)

    def slope(x, forward):
        with pg.GradientTape() as tape:
            y = forward(x)
        return tape.gradient(y, scale, unconnected_gradients="zero")

    run = pg.function(slope) if tape_is_inside else slope
    inner = pg.function(forward)
    assert [float(run(np.float32(x), inner)) for x in (2, -2, 1)] == [12, 0, 6]


def test_the_gradient_of_a_stored_switch_and_merge(session):
    x = tf.placeholder(tf.float32, [])
    otherwise, then = pg.raw_ops.switch(x, x > 0)
    y, _ = pg.raw_ops.merge([tf.exp(otherwise), then * then])
    (slope,) = tf.gradients(y, x)
    assert_allclose([slope.eval({x: 3}), slope.eval({x: -1})], [6, np.exp(-1)], 1e-6)


def test_a_loop_has_no_gradient_and_says_so(session):
    x = tf.placeholder(tf.float32, [2])
    results = tf.while_loop(lambda y: y < 9, lambda y: y + x[0], [0.0]), tf.map_fn(tf.exp, x)
    for y in results:
        with pytest.raises(LookupError, match="does not differentiate through a loop"):
            tf.gradients(y, x)
    constant = tf.map_fn(tf.exp, x, back_prop=False)
    assert_allclose(tf.gradients(constant * x, x)[0].eval({x: [0, 1]}), [1, np.e], 1e-6)


def test_nor_has_a_stored_loop_for_what_only_its_body_reads(session):
    tf.import_graph_def(builders.repeating(lambda x: x * 2), name="")
    one, z = (session.graph.get_tensor_by_name(name) for name in ("mul/y:0", "z:0"))
    with pytest.raises(LookupError, match="does not differentiate through a loop"):
        tf.gradients(z, one)


def test_only_the_branch_that_is_taken_runs(session):
    count, flag = tf.Variable(0), tf.placeholder(tf.bool)
    step = tf.cond(flag, lambda: tf.group(count.assign_add(1)), tf.no_op)
    session.run(count.initializer)
    for value in (True, False, True):
        step.eval({flag: value})
    assert count.eval() == 2
    with pytest.raises(tf.errors.InvalidArgumentError):
        step.eval({flag: [False, False]})


def test_a_map_over_a_loaded_model_and_over_nothing():
    path = DATA / "models/tf2_object_graph/model"
    classify = pg.load(path).signatures["serving_default"]
    images = np.random.default_rng(0).random((3, 8, 8, 3), np.float32)

    @pg.function(input_signature=[pg.TensorSpec([None, 8, 8, 3])])
    def one_by_one(batch):
        spec = pg.TensorSpec([5])
        return pg.map_fn(lambda x: classify(x[None])["logits"][0], batch, fn_output_signature=spec)

    assert_allclose(one_by_one(images), classify(images)["logits"], 1e-5)
    assert one_by_one(images[:0]).shape == one_by_one.python_function(images[:0]).shape == [0, 5]


@pytest.mark.parametrize(
    ("build", "kind", "message"),
    [
        (lambda x: tf.cond(x[0] > 0, x, lambda: x), TypeError, "true_fn must be a function"),
        (lambda x: tf.cond(x[0], lambda: x, lambda: x), TypeError, "pred must be a bool"),
        (lambda x: tf.cond(x > 0, lambda: x, lambda: x), ValueError, "pred must be a scalar"),
        (lambda x: tf.cond(x[0] > 0, lambda: x, lambda: 1), TypeError, "same structure and dtypes"),
        (
            lambda x: tf.while_loop(lambda y: y[0] < 1, lambda y: y[1:], [x]),
            ValueError,
            "shape_invariants",
        ),
        (
            lambda x: tf.while_loop(lambda y: y < 1, lambda y: x[0], [0]),
            TypeError,
            "keep the dtypes",
        ),
        (
            lambda x: tf.while_loop(lambda y: y < 1, lambda y: (y, y), [0]),
            ValueError,
            "return 1 values",
        ),
        (lambda x: tf.map_fn(lambda y: y > 0, x), TypeError, "fn_output_signature"),
        (lambda x: tf.map_fn(lambda y: y[0] + None, (x, x)), ValueError, "tensor of None"),
        (lambda x: tf.map_fn(lambda y: y, (x, x[1:])), ValueError, "one length"),
    ],
)
def test_a_mistake_is_named(session, build, kind, message):
    with pytest.raises(kind, match=message):
        build(tf.placeholder(tf.float32, [2]))


def test_a_tensor_cannot_leave_its_branch(session):
    leaked = []
    tf.cond(tf.constant(True), lambda: leaked.append(tf.ones([])) or 1, lambda: 2)
    with pytest.raises(TypeError, match="Return it instead"):
        leaked[0] + 1
