"""The ways in which users name a checkpoint, and the states in which its folder arrives."""

import shutil
from pathlib import Path

import pytest
from recordings import DATA

import pixgraph as pg
from pixgraph._src.storage.checkpoints import find_checkpoint

train = pg.compat.v1.train
PREFIX = "model.ckpt-7"
ENDINGS = {"sharded": "", "v1": "", "v1_sharded": "-?????-of-00002"}


def record(folder, path, file="checkpoint"):
    escaped = str(path).replace("\\", "\\\\")
    lines = [
        f'{key}: "{escaped}"\n' for key in ("model_checkpoint_path", "all_model_checkpoint_paths")
    ]
    (folder / file).write_text("".join(lines), "utf-8-sig", newline="\r\n")


def touch(folder, *names):
    for name in names:
        (folder / name).touch()


@pytest.mark.parametrize(("kind", "ending"), ENDINGS.items())
def test_any_name_will_do(kind, ending, copy, tmp_path):
    folder = copy(kind).rename(tmp_path / "run [1]")
    touch(folder, f"{PREFIX}.meta")
    for path in [folder, folder / PREFIX, folder / f"{PREFIX}{ending}", *folder.iterdir()]:
        assert pg.train.load_variable(path, "step") == -(2**40)
    assert pg.train.latest_checkpoint(folder) == str(folder / f"{PREFIX}{ending}")
    assert train.checkpoint_exists(folder / f"{PREFIX}{ending}")
    assert not train.checkpoint_exists(folder / "model.ckpt")
    (folder / "checkpoint").unlink()
    assert find_checkpoint(folder) == folder / f"{PREFIX}{ending}"
    assert pg.train.latest_checkpoint(folder) is None


@pytest.mark.parametrize(
    "recorded", ["m-1", "./m-1", "runs/a/m-1", "/gone/m-1", r"C:\runs\a\m-1", "gs://bucket/m-1"]
)
def test_the_checkpoint_file_chooses(recorded, tmp_path):
    touch(tmp_path, "m-1.index", "m-2.index")
    record(tmp_path, recorded)
    assert find_checkpoint(tmp_path) == tmp_path / "m-1"
    state = pg.train.get_checkpoint_state(tmp_path)
    assert Path(state.model_checkpoint_path) == tmp_path / "m-1"
    assert state.all_model_checkpoint_paths == [state.model_checkpoint_path]


def test_a_copy_wins_over_the_original(copy, tmp_path):
    original = copy("bundle")
    record(original, original / PREFIX)
    duplicate = shutil.copytree(original, tmp_path / "duplicate")
    assert find_checkpoint(duplicate) == duplicate / PREFIX
    (duplicate / f"{PREFIX}.index").unlink()
    assert find_checkpoint(duplicate) == original / PREFIX


def test_a_subfolder_moves_with_its_parent(copy, tmp_path):
    record(tmp_path, f"/gone/bundle/{PREFIX}")
    expected = copy("bundle") / PREFIX
    assert find_checkpoint(tmp_path) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["m-9.index", "m-10.index", "m.index", "m-11.meta"], "m-10"),
        (["cp-0009.ckpt.index", "cp-0010.ckpt.index"], "cp-0010.ckpt"),
        (["weights.index", "notes.txt"], "weights"),
        (["net-3", "net-3.meta"], "net-3"),
    ],
)
@pytest.mark.filterwarnings("ignore:.* names 'deleted', which is not there")
def test_the_highest_step_is_the_fallback(names, expected, tmp_path):
    touch(tmp_path, *names)
    record(tmp_path, "deleted")
    assert find_checkpoint(tmp_path) == tmp_path / expected
    assert pg.train.latest_checkpoint(tmp_path) is None


def test_a_prefix_that_is_a_folder(copy):
    folder = copy("bundle")
    for file in list(folder.iterdir()):
        file.rename(folder / file.name.removeprefix(PREFIX))
    record(folder, "/gone/bundle/")
    for path in [folder, *folder.iterdir(), pg.train.latest_checkpoint(folder)]:
        assert pg.train.load_variable(path, "step") == -(2**40)


def test_a_saved_model(tmp_path):
    (tmp_path / "variables").mkdir()
    touch(tmp_path, "saved_model.pb", "variables/variables.index")
    assert find_checkpoint(tmp_path) == tmp_path / "variables/variables"


def test_a_garbled_checkpoint_file_matters_only_if_there_is_a_choice(tmp_path):
    touch(tmp_path, "m-1.index")
    (tmp_path / "checkpoint").write_text("m-1")
    assert find_checkpoint(tmp_path) == tmp_path / "m-1"
    with pytest.warns(UserWarning, match="checkpoint is damaged: at line 1"):
        assert pg.train.get_checkpoint_state(tmp_path) is None
    touch(tmp_path, "m-2.index")
    with pytest.raises(pg.errors.DataLossError, match="checkpoint is damaged"):
        find_checkpoint(tmp_path)


@pytest.mark.parametrize(
    ("names", "path", "cause"),
    [
        ([], "", "holds nothing"),
        (["a.pb", "b.txt"], "", r"holds a\.pb, b\.txt"),
        (["a.pb"], "a.pb", "is not a checkpoint"),
        ([], "gone/m", "gone does not exist"),
        (["m-5.index"], "m", "has these: m-5"),
        (["m.meta", "m.data-00000-of-00001"], "m.meta", r"m\.index is missing"),
        (["m.data-00000-of-00001"], "", r"m\.index is missing"),
        (["vgg_16.ckpt", "vgg_19.ckpt"], "", r"Name one of vgg_16\.ckpt, vgg_19\.ckpt"),
    ],
)
def test_the_error_says_what_is_there(names, path, cause, tmp_path):
    touch(tmp_path, *names)
    with pytest.raises(pg.errors.NotFoundError, match=cause) as caught:
        pg.train.load_checkpoint(tmp_path / path)
    assert isinstance(caught.value, ValueError)


def test_states_are_spelled_as_tensorflow_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert pg.train.latest_checkpoint(".") is pg.train.get_checkpoint_state("gone") is None
    touch(tmp_path, "m-1.index", "blank")
    record(tmp_path, "m-1", "best")
    assert pg.train.latest_checkpoint("./", latest_filename="best") == "./m-1"
    with pytest.raises(ValueError, match="names no checkpoint"):
        pg.train.get_checkpoint_state(".", "blank")


def test_a_saved_model_is_named_by_its_graph_too():
    folder = DATA / "models/vocabulary_main_op/model"
    assert ("conv1/bias", [6]) in pg.train.list_variables(folder / "saved_model.pb")
