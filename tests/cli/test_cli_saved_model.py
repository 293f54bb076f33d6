"""`pixgraph saved_model_cli`, against what TensorFlow's own printed and wrote."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from builders import image_signature, meta_graph, save
from recordings import DATA
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app

FOLDER = DATA / "saved_model_cli"
CALLS = json.loads((FOLDER / "calls.json").read_text())["calls"]
SCALE = "run --dir DATA/saved_model_cli/model --tag_set serve --signature_def scale"
RUN_OWN = "run --dir model --tag_set serve --signature_def only"


@pytest.fixture(autouse=True)
def _among_the_inputs(tmp_path, monkeypatch):
    shutil.copytree(FOLDER / "inputs", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def call(command, exits=0):
    words = [word.replace("DATA", str(DATA)) for word in shlex.split(command)]
    result = CliRunner().invoke(app, ["saved_model_cli", *words], catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def in_order(printed):
    """The original prints Python sets, whose order changes from run to run."""
    return re.sub(r"(?<=ops: \{).*(?=\})", lambda m: ", ".join(sorted(m[0].split(", "))), printed)


def blocks(printed):
    """It numbers the traces of a function in the order in which it happened to load them."""
    functions = [re.split(r"    Option #\d+\n", x) for x in printed.split("\n  Function Name")]
    return [[head, *sorted(options)] for head, *options in functions]


def model(body, **input_spec):
    save(Path("model"), meta_graph({"only": image_signature(body, **input_spec)}))


@pytest.mark.parametrize("recorded", CALLS, ids=lambda recorded: recorded["command"])
def test_a_call_does_what_the_original_did(recorded):
    result = call(recorded["command"], exits=recorded["status"])
    if recorded["status"]:
        assert result.stderr
    else:
        assert blocks(result.stdout) == blocks(in_order(recorded["printed"]))
    files = {path.as_posix(): repr(np.load(path).tolist()) for path in Path().glob("*/**/*.npy")}
    assert files == recorded["files"]


def test_scan_looks_into_the_branches_of_a_condition():
    printed = call("scan --dir DATA/saved_model_cli/model").stdout
    assert printed.endswith("the following denylisted ops: {'PrintV2', 'ReadFile'}\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("""--input_exprs 'x=open("ran", "w");by=1'""", "not a Python literal"),
        ("""--input_examples 'x=[{"a": open("ran", "w")}]'""", "not a Python literal"),
        (f"--input_exprs x={'[' * 999}", "not a Python literal"),
        ("--input_exprs 'x={1: 2};by=1'", "Cannot feed"),
        ("--input_exprs 'x=[[1], [2, 3]];by=1'", "Cannot feed"),
        ("--input_examples x=1", "list of dicts"),
        ("""--input_examples 'x=[{"a": []}]'""", "one or more floats"),
        ("""--input_examples 'x=[{"a": [1, "b"]}]'""", "one or more floats"),
        ("--inputs x=pickled.npy", "--allow_pickle"),
        ("--inputs x=two.npz", "It holds: x, by"),
        ("--input_exprs other=1", "It has: by, x"),
        ("--input_exprs by=1 --tf_debug", "TensorFlow's own runtime"),
        ("--input_exprs by=1 --tag_set gpu", "serve (pass one as --tag_set)"),
    ],
)
def test_a_wrong_run_says_why(flags, cause):
    assert cause in call(f"{SCALE} {flags}", exits=1).stderr
    assert not Path("ran").exists()


def test_output_keys_stay_inside_the_folder():
    model(lambda x: {"../up": x, "a/b": x + 1, "a_b": x + 2, "\x1b[2J": x + 3}, shape=())
    assert "\x1b" not in call(f"{RUN_OWN} --input_exprs images=0 --outdir out").stdout
    saved = {path.stem: np.load(path) for path in Path("out").iterdir()}
    assert saved == {".._up": 0, "a_b~2": 1, "a_b": 2, "\x1b[2J": 3}
    assert "\x1b" not in call("show --dir model --all").stdout


def test_strings_keep_the_zeros_at_their_ends():
    model(lambda x: {"y": x}, shape=(), dtype=pg.string)
    call(rf"""{RUN_OWN} --input_exprs 'images=b"a\0"' --outdir out""")
    assert np.load("out/y.npy", allow_pickle=True).item() == b"a\0"


def test_a_model_reads_other_files_only_if_allowed():
    Path("secret").write_text("text")
    model(lambda _: {"y": pg.io.read_file("secret")}, shape=())
    assert "--allow-file-io" in call(f"{RUN_OWN} --input_exprs images=0", exits=1).stderr
    assert "b'text'" in call(f"{RUN_OWN} --input_exprs images=0 --allow-file-io").stdout
