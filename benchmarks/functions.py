"""Time the functions of `pg.image` beside those of `tf.image`, eagerly, in milliseconds.

Each call ends with `.numpy()`, so that no result is a mere view. Exits with 1 if one is slower.
"""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import skimage.data
import tensorflow as tf
from timing import median_seconds, report

import pixgraph as pg

METHODS = ["bilinear", "nearest", "bicubic", "area", "lanczos3", "gaussian"]
SEED = [1, 2]

# Each takes `tf.image` or `pg.image`, and a batch of four 512 x 512 photos in uint8 and in float32.
CALLS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "convert to float": lambda image, u, f: image.convert_image_dtype(u, "float32"),
    "convert to uint8": lambda image, u, f: image.convert_image_dtype(f, "uint8", saturate=True),
    **{f"{m} down": lambda image, u, f, m=m: image.resize(u, [224, 224], m) for m in METHODS},
    **{f"{m} up": lambda image, u, f, m=m: image.resize(f, [700, 700], m) for m in METHODS},
    "antialiased down": lambda image, u, f: image.resize(u, [224, 224], antialias=True),
    "resize_with_pad": lambda image, u, f: image.resize_with_pad(u, 224, 300),
    "crop_or_pad": lambda image, u, f: image.resize_with_crop_or_pad(u, 400, 600),
    "central_crop": lambda image, u, f: image.central_crop(u, 0.875),
    "flip_left_right": lambda image, u, f: image.flip_left_right(u),
    "rot90": lambda image, u, f: image.rot90(u),
    "random flip": lambda image, u, f: image.stateless_random_flip_left_right(u, SEED),
    "random crop": lambda image, u, f: image.stateless_random_crop(u, [4, 224, 224, 3], SEED),
    "extract_patches": lambda image, u, f: image.extract_patches(
        f, *[[1, 16, 16, 1]] * 2, [1] * 4, "VALID"
    ),
    "rgb_to_grayscale": lambda image, u, f: image.rgb_to_grayscale(u),
    "grayscale_to_rgb": lambda image, u, f: image.grayscale_to_rgb(u[..., :1]),
    "rgb_to_yuv": lambda image, u, f: image.rgb_to_yuv(f),
    "brightness": lambda image, u, f: image.adjust_brightness(u, 0.1),
    "contrast": lambda image, u, f: image.adjust_contrast(u, 1.2),
    "gamma": lambda image, u, f: image.adjust_gamma(u, 2.2),
    "hue": lambda image, u, f: image.adjust_hue(u, 0.1),
    "saturation": lambda image, u, f: image.adjust_saturation(u, 1.3),
    "standardization": lambda image, u, f: image.per_image_standardization(u),
    "psnr": lambda image, u, f: image.psnr(f, f[::-1], 1),
    "ssim": lambda image, u, f: image.ssim(f, f[::-1], 1),
    "sobel_edges": lambda image, u, f: image.sobel_edges(f),
    "image_gradients": lambda image, u, f: image.image_gradients(f)[1],
    "total_variation": lambda image, u, f: image.total_variation(f),
}


def to_numpy(call: Callable[..., Any], *arguments: Any) -> np.ndarray:
    return call(*arguments).numpy()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the calls whose name holds one")
    words = parser.parse_args().words
    pg.set_num_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    photos = np.stack([np.roll(skimage.data.astronaut(), 9 * shift, axis=1) for shift in range(4)])
    arguments = {
        who: (lib.image, lib.constant(photos), lib.constant(np.float32(photos / 255)))
        for who, lib in [("tf", tf), ("ours", pg)]
    }
    passed = True
    for name, call in CALLS.items():
        if not words or any(word in name for word in words):
            runs = {who: partial(to_numpy, call, *own) for who, own in arguments.items()}
            passed &= report(name, median_seconds(runs), 1e-3, 1)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
