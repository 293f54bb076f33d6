"""`pixgraph bench`, and --backend."""

import json
from pathlib import Path

import pytest
from builders import meta_graph, save
from commands import AUGMENT, model, photo, run
from recordings import DATA
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.batch import timing
from pixgraph._src.cli.main import app
from pixgraph._src.runtime import environment


@pytest.fixture(autouse=True)
def _briefly_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timing, "_MOST_CALLS", 3)


def bench(*arguments, exits=0):
    result = CliRunner().invoke(app, ["bench", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result.output


def report(*arguments):
    return json.loads(bench(*arguments, "--json"))


def test_the_stored_augmentation_is_one_fused_pass():
    lines = bench(AUGMENT, photo("a.png"), "--threads", 1).splitlines()
    assert lines[0].split(maxsplit=1) == ["Input", "images: uint8 [1, 30, 40, 3]"]
    assert lines[2].endswith("the median of 3, on 1 thread")
    assert [line.split()[0] for line in lines[4:]] == ["backend", "fused"]


def test_json_names_every_node_and_reason():
    found = report(AUGMENT, photo("a.png"), "--backend", "reference")
    (partition,) = found["partitions"]
    assert partition["backend"] == "op by op"
    assert found["left_out"] == dict.fromkeys(partition["nodes"], "the backend is reference")
    assert min(found["seconds"], found["first_seconds"], partition["seconds"]) > 0


@pytest.mark.parametrize(
    ("stated", "flags", "fed"),
    [
        ((None, None, None, 3), [], [1, 1080, 1920, 3]),
        ((None, None, None, 3), ["--resize", "20x30"], [1, 20, 30, 3]),
        ((None, 32, 48, 1), [], [1, 32, 48, 1]),
        ((1, 3, 32, 48), [], [1, 3, 32, 48]),
        ((None, 784), [], [1, 784]),
    ],
)
def test_with_no_image_one_is_made_to_fit(stated, flags, fed):
    assert report(model(shape=stated, dtype=pg.float32), *flags)["shape"] == fed


def test_a_model_that_decodes_gets_a_jpeg():
    found = report(DATA / "models/tf2_map_decode/model")
    assert found["dtype"] == "string"
    assert "DecodeImage" in found["partitions"][0]["ops"]


def test_control_codes_in_a_key_are_spelt_out():
    def build():
        images = pg.compat.v1.placeholder(pg.uint8, [1, 8, 8, 3])
        return {"\x07bell": images}, {"same": images}

    assert "\\x07bell" in bench(save(Path("model"), meta_graph({"only": build})))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent does not exist"),
        ([AUGMENT, "absent.png"], "absent.png"),
        ([AUGMENT, "--backend", "gpu"], "must be one of auto, reference, xla"),
    ],
)
def test_a_wrong_call_is_named(arguments, message):
    assert message in bench(*arguments, exits=2)


def test_the_other_commands_take_a_backend(monkeypatch):
    used, compile_plan = [], environment.compile_plan
    monkeypatch.setattr(
        environment,
        "compile_plan",
        lambda plan, name: used.append(name) or compile_plan(plan, name),
    )
    run(model(), photo("a.png"), "--backend", "reference")
    flags = [
        "--dir",
        "model",
        "--tag_set",
        "serve",
        "--signature_def",
        "only",
        "--backend",
        "reference",
    ]
    inputs = ["--input_exprs", "images=[[[[1, 2, 3]]]]"]
    assert CliRunner().invoke(app, ["saved_model_cli", "run", *flags, *inputs]).exit_code == 0
    assert used == ["reference"] * 2


def test_no_picture_is_made_up_past_the_limit(tmp_path):
    pg.save(tmp_path / "m", pg.function(lambda x: x + 1, [pg.TensorSpec([1, 2**33, 4, 3])]))
    result = CliRunner().invoke(app, ["bench", str(tmp_path / "m")], catch_exceptions=False)
    assert result.exit_code == 2
    assert "the model takes 8,589,934,592 x 4 pixels" in result.output
