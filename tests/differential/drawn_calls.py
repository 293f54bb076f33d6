"""Random arguments for each function. An array stands for a tensor, and the rest goes as it is."""

import io
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16
from PIL import Image

FLOATS = [np.float32, np.float64, np.float16, bfloat16]
INTEGERS = [np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.uint64, np.int64]
INDICES = [np.int32, np.int64]
ADJUSTABLE = [np.float32, np.float64, np.uint8, np.uint16, np.int16]
PIXELS = [*ADJUSTABLE, np.float16]
RESIZABLE = [*PIXELS, bfloat16, np.int8, np.int32, np.int64]
METHODS = ["bilinear", "nearest", "bicubic", "area"]
KERNELS = ["lanczos3", "lanczos5", "gaussian", "mitchellcubic"]


class Draw:
    """A seeded source of arguments. With `smooth`, they are ones at which a gradient exists."""

    def __init__(self, seed, smooth=False):
        self.rng, self.smooth = np.random.default_rng(seed), smooth

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def whole(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def real(self, low, high):
        return self.pick(*[float(self.rng.uniform(low, high))] * 3, float(low), float(high))

    def either(self, value, dtype=np.int32):
        """The Python value, or a tensor of it."""
        return self.pick(value, np.array(value, dtype))

    def amount(self, low, high):
        return self.either(self.real(low, high), np.float32)

    def side(self, least=1):
        return least + self.whole(0, self.pick(2, 12, 12, 40, 70))

    def method(self, methods):
        return self.pick(*[name for name in methods if not (self.smooth and name == "area")])

    def seed_pair(self):
        dtype = self.pick(*INDICES)
        large = self.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 2, dtype)
        return self.pick(large, [self.whole(-3, 100), self.whole(0, 100)])

    def op_seed(self):
        return self.pick(0, self.whole(1, 100), self.whole(-(2**40), 2**40))

    def values(self, shape, dtype, signed=True):
        """Noise, noise in 256 levels, or one value. Floats are in [0, 1]."""
        if self.smooth:
            return self.rng.uniform(0.05, 0.95, shape).astype(np.float32)
        kind = self.pick("noise", "noise", "levels", "levels", "flat")
        drawn = () if kind == "flat" else shape
        if dtype in INTEGERS:
            limits = np.iinfo(dtype)
            top = min(255, limits.max) if kind == "levels" else limits.max
            x = self.rng.integers(limits.min * signed * (kind != "levels"), top, drawn, dtype, True)
        else:
            x = (
                self.rng.random(drawn)
                if kind == "noise"
                else self.rng.integers(0, 256, drawn) / 255
            )
        return np.broadcast_to(x, shape).astype(dtype)

    def image(self, dtypes=RESIZABLE, ranks=(3, 4), channels=None, least=1, signed=True):
        sizes = [self.side(least), self.side(least), channels or self.pick(1, 2, 3, 3, 4, 5)]
        shape = [self.whole(1, 3), self.whole(1, 3), *sizes][-self.pick(*ranks) :]
        return self.values(shape, self.pick(*dtypes), signed)

    def rgb(self, dtypes=PIXELS, ranks=(3, 4, 5)):
        return self.image(dtypes, ranks, channels=3, signed=False)

    def boxes(self, *shape, any_order=True):
        """Boxes that crowd the unit square. On a grid, their overlaps meet thresholds exactly."""
        corners = self.rng.uniform(-0.1, 1.1, (*shape, 2, 2))
        if not self.smooth and self.flag():
            corners = np.round(corners * 4) / 4
        corners = corners if any_order and self.flag() else np.sort(corners, -2)
        return corners.reshape(*shape, 4).astype(np.float32)

    def scores(self, *shape, ties=True):
        count = math.prod(shape)
        scores = self.rng.permutation(count).reshape(shape) / max(count, 1)
        return (np.round(scores * 8) / 8 if ties and self.flag() else scores).astype(np.float32)


class Calls(NamedTuple):
    """How to call a function, and how far its results may be from TensorFlow's.

    `ulps` counts rounding steps, as `routes.distance` does, and 0 asks for equality. So does a
    dtype in `exact_in`. `in_float32` is for functions that work in float32 whatever they return.
    """

    draw: Callable[[Draw], tuple]
    ulps: float = 0
    in_float32: bool = False
    exact_in: tuple[type, ...] = ()
    rounds: int = 10


def glimpses(d):
    """Windows within the image, since the noise beyond it has no seed."""
    images, size = d.values((2, 16, 24, d.whole(1, 3)), np.float32), [d.whole(1, 4), d.whole(1, 4)]
    normalized = d.flag()
    offsets = d.rng.uniform(0.2, 0.25, (2, 2)).astype(np.float32) * (1 if normalized else 12)
    return images, d.either(size), offsets, d.flag(), normalized


def conversion(d, old=None, new=None, saturate=False):
    choices = FLOATS if d.smooth else FLOATS + INTEGERS
    old, new = old or d.pick(*choices), new or d.pick(*choices)
    x = d.image([old], ranks=(1, 2, 3, 4))
    if old in FLOATS and new in INTEGERS:
        if saturate:
            x = (x * 3 - 1).astype(old)
        # A cast is undefined for NaN and past the range, which TensorFlow's clip to 64 bits misses.
        with np.errstate(all="ignore"):
            scaled = (x * np.array(np.iinfo(new).max + 0.5).astype(old)).astype(np.float64)
        clipped = saturate and np.iinfo(new).bits < 64
        defined = ~np.isnan(scaled) if clipped else scaled < float(np.iinfo(new).max + 1)
        x = x if defined.all() else x[defined]
    return x, np.dtype(new), saturate


def size_for(d, x):
    height, width = x.shape[-3:-1]
    related = [[height, width], [2 * height, 2 * width], [-(-height // 2), -(-width // 3)]]
    return d.pick(*related, *[[d.side(), d.side()]] * 6)


def fitting_size_for(d, x):
    """A size in which the image, with its proportions, still has a row and a column."""
    height, width = x.shape[-3:-1]
    least = [2 * height // width + 1, 2 * width // height + 1]
    return list(map(max, size_for(d, x), least))


def resizing(d, method=None, antialias=None):
    x, preserve = d.image(), d.flag()
    size = (fitting_size_for if preserve else size_for)(d, x)
    antialias = d.flag() if antialias is None else antialias
    return x, d.either(size), method or d.method(METHODS + KERNELS), preserve, antialias


def resizing_v1(d):
    x, size, method, preserve, align_corners = resizing(d, d.method(METHODS))
    return x, size, d.pick(method, METHODS.index(method)), align_corners, preserve


def fitting(d, methods):
    x = d.image()
    return x, *map(d.either, fitting_size_for(d, x)), d.method(methods), d.flag()


def resizing_op(d):
    x, grid = d.image(ranks=[4]), d.pick("plain", "corners", "centres")
    return x, d.either(size_for(d, x)), grid == "corners", None, grid == "centres"


def cropping(d):
    x = d.image()
    top, left = (d.whole(0, size - 1) for size in x.shape[-3:-1])
    height, width = d.whole(1, x.shape[-3] - top), d.whole(1, x.shape[-2] - left)
    return x, *map(d.either, (top, left, height, width))


def padding(d):
    x, top, left = d.image(), d.side(0), d.side(0)
    height, width = top + x.shape[-3] + d.side(0), left + x.shape[-2] + d.side(0)
    return x, *map(d.either, (top, left, height, width))


def patches(d):
    sizes, strides, rates = ([1, d.whole(1, 3), d.whole(1, 3), 1] for _ in range(3))
    padding = d.pick("SAME", "VALID")
    return d.image(ranks=[4], least=7 if padding == "VALID" else 1), sizes, strides, rates, padding


def sampling(d):
    x, count = d.image([*PIXELS, np.int8, *INDICES], ranks=[4]), d.whole(d.smooth, 5)
    indices = d.rng.integers(0, len(x), count, np.int32)
    method = "bilinear" if d.smooth else d.pick("bilinear", "nearest")
    return x, d.boxes(count), indices, d.either([d.side(), d.side()]), method, d.real(-1, 1)


def drawing(d):
    x = d.image([np.float32, np.float16], ranks=[4], channels=d.pick(1, 3, 4))
    colours = d.rng.random((d.whole(1, 3), d.whole(x.shape[-1], 4)), np.float32)
    return x, d.boxes(len(x), d.whole(0, 12)), d.pick(None, colours)


def drawing_v1(d):
    x, boxes, colours = drawing(d)
    return x, boxes, None, colours


def thresholds(d, least=0.0):
    overlap = d.pick(0.25, 0.5, d.real(least, 1))
    return d.either(overlap, np.float32), d.pick(-math.inf, 0.5, d.amount(0, 1))


def suppression(d):
    count = d.side(0)
    return d.boxes(count), d.scores(count), d.either(d.side(0)), *thresholds(d)


def suppression_by_overlaps(d):
    _, scores, *others = suppression(d)
    return d.scores(len(scores), len(scores)) ** 4, scores, *others


def padded_suppression(d):
    # Corners out of order and a threshold of 0 are where pixgraph differs on purpose.
    shape = [d.whole(1, 3), d.whole(1, 3), d.side()][-d.whole(1, 3) :]
    boxes, pad = d.boxes(*shape, any_order=False), len(shape) > 1 or d.flag()
    scores, is_sorted = d.scores(*shape), d.flag()
    scores = -np.sort(-scores) if is_sorted else scores
    tuning = d.flag(), d.pick(8, 512)
    return boxes, scores, d.either(d.side()), *thresholds(d, 0.05), pad, None, is_sorted, *tuning


def combined_suppression(d):
    # TensorFlow leaves the order of equal scores to chance.
    batch, count, classes = d.whole(1, 3), d.side(), d.whole(1, 4)
    boxes = d.boxes(batch, count, d.pick(1, classes))
    scores, limits = d.scores(batch, count, classes, ties=False), (d.side(), d.side())
    return boxes, scores, *map(d.either, limits), *thresholds(d), d.flag(), d.flag()


def pair(d, least=1):
    """An image, one that resembles it or its first, and their white."""
    a = d.image(PIXELS, ranks=(3, 4, 5), least=least, signed=False)
    b = (0.75 * a + 0.25 * d.values(a.shape, a.dtype.type, signed=False)).astype(a.dtype)
    white = np.iinfo(a.dtype).max if a.dtype in INTEGERS else 1.0
    return a, b[:1] if a.ndim > 3 and d.flag() else b, d.either(white, a.dtype)


def similarity(d):
    size = d.pick(11, d.whole(2, 8))
    return *pair(d, size), size, d.real(0.8, 2), d.real(0.01, 0.05), d.real(0.03, 0.1), d.flag()


def multiscale_similarity(d):
    size, powers = d.whole(2, 4), [d.real(0.1, 0.5) for _ in range(d.whole(2, 4))]
    return *pair(d, size << len(powers) - 1), powers, size, d.real(0.8, 2)


def fraction(d):
    return d.image(), d.either(d.pick(d.whole(1, 10) / 10, d.real(0.05, 1)), np.float32)


def standardization(d):
    # A flat image magnifies the rounding of TensorFlow's float32 sum, unless that sum is exact.
    x = d.image([*PIXELS, bfloat16, np.int32], ranks=(3, 4, 5), least=2)
    return (d.image([np.uint8]) if x.min() == x.max() else x,)


def block(d):
    x = d.image(ranks=(1, 2, 3, 4))
    return x, d.either([d.whole(1, size) for size in x.shape])


def distorted(d, *seeds):
    size = np.array([d.side(), d.pick(d.side(), 640), 3], d.pick(*INDICES))
    boxes = d.boxes(1, d.whole(0, 3), any_order=False).clip(0, 1)
    ranges = d.pick((None, None), ([d.real(0.2, 1), d.real(1, 3)], [d.real(0.01, 0.5), 1]))
    return size, boxes, *seeds, d.amount(0, 1), *ranges, d.pick(None, 1, 5), True


def one_image(*args, **kwargs):
    return lambda d: (d.image(*args, **kwargs),)


def with_both_seeds(name, draw, *tolerance):
    return {
        f"random_{name}": Calls(lambda d: (*draw(d), d.op_seed()), *tolerance),
        f"stateless_random_{name}": Calls(lambda d: (*draw(d), d.seed_pair()), *tolerance),
    }


def factors(d):
    return d.rgb(ADJUSTABLE), d.real(0, 0.9), d.real(1, 2)


colours = one_image(FLOATS, ranks=(1, 2, 3, 4, 5), channels=3)
greys = one_image([*FLOATS, np.uint8, *INDICES], ranks=(2, 3, 4, 5), channels=1)
SSIM_ULPS = 2048  # A variance is a difference of squares, over as little as 0.03 ** 2.
WIDE = np.float32, np.float64
BRIGHTENED = [*PIXELS, bfloat16, np.int8, np.int32]


def photo(d):
    return d.image([np.uint8], [3], d.pick(1, 3))


def file(d, *formats):
    written = io.BytesIO()
    Image.fromarray(d.rgb([np.uint8], [3])).save(written, d.pick(*formats))
    return np.array(written.getvalue(), object)


def decoding(d):
    dtype = np.dtype(d.pick(np.uint8, np.uint16, np.float32))
    return file(d, "JPEG", "PNG", "GIF", "BMP"), d.pick(None, 3), dtype, None, d.flag()


CODECS = {
    "adjust_jpeg_quality": Calls(lambda d: (d.rgb(WIDE, [3]), d.either(d.whole(0, 100)))),
    "decode_and_crop_jpeg": Calls(lambda d: (file(d, "JPEG"), [0, 0, 1, 1], d.pick(0, 1, 3))),
    "decode_bmp": Calls(lambda d: (file(d, "BMP"), d.pick(0, 3, 4))),
    "decode_gif": Calls(lambda d: (file(d, "GIF"),)),
    "decode_image": Calls(decoding, rounds=20),
    "decode_jpeg": Calls(lambda d: (file(d, "JPEG"), d.pick(0, 1, 3), d.pick(1, 2, 8), d.flag())),
    "decode_png": Calls(lambda d: (file(d, "PNG"), d.pick(0, 1, 3, 4))),
    "decode_webp": Calls(lambda d: (file(d, "WEBP"),)),
    "encode_jpeg": Calls(lambda d: (photo(d), "", d.whole(0, 100), d.flag(), d.flag(), d.flag())),
    "extract_jpeg_shape": Calls(lambda d: (file(d, "JPEG"),)),
    "is_jpeg": Calls(lambda d: (file(d, "JPEG", "PNG"),)),
    **with_both_seeds("jpeg_quality", lambda d: (photo(d), d.whole(0, 50), d.whole(51, 100))),
}

IMAGE = {
    **CODECS,
    "adjust_brightness": Calls(lambda d: (d.image(BRIGHTENED, (1, 3, 4)), d.amount(-1, 1))),
    "adjust_contrast": Calls(lambda d: (d.image(ADJUSTABLE, (3, 5)), d.amount(-1, 3)), 4, True),
    "adjust_gamma": Calls(lambda d: (d.rgb(), d.real(0, 3), d.real(0.5, 2)), 2, True),
    "adjust_hue": Calls(lambda d: (d.rgb(ADJUSTABLE), d.amount(-1, 1)), 12, True),
    "adjust_saturation": Calls(lambda d: (d.rgb(ADJUSTABLE), d.amount(0, 3)), 8, True),
    "central_crop": Calls(fraction),
    "combined_non_max_suppression": Calls(combined_suppression),
    "convert_image_dtype": Calls(conversion),
    "crop_and_resize": Calls(sampling, rounds=30),
    "crop_to_bounding_box": Calls(cropping),
    "draw_bounding_boxes": Calls(drawing),
    "extract_glimpse": Calls(glimpses),
    "extract_patches": Calls(patches),
    "flip_left_right": Calls(one_image()),
    "flip_up_down": Calls(one_image()),
    "grayscale_to_rgb": Calls(greys),
    "hsv_to_rgb": Calls(colours, 3, exact_in=WIDE),
    "image_gradients": Calls(one_image(ranks=[4])),
    "non_max_suppression": Calls(suppression),
    "non_max_suppression_overlaps": Calls(suppression_by_overlaps),
    "non_max_suppression_padded": Calls(padded_suppression, rounds=4),
    "non_max_suppression_with_scores": Calls(lambda d: (*suppression(d), d.amount(0, 1)), 2),
    "pad_to_bounding_box": Calls(padding),
    "per_image_standardization": Calls(standardization, 8),
    "psnr": Calls(pair, 4),
    "resize": Calls(resizing),
    "resize_with_crop_or_pad": Calls(lambda d: (d.image(), d.either(d.side()), d.either(d.side()))),
    "resize_with_pad": Calls(lambda d: fitting(d, METHODS + KERNELS), rounds=30),
    "rgb_to_grayscale": Calls(lambda d: (d.rgb(ranks=(1, 2, 3, 4, 5)),), 1, True),
    "rgb_to_hsv": Calls(colours, 1, exact_in=WIDE),
    "rgb_to_yiq": Calls(colours, 2),
    "rgb_to_yuv": Calls(colours, 2),
    "rot90": Calls(lambda d: (d.image(), d.either(d.whole(-5, 5)))),
    "sample_distorted_bounding_box": Calls(lambda d: distorted(d, d.side()), rounds=40),
    "stateless_sample_distorted_bounding_box": Calls(
        lambda d: distorted(d, d.seed_pair()), rounds=100
    ),
    "sobel_edges": Calls(one_image(FLOATS, ranks=[4], least=2), 4, exact_in=WIDE),
    "ssim": Calls(similarity, SSIM_ULPS, rounds=6),
    "ssim_multiscale": Calls(multiscale_similarity, SSIM_ULPS, rounds=4),
    "total_variation": Calls(one_image([*FLOATS, np.int16, *INDICES]), 4),
    "transpose": Calls(one_image()),
    "yiq_to_rgb": Calls(colours, 2),
    "yuv_to_rgb": Calls(colours, 2),
    **with_both_seeds("brightness", lambda d: (d.image(BRIGHTENED), d.real(0, 1))),
    **with_both_seeds("contrast", factors, 4, True),
    **with_both_seeds("crop", block),
    **with_both_seeds("flip_left_right", one_image()),
    **with_both_seeds("flip_up_down", one_image()),
    **with_both_seeds("hue", lambda d: (d.rgb(ADJUSTABLE), d.real(0, 0.5)), 12, True),
    **with_both_seeds("saturation", factors, 8, True),
}


def briefly(table, but=()):
    """For a module that repeats the functions of another."""
    return {name: x._replace(rounds=1) for name, x in table.items() if not name.startswith(but)}


IMAGE_V1 = briefly(IMAGE, but=("stateless", "resize_with_pad")) | {
    "crop_and_resize": Calls(sampling),
    "draw_bounding_boxes": Calls(drawing_v1),
    "extract_glimpse": Calls(glimpses),
    "extract_image_patches": Calls(patches),
    "resize": Calls(resizing_v1, rounds=30),
    "resize_area": Calls(lambda d: resizing_op(d)[:3], rounds=30),
    "resize_bicubic": Calls(resizing_op, rounds=30),
    "resize_bilinear": Calls(resizing_op, rounds=30),
    "resize_image_with_crop_or_pad": IMAGE["resize_with_crop_or_pad"],
    "resize_image_with_pad": Calls(lambda d: fitting(d, METHODS)),
    "resize_images": Calls(resizing_v1),
    "resize_nearest_neighbor": Calls(resizing_op, rounds=30),
    "sample_distorted_bounding_box": Calls(lambda d: distorted(d, d.side(), d.side())),
    "transpose_image": IMAGE["transpose"],
}


def shape(d):
    return d.either([d.whole(0, 11) for _ in range(d.whole(0, 3))], d.pick(*INDICES))


def bounds(d, dtypes=FLOATS + INDICES):
    dtype = d.pick(*dtypes)
    if dtype in FLOATS:
        low, high = d.pick(0, d.real(-5, 0)), d.pick(None, d.either(d.real(1, 300), dtype))
        return d.either(low, dtype), high, np.dtype(dtype)
    reach = d.pick(10, 1000, np.iinfo(dtype).max)
    low, high = d.whole(-reach, 0), d.whole(1, reach)
    return d.either(low, dtype), d.either(high, dtype), np.dtype(dtype)


def stateless_bounds(d):
    whole_range = None, None, np.dtype(d.pick(*INTEGERS[4:]))
    return d.pick(*[bounds(d)] * 3, whole_range)


def moments(d):
    dtype = d.pick(*FLOATS)
    return d.either(d.real(-2, 2), dtype), d.either(d.real(0.1, 3), dtype), np.dtype(dtype)


def algorithm(d):
    return d.pick("auto_select", "philox")


def stateless(draw):
    return lambda d: (shape(d), d.seed_pair(), *draw(d), None, algorithm(d))


def stateful(draw):
    return lambda d: (shape(d), *draw(d), d.op_seed())


RANDOM = {
    "fold_in": Calls(lambda d: (d.seed_pair(), d.either(d.side(), d.pick(*INDICES)), algorithm(d))),
    "normal": Calls(stateful(moments), 4, rounds=30),
    "shuffle": Calls(lambda d: (d.image(ranks=(1, 2, 3)), d.op_seed()), rounds=30),
    "split": Calls(lambda d: (d.seed_pair(), d.either(d.side()), algorithm(d))),
    "stateless_normal": Calls(stateless(moments), 4, rounds=30),
    "stateless_truncated_normal": Calls(stateless(moments), 4, rounds=30),
    "stateless_uniform": Calls(stateless(stateless_bounds), rounds=40),
    "truncated_normal": Calls(stateful(moments), 4, rounds=30),
    "uniform": Calls(stateful(bounds), rounds=40),
}

MODULES = {
    "image": IMAGE,
    "compat.v1.image": IMAGE_V1,
    "random": RANDOM,
    "compat.v1.random": briefly(RANDOM),
}
CALLS = {
    f"{module}.{name}": calls for module, table in MODULES.items() for name, calls in table.items()
}
