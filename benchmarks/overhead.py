"""Time what does not depend on the size of an image, beside TensorFlow: calls, and starting up."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow as tf
from PIL import Image
from timing import median_seconds, report

import pixgraph as pg

MODEL = Path(__file__).resolve().parent.parent / "tests/data/models/augment/model"
REPEATS = 200

# Each takes the library and a float32 tensor of shape [1, 4, 4, 3].
CALLS: dict[str, Callable[[Any, Any], object]] = {
    "AddV2": lambda lib, x: lib.raw_ops.AddV2(x=x, y=x),
    "Identity": lambda lib, x: lib.raw_ops.Identity(input=x),
    "Sum": lambda lib, x: lib.raw_ops.Sum(input=x, axis=0),
    "Pack": lambda lib, x: lib.raw_ops.Pack(values=[x, x]),
    "RGBToHSV": lambda lib, x: lib.raw_ops.RGBToHSV(images=x),
    "AdjustHue": lambda lib, x: lib.raw_ops.AdjustHue(images=x, delta=0.1),
    "ResizeBilinear": lambda lib, x: lib.raw_ops.ResizeBilinear(images=x, size=[2, 2]),
    "ResizeArea": lambda lib, x: lib.raw_ops.ResizeArea(images=x, size=[2, 2]),
    "image.resize": lambda lib, x: lib.image.resize(x[0], [2, 2]),
    "warp": lambda lib, x: lib.raw_ops.ImageProjectiveTransformV2(
        images=x, transforms=[[1.0] + [0.0] * 7], output_shape=[4, 4], interpolation="BILINEAR"
    ),
    "x * 2": lambda lib, x: x * 2,
    "x[0, 1:]": lambda lib, x: x[0, 1:],
    "cast": lambda lib, x: lib.cast(x, lib.int32),
    "reshape": lambda lib, x: lib.reshape(x, [-1]),
    "reduce_sum": lambda lib, x: lib.reduce_sum(x),
}

FIRST_RESULT = f"""
import numpy, pixgraph
signature = pixgraph.load({str(MODEL)!r}).signatures["serving_default"]
signature(images=numpy.zeros((1, 480, 640, 3), numpy.uint8))
"""


def repeat(call: Callable[[Any, Any], object], lib: Any, x: Any) -> None:
    for _ in range(REPEATS):
        call(lib, x)


def python(*arguments: object) -> Callable[[], object]:
    return partial(
        subprocess.run, [sys.executable, *map(str, arguments)], capture_output=True, check=True
    )


def main() -> int:
    passed = True
    print("An eager call on a tiny tensor, in microseconds:")
    ones = np.ones((1, 4, 4, 3), np.float32)
    for name, call in CALLS.items():
        runs = {
            who: partial(repeat, call, lib, lib.constant(ones))
            for who, lib in [("tf", tf), ("ours", pg)]
        }
        passed &= report(name, median_seconds(runs), 1e-6 * REPEATS, 1)

    print("What a call pays once a class has taken its function over, in microseconds:")
    pg.dispatch_for_types(pg.raw_ops.AddV2, set)(lambda x, y: x | y)
    x = pg.constant(ones)
    forms = {"untouched": pg.raw_ops.add_v2, "taken over": pg.raw_ops.AddV2}
    runs = {who: partial(repeat, lambda f, x: f(x=x, y=x), f, x) for who, f in forms.items()}
    print({who: round(x * 1e6 / REPEATS, 2) for who, x in median_seconds(runs, 401).items()})

    print("From process start to a first result, beside `import tensorflow`, in seconds:")
    with tempfile.TemporaryDirectory() as folder:
        photo = Path(folder, "photo.jpg")
        Image.new("RGB", (640, 480)).save(photo)
        for name, ours in {
            "pg.load": python("-c", FIRST_RESULT),
            "pixgraph run": python(
                "-m", "pixgraph", "run", MODEL, photo, "--overwrite", "--out", folder
            ),
        }.items():
            runs = {"tf": python("-c", "import tensorflow"), "ours": ours}
            passed &= report(name, median_seconds(runs), 1, 5)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
