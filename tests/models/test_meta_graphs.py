"""TensorFlow 1's ways to bring back a graph, its collections and its variables."""

import numpy as np
import pytest
from google.protobuf.wrappers_pb2 import Int64Value
from recordings import DATA, assert_matches, model_case

import pixgraph as pg
import pixgraph.compat.v1 as tf
from pixgraph._src.models import collections

FOLDER = DATA / "models/collections"
META = FOLDER / "model.ckpt.meta"
RUN = model_case("collections")["runs"][0]
IMAGES, LOGITS = RUN["feeds"]["images:0"], RUN["fetches"]["logits:0"]


@pytest.fixture
def meta_graph():
    return tf.MetaGraphDef.FromString(META.read_bytes())


def test_the_usual_inference_script():
    run = model_case("ssd_detector")["runs"][0]
    detection_graph = tf.Graph()
    with detection_graph.as_default():
        graph_def = tf.GraphDef()
        with tf.gfile.GFile(str(DATA / "models/ssd_detector/frozen.pb"), "rb") as file:
            graph_def.ParseFromString(file.read())
        tf.import_graph_def(graph_def, name="")
    config = tf.ConfigProto(allow_soft_placement=True, device_count={"GPU": 0})
    config.gpu_options.allow_growth = True
    with detection_graph.as_default(), tf.Session(graph=detection_graph, config=config) as sess:
        names = {y.name for op in tf.get_default_graph().get_operations() for y in op.outputs}
        wanted = {
            x: tf.get_default_graph().get_tensor_by_name(x) for x in names & {*run["fetches"]}
        }
        image = tf.get_default_graph().get_tensor_by_name("image_tensor:0")
        results = sess.run(wanted, feed_dict={image: run["feeds"]["image_tensor:0"]})
    for name, want in run["fetches"].items():
        assert_matches(results[name], want, run)


def test_all_five_kinds_of_collection(session):
    tf.train.import_meta_graph(META)
    find = session.graph.as_graph_element
    assert tf.get_collection("endpoints") == [find("images:0"), find("logits:0"), find("logits")]
    assert tf.get_collection("labels")[1:3] == [b"rocket", "café au lait".encode()]
    assert tf.get_collection("input_size") == [16, 16, -1]
    assert tf.get_collection("channel_means") == [0.5, 0.25, 0.375]
    assert [Int64Value.FromString(x.value).value for x in tf.get_collection("notes")] == [42]


def test_a_collection_of_the_users_own(session, meta_graph, monkeypatch):
    monkeypatch.setattr(collections, "_registered", {})
    meta_graph.collection_def["mine"].bytes_list.value.append(
        Int64Value(value=7).SerializeToString()
    )
    pg.register_proto_function(
        "mine", Int64Value, from_proto=lambda proto, import_scope: (import_scope, proto.value)
    )
    tf.train.import_meta_graph(meta_graph, import_scope="inner")
    assert tf.get_collection("mine") == [("inner", 7)]


def test_a_collection_may_name_a_missing_node(session, meta_graph):
    meta_graph.collection_def["endpoints"].node_list.value.insert(0, "gone:0")
    with pytest.warns(UserWarning, match="'gone:0' in 'endpoints'"):
        tf.train.import_meta_graph(meta_graph)
    assert [x.name for x in tf.get_collection("endpoints")] == ["images:0", "logits:0", "logits"]


def test_variables_come_back_as_variables(session):
    tf.train.import_meta_graph(META).restore(session, FOLDER)
    saved = tf.train.load_checkpoint(FOLDER)
    assert {x.op.name for x in tf.global_variables()} == set(saved.get_variable_to_shape_map())
    for variable in tf.trainable_variables():
        np.testing.assert_array_equal(variable.eval(), saved.get_tensor(variable.op.name))
    (seen,) = tf.local_variables()
    session.run(tf.local_variables_initializer())
    assert session.run(seen.assign_add(2)) == 2
    seen.load(9)
    assert session.run(seen * 2) == 18


def test_two_scopes_hold_two_sets_of_variables(session):
    for scope in ("a", "b"):
        tf.train.import_meta_graph(META, import_scope=scope).restore(session, FOLDER)
    session.run([x.assign(pg.zeros(x.shape)) for x in tf.trainable_variables("b/")])
    a, b = session.run(["a/logits:0", "b/logits:0"], {"a/images:0": IMAGES, "b/images:0": IMAGES})
    assert_matches(a, LOGITS, RUN)
    assert not b.any()


def test_an_input_map_puts_new_nodes_in_front(session):
    doubled = tf.placeholder(tf.float32)
    saver = tf.train.import_meta_graph(META, input_map={"images:0": doubled / 2})
    saver.restore(session, FOLDER)
    assert_matches(session.run("logits:0", {doubled: IMAGES * 2}), LOGITS, RUN)


@pytest.mark.parametrize(("clear", "device"), [(False, "/job:ps/device:GPU:3"), (True, "")])
def test_devices_are_kept_or_cleared_and_never_matter(session, meta_graph, clear, device):
    for node in meta_graph.graph_def.node:
        node.device = "/job:ps/device:GPU:3"
    tf.train.import_meta_graph(meta_graph, clear_devices=clear).restore(session, FOLDER)
    assert {node.device for node in session.graph.get_operations()} == {device}
    assert_matches(session.run("logits:0", RUN["feeds"]), LOGITS, RUN)


@pytest.mark.parametrize("name", ["collections", "sharded_partitioned"])
def test_a_new_saver_restores_by_name(session, name):
    run = model_case(name)["runs"][0]
    tf.train.import_meta_graph(DATA / "models" / name / "model.ckpt.meta")
    tf.train.Saver().restore(session, DATA / "models" / name)
    assert_matches(session.run("logits:0", run["feeds"]), run["fetches"]["logits:0"], run)


def test_a_checkpoint_that_does_not_fit_names_the_variable(session):
    tf.train.import_meta_graph(META)
    kernel = tf.trainable_variables()[0]
    with pytest.raises(tf.errors.NotFoundError, match="elsewhere"):
        tf.train.Saver({"elsewhere": kernel}).restore(session, FOLDER)
    with pytest.raises(tf.errors.InvalidArgumentError, match="conv1/kernel"):
        tf.train.Saver({"conv1/bias": kernel}).restore(session, FOLDER)


@pytest.mark.parametrize("path", [FOLDER, FOLDER / "model.ckpt"])
def test_a_meta_graph_may_be_named_by_its_checkpoint(session, path):
    tf.train.import_meta_graph(path).restore(session, path)
    assert_matches(session.run("logits:0", RUN["feeds"]), LOGITS, RUN)


def test_one_thing_in_place_of_another(session, meta_graph):
    with pytest.raises(TypeError, match="GraphDef, got MetaGraphDef"):
        tf.import_graph_def(meta_graph)
    with pytest.raises(TypeError, match="MetaGraphDef, got GraphDef"):
        tf.train.import_meta_graph(meta_graph.graph_def)
    with pytest.raises(TypeError, match=r"Session\(graph=graph\)"):
        tf.Session(session.graph)
    with pytest.raises(TypeError, match="import_graph_def fills one"):
        tf.Session(graph=meta_graph.graph_def)
    with pytest.raises(TypeError, match="feed_dict must map tensors to values, got ndarray"):
        session.run([], IMAGES)
    with pytest.raises(ValueError, match="Use the saver's graph"):
        tf.train.import_meta_graph(META).restore(tf.Session(graph=tf.Graph()), FOLDER)
    with pytest.raises(TypeError, match="belongs to no graph"):
        session.run(pg.load(FOLDER).variables[0])
    with pytest.raises(KeyError, match="Pass outputs="):
        pg.load(FOLDER).signatures["serving_default"]
