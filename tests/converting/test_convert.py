"""`pixgraph convert`, to each format."""

import os
import re
import shutil

import builders
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from recordings import DATA, assert_runs_match, assert_saved_model_matches, model_case
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app
from pixgraph._src.models.editing import all_nodes
from pixgraph._src.models.files import find_model
from pixgraph._src.models.stock_ops import foreign_ops
from pixgraph._src.runtime.variables import VARIABLE_OPS

tf = pg.compat.v1
MODELS = DATA / "models"
NAMES = sorted(folder.name for folder in MODELS.iterdir())
WITH_CUSTOM_OPS = {
    "addons_regions",
    "addons_wrappers",
    "match",
    "segment",
    "tf1_connected_components",
}
UPDATING = {"collections", "tf2_object_graph", "tf2_train_step"}


def convert(*arguments, status=0):
    result = CliRunner().invoke(app, ["convert", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def path_and_tags(name):
    case = model_case(name)
    return MODELS / name / case["model"], *["--tags", ",".join(case.get("tags", ()))] * (
        "tags" in case
    )


@pytest.fixture
def photo(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize("name", NAMES)
def test_to_a_saved_model(tmp_path, name):
    arguments = *path_and_tags(name), tmp_path / "out", "--to", "saved_model"
    if name in WITH_CUSTOM_OPS:
        assert "Stock TensorFlow 2 lacks these ops" in convert(*arguments, status=2)
        assert not list(tmp_path.iterdir())
    convert(*arguments, *["--keep-custom-ops"] * (name in WITH_CUSTOM_OPS))
    assert_saved_model_matches(tf, tmp_path / "out", model_case(name))
    (written,) = find_model(tmp_path / "out").meta_graphs
    assert written.signature_def
    assert bool(foreign_ops(written.graph_def)) == (name in WITH_CUSTOM_OPS)


@pytest.mark.parametrize("name", NAMES)
def test_to_a_frozen_graph_that_keeps_the_names_of_tensors(session, tmp_path, name):
    run = model_case(name)["runs"][0] | {"targets": []}
    cut = [f"--input={x}" for x in run["feeds"]] + [f"--output={x}" for x in run["fetches"]]
    arguments = *path_and_tags(name), tmp_path / "out.pb", "--to=frozen", *cut
    if name in UPDATING:
        assert "cannot become a constant" in convert(*arguments, status=2)
        return
    has_tables = "init_all_tables" in convert(*arguments)
    graph_def = tf.GraphDef.FromString((tmp_path / "out.pb").read_bytes())
    assert not [x for x in all_nodes(graph_def) if x.op in VARIABLE_OPS or "VariableOp" in x.op]
    tf.import_graph_def(graph_def, name="")
    session.run(["init_all_tables"] * has_tables)
    assert_runs_match(session, [run])


def test_the_advised_cuts_avoid_an_op_that_tensorflow_lacks(tmp_path):
    message = convert(MODELS / "segment/model", tmp_path / "a", "--to=saved_model", status=2)
    assert "ImageConnectedComponents (node 'ImageConnectedComponents')" in message
    words = message.replace(", ", " ").replace(". ", " ").split()
    before = "--output", words[words.index("--output") + 1]
    after = "--input", words[words.index("--input") + 1]
    for at, cut in enumerate((before, after)):
        convert(MODELS / "segment/model", tmp_path / str(at), "--to=saved_model", *cut)


def test_a_training_graph_gets_a_signature_for_its_predictions(tmp_path):
    assert "serve: serving_default(images) -> logits" in convert(
        MODELS / "train_adam", tmp_path, "--to=saved_model"
    )


def test_a_part_has_only_what_it_needs_and_what_is_set_is_constant(session, tmp_path):
    x, factor = tf.placeholder(tf.float32, [None], "in/x"), tf.placeholder(tf.float32, [], "factor")
    tf.identity(x * factor + tf.Variable(1.0, name="used"), "out/y")
    tf.Variable(2.0, name="unused")
    session.run(tf.global_variables_initializer())
    tf.train.Saver().save(session, tmp_path / "m")
    convert(
        tmp_path / "m", tmp_path / "out", "--to=saved_model", "--output=out/y", "--set=factor=3"
    )
    model = pg.load(tmp_path / "out")
    assert [(x.name, x.trainable) for x in model.variables] == [("used:0", True)]
    assert session.run(model.signatures["serving_default"](in_x=[2]))["out_y"] == [7]


@pytest.mark.parametrize("to", ["saved_model", "frozen", "onnx"])
@pytest.mark.parametrize("name", ["keras3_unet/model", "slim_inception", "train_sgd"])
def test_check(tmp_path, photo, name, to):
    size = ["--resize=16x16"] * (name == "keras3_unet/model")
    output = convert(MODELS / name, tmp_path / "out", "--to", to, "--check", photo, *size)
    assert float(output.partition("Largest difference: ")[2].partition(",")[0]) < 1e-4


def test_check_makes_up_the_other_inputs(tmp_path, photo):
    output = convert(
        MODELS / "transform_v1", tmp_path / "out", "--to=saved_model", "--check", photo
    )
    assert "gives the input 'transforms' made-up numbers" in output
    assert "Largest difference: 0," in output


def test_the_cut_for_onnx_is_on_a_line_of_its_own(tmp_path):
    arguments = MODELS / "ssd_detector", tmp_path / "out", "--to=onnx"
    message = convert(*arguments, status=2)
    assert "NonMaxSuppressionV3" in message
    convert(*arguments, *message.splitlines()[-1].split())


def test_check_shows_a_difference(tmp_path, photo):
    noisy = builders.image_signature(lambda x: {"same": x, "noise": tf.random_uniform([99], 0, 50)})
    model = builders.save(tmp_path / "model", builders.meta_graph({"s": noisy}))
    output = convert(model, tmp_path / "out", "--to=frozen", "--check", photo)
    assert 25 < float(output.partition("Largest difference: ")[2].partition(", in noise")[0]) < 50


@pytest.mark.parametrize(
    ("name", "key", "stored"),
    [
        ("train_adam", "conv1/kernel/Adam", "conv1/kernel/Adam"),
        ("checkpoint_v1", "step", "step"),
        ("keras3_unet/model", "conv2d/kernel", "variables/0/.ATTRIBUTES/VARIABLE_VALUE"),
        ("tf2_object_graph/model", "kernels/1", "kernels/1/.ATTRIBUTES/VARIABLE_VALUE"),
        ("tf2_object_graph/model", "title", "title/.ATTRIBUTES/VARIABLE_VALUE"),
    ],
)
def test_weights_by_name(tmp_path, name, key, stored):
    convert(MODELS / name, tmp_path / "weights", "--to=npz")
    with np.load(tmp_path / "weights") as archive:
        assert len(dict(archive)) >= len(pg.train.list_variables(MODELS / name)) - 1
        assert_array_equal(archive[key], pg.train.load_variable(MODELS / name, stored))


def test_weights_of_a_bare_checkpoint_and_of_a_frozen_graph(tmp_path):
    halves = pg.cast([1.5, 2], pg.bfloat16)
    pg.raw_ops.save_v2(str(tmp_path / "m"), ["file", "halves"], ["", ""], [[1, 2], halves])
    convert(tmp_path / "m", tmp_path / "a.npz", "--to=npz")
    assert {k: x.tolist() for k, x in np.load(tmp_path / "a.npz").items()} == {
        "file": [1, 2],
        "halves": [1.5, 2],
    }
    for source, out, to in (
        (MODELS / "train_sgd", "f.pb", "frozen"),
        (tmp_path / "f.pb", "b.npz", "npz"),
    ):
        convert(source, tmp_path / out, "--to", to)
    wanted = pg.train.load_variable(MODELS / "train_sgd", "conv1/kernel")
    assert_array_equal(np.load(tmp_path / "b.npz")["conv1/kernel"], wanted)


@pytest.mark.parametrize("to", ["saved_model", "frozen", "npz", "onnx"])
def test_nothing_is_overwritten_unless_asked(tmp_path, to):
    def contents():
        return {x: x.read_bytes() for x in tmp_path.rglob("*") if x.is_file()}

    convert(MODELS / "train_sgd", tmp_path / "out", "--to", to)
    before = contents()
    assert "--overwrite" in convert(MODELS / "train_adam", tmp_path / "out", "--to", to, status=2)
    convert(tmp_path / "nothing", tmp_path / "out", "--to", to, "--overwrite", status=2)
    assert contents() == before
    convert(MODELS / "train_adam", tmp_path / "out", "--to", to, "--overwrite")
    assert contents() != before


@pytest.mark.parametrize("part", ["saved_model.pb", "variables/variables.index", "pipe"])
def test_a_part_of_the_model_or_a_pipe_is_not_replaced(tmp_path, part):
    shutil.copytree(MODELS / "keras3_unet/model", model := tmp_path / "model")
    os.mkfifo(model / "pipe")
    before = (model / part).stat()
    convert(model, model / part, "--to=npz", "--overwrite", status=2)
    assert (model / part).stat() == before


def test_an_input_may_go_by_several_names(tmp_path):
    x, factor = (pg.TensorSpec([]),) * 2
    pg.save(tmp_path / "model", pg.function(lambda x, factor: x * factor, [x, factor]))
    flags = ["--input=x", "--input=serving_default/x", "--input=factor", "--set=factor=3"]
    convert(tmp_path / "model", tmp_path / "out", "--to=saved_model", *flags)
    assert pg.load(tmp_path / "out").signatures["serving_default"](x=2) == {"output_0": 6}


def test_check_finds_the_image_among_the_inputs(tmp_path, photo):
    specs = [pg.TensorSpec([1, 8, 8, channels]) for channels in (2, 3, 3)]
    pg.save(tmp_path / "m", pg.function(lambda a, b, c: a[..., :1] + b + c, specs))
    for named, made_up in ((), "ac"), (["--input=c"], "ab"):
        out = tmp_path / made_up
        output = convert(tmp_path / "m", out, "--to=frozen", "--check", photo, *named)
        assert re.findall(r"the input '(.)' made-up", output) == list(made_up)


def test_a_model_may_take_its_own_place(tmp_path):
    shutil.copytree(MODELS / "vocabulary_main_op/model", tmp_path / "model")
    convert(tmp_path / "model", tmp_path / "model", "--to=saved_model", "--overwrite")
    assert_saved_model_matches(tf, tmp_path / "model", model_case("vocabulary_main_op"))


def test_a_link_out_of_the_assets_is_not_copied(tmp_path):
    shutil.copytree(MODELS / "vocabulary_main_op/model", tmp_path / "model")
    (tmp_path / "private").write_text("not the model's")
    (tmp_path / "model/assets/link").symlink_to(tmp_path / "private")
    assert "--allow-file-io" in convert(
        tmp_path / "model", tmp_path / "out", "--to=saved_model", status=2
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--to=frozen --shape=1,2", "--shape is for --to onnx"),
        ("--to=onnx --shape=1,,3", "--shape takes sizes"),
        ("--to=npz --output=logits", "takes all the weights"),
        ("--to=npz --check=photo.png", "writes only weights"),
        ("--to=frozen --scale=2", "change nothing in the model"),
        ("--to=frozen --check=absent.png", "absent.png"),
        ("--to=frozen --output=logit", "Did you mean"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, photo, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    assert message in convert(MODELS / "train_sgd", "out", *flags.split(), status=2)
    assert list(tmp_path.iterdir()) == [photo]


def test_a_custom_op_with_no_inputs_is_named(tmp_path):
    meta = builders.meta_graph({"only": builders.image_signature(lambda x: {"y": x + 1})})
    meta.graph_def.node.add(name="noise", op="Mine>Noise")
    model = builders.save(tmp_path / "model", meta)
    assert "Mine>Noise (node 'noise')" in convert(
        model, tmp_path / "out", "--to=saved_model", status=2
    )


def test_check_does_not_make_up_a_terabyte(tmp_path, photo):
    specs = [pg.TensorSpec([1, 8, 8, 3]), pg.TensorSpec([1 << 20, 1 << 20])]
    pg.save(tmp_path / "m", pg.function(lambda a, b: a + b[0, 0], specs))
    output = convert(tmp_path / "m", tmp_path / "out", "--to=frozen", "--check", photo, status=2)
    assert "set_limits(tensor_bytes=" in output


def test_a_cut_between_the_results_of_one_call(tmp_path):
    ints, nodes = {"T": pg.int32}, builders.node
    steps = [nodes("a", "Neg", "x", **ints), nodes("b", "Square", "x", **ints)]
    results = [("a:y:0", pg.int32), ("b:y:0", pg.int32)]
    body = builders.function("both", {"x": pg.int32}, steps, results)
    types = {"Tin": [pg.int32], "Tout": [pg.int32] * 2, "f": tf.NameAttrList(name="both")}
    top = [
        nodes("x", "Placeholder", dtype=pg.int32),
        nodes("call", "PartitionedCall", "x", **types),
    ]
    (tmp_path / "in.pb").write_bytes(builders.stored(top, body).SerializeToString())
    cut = "--input=x", "--input=call:0", "--output=call:1"
    said = convert(tmp_path / "in.pb", tmp_path / "out.pb", "--to=frozen", *cut)
    frozen = tf.GraphDef.FromString((tmp_path / "out.pb").read_bytes())
    assert builders.session_of(frozen).run(said.split()[-1], {"x:0": 3}) == 9
