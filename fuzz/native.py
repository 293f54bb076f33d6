"""The native module's functions, called as Python never would. `make fuzz-native` runs this.

An input spells out some images, a chain of stages on them, and a function that ends the chain. Most
arguments fit one another, and a few do not. Besides a sanitizer's report, a result that depends on
the instruction set or on the threads is a finding.
"""

import math

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.ops.image.stages import dtype_of

COVERED = [__name__]

SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 0]
IMPOSSIBLE = [2**31, 2**32 + 1, 2**63, 2**64 - 1]
ODD = [0, -0.0, 1, -1, 0.5, -0.5, 1e-45, 1e-8, 255, 65536, 2**23, 2**24, 2**31, -(2**31), 2**63]
ODD += [3e38, -3e38, math.inf, -math.inf, math.nan]
MOST_ELEMENTS = 1 << 17  # Of a larger stage, only a few pixels are computed.
MOST_WARPED = 1 << 24
IDENTITY = np.float32([1, 0, 0, 0, 1, 0, 0, 0])
F32, U8 = native.Element.float32, native.Element.uint8


class Choices:
    """Reads an input a byte at a time, and zeros after its end."""

    def __init__(self, data):
        self._bytes = iter(data)

    def byte(self):
        return next(self._bytes, 0)

    def of(self, options):
        options = list(options)
        return options[self.byte() % len(options)]

    def flag(self):
        return self.of([False, True])

    def rarely(self):
        return self.byte() >= 248

    def size(self, large=()):
        return self.of([*IMPOSSIBLE, *large * 3]) if self.rarely() else self.of(SIZES)

    def about(self, size):
        """The size that fits, or now and then another."""
        return self.of(SIZES) if self.rarely() else size

    def number(self):
        return self.of(ODD) if self.byte() >= 192 else (self.byte() - 96) / 64

    def floats(self, *shape, scale=1):
        """Numbers around 0 to `scale`, with a few odd ones. They are coarse, so that some tie."""
        values = (self.rng().integers(-4, 21, shape) * (scale / 16)).astype(np.float32)
        for _ in range(self.byte() % 4 if values.size else 0):
            values.flat[self.byte() % values.size] = self.number()
        return values

    def indices(self, limit, *shape):
        values = self.rng().integers(max(limit, 1), size=shape, dtype=np.int32)
        if self.flag():
            values.sort()
        if self.rarely() and values.size:
            values.flat[-1] = self.of([-1, -(2**31), 2**31 - 1, limit, limit - 1])
        return values

    def rng(self):
        return np.random.default_rng(self.byte())

    def images(self, shape, element):
        if element.name.startswith("float"):
            with np.errstate(over="ignore"):
                array = self.floats(*shape).astype(element.name)
        else:
            bits = np.dtype("int16" if element.name == "bfloat16" else element.name).itemsize
            top = self.of([256, 2])
            array = self.rng().integers(top, size=(*shape[:3], shape[3] * bits), dtype=np.uint8)
            array = array.view(f"u{bits}")
        if self.rarely():  # Misaligned.
            array = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(shape)
        return native.source(array, element)

    def like(self, *shape, element=F32):
        shape = [self.about(size) for size in shape]
        element = self.of(native.Element) if self.rarely() else element
        return self.images(shape if math.prod(shape) <= MOST_ELEMENTS else [1] * 4, element)

    def transforms(self, batch):
        matrices = np.tile(IDENTITY, (self.about(self.of([1, batch])), 1))
        for _ in range(self.byte() % 6 if matrices.size else 0):
            matrices.flat[self.byte() % matrices.size] = self.number() * self.of([1, 0.01, 1])
        return matrices

    def boxes(self, batch):
        count = self.of([1, 2, 3, 9, 0])
        return self.floats(count, 4), self.indices(batch, self.about(count))

    def taps(self, inputs):
        shape = self.of(SIZES), self.of([*SIZES[:6], 0])
        return self.indices(inputs, *shape), self.floats(shape[0], self.about(shape[1]))

    def fill(self, x):
        return bytes([self.of([0, 63, 255])]) * self.about(dtype_of(x).itemsize)


def as_element(x, element):
    return native.convert(native.convert(x, F32), element)


def add_stage(c, x):
    batch, height, width, channels = x.shape
    rows, columns = [1500, 1500, 2**24 + 3, 2**31 - 1], [1500, 1500, 2**14 + 3]
    modes = c.of(native.Interpolation), c.of(native.FillMode)
    fits_window = max(height, width) < MOST_WARPED and math.prod(x.shape) < MOST_WARPED
    is_small = math.prod(x.shape) <= MOST_ELEMENTS

    def warp():
        transforms = c.transforms(batch)
        return native.warp(x, transforms, c.size(rows), c.size(columns), *modes, c.fill(x))

    def crop():
        return native.crop(x, *c.boxes(batch), c.size(rows), c.size(columns), modes[0], c.number())

    def calculate():
        operands = c.floats(c.about(c.of([1, batch])), c.about(c.of([1, channels])))
        return native.calculate(as_element(x, F32), c.of(native.Arithmetic), c.flag(), operands)

    def choose():
        other = c.like(*x.shape, element=x.element) if c.flag() else add_stage(c, x)
        return native.choose_images(x, other, c.indices(2, c.about(batch)))

    def correlate():
        window = (c.of([1, 2, 3, 5, 0]) for _ in range(2))
        return native.correlate(x, c.floats(*window, c.about(channels)))

    stages = [
        lambda: native.resize_bilinear(x, c.size(rows), c.size(columns), c.flag(), c.flag()),
        lambda: warp() if fits_window else x,
        crop,
        lambda: picked(c, x, SIZES),
        lambda: native.pick_channels(x, c.indices(channels, c.of([1, 3, 2, 4, 0]))),
        lambda: native.pad(x, c.size(rows), c.size(), c.size(columns), c.size(), c.fill(x)),
        lambda: native.filter_rows(x, *c.taps(height), c.number()),
        lambda: native.filter_columns(x, *c.taps(width)),
        correlate,
        lambda: native.convert(x, c.of(native.Element)),
        lambda: native.cast(native.cast(x, F32), c.of(native.Element)),
        calculate,
        choose,
        lambda: native.recolour(x, c.of(native.Colour), c.number()),
        lambda: native.mix_channels(x, c.floats(3, 3)),
        lambda: native.multiply_pixels(as_element(x, F32), c.floats(3, c.about(c.of([1, 3])))),
        lambda: native.adjust_contrast(x, c.number()) if is_small else x,
    ]
    return c.of(stages)()


def picked(c, x, counts):
    return native.pick_pixels(x, *(c.indices(size, c.of(counts)) for size in x.shape[1:3]))


def finish(c, x):
    """Return the arrays that one of the functions that take a whole stage gives."""
    batch, _, width, channels = x.shape
    modes = c.of(native.Interpolation), c.of(native.FillMode)
    size = c.size(), c.size()
    small = [side % 67 for side in size]
    real = c.of([F32, native.Element.float64])

    def pixels():
        return [np.frombuffer(native.materialize(x), dtype_of(x))]

    def labels():
        grey = x if c.rarely() else native.pick_channels(x, np.int32([0]))
        return [np.frombuffer(native.label_regions(grey, c.flag()), np.int64)]

    def distances():
        return read(real, native.distances_to_zero(as_element(x, U8), real, c.number()))

    def resampled():
        points = c.floats(c.about(batch), *small, c.about(2), scale=width).astype(real.name)
        inputs = x if c.rarely() else as_element(x, real), native.source(points, real)
        if c.flag():
            return read(inputs[0].element, native.resample(*inputs))
        grads = c.like(batch, *small, channels, element=real)
        return read(inputs[0].element, *native.resample_grad(*inputs, grads))

    def warp_gradient():
        own, transforms = x if c.rarely() else as_element(x, F32), c.transforms(batch)
        if c.flag():
            return read(F32, native.warp_grad_images(own, transforms, *size, *modes))
        images = c.like(batch, *small, channels)
        return [
            np.array(native.warp_grad_transforms(own, images, transforms, modes[1], c.number()))
        ]

    def crop_gradient():
        own, count = x if c.rarely() else as_element(x, F32), c.of([1, 2, 0])
        boxes = c.floats(c.about(batch), 4), c.indices(count, c.about(batch))
        if c.flag():
            return read(F32, native.crop_grad_images(own, *boxes, count, *size, modes[0]))
        images = c.like(count, *small, channels, element=c.of([F32, U8]))
        return read(F32, native.crop_grad_boxes(own, images, *boxes, c.flag()))

    return c.of([pixels] * 5 + [labels, distances, resampled, warp_gradient, crop_gradient])()


def read(element, *buffers):
    return [np.frombuffer(buffer, element.name) for buffer in buffers]


def chain(c):
    shape = c.of([1, 2, 1, 3, 1, 0]), c.of(SIZES), c.of(SIZES), c.of([3, 1, 3, 4, 2, 3, 5, 17, 0])
    x = c.images(shape, c.of([U8, F32] * 4 + list(native.Element)))
    for _ in range(c.byte() % 6):
        try:
            x = add_stage(c, x)
        except (ValueError, MemoryError):
            continue
    return finish(c, x if math.prod(x.shape) <= MOST_ELEMENTS else picked(c, x, SIZES[:4]))


def matching(c):
    rows, columns = (c.of([*SIZES, 200]) for _ in range(2))
    results = [np.zeros(c.about(size), np.int32) for size in (rows, columns)]
    limit = c.of([0, -1, 1, 5, 2**63 - 1, -(2**63)])
    native.match_greedily(c.floats(rows, columns), limit, *results)
    return results


def suppression(c):
    batch, count, classes = c.of([1, 2, 0]), c.of([*SIZES, 300, 2500]), c.of([1, 3, 0])
    boxes = c.floats(c.about(batch), c.about(count), c.about(c.of([1, classes])), 4)
    if c.flag():  # Small boxes, of which many are kept.
        boxes[..., :2] *= c.floats(*boxes.shape[:3], 2)
        boxes[..., 2:] = boxes[..., :2] + np.float32(0.01)
    kept = c.about(batch), c.about(classes), c.of([*SIZES, count])
    results = np.zeros(kept, np.int32), np.zeros(kept, np.float32), np.zeros(kept[:2], np.int32)
    rules = c.number(), c.number(), c.number() if c.flag() else 0
    native.suppress_boxes(boxes, c.floats(batch, count, classes), *rules, *results)
    return results


def overlaps(c):
    count = c.of(SIZES)
    arrays = c.floats(count, c.about(count)), c.floats(c.about(count))
    return [np.array(native.suppress_overlaps(*arrays, c.size(), c.number(), c.number()))]


def packing(c):
    shape = c.of([1, 2, 0]), c.of(SIZES), c.of(SIZES), c.of([1, 2, 3, 4, 12, 16, 0])
    steps = [slice(None, None, c.of([1, -1, 2, -3])) for _ in range(3 + c.rarely())]
    view = c.rng().integers(256, size=shape, dtype=np.uint8)[*steps]
    return read(U8, native.pack_pixels(view.swapaxes(1, 2) if c.flag() else view))


def numbers(c):
    sines, words = c.floats(c.of(SIZES), c.of(SIZES), scale=10), np.zeros((c.of(SIZES), 4), "u4")
    native.take_sines(sines)
    native.philox(*(c.of([c.byte(), *IMPOSSIBLE]) for _ in range(4)), words)
    return sines, words


def results(data):
    """Return the bytes that an input computes. NaNs may differ in their bits, and count alike."""
    c = Choices(data)
    with np.errstate(all="ignore"):
        try:
            arrays = c.of([chain] * 10 + [matching, suppression, overlaps, packing, numbers])(c)
        except (ValueError, MemoryError) as refusal:
            return str(refusal).encode()
        return b"".join(np.where(x != x, x.dtype.type(7), x).tobytes() for x in arrays)


def seeds(count=300):
    return [np.random.default_rng(seed).bytes(160) for seed in range(count)]


def run(data):
    plainest, *_, best = native.supported_targets() * 2
    both = []
    for target, threads in [(plainest, 1), (best, 2)]:
        native.cap_target(target)
        native.set_num_threads(threads)
        both.append(results(data))
    assert both[0] == both[1], f"{plainest} and {best} differ."
