"""`pixgraph run` on each kind of model file, input and output."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from builders import image_signature, meta_graph, save
from commands import PIXELS, equal, lines, model, photo, run, stored
from PIL import Image
from recordings import DATA, assert_matches, load

import pixgraph as pg
from pixgraph._src.proto.example_pb2 import Example

MODELS = DATA / "models"
v1 = pg.compat.v1


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recording(name):
    case = load(MODELS / name / "case.json", MODELS / name / "io.npz")
    return MODELS / name / case["model"], case["runs"][0]


def result(key, like):
    """Return an output of the first input, from its line or its file, in the dtype of `like`."""
    value = lines()[0]["outputs"][key]
    return np.asarray(stored(lines()[0], key) if isinstance(value, dict) else value, like.dtype)


def outputs(*arguments):
    run(*arguments, "--overwrite")
    return lines()[0]["outputs"]


def each(flag, values):
    return [word for value in values for word in (flag, value)]


def several_inputs(body, **specs):
    def build():
        inputs = {key: v1.placeholder(*spec, name=f"{key}_node") for key, spec in specs.items()}
        return inputs, body(**inputs)

    return save(Path("model"), meta_graph({"only": build}))


@pytest.mark.parametrize(
    "name", ["ssd_detector", "keras2_preprocessing", "tf1_map_decode", "tf2_map_decode"]
)
def test_networks_give_tensorflows_results_for_one_of_its_batch(name):
    path, recorded = recording(name)
    (batch,) = recorded["feeds"].values()
    Path("a.png").write_bytes(batch[0]) if batch.dtype == object else photo("a.png", batch[0])
    run(path, "a.png", *each("--output", recorded["fetches"]))
    for key, expected in recorded["fetches"].items():
        assert_matches(result(key, expected), expected[0, ...], recorded)


@pytest.mark.parametrize(
    ("name", "size", "flags", "shapes"),
    [
        ("slim_inception", 75, [], {"logits:0": (9,)}),
        ("keras3_unet", 16, [], {"output_0": (16, 16, 3)}),
        ("tf2_object_graph", 16, [], {"label": (), "logits": (5,), "seen": ()}),
        ("vocabulary_main_op", 16, ["--output=scores"], {"scores": (3,)}),
        ("tf2_case_while", 8, ["--set=edits=[0]"], {"edited": (8, 8, 3), "means": (1, 3)}),
        ("tf1_cond_while", 16, ["--output=thumbnail"], {"thumbnail": (8, 8, 3)}),
        ("sharded_partitioned", 8, [], {"ranking:0": (5,)}),
        ("checkpoint_v1", 16, [], {"probabilities:0": (4,)}),
        ("train_adam", 12, ["--output=loss", "--set=labels=[1]"], {"loss": ()}),
    ],
)
def test_only_the_batch_axis_is_dropped(name, size, flags, shapes):
    found = outputs(recording(name)[0], photo("a.png", np.resize(PIXELS, (size, size, 3))), *flags)
    assert {key: np.shape(value) for key, value in found.items()} == shapes


def test_missing_weights_stop_the_job_though_another_signature_needs_none():
    shutil.copytree(MODELS / "vocabulary_main_op/model", "model")
    Path("model/variables/variables.index").unlink()
    assert "values are missing" in run("model", photo("a.png"), exits=2)


def test_a_checkpoint_is_named_apart_from_its_graph():
    pixels = PIXELS[:12, :12]
    shutil.copy(MODELS / "train_sgd/model.ckpt-5.meta", "alone.meta")
    assert "values are missing" in run(
        "alone.meta", photo("a.png", pixels), "--output=logits", exits=2
    )
    found = outputs("alone.meta", "a.png", "--output=logits", "--checkpoint", MODELS / "train_sgd")
    signature = pg.load(MODELS / "train_sgd", outputs="logits").signatures["serving_default"]
    equal(np.float32(found["logits"]), signature(pixels[None] * np.float32(1 / 255))["logits"][0])


def test_any_tensor_can_be_fed_or_fetched():
    def body(x):
        inner = pg.identity(x + 1, name="inner")
        return {"last": pg.reduce_max(inner), "other": pg.reduce_min(x, name="lowest")}

    flat = photo("a.png", np.full((2, 2, 3), 7, np.uint8))
    assert outputs(model(body), flat, "--output=last") == {"last": 8}
    assert outputs("model", flat, "--input=inner:0", "--output=last") == {"last": 7}
    assert outputs("model", flat, "--output=lowest:0", "--output=last") == {
        "lowest:0": 7,
        "last": 8,
    }
    assert "--set KEY=VALUE: images" in run("model", flat, "--input=inner", out="new", exits=2)


def test_an_unknown_op_may_stand_before_the_input():
    with pg.Graph().as_default() as graph:
        source = v1.placeholder(pg.uint8, name="pipeline")
        pg.reduce_max(source, name="brightest")
    frozen = graph.as_graph_def()
    frozen.node[0].op = "IteratorGetNext"
    Path("graph.pb").write_bytes(frozen.SerializeToString())
    assert outputs("graph.pb", photo("a.png")) == {"brightest:0": PIXELS.max()}


def test_an_input_with_a_default_needs_no_value():
    with pg.Graph().as_default() as graph:
        gain = v1.placeholder_with_default(2, [], name="gain")
        pg.multiply(pg.size(v1.placeholder(pg.uint8, name="x")), gain, name="y")
    Path("graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert outputs("graph.pb", photo("a.png")) == {"y:0": 2 * PIXELS.size}
    assert outputs("graph.pb", "a.png", "--set=gain=3") == {"y:0": 3 * PIXELS.size}


@pytest.mark.parametrize("shape", [None, (None, None, None, None)])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_an_open_shape_follows_from_what_reads_the_input(shape, channels):
    def body(x):
        weights = np.ones((1, 1, channels, 1), np.float32)
        y = pg.raw_ops.Conv2D(input=x, filter=weights, strides=[1] * 4, padding="SAME")
        return {"fed": pg.shape(x), "mean": pg.reduce_mean(y, [1, 2])}

    found = outputs(model(body, shape=shape, dtype=pg.float32), photo("a.png"))
    assert (found["fed"], np.shape(found["mean"])) == ([1, 30, 40, channels], (1,))


@pytest.mark.parametrize(
    ("dtype", "text", "expected"),
    [
        (pg.float32, "[1, 2.5]", [1, 2.5]),
        (pg.float32, "-Infinity", "-Infinity"),
        (pg.float32, "doubles.npy", [0.5, 2]),
        (pg.int32, "(1, 2)", [1, 2]),
        (pg.bool, "False", False),
        (pg.bool, "true", True),
        (pg.bool, "0", False),
        (pg.string, "a=b", "a=b"),
        (pg.string, "12", "12"),
        (pg.string, "['é', b'b']", ["é", "b"]),
    ],
)
def test_other_inputs_are_set(dtype, text, expected):
    np.save("doubles.npy", [0.5, 2.0])
    several_inputs(lambda x, k: {"k": k, "n": pg.size(x)}, x=[pg.uint8], k=[dtype])
    for name in ("k", "k_node:0"):
        assert outputs("model", photo("a.png"), "--set", f"{name}={text}")["k"] == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--set KEY=VALUE. It has: k (int32 [2]), x (uint8 <unknown>)."),
        (["--input=x"], "with --set KEY=VALUE: k (int32 [2])."),
        (["--input=y"], "--input takes: k, x."),
        (["--output=z"], "--output takes: y."),
        (["--set=j=1"], "--set takes: k, x."),
        (["--set=k"], "KEY=VALUE, got 'k'"),
        (["--set=k=open('ran', 'w')"], "not a Python literal"),
        (["--set=k=[1]"], "must have shape [2]"),
        (["--set=k=[0.5, 1]"], "int32"),
        (["--set=k={}"], "Input 'k'"),
        (["--set=k=nowhere.npy"], "nowhere.npy"),
        (["--set=k=damaged.npy"], "Cannot read damaged.npy"),
        (["--set=k=pickled.npy"], "holds a pickle"),
        (["--set=k=[1, 2]", "--set=k_node=[1, 2]"], "given twice"),
        (["--set=k=[1, 2]", "--input=k"], "given twice"),
        (["--set=k=[1, 2]", "--example-key=a"], "is for a string input"),
    ],
)
def test_a_wrong_choice_says_what_to_do(flags, cause):
    np.save("pickled.npy", np.array([1, 2], object))
    Path("damaged.npy").write_bytes(b"\x93NUMPY\x01\x00\x04\x00{((\n")
    several_inputs(lambda x, k: {"y": pg.size(x) + k}, x=[pg.uint8], k=[pg.int32, [2]])
    assert cause in run("model", photo("a.png"), *flags, exits=2)
    assert not Path("out").exists()
    assert not Path("ran").exists()


def test_likely_outputs_are_listed():
    printed = run(MODELS / "train_adam", photo("a.png"), exits=2)
    assert "--output. The likely ones are: logits:0 (float32 [None, 4]), loss:0" in printed


@pytest.mark.parametrize("shape", [(), (1,), (None,), (None, 1), None])
def test_a_string_input_gets_the_files_bytes(shape):
    Path("note").write_bytes(b"ends in zero\0")
    model(lambda x: {"same": x, "rank": pg.rank(x)}, shape=shape, dtype=pg.string)
    found = outputs("model", "note")
    assert (np.ravel(np.array(found["same"], object))[0], found["rank"]) == (
        "ends in zero\0",
        len(shape or ()),
    )


def test_an_encoded_image_is_decoded_by_the_model():
    path, recorded = recording("tf1_decode_image")
    Path("a.jpg").write_bytes(recorded["feeds"]["data:0"].item())
    run(path, "a.jpg", *each("--output", recorded["fetches"]))
    for key, expected in recorded["fetches"].items():
        assert_matches(result(key, expected), expected, recorded)


def test_an_encoded_output_is_its_own_file():
    def body(x):
        pair = pg.stack([pg.io.encode_png(x[0]), pg.io.encode_jpeg(x[0])])
        return {"one": pair[:1], "both": pair}

    found = outputs(model(body), photo("a.png"))
    files = [{"file": "both/a.png.0.png"}, {"file": "both/a.png.1.jpg"}]
    assert found == {"one": {"file": "one/a.png.png"}, "both": files}
    equal(stored(lines()[0], "one"), PIXELS)
    assert Image.open("out/both/a.png.1.jpg").format == "JPEG"


def test_bytes_are_wrapped_in_an_example():
    path, data = MODELS / "example_jpeg/model", Path(photo("a.png")).read_bytes()
    assert "pass --example-key" in run(path, "a.png", exits=1)
    record = Example()
    record.features.feature["image/encoded"].bytes_list.value.append(data)
    expected = pg.load(path).signatures["serving_default"]([record.SerializeToString()])["scores"]
    equal(np.float32(outputs(path, "a.png", "--example-key=image/encoded")["scores"]), expected[0])


@pytest.mark.parametrize("side", [4, 64])
def test_a_sparse_output_is_its_three_parts(side):
    grey = np.resize(PIXELS, (side, side))
    marks = ([[0, 0]], [1.0], [side, side])
    path = MODELS / "sparse_signature/model"
    found = outputs(path, photo("a.png", grey), "--set", f"marks={marks}")["bright"]
    signature = pg.load(path).signatures["serving_default"]
    expected = signature(image=grey * np.float32(1 / 255), marks=marks)["bright"]
    assert list(found) == ["indices", "values", "dense_shape"]
    assert isinstance(found["indices"], dict) == (side == 64)
    for part, value in found.items():
        value = np.load(Path("out", value["file"])) if isinstance(value, dict) else value
        equal(value, getattr(expected, part))


def with_composite_output(body):
    """`body` gives the tensors of a sparse value, or of a ragged one with one ragged axis."""
    meta = meta_graph({"only": image_signature(lambda x: dict(zip("abc", body(x), strict=False)))})
    infos = meta.signature_def["only"].outputs
    parts = [infos[key].name for key in sorted(infos)]
    infos.clear()
    if len(parts) == 3:
        sparse = infos["y"].coo_sparse
        sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name = (
            parts
        )
    else:
        ragged = pg.load(MODELS / "ragged_signature/model").signatures["serving_default"]
        infos["y"].CopyFrom(ragged._definition.outputs["colours"])
        for component, name in zip(infos["y"].composite_tensor.components, parts, strict=True):
            component.name = name
    return save(Path("model"), meta)


def test_a_sparse_batch_loses_its_batch_axis():
    def bright(x):
        where = pg.where(x > 0)
        return where, pg.gather_nd(x, where), pg.shape(x, pg.int64)

    pixels = np.zeros((2, 4, 3), np.uint8)
    pixels[1, 2, 0] = 9
    found = outputs(with_composite_output(bright), photo("a.png", pixels))
    assert found == {"y": {"indices": [[1, 2, 0]], "values": [9], "dense_shape": [2, 4, 3]}}


def test_a_ragged_output_is_nested_lists_or_its_parts():
    def rows(x):
        flat = pg.reshape(pg.cast(x, pg.float32), [-1, 3])
        return flat, pg.stack([0, 1, pg.shape(flat, pg.int64)[0]])

    first, *rest = PIXELS[0, :3].tolist()
    found = outputs(with_composite_output(rows), photo("a.png", PIXELS[:1, :3]))
    assert found == {"y": [[first], rest]}
    file = "y/a.png.flat_values.npy"
    found = outputs("model", photo("a.png"))
    assert found == {"y": {"flat_values": {"file": file}, "nested_row_splits": [[0, 1, 1200]]}}
    equal(np.load(Path("out", file)), PIXELS.reshape(-1, 3))


def test_a_ragged_batch_loses_its_batch_axis():
    regions = "regions=[[[0, 0, 1, 1], [0, 0, 0.5, 0.5]]]"
    found = outputs(MODELS / "ragged_signature/model", photo("a.png"), "--set", regions)
    assert np.shape(found["colours"]) == (2, 3)


def test_a_model_reads_other_files_only_if_allowed():
    Path("secret").write_text("text")
    model(lambda _: {"y": pg.io.read_file("secret")})
    assert "--allow-file-io" in run("model", photo("a.png"), exits=1)
    assert outputs("model", "a.png", "--allow-file-io") == {"y": "text"}


def test_a_warning_is_one_line():
    meta = meta_graph({"only": image_signature(lambda x: {"y": pg.rank(x)})})
    meta.collection_def["stale"].node_list.value.append("gone")
    printed = run(save(Path("model"), meta), photo("a.png")).splitlines()
    assert len(printed) == 2
    assert printed[0].startswith("pixgraph: warning: Left out of the collections")
