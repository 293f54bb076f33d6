"""Which files a job takes, in what order, and under what names."""

import gc
import glob
import io
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import PIXELS, equal, lines, model, photo, run, stored
from jobs import COMMAND, contents
from PIL import Image

import pixgraph as pg
from pixgraph._src.batch.manifest import Manifest
from pixgraph._src.batch.naming import distinct

TREE = ["a.png", "b.PNG", "x/a.png", "x/y/c.png", "x-1/d.png", "z [1]/e.png", "x/.no.png"]


def inputs():
    return [line["input"] for line in lines()]


def files():
    return [line["outputs"]["same"]["file"] for line in lines()]


@pytest.mark.parametrize(
    "pattern", ["p/*.png", "p/*/*.png", "p/**/*.png", "p/x*/?.png", "*/**/[ac].png", "p/**/y/*"]
)
def test_a_pattern_is_pythons_but_for_the_case_of_an_extension(pattern):
    for name in TREE:
        photo(f"p/{name}")
    run(model(), pattern)
    expected = glob.glob(pattern.replace("png", "[pP][nN][gG]"), recursive=True)  # noqa: PTH207
    assert inputs() == sorted(expected, key=Path)


def test_a_pattern_keeps_folders_and_leaves_clutter_and_results():
    for name in TREE:
        photo(f"p/{name}")
    Path("p/z [1]/Thumbs.db").write_text("clutter")
    assert "1 ran, 0 failed, 1 other" in run(model(), "p/z [1]/*")
    assert files() == ["same/e.png.png"]
    run("model", "p", "--preview", out="p/earlier")
    assert "6 ran" in run("model", "p/**", "--overwrite")
    assert "same/x/y/c.png.png" in files()
    assert "p/*.jpg matches no file" in run("model", "p/*.jpg", out="other", exits=2)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_list_as_people_save_it(ending, encoding):
    names = [photo("z/é 1.png"), photo("b.png"), "gone.png"]
    Path("list.txt").write_bytes(ending.join(names).encode(encoding))
    run(model(), photo("first.png"), "--files-from", "list.txt", exits=1)
    assert inputs() == ["first.png", *names]


def test_a_list_may_come_from_a_pipe():
    listed = os.fsencode(photo("a.png") + "\n" + photo("caf\udce9.png"))
    subprocess.run([*COMMAND, model(), "--files-from=-", "--out=out"], input=listed, check=True)
    assert inputs() == ["a.png", "caf\udce9.png"]


@pytest.mark.parametrize(
    ("text", "cause"), [("a.png".encode("utf-16"), "not UTF-8"), (b"\n", "lists no inputs")]
)
def test_a_list_that_cannot_be_used(text, cause):
    Path("list.txt").write_bytes(text)
    assert cause in run(model(), "--files-from", "list.txt", exits=2)
    assert "no inputs" in run("model", exits=2)


def test_a_folder_is_not_hidden_by_an_output_that_has_no_files():
    run(model(lambda x: {"sizes": pg.size(x)}), photo("data/a.png"), out="data")
    photo("data/sizes/b.png")
    assert "2 ran" in run("model", "data")


def test_no_name_leads_outside_the_folder(tmp_path, monkeypatch):
    paths = [f"../../{photo('a.png')}", str(tmp_path / photo("b.png")), "../../*.png", "../.."]
    exported = model().absolute()
    Path("deep/er").mkdir(parents=True)
    before = contents(tmp_path)
    monkeypatch.chdir("deep/er")
    run(exported, *paths)
    assert len(set(files())) == 6
    assert all(x.startswith("deep/er/out/") for x in contents(tmp_path).keys() - before.keys())


def test_the_longest_names_get_files_too():
    paths = [photo(f"{folder}/{'é' * 125}{end}.png") for folder in "ab" for end in "12"]
    run(model(), *paths)
    assert len(set(files())) == 4
    equal(stored(lines()[-1]), PIXELS)


def test_names_on_disk_are_those_in_memory():
    draw = random.Random(0).choice
    names = [
        draw(["a", "A", "é", "e\u0301"]) + draw(["", "", "~2", "~3", "~2~2"]) for _ in range(99)
    ]
    manifest = Manifest()
    manifest.fill(map(Path, names))
    assert [item.name for item, _ in manifest] == distinct(names)
    manifest.close()


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("JPEG", "L", {}),
        ("PNG", "P", {}),
        ("PNG", "RGBA", {}),
        ("WEBP", "RGB", {"lossless": True}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("BMP", "RGB", {}),
        ("GIF", "P", {}),
    ],
)
def test_each_format_under_any_extension(kind, mode, options):
    Image.fromarray(PIXELS).convert(mode).save(file := io.BytesIO(), kind, **options)
    Path("photos").mkdir()
    for name in ("a.JPG", "b.png", "c.dat"):
        Path("photos", name).write_bytes(file.getvalue())
    assert "3 ran" in run(model(), "photos")
    is_jpeg = kind == "JPEG"
    expected = pg.io.decode_jpeg(file.getvalue(), 3) if is_jpeg else Image.open(file).convert("RGB")
    for line in lines():
        equal(stored(line), np.asarray(expected))


def test_memory_does_not_grow_with_the_number_of_files():
    exported, data = (
        model(lambda x: {"size": pg.size(x)}),
        Path(photo("a.png", PIXELS[:2])).read_bytes(),
    )

    def held_midway(count):
        Path(folder := f"photos{count}").mkdir()
        for number in range(count):
            Path(folder, f"{number}.png").write_bytes(data)
        held = []

        def measure(_, so_far):
            if so_far.ran == count // 2:
                gc.collect()
                sys._clear_type_cache()
                held.append(sys.getallocatedblocks())

        pg.run(exported, folder, f"out{count}", workers=1, progress=measure)
        return held[0]

    _, few, many = held_midway(40), held_midway(50), held_midway(2050)
    assert many - few < 500  # One object for each file that is done would be 1,000.
