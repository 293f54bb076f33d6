"""Time Keras's networks, exported with random weights, beside TensorFlow on one thread.

There is no floor. Times are in milliseconds, for one image of 224 x 224.
"""

import os
import tempfile
from functools import partial

os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import tensorflow as tf
from timing import median_seconds

import pixgraph as pg

NETWORKS = ["MobileNetV2", "EfficientNetB0", "ResNet50", "ConvNeXtTiny"]


def main() -> None:
    pg.set_num_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    image = np.random.default_rng(0).random((1, 224, 224, 3), np.float32)
    for name in NETWORKS:
        with tempfile.TemporaryDirectory() as folder:
            getattr(tf.keras.applications, name)(weights=None).export(folder, verbose=False)
            models = {"tf": tf.saved_model.load(folder), "ours": pg.load(folder)}
        seconds = median_seconds({who: partial(x.serve, image) for who, x in models.items()}, 41, 4)
        times = "  ".join(f"{who} {1e3 * own:.0f}" for who, own in seconds.items())
        print(f"{name:24}{times:24}{seconds['tf'] / seconds['ours']:6.2f}x", flush=True)


if __name__ == "__main__":
    main()
