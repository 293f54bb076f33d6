"""The arithmetic of convolution, on images with their channels last.

Weights are [*taps, channels of a group, outputs], and the groups share out the outputs in order.
Groups of one channel are multiplied elementwise, and wider ones as matrices.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pixgraph._src.core import deadlines, limits, native
from pixgraph._src.core.kernels import Array, replaceable
from pixgraph._src.ops.image.stages import floats, materialize, source
from pixgraph._src.ops.nn.windows import Index, Sweep

# The elements worked on at once: enough for BLAS to reach its pace, or few enough for the cache.
_MATRIX_BLOCK = 2**20
_ELEMENTWISE_BLOCK = 2**15
MOST_NATIVE_TAPS = 2**16  # The native filter keeps several whole vectors for each.


@replaceable
def correlate(images: Array, weights: Array, sweep: Sweep) -> Array:
    groups, outputs = _groups(images.shape, weights.shape), weights.shape[-1]
    result = np.empty((len(images), *sweep.steps, outputs), images.dtype)
    if not (result.size and weights.size):
        return np.zeros_like(result)
    if is_depthwise(images.shape, weights.shape):
        windows = sweep.windows(repeated(images, outputs))
        for block in _blocks(result.shape[:-1], _ELEMENTWISE_BLOCK // outputs):
            part, total = windows[block], result[block]
            total[...] = 0
            for tap in np.ndindex(sweep.taps):
                deadlines.check()
                total += part[..., *tap, :] * weights[tap]
        return result
    matrices = _by_group(weights, groups)
    for block, patches in _patches(images, sweep, groups):
        np.matmul(patches, matrices, out=_by_group(result[block], groups))
    return result


def correlate_natively(images: Array, weights: Array, sweep: Sweep) -> Array:
    """Return the bits that `correlate` does, from the native filter where that applies."""
    is_dense = [(axis.stride, axis.rate) for axis in sweep.axes] == [(1, 1)] * 2
    if is_dense and images.dtype == np.float32 and is_depthwise(images.shape, weights.shape):
        padded = sweep.padded(repeated(images, weights.shape[-1]))
        if padded.size and all(sweep.steps) and math.prod(sweep.taps) <= MOST_NATIVE_TAPS:
            return materialize(native.correlate(source(padded), floats(weights[:, :, 0])))
    return correlate(images, weights, sweep)


@replaceable
def back_to_images(shape: Sequence[int], weights: Array, g: Array, sweep: Sweep) -> Array:
    """Return the gradient of `correlate` for images of a shape."""
    if not (g.size and weights.size):
        return np.zeros(shape, g.dtype)
    groups = _groups(shape, weights.shape)
    if is_depthwise(shape, weights.shape):
        total = np.zeros((*shape[:-1], g.shape[-1]), g.dtype)
        for tap, steps, pixels in sweep.overlaps():
            row = np.tile(weights[tap], (g[steps].shape[-2], 1))  # NumPy is slow on few channels.
            total[pixels] += g[steps] * row
        return total if g.shape[-1] == groups else total.reshape(*shape, -1).sum(-1, g.dtype)
    total, share = np.zeros(shape, g.dtype), np.empty((*g.shape[:-1], shape[-1]), g.dtype)
    rows = _by_group(g, groups)
    for tap, steps, pixels in sweep.overlaps():
        np.matmul(rows, _by_group(weights[tap], groups).mT, out=_by_group(share, groups))
        total[pixels] += share[steps]
    return total


@replaceable
def back_to_weights(images: Array, shape: Sequence[int], g: Array, sweep: Sweep) -> Array:
    """Return the gradient of `correlate` for weights of a shape."""
    total = np.zeros(shape, g.dtype)
    if not (g.size and total.size):
        return total
    if is_depthwise(images.shape, shape):
        images = repeated(images, shape[-1])
        for tap, steps, pixels in sweep.overlaps():
            total[tap] = (images[pixels] * g[steps]).reshape(-1, shape[-1]).sum(0, np.float64)
        return total
    groups = _groups(images.shape, shape)
    matrices = _by_group(total, groups)
    for block, patches in _patches(images, sweep, groups):
        matrices += patches.mT @ _by_group(g[block], groups)
    return total


def _groups(images: Sequence[int], weights: Sequence[int]) -> int:
    return images[-1] // max(weights[-2], 1)


def is_depthwise(images: Sequence[int], weights: Sequence[int]) -> bool:
    # Many filters on one grey channel are a fair matrix product.
    return weights[-2] == 1 and (images[-1] > 1 or weights[-1] <= 4)


def repeated(images: Array, outputs: int) -> Array:
    """Return images that have a channel for each output of a depthwise filter."""
    channels = images.shape[-1]
    if channels in (outputs, 0):
        return images
    limits.check_array([*images.shape[:-1], outputs], images.dtype)
    return images.repeat(outputs // channels, axis=-1)


def _by_group(x: Array, groups: int) -> Array:
    """Return [..., channels] as a matrix for each group. It is a view, if `x` is contiguous."""
    return x.reshape(-1, groups, x.shape[-1] // groups).swapaxes(0, 1)


def _blocks(shape: Sequence[int], limit: int) -> Iterator[Index]:
    """Cut an array into contiguous blocks of at most `limit` elements, or of one."""
    limit = max(limit, 1)
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= limit)
    count = limit // math.prod(shape[axis + 1 :])
    for outer in np.ndindex(*shape[:axis]):
        for start in range(0, shape[axis], count):
            yield *outer, slice(start, start + count)


def _patches(images: Array, sweep: Sweep, groups: int) -> Iterator[tuple[Index, Array]]:
    """Yield blocks of output pixels, each with its windows as [groups, pixels, taps * channels]."""
    windows = sweep.windows(images)
    windows = np.moveaxis(windows.reshape(*windows.shape[:-1], groups, -1), -2, 0)
    length = math.prod(sweep.taps) * images.shape[-1]
    for block in _blocks((len(images), *sweep.steps), _MATRIX_BLOCK // length):
        deadlines.check()
        # Windows that overlap can also reshape without a copy, to a view that BLAS cannot read.
        yield block, np.ascontiguousarray(windows[:, *block].reshape(groups, -1, length // groups))
