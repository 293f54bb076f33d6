"""Calls that TensorFlow refuses. As in `drawn_calls`, an array stands for a tensor."""

import numpy as np


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def ints(values):
    return np.array(values, np.int32)


RGB, BATCH, MATRIX, RANK_5 = ones(4, 6, 3), ones(2, 4, 6, 3), ones(4, 6), ones(1, 2, 4, 6, 3)
TWO_CHANNELS, EMPTY, BYTES = ones(4, 6, 2), ones(0, 6, 3), ones(2, 4, 6, 3, dtype=np.uint8)
BOXES, SCORES, SEED, UNIT = ones(3, 4), ones(3), [1, 2], [1, 1, 1, 1]
INT32, BOOL = np.dtype(np.int32), np.dtype(bool)

_NOT_IMAGES = [(MATRIX,), (RANK_5,), (EMPTY,)]
_NOT_COLOURS = [(TWO_CHANNELS,), (BYTES,)]
_NOT_FACTORS = [(RGB, -0.1, 1), (RGB, 1, 1), (RGB, 2, 1)]
_NOT_TARGETS = [(MATRIX, 2, 2), (RGB, 0, 2), (RGB, 2, ints(-1)), (EMPTY, 2, 2)]
_NOT_SIZES = [(BATCH, [0, 2]), (BATCH, ints([2, -1])), (BATCH, [2]), (BATCH, ints([2, 2, 2]))]
_NOT_DETECTIONS = [
    (ones(3, 5), SCORES, 2),
    (BOXES, ones(4), 2),
    (BOXES, ones(1, 3), 2),
    (BOXES, SCORES, ints([2, 2])),
    (BOXES, SCORES, 2, 1.5),
    (BOXES, SCORES, 2, -0.1),
]

_IMAGE = {
    "adjust_contrast": [(MATRIX, 2), (RGB, ones(2))],
    "adjust_gamma": [(RGB, -1)],
    "adjust_hue": [(TWO_CHANNELS, 0.1), (MATRIX[:, :3], 0.1), (RGB, ones(2))],
    "adjust_saturation": [(TWO_CHANNELS, 2), (RGB, ones(2))],
    "central_crop": [(RGB, 0), (RGB, 1.1), (RGB, np.array(-1, np.float32)), (MATRIX, 0.5)],
    "combined_non_max_suppression": [
        (ones(1, 3, 2, 4), ones(1, 3, 3), 2, 2),
        (ones(1, 3, 1, 4), ones(1, 4, 1), 2, 2),
        (ones(1, 3, 1, 4), ones(1, 3, 1), 0, 2),
        (ones(1, 3, 1, 4), ones(1, 3, 1), 2, 0),
        (ones(1, 3, 1, 4), ones(1, 3, 1), 2, 2, 1.5),
    ],
    "convert_image_dtype": [(RGB, BOOL), (RGB > 0, INT32)],
    "crop_and_resize": [
        (RGB, BOXES, ints([0, 0, 0]), [2, 2]),
        (BATCH, BOXES, ints([0, 0, 2]), [2, 2]),
        (BATCH, BOXES, ints([0, 0]), [2, 2]),
        (BATCH, BOXES, ints([0, 0, 0]), [0, 2]),
        (BATCH, BOXES * np.nan, ints([0, 0, 0]), [2, 2]),
        (BATCH, BOXES, ints([0, 0, 0]), [2, 2], "bicubic"),
    ],
    "crop_to_bounding_box": [
        (RGB, -1, 0, 2, 2),
        (RGB, 0, 0, 0, 2),
        (RGB, 3, 0, 2, 2),
        (RGB, 0, ints(5), 2, 2),
        (RGB, 0, 0, 2, ints(-1)),
    ],
    "draw_bounding_boxes": [
        (RGB, ones(1, 1, 4), None),
        (BATCH, ones(2, 1, 3), None),
        (ones(2, 4, 6, 2), ones(2, 1, 4), None),
        (BATCH, ones(2, 1, 4), ones(1, 2)),
        (BYTES, ones(2, 1, 4), None),
    ],
    "extract_patches": [
        (RGB, UNIT, UNIT, UNIT, "SAME"),
        (BATCH, [2, 1, 1, 1], UNIT, UNIT, "SAME"),
        (BATCH, UNIT, [1, 0, 1, 1], UNIT, "SAME"),
        (BATCH, UNIT, UNIT, UNIT, "FULL"),
    ],
    "flip_left_right": [(MATRIX,), (EMPTY,)],
    "flip_up_down": _NOT_IMAGES,
    "grayscale_to_rgb": [(RGB,), (ones(1),)],
    "hsv_to_rgb": _NOT_COLOURS,
    "image_gradients": [(RGB,)],
    "non_max_suppression": _NOT_DETECTIONS,
    "non_max_suppression_overlaps": [(BOXES, SCORES, 2), (ones(3, 3), ones(4), 2)],
    "non_max_suppression_padded": [(ones(3, 5), SCORES, 2), (ones(2, 3, 4), ones(2, 3), 2)],
    "non_max_suppression_with_scores": [*_NOT_DETECTIONS, (BOXES, SCORES, 2, 0.5, 0.0, -1.0)],
    "pad_to_bounding_box": [(RGB, -1, 0, 9, 9), (RGB, 0, ints(4), 9, 9), (RGB, 0, 0, 3, 9)],
    "per_image_standardization": [(MATRIX,), (EMPTY,)],
    "psnr": [(RGB, TWO_CHANNELS, 1), (MATRIX, MATRIX, 1), (BATCH, ones(3, 4, 6, 3), 1)],
    "random_brightness": [(RGB, -0.1)],
    "random_contrast": _NOT_FACTORS,
    "random_crop": [(RGB, [5, 2, 3]), (RGB, [2, 2]), (RGB, ints([2, 7, 3]))],
    "random_flip_left_right": _NOT_IMAGES,
    "random_hue": [(RGB, -0.1), (RGB, 0.6)],
    "random_saturation": _NOT_FACTORS,
    "resize": [
        *_NOT_SIZES,
        (MATRIX, [2, 2]),
        (EMPTY, [2, 2]),
        (RGB, ones(2)),
        (RGB, [2, 2], "cubic"),
        (RGB, [0, 2], "lanczos3"),
        (ones(1, 9, 1), [2, 2], "bilinear", True),
    ],
    "resize_with_crop_or_pad": _NOT_TARGETS,
    "resize_with_pad": [*_NOT_TARGETS, (ones(1, 9, 1), 2, 2)],
    "rgb_to_grayscale": [(TWO_CHANNELS,)],
    "rgb_to_hsv": _NOT_COLOURS,
    "rgb_to_yiq": [(TWO_CHANNELS,)],
    "rgb_to_yuv": _NOT_COLOURS,
    "rot90": [*_NOT_IMAGES, (RGB, ints([1, 2])), (RGB, 1.5)],
    "sobel_edges": [(RGB,), (BYTES,), (ones(1, 1, 6, 3),)],
    "ssim": [(RGB, RGB, 1), (RGB, TWO_CHANNELS, 1, 2)],
    "ssim_multiscale": [(ones(20, 20, 1), ones(20, 20, 1), 1)],
    "stateless_random_brightness": [(RGB, -0.1, SEED), (RGB, 0.1, [1, 2, 3])],
    "stateless_random_crop": [(RGB, [5, 2, 3], SEED)],
    "stateless_random_hue": [(RGB, 0.6, SEED)],
    "total_variation": [(MATRIX,), (RANK_5,)],
    "transpose": _NOT_IMAGES,
}
_IMAGE_V1 = {
    "resize_area": _NOT_SIZES,
    "resize_bicubic": [*_NOT_SIZES, (BATCH, [2, 2], True, None, True)],
    "resize_bilinear": [*_NOT_SIZES, (BATCH, [2, 2], True, None, True), (RGB, [2, 2])],
    "resize_images": [*_NOT_SIZES, (RGB, [2, 2], 4), (RGB, [2, 2], "lanczos3")],
    "resize_nearest_neighbor": [*_NOT_SIZES, (BATCH, [2, 2], True, None, True)],
}
_RANDOM = {
    "normal": [([-1],), ([2], 0, 1, INT32), (ones(2),)],
    "split": [([1, 2, 3],), (SEED, -1)],
    "stateless_normal": [([2], ones(2)), ([2], SEED, 0, 1, INT32)],
    "stateless_uniform": [
        ([2], ints([1])),
        ([2], SEED, 0, None, INT32),
        ([2], SEED, 3, 3, INT32),
        ([2], SEED, ints([0, 0]), 3, INT32),
        {"shape": [2], "seed": SEED, "alg": "mersenne"},
    ],
    "truncated_normal": [(ints([2, -1]),), (ints([[2]]),)],
    "uniform": [([2], 0, None, INT32), ([2], ints(3), 2, INT32), ([2], 0, 1, BOOL), (ints(2),)],
}

REFUSED = [
    (f"{module}.{name}", args)
    for module, table in {"image": _IMAGE, "compat.v1.image": _IMAGE_V1, "random": _RANDOM}.items()
    for name, calls in table.items()
    for args in calls
]
