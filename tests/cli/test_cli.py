"""The commands, as a user calls them."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builders import image_signature, meta_graph, save
from commands import AUGMENT, PIXELS, equal, lines, model, photo, run, stored
from PIL import ExifTags, Image
from recordings import DATA, assert_matches, load
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app
from pixgraph._src.demo import scene
from pixgraph._src.demo.sheet import run_demo


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_with_unknown_op():
    meta = meta_graph({"only": image_signature(lambda x: {"y": pg.identity(x)})})
    meta.graph_def.node[-1].op = "Mystery"
    return save(Path("model"), meta)


def test_augment_gives_tensorflows_pixels():
    recorded = load(AUGMENT.parent / "case.json", AUGMENT.parent / "io.npz")["runs"][0]
    photo("photos/trip/a.png", recorded["feeds"]["images:0"][0])
    run(AUGMENT, "photos")
    (line,) = lines()
    file = {"file": "augmented/trip/a.png.png"}
    assert line == {"input": "photos/trip/a.png", "outputs": {"augmented": file}}
    assert_matches(stored(line, "augmented"), recorded["fetches"]["convert_image_1:0"][0], recorded)


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ((None, None, 3), pg.uint8, PIXELS),
        ((3, None, None), pg.float32, PIXELS.transpose(2, 0, 1) * np.float32(1 / 255)),
        ((1, 30, 40, 3), pg.int32, PIXELS.astype(np.int32)),
        (None, pg.float32, PIXELS * np.float32(1 / 255)),
        ((None, 3, None, None), pg.uint16, PIXELS.transpose(2, 0, 1) * np.uint16(257)),
        ((None, None, None, 4), pg.uint8, np.dstack([PIXELS, np.full((30, 40), 255, np.uint8)])),
    ],
)
def test_an_image_is_fed_as_the_signature_asks(shape, dtype, expected):
    run(model(shape=shape, dtype=dtype), photo("a.png"))
    equal(stored(lines()[0]), expected, strict=True)


@pytest.mark.parametrize(
    "shape", [(None, None), (None, 30, 40), (1, None, None), (None, None, None, 1)]
)
def test_grey_inputs(shape):
    run(model(shape=shape), photo("a.png", PIXELS[..., [0, 0, 0]]))
    equal(stored(lines()[0]), PIXELS[..., 0], strict=True)


@pytest.mark.parametrize("batch", [(), (None,), (1,)])
def test_an_image_is_flattened_for_a_row_of_its_size(batch):
    run(model(shape=(*batch, 3600)), photo("a.png"))
    equal(stored(lines()[0]), PIXELS.ravel(), strict=True)
    run(model(shape=(*batch, 1200)), photo("a.png", PIXELS[..., 0]), "--overwrite")
    equal(stored(lines()[0]), PIXELS[..., 0].ravel(), strict=True)
    assert "--resize 28x28" in run(model(shape=(*batch, 784)), "a.png", "--overwrite", exits=1)


def test_an_image_as_wide_as_the_row_is_not_flattened():
    grey = PIXELS.reshape(30, 120)
    run(model(shape=(None, 120)), photo("a.png", grey))
    equal(stored(lines()[0]), grey, strict=True)


# Halving a side by bilinear interpolation takes the mean of two pixels.
HALVED = PIXELS.reshape(30, 20, 2, 3).mean(2)


@pytest.mark.parametrize(
    ("dtype", "flags", "expected"),
    [
        (pg.float32, ["--scale=1"], PIXELS),
        (pg.float64, ["--mean=127.5", "--scale=1/127.5"], PIXELS / 127.5 - 1),
        (pg.float32, ["--mean=1,2,3"], (PIXELS - [1, 2, 3]) / 255),
        (pg.float32, ["--resize=30x20"], HALVED / 255),
        (pg.uint8, ["--resize=30x20"], HALVED.round()),
    ],
)
def test_an_image_is_prepared_as_asked(dtype, flags, expected):
    run(model(dtype=dtype), photo("a.png"), *flags)
    np.testing.assert_allclose(stored(lines()[0]), expected, rtol=1e-6, atol=1e-12)


def test_sixteen_bits_are_scaled_as_eight():
    deep = PIXELS[..., 0] * np.uint16(257)
    run(model(shape=(None, None), dtype=pg.float32), photo("a.png", deep), "--scale=1")
    equal(stored(lines()[0]), PIXELS[..., 0])


@pytest.mark.parametrize(
    ("spec", "flag", "cause"),
    [
        ({}, "--scale=1", "for a float input"),
        ({"dtype": pg.string, "shape": ()}, "--resize=8x8", "for an input of pixels"),
        ({"shape": (1, 5, 6, 3)}, "--resize=6x5", "Pass --resize 5x6"),
        ({"dtype": pg.float32}, "--mean=1,2", "one for each channel"),
        ({}, "--resize=224", "as in 224x224"),
        ({}, "--scale=1/0", "a number or a fraction"),
    ],
)
def test_a_preparation_that_cannot_apply(spec, flag, cause):
    assert cause in run(model(**spec), photo("a.png"), flag, exits=2)


def test_exif_turns_a_photo_unless_told_not_to():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    run(model(), photo("a.png", exif=exif))
    equal(stored(lines()[0]), np.rot90(PIXELS, -1))
    run("model", "a.png", "--no-exif", "--overwrite")
    equal(stored(lines()[0]), PIXELS)


def test_small_outputs_stand_in_the_line():
    def outputs(x):
        flat = pg.reshape(x, [1, -1])
        return {
            "fits": flat[:, :1024],
            "too_long": flat[:, :1025],
            "scalar": pg.size(x),
            "odd": pg.constant([np.nan, -np.inf, 0.5], pg.bfloat16),
            "text": pg.constant(["é", b"\xff"]),
            "one_hit": pg.where(pg.equal(pg.range(pg.size(x)), 7)),
        }

    run(model(outputs), photo("a.png"))
    assert lines()[0]["outputs"] == {
        "fits": PIXELS.ravel()[:1024].tolist(),
        "too_long": {"file": "too_long/a.png.npy"},
        "scalar": 3600,
        "odd": ["NaN", "-Infinity", 0.5],
        "text": ["é", {"b64": "/w=="}],
        "one_hit": [[7]],  # Its first axis counts hits, and is no batch axis.
    }


def test_folders_are_read_in_order_and_clutter_is_left():
    for name in ("b.PNG", "a/z é.png", "no extension", ".hidden.png", ".git/c.png"):
        photo(f"photos/{name}")
    Path("photos/notes.txt").write_text("hello")
    Path("photos/a/loop").symlink_to("..")
    os.mkfifo("photos/pipe.jpg")
    assert "3 ran, 0 failed, 2 other" in run(model(), "photos", out="photos/out")
    run("model", "photos", "--overwrite", out="photos/out")
    found = [line["input"] for line in lines("photos/out")]
    assert found == ["photos/a/z é.png", "photos/b.PNG", "photos/no extension"]


def test_results_among_the_photos_hide_none_and_replace_none():
    photo("photos/2024/a.png")
    assert "1 ran" in run(model(lambda x: {"é": x}), "photos", out="photos/2024")
    assert "1 ran" in run("model", "photos", out="photos/again")
    photo("mine/é/a.png.png")
    assert "among the inputs" in run("model", "mine", "--overwrite", out="mine", exits=2)


def test_a_batch_that_the_model_makes_is_dropped_too():
    run(model(lambda x: {"same": x[None]}, shape=(None, None, 3)), photo("a.png"))
    assert lines()[0]["outputs"] == {"same": {"file": "same/a.png.png"}}


def test_no_two_inputs_share_a_file():
    paths = ["one/a.png", "two/a.png", "two/A.png", "two/a.png~2", "two/a.jpg"]
    for number, path in enumerate(paths):
        photo(path, PIXELS // 2 + number)
    run(model(), "one", "two", "one/a.png")
    assert len({line["outputs"]["same"]["file"].lower() for line in lines()}) == 6
    for line in lines():
        equal(stored(line), np.asarray(Image.open(line["input"])))


def test_output_keys_stay_inside_the_folder():
    keys = ["../up", "/abs", "..", "a/b", "a_b", "results.jsonl", ""]
    run(model(lambda x: {key: x // 2 + n for n, key in enumerate(keys)}), photo("a.png"))
    for number, key in enumerate(keys):
        equal(stored(lines()[0], key), PIXELS // 2 + number)
    assert sorted(path.name for path in Path().iterdir()) == ["a.png", "model", "out"]
    assert len(list(Path("out").glob("*/a.png.png"))) == len(keys)


def test_bad_files_are_named_and_the_rest_go_on():
    Path("cut.png").write_bytes(Path(photo("good.png")).read_bytes()[:999])
    Path("text.jpg").write_text("hello")
    photo("small.png", PIXELS[:5])
    inputs = ["cut.png", "text.jpg", "missing.png", "small.png", "good.png"]
    output = run(model(shape=(1, 30, 40, 3)), *inputs, exits=1)
    assert [line["input"] for line in lines()] == inputs
    causes = ["truncated", "not an image", "No such file", "height 5 and width 40"]
    for line, cause in zip(lines(), causes, strict=False):
        assert line.keys() == {"input", "error"}
        assert cause in line["error"]
        assert f"{line['input']}: {line['error']}" in output
    equal(stored(lines()[-1]), PIXELS)


def test_earlier_results_are_kept():
    run(model(), photo("a.png"))
    photo("a.png", PIXELS // 2)
    assert "--overwrite" in run("model", "a.png", exits=2)
    Path("out/results.jsonl").unlink()
    assert "--overwrite" in run("model", "a.png", exits=2)
    assert "among the inputs" in run("model", "out/same", "--overwrite", exits=2)
    equal(np.asarray(Image.open("out/same/a.png.png")), PIXELS)


def test_choices_are_listed():
    signatures = {key: image_signature(lambda x, key=key: {key: pg.rank(x)}) for key in ("a", "b")}
    save(Path("model"), meta_graph(signatures), meta_graph(signatures, ["serve", "gpu"]))
    assert "serve; gpu,serve" in run("model", photo("a.png"), exits=2)
    assert "--signature: a, b" in run("model", "a.png", "--tags", "serve", exits=2)
    assert "no signature 'c'" in run("model", "a.png", "--tags=serve", "--signature=c", exits=2)
    run("model", "a.png", "--tags", "gpu, serve", "--signature", "b")
    assert lines()[0]["outputs"] == {"b": 4}


@pytest.mark.parametrize(
    ("make_model", "inputs", "cause"),
    [
        (lambda: "nowhere", "a.png", "nowhere does not exist"),
        (lambda: "a.png", "a.png", "not a SavedModel"),
        (lambda: DATA / "models/match/model", "a.png", "must have one input"),
        (model_with_unknown_op, "a.png", "ops that pixgraph does not have"),
        (lambda: model(shape=(8, 9, 9, 3)), "a.png", "not that of one image"),
        (lambda: model(dtype=pg.bool), "a.png", "cannot hold pixels"),
        (lambda: model(lambda x: {"y": pg.compat.v1.placeholder("half")}), "a.png", "placeholders"),
        (model, "nowhere", "nowhere does not exist"),
        (model, "model", "no images in model"),
    ],
)
def test_a_job_that_cannot_start_writes_nothing(make_model, inputs, cause):
    photo("a.png")
    assert cause in run(make_model(), inputs, exits=2)
    assert not Path("out").exists()


def test_a_terminal_gets_a_progress_bar():
    command = [sys.executable, "-m", "pixgraph", "run", model(), photo("a.png"), "--overwrite"]
    command += ["--out", "out"]
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"1/1" in os.read(screen, 1 << 16)
    assert b"1/1" not in subprocess.run(command, capture_output=True, check=True).stderr


def test_the_demo_finds_each_part_where_it_was_drawn():
    found = run_demo()
    assert len(found["places"]) == sum(part.lying_at is not None for part in scene.PARTS)
    for centre, place in zip(found["centres"], found["places"], strict=True):
        np.testing.assert_allclose(centre, scene.PARTS[place].lying_at, atol=1.5)
    assert "Missing: cap" in CliRunner().invoke(app, ["demo"]).output
    assert Image.open("pixgraph-demo.png").width > 4 * scene.WIDTH
