"""The largest value in each window, where it is, and the gradients that go there."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array, namespace, replaceable
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import (
    INDEX,
    any_wrong,
    common_shape,
    scatter,
    shape_of,
    widen_halves,
)
from pixgraph._src.ops.nn.pooling import Pool, over_windows, window_attrs
from pixgraph._src.ops.nn.windows import (
    ANY_PADDING,
    FORMAT_2D,
    FORMAT_3D,
    FORMAT_VECTORS,
    PADDING,
    Index,
    Layout,
    unwrapped,
)


def _lowest(x: Array) -> Any:
    return dtypes.of_numpy(x.dtype).min


def _max_pool(rank: int, images: Array, **attrs: Any) -> Array:
    pool, images = Pool(rank, attrs, channels_too=rank == 4), unwrapped(images)
    lowest, images = _lowest(images), pool.read(widen_halves(images))
    if pool.run > 1:
        runs = images.reshape(*images.shape[:3], images.shape[3] // pool.run, pool.run)
        return pool.write(runs.max(-1))
    return pool.write(over_windows(images, pool.sweep(images.shape), np.fmax, lowest))


def _max_pool_shape(rank: int, images: Operand, **attrs: Any) -> Shape:
    return Pool(rank, attrs, channels_too=rank == 4).output_shape(images)


@replaceable
def window_maxima(images: Array, pool: Pool) -> tuple[Array, Array]:
    sweep = pool.sweep(images.shape)
    return first_maxima(images, sweep.steps, (overlap[1:] for overlap in sweep.overlaps()))


def first_maxima(
    images: Array, counts: Sequence[int], taps: Iterable[tuple[Index, ...]]
) -> tuple[Array, Array]:
    """Return each window's largest value and its flat index, or -1 for a window of padding.

    Each of `taps` is a part of the output, and the pixels that it reads there.
    """
    shape = len(images), *counts, images.shape[-1]
    best, places = np.full(shape, _lowest(images), images.dtype), np.full(shape, -1)
    numbers = np.arange(images.size).reshape(images.shape)
    for steps, pixels in taps:
        better = (images[pixels] > best[steps]) | (places[steps] < 0)
        best[steps] = np.where(better, images[pixels], best[steps])
        places[steps] = np.where(better, numbers[pixels], places[steps])
    return best, places


def sent_back(g: Array, places: Array, shape: Sequence[int]) -> Array:
    return scatter(math.prod(shape) + 1, places + 1, widen_halves(g))[1:].reshape(shape)


_REAL = "{floats, signed, unsigned}"
_POOLED = "T: {floats, signed, uint8, uint16, qint8} = DT_FLOAT"
_GRAD_INPUTS = ["orig_input: T", "orig_output: T", "grad: T"]

MaxPool = op(
    "MaxPool",
    ["input: T"],
    ["output: T"],
    [_POOLED, *window_attrs(4), *ANY_PADDING, FORMAT_VECTORS],
    shape=functools.partial(_max_pool_shape, 4),
    summary="Return the largest value in each window of pixels, or in each run of channels.",
)(functools.partial(_max_pool, 4))


@op(
    "MaxPoolGrad",
    _GRAD_INPUTS,
    ["output: T"],
    [*window_attrs(4), *ANY_PADDING, FORMAT_2D, f"T: {_REAL} = DT_FLOAT"],
    shape=lambda *operands, **attrs: Pool(4, attrs).input_shape(*operands),
)
def MaxPoolGrad(images: Array, _: Array, g: Array, **attrs: Any) -> Array:
    """Return the gradient of MaxPool. Of equal values in a window, the first gets it all."""
    pool = Pool(4, attrs)
    images = pool.read(images)
    return pool.write(sent_back(pool.read(g), window_maxima(images, pool)[1], images.shape))


def _sized_by_inputs(original: Op, name: str, specs: Sequence[str], unknown: Rule) -> Op:
    """Define the form of an op whose last inputs are `ksize` and `strides`."""

    def kernel(*inputs: Any, **attrs: Any) -> Array:
        return original.kernel(*inputs[:-2], ksize=inputs[-2], strides=inputs[-1], **attrs)

    def shape(*operands: Operand, **attrs: Any) -> Any:
        ksize, strides = (operand.vector(4) or () for operand in operands[-2:])
        if None in (*ksize, *strides):
            return unknown(operands[0], Layout(4, attrs["data_format"]))
        return shape_of(original, *operands[:-2], ksize=ksize, strides=strides, **attrs)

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
    [*window_attrs(4), f"Targmax: {INDEX} = DT_INT64", PADDING, _WITH_BATCH, f"T: {_REAL}"],
    shape=lambda images, **attrs: (Pool(4, attrs).output_shape(images),) * 2,
)
def MaxPoolWithArgmax(images: Array, *, include_batch_in_index: bool, **attrs: Any) -> Any:
    """Return the largest value in each window, and its flat index in the image or the batch."""
    best, places = window_maxima(images, Pool(4, attrs))
    return best, places if include_batch_in_index else places - _image_starts(images)


def _image_starts(images: Array) -> Array:
    return np.arange(len(images)).reshape(-1, 1, 1, 1) * math.prod(images.shape[1:])


@op(
    "MaxPoolGradWithArgmax",
    ["input: T", "grad: T", "argmax: Targmax"],
    ["output: T"],
    [*window_attrs(4), PADDING, _WITH_BATCH, f"Targmax: {INDEX}", f"T: {_REAL}"],
    shape=lambda *operands, **attrs: Pool(4, attrs).input_shape(*operands),
)
def MaxPoolGradWithArgmax(
    images: Array, g: Array, places: Array, *, include_batch_in_index: bool
) -> Array:
    """Return the gradient of MaxPoolWithArgmax: each value of `grad`, added at its index."""
    places = places if include_batch_in_index else places + _image_starts(images)
    if any_wrong((places < 0) | (places >= np.int64(images.size))):
        raise ValueError(f"argmax points outside an input of shape {list(images.shape)}.")
    return sent_back(g, places, images.shape)


_SOLID, _NARROW = [*window_attrs(5), PADDING, FORMAT_3D], "{half, bfloat16, float}"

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
    shape=lambda *operands, **attrs: Pool(5, attrs).input_shape(*operands),
)
def MaxPool3DGrad(volumes: Array, maxima: Array, g: Array, **attrs: Any) -> Array:
    """Return the gradient of MaxPool3D. Each value within 1e-5 of its window's largest gets it."""
    pool = Pool(5, attrs)
    volumes, maxima, g = (pool.read(widen_halves(x)) for x in (volumes, maxima, g))
    total = namespace(g).zeros(volumes.shape, g.dtype)
    for _, steps, voxels in pool.sweep(volumes.shape).overlaps():
        total[voxels] += np.where(abs(volumes[voxels] - maxima[steps]) < 1e-5, g[steps], 0)
    return pool.write(total)


def _grad_grad(name: str, rank: int, data_format: str) -> Op:
    def shape(images: Operand, maxima: Operand, g: Operand, **attrs: Any) -> Shape:
        images = Operand(images.name, common_shape([images, g]))
        return maxima.with_shape(*Pool(rank, attrs).output_shape(images))

    specs = [*window_attrs(rank), PADDING, data_format, f"T: {_REAL}"]

    @op(name, _GRAD_INPUTS, ["output: T"], specs, shape=shape)
    def pick(images: Array, _: Array, g: Array, **attrs: Any) -> Array:
        """Return `grad` at the place of each window's first maximum."""
        pool = Pool(rank, attrs)
        return pool.write(pool.read(g).ravel()[window_maxima(pool.read(images), pool)[1]])

    return pick


MaxPoolGradGrad = _grad_grad("MaxPoolGradGrad", 4, FORMAT_2D)
MaxPoolGradGradV2 = _sized_by_inputs(
    MaxPoolGradGrad,
    "MaxPoolGradGradV2",
    [PADDING, FORMAT_2D, f"T: {_REAL}"],
    lambda *_: (None,) * 4,
)
MaxPool3DGradGrad = _grad_grad("MaxPool3DGradGrad", 5, FORMAT_3D)


def _max_gradient(
    backward: Op, g: Tensor, x: Tensor, *sizes: Tensor, result: Tensor, **attrs: Any
) -> Tensor:
    return backward(x, result, g, *sizes, **attrs)


def _second_gradient(
    again: Op, g: Tensor, x: Tensor, maxima: Tensor, _: Tensor, *sizes: Tensor, **attrs: Any
) -> Tensor:
    if attrs["padding"] == "EXPLICIT":
        raise LookupError("MaxPool has no second derivative with EXPLICIT padding. Use Pad.")
    shared = {name: attrs[name] for name in again.interface.attrs}
    return again(x, maxima, g, *sizes, **shared)


for _forward, _backward, _again in (
    (MaxPool, MaxPoolGrad, MaxPoolGradGrad),
    (MaxPoolV2, MaxPoolGradV2, MaxPoolGradGradV2),
    (MaxPool3D, MaxPool3DGrad, MaxPool3DGradGrad),
):
    _forward.gradient("input")(functools.partial(_max_gradient, _backward))
    _backward.gradient("grad")(functools.partial(_second_gradient, _again))
    _backward.flat_in("orig_input", "orig_output")


@MaxPoolWithArgmax.gradient("input")
def _(g: Sequence[Tensor], images: Tensor, *, result: Sequence[Tensor], **attrs: Any) -> Tensor:
    return MaxPoolGradWithArgmax(images, g[0], result[1], **attrs)
