"""Where the channels are, and how a window slides over any number of spatial axes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pixgraph._src.core import deadlines, limits
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array, namespace, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.shapes import Dim, Dims, count_elements

PADDING = "padding: {'SAME', 'VALID'}"
ANY_PADDING = ["padding: {'SAME', 'VALID', 'EXPLICIT'}", "explicit_paddings: list(int) = []"]
FORMAT_2D = "data_format: {'NHWC', 'NCHW'} = \"NHWC\""
FORMAT_3D = "data_format: {'NDHWC', 'NCDHW'} = \"NDHWC\""
FORMAT_VECTORS = "data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = \"NHWC\""

Index: TypeAlias = tuple[Any, ...]


def unwrapped(x: Array) -> Array:
    """Return a quantized array as the integers that it holds, and any other as it is."""
    return x[x.dtype.names[0]] if x.dtype.names else x


class Layout:
    """A `data_format`. Kernels work inside it, on [batch, *spatial axes, channels]."""

    def __init__(self, rank: int, data_format: str) -> None:
        self.rank = rank
        self._first = data_format.startswith("NC") or data_format == "CHANNELS_FIRST"
        self._vectors = data_format == "NCHW_VECT_C"  # [batch, channels / 4, height, width, 4]

    def inward(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """Return what is given for each axis, with the channels last."""
        return (values[0], *values[2:], values[1]) if self._first else tuple(values)

    def outward(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return (values[0], values[-1], *values[1:-1]) if self._first else tuple(values)

    def read_shape(self, images: Operand) -> Dims:
        if not self._vectors:
            return self.inward(images.with_rank(self.rank))
        batch, vectors, height, width, _ = images.with_shape(None, None, None, None, 4)
        return batch, height, width, count_elements((vectors, 4))

    def write_shape(self, dims: Dims) -> Dims:
        if not self._vectors:
            return self.outward(dims)
        *rest, channels = dims
        if channels and channels % 4:
            raise ValueError(f"NCHW_VECT_C holds channels in fours, and cannot hold {channels}.")
        return *self.outward((*rest, channels and channels // 4)), 4

    def read(self, images: Array) -> Array:
        if not self._vectors:
            return images.transpose(self.inward(range(self.rank)))
        batch, vectors, height, width, _ = images.shape
        return images.transpose(0, 2, 3, 1, 4).reshape(batch, height, width, vectors * 4)

    def write(self, images: Array) -> Array:
        if not self._vectors:
            return images.transpose(self.outward(range(self.rank)))
        return images.reshape(*images.shape[:3], images.shape[3] // 4, 4).transpose(0, 3, 1, 2, 4)


class Axis(NamedTuple):
    """How a window moves along one spatial axis."""

    size: int
    taps: int
    stride: int
    rate: int  # The distance between taps.
    before: int
    after: int
    steps: int

    @classmethod
    def plan(cls, size: int, taps: int, stride: int, rate: int, padding: Any) -> Axis:
        span = (taps - 1) * rate + 1
        if padding == "SAME":
            total = max((-(-size // stride) - 1) * stride + span - size, 0)
            padding = total // 2, total - total // 2
        before, after = (0, 0) if padding == "VALID" else padding
        steps = math.trunc((before + size + after - span + stride) / stride)
        if steps < 0:
            raise ValueError(f"a window that spans {span} does not fit an axis of size {size}.")
        return cls(size, taps, stride, rate, before, after, steps)

    def trimmed(self) -> Axis:
        """Return a pool's axis without the taps that meet only padding, at every step."""
        first = max(self.before - max(self.steps - 1, 0) * self.stride, 0)
        last = max(self.taps - self.before - max(self.size, 1), 0)
        before, after = self.before - first, self.after - last
        return self._replace(taps=self.taps - first - last, before=before, after=after)

    def overlaps(self) -> Iterator[tuple[int, slice, slice]]:
        """Yield each tap that meets pixels, the steps at which it does, and those pixels."""
        lowest = max(-(((self.steps - 1) * self.stride - self.before) // self.rate), 0)
        for tap in range(lowest, min(self.taps, -(-(self.before + self.size) // self.rate))):
            offset = tap * self.rate - self.before
            first = max(-(offset // self.stride), 0)
            last = min(-((offset - self.size) // self.stride), self.steps)
            if first < last:
                start, stop = (offset + step * self.stride for step in (first, last))
                yield tap, slice(first, last), slice(start, stop, self.stride)


class Sweep:
    """A window's path over images of one size."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self.sizes, self.taps, *_, self.steps = zip(*axes, strict=True)

    def padded(self, images: Array) -> Array:
        borders = [(0, 0), *((axis.before, axis.after) for axis in self.axes), (0, 0)]
        if not any(map(any, borders)):
            return images
        limits.check_array(np.add(images.shape, np.sum(borders, 1, object)), images.dtype)
        return namespace(images).pad(images, borders)

    def overlaps(self) -> Iterator[tuple[Index, Index, Index]]:
        """Yield each tap, a part of the output, and the part of the bare images that it reads."""
        for each in itertools.product(*(axis.overlaps() for axis in self.axes)):
            deadlines.check()
            tap, steps, pixels = zip(*each, strict=True)
            yield tap, (slice(None), *steps), (slice(None), *pixels)

    @replaceable
    def windows(self, images: Array) -> Array:
        """Return a view of the padded images, of shape [batch, *steps, *taps, channels]."""
        padded = self.padded(images)
        image, *spatial, channel = padded.strides
        pairs = list(zip(self.axes, spatial, strict=True))
        return np.lib.stride_tricks.as_strided(
            padded,
            (len(padded), *self.steps, *self.taps, padded.shape[-1]),
            (image, *(a.stride * s for a, s in pairs), *(a.rate * s for a, s in pairs), channel),
            writeable=False,
        )


class Window(Layout):
    """The attrs of an op that slides a window over tensors of some rank."""

    def __init__(self, rank: int, attrs: Attrs) -> None:
        super().__init__(rank, attrs.get("data_format", "NHWC"))
        rates = "rates" if "rates" in attrs else "dilations"
        self.strides = self.spatial("strides", attrs["strides"])
        self.rates = self.spatial(rates, attrs.get(rates) or [1] * rank)
        self.paddings = self._paddings(attrs["padding"], attrs.get("explicit_paddings", ()))

    def spatial(self, name: str, values: Sequence[int]) -> tuple[int, ...]:
        """Return the spatial part of an attr that has a number for each axis."""
        if len(values) == self.rank and min(values) >= 1 and max(values) < 1 << 31:
            batch, *spatial, channels = self.inward(values)
            if batch == channels == 1:
                return tuple(spatial)
        raise ValueError(
            f"{name} must be {self.rank} positive int32s, with 1 for the batch and the channels, "
            f"got {list(values)}."
        )

    def _paddings(self, padding: str, explicit: Sequence[int]) -> Sequence[Any]:
        count = 2 * self.rank
        if len(explicit) != (count if padding == "EXPLICIT" else 0) or min(explicit, default=0) < 0:
            raise ValueError(
                f"explicit_paddings must be {count} sizes if padding is EXPLICIT, else none."
            )
        if not explicit:
            return [padding] * (self.rank - 2)
        batch, *spatial, channels = self.inward(
            list(zip(explicit[::2], explicit[1::2], strict=True))
        )
        if any(batch + channels):
            raise ValueError("explicit_paddings must be 0 for the batch and the channels.")
        return spatial

    def over(self, shape: Sequence[int], taps: Sequence[int]) -> Sweep:
        """Return the path over images of a shape that has its channels last."""
        return Sweep(
            list(map(Axis.plan, shape[1:-1], taps, self.strides, self.rates, self.paddings))
        )

    def steps(self, sizes: Sequence[Dim], taps: Sequence[Dim]) -> list[Dim]:
        each: Any = zip(sizes, taps, self.strides, self.rates, self.paddings, strict=True)
        return [None if None in axis else Axis.plan(*axis).steps for axis in each]
