"""The largest and the mean value in each window. Padding counts towards neither."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import INDEX, along, as_sizes, scatter, splice, widen_halves
from pixgraph._src.ops.nn.windows import (
    ANY_PADDING,
    FORMAT_2D,
    FORMAT_3D,
    FORMAT_VECTORS,
    PADDING,
    Layout,
    Sweep,
    Window,
    unwrapped,
)


class _Pool(Window):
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


def _lowest(x: Array) -> Any:
    return dtypes.of_numpy(x.dtype).min


def _reduce(images: Array, sweep: Sweep, combine: np.ufunc, start: Any) -> Array:
    """Combine the pixels of each window, an axis at a time."""
    for place, axis in enumerate(sweep.axes, 1):
        if axis.steps == 1:  # As in global pooling, where there are many taps.
            window = along(images, place, slice(max(axis.taps - axis.before, 0)))
            images = combine.reduce(window, place, images.dtype, keepdims=True, initial=start)
            continue
        shape: Any = splice(images.shape, place, axis.steps)
        result = np.full(shape, start, images.dtype)
        for _, steps, pixels in axis.overlaps():
            part = along(result, place, steps)
            combine(part, along(images, place, pixels), out=part)
        images = result
    return images


def _max_pool(rank: int, images: Array, **attrs: Any) -> Array:
    pool, images = _Pool(rank, attrs, channels_too=rank == 4), unwrapped(images)
    lowest, images = _lowest(images), pool.read(widen_halves(images))
    if pool.run > 1:
        runs = images.reshape(*images.shape[:3], images.shape[3] // pool.run, pool.run)
        return pool.write(runs.max(-1))
    return pool.write(_reduce(images, pool.sweep(images.shape), np.maximum, lowest))


def _max_pool_shape(rank: int, images: Operand, **attrs: Any) -> Shape:
    return _Pool(rank, attrs, channels_too=rank == 4).output_shape(images)


def _first_maxima(images: Array, pool: _Pool) -> tuple[Array, Array]:
    """Return each window's largest value and its flat index, or -1 for a window of padding."""
    sweep = pool.sweep(images.shape)
    shape = len(images), *sweep.steps, images.shape[-1]
    best, places = np.full(shape, _lowest(images), images.dtype), np.full(shape, -1)
    numbers = np.arange(images.size).reshape(images.shape)
    for _, steps, pixels in sweep.overlaps():
        better = (images[pixels] > best[steps]) | (places[steps] < 0)
        best[steps] = np.where(better, images[pixels], best[steps])
        places[steps] = np.where(better, numbers[pixels], places[steps])
    return best, places


def _sent_back(g: Array, places: Array, shape: Sequence[int]) -> Array:
    return scatter(math.prod(shape) + 1, places + 1, widen_halves(g))[1:].reshape(shape)


def _sizes(rank: int) -> list[str]:
    return [f"{name}: list(int) >= {rank}" for name in ("ksize", "strides")]


_REAL = "{floats, signed, unsigned}"
_POOLED = "T: {floats, signed, uint8, uint16, qint8} = DT_FLOAT"
_GRAD_INPUTS = ["orig_input: T", "orig_output: T", "grad: T"]

MaxPool = op(
    "MaxPool",
    ["input: T"],
    ["output: T"],
    [_POOLED, *_sizes(4), *ANY_PADDING, FORMAT_VECTORS],
    shape=functools.partial(_max_pool_shape, 4),
    summary="Return the largest value in each window of pixels, or in each run of channels.",
)(functools.partial(_max_pool, 4))


@op(
    "MaxPoolGrad",
    _GRAD_INPUTS,
    ["output: T"],
    [*_sizes(4), *ANY_PADDING, FORMAT_2D, f"T: {_REAL} = DT_FLOAT"],
    shape=lambda *operands, **attrs: _Pool(4, attrs).input_shape(*operands),
)
def MaxPoolGrad(images: Array, _: Array, g: Array, **attrs: Any) -> Array:
    """Return the gradient of MaxPool. Of equal values in a window, the first gets it all."""
    pool = _Pool(4, attrs)
    images = pool.read(images)
    return pool.write(_sent_back(pool.read(g), _first_maxima(images, pool)[1], images.shape))


def _sized_by_inputs(original: Op, name: str, specs: Sequence[str], unknown: Rule) -> Op:
    """Define the form of an op whose last inputs are `ksize` and `strides`."""

    def kernel(*inputs: Any, **attrs: Any) -> Array:
        return original.kernel(*inputs[:-2], ksize=inputs[-2], strides=inputs[-1], **attrs)

    def shape(*operands: Operand, **attrs: Any) -> Any:
        assert original.shape_rule is not None
        ksize, strides = (operand.vector(4) or () for operand in operands[-2:])
        if None in (*ksize, *strides):
            return unknown(operands[0], Layout(4, attrs["data_format"]))
        return original.shape_rule(*operands[:-2], ksize=ksize, strides=strides, **attrs)

    inputs = [*original.inputs, "ksize: int32", "strides: int32"]
    summary, static = original.summary, ["ksize", "strides"]
    return op(name, inputs, original.outputs, specs, shape=shape, summary=summary, static=static)(
        kernel
    )


MaxPoolV2 = _sized_by_inputs(
    MaxPool,
    "MaxPoolV2",
    [_POOLED, PADDING, FORMAT_VECTORS],
    lambda images, layout: layout.write_shape((layout.read_shape(images)[0], None, None, None)),
)
MaxPoolGradV2 = _sized_by_inputs(
    MaxPoolGrad,
    "MaxPoolGradV2",
    [PADDING, FORMAT_2D, f"T: {_REAL} = DT_FLOAT"],
    lambda images, _: images.with_rank(4),
)

_WITH_BATCH = "include_batch_in_index: bool = false"


@op(
    "MaxPoolWithArgmax",
    ["input: T"],
    ["output: T", "argmax: Targmax"],
    [*_sizes(4), f"Targmax: {INDEX} = DT_INT64", PADDING, _WITH_BATCH, f"T: {_REAL}"],
    shape=lambda images, **attrs: (_Pool(4, attrs).output_shape(images),) * 2,
)
def MaxPoolWithArgmax(images: Array, *, include_batch_in_index: bool, **attrs: Any) -> Any:
    """Return the largest value in each window, and its flat index in the image or the batch."""
    best, places = _first_maxima(images, _Pool(4, attrs))
    return best, places if include_batch_in_index else places - _image_starts(images)


def _image_starts(images: Array) -> Array:
    return np.arange(len(images)).reshape(-1, 1, 1, 1) * math.prod(images.shape[1:])


@op(
    "MaxPoolGradWithArgmax",
    ["input: T", "grad: T", "argmax: Targmax"],
    ["output: T"],
    [*_sizes(4), PADDING, _WITH_BATCH, f"Targmax: {INDEX}", f"T: {_REAL}"],
    shape=lambda *operands, **attrs: _Pool(4, attrs).input_shape(*operands),
)
def MaxPoolGradWithArgmax(
    images: Array, g: Array, places: Array, *, include_batch_in_index: bool
) -> Array:
    """Return the gradient of MaxPoolWithArgmax: each value of `grad`, added at its index."""
    places = places if include_batch_in_index else places + _image_starts(images)
    if places.size and not 0 <= places.min() <= places.max() < images.size:
        raise ValueError(f"argmax points outside an input of shape {list(images.shape)}.")
    return _sent_back(g, places, images.shape)


_SOLID, _NARROW = [*_sizes(5), PADDING, FORMAT_3D], "{half, bfloat16, float}"

MaxPool3D = op(
    "MaxPool3D",
    ["input: T"],
    ["output: T"],
    [*_SOLID, f"T: {_NARROW}"],
    shape=functools.partial(_max_pool_shape, 5),
    summary="Return the largest value in each window of voxels.",
)(functools.partial(_max_pool, 5))


@op(
    "MaxPool3DGrad",
    ["orig_input: TInput", "orig_output: TInput", "grad: T"],
    ["output: T"],
    [*_SOLID, f"T: {_NARROW} = DT_FLOAT", f"TInput: {_NARROW} = DT_FLOAT"],
    shape=lambda *operands, **attrs: _Pool(5, attrs).input_shape(*operands),
)
def MaxPool3DGrad(volumes: Array, maxima: Array, g: Array, **attrs: Any) -> Array:
    """Return the gradient of MaxPool3D. Each value within 1e-5 of its window's largest gets it."""
    pool = _Pool(5, attrs)
    volumes, maxima, g = (pool.read(widen_halves(x)) for x in (volumes, maxima, g))
    total = np.zeros(volumes.shape, g.dtype)
    for _, steps, voxels in pool.sweep(volumes.shape).overlaps():
        total[voxels] += np.where(abs(volumes[voxels] - maxima[steps]) < 1e-5, g[steps], 0)
    return pool.write(total)


def _max_gradient(
    backward: Op, g: Tensor, x: Tensor, *sizes: Tensor, result: Tensor, **attrs: Any
) -> Tensor:
    return backward(x, result, g, *sizes, **attrs)


MaxPool.gradient("input")(functools.partial(_max_gradient, MaxPoolGrad))
MaxPoolV2.gradient("input")(functools.partial(_max_gradient, MaxPoolGradV2))
MaxPool3D.gradient("input")(functools.partial(_max_gradient, MaxPool3DGrad))


@MaxPoolWithArgmax.gradient("input")
def _(g: Sequence[Tensor], images: Tensor, *, result: Sequence[Tensor], **attrs: Any) -> Tensor:
    return MaxPoolGradWithArgmax(images, g[0], result[1], **attrs)


def _counts(sweep: Sweep, dtype: Any) -> Array:
    return _reduce(np.ones((1, *sweep.sizes, 1), dtype), sweep, np.add, 0)


def _average(name: str, source: str, rank: int, data_format: str) -> None:
    specs = [*_sizes(rank), PADDING, data_format, "T: {floats}"]

    @op(name, [f"{source}: T"], ["output: T"], specs)
    def forward(images: Array, **attrs: Any) -> Array:
        """Return the mean of each window, over the part of it that is not padding."""
        pool = _Pool(rank, attrs)
        images = pool.read(widen_halves(images))
        sweep = pool.sweep(images.shape)
        return pool.write(_reduce(images, sweep, np.add, 0) / _counts(sweep, images.dtype))

    @op(
        f"{name}Grad",
        ["orig_input_shape: int32", "grad: T"],
        ["output: T"],
        specs,
        static=["orig_input_shape"],
        summary=f"Return the gradient of {name} for an input of shape `orig_input_shape`.",
    )
    def backward(sizes: list[int], g: Array, **attrs: Any) -> Array:
        pool = _Pool(rank, attrs)
        g, sweep = pool.read(widen_halves(g)), pool.sweep(pool.inward(sizes))
        # In TensorFlow's gradient, a window that is larger than the axis always runs to its end.
        sweep = Sweep([a._replace(taps=a.taps + a.before * (a.taps > a.size)) for a in sweep.axes])
        g = g / _counts(sweep, g.dtype)
        for place, axis in enumerate(sweep.axes, 1):
            shape: Any = splice(g.shape, place, axis.size)
            total = np.zeros(shape, g.dtype)
            for _, steps, pixels in axis.overlaps():
                along(total, place, pixels)[...] += along(g, place, steps)
            g = total
        return pool.write(g)

    @backward.shape
    def _(sizes: Operand, g: Operand, **attrs: Any) -> Shape:
        return _Pool(rank, attrs).input_shape(Operand(sizes.name, as_sizes(sizes)), g)

    forward.shape(lambda images, **attrs: _Pool(rank, attrs).output_shape(images))
    forward.gradient(source)(lambda g, x, **attrs: backward(ops.Shape(x), g, **attrs))
    backward.gradient("grad")(lambda g, _, __, **attrs: forward(g, **attrs))


_average("AvgPool", "value", 4, FORMAT_2D)
_average("AvgPool3D", "input", 5, FORMAT_3D)
