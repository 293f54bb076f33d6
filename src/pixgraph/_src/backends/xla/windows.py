"""Stand-ins for the sliding windows of convolution, pooling and local normalisation."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pixgraph._src.backends.xla.arrays import Traced, outline, raw, stand_in, xp
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Rule
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.nn import correlation, max_pooling, normalization, pooling
from pixgraph._src.ops.nn.windows import Axis, Sweep

_MOST_UNROLLED = 49


def _taps(padded: Array, sweep: Sweep) -> list[Array]:
    """Return what each tap reads, in row-major order."""

    def reach(tap: int, axis: Axis) -> slice:
        return slice(
            tap * axis.rate, tap * axis.rate + (axis.steps - 1) * axis.stride + 1, axis.stride
        )

    return [padded[:, *map(reach, tap, sweep.axes)] for tap in np.ndindex(sweep.taps)]


@stand_in(Sweep.windows)
def _windows(sweep: Sweep, images: Traced) -> Array:
    shape = len(images), *sweep.steps, *sweep.taps, images.shape[-1]
    if 0 in shape:
        return xp.zeros(shape, images.dtype)
    return xp.stack(_taps(sweep.padded(images), sweep), -2).reshape(shape)


def _convolve(images: Array, weights: Array, sweep: Sweep) -> Array:
    """Do as `correlate` does, on JAX's own arrays, and linearly in each so that it transposes."""
    shape = len(images), *sweep.steps, weights.shape[-1]
    if 0 in (*shape, images.size, weights.size):
        return jnp.zeros(shape, images.dtype)
    spatial = "DHW"[-len(sweep.axes) :]
    return lax.conv_general_dilated(
        images,
        weights,
        [axis.stride for axis in sweep.axes],
        [(axis.before, axis.after) for axis in sweep.axes],
        rhs_dilation=[axis.rate for axis in sweep.axes],
        dimension_numbers=(f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"),
        feature_group_count=images.shape[-1] // weights.shape[-2],
    )


@stand_in(correlation.correlate)
def _correlate(images: Traced, weights: Traced, sweep: Sweep) -> Array:
    few_taps = math.prod(sweep.taps) <= _MOST_UNROLLED and 0 not in (*sweep.steps, weights.size)
    if not (few_taps and correlation.is_depthwise(images.shape, weights.shape)):
        return Traced(_convolve(raw(images), raw(weights), sweep))
    # In NumPy's order, since the last bit of a blur decides how a flat area truncates.
    taps = _taps(sweep.padded(correlation.repeated(images, weights.shape[-1])), sweep)
    return functools.reduce(operator.add, map(operator.mul, taps, weights.reshape(len(taps), -1)))


def _transposed(linear: Rule, shape: Sequence[int], g: Traced) -> Traced:
    return Traced(*jax.linear_transpose(linear, outline(shape, g.dtype))(raw(g)))


@stand_in(correlation.back_to_images)
def _back_to_images(shape: Sequence[int], weights: Traced, g: Traced, sweep: Sweep) -> Traced:
    return _transposed(lambda images: _convolve(images, raw(weights), sweep), shape, g)


@stand_in(correlation.back_to_weights)
def _back_to_weights(images: Traced, shape: Sequence[int], g: Traced, sweep: Sweep) -> Traced:
    return _transposed(lambda weights: _convolve(raw(images), weights, sweep), shape, g)


def _trimmed(sweep: Sweep) -> Sweep:
    """XLA visits every tap, however far a window reaches past the image."""
    return Sweep([axis.trimmed() if axis.taps > 2 * axis.size else axis for axis in sweep.axes])


def _reduce(images: Any, start: Any, combine: Rule, sweep: Sweep) -> Any:
    sweep = _trimmed(sweep)
    strides = 1, *(axis.stride for axis in sweep.axes), 1
    borders = (0, 0), *((axis.before, axis.after) for axis in sweep.axes), (0, 0)
    return lax.reduce_window(images, start, combine, (1, *sweep.taps, 1), strides, borders)


def _without_nan(images: Traced, instead: Any) -> Array:
    return raw(xp.where(np.isnan(images), instead, images) if images.dtype.kind == "f" else images)


@stand_in(pooling.over_windows)
def _over_windows(images: Traced, sweep: Sweep, combine: np.ufunc, start: Any) -> Traced:
    start = np.array(start, images.dtype)
    if combine is np.add:
        return Traced(_reduce(raw(images), start, lax.add, sweep))
    return Traced(_reduce(_without_nan(images, start), start, lax.max, sweep))


@stand_in(pooling.back_over_windows)
def _back_over_windows(g: Traced, sweep: Sweep) -> Traced:
    sweep = _trimmed(sweep)
    borders = [
        (
            a.taps - 1 - a.before,
            a.before + a.size - max((a.steps - 1) * a.stride + 1, 0),
            a.stride - 1,
        )
        for a in sweep.axes
    ]
    zero = np.zeros((), g.dtype)
    spaced = lax.pad(raw(g), zero, [(0, 0, 0), *borders, (0, 0, 0)])
    return Traced(lax.reduce_window(spaced, zero, lax.add, (1, *sweep.taps, 1)))


@stand_in(max_pooling.window_maxima)
def _window_maxima(images: Traced, pool: pooling.Pool) -> tuple[Array, Array]:
    def better(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, ...]:
        wins = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
        return tuple(jnp.where(wins, *pair) for pair in zip(a, b, strict=True))

    sweep, keys = pool.sweep(images.shape), widen_halves(images)
    lowest = np.array(-np.inf if keys.dtype.kind == "f" else np.iinfo(keys.dtype).min, keys.dtype)
    numbers, nowhere = jnp.arange(images.size).reshape(images.shape), np.int64(images.size)
    _, places = _reduce((_without_nan(keys, lowest), numbers), (lowest, nowhere), better, sweep)
    if keys.dtype.kind == "f":  # NaN wins only from the first place in a window.
        first = _reduce(numbers, nowhere, lax.min, sweep)
        places = jnp.where(jnp.isnan(raw(keys).ravel()[first]), first, places)
    return images.ravel()[places], Traced(places)


@stand_in(normalization.neighbourhood_sums)
def _neighbourhood_sums(x: Traced, radius: int) -> Traced:
    """XLA takes seconds to compile the kernel's chain of updates in place."""
    reach, whole = min(radius, x.shape[-1]), x.ndim - 1
    window, borders = (*[1] * whole, 2 * reach + 1), [*[(0, 0)] * whole, (reach, reach)]
    zero = np.zeros((), x.dtype)
    return Traced(lax.reduce_window(raw(x), zero, lax.add, window, padding=borders))
