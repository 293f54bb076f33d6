"""Time fused pipelines beside their peers, in milliseconds. Exits with 1 if a floor is missed.

pixgraph must give TensorFlow's result. The OpenCV code is what one would write for speed: it stays
in 8 bits and uses lookup tables, so its result is only similar.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import chart
import cv2
import numpy as np
import skimage.data
import tensorflow as tf
from timing import Runs, median_seconds, report

import pixgraph as pg

STORED = Path(__file__).resolve().parent.parent / "tests/data/models/augment/model"
ROTATION = np.float32([[0.966, 0.259, -45, -0.259, 0.966, 60, 0, 0]])
LEVELS = np.arange(256)
HSV_TABLE = np.uint8(np.dstack([(LEVELS + 26) % 256, np.minimum(LEVELS * 1.3, 255), LEVELS]))


def recolour(lib: Any, images: Any) -> Any:
    x = lib.image.convert_image_dtype(images, lib.float32)
    x = lib.image.adjust_saturation(lib.image.adjust_hue(x, 0.1), 1.3)
    return lib.image.convert_image_dtype(lib.image.adjust_contrast(x, 1.2), lib.uint8, True)


def recolour_by_hand(image: np.ndarray) -> np.ndarray:
    hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL), HSV_TABLE)
    rgb = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)
    mean = np.array(cv2.mean(rgb)[:3])
    return cv2.LUT(rgb, np.uint8(np.clip((LEVELS[None, :, None] - mean) * 1.2 + mean, 0, 255)))


def augment(lib: Any, images: Any) -> Any:
    turned = lib.raw_ops.ImageProjectiveTransformV2(
        images=lib.image.convert_image_dtype(images, lib.float32),
        transforms=ROTATION,
        output_shape=list(images.shape[1:3]),
        interpolation="BILINEAR",
    )
    return recolour(lib, lib.raw_ops.ResizeBilinear(images=turned, size=[224, 224]))


def augment_by_hand(image: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    turned = cv2.warpAffine(image, ROTATION[0, :6].reshape(2, 3), image.shape[1::-1], flags=flags)
    return recolour_by_hand(cv2.resize(turned, (224, 224)))


def shrink(lib: Any, images: Any) -> Any:
    x = lib.image.resize(lib.image.convert_image_dtype(images, lib.float32), [224, 224])
    return (x - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


def shrink_by_hand(image: np.ndarray) -> np.ndarray:
    table = np.float32(
        (LEVELS[None, :, None] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    )
    return cv2.LUT(cv2.resize(image, (224, 224)), table)


def traced(body: Callable[[Any, Any], Any], by_hand: Callable[..., Any], images: Any) -> Runs:
    tensor = tf.constant(images)
    runs = {
        "tf": partial(tf.function(lambda x: body(tf, x), autograph=False), tensor),
        "opencv": lambda: list(map(by_hand, images)),
        "ours": partial(pg.function(lambda x: body(pg, x)), images),
    }
    if body is recolour:  # TensorFlow's XLA has no warp.
        compiled = tf.function(lambda x: body(tf, x), autograph=False, jit_compile=True)
        runs["xla"] = partial(compiled, tensor)
    return runs


def stored(images: np.ndarray) -> Runs:
    models, tensor = (tf.saved_model.load(str(STORED)), pg.load(STORED)), tf.constant(images)

    def run(model: Any, x: Any) -> Any:
        return model.signatures["serving_default"](images=x)["augmented"]

    return {"tf": partial(run, models[0], tensor), "ours": partial(run, models[1], images)}


def workloads() -> Iterator[tuple[str, Runs, float]]:
    photo = cv2.resize(skimage.data.astronaut(), (1920, 1080), interpolation=cv2.INTER_CUBIC)[None]
    square = cv2.resize(skimage.data.coffee(), (512, 512))
    batch = np.stack([np.roll(square, 9 * shift, 1) for shift in range(8)])
    yield "Augment, 1080p", traced(augment, augment_by_hand, photo), 2
    yield "Augment, 8 x 512 x 512", traced(augment, augment_by_hand, batch), 1.2
    yield "Recolour, 1080p", traced(recolour, recolour_by_hand, photo), 1.1
    yield "Normalise, 1080p", traced(shrink, shrink_by_hand, photo), 1.1
    yield "Stored model, 1080p", stored(photo), 8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    options = parser.parse_args()
    cv2.setNumThreads(options.threads)
    pg.set_num_threads(options.threads)
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    passed, rows = True, {}
    for name, runs, floor in workloads():
        got, want = (np.asarray(runs[who]()) for who in ("ours", "tf"))
        if np.abs(np.float32(got) - want).max() > (1 if want.dtype == np.uint8 else 1e-4):
            passed = False
            print(f"{name}: WRONG RESULT")
        rows[name] = median_seconds(runs, seconds=2)
        passed &= report(name, rows[name], 1e-3, floor)
    if options.chart:
        chart.draw(rows, f"Pipelines: milliseconds, threads = {options.threads}", options.chart)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
