"""`pixgraph show`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from builders import graph_def, image_signature, meta_graph, node, save
from recordings import DATA
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app
from pixgraph._src.proto.meta_graph_pb2 import SavedModel

MODELS = DATA / "models"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 99\n"
INPUT = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }'


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def show(*arguments, exits=0):
    result = CliRunner().invoke(app, ["show", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result.stderr if exits else result.stdout


def graph_of(*arguments):
    (graph,) = json.loads(show(*arguments, "--json"))["graphs"]
    return graph


def verdicts(*arguments):
    signatures = graph_of(*arguments)["signatures"]
    return {key: (x["runs"], x["missing_ops"], x["file_ops"]) for key, x in signatures.items()}


def names(tensors):
    return [tensor["name"] for tensor in tensors]


def with_op_replaced(name, old, new):
    """Copy a recorded model, with another op in its graph and in its functions."""
    file = Path(shutil.copytree(MODELS / name / "model", "model"), "saved_model.pb")
    saved = SavedModel.FromString(file.read_bytes())
    stored = saved.meta_graphs[0].graph_def
    for nodes in (stored.node, *(function.node_def for function in stored.library.function)):
        for each in nodes:
            each.op = new if each.op == old else each.op
    file.write_bytes(saved.SerializeToString())
    return "model"


def chain(node_names, op="Neg"):
    stored = graph_def(INPUT)
    for name in node_names:
        stored.node.add(name=name, op=op, input=[stored.node[-1].name]).attr["T"].type = 1
    Path("graph.pb").write_bytes(stored.SerializeToString())
    return "graph.pb"


def drawing(*arguments):
    """Return the pairs of boxes that an edge joins, by the first lines of their labels."""
    source = show(*arguments, "--dot")
    labels = dict(re.findall(r'^  (n\d+) \[label="(.*?)\\n', source, re.MULTILINE))
    return {(labels[a], labels[b]) for a, b in re.findall(r"(n\d+) -> (n\d+);", source)}


@pytest.mark.parametrize("folder", sorted(MODELS.iterdir()), ids=lambda folder: folder.name)
def test_what_tensorflow_ran_is_found_and_will_run(folder):
    case = json.loads((folder / "case.json").read_text())
    tags = ["--tags", ",".join(case["tags"])] if "tags" in case else []
    graph = graph_of(folder / case["model"], *tags)
    assert all(x["runs"] for x in [*graph["signatures"].values(), *graph["likely_outputs"]])
    assert graph["tags"] == sorted(case.get("tags", []))
    if not graph["signatures"]:
        feeds, fetches = case["runs"][0]["feeds"], case["runs"][0]["fetches"]
        assert set(feeds) <= set(names(graph["likely_inputs"]))
        assert set(fetches) & set(names(graph["likely_outputs"][:2]))


def test_a_detectors_outputs_are_found_beyond_its_loop():
    graph = graph_of(MODELS / "ssd_detector")
    recorded = json.loads((MODELS / "ssd_detector/case.json").read_text())["runs"][0]
    assert set(names(graph["likely_outputs"])) == set(recorded["fetches"])


def test_a_training_graph_offers_its_prediction_first():
    graph = graph_of(MODELS / "train_adam")
    assert names(graph["likely_inputs"]) == ["images:0", "labels:0"]
    needs = [(x["name"], x["inputs"]) for x in graph["likely_outputs"]]
    assert needs == [("logits:0", ["images:0"]), ("loss:0", ["images:0", "labels:0"])]
    listed = {x["name"]: x["shape"] for x in graph["variables"]}
    assert listed == dict(pg.train.list_variables(MODELS / "train_adam"))


@pytest.mark.parametrize(
    "loss",
    [
        lambda y, labels: labels * pg.math.log(y / pg.reduce_sum(y, -1, keepdims=True)),
        lambda y, labels: pg.identity(y, name="PSNR/Identity") - labels,
    ],
)
def test_the_first_steps_of_a_loss_are_not_the_prediction(loss):
    with pg.Graph().as_default() as graph:
        x, labels = (pg.compat.v1.placeholder(pg.float32, [None, 4]) for _ in range(2))
        weights = pg.raw_ops.VariableV2(shape=[4], dtype=pg.float32)
        step = pg.reduce_sum(loss(pg.multiply(x, weights, name="prediction"), labels), 0)
        pg.raw_ops.ApplyGradientDescent(var=weights, alpha=0.1, delta=step)
    Path("graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert names(graph_of("graph.pb")["likely_outputs"])[0] == "prediction:0"


def test_the_text_has_tags_signatures_variables_and_ops():
    printed = show(MODELS / "tags_text/model")
    assert sorted(re.findall("Tags: (.*)", printed)) == ["eval", "gpu,serve", "serve"]
    printed = " ".join(show(MODELS / "ragged_signature/model").split())
    assert "Signature serving_default: will run. input images float32" in printed
    assert "output colours ragged float32 [None, None, 3]" in printed
    assert "Variables: 1, holding 3 values gain float32 [3]" in printed
    assert "CropAndResize(1)" in printed


def test_a_missing_op_in_a_function_stops_only_the_signatures_that_call_it():
    found = verdicts(with_op_replaced("tf2_object_graph", "LeakyRelu", "Mystery"))
    assets = ["InitializeTableFromTextFileV2"]
    assert found.pop("serving_default") == (False, ["Mystery"], assets)
    assert found == dict.fromkeys(["describe", "set_bias"], (True, [], assets))
    assert "serving_default: will not run. Missing ops: Mystery." in show("model")


def test_a_missing_op_in_the_body_of_a_loop():
    (found,) = verdicts(with_op_replaced("tf2_map_decode", "ResizeBilinear", "Mystery")).values()
    assert found == (False, ["Mystery"], [])


def test_a_missing_init_op_stops_the_signatures_that_read_its_table():
    with_op_replaced("tf2_object_graph", "InitializeTableFromTextFileV2", "Mystery")
    found = verdicts("model")
    assert found["describe"] == (False, ["Mystery"], [])
    assert found["set_bias"] == (True, [], [])


def test_ops_that_touch_files_are_named_and_not_run():
    def writing(x):
        pg.io.write_file("written", "text", name="write")
        return {"y": pg.io.read_file("other")}

    meta = meta_graph({"only": image_signature(writing)})
    meta.collection_def["legacy_init_op"].node_list.value.append("write")
    assert verdicts(save(Path("model"), meta)) == {"only": (True, [], ["ReadFile", "WriteFile"])}
    assert not Path("written").exists()


def test_other_reasons_not_to_run():
    stray = image_signature(lambda x: {"y": pg.compat.v1.placeholder("half", name="stray")})
    meta = meta_graph({"stray": stray, "lost": image_signature(lambda x: {"y": x})})
    meta.signature_def["lost"].outputs["y"].name = "nowhere:0"
    printed = show(save(Path("own"), meta))
    assert "stray: will not run. It needs placeholders that are not among" in printed
    assert "lost: will not run. Cannot find 'y'" in printed

    shutil.copy(MODELS / "train_sgd/model.ckpt-5.meta", ".")
    assert "will not run. Its variables cannot be restored." in show("model.ckpt-5.meta")
    assert "will not run" not in show("model.ckpt-5.meta", "--checkpoint", MODELS / "train_sgd")


@pytest.mark.parametrize("name", ["vocabulary_main_op", "tf2_object_graph"])
@pytest.mark.parametrize(
    ("pattern", "damage", "cause"),
    [
        ("variables/*.data*", lambda file: file.write_bytes(file.read_bytes()[:-1]), "truncated"),
        ("variables/*.data*", lambda file: file.write_text(POINTER), "Git LFS pointer"),
        ("variables/*.data*", Path.unlink, "No such file"),
        ("assets/labels*", lambda file: file.write_text(POINTER), "Git LFS pointer"),
        ("assets/labels*", Path.unlink, "No such file"),
    ],
)
def test_what_will_not_load_will_not_run(name, pattern, damage, cause):
    damage(next(Path(shutil.copytree(MODELS / name / "model", "model")).glob(pattern)))
    for signature in graph_of("model")["signatures"].values():
        assert not signature["runs"]
        assert cause in signature["problems"][0]
    with pytest.raises(pg.errors.OpError, match=cause):
        pg.load("model")


def test_the_checkpoint_of_another_model_will_not_do():
    other = ["--checkpoint", MODELS / "train_sgd"]
    assert "Key beta1_power not found" in show(MODELS / "train_adam", *other)
    assert "/.ATTRIBUTES/VARIABLE_VALUE not found" in show(MODELS / "keras3_unet/model", *other)
    wider = node("conv1/bias", "VariableV2", dtype=pg.float32, shape=pg.TensorShape([7]))
    nodes = [*graph_def(INPUT).node, wider, node("y", "AddV2", "x", "conv1/bias", T=pg.float32)]
    Path("graph.pb").write_bytes(pg.compat.v1.GraphDef(node=nodes).SerializeToString())
    assert "'conv1/bias' has shape [7], but [6] in" in show("graph.pb", *other)


@pytest.mark.parametrize("name", ["bundle", "v1"])
def test_a_bare_checkpoint_lists_its_variables(name):
    folder = DATA / "checkpoints" / name
    record = json.loads(show(folder, "--json"))
    assert record["format"] == "checkpoint"
    assert [(x["name"], x["shape"]) for x in record["variables"]] == pg.train.list_variables(folder)
    assert re.search(r"of/float32 +float32 +\[4, 6\]", show(folder))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere does not exist"),
        ([MODELS / "tags_text/model", "--dot"], "--tags"),
        ([MODELS / "augment/model", "--dot", "--json"], "not both"),
        ([MODELS / "augment/model", "--depth", 2], "go with --dot"),
        ([MODELS / "augment/model", "--dot", "--signature", "x"], "serving_default"),
    ],
)
def test_a_wrong_call_says_why(arguments, cause):
    assert cause in show(*arguments, exits=2)


def test_a_drawing_is_folded_by_scope():
    graph = chain(["a/one/p", "a/one/q", "a/two", "b/one", "out"])
    assert drawing(graph) == {("x", "a"), ("a", "b"), ("b", "out")}
    expected = {("x", "a/one"), ("a/one", "a/two"), ("a/two", "b/one"), ("b/one", "out")}
    assert drawing(graph, "--depth", 2) == expected


def test_a_scope_that_holds_nearly_all_is_opened():
    graph = chain(f"import/net/{layer}/n{n}" for layer in "abcde" for n in range(10))
    assert ("import/net/d", "import/net/e") in drawing(graph)


def test_the_functions_of_a_signature_are_drawn():
    edges = drawing(MODELS / "keras3_unet/model")
    assert ("serving_default_images", "functional/rescaling") in edges
    assert ("conv2d", "functional/conv2d") in edges  # From the variable.
    assert not any("Restore" in b for _, b in edges)


def test_names_stay_text():
    name = 'a"]; evil [label="\\N&lt;\x1b[2J\n\u202e\\'
    graph = chain([name], op="Odd")
    assert not re.search("[\x1b\u202e]", show(graph) + show(graph, "--json"))
    assert names(graph_of(graph)["likely_outputs"]) == [f"{name}:0"]
    source = show(graph, "--dot")
    label = r'"a\"]; evil [label=\"\\N&amp;lt;\\x1b[2J\\n\\u202e\\\nOdd\nmissing: Odd"'
    assert f"  n1 [label={label}, color=red];\n" in source
    if shutil.which("dot"):
        laid_out = subprocess.run(["dot", "-Tplain"], input=source.encode(), capture_output=True)
        assert re.findall(rb"^node (\w+)", laid_out.stdout, re.MULTILINE) == [b"n0", b"n1"]


def test_a_large_drawing_asks_for_a_quick_layout():
    assert "nslimit" not in show(chain(f"step_{n}" for n in range(30)), "--dot")
    assert "nslimit" in show(chain(f"step_{n}" for n in range(300)), "--dot")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line():
    command = [sys.executable, "-m", "pixgraph", "show", chain("a")]
    with Path("/dev/full").open("w") as full:
        said = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True).stderr
    assert said.startswith("pixgraph: [Errno 28]")


def test_a_long_chain_gives_a_short_report():
    graph = chain(f"step_{n}" for n in range(3000))
    assert "step_2999:0" in (printed := show(graph))
    assert len(printed.splitlines()) < 15
    assert drawing(graph) == {("x", "step_*")}
