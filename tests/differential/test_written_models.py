"""TensorFlow 2, on the models that pixgraph writes and converts."""

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recordings import (
    DATA,
    assert_matches,
    assert_runs_match,
    assert_saved_model_matches,
    model_case,
)

import pixgraph as pg
from pixgraph._src.converting.formats import Conversion, Format
from pixgraph._src.converting.parts import Source
from pixgraph._src.core.registry import OPS
from pixgraph._src.models.stock_ops import is_foreign, rewrite_to_stock_ops

pytestmark = pytest.mark.tensorflow
MODELS = DATA / "models"
PHOTOS = np.random.default_rng(0).integers(0, 256, (2, 10, 14, 3), np.uint8)
ours = pg.compat.v1


def run_in(tf, graph_def, fetches, feeds):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(
            tf.compat.v1.GraphDef.FromString(graph_def.SerializeToString()), name=""
        )
        return session.run(fetches, feeds)


def test_both_loaders_run_saved_functions(tf, tmp_path):
    functions = programs.served_functions(pg)
    pg.save(tmp_path, functions)
    loaded = tf.saved_model.load(str(tmp_path))
    assert sorted((x.name, x.trainable) for x in loaded.variables) == [
        ("calls:0", False),
        ("gain:0", True),
    ]
    session = tf.compat.v1.Session(graph=tf.Graph())
    definitions = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path)).signature_def
    for key, label, value in [
        ("serving_default", "photos", PHOTOS),
        ("brighten", "amount", np.float32(2)),
    ] * 2:
        fetches = {name: info.name for name, info in definitions[key].outputs.items()}
        by_session = session.run(fetches, {definitions[key].inputs[label].name: value})
        by_signature = loaded.signatures[key](**{label: tf.constant(value)})
        for name, want in functions[key](value).items():
            assert_allclose(by_session[name], want, 1e-5, 1e-6, strict=True)
            assert_allclose(by_signature[name], want, 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_builders_graphs_assets_and_signatures(tf, tmp_path, as_text):
    path = str(programs.build_served_graphs(ours, tmp_path, as_text))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        helpers = tf.compat.v1.saved_model
        definitions = helpers.load(session, ["serve"], path).signature_def
        assert all(map(helpers.is_valid_signature, definitions.values()))
        assert session.run(definitions["classify"].outputs["classes"].name).tolist() == [
            [b"cat", b"dog"]
        ]
        for info in definitions["composite"].inputs.values():
            assert helpers.build_tensor_info(helpers.get_tensor_from_tensor_info(info)) == info
    model = tf.saved_model.load(path, ["serve"])
    assert model.signatures["regress"](inputs=tf.constant([""]))["outputs"] == 3
    other = tf.saved_model.load(path, ["serve", "gpu"])
    assert other.signatures["serving_default"](x=tf.constant(1.0))["y"] == 4


def test_collections_go_there_and_back(tf, tmp_path):
    from tensorflow.python.framework import ops

    pg.register_proto_function(programs.NOTES, **programs.NOTE_FUNCTIONS)
    ops.register_proto_function(programs.NOTES, **programs.NOTE_FUNCTIONS)
    with ours.Graph().as_default():
        programs.add_collections(ours, ours.constant(1, name="marked"))
        ours.train.export_meta_graph(tmp_path / "m.meta")
    for library in (tf.compat.v1, ours):
        with library.Graph().as_default():
            library.train.import_meta_graph(str(tmp_path / "m.meta"))
            programs.check_collections(library, "marked:0")
            library.train.export_meta_graph(str(tmp_path / "m.meta"))


def test_a_model_that_is_saved_again_has_its_objects(tf, tmp_path):
    model = pg.load(MODELS / "tf2_object_graph/model")
    model.bias.assign([1, 2, 3, 4, 5])
    pg.save(tmp_path, model)
    again, images = tf.saved_model.load(str(tmp_path)), np.ones((1, 8, 8, 3), np.float32)
    assert_array_equal(again.bias, [1, 2, 3, 4, 5])
    assert_allclose(
        again.serving_default(images)["logits"], model.serving_default(images)["logits"], 1e-5
    )


def test_a_mutable_table(tf, session, tmp_path):
    programs.save_a_mutable_table(ours, session, tmp_path)
    loaded = tf.saved_model.load(str(tmp_path))
    assert loaded.signatures["serving_default"](key=tf.constant("cat"))["value"] == 14


def test_a_model_with_objects_and_assets_gets_a_new_signature(tf, session, tmp_path):
    stored = ours.saved_model.load(session, ["serve"], MODELS / "tf2_object_graph/model")
    old = stored.signature_def["serving_default"]
    inputs, outputs = (
        {key: ours.saved_model.get_tensor_from_tensor_info(x) for key, x in side.items()}
        for side in (old.inputs, old.outputs)
    )
    ours.saved_model.simple_save(session, tmp_path, inputs, {"twice": outputs["logits"] * 2})
    images = np.ones((1, 8, 8, 3), np.float32)
    loaded = tf.saved_model.load(str(tmp_path))
    got = loaded.signatures["serving_default"](**dict.fromkeys(inputs, tf.constant(images)))
    want = session.run(outputs["logits"], dict.fromkeys(inputs.values(), images))
    assert_allclose(got["twice"], want * 2, 1e-5)


@pytest.mark.parametrize(
    "name",
    ["augment", "transform_v1", "addons_warp", "checkpoint_v1", "train_adam", "vocabulary_main_op"],
)
@pytest.mark.parametrize("is_cut", [False, True])
def test_converted_models(tf, tmp_path, name, is_cut):
    case = model_case(name)
    run, source = case["runs"][0] | {"targets": []}, Source(MODELS / name / case["model"])
    if is_cut:
        source, case = source._replace(outputs=list(run["fetches"])), case | {"runs": [run]}
    Conversion(source, tmp_path, Format.SAVED_MODEL, {}).write()
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        definition = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path)).signature_def
    inputs, outputs = definition["serving_default"].inputs, definition["serving_default"].outputs
    if not is_cut:
        assert_saved_model_matches(tf.compat.v1, tmp_path, case)
    loaded = tf.saved_model.load(str(tmp_path))
    given = {key: run["feeds"][info.name] for key, info in inputs.items()}
    results = loaded.signatures["serving_default"](**{k: tf.constant(x) for k, x in given.items()})
    wanted = pg.load(tmp_path).signatures["serving_default"](**given)
    assert set(results) == set(outputs)
    for key, info in outputs.items():
        assert_matches(results[key], run["fetches"].get(info.name, np.asarray(wanted[key])), run)


@pytest.mark.parametrize(
    "name", ["keras3_unet", "tf2_case_while", "sharded_partitioned", "tf1_nested_loops"]
)
def test_frozen_graphs(tf, tmp_path, name):
    case = model_case(name)
    run = case["runs"][0]
    source = Source(MODELS / name / case["model"], outputs=list(run["fetches"]))
    Conversion(source, tmp_path / "out.pb", Format.FROZEN, {}).write()
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(
            tf.compat.v1.GraphDef.FromString((tmp_path / "out.pb").read_bytes()), name=""
        )
        assert_runs_match(session, [run])


@pytest.mark.filterwarnings("ignore:Left out the updates")
def test_constants_inside_conditions_and_loops(tf, session):
    programs.variables_in_functions(ours)
    session.run(ours.global_variables_initializer())
    frozen = ours.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    feeds = {"x:0": programs.ROWS[2]}
    assert_allclose(run_in(tf, frozen, "y:0", feeds), session.run("y:0", feeds), 1e-6)


@pytest.mark.parametrize("in_a_function", [False, True])
@pytest.mark.parametrize("name", programs.CUSTOM_OPS)
def test_stock_ops_in_place_of_custom_ones(tf, name, in_a_function):
    graph_def, feeds = programs.custom_op_graph(ours, name, np.float32, in_a_function)
    wanted = run_in(pg, graph_def, "y:0", feeds)
    rewrite_to_stock_ops(graph_def)
    assert_array_equal(run_in(tf, graph_def, "y:0", feeds), wanted)


def test_the_ops_that_saving_names_are_those_that_tensorflow_lacks(tf):
    from tensorflow.python.framework import op_def_registry

    assert set(filter(is_foreign, OPS)) == {name for name in OPS if not op_def_registry.get(name)}
