"""One script on both libraries, and TensorFlow on the graphs and checkpoints that ours writes."""

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pixgraph as pg

pytestmark = pytest.mark.tensorflow
ours = pg.compat.v1


@pytest.fixture
def theirs(tf):
    return tf.compat.v1


@pytest.mark.parametrize("optimiser", programs.OPTIMISERS)
def test_one_script_gives_the_same_variables_and_losses(theirs, optimiser):
    found = []
    for tf in (theirs, ours):
        with tf.Graph().as_default(), tf.Session() as session:
            programs.classifier(tf, optimiser)
            session.run(tf.global_variables_initializer())
            found.append(({x.name for x in tf.global_variables()}, programs.losses(session, 5)))
    assert found[0][0] == found[1][0]
    assert_allclose(found[1][1], found[0][1], 1e-5)


@pytest.mark.parametrize("optimiser", ["descent", "momentum", "adam"])
@pytest.mark.parametrize("use_resource", [True, False])
def test_tensorflow_continues_our_training_and_we_its(theirs, tmp_path, optimiser, use_resource):
    with ours.Graph().as_default(), ours.Session() as session:
        programs.classifier(ours, optimiser, use_resource=use_resource)
        session.run(ours.global_variables_initializer())
        programs.losses(session, 3)
        ours.train.Saver(sharded=True).save(
            session, tmp_path / "model", ours.train.get_global_step()
        )
        wanted = programs.losses(session, 6)
    found = []
    for tf in (theirs, ours):
        with tf.Graph().as_default(), tf.Session() as session:
            latest = tf.train.latest_checkpoint(str(tmp_path))
            saver = tf.train.import_meta_graph(f"{latest}.meta")
            saver.restore(session, latest)
            found += programs.losses(session, 3)
            saver.save(session, str(tmp_path / "model"), tf.train.get_global_step())
    assert_allclose(found, wanted, 1e-5)
    assert theirs.train.load_variable(str(tmp_path), "global_step") == 9


@pytest.mark.parametrize("build", programs.CONTROL_FLOW)
def test_conditions_and_loops(theirs, build):
    wanted = programs.results_on_rows(theirs, *programs.control_flow_graph(theirs, build))
    graph, names = programs.control_flow_graph(ours, build)
    with theirs.Graph().as_default() as imported:
        written = graph.as_graph_def(add_shapes=True).SerializeToString()
        theirs.import_graph_def(theirs.GraphDef.FromString(written), name="")
    for tf, own in ((ours, graph), (theirs, imported)):
        for got, want in zip(programs.results_on_rows(tf, own, names), wanted, strict=True):
            assert_allclose(got, want, 1e-5, strict=True)


def scoped_names(tf):
    made = []

    def layer():
        with tf.variable_scope(None, default_name="layer") as scope:
            made.extend([tf.get_variable("w", [1]), tf.constant(1, name="c")])
        return scope

    with tf.Graph().as_default():
        with tf.name_scope("outer") as prefix:
            made += [tf.Variable(1, name="v"), tf.Variable(1, name="v"), tf.get_variable("v", [1])]
            made.append(tf.identity(made[0], name=prefix))
        with tf.name_scope("outer"), tf.name_scope(None, "inner"):
            made.append(tf.constant(1, name="c"))
            with tf.name_scope(prefix):
                made.append(tf.constant(1, name="c"))
            with tf.name_scope(None):
                made.append(tf.constant(1, name="c"))
        for reuse in (False, True):
            with tf.variable_scope("net", reuse=reuse) as net:
                layer(), layer()
        inner = layer()
        with tf.variable_scope(net, reuse=tf.AUTO_REUSE):
            layer(), layer(), layer()
        with (
            tf.variable_scope(inner, auxiliary_name_scope=False),
            tf.name_scope(inner.original_name_scope),
        ):
            made += [tf.get_variable("b", [1]), tf.constant(1, name="d")]
        with tf.variable_scope("train"):
            tf.train.AdamOptimizer().minimize(made[-2] * 2)
        return [x.name for x in made], sorted(x.name for x in tf.global_variables())


def test_scopes_give_tensorflows_names(theirs):
    assert scoped_names(ours) == scoped_names(theirs)


def test_tensorflow_reads_each_dtype_and_slice(tf, tmp_path):
    rng, prefix = np.random.default_rng(0), str(tmp_path / "all")
    kinds = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 "
    kinds += "float16 bfloat16 float32 float64 complex64 complex128"
    tensors = {kind: pg.cast(rng.integers(0, 9, (3, 2)), kind).numpy().T for kind in kinds.split()}
    tensors |= {"text": np.array([b"", b"a\0", b"x" * 300], object), "empty": np.zeros((0, 2))}
    tensors |= {f"many/{at}": np.float32(at) for at in range(2100)}
    whole = rng.random((200, 3))
    names, parts = (
        [*tensors, "split", "split"],
        [""] * len(tensors) + ["200 3 0,150:-", "200 3 150,50:0,3"],
    )
    pg.raw_ops.save_v2(prefix, names, parts, [*tensors.values(), whole[:150], whole[150:]])
    reader = tf.train.load_checkpoint(prefix)
    assert reader.get_variable_to_shape_map().keys() == set(names)
    for name, value in (tensors | {"split": whole}).items():
        assert_array_equal(reader.get_tensor(name), value, strict=True)


def with_averages(tf):
    """Batch normalisation by hand, a falling rate, clipping, and an average of the weights."""
    step, training = tf.train.create_global_step(), tf.placeholder(tf.bool, [], "training")
    kernel = tf.get_variable("w", [3, 3, 3, 3], initializer=tf.glorot_normal_initializer(seed=1))
    x = tf.nn.conv2d(programs.IMAGES, kernel, 1, "SAME")
    moments, running = tf.nn.moments(x, [0, 1, 2]), tf.train.ExponentialMovingAverage(0.5)
    with tf.control_dependencies([running.apply(moments)]):
        x = tf.nn.batch_normalization(x, *map(tf.identity, moments), None, None, 1e-3)
    logits = tf.reduce_max(x, [1, 2]) * tf.cast(training, tf.float32)
    tf.losses.sparse_softmax_cross_entropy(programs.LABELS, logits)
    optimiser = tf.train.RMSPropOptimizer(tf.train.exponential_decay(0.1, step, 2, 0.5))
    slopes, _ = tf.clip_by_global_norm(tf.gradients(tf.losses.get_total_loss(), [kernel]), 0.1)
    average = tf.train.ExponentialMovingAverage(0.9, step)
    train = optimiser.apply_gradients(zip(slopes, [kernel], strict=True), step), average.apply()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for node in train * 3:
            session.run(node, {training: True})
        return session.run(average.variables_to_restore() | {"mean": average.average(kernel)})


def test_schedules_clipping_and_averages(theirs):
    found = []
    for tf in (theirs, ours):
        with tf.Graph().as_default():
            found.append(with_averages(tf))
    assert found[0].keys() == found[1].keys()
    for name, wanted in found[0].items():
        assert_allclose(found[1][name], wanted, 1e-4, 1e-6, err_msg=name, strict=True)


def rates(tf):
    step = tf.placeholder(tf.int64, [])
    schedules = [
        tf.train.exponential_decay(0.1, step, 3, 0.9, staircase=True),
        tf.train.polynomial_decay(0.1, step, 4, 0.01, 0.5),
        tf.train.polynomial_decay(0.1, step, 4, cycle=True),
        tf.train.cosine_decay(0.1, step, 7, 0.1),
        tf.train.piecewise_constant(step, [2, 6], [0.3, 0.2, 0.1]),
    ]
    return [x.eval({step: n}) for x in schedules for n in range(10)]


def weighted_losses(tf):
    rng = np.random.default_rng(0)
    logits, classes = rng.normal(size=(4, 3)).astype(np.float32), np.int32([0, 2, 1, 1])
    labels, by_row = np.eye(3, dtype=np.float32)[classes], np.float32([2, 0, 0.5, -1])
    calls = [
        ("absolute_difference", labels, logits, by_row[:, None]),
        ("mean_squared_error", labels, logits, 3),
        ("sigmoid_cross_entropy", labels, logits, by_row[:, None], 0.2),
        ("softmax_cross_entropy", labels, logits, by_row, 0.2),
        ("sparse_softmax_cross_entropy", classes[:, None], logits, by_row[:, None]),
    ]
    kinds = ["NONE", "SUM", "MEAN", "SUM_OVER_BATCH_SIZE", "SUM_BY_NONZERO_WEIGHTS"]
    return [
        getattr(tf.losses, name)(*arguments, reduction=getattr(tf.losses.Reduction, kind)).eval()
        for name, *arguments in calls
        for kind in kinds
    ]


@pytest.mark.parametrize("compute", [rates, weighted_losses])
def test_rates_and_losses(theirs, compute):
    found = []
    for tf in (theirs, ours):
        with tf.Graph().as_default(), tf.Session():
            found.append(compute(tf))
    for wanted, got in zip(*found, strict=True):
        assert_allclose(got, wanted, 1e-5, strict=True)
