"""The windows of pooling ops, and the mean of each. Padding does not count towards it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op, ops
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.ops.common import along, as_sizes, splice, widen_halves
from pixgraph._src.ops.nn.windows import (
    FORMAT_2D,
    FORMAT_3D,
    PADDING,
    Layout,
    Sweep,
    Window,
)


class Pool(Window):
    """The attrs of a pooling op. With `channels_too`, it may pool runs of channels instead."""

    def __init__(self, rank: int, attrs: Attrs, channels_too: bool = False) -> None:
        ksize, self.run = attrs["ksize"], 1
        if channels_too and len(ksize) == rank:
            *spatial, run = Layout(rank, attrs["data_format"]).inward(ksize)
            if run > 1:
                if set(spatial) != {1} or list(attrs["strides"]) != list(ksize):
                    raise ValueError("to pool channels, ksize must be strides, and 1 elsewhere.")
                ksize, self.run, attrs = [1] * rank, run, {**attrs, "strides": [1] * rank}
        super().__init__(rank, attrs)
        self.taps = self.spatial("ksize", ksize)
        for taps, padding in zip(self.taps, self.paddings, strict=True):
            if not isinstance(padding, str) and max(padding) >= taps:
                raise ValueError(f"a window of {taps} needs narrower padding, got {list(padding)}.")

    def sweep(self, shape: Sequence[int]) -> Sweep:
        return self.over(shape, self.taps)

    def output_shape(self, images: Operand) -> Dims:
        batch, *sizes, channels = self.read_shape(images)
        if channels and channels % self.run:
            raise images.refuse(f"have a multiple of {self.run} channels")
        steps = self.steps(sizes, self.taps)
        return self.write_shape((batch, *steps, channels and channels // self.run))

    def input_shape(self, images: Operand, *pooled: Operand) -> Dims:
        """Return the shape of the images, given tensors that must be shaped as their output."""
        for each in pooled:
            each.with_shape(*self.output_shape(images))
        return images.with_rank(self.rank)


@replaceable
def over_windows(images: Array, sweep: Sweep, combine: np.ufunc, start: Any) -> Array:
    """Combine the pixels of each window, an axis at a time."""
    for place, axis in enumerate(sweep.axes, 1):
        if axis.steps == 1:  # As in global pooling, where there are many taps.
            window = along(images, place, slice(max(axis.taps - axis.before, 0)))
            images = combine.reduce(window, place, images.dtype, keepdims=True, initial=start)
            continue
        shape: Any = splice(images.shape, place, axis.steps)
        result = np.full(shape, start, images.dtype)
        for _, steps, pixels in axis.overlaps():
            deadlines.check()
            part = along(result, place, steps)
            combine(part, along(images, place, pixels), out=part)
        images = result
    return images


@replaceable
def back_over_windows(g: Array, sweep: Sweep) -> Array:
    """Add each window's value to all of its pixels."""
    for place, axis in enumerate(sweep.axes, 1):
        shape: Any = splice(g.shape, place, axis.size)
        total = np.zeros(shape, g.dtype)
        for _, steps, pixels in axis.overlaps():
            deadlines.check()
            along(total, place, pixels)[...] += along(g, place, steps)
        g = total
    return g


def window_attrs(rank: int) -> list[str]:
    return [f"{name}: list(int) >= {rank}" for name in ("ksize", "strides")]


def _counts(sweep: Sweep, dtype: Any) -> Array:
    return over_windows(np.ones((1, *sweep.sizes, 1), dtype), sweep, np.add, 0)


def _average(name: str, source: str, rank: int, data_format: str) -> Op:
    specs = [*window_attrs(rank), PADDING, data_format, "T: {floats}"]

    @op(name, [f"{source}: T"], ["output: T"], specs)
    def forward(images: Array, **attrs: Any) -> Array:
        """Return the mean of each window, over the part of it that is not padding."""
        pool = Pool(rank, attrs)
        images = pool.read(widen_halves(images))
        sweep = pool.sweep(images.shape)
        return pool.write(over_windows(images, sweep, np.add, 0) / _counts(sweep, images.dtype))

    @op(
        f"{name}Grad",
        ["orig_input_shape: int32", "grad: T"],
        ["output: T"],
        specs,
        static=["orig_input_shape"],
        summary=f"Return the gradient of {name} for an input of shape `orig_input_shape`.",
    )
    def backward(sizes: list[int], g: Array, **attrs: Any) -> Array:
        pool = Pool(rank, attrs)
        g, sweep = pool.read(widen_halves(g)), pool.sweep(pool.inward(sizes))
        # In TensorFlow's gradient, a window that is larger than the axis always runs to its end.
        sweep = Sweep([a._replace(taps=a.taps + a.before * (a.taps > a.size)) for a in sweep.axes])
        return pool.write(back_over_windows(g / _counts(sweep, g.dtype), sweep))

    @backward.shape
    def _(sizes: Operand, g: Operand, **attrs: Any) -> Shape:
        return Pool(rank, attrs).input_shape(Operand(sizes.name, as_sizes(sizes)), g)

    forward.shape(lambda images, **attrs: Pool(rank, attrs).output_shape(images))
    forward.gradient(source)(lambda g, x, **attrs: backward(ops.Shape(x), g, **attrs))
    backward.gradient("grad")(lambda g, _, __, **attrs: forward(g, **attrs))
    return forward


AvgPool = _average("AvgPool", "value", 4, FORMAT_2D)
_average("AvgPool3D", "input", 5, FORMAT_3D)
