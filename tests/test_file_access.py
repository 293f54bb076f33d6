"""A model reads in its own folder, and touches other files only if the caller says so."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from builders import const, function, node, stored, v1
from recordings import DATA
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.batch.journal import names_of_results
from pixgraph._src.cli.main import app
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor_proto import make_proto
from pixgraph._src.proto.meta_graph_pb2 import (
    CollectionDef,
    MetaGraphDef,
    SavedModel,
    SignatureDef,
    TensorInfo,
)
from pixgraph._src.proto.object_graph_pb2 import SavedConcreteFunction

Denied = pg.errors.PermissionDeniedError
SECRET = b"a secret of the user's"
CHECKPOINTS = DATA / "checkpoints"


@pytest.fixture
def load(tmp_path):
    """Return a signature that reads or writes a path, which is a constant unless it is fed."""
    (tmp_path / "model").mkdir()
    (tmp_path / "model/inside.txt").write_text("inside")
    (tmp_path / "outside.txt").write_text("outside")
    (tmp_path / "model/link.txt").symlink_to(tmp_path / "outside.txt")

    def load(action, name, **options):
        path, text = (np.array(x, object) for x in (bytes(tmp_path / name), b"new"))
        nodes = [const("path", path), const("text", text), node("read", "ReadFile", "path")]
        graph_def = stored([*nodes, node("write", "WriteFile", "path", "text")])
        (tmp_path / "model/graph.pb").write_bytes(graph_def.SerializeToString())
        return pg.load(tmp_path / "model", outputs=action, **options).signatures["serving_default"]

    return load


def test_reading_its_own_files(load):
    assert load("read", "model/inside.txt")()["read"].numpy() == b"inside"


@pytest.mark.parametrize("name", ["outside.txt", "model/../outside.txt", "model/link.txt"])
def test_reading_others(load, name):
    for route in (lambda signature: signature, lambda signature: pg.function(lambda: signature())):
        with pytest.raises(Denied, match=r"tried to read.*allow_file_io"):
            route(load("read", name))()
    assert load("read", name, allow_file_io=True)()["read"].numpy() == b"outside"


def test_writing_needs_leave_even_in_its_own_folder(load, tmp_path):
    with pytest.raises(Denied, match="tried to write"):
        load("write", "model/inside.txt")()
    assert (tmp_path / "model/inside.txt").read_text() == "inside"


def test_a_path_that_is_fed_is_the_callers(load, tmp_path):
    path = str(tmp_path / "outside.txt")
    load("write", "unused", inputs="path")(path)
    assert load("read", "unused", inputs="path")(path)["read"].numpy() == b"new"


def text(name, value):
    return const(name, np.array(os.fsencode(value), object))


def texts(name, *values):
    return const(name, np.array(list(map(os.fsencode, values)), object))


def saved(nodes, *functions, outputs=(), inputs=(), defaults=None, **fields):
    """Write the SavedModel "model". Its signature's keys are the names of nodes."""
    ends = {"inputs": inputs, "outputs": outputs}
    signature = {side: {x: TensorInfo(name=f"{x}:0") for x in ends[side]} for side in ends}
    meta = MetaGraphDef(graph_def=stored(nodes, *functions), **fields)
    meta.signature_def["serving_default"].CopyFrom(SignatureDef(**signature, defaults=defaults))
    meta.meta_info_def.tags.append("serve")
    Path("model/saved_model.pb").write_bytes(SavedModel(meta_graphs=[meta]).SerializeToString())
    return meta


def serve(folder="model", **options):
    return pg.load(folder, **options).signatures["serving_default"]


def command(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def files():
    return {x: x.read_bytes() for x in Path().rglob("*") if x.is_file() and not x.is_symlink()}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working folder with a model's folder, and beside it a file and a checkpoint."""
    monkeypatch.chdir(tmp_path)
    Path("model/assets").mkdir(parents=True)
    Path("secret").write_bytes(SECRET)
    shutil.copytree(CHECKPOINTS / "bundle", "weights")
    return tmp_path


PREFIX = "weights/model.ckpt-7"
_STEP = [texts("names", "step"), texts("slices", "")]
_TABLE = node("table", "HashTableV2", key_dtype=pg.string, value_dtype=pg.int64)
_COLUMNS = {"key_index": -2, "value_index": -1}
RESTORE = [*_STEP, node("act", "RestoreV2", "path", "names", "slices", dtypes=[pg.int64])]
# Each op that touches files, as the node "act", and a path on which it would succeed.
ACTS = {
    "ReadFile": ("secret", [node("act", "ReadFile", "path")]),
    "WriteFile": ("secret", [node("act", "WriteFile", "path", "path")]),
    "InitializeTableFromTextFileV2": (
        "secret",
        [_TABLE, node("act", "InitializeTableFromTextFileV2", "table", "path", **_COLUMNS)],
    ),
    "InitializeTableFromTextFile": (
        "secret",
        [
            node("table", "HashTable", key_dtype=pg.string, value_dtype=pg.int64),
            node("act", "InitializeTableFromTextFile", "table", "path", **_COLUMNS),
        ],
    ),
    "RestoreV2": (PREFIX, RESTORE),
    "Restore": (PREFIX, [text("key", "step"), node("act", "Restore", "path", "key", dt=pg.int64)]),
    "RestoreSlice": (
        PREFIX,
        [
            text("key", "step"),
            text("all", ""),
            node("act", "RestoreSlice", "path", "key", "all", dt=pg.int64),
        ],
    ),
    "SaveV2": (
        PREFIX,
        [*_STEP, node("act", "SaveV2", "path", "names", "slices", "path", dtypes=[pg.string])],
    ),
    "MergeV2Checkpoints": (
        "model/merged",
        [texts("parts", PREFIX), node("act", "MergeV2Checkpoints", "parts", "path")],
    ),
}


def test_every_op_that_touches_files_is_tried_here():
    assert {name for name, op in OPS.items() if op.touches_files} == ACTS.keys()


def acting(op):
    path, nodes = ACTS[op]
    return [text("path", path), *nodes, const("done", np.float32([1, 2]), "^act")]


def imported(meta, **options):
    with pg.Graph().as_default(), v1.Session(**options) as session:
        v1.train.import_meta_graph(meta)
        session.run("done:0")


def loaded_into_a_session(_, **options):
    with pg.Graph().as_default(), v1.Session(**options) as session:
        v1.saved_model.loader.load(session, ["serve"], "model")
        session.run("done:0")


def wrapped(meta):
    v1.wrap_function(lambda: v1.import_graph_def(meta.graph_def, return_elements=["done:0"]), [])()


def taped(_):
    with pg.GradientTape():
        serve()()


def in_a_condition(_):
    signature = serve()
    pg.function(lambda x: pg.cond(x, lambda: signature()["done"], lambda: pg.zeros([2])))(
        np.array(True)
    )


def saved_again(_):
    pg.save("again", pg.load("model"))
    serve("again")()


@pytest.mark.parametrize("op", ACTS)
def test_each_op_needs_leave(op, home):
    meta, before = saved(acting(op), outputs=["done"]), files()
    for route in (lambda _: serve()(), imported):
        with pytest.raises(Denied, match=f"{op} node 'act'.*allow_file_io"):
            route(meta)
    assert command("show", "model").exit_code == 0
    command("convert", "model", "converted.pb", "--to=frozen")
    assert {k: x for k, x in files().items() if k.stem != "converted"} == before
    assert serve(allow_file_io=True)()["done"].numpy().tolist() == [1, 2]


@pytest.mark.parametrize("op", ["ReadFile", "WriteFile"])
@pytest.mark.parametrize(
    "route",
    [
        loaded_into_a_session,
        wrapped,
        taped,
        in_a_condition,
        saved_again,
        lambda _: pg.contrib.predictor.from_saved_model("model")({}),
        lambda _: pickle.loads(pickle.dumps(serve()))(),
        lambda _: pg.load("model").prune([], "done:0")(),
    ],
)
def test_each_way_to_run_a_model_needs_leave(op, route, home):
    meta = saved(acting(op), outputs=["done"])
    with pytest.raises(Denied):
        route(meta)
    assert Path("secret").read_bytes() == SECRET


def test_inside_a_function(home):
    reads = [text("path", "secret"), node("act", "ReadFile", "path:output:0")]
    body = function("body", {}, reads, [("act:contents:0", pg.string)])
    call = node("y", "PartitionedCall", Tin=[], Tout=[pg.string], f=v1.NameAttrList(name="body"))
    saved([call], body, outputs=["y"])
    with pytest.raises(Denied):
        serve()()


def test_as_it_loads(home):
    main_op = {"saved_model_main_op": CollectionDef(node_list={"value": ["act"]})}
    saved(acting("WriteFile"), outputs=["done"], collection_def=main_op)
    with pytest.raises(Denied):
        pg.load("model")


def test_printing_to_a_file(home):
    saved([text("x", "x"), node("act", "PrintV2", "x", output_stream="file://secret")])
    with pytest.raises(pg.errors.InvalidArgumentError, match="output_stream must be"):
        serve(outputs="act")()


@pytest.mark.parametrize("op", ["ReadFile", "WriteFile"])
def test_the_prefix_that_loading_feeds_names_only_a_checkpoint(op, home):
    Path("model/variables").mkdir()
    shutil.copyfile(f"{PREFIX}.index", "model/variables/variables.index")
    Path("model/variables/variables").symlink_to(home / "secret")
    saver = {"filename_tensor_name": "path:0", "restore_op_name": "act"}
    saved(acting(op), saver_def=saver)
    with pytest.raises(Denied):
        pg.load("model")
    assert Path("secret").read_bytes() == SECRET


@pytest.mark.parametrize(
    ("path", "links"),
    [
        ("model/m", {"m.index": f"{PREFIX}.index"}),
        ("model/own", {"own.data-00000-of-00001": f"{PREFIX}.data-00000-of-00001"}),
        ("model/v1*", {"v1.ckpt": CHECKPOINTS / "v1/model.ckpt-7"}),
        ("model", {"../model.index": f"{PREFIX}.index"}),
    ],
)
def test_a_prefix_in_the_folder_may_stand_for_files_outside(path, links, home):
    shutil.copyfile(f"{PREFIX}.index", "model/own.index")
    for name, target in links.items():
        Path("model", name).symlink_to(home / target)
    saved([text("path", path), *RESTORE], outputs=["act"])
    with pytest.raises(Denied):
        serve()()


def test_a_default_of_a_signature_is_not_the_callers(home):
    defaults = {"path": make_proto(np.array(b"secret", object))}
    saved(acting("ReadFile"), inputs=["path"], outputs=["act"], defaults=defaults)
    with pytest.raises(Denied):
        serve()()
    assert serve()(path="secret")["act"].numpy() == SECRET


@pytest.mark.parametrize("source", ["constant", "asset", "default"])
def test_what_a_saved_function_brings_along_is_not_the_callers(source, home):
    reads = [node("act", "ReadFile", "path")]
    body = function("body", {"path": pg.string}, reads, [("act:contents:0", pg.string)])
    spec = {"tensor_spec_value": {"dtype": pg.string.as_datatype_enum}}
    trace, callee, held = {"output_signature": spec}, {"concrete_functions": ["body"]}, {}

    def sequence(*values):
        return {"tuple_value": {"values": values}}

    if source == "default":
        trace["canonicalized_input_signature"] = sequence(sequence(spec), {"dict_value": {}})
        unset = ["varargs", "varkw", "kwonlyargs", "kwonlydefaults"]
        fields = {key: {"none_value": {}} for key in unset}
        fields["args"] = sequence({"string_value": "path"})
        fields["defaults"] = sequence({"string_value": "secret"})
        values = [{"key": key, "value": value} for key, value in fields.items()]
        callee["function_spec"] = {"fullargspec": {"named_tuple_value": {"values": values}}}
    else:
        trace["bound_inputs"] = [2]
        held = {source: {"operation": "path:0"} if source == "constant" else {}}
    root = {"user_object": {}, "children": [{"node_id": 1, "local_name": "read"}]}
    traces = {"body": SavedConcreteFunction(**trace)}
    objects = {"nodes": [root, {"function": callee}, held], "concrete_functions": traces}
    assets = [{"filename": "../../secret"}]
    saved([text("path", "secret")], body, object_graph_def=objects, asset_file_def=assets)
    with pytest.raises(Denied):
        pg.load("model").read()
    assert pg.load("model", allow_file_io=True).read().numpy() == SECRET
    if source == "default":
        assert pg.load("model").read("secret").numpy() == SECRET


def test_a_photo_that_spells_a_path_is_not_the_callers(home):
    path = node("path", "Placeholder", dtype=pg.string, shape=pg.TensorShape([]))
    saved([path, *acting("WriteFile")[1:]], inputs=["path"], outputs=["done"])
    Path("photo.jpg").write_text("secret")
    assert "tried to write" in command("run", "model", "photo.jpg", "--out", "out").output
    assert Path("secret").read_bytes() == SECRET


def with_asset(name):
    asset = {"tensor_info": {"name": "path:0"}, "filename": name}
    nodes = [text("path", "gone"), node("y", "ReadFile", "path")]
    saved(nodes, outputs=["y"], asset_file_def=[asset])


@pytest.mark.parametrize("name", ["../../secret", "{home}/secret", "link", "folder", "up/secret"])
def test_an_asset_that_leads_out_goes_nowhere(name, home):
    Path("model/assets/folder").mkdir()
    Path("model/assets/up").symlink_to(home)
    Path("model/assets", "folder/link" if name == "folder" else "link").symlink_to(home / "secret")
    with_asset(name.format(home=home))
    if name != "folder":
        with pytest.raises(Denied):
            serve()()
    model = pg.load("model")
    assert SECRET not in pickle.dumps(model)
    for saving in (model, model.signatures["serving_default"]):
        with pytest.raises(Denied):
            pg.save("again", saving)
    for cut in ([], ["--output", "y"]):
        assert (
            "allow-file-io" in command("convert", "model", "again", "--to=saved_model", *cut).output
        )
    assert not Path("again").exists()


def test_a_collection_of_assets_from_a_file(home):
    paths = {v1.GraphKeys.ASSET_FILEPATHS: CollectionDef(node_list={"value": ["path:0"]})}
    meta = saved([text("path", "secret")], collection_def=paths)
    with pg.Graph().as_default() as graph, v1.Session() as session:
        v1.train.import_meta_graph(meta)
        ends = {"path": graph.get_tensor_by_name("path:0")}
        with pytest.warns(UserWarning, match="'secret' is outside its model's folder"):
            v1.saved_model.simple_save(session, "again", ends, ends)
    assert not any(SECRET in x.read_bytes() for x in Path("again").rglob("*") if x.is_file())


@pytest.mark.parametrize("store", [".git/annex/objects", ".dvc/cache"])
def test_an_asset_in_the_folders_own_store(store, home):
    Path("model", store).mkdir(parents=True)
    Path("model", store, "digest").write_bytes(b"stored")
    Path("model/assets/words").symlink_to(f"../{store}/digest")
    with_asset("words")
    assert serve()()["y"].numpy() == b"stored"


def test_an_asset_that_is_handed_to_the_caller(home):
    shutil.copytree(DATA / "models/tf2_object_graph/model", "objects")
    objects = pg.load("objects")._objects
    Path("objects/assets/labels.txt").unlink()
    Path("objects/assets/labels.txt").symlink_to(home / "secret")
    (at,) = [at for at, x in enumerate(objects._stored.nodes) if x.HasField("asset")]
    with pytest.raises(Denied):
        _ = objects[at].asset_path


@pytest.mark.parametrize("name", ["pipe", "nul\0", "loop"])
def test_an_asset_that_is_no_file(name, home):
    os.mkfifo("model/assets/pipe")
    Path("model/assets/loop").symlink_to("loop")
    with_asset(name)
    with pytest.raises(Denied):
        serve()()
    with pytest.raises((Denied, pg.errors.NotFoundError, pg.errors.InvalidArgumentError)):
        pickle.loads(pickle.dumps(serve()))()


def test_a_link_behind_a_path_too_long_to_look_at(home):
    """Short links lead down folders whose whole path the system will not take, and one back out."""
    depth, name = 24, "d" * 200
    here = os.open("model", os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=here)
        os.symlink(name, "s", dir_fd=here)
        above, here = here, os.open(name, os.O_RDONLY, dir_fd=here)
        os.close(above)
    os.symlink(home / "secret", "out", dir_fd=here)
    os.close(here)
    path = Path("model", *"s" * depth, "out")
    assert path.read_bytes() == SECRET
    saved([text("path", path), node("y", "ReadFile", "path")], outputs=["y"])
    with pytest.raises(Denied):
        serve()()


def test_nothing_hidden_is_read_but_assets(load, tmp_path):
    (tmp_path / "model/.ssh").mkdir()
    (tmp_path / "model/.ssh/key").write_bytes(SECRET)
    with pytest.raises(Denied):
        load("read", "model/.ssh/key")()
    (tmp_path / "model/assets").mkdir()
    (tmp_path / "model/assets/.words").write_text("cat")
    assert load("read", "model/assets/.words")()["read"].numpy() == b"cat"


@pytest.mark.parametrize("layout", ["hub", "runfiles"])
def test_a_model_that_is_made_of_links(layout, home):
    source, images = DATA / "models/vocabulary_main_op/model", np.ones((1, 12, 12, 3), np.float32)
    for at, file in enumerate(x for x in source.rglob("*") if x.is_file()):
        name = file.relative_to(source)
        real = home / ".cache" / (f"blobs/{at:x}" if layout == "hub" else name)
        for folder in (real.parent, (link := Path("model", name)).parent):
            folder.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shutil.copyfile(file, real))
    assert command("convert", "model", "again", "--to=saved_model").exit_code == 0
    expected = serve(source)(images)["classes"].numpy()
    for signature in (serve(), serve("again"), pickle.loads(pickle.dumps(serve()))):
        np.testing.assert_array_equal(signature(images)["classes"], expected)


def test_weights_may_be_links_but_only_weights_are_copied(home):
    shutil.copytree(DATA / "models/vocabulary_main_op/model", "model", dirs_exist_ok=True)
    (shard,) = Path("model/variables").glob("*.data-*")
    Path("elsewhere").write_bytes(shard.read_bytes() + SECRET)
    shard.unlink()
    shard.symlink_to(home / "elsewhere")
    assert command("convert", "model", "again", "--to=saved_model").exit_code == 0
    assert not any(SECRET in x for path, x in files().items() if path.parts[0] == "again")
    weights = [pg.load(x).variables[0].numpy() for x in ("model", "again")]
    np.testing.assert_array_equal(*weights)


@pytest.mark.parametrize("recorded", ["../theirs", "{home}/theirs", "link"])
def test_a_checkpoint_file_that_leads_out(recorded, home):
    theirs = shutil.copytree(DATA / "models/collections", "theirs")
    shutil.copyfile(f"{theirs}/model.ckpt.meta", "model/graph.meta")
    Path("model/link").symlink_to(home / theirs)
    line = f'model_checkpoint_path: "{recorded.format(home=home)}/model.ckpt"'
    Path("model/checkpoint").write_text(line)
    for path in ("model", "model/graph.meta"):
        with pytest.raises(Denied, match="outside its folder"):
            pg.load(path)
        assert pg.load(path, allow_file_io=True).variables
    assert pg.load("model/graph.meta", checkpoint=theirs).variables
    assert command("show", "model").exit_code == 0
    assert pg.train.list_variables("model") == pg.train.list_variables(theirs)


def test_pipes_among_a_models_files(home):
    shard = Path(f"{PREFIX}.data-00000-of-00001")
    shard.unlink()
    for pipe in (shard, "weights/checkpoint", "model/keras.h5", "model/.pixgraph-job.json"):
        os.mkfifo(pipe)
    with pytest.raises(pg.errors.DataLossError, match="00001 is damaged: it is a pipe"):
        pg.train.load_variable("weights", "step")
    with pytest.warns(UserWarning, match="it is a pipe"):
        assert pg.train.latest_checkpoint("weights") is None
    with pytest.raises(FileNotFoundError, match="is not a SavedModel"):
        pg.load("model")
    assert names_of_results(Path("model")) == set()
