"""Time each native kernel beside its peers, in milliseconds. Exits with 1 if a floor is missed.

A floor is the least ratio of the fastest peer's time to ours. A wrong result is a miss.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import cc3d
import cv2
import numpy as np
import skimage.data
import skimage.measure
import tensorflow as tf
from timing import Runs, median_seconds, report

import pixgraph as pg

PERSPECTIVE = np.float32([[0.95, 0.2, -60, -0.2, 0.95, 220, 1e-5, 2e-5]])
ROTATION = np.float32([[0.966, 0.259, -45, -0.259, 0.966, 60, 0, 0]])


class Workload(NamedTuple):
    runs: Runs
    expected: Callable[[], Any]


def raw(op: str, opencv: Callable[[], object] | None = None, **inputs: Any) -> Workload:
    """The same op on TensorFlow, whose tensors are made beforehand, and on pixgraph."""
    tensors = {key: tf.constant(x) if isinstance(x, np.ndarray) else x for key, x in inputs.items()}
    runs = {
        "tf": lambda: getattr(tf.raw_ops, op)(**tensors),
        "ours": lambda: getattr(pg.raw_ops, op)(**inputs),
    }
    return Workload(runs | ({"opencv": opencv} if opencv else {}), runs["tf"])


def warp(images: np.ndarray, transform: np.ndarray, interpolation: str = "BILINEAR") -> Workload:
    matrix = np.append(transform, 1).reshape(3, 3)
    function, rows = (cv2.warpPerspective, 3) if transform[0, 6:].any() else (cv2.warpAffine, 2)
    method = cv2.INTER_LINEAR if interpolation == "BILINEAR" else cv2.INTER_NEAREST
    size, flags = images.shape[2:0:-1], method | cv2.WARP_INVERSE_MAP
    return raw(
        "ImageProjectiveTransformV2",
        lambda: [function(image, matrix[:rows], size, flags=flags) for image in images],
        images=images,
        transforms=transform,
        output_shape=np.int32(images.shape[1:3]),
        interpolation=interpolation,
    )


def resize(images: np.ndarray, side: int) -> Workload:
    return raw(
        "ResizeBilinear",
        lambda: [np.asarray(cv2.resize(image, (side, side)), np.float32) for image in images],
        images=images,
        size=np.int32([side, side]),
        half_pixel_centers=True,
    )


def components(mask: np.ndarray) -> Workload:
    runs = {
        "cc3d": lambda: cc3d.connected_components(mask, connectivity=4, out_dtype=np.uint64),
        "ours": lambda: pg.raw_ops.ImageConnectedComponents(image=mask[None]),
    }
    if mask.max() == 1:
        runs["opencv"] = lambda: cv2.connectedComponents(mask, connectivity=4)[1].astype(np.int64)
    return Workload(runs, lambda: skimage.measure.label(mask, connectivity=1)[None])


def resize_by(op: str, method: int, images: np.ndarray, side: int, **others: Any) -> Workload:
    dtype = images.dtype if method == cv2.INTER_NEAREST else np.float32

    def opencv() -> list[np.ndarray]:
        return [
            np.asarray(cv2.resize(x, (side, side), interpolation=method), dtype) for x in images
        ]

    return raw(op, opencv, images=images, size=np.int32([side, side]), **others)


def suppress(rng: np.random.Generator, keep: int) -> Workload:
    centres = rng.uniform(0, 1000, (500, 2)).repeat(20, 0) + rng.normal(0, 6, (10000, 2))
    sizes = rng.uniform(20, 60, centres.shape)
    boxes = np.float32(np.hstack([centres - sizes / 2, centres + sizes / 2]))
    scores = np.float32(rng.permutation(len(boxes)) + 1) / len(boxes)
    rectangles = np.hstack([boxes[:, :2], sizes])
    return raw(
        "NonMaxSuppressionV3",
        lambda: cv2.dnn.NMSBoxes(rectangles, scores, 0.0, 0.5)[:keep],
        boxes=boxes,
        scores=scores,
        max_output_size=keep,
        iou_threshold=0.5,
        score_threshold=0.0,
    )


def match(distances: np.ndarray) -> Workload:
    """No peer has this op. The baseline is the sort that a plain greedy matcher starts with."""

    def greedy() -> np.ndarray:
        left, matches = distances.copy(), np.full(len(distances), -1)
        for _ in range(min(left.shape)):
            row, column = np.unravel_index(left.argmin(), left.shape)
            matches[row], left[row], left[:, column] = column, np.inf, np.inf
        return matches

    runs = {
        "argsort": lambda: np.argsort(distances, axis=None),
        "ours": lambda: pg.raw_ops.BipartiteMatch(distance_mat=distances, num_valid_rows=-1.0)[0],
    }
    return Workload(runs, greedy)


def workloads() -> Iterator[tuple[str, Workload, float]]:
    rng = np.random.default_rng(5)
    photo = cv2.resize(skimage.data.astronaut(), (1920, 1080), interpolation=cv2.INTER_CUBIC)[None]
    coffee = cv2.resize(skimage.data.coffee(), (512, 512))
    batch = np.stack([np.roll(coffee, 9 * shift, axis=1) for shift in range(8)])
    photo_f, batch_f = np.float32(photo / 255), np.float32(batch / 255)
    field = cv2.GaussianBlur(rng.standard_normal((2048, 2048), np.float32), (0, 0), 6)

    yield "warp u8 perspective", warp(photo, PERSPECTIVE), 1.25
    yield "warp u8 affine batch", warp(batch, ROTATION), 1.25
    yield "warp f32 affine batch", warp(batch_f, ROTATION), 1.1
    yield "warp u8 nearest", warp(photo, PERSPECTIVE, "NEAREST"), 1.1
    yield "resize u8 down", resize(photo, 224), 1.1
    yield "resize f32 up", resize(batch_f, 1024), 1.1
    yield "nearest u8 up", resize_by("ResizeNearestNeighbor", cv2.INTER_NEAREST, batch, 1024), 1
    yield "bicubic f32 up", resize_by("ResizeBicubic", cv2.INTER_CUBIC, batch_f, 1024), 1
    yield "area u8 down", resize_by("ResizeArea", cv2.INTER_AREA, photo, 224), 1
    grads = rng.random((8, 224, 224, 3), np.float32)
    yield "resize grad", raw("ResizeBilinearGrad", grads=grads, original_image=batch_f), 2
    boxes = np.float32(rng.uniform(0, 0.5, (300, 4)) + np.array([0, 0, 0.5, 0.5]))
    crops = {"boxes": boxes, "box_ind": np.zeros(300, np.int32), "crop_size": np.int32([64, 64])}
    yield "crop and resize", raw("CropAndResize", image=photo_f, **crops), 2
    to_hsv = raw("RGBToHSV", lambda: cv2.cvtColor(photo_f[0], cv2.COLOR_RGB2HSV), images=photo_f)
    yield "rgb to hsv", to_hsv, 1.0
    yield "hue", raw("AdjustHue", images=photo_f, delta=0.1), 3
    yield "saturation", raw("AdjustSaturation", images=photo_f, scale=1.3), 3
    yield "contrast", raw("AdjustContrastv2", images=photo_f, contrast_factor=1.2), 1.3
    yield "components blobs", components(np.uint8(field > 0.01)), 1.5
    yield "components noise", components(np.uint8(rng.random(field.shape) > 0.5)), 1.1
    yield "components classes", components(np.uint8(np.digitize(field, [-0.04, 0, 0.04]))), 1.5
    yield "nms keep 100", suppress(rng, 100), 1.5
    yield "nms keep all", suppress(rng, 10000), 5
    yield "match square", match(rng.random((1000, 1000), np.float32)), 3
    yield "match anchors", match(rng.random((100, 20000), np.float32)), 3


def is_right(workload: Workload) -> bool:
    want, got = np.asarray(workload.expected()), np.asarray(workload.runs["ours"]())
    tolerance = 1e-3 if want.dtype.kind == "f" else 0
    return want.shape == got.shape and np.isclose(got, want, tolerance, tolerance).mean() > 0.999


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads whose name holds one")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    cv2.setNumThreads(options.threads)
    pg.set_num_threads(options.threads)
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    passed = True
    for name, workload, floor in workloads():
        if options.words and not any(word in name for word in options.words):
            continue
        if not is_right(workload):
            passed = False
            print(f"{name}: WRONG RESULT")
        passed &= report(name, median_seconds(workload.runs), 1e-3, floor)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
