"""Checkpoints and MetaGraphs, as `Saver` and `export_meta_graph` write them."""

import shutil

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recordings import DATA, assert_runs_match, load_into, model_case

import pixgraph as pg

tf = pg.compat.v1


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def count(session):
    variable = tf.Variable(7, name="count")
    session.run(variable.initializer)
    return variable


def test_training_goes_on_from_a_folder_that_has_moved(session, tmp_path):
    programs.classifier(tf)
    session.run(tf.global_variables_initializer())
    programs.losses(session, 2)
    prefix = tf.train.Saver().save(session, tmp_path / "first" / "net", tf.train.get_global_step())
    assert prefix == str(tmp_path / "first" / "net-2")
    (tmp_path / "first").rename(moved := tmp_path / "second é")
    assert names_in(moved) == [
        "checkpoint",
        "net-2.data-00000-of-00001",
        "net-2.index",
        "net-2.meta",
    ]
    with tf.Graph().as_default(), tf.Session() as later:
        tf.train.import_meta_graph(moved / "net-2.meta").restore(later, moved)
        assert programs.losses(later, 3) == programs.losses(session, 3)


def test_a_checkpoint_is_one_however_its_folder_is_spelt(session, count, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "run")
    saver = tf.train.Saver(max_to_keep=1)
    for folder in ("run", "link", "run/../run"):
        assert tf.train.load_variable(saver.save(session, tmp_path / folder / "m"), "count") == 7


def test_reshape(session, tmp_path):
    pg.raw_ops.save_v2(str(tmp_path / "m"), ["w"], [""], [[[1, 2], [3, 4]]]).run()
    flat = tf.Variable([0] * 4, name="w")
    tf.train.Saver(reshape=True).restore(session, tmp_path / "m")
    assert flat.eval().tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "choice", [{"variable_names_whitelist": ["a"]}, {"variable_names_blacklist": ["b"]}]
)
def test_freezing_some_variables(session, choice):
    tf.add(tf.Variable(1, name="a"), tf.Variable(2, name="b"), "y")
    session.run(tf.global_variables_initializer())
    frozen = tf.graph_util.convert_variables_to_constants(
        session, session.graph_def, ["y"], **choice
    )
    assert [x.op for x in frozen.node if x.name in ("a", "b")] == ["Const", "VarHandleOp"]


def test_only_its_own_latest_checkpoints_are_removed(session, count, tmp_path):
    tf.train.Saver().save(session, tmp_path / "m", 0)
    saver = tf.train.Saver(max_to_keep=2)
    for step in (1, 10, 100, 10, 2):
        saver.save(session, tmp_path / "m", step, write_meta_graph=step != 2)
    assert {name.partition(".")[0] for name in names_in(tmp_path)} == {
        "checkpoint",
        "m-0",
        "m-10",
        "m-2",
    }
    assert (tmp_path / "checkpoint").read_text().splitlines() == [
        'model_checkpoint_path: "m-2"',
        'all_model_checkpoint_paths: "m-10"',
        'all_model_checkpoint_paths: "m-2"',
    ]
    resumed = tf.train.Saver(max_to_keep=2, pad_step_number=True)
    resumed.recover_last_checkpoints(saver.last_checkpoints)
    resumed.save(session, tmp_path / "m", 3)
    assert [x.stem for x in sorted(tmp_path.glob("*.index"))] == ["m-0", "m-00000003", "m-2"]


@pytest.mark.parametrize(
    "options", [{"max_to_keep": None}, {"max_to_keep": 1, "keep_checkpoint_every_n_hours": 0}]
)
def test_all_may_be_kept(session, count, tmp_path, options):
    saver = tf.train.Saver(**options)
    for step in range(7):
        saver.save(session, tmp_path / "m", step)
    assert len(list(tmp_path.glob("*.index"))) == 7


@pytest.mark.parametrize("name", ["m", "./m.ckpt", "a [b]*/m", "folder/", "état"])
def test_prefixes_as_people_write_them(session, count, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    saver = tf.train.Saver()
    for value in (1, 2):
        count.load(value)
        assert saver.save(session, name) == name
    count.load(0)
    saver.restore(session, tf.train.latest_checkpoint(name.rpartition("/")[0] or "."))
    assert count.eval() == 2
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 4


def test_variables_that_hold_their_own_values(tmp_path):
    weights, title = pg.Variable([1.0, 2.0], name="weights"), pg.Variable("a title")
    saver = tf.train.Saver({"w": weights, "t": title})
    saver.save(None, tmp_path / "m", pg.Variable(4))
    weights.assign([0, 0])
    saver.restore(None, tmp_path / "m-4")
    assert_array_equal(weights, [1, 2])
    assert pg.train.load_variable(tmp_path, "t") == b"a title"


def test_a_save_that_is_refused_leaves_nothing(session, tmp_path):
    tf.Variable(1, name="never_set")
    with pytest.raises(tf.errors.FailedPreconditionError, match="'never_set' is uninitialized"):
        tf.train.Saver().save(session, tmp_path / "m")
    with pytest.raises(tf.errors.InvalidArgumentError, match="two tensors are named 'a'"):
        pg.raw_ops.save_v2(str(tmp_path / "m"), ["a", "a"], ["", ""], [1, 2]).run()
    with pytest.raises(tf.errors.UnimplementedError, match="is remote"):
        tf.train.Saver().save(session, "gs://bucket/m")
    assert not names_in(tmp_path)


def test_merging_joins_the_slices_of_a_tensor(tmp_path):
    whole, parts = np.arange(12.0).reshape(4, 3), [str(tmp_path / "parts" / x) for x in "ab"]
    pg.raw_ops.save_v2(parts[0], ["w", "n"], ["4 3 0,1:-", ""], [whole[:1], 5])
    pg.raw_ops.save_v2(parts[1], ["w"], ["4 3 1,3:-"], [whole[1:]])
    pg.raw_ops.merge_v2_checkpoints(parts, str(tmp_path / "m"))
    assert names_in(tmp_path) == ["m.data-00000-of-00002", "m.data-00001-of-00002", "m.index"]
    assert_array_equal(pg.train.load_variable(tmp_path, "w"), whole)
    assert pg.train.load_variable(tmp_path, "n") == 5


@pytest.mark.parametrize(
    "name", ["checkpoint_v1", "collections", "sharded_partitioned", "train_adam"]
)
def test_a_stored_saver_saves_again(session, tmp_path, name):
    case, folder = model_case(name), DATA / "models" / name
    saver = tf.train.import_meta_graph(folder / case["model"])
    saver.restore(session, folder / case["checkpoint"])
    session.graph.finalize()
    saver.save(session, tmp_path / "again")
    before, after = (pg.train.list_variables(x) for x in (folder / case["checkpoint"], tmp_path))
    assert before == after
    with tf.Graph().as_default(), tf.Session() as later:
        load_into(tf, later, tmp_path, case | {"model": "again.meta", "checkpoint": "again"})
        assert_runs_match(later, case["runs"])


def test_a_stored_saver_writes_only_where_it_is_told(session, count, tmp_path):
    meta_graph = tf.train.Saver().export_meta_graph()
    with tf.Graph().as_default() as graph:
        tf.constant(str(tmp_path / "elsewhere"), name="elsewhere")
    meta_graph.graph_def.node.extend(graph.as_graph_def().node)
    next(x for x in meta_graph.graph_def.node if x.op == "SaveV2").input[0] = "elsewhere"
    with tf.Graph().as_default(), tf.Session() as later:
        saver = tf.train.import_meta_graph(meta_graph)
        later.run(tf.global_variables_initializer())
        with pytest.raises(tf.errors.PermissionDeniedError, match="a path that you did not give"):
            saver.save(later, tmp_path / "m")
    assert not names_in(tmp_path)


@pytest.mark.parametrize("as_text", [False, True])
def test_each_kind_of_collection_comes_back(count, tmp_path, as_text):
    pg.register_proto_function(programs.NOTES, **programs.NOTE_FUNCTIONS)
    programs.add_collections(tf, tf.identity(count, "marked"))
    tf.add_to_collection("unknown", object())
    with pytest.warns(
        UserWarning, match="'unknown': to save a object, use register_proto_function"
    ):
        written = tf.train.export_meta_graph(tmp_path / "m.meta", as_text=as_text)
    assert len({x.WhichOneof("kind") for x in written.collection_def.values()}) == 5
    with tf.Graph().as_default():
        tf.train.import_meta_graph(tmp_path / "m.meta")
        programs.check_collections(tf, "marked:0")
        assert [x.name for x in tf.trainable_variables()] == ["count:0"]
    assert list(tf.train.export_meta_graph(collection_list=["whole"]).collection_def) == ["whole"]


@pytest.mark.parametrize("strips", [False, True])
def test_what_a_meta_graph_says_of_itself(session, strips):
    x = tf.placeholder(tf.float32, [2, 2])
    tf.cond(
        x[0, 0] > 0,
        lambda: tf.matmul(x, x),
        lambda: tf.cond(x[0, 1] > 0, lambda: tf.sin(x), lambda: x),
    )
    given = tf.MetaGraphDef.MetaInfoDef(tags=["train"], meta_graph_version="7")
    given.any_info.type_url, given.any_info.value = "example.org/Info", b"\x08\x01"
    written = tf.train.export_meta_graph(meta_info_def=given, strip_default_attrs=strips)
    info, functions = written.meta_info_def, written.graph_def.library.function
    assert (info.tags, info.meta_graph_version, info.any_info) == (["train"], "7", given.any_info)
    assert (info.tensorflow_version, info.tensorflow_git_version) == (
        "1.15.5",
        f"pixgraph {pg.__version__}",
    )
    assert (written.graph_def.versions.producer, info.stripped_default_attrs) == (134, strips)
    listed = "Const Greater Identity MatMul Placeholder Sin StatelessIf StridedSlice"
    assert [op_def.name for op_def in info.stripped_op_list.op] == listed.split()
    (product,) = (node for own in functions for node in own.node_def if node.op == "MatMul")
    assert ("transpose_a" in product.attr) != strips


def test_saving_names_the_ops_that_tensorflow_lacks(session, tmp_path):
    angle = tf.Variable(0.1)
    tf.gradients(tf.contrib.image.rotate(tf.ones([4, 4]), angle, "BILINEAR"), angle)
    session.run(angle.initializer)
    with pytest.warns(UserWarning, match="only pixgraph has: Pixgraph>WarpGradTransforms"):
        tf.train.Saver().save(session, tmp_path / "m")
    assert_allclose(pg.train.load_variable(tmp_path, "Variable"), 0.1)


def test_the_checkpoint_of_the_first_release_resumes(session, tmp_path):
    shutil.copytree(DATA / "written/0.1/checkpoint", tmp_path, dirs_exist_ok=True)
    latest = tf.train.latest_checkpoint(tmp_path)
    saver = tf.train.import_meta_graph(f"{latest}.meta")
    saver.restore(session, latest)
    wanted = np.load(DATA / "written/0.1/from_tensorflow.npz")["losses"]
    assert_allclose(programs.losses(session, len(wanted)), wanted, 1e-5)
    assert saver.save(session, tmp_path / "model", tf.train.get_global_step()).endswith("model-6")
