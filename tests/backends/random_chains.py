"""Random chains of the ops that fuse. Each link is drawn for the tensor that it is to take."""

import numpy as np

import pixgraph as pg

raw = pg.raw_ops

FLOATS = [pg.float32, pg.float16, pg.bfloat16]
DTYPES = [*FLOATS, pg.float64, pg.uint8, pg.int8, pg.uint16, pg.int16, pg.int32, pg.int64]
SPECIAL = [0.0, -0.0, 0.5, 1.5, -2.5, 255.0, 256.0, 1e-40, 7e4, np.inf, -np.inf, np.nan]


def choice(rng, options):
    return options[rng.integers(len(options))]


def numbers(rng, shape, dtype, special=0.0):
    numpy_type = dtype.as_numpy_dtype
    if dtype.is_integer:
        limits = np.iinfo(numpy_type)
        return rng.integers(limits.min, limits.max, shape, numpy_type, endpoint=True)
    plain = rng.uniform(-0.2, 1.2, shape) * choice(rng, [1, 1, 255])
    with np.errstate(over="ignore"):
        return np.where(rng.random(shape) < special, rng.choice(SPECIAL, shape), plain).astype(
            numpy_type
        )


def operand(rng, x):
    rank = len(x.shape)
    shapes = [(), (), (1,), x.shape[-1:], (x.shape[0], *[1] * (rank - 1)), x.shape[-2:]]
    shapes.append((x.shape[0], 1, 1, x.shape[-1]) if rank == 4 else ())
    y = numbers(rng, tuple(choice(rng, shapes)), x.dtype, special=0.1)
    return np.asarray(y % 100 + 1) if x.dtype.is_integer and rng.random() < 0.7 else y


def cast(rng, x):
    dtype = choice(rng, [pg.float32] * 8 + [pg.uint8] * 2 + DTYPES)
    if rng.random() < 0.5:
        return lambda x: pg.image.convert_image_dtype(x, dtype, saturate=True)
    return lambda x: pg.cast(x, dtype)


def binary(rng, x):
    ops = [raw.AddV2, raw.Sub, raw.Mul, raw.RealDiv, raw.FloorDiv, raw.Minimum, raw.Maximum]
    op, y = choice(rng, [*ops, raw.SquaredDifference]), operand(rng, x)
    return choice(rng, [lambda x: op(x=x, y=y), lambda x: op(x=y, y=x)])


def unary(rng, x):
    ops = [raw.Abs, raw.Neg, raw.Square, raw.Sqrt, raw.Floor, raw.Ceil, raw.Round, raw.Reciprocal]
    op, activation = choice(rng, ops), choice(rng, [raw.Relu, raw.Relu6])
    bias = numbers(rng, x.shape[-1:], x.dtype)
    options = [lambda x: activation(features=x), lambda x: raw.BiasAdd(value=x, bias=bias)]
    return choice(rng, [lambda x: op(x=x)] * 3 + options)


def clip(rng, x):
    low, high = numbers(rng, 2, x.dtype, special=0.5)
    return lambda x: raw.ClipByValue(t=x, clip_value_min=low, clip_value_max=high)


def colour(rng, x):
    amount = rng.uniform(-1, 2)
    return choice(
        rng,
        [
            lambda x: raw.AdjustHue(images=x, delta=amount),
            lambda x: raw.AdjustSaturation(images=x, scale=amount),
            lambda x: raw.AdjustContrastv2(images=x, contrast_factor=amount),
            lambda x: raw.RGBToHSV(images=x),
            lambda x: raw.HSVToRGB(images=x),
            pg.image.rgb_to_grayscale,
            pg.image.grayscale_to_rgb,
            pg.image.rgb_to_yuv,
            lambda x: pg.addons.image.adjust_hsv_in_yiq(x, amount, 1.2, 0.9),
        ],
    )


def cut(rng, x):
    def entry(size):
        first = int(rng.integers(size // 3 + 1))
        return choice(
            rng,
            [slice(None), slice(None, None, -1), slice(first, None, 2), slice(first, size - first)],
        )

    some = [entry(size) if rng.random() < 0.6 else slice(None) for size in x.shape]
    if len(some) == 4 and rng.random() < 0.9:
        some[0] = slice(None)
    begin = [0, *(size // 4 for size in x.shape[1:-1]), 0]
    axis, channels = int(rng.integers(-3, 0)), rng.integers(x.shape[-1], size=3)
    return choice(
        rng,
        [
            lambda x: x[tuple(some)],
            lambda x: x[tuple(some)],
            lambda x: x[..., -1],
            lambda x: raw.Slice(input=x, begin=begin, size=[-1] * len(begin)),
            lambda x: raw.ReverseV2(tensor=x, axis=[axis]),
            lambda x: raw.GatherV2(params=x, indices=channels, axis=-1),
            lambda x: raw.Tile(input=x, multiples=[1] * (len(begin) - 2) + [2, 1]),
        ],
    )


def flip(rng, x):
    flips = (
        rng.random(choice(rng, [(), (x.shape[0], *[1] * (len(x.shape) - 1)), x.shape[-1:]])) < 0.5
    )
    axis = choice(rng, [-3, -2])
    return lambda x: pg.where(flips, raw.ReverseV2(tensor=x, axis=[axis]), x)


def blur(rng, x):
    if x.shape[-1] > 4:
        raise ValueError("It would be a network's layer, and go to ONNX Runtime.")
    weights = numbers(
        rng, (*rng.integers(1, 6, 2), x.shape[-1], choice(rng, [1, 1, 1, 2])), x.dtype
    )
    attrs = {"strides": [1, 1, 1, 1], "padding": choice(rng, ["SAME", "VALID"])}
    return lambda x: raw.DepthwiseConv2dNative(input=x, filter=weights, **attrs)


def pad(rng, x):
    paddings = rng.integers(0, np.minimum(x.shape, 9), (2, len(x.shape))).T
    paddings[-1] *= rng.random() < 0.1 or len(x.shape) == 2
    paddings[0] *= len(x.shape) < 4
    mode, value = choice(rng, ["REFLECT", "SYMMETRIC"]), numbers(rng, (), x.dtype)
    return choice(
        rng,
        [
            lambda x: raw.Pad(input=x, paddings=paddings),
            lambda x: raw.PadV2(input=x, paddings=paddings, constant_values=value),
            lambda x: raw.MirrorPad(input=x, paddings=paddings, mode=mode),
        ],
    )


def reshape(rng, x):
    if len(x.shape) < 4:
        axis = choice(rng, [0, 0, -1])
        return lambda x: pg.expand_dims(x, axis)
    return choice(
        rng,
        [
            lambda x: pg.squeeze(x),
            lambda x: x[0],
            lambda x: pg.reshape(x, pg.shape(x)),
            lambda x: pg.ensure_shape(x, [None] * 4),
            lambda x: pg.reshape(x, [1, -1, *x.shape[2:]]),
        ],
    )


def _size(rng, x, most):
    scale = choice(rng, [0.2, 0.45, 0.9, 1.3, 2.5])
    return [int(np.clip(side * scale * rng.uniform(0.8, 1.2), 2, most)) for side in x.shape[-3:-1]]


def resize(rng, x, most=150):
    methods = ["bilinear"] * 4 + ["nearest", "bicubic", "area", "lanczos3"]
    size, method, antialias = _size(rng, x, most), choice(rng, methods), rng.random() < 0.2
    return lambda x: pg.image.resize(x, size, method, antialias=antialias)


def crop(rng, x, most=40):
    boxes = np.float32(rng.uniform(-0.2, 1.2, (2, 4)))
    images, size = np.int32(rng.integers(x.shape[0], size=2)), _size(rng, x, most)
    method = choice(rng, ["bilinear", "nearest"])
    return lambda x: pg.image.crop_and_resize(x, boxes, images, size, method, 0.25)


def warp(rng, x, most=150):
    side, count = max(x.shape[-3:-1]), choice(rng, [1, x.shape[0]])
    spread = np.array([0.4, 0.4, side / 4, 0.4, 0.4, side / 4, 0.5 / side, 0.5 / side])
    spread[6:] *= rng.integers(2)
    transforms = np.float32(rng.normal([1, 0, 0, 0, 1, 0, 0, 0], spread, (count, 8)))
    arguments = {
        "output_shape": _size(rng, x, most),
        "fill_value": choice(rng, [0.0, 0.0, 3.0]),
        "interpolation": choice(rng, ["BILINEAR", "BILINEAR", "NEAREST"]),
        "fill_mode": choice(rng, ["CONSTANT", "CONSTANT", "REFLECT", "WRAP", "NEAREST"]),
    }
    return lambda x: raw.ImageProjectiveTransformV3(images=x, transforms=transforms, **arguments)


LINKS = [cast, binary, binary, unary, clip, colour, colour, cut, flip, blur, pad, reshape]
LINKS += [resize, crop, warp, warp]


def grown(rng, images, kinds):
    """Return a function with a link of each kind that takes its input, and its eager result."""
    links, x = [], pg.constant(images)
    for kind in kinds:
        if len(x.shape) < 2 or 0 in x.shape:
            break
        try:
            link = kind(rng, x)
            x = link(x)
        except (TypeError, ValueError, pg.errors.OpError):  # A dtype or a rank.
            continue
        links.append(link)

    def chain(x):
        for link in links:
            x = link(x)
        return x

    return chain, x.numpy()


def random_case(seed):
    """Return images, a chain, and what it gives op by op."""
    rng = np.random.default_rng(seed)
    sides = tuple(rng.integers(2, 90, 2))
    channels = choice(rng, [3, 3, 3, 3, 1, 2, 4, 21])
    shape = choice(rng, [(1, *sides, channels), (3, *sides, channels), (*sides, channels)])
    dtype = choice(rng, [pg.uint8] * 6 + [pg.float32] * 6 + DTYPES)
    images = numbers(rng, (70, 67) if rng.random() < 0.05 else shape, dtype, choice(rng, [0, 0.05]))
    kinds = [cast] * rng.integers(2) + [choice(rng, LINKS) for _ in range(rng.integers(2, 12))]
    return images, *grown(rng, images, kinds)


def assert_same_bits(got, expected, where=""):
    """But for which NaN a NaN is."""
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), where
    bits = f"u{got.dtype.itemsize}"
    with np.errstate(invalid="ignore"):
        same = (got.view(bits) == expected.view(bits)) | ((got != got) & (expected != expected))
    assert same.all(), f"{where}: {got[~same][:8]} != {expected[~same][:8]}"
