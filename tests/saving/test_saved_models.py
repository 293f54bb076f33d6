"""SavedModels, from `pg.save`, `Builder` and `simple_save`."""

import shutil

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recordings import DATA, assert_saved_model_matches, load_into, model_case

import pixgraph as pg
from pixgraph._src.models.files import find_model

tf = pg.compat.v1
MODELS = DATA / "models"
PHOTOS = np.random.default_rng(0).integers(0, 256, (2, 10, 14, 3), np.uint8)
NAMES = sorted(folder.name for folder in MODELS.iterdir())
pytestmark = pytest.mark.filterwarnings("ignore:The saved graph needs ops that TensorFlow has")


def doubler(factor=2.0):
    weight = pg.Variable(factor)
    return pg.function(lambda x: {"y": x * weight}, [pg.TensorSpec([None])])


def test_functions_share_their_variables_once_loaded(tmp_path):
    functions = programs.served_functions(pg)
    functions["brighten"](np.float32(0.5))
    pg.save(tmp_path / "model", functions)
    loaded = pg.load(tmp_path / "model")
    assert sorted((x.name, x.trainable) for x in loaded.variables) == [
        ("calls:0", False),
        ("gain:0", True),
    ]
    for amount in np.float32([0, 2]):
        assert loaded.signatures["brighten"](amount=amount) == functions["brighten"](amount)
        got, want = (
            loaded.signatures["serving_default"](photos=PHOTOS),
            functions["serving_default"](PHOTOS),
        )
        assert got.keys() == want.keys()
        for key in want:
            assert_allclose(got[key], want[key], 1e-5, 1e-6)


def test_the_model_of_the_first_release_runs():
    wanted = np.load(DATA / "written/0.1/from_tensorflow.npz")
    signatures = pg.load(DATA / "written/0.1/model").signatures
    assert signatures["brighten"](amount=0.5)["gain"] == wanted["gain"]
    for key, value in signatures["serving_default"](photos=wanted["photos"]).items():
        assert_allclose(value, wanted[key], 1e-5, 1e-5)


@pytest.mark.parametrize(
    "name", ["vocabulary_main_op", "tf2_object_graph", "keras3_unet", "tf1_map_decode"]
)
def test_a_function_takes_the_model_that_it_calls_along(tmp_path, name):
    shutil.copytree(MODELS / name / "model", tmp_path / "inner")
    inner = pg.load(tmp_path / "inner").signatures["serving_default"]
    feeds, infos = model_case(name)["runs"][0]["feeds"], inner._definition.inputs
    inputs, specs = (
        {key: feeds[infos[key].name] for key in infos},
        inner.structured_input_signature[1],
    )
    pg.save(tmp_path / "outer", pg.function(lambda given: inner(**given), [specs]))
    shutil.rmtree(tmp_path / "inner")
    got = pg.load(tmp_path / "outer").signatures["serving_default"](**inputs)
    for key, want in inner(**inputs).items():
        assert_array_equal(got[key], want, strict=True)


def test_inputs_and_outputs_that_have_no_names(tmp_path):
    pair = pg.function(lambda x, scale=2: (x[0] * scale, x[1])).get_concrete_function(
        [pg.TensorSpec([])] * 2
    )
    pg.save(tmp_path, {"a key/with ödd: parts": pair, "none": pg.function(lambda: {"_": 1})})
    signatures = pg.load(tmp_path).signatures
    assert signatures["a key/with ödd: parts"](x=1, x_1=5) == {"output_0": 2, "output_1": 5}
    assert signatures["none"]() == {"_": 1}


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x: x, TypeError, "must be a pg.function"),
        (pg.function(lambda x: x), ValueError, "has no input_signature"),
        (pg.function(lambda: {"a": {"b": 1}}), ValueError, "a dict from names to tensors"),
        (pg.function(lambda a, b: a, [pg.TensorSpec([], name="x")] * 2), ValueError, "named 'x'"),
    ],
)
def test_what_cannot_be_saved(tmp_path, function, kind, message):
    with pytest.raises(kind, match=message):
        pg.save(tmp_path / "model", {"serving_default": function})
    assert not list(tmp_path.iterdir())


def test_an_op_of_our_own_is_named(tmp_path):
    label = pg.function(
        lambda x: pg.addons.image.connected_components(x, connectivity=8), [pg.TensorSpec([2, 2])]
    )
    with pytest.warns(UserWarning, match="only pixgraph has: Pixgraph>EightConnectedComponents"):
        pg.save(tmp_path, label)
    assert_array_equal(
        pg.load(tmp_path).signatures["serving_default"](np.eye(2))["output_0"], np.eye(2)
    )


def test_only_a_model_is_overwritten_and_only_when_asked(tmp_path):
    model, other = tmp_path / "model", tmp_path / "other"
    pg.save(model, doubler(2.0))
    other.mkdir()
    for folder in (model, other):
        (folder / "notes.txt").write_text("mine")
    (model / "fingerprint.pb").write_bytes(b"stale")
    with pytest.raises(FileExistsError, match="pass overwrite=True"):
        pg.save(model, doubler(3.0))
    with pytest.raises(AssertionError, match="is there already"):
        tf.saved_model.Builder(model)
    for path, problem in ((other, "is no SavedModel"), (other / "notes.txt", "is a file")):
        with pytest.raises(FileExistsError, match=problem):
            pg.save(path, doubler(3.0), overwrite=True)
    (tmp_path / "link").symlink_to(model)
    pg.save(tmp_path / "link", doubler(4.0), overwrite=True)
    assert pg.load(model).signatures["serving_default"]([1])["y"] == [4]
    assert sorted(x.name for x in model.iterdir()) == ["notes.txt", "saved_model.pb", "variables"]
    assert sorted(x.name for x in tmp_path.iterdir()) == ["link", "model", "other"]


def test_a_folder_that_only_looks_like_part_of_a_model_stays(tmp_path):
    (tmp_path / "variables").mkdir()
    (tmp_path / "variables/survey.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="is no SavedModel"):
        pg.save(tmp_path, doubler(), overwrite=True)
    assert not tf.saved_model.contains_saved_model(tmp_path)


def test_the_working_folder_is_not_swapped_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pg.save(".", doubler())
    assert tf.saved_model.contains_saved_model(".")
    with pytest.raises(FileExistsError, match="holds the working folder"):
        pg.save(".", doubler(), overwrite=True)


def test_a_loaded_model_keeps_the_files_that_its_graph_does_not_list(tmp_path):
    shutil.copytree(MODELS / "vocabulary_main_op/model", folder := tmp_path / "model")
    (folder / "assets.extra").mkdir()
    for name in (extras := ("assets/labels.txt", "assets.extra/warmup", "keras_metadata.pb")):
        (folder / name).write_text(name)
    for target in (tmp_path / "copy", folder):
        pg.save(target, pg.load(folder), overwrite=True)
        assert [(target / name).read_text() for name in extras] == list(extras)


def test_a_mutable_table_is_saved_with_the_variables(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        programs.save_a_mutable_table(tf, session, tmp_path)
    assert pg.load(tmp_path).signatures["serving_default"](b"cat")["value"] == 14


@pytest.mark.parametrize("scope", [None, "inner"])
def test_assets_are_taken_from_where_the_loaded_model_is_now(session, tmp_path, scope):
    source = MODELS / "vocabulary_main_op/model"
    tf.saved_model.load(session, ["serve"], source, scope)
    x = tf.placeholder(tf.float32)
    tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": x + 1})
    assert session.run(pg.load(tmp_path).signatures["serving_default"](1))["y"] == 2
    assert {x.name for x in tmp_path.glob("assets/*")} == {x.name for x in source.glob("assets/*")}


def test_a_further_graph_has_no_further_variables(session, tmp_path):
    session.run(tf.Variable(1, name="first").initializer)
    builder = tf.saved_model.Builder(tmp_path)
    builder.add_meta_graph_and_variables(session, ["train"])
    tf.Variable(2, name="second")
    with pytest.raises(ValueError, match=r"lack \['second'\]"):
        builder.add_meta_graph(["serve"])
    builder.save()
    with pytest.raises(ValueError, match="is saved already"):
        builder.save(as_text=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_that_is_saved_again_keeps_all_that_it_had(session, tmp_path, name):
    case = model_case(name)
    load_into(tf, session, MODELS / name, case)
    builder = tf.saved_model.Builder(tmp_path)
    builder.add_meta_graph_and_variables(session, case.get("tags", ["serve"]))
    builder.save()
    assert_saved_model_matches(tf, tmp_path, case)
    before = find_model(MODELS / name / case["model"]).choose(case.get("tags"))
    (after,) = find_model(tmp_path).meta_graphs
    for part in ("signature_def", "object_graph_def", "asset_file_def"):
        assert getattr(after, part) == getattr(before, part)
    assert after.graph_def.library == before.graph_def.library
    for key in before.collection_def:
        assert after.collection_def[key] == before.collection_def[key]


@pytest.mark.parametrize("name", ["tf2_object_graph", "keras3_unet", "vocabulary_main_op"])
def test_a_loaded_model_is_saved_whole_with_its_new_values(tmp_path, name):
    shutil.copytree(MODELS / name / "model", folder := tmp_path / "model")
    stored = find_model(folder).saved_model
    meta_graph, unknown = stored.meta_graphs[0], b"\xfa\x3f\x03new"
    for message in (
        meta_graph,
        meta_graph.meta_info_def,
        meta_graph.graph_def,
        meta_graph.graph_def.node[0],
    ):
        message.MergeFromString(unknown)
    (folder / "saved_model.pb").write_bytes(stored.SerializeToString())
    model = pg.load(folder)
    for variable in (x for x in model.variables if x.dtype.is_floating):
        variable.assign(variable * 2)
    pg.save(folder, model, overwrite=True)
    again = pg.load(folder)
    assert (folder / "saved_model.pb").read_bytes().count(unknown) == 4
    assert dir(again) == dir(model)
    for new, old in zip(again.variables, model.variables, strict=True):
        assert_array_equal(new, old)


@pytest.mark.parametrize("as_text", [False, True])
def test_several_graphs_with_assets_and_signatures_of_each_kind(tmp_path, as_text):
    path = programs.build_served_graphs(tf, tmp_path, as_text)
    assert sorted(x.name for x in (path / "assets").iterdir()) == ["words.txt", "words.txt_1"]
    signatures = pg.load(path, ["serve"]).signatures
    assert signatures["classify"](inputs=[b""])["classes"].numpy().tolist() == [[b"cat", b"dog"]]
    assert signatures["regress"](inputs=[b""])["outputs"] == 3
    sparse, ragged = (
        pg.SparseTensor([[0, 1]], [2.0], [1, 4]),
        pg.RaggedTensor.from_row_lengths([1.0], [0, 1]),
    )
    results = signatures["composite"](sparse=sparse, ragged=ragged)
    assert (results["sparse"].values, results["ragged"].to_list()) == ([6], [[], [3]])
    assert pg.load(path, ["serve", "gpu"]).signatures["serving_default"](x=1)["y"] == 4


def test_simple_save(session, tmp_path):
    images, logits = programs.classifier(tf)
    session.run(tf.global_variables_initializer())
    tf.saved_model.simple_save(session, tmp_path, {"images": images}, {"logits": logits})
    loaded = pg.load(tmp_path).signatures["serving_default"](images)["logits"]
    assert_array_equal(*session.run([loaded, logits], programs.FEED))


def test_a_builders_mistakes_are_named(session, tmp_path):
    x, builder = tf.placeholder(tf.float32), tf.saved_model.Builder(tmp_path / "model")
    with pytest.raises(AssertionError, match="add_meta_graph_and_variables first"):
        builder.add_meta_graph(["serve"])
    with pytest.raises(ValueError, match="takes string examples and gives float32 outputs"):
        tf.saved_model.regression_signature_def(x, x)
    with tf.Graph().as_default():
        stray = tf.saved_model.predict_signature_def({"x": x}, {"y": tf.constant(1, name="y")})
    with pytest.raises(ValueError, match="'y' of the signature 's' names no tensor"):
        builder.add_meta_graph_and_variables(session, ["serve"], {"s": stray})
    with pytest.raises(tf.errors.NotFoundError, match=r"gone\.txt"):
        builder.add_meta_graph_and_variables(session, ["serve"], None, [tf.constant("gone.txt")])
    with pytest.raises(TypeError, match="string constant that names a file"):
        builder.add_meta_graph_and_variables(session, ["serve"], None, [x])
    assert not (tmp_path / "model").exists()
