"""The calls that `record_image_functions.py` records. This must stay valid Python 3.7."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

GLOBAL_SEED = 7
FLOATS = ["float16", "float32", "float64"]
NUMBERS = ["uint8", "int32", "int64", *FLOATS]
GREY, RGB, BATCH = (6, 7), (5, 6, 3), (2, 4, 5, 2)
TILT = [0.9, 0.2, -0.6, -0.15, 1.1, 0.4, 0.01, -0.02]
SHRINK = [2.3, -0.4, -4.2, 0.3, 2.6, -3.7, 0.0, 0.0]

rng = np.random.RandomState(0)


def noise(shape: tuple[int, ...], dtype: str = "float32") -> np.ndarray:
    """Values from 0 to 255. A shape always has the same ones, so that they are stored once."""
    return np.random.RandomState(shape).uniform(0, 256, shape).astype(dtype)


def patches(shape: tuple[int, ...], side: int = 6) -> np.ndarray:
    """Flat uint8 squares, where a weighted mean is a whole number and truncation is touchy."""
    return noise(shape, "uint8").repeat(side, 0).repeat(side, 1)


def uniform(low: float, high: float, *shape: int, dtype: str = "float32") -> np.ndarray:
    return rng.uniform(low, high, shape).astype(dtype)


def f32(values: Any) -> np.ndarray:
    return np.array(values, np.float32)


def call(function: str, *args: Any, **kwargs: Any) -> dict:
    return {"function": function, "args": args, "kwargs": kwargs}


def refused(function: str, *args: Any, **kwargs: Any) -> dict:
    return {**call(function, *args, **kwargs), "error": True}


def seeded(function: str, *args: Any, **kwargs: Any) -> dict:
    return {**call(function, *args, **kwargs), "global_seed": GLOBAL_SEED}


def transform_cases() -> Iterator[dict]:
    for function, one, each, wrong in [
        ("transform", TILT, [TILT, SHRINK], TILT[:7]),
        ("rotate", 0.4, [-1.0, 2.5], [[0.4]]),
        ("translate", [1.5, -0.75], [[2, 1], [-0.5, 0.3]], [[[1.0, 2.0]]]),
    ]:
        yield call(function, noise(GREY), one)
        yield call(function, noise(RGB, "uint8"), f32(one), interpolation="BILINEAR")
        yield call(function, noise(BATCH, "uint8"), f32(each))
        yield call(function, noise(BATCH), one, "bilinear")
        yield call(function, patches((2, 2)), one, "BILINEAR")
        yield refused(function, noise(GREY), f32(wrong))
        yield refused(function, noise(BATCH), f32([one] * 3))
        yield refused(function, noise((5,)), one)
        yield refused(function, noise((1, 1, 2, 2, 1)), one)
    for dtype in NUMBERS:
        yield call("transform", noise(GREY, dtype), TILT, "BILINEAR")
    yield call("transform", noise(RGB, "uint8"), f32([SHRINK]), output_shape=np.int32([3, 8]))
    yield call("transform", noise(GREY, "uint8"), [1, 0, 0, 0, 1, 0, -0.5, 0])  # Divides by 0.
    for turns in (0.25, 0.5, 0.75, 0.125):  # Each lands on or near rounding ties.
        yield call("rotate", noise(GREY, "uint8"), angles=2 * np.pi * turns)
    yield call("translate", noise(GREY, "uint8"), translations=[0.5, -1.5])

    yield call("angles_to_projective_transforms", 0.3, 5.0, 8.0)
    yield call(
        "angles_to_projective_transforms", uniform(-7, 7, 9), image_width=640.0, image_height=480.0
    )
    yield refused("angles_to_projective_transforms", f32([[0.3]]), 5.0, 8.0)
    yield call("translations_to_projective_transforms", [2, -3])
    yield call("translations_to_projective_transforms", translations=uniform(-9, 9, 3, 2))
    yield refused("translations_to_projective_transforms", f32(1))
    yield call("flat_transforms_to_matrices", f32(TILT))
    yield call("flat_transforms_to_matrices", transforms=f32([TILT, SHRINK]))
    yield refused("flat_transforms_to_matrices", f32([[TILT]]))
    yield refused("flat_transforms_to_matrices", f32(TILT[:7]))
    yield call("matrices_to_flat_transforms", uniform(1, 3, 3, 3))
    yield call("matrices_to_flat_transforms", transform_matrices=uniform(1, 3, 2, 3, 3))
    yield refused("matrices_to_flat_transforms", uniform(1, 3, 9))
    yield refused("matrices_to_flat_transforms", uniform(1, 3, 2, 2))


def compositions() -> list[list[np.ndarray]]:
    tilt, shrink, both = f32(TILT), f32(SHRINK), f32([TILT, SHRINK])
    return [[tilt], [tilt, shrink], [both, both[::-1], both], [both, tilt]]


def flow_cases() -> Iterator[dict]:
    for dtype in FLOATS:
        yield call("dense_image_warp", noise(BATCH, dtype), uniform(-3, 3, 2, 4, 5, 2, dtype=dtype))
    flow = uniform(-3, 3, 2, 4, 5, 2)
    yield call("dense_image_warp", flow=flow.round(), image=noise(BATCH))
    yield call("dense_image_warp", noise(BATCH, "float64"), flow)
    yield call("dense_image_warp", noise(BATCH), flow.astype("float16"))
    yield refused("dense_image_warp", noise((1, 1, 5, 1)), flow[:1, :1])
    yield refused("dense_image_warp", noise(BATCH), flow[:, :3])

    points, values, queries = (uniform(0, 1, 2, *shape) for shape in [(7, 2), (7, 3), (5, 2)])
    doubles = [x.astype("float64") for x in (points, values, queries)]
    for order in (1, 2, 3, 4, 5):
        yield call("interpolate_spline", *doubles, order)
    yield call("interpolate_spline", *doubles, 2, 0.1)
    yield call("interpolate_spline", *doubles[:2], doubles[0], 2)
    yield call("interpolate_spline", points, values, queries, 2)
    yield call("interpolate_spline", points, values, queries, order=1, regularization_weight=0.01)
    yield call("interpolate_spline", points[..., :1], values, queries[..., :1], 3, 0.01)
    yield refused("interpolate_spline", points, values[:, :6], queries, 2)
    yield refused("interpolate_spline", points, values, queries[..., :1], 2)

    places = f32([[[0.5, 1], [2.5, 0.5], [1, 3.5], [2.25, 3]]]) + uniform(-0.3, 0.3, 2, 4, 2)
    sources = places + uniform(-1, 1, 2, 4, 2)
    yield call("sparse_image_warp", noise(BATCH), sources, places)
    yield call("sparse_image_warp", noise(BATCH), sources, places, num_boundary_points=1)
    doubles = [x[:1].astype("float64") for x in (noise(BATCH), sources, places)]
    yield call("sparse_image_warp", *doubles, 3, 0.1, 2)
    yield call("sparse_image_warp", *doubles, interpolation_order=1, num_boundary_points=3)
    yield call("sparse_image_warp", *doubles, regularization_weight=0.5)
    yield refused("sparse_image_warp", noise(BATCH), sources[:, :3], places)


def resampler_cases(op: str) -> Iterator[dict]:
    edges = f32([[[x, y] for x in (-1, -0.5, 0, 4, 4.5, 5) for y in (-1, -0.5, 3, 4)]] * 2)
    for dtype in FLOATS:
        data, warp = noise(BATCH, dtype), uniform(-1.5, 5.5, 2, 9, 2, dtype=dtype)
        grad = uniform(-1, 1, 2, 9, 2, dtype=dtype)
        yield call("resampler", data, warp)
        yield call(f"{op}Grad", data=data, warp=warp, grad_output=grad)
    data = noise(BATCH)
    yield call("resampler", warp=uniform(-1, 5, 2, 3, 4, 2), data=data)
    yield call("resampler", data, uniform(0, 3, 2, 2))
    yield call(op, data=data, warp=edges)
    yield call(f"{op}Grad", data=data, warp=edges, grad_output=uniform(-1, 1, *edges.shape))
    yield refused("resampler", data, edges[:1])
    yield refused("resampler", data, uniform(0, 3, 2, 4, 3))
    yield refused("resampler", noise(BATCH, "uint8"), edges)
    yield refused(op, data=data[..., 0], warp=edges)
    yield refused(f"{op}Grad", data=data, warp=edges, grad_output=edges[:, :3])


def component_cases() -> Iterator[dict]:
    levels = rng.choice(3, (2, 7, 9), p=[0.3, 0.5, 0.2])
    for dtype in ["bool", *NUMBERS]:
        yield call("connected_components", levels[0].astype(dtype))
    yield call("connected_components", images=levels.astype("uint8"))
    yield call("connected_components", np.zeros((2, 3), "int32"))
    yield call("connected_components", f32([[np.nan, np.nan, -0.0, -1], [np.inf, np.inf, 0, -1]]))
    yield refused("connected_components", noise((5,)))
    yield refused("connected_components", noise(BATCH))


def yiq_cases(op: str) -> Iterator[dict]:
    image, batch = noise((3, 4, 3)) / 256, noise((2, 2, 3, 3)) / 256
    yield call("adjust_hsv_in_yiq", image)
    yield call("adjust_hsv_in_yiq", image, 0.7, 1.4, 0.8)
    yield call("adjust_hsv_in_yiq", batch, scale_value=1.2, delta_hue=f32(-2.5))
    yield call("adjust_hsv_in_yiq", batch, scale_saturation=0)
    yield call("adjust_hsv_in_yiq", patches((3, 3, 3), side=2))
    yield call("adjust_hsv_in_yiq", noise(RGB, "uint8"), 0.2, 0.5, 0.7)
    # Leaves [0, 255], where the cast is undefined: it clips whole vectors in TensorFlow 2.15.
    yield call("adjust_hsv_in_yiq", noise((8, 8, 3), "uint8"), 2.0, 1.5, 1.3)
    yield refused("adjust_hsv_in_yiq", noise(BATCH), 0.5)
    yield refused("adjust_hsv_in_yiq", image[0], 0.5)
    yield refused("adjust_hsv_in_yiq", image, f32([0.5, 0.5]))
    yield call(op, images=batch, delta_h=f32(1.1), scale_s=f32(0.6), scale_v=f32(1.5))
    yield refused(op, images=noise(BATCH), delta_h=f32(1), scale_s=f32(1), scale_v=f32(1))

    yield seeded("random_hsv_in_yiq", image)
    yield seeded("random_hsv_in_yiq", image, 0.8, 0.5, 1.5, 0.7, 1.1, 3)
    yield seeded("random_hsv_in_yiq", batch, max_delta_hue=2.0, seed=4)
    yield seeded("random_hsv_in_yiq", batch, 0, 0.5, 0.5, lower_value=0.2, seed=5)
    yield seeded("random_hsv_in_yiq", noise(RGB, "uint8"), 0.1, 0.3, 0.6, 0.6, 0.8, seed=6)
    yield refused("random_hsv_in_yiq", image, -0.1)
    for bound in ("lower_saturation", "lower_value"):
        yield refused("random_hsv_in_yiq", image, **{bound: -0.1})
        yield refused("random_hsv_in_yiq", image, **{bound: 1.5})


def contrib_cases() -> Iterator[dict]:
    yield from transform_cases()
    yield call("transform", noise(GREY), TILT, "BILINEAR", [4, 9], "warped")
    yield call("rotate", noise(GREY, "uint8"), 1.0, "BILINEAR", "turned")
    yield call("translate", noise(GREY, "uint8"), [1, 2], "NEAREST", "moved")
    for transforms in compositions():
        yield call("compose_transforms", *transforms)
    yield refused("compose_transforms")
    yield from flow_cases()
    yield from resampler_cases("Resampler")
    yield from component_cases()
    yield from yiq_cases("AdjustHsvInYiq")
    yield call("adjust_hsv_in_yiq", (noise((3, 4, 3)) / 256).astype("float16"), 0.7, 1.4, 0.8)
    yield call("adjust_hsv_in_yiq", noise((3, 4, 3), "float64") / 256, 0.7, 1.4, 0.8)

    distances = uniform(0, 1, 5, 4)
    yield call("bipartite_match", distances, -1)
    yield call("bipartite_match", distances.T, f32(3))
    yield call("bipartite_match", distances, 4, 2)
    yield call("bipartite_match", distances, top_k=1, num_valid_rows=-1)
    yield call("bipartite_match", distances, 0)
    yield refused("bipartite_match", distances[0], -1)


def addons_transform_cases() -> Iterator[dict]:
    yield from transform_cases()
    image = noise(GREY, "uint8")
    for mode in ("constant", "reflect", "wrap", "NEAREST"):
        yield call("transform", image, SHRINK, "nearest", mode, [4, 9], "warped", 77)
        yield call("transform", noise(GREY), SHRINK, "bilinear", fill_mode=mode, fill_value=-1.5)
    for function, amount in [("rotate", 0.8), ("translate", [2.5, -3.25])]:
        yield call(function, image, amount, "bilinear", "constant", "warped", 200.0)
        yield call(function, image, amount, "nearest", "reflect")
        yield call(function, image, amount, fill_mode="wrap")
        yield call(function, image, amount, fill_value=f32(9))
    for transforms in compositions():
        yield call("compose_transforms", transforms)
    yield refused("compose_transforms", [])

    image = noise(RGB, "uint8")
    for function in ("shear_x", "shear_y"):
        yield call(function, image, 0.5, [10, 20, 30])
        yield call(function, noise(RGB), replace=0.5, level=-0.3)
        yield call(function, image, f32(1.2), np.uint8([1, 2, 3]))
        yield refused(function, image, 0.5, [10, 20])
    yield call("translate_xy", image, [2.0, -1.0], [10, 20, 30])
    yield call("translate_xy", noise(RGB), replace=0.5, translate_to=f32([-1.5, 0.6]))
    yield refused("translate_xy", image, [2.0], 0)


def addons_flow_cases() -> Iterator[dict]:
    yield from flow_cases()
    for dtype in FLOATS:
        points = uniform(-1, 6, 2, 9, 2, dtype=dtype)
        yield call("interpolate_bilinear", noise(BATCH, dtype), points)
    grid, points = noise(BATCH), uniform(-1, 6, 2, 9, 2)
    yield call("interpolate_bilinear", grid, points, "xy")
    yield call("interpolate_bilinear", grid, indexing="ij", query_points=points.round())
    yield refused("interpolate_bilinear", grid, points, "yx")
    yield refused("interpolate_bilinear", grid[0], points)
    yield refused("interpolate_bilinear", grid[:, :, :1], points)
    yield refused("interpolate_bilinear", grid, points[..., :1])
    places = f32([[[1, 1], [3.5, 1.5], [1.5, 4], [3, 4.5]]])
    for shape in (GREY, RGB):
        yield call("sparse_image_warp", noise(shape), places + uniform(-1, 1, 1, 4, 2), places)


def filter_cases() -> Iterator[dict]:
    image = noise(GREY, "uint8")
    for function in ("mean_filter2d", "median_filter2d", "gaussian_filter2d"):
        sigma = [1.5] if function == "gaussian_filter2d" else []
        for dtype in ["uint8", "int32", *FLOATS]:
            yield call(function, noise(GREY, dtype))
        for padding in ("REFLECT", "SYMMETRIC", "CONSTANT"):
            yield call(function, image, (5, 3), *sigma, padding, 40)
            yield call(function, noise(GREY), padding=padding, filter_shape=(2, 4))
        yield call(function, noise(RGB, "uint8"), 4, padding="symmetric")
        yield call(function, noise(BATCH), (1, 3), padding="CONSTANT", constant_values=f32(-2.5))
        yield call(function, noise(GREY, "int32") - 128, 2)
        yield call(function, image, 1)
        yield call(function, image[:2, :3], 7, padding="CONSTANT")
        for size in (3, 4, 5):
            yield call(function, patches((3, 4, 3)), size)
        yield refused(function, image[:2, :3], 7)
        yield refused(function, image, (3, 3, 3))
        yield refused(function, image, -3)
        yield refused(function, image, padding="WRAP")
        yield refused(function, noise((5,)))
    yield call("mean_filter2d", patches((2, 2, 3), side=12), 11)  # 1 / 121 rounds down.
    yield call("gaussian_filter2d", noise(GREY), (5, 4), (0.6, 2.0))
    yield call("gaussian_filter2d", noise(GREY, "float64"), sigma=0.7)
    for size, sigma in [(3, 0.8), (5, 1.5), (5, 2)]:
        yield call("gaussian_filter2d", patches((3, 4, 3)), size, sigma=sigma)
    yield refused("gaussian_filter2d", image, sigma=-1.0)
    yield refused("gaussian_filter2d", image, sigma=(1.0, 1.0, 1.0))


def retouching_cases() -> Iterator[dict]:
    first, second = noise(GREY, "uint8"), noise(GREY, "uint8")[::-1]
    for factor in (0.0, 0.3, 0.5, 1.0, 1.7, -0.5):
        yield call("blend", first, second, factor)
        yield call("sharpness", noise(RGB, "uint8"), factor)
    yield call("blend", factor=0.25, image2=noise(BATCH) * 2, image1=-noise(BATCH))
    yield call("blend", noise(RGB), f32([0, 128, 255]), f32(1.5))
    yield refused("blend", first, second[:3], 0.5)
    for factor in (0.0, 2.0):
        yield call("sharpness", patches((3, 4, 3)), factor)
        yield call("sharpness", noise(GREY), factor=factor)
    yield call("sharpness", noise(BATCH, "uint8"), 0.4)
    yield call("sharpness", noise(GREY, "int32"), 3.0)
    yield call("sharpness", noise(GREY, "float16"), 0.6)
    yield refused("sharpness", noise((5,)), 0.5)

    # An image of fewer pixels than bins comes back as it was.
    dim = noise((24, 25), "uint8") // 8 + 60
    for dtype in ("uint8", "int32", "float32"):
        yield call("equalize", dim.astype(dtype))
    yield call("equalize", patches((3, 4, 3), side=8))
    yield call("equalize", noise(BATCH, "uint8") // 64, 8)
    yield call("equalize", noise(GREY) / 32, bins=16)
    yield call("equalize", noise(GREY))
    yield call("equalize", np.full((20, 20), 9, "uint8"))
    yield refused("equalize", dim, 80)
    yield refused("equalize", noise((5,), "uint8"))

    batch = noise((3, 8, 9, 1), "uint8")
    yield call("cutout", batch, 4)
    yield call("cutout", batch, (2, 6), (3, 7), 200)
    yield call("cutout", batch, np.int32([4, 2]), np.int32([[0, 8], [4, 4], [7, 1]]))
    yield call("cutout", noise(BATCH), constant_values=f32([0.5, -1]), offset=(2, 3), mask_size=2)
    yield call("cutout", batch, 0, (2, 2))
    yield call("cutout", batch, 20, (2, 2))
    yield refused("cutout", batch, 3)
    yield refused("cutout", batch[0], 2)
    yield refused("cutout", batch, 2, np.int32([[1, 1], [2, 2]]))
    yield seeded("random_cutout", batch, 2, 200, 3)
    yield seeded("random_cutout", batch, (4, 2), seed=4)
    yield seeded("random_cutout", batch, (2, 10), seed=5)
    yield seeded("random_cutout", batch, (8, 2), seed=6)
    yield seeded("random_cutout", noise(BATCH), mask_size=2, constant_values=0.5, seed=7)
    yield refused("random_cutout", batch, (2, 3))


def distance_cases() -> Iterator[dict]:
    def mask(*shape: int) -> np.ndarray:
        return noise(shape, "uint8") * (rng.uniform(size=shape) < 0.85)

    function, op = "euclidean_dist_transform", "AddonsEuclideanDistanceTransform"
    for shape in (GREY, RGB, BATCH, (1, 9)):
        yield call(function, mask(*shape))
    yield call(function, mask(9, 11), tf.float64)
    yield call(function, mask(9, 11), dtype=tf.float16)
    for dtype in (tf.float16, tf.float32, tf.float64):
        yield call(function, np.ones((2, 3), "uint8"), dtype)
    yield call(op, images=mask(*BATCH), dtype=tf.float32)
    yield refused(function, noise(GREY))
    yield refused(function, mask(*GREY), tf.int32)
    yield refused(function, mask(5))


def addons_cases() -> Iterator[dict]:
    yield from addons_transform_cases()
    yield from addons_flow_cases()
    yield from resampler_cases("AddonsResampler")
    yield from component_cases()
    yield from yiq_cases("AddonsAdjustHsvInYiq")
    yield from filter_cases()
    yield from retouching_cases()
    yield from distance_cases()
