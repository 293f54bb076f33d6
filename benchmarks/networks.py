"""Time Keras's networks, exported with random weights, in milliseconds on images of 224 x 224.

The floors are against TensorFlow, and OpenVINO is shown beside. Exits with 1 if one is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import chart
import numpy as np
import tensorflow as tf
from processes import number_and_seconds
from timing import Runs, median_seconds, report

import pixgraph as pg

FLOORS = {"MobileNetV2": 1.5, "EfficientNetB0": 1.5, "ResNet50": 1.25, "ConvNeXtTiny": 0}
IMAGES = np.random.default_rng(0).random((8, 224, 224, 3), np.float32)
FIRST_RESULT = """
    import numpy, {library} as tf
    model = tf.saved_model.load({folder!r})
    model.signatures["serving_default"](images=tf.constant(numpy.ones((1, 224, 224, 3), "f4")))
    print(peak())
"""


def export(name: str, folder: str) -> None:
    network = getattr(tf.keras.applications, name)(weights=None, classifier_activation=None)
    for layer in network.layers:
        if isinstance(layer, tf.keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(layer.beta + 1)  # Or depth would amplify rounding.
    network(IMAGES, training=True)  # Fits the batch norms, so that activations do not fade away.
    signature = [tf.TensorSpec([None, 224, 224, 3], name="images")]
    network.export(folder, verbose=False, input_signature=signature)


def rivals(folder: str, count: int, threads: int) -> Runs:
    sys.modules["openvino_telemetry"] = None  # Or importing OpenVINO reports to its makers.
    import openvino

    images, core = IMAGES[:count], openvino.Core()
    model = core.read_model(folder)
    model.reshape(list(images.shape))
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    compiled = core.compile_model(model, "CPU", settings)
    theirs, ours, tensor = tf.saved_model.load(folder), pg.load(folder), tf.constant(images)
    return {
        "tf": lambda: theirs.serve(tensor),  # It must keep the model alive.
        "ours": partial(ours.serve, images),
        "openvino": lambda: compiled(images)[0],
    }


def starts_fast(folder: str) -> bool:
    """From process start to the first result, on all cores."""
    scripts = [FIRST_RESULT.format(library=x, folder=folder) for x in ("tensorflow", "pixgraph")]
    rounds = [[number_and_seconds(script) for script in scripts] for _ in range(3)]
    (their_peak, theirs), (our_peak, ours) = (
        map(statistics.median, zip(*own, strict=True)) for own in zip(*rounds, strict=True)
    )
    return report("First result, s", {"tf": theirs, "ours": ours}, 1, 2) & report(
        "Peak memory, MB", {"tf": their_peak, "ours": our_peak}, 1e6, 1
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    options = parser.parse_args()
    pg.set_num_threads(options.threads)
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    passed, rows = True, {}
    for name, floor in FLOORS.items():
        with tempfile.TemporaryDirectory() as folder:
            export(name, folder)
            for count in (1, 8):
                runs = rivals(folder, count, options.threads)
                want = np.asarray(runs["tf"]())
                if not np.allclose(runs["ours"](), want, 0, 1e-3 * np.abs(want).max()):
                    passed = False
                    print(f"{name}: WRONG RESULT")
                seconds = median_seconds(runs, seconds=4)
                rows.setdefault(name, seconds)
                passed &= report(f"{name} x{count}", seconds, 1e-3, floor, peers=["tf"])
            if name == "ResNet50":
                passed &= starts_fast(folder)
    if options.chart:
        title = f"Networks: milliseconds for one image, threads = {options.threads}"
        chart.draw(rows, title, options.chart)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
