"""The example, and the script that draws the gallery."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent


def run(script, *arguments):
    return subprocess.check_output([sys.executable, ROOT / script, *arguments], text=True)


def test_alignment_recovers_a_known_warp():
    before, after = re.findall(r"(?:up to|within) (\d+\.\d+)", run("examples/align.py"))
    assert float(before) > 30 > 0.1 > float(after)


def test_alignment_of_two_files(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (9, 12, 3), np.uint8)
    whole = Image.fromarray(noise).resize((240, 180), Image.Resampling.BICUBIC)
    fixed, moving, out = (tmp_path / f"{name}.png" for name in ("fixed", "moving", "out"))
    whole.crop((14, 4, 234, 170)).save(fixed)
    whole.save(moving)
    run("examples/align.py", fixed, moving, "--out", out)
    assert np.abs(np.float32(Image.open(out)) - Image.open(fixed)).mean() < 1


def test_the_gallery_has_the_pictures_that_its_page_shows(tmp_path):
    run("tools/draw_gallery.py", tmp_path)
    shown = re.findall(r"\(gallery/(\w+\.png)\)", (ROOT / "docs/gallery.md").read_text("utf-8"))
    assert sorted(shown) == sorted(path.name for path in tmp_path.iterdir())
    for name in shown:
        assert Image.open(tmp_path / name).size == Image.open(ROOT / "docs/gallery" / name).size
