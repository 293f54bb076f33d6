"""Variables, their scopes, and their gradients."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recordings import DATA

import pixgraph as pg

tf = pg.compat.v1


def test_a_variable_keeps_a_copy_and_hands_out_none_of_its_own():
    given = np.float32([1, 2])
    variable = pg.Variable(given, name="pair")
    before = variable.read_value()
    given[0] = variable.numpy()[1] = 9
    variable.assign_add([10, 10]).assign_sub([1, 1])
    assert_array_equal(variable, [10, 11])
    assert_array_equal(before, [1, 2])
    assert (variable.name, variable.dtype, variable.trainable) == ("pair:0", pg.float32, True)
    with pytest.raises(ValueError, match=r"pair:0 has shape \(2,\), got \(3,\)"):
        variable.assign([1, 2, 3])
    assert pg.Variable([1], shape=[None]).assign([1, 2, 3]).numpy().tolist() == [1, 2, 3]


@pytest.mark.parametrize("wrap", [lambda f: f, pg.function])
def test_a_tape_watches_the_trainable_variables(wrap):
    weights, frozen, unused = pg.Variable([1.0, 2.0]), pg.Variable(3.0, False), pg.Variable(1.0)
    loss = wrap(lambda: pg.reduce_sum(weights * weights * frozen) + pg.stack([frozen, frozen])[0])
    with pg.GradientTape() as tape:
        value = loss()
    by_weights, *others = tape.gradient(value, [weights, frozen, unused])
    assert_array_equal(by_weights, [6, 12])
    assert others == [None, None]

    with pg.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(frozen)
        value = loss()
    by_weights, by_frozen = tape.gradient(value, [weights, frozen])
    assert (by_weights, float(by_frozen)) == (None, 6)


@pytest.mark.parametrize("name", ["train_adam", "tf2_train_step/model"])
@pytest.mark.parametrize("wrap", [lambda f: f, pg.function])
def test_a_loaded_models_variables_have_gradients(name, wrap):
    named = {"outputs": {"logits": "logits:0"}} if name == "train_adam" else {}
    model = pg.load(DATA / "models" / name, **named)
    images = np.random.default_rng(0).random((2, 12, 12, 3), np.float32)
    bias = next(x for x in model.variables if x.trainable and x.shape.rank == 1)

    def loss():
        return pg.reduce_sum(model.signatures["serving_default"](images=images)["logits"] ** 2)

    def slope():
        with pg.GradientTape() as tape:
            value = loss()
        return tape.gradient(value, bias)

    along = float(pg.reduce_sum(wrap(slope)()))
    bias.assign_add(pg.fill(bias.shape, 1e-3))
    above = float(loss())
    bias.assign_sub(pg.fill(bias.shape, 2e-3))
    assert_allclose(along, (above - float(loss())) / 2e-3, 0.02)


def test_a_function_updates_in_the_order_written():
    count = pg.Variable(1)

    @pg.function
    def step():
        before = count + 0
        count.assign_add(2)
        count.assign(count * 10)
        return before, count + 0

    assert [[int(x) for x in step()] for _ in range(2)] == [[1, 30], [30, 320]]


def test_in_a_graph_a_functions_result_waits_for_its_updates(session):
    count = tf.Variable(1)

    @pg.function
    def step(x):
        count.assign_add(2)
        count.assign(count * 10)
        return x

    result = step(tf.constant(5))
    session.run(count.initializer)
    assert (session.run(result), session.run(count)) == (5, 30)


def test_a_function_may_make_its_variables_once():
    held = []

    @pg.function
    def count(x):
        if not held:
            held.append(pg.Variable(pg.zeros([2]) + 1))
        return held[0].assign_add(x)

    count(np.float32([1, 2]))
    assert_array_equal(count(np.float32([1, 2])), [3, 5])
    with pytest.raises(ValueError, match="a new variable, 'each:0', on every call"):
        pg.function(lambda: pg.Variable(0, name="each") + 1)()
    with pytest.raises(ValueError, match="cannot depend on a function's arguments"):
        pg.function(lambda x: pg.Variable(x))(np.float32(1))


@pytest.mark.parametrize("use_resource", [None, False])
def test_each_session_has_its_own_values(session, use_resource):
    first = tf.Variable(tf.random_normal([3]), name="first", use_resource=use_resource)
    second = tf.Variable(first * 2, False, name="second", use_resource=use_resource)
    assert (tf.global_variables(), tf.trainable_variables()) == ([first, second], [first])
    assert isinstance(first, pg.Variable)
    with pytest.raises(tf.errors.FailedPreconditionError, match="'first' is uninitialized"):
        session.run(first)
    other = tf.Session()
    for each in (session, other):
        each.run(tf.global_variables_initializer())
    session.run(tf.assign(first, [1, 2, 3]))
    assert_array_equal(session.run("first:0"), [1, 2, 3])
    assert_array_equal(other.run(second), other.run(first) * 2)


def test_a_later_variable_starts_from_the_present_value_of_an_earlier(session):
    weights = tf.Variable(1.0)
    session.run(weights.assign(5))
    shadow = tf.Variable(weights + 1)
    session.run(shadow.initializer)
    assert shadow.eval() == 6


def test_control_dependencies(session):
    count = tf.Variable(0)
    with tf.control_dependencies([tf.assign_add(count, 1)]):
        after = count + 0
        inner = tf.Variable(7)
        with tf.control_dependencies(None):
            regardless = count + 0
    session.run(tf.global_variables_initializer())
    assert [session.run(x) for x in (inner, regardless, after, after, regardless)] == [
        7,
        0,
        1,
        2,
        2,
    ]


def test_variables_are_shared_only_when_asked(session):
    with tf.variable_scope("a", initializer=tf.constant_initializer(2)) as scope:
        made = tf.get_variable("w", [2])
        with pytest.raises(ValueError, match="a/w already exists"):
            tf.get_variable("w", [2])
    with tf.variable_scope("elsewhere"), tf.variable_scope(scope, reuse=True):
        assert tf.get_variable("w") is made
        with pytest.raises(ValueError, match=r"of shape \(2,\), as one of shape \(3,\)"):
            tf.get_variable("w", [3])
        with pytest.raises(ValueError, match="of float32, as one of int32"):
            tf.get_variable("w", dtype=tf.int32)
        with tf.variable_scope("b"), pytest.raises(ValueError, match="a/b/w does not exist"):
            tf.get_variable("w", [2])
    with pytest.raises(ValueError, match="shape of the new variable v must be known"):
        tf.get_variable("v", [None])
    assert scope.trainable_variables() == [made]
    session.run(made.initializer)
    assert_array_equal(made.eval(), [2, 2])


def test_a_variable_that_a_branch_makes_is_outside_it(session):
    flag = tf.placeholder(tf.bool, [])
    result = tf.cond(
        flag, lambda: tf.get_variable("w", [], initializer=tf.ones_initializer) + 1, lambda: 0.0
    )
    session.run(tf.global_variables_initializer())
    assert (result.eval({flag: True}), session.run("w:0")) == (2, 1)
    with pytest.raises(ValueError, match="Pass a function that makes it"):
        tf.cond(flag, lambda: tf.Variable(tf.zeros([])) + 1, lambda: 0.0)


def test_python_warns_where_it_would_miss_a_change():
    flag, count = pg.Variable(False, name="flag"), pg.Variable(1.0, name="count")
    with pytest.warns(UserWarning, match="reads flag:0 only while the function is traced"):
        pg.function(lambda: 1 if flag else 0)()
    with tf.Graph().as_default(), pytest.warns(UserWarning, match="whatever a session holds"):
        bool(tf.Variable(False))
    with pytest.warns(UserWarning, match="leaves count:0 as it was. Use assign_sub"):
        count -= 1
    assert float(count) == 0


def test_a_variable_equals_values_and_no_other_variable():
    first, second = pg.Variable([1, 2]), pg.Variable([1, 2])
    assert_array_equal(first == [1, 3], [True, False])
    assert_array_equal(first != 2, [True, False])
    assert [first, None, "a", second].index(second) == 3
    assert {first: 1, second: 2}[second] == 2
    assert pg.is_tensor(first)


def test_a_variable_can_be_a_slope_or_a_target():
    slope = pg.Variable(0.5)
    leaky = pg.function(lambda x: pg.nn.leaky_relu(x, slope))
    assert_array_equal(leaky(np.float32([-4, 4])), [-2, 4])
    slope.assign(0.25)
    with pg.GradientTape() as tape:
        leaked = leaky(np.float32([-4, 4]))
    assert_array_equal(leaked, [-1, 4])
    assert float(tape.gradient([leaked, slope], slope)) == -3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_its_own_value(clone):
    original = pg.Variable([1.0], False, name="kept")
    with tf.Graph().as_default():
        other = clone(original)
    other.assign_add([1])
    assert (float(original), float(other), other.name, other.trainable) == (1, 2, "kept:0", False)


def test_only_the_older_kind_can_be_fed(session):
    older, newer = tf.Variable(1, use_resource=False), tf.Variable(1)
    assert session.run(older * 2, {older: 5}) == 10
    with pytest.raises(TypeError, match="Assign it instead"):
        session.run(newer * 2, {newer: 5})


@pytest.mark.parametrize("use_resource", [True, False])
def test_an_assignment_is_found_by_its_name(session, use_resource):
    count = tf.Variable(1, use_resource=use_resource)
    tf.assign(count, 5, False, name="set")
    assert session.run("set:0") == 5
    assert session.run(count.assign_add(1, read_value=False)) is None
    assert count.eval() == 6


def test_initializers_of_each_signature(session):
    made = [
        tf.get_variable("a", [1], initializer=lambda shape, dtype: tf.fill(shape, 1.0)),
        tf.get_variable("b", [1], initializer=lambda shape, dtype, partition_info: [2.0]),
        tf.get_variable("c", initializer=lambda: [3.0]),
    ]
    session.run(tf.global_variables_initializer())
    assert_array_equal(session.run(made), [[1], [2], [3]])


def test_a_scope_can_be_entered_again(session):
    shared, named = tf.variable_scope("a", reuse=tf.AUTO_REUSE), tf.name_scope("b")
    made = []
    for _ in range(2):
        with shared, named:
            made.append(tf.get_variable("w", [1]))
    assert made[0] is made[1]


def test_a_gradient_has_a_shape_where_one_branch_ignores_the_variable(session):
    weights = tf.Variable([1.0, 2.0])
    result = tf.cond(tf.placeholder(tf.bool, []), lambda: weights[0] * 2, lambda: 0.0)
    assert tf.gradients(result, weights)[0].shape == [2]
