"""Photos and models to give `pixgraph run`, the call itself, and what it leaves."""

import json
from pathlib import Path

import numpy as np
from builders import image_signature, meta_graph, save
from PIL import Image
from recordings import DATA
from typer.testing import CliRunner

from pixgraph._src.cli.main import app

AUGMENT = DATA / "models/augment/model"
PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
equal = np.testing.assert_array_equal


def photo(path, pixels=PIXELS, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "PNG", **options)
    return path


def model(body=lambda x: {"same": x}, **input_spec):
    return save(Path("model"), meta_graph({"only": image_signature(body, **input_spec)}))


def run(*arguments, out="out", exits=0):
    result = CliRunner().invoke(
        app, ["run", *map(str, arguments), "--out", out], catch_exceptions=False
    )
    assert result.exit_code == exits, result.output
    return result.output


def lines(out="out"):
    return [json.loads(line) for line in Path(out, "results.jsonl").read_text().splitlines()]


def stored(line, key="same"):
    path = Path("out", line["outputs"][key]["file"])
    return np.load(path) if path.suffix == ".npy" else np.asarray(Image.open(path))
