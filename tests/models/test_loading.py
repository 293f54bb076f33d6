"""`pg.load`, on files as people keep them."""

import shutil

import numpy as np
import pytest
from builders import const, node, stored
from google.protobuf import text_format
from recordings import DATA, assert_matches, model_case

import pixgraph as pg
from pixgraph._src.models.signatures import INIT_OP_KEY
from pixgraph._src.proto.meta_graph_pb2 import SavedModel

MODELS = DATA / "models"


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(MODELS / name, tmp_path / "café [1]")


def check(path, name, **options):
    run = model_case(name)["runs"][0]
    model = pg.load(path, inputs=list(run["feeds"]), outputs=list(run["fetches"]), **options)
    results = model.signatures["serving_default"](**run["feeds"])
    for tensor, want in run["fetches"].items():
        assert_matches(results[tensor], want, run)


@pytest.mark.parametrize(
    "file",
    [
        "",
        "checkpoint",
        *(f"model.ckpt-5{x}" for x in ("", ".meta", ".index", ".data-00000-of-00001")),
    ],
)
def test_a_moved_checkpoint_by_any_of_its_names(copy, file):
    folder = copy("train_adam")
    (folder / "checkpoint").write_text('model_checkpoint_path: "/gone/model.ckpt-5"\n')
    check(folder / file, "train_adam")


@pytest.mark.parametrize("file", ["fingerprint.pb", "variables", "variables/variables.index"])
def test_a_saved_model_by_any_of_its_names(file):
    check(MODELS / "tf2_object_graph/model" / file, "tf2_object_graph")


def test_a_graph_that_was_written_once(copy):
    folder = copy("train_adam")
    (folder / "model.ckpt-5.meta").rename(folder / "model.ckpt-0.meta")
    check(folder, "train_adam")
    check(folder / "model.ckpt-0.meta", "train_adam")


def test_a_bare_graph_with_a_checkpoint_from_elsewhere(tmp_path):
    meta = pg.compat.v1.MetaGraphDef.FromString(
        (MODELS / "train_adam/model.ckpt-5.meta").read_bytes()
    )
    (tmp_path / "graph.pb").write_bytes(meta.graph_def.SerializeToString())
    check(tmp_path / "graph.pb", "train_adam", checkpoint=MODELS / "train_adam")
    with pytest.raises(pg.errors.NotFoundError, match="values are missing"):
        pg.load(tmp_path / "graph.pb")


def test_without_its_weights_a_model_runs_what_needs_none(copy):
    folder = copy("vocabulary_main_op") / "model"
    shutil.rmtree(folder / "variables")
    with pytest.warns(UserWarning, match="values are missing"):
        signatures = pg.load(folder).signatures
    assert signatures["ids"](["rocket"])["ids"] == [1]
    with pytest.raises(pg.errors.FailedPreconditionError, match="uninitialized"):
        signatures["features"](np.zeros((1, 8, 8, 3)))


def test_local_variables_need_no_checkpoint(tmp_path):
    meta = pg.compat.v1.MetaGraphDef.FromString(
        (MODELS / "collections/model.ckpt.meta").read_bytes()
    )
    own = [x for x in meta.graph_def.node if x.name.startswith("seen")]
    local = {"local_variables": meta.collection_def["local_variables"]}
    alone = pg.compat.v1.MetaGraphDef(graph_def=stored(own), collection_def=local)
    (tmp_path / "alone.meta").write_bytes(alone.SerializeToString())
    assert pg.load(tmp_path, outputs="seen").signatures["serving_default"]()["seen"] == 0


def test_weights_with_no_graph(copy):
    folder = copy("train_adam")
    (folder / "model.ckpt-5.meta").unlink()
    with pytest.raises(FileNotFoundError, match=r"no \.meta file.*load_checkpoint"):
        pg.load(folder)


PIPELINE = stored(
    [
        node("batch", "QueueDequeueManyV2"),
        node("scale", "Placeholder", dtype=pg.float32),
        node("net/out", "Mul", "batch:1", "scale", T=pg.float32),
    ]
)


@pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt", "graph", "saved_model.pb"])
@pytest.mark.parametrize(
    "data", [PIPELINE.SerializeToString(), text_format.MessageToBytes(PIPELINE)]
)
def test_the_content_decides_and_a_feed_cuts_off_unknown_ops(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    model = pg.load(
        tmp_path / name, inputs={"x": "batch:1", "k": "scale"}, outputs={"y": "net/out"}
    )
    assert model.signatures["serving_default"](x=[1, 2], k=3)["y"].numpy().tolist() == [3, 6]


def test_names_that_do_not_fit(tmp_path):
    (tmp_path / "graph.pb").write_bytes(PIPELINE.SerializeToString())
    with pytest.raises(ValueError, match="Did you mean 'net/out'"):
        pg.load(tmp_path, outputs="import/net/out:0")
    with pytest.raises(pg.errors.NotFoundError, match=r"QueueDequeueManyV2 \(node 'batch'\)"):
        pg.load(tmp_path, outputs="net/out").signatures["serving_default"](scale=1)
    (tmp_path / "other.pb").write_bytes(stored([const("one", 1)]).SerializeToString())
    with pytest.raises(FileNotFoundError, match=r"several graphs.*graph\.pb, other\.pb"):
        pg.load(tmp_path)


def test_a_pointer_in_place_of_the_weights(copy):
    folder = copy("tf2_object_graph") / "model"
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    for file in (
        "variables/variables.data-00000-of-00001",
        "variables/variables.index",
        "saved_model.pb",
    ):
        (folder / file).write_text(pointer)
        with pytest.raises(pg.errors.DataLossError, match=f"{file}.*Git LFS"):
            pg.load(folder)


@pytest.mark.parametrize("key", ["saved_model_main_op", "legacy_init_op", INIT_OP_KEY, None])
def test_each_kind_of_init_op(copy, key):
    file = copy("vocabulary_main_op") / "model/saved_model.pb"
    saved = SavedModel.FromString(file.read_bytes())
    (meta,) = saved.meta_graphs
    (name,) = meta.collection_def["saved_model_main_op"].node_list.value
    del meta.collection_def["saved_model_main_op"]
    if key == INIT_OP_KEY:
        meta.signature_def[key].outputs[key].name = name
    elif key:  # With none, the tables' own initializers are run.
        meta.collection_def[key].node_list.value.append(name)
    file.write_bytes(saved.SerializeToString())
    check(file, "vocabulary_main_op")


def test_sparse_values():
    for run in model_case("sparse_signature")["runs"]:
        image, *marks = run["feeds"].values()
        signature = pg.load(MODELS / "sparse_signature/model").signatures["serving_default"]
        bright = signature(image=image, marks=pg.SparseTensor(*marks))["bright"]
        parts = bright.indices, bright.values, bright.dense_shape
        for got, want in zip(parts, run["fetches"].values(), strict=True):
            assert_matches(got, want, run)


def test_ragged_values():
    for run in model_case("ragged_signature")["runs"]:
        images, *regions = run["feeds"].values()
        signature = pg.load(MODELS / "ragged_signature/model").signatures["serving_default"]
        colours = signature(images=images, regions=pg.RaggedTensor.from_row_splits(*regions))[
            "colours"
        ]
        for got, want in zip(
            (colours.values, colours.row_splits), run["fetches"].values(), strict=True
        ):
            assert_matches(got, want, run)


def test_a_tape_follows_a_model_and_its_variables():
    model, images = pg.load(MODELS / "tf2_train_step/model"), pg.ones([1, 12, 12, 3])
    with pg.GradientTape(persistent=True) as tape:
        tape.watch(images)
        logits = model.serving_default(images)["logits"]
    step = model.serving_default(images + 1e-3)["logits"] - logits
    slope = pg.reduce_sum(tape.gradient(logits, images))
    np.testing.assert_allclose(slope, pg.reduce_sum(step) / 1e-3, 0.02)
    along, bias = tape.gradient(logits, model.bias), model.bias.numpy()
    model.bias.assign(bias + 1e-3)
    step = model.serving_default(images)["logits"] - logits
    np.testing.assert_allclose(pg.reduce_sum(along), pg.reduce_sum(step) / 1e-3, 0.02)


def test_objects_and_signatures_share_their_variables():
    model = pg.load(MODELS / "tf2_object_graph/model")
    images = np.ones((1, 8, 8, 3), np.float32)
    before = model.signatures["serving_default"](images)["logits"]
    model.bias.assign_add([1, 2, 3, 4, 5])
    np.testing.assert_allclose(
        model.serving_default(images)["logits"] - before, [[1, 2, 3, 4, 5]], 1e-5
    )
    model.signatures["set_bias"](np.zeros(5, np.float32))
    assert not model.bias.numpy().any()
    with pytest.raises(TypeError, match="no __call__"):
        model(images)
