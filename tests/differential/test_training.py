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
