"""The random distributions that have parameters: gamma, Poisson and categorical."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines, dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule
from pixgraph._src.core.shapes import Shape, compatible, describe
from pixgraph._src.ops import philox
from pixgraph._src.ops.common import INDEX, as_sizes
from pixgraph._src.ops.elementwise import REAL
from pixgraph._src.ops.philox import Blocks, Stream
from pixgraph._src.ops.random import (
    KEY,
    KEYED,
    SEED,
    SEED_TYPE,
    SEEDED,
    SEEDS,
    STATE,
    Source,
    check_source,
    random_op,
)
from pixgraph._src.ops.ranking import search_rows
from pixgraph._src.ops.special import Lgamma

_STRETCH = 256  # The blocks of the stream that are set aside for each result.
_AT_ONCE = 1 << 16  # Results. Each takes some hundreds of bytes while it is drawn.
_FLOATS, _NUMBERS = "{half, float, double}", "{half, float, double, int32, int64}"


class _Draws:
    """A supply of float64 for each result, from its own stretch of the stream.

    A block gives two numbers, of which the second is used first.
    """

    def __init__(self, stream: Stream, places: Array, convert: Rule) -> None:
        self._stream, self._convert = stream, convert
        self._places = places  # Supplies that share a stretch share this array.
        self._spare = np.full(len(places), math.nan)

    def take(self, results: Array) -> Array:
        numbers = self._spare[results]
        spent = np.isnan(numbers)
        fresh = results[spent]
        words = philox.blocks_at(self._stream.key, self._stream.counter, self._places[fresh])
        self._places[fresh] += 1
        self._spare[results] = math.nan
        self._spare[fresh], numbers[spent] = (
            self._convert(words.ravel(), dtypes.float64).reshape(-1, 2).T
        )
        return numbers


def _gamma(uniform: _Draws, normal: _Draws, alpha: Array, dtype: DType) -> Array:
    """Marsaglia and Tsang, "A simple method for generating gamma variables" (2000)."""
    samples = np.empty(len(alpha))
    samples[alpha == 1] = -np.log1p(-uniform.take(np.flatnonzero(alpha == 1)))
    left = np.flatnonzero(alpha != 1)
    while len(left):
        d, x = alpha[left] + np.where(alpha[left] < 1, 2 / 3, -1 / 3), normal.take(left)
        v, u = (1 + x / 3 / np.sqrt(d)) ** 3, np.full(len(left), math.nan)
        u[~(v <= 0)] = uniform.take(left[~(v <= 0)])
        done = (u < 1 - 0.0331 * x**4) | (np.log(u) < x * x / 2 + d * (1 - v + np.log(v)))
        samples[left], left = d * v, left[~done]
    small = np.flatnonzero(alpha < 1)
    samples[small] *= uniform.take(small) ** (1 / alpha[small])
    return samples


def _poisson(uniform: _Draws, normal: _Draws, rates: Array, dtype: DType) -> Array:
    """Small rates count events. The rest follow Hörmann's transformed rejection (1993)."""
    most = float(dtype.max)
    if not (rates <= most).all():
        raise ValueError(f"the rates must be at most {most}, got {rates[~(rates <= most)][0]}.")
    samples, left = np.zeros(len(rates)), np.flatnonzero(rates < 10)
    product = np.ones(len(left))
    while len(left):
        product *= uniform.take(left)
        more = product > np.exp(-rates[left])
        left, product = left[more], product[more]
        samples[left] += 1
    left = np.flatnonzero(rates >= 10)
    while len(left):
        rate, u, v = rates[left], uniform.take(left) - 0.5, uniform.take(left)
        b, edge = 0.931 + 2.53 * np.sqrt(rate), 0.5 - abs(u)
        a = 0.02483 * b - 0.059
        k = np.floor((2 * a / edge + b) * u + rate + 0.43)
        height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b))
        below = height <= k * np.log(rate) - rate - Lgamma.kernel(k + 1)
        surely = (edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
        done = (k <= most) & (surely | ((k >= 0) & ((edge >= 0.013) | (v <= edge)) & below))
        samples[left], left = k, left[~done]
    return samples


def _sampler(
    name: str,
    draw: Rule,
    source: Source,
    inputs: list[str],
    attrs: list[str],
    output: str = "dtype",
) -> Op:
    """`shape` is the result's for the stateless ops. The stateful add that of the parameters."""
    stateful = source is STATE

    def shape(sizes: Operand, *others: Operand) -> Shape:
        dims, own = as_sizes(sizes), others[-1].shape
        check_source(*others[:-1])
        if dims is None or own is None:
            return None if stateful else dims
        if not (stateful or compatible(own, dims[max(len(dims) - len(own), 0) :])):
            raise others[-1].refuse(f"have the last sizes of {describe(dims)}")
        return dims + own if stateful else dims

    what = f"{draw.__name__[1:].title()} distribution of each `{inputs[-1].split(':')[0]}`"

    @random_op(
        name,
        inputs,
        [f"output: {output}"],
        attrs,
        shape=shape,
        stateful=stateful,
        summary=f"Draw from the {what}, with {source.what} stream.",
    )
    def definition(blocks: Blocks, sizes: list[int], *others: Any, **attrs: Any) -> Array:
        parameters = others[-1]
        dims = (*sizes, *parameters.shape) if stateful else tuple(sizes)
        count = math.prod(dims)
        each = count // max(parameters.size, 1)
        stream = source.open(blocks, count, others[:-1], attrs)
        samples, wide = np.empty(count), parameters.astype(np.float64).ravel()
        for start in range(0, count, _AT_ONCE):
            deadlines.check()
            results = np.arange(start, min(start + _AT_ONCE, count))
            places = results.astype(np.uint64) * _STRETCH
            supplies = (_Draws(stream, places, x) for x in (philox.fractions, philox.box_muller))
            samples[results] = draw(*supplies, wide[results // each], attrs[output])
        return samples.reshape(parameters.size, each).T.reshape(dims)

    return definition


_sampler(
    "RandomGamma",
    _gamma,
    STATE,
    ["shape: S", "alpha: T"],
    [*SEEDS, f"S: {INDEX}", f"T: {_FLOATS}"],
    "T",
)
_sampler(
    "StatelessRandomGammaV2",
    _gamma,
    SEED,
    [*SEEDED, "alpha: dtype"],
    [f"dtype: {_FLOATS}", f"T: {INDEX}", SEED_TYPE],
)
_sampler(
    "StatelessRandomGammaV3",
    _gamma,
    KEY,
    ["shape: shape_dtype", *KEYED[1:], "alpha: dtype"],
    [f"dtype: {_FLOATS}", f"shape_dtype: {INDEX} = DT_INT32"],
)
_sampler(
    "RandomPoisson",
    _poisson,
    STATE,
    ["shape: S", "rate: dtype"],
    [*SEEDS, f"S: {INDEX}", f"dtype: {_FLOATS}"],
)
_sampler(
    "RandomPoissonV2",
    _poisson,
    STATE,
    ["shape: S", "rate: R"],
    [*SEEDS, f"S: {INDEX}", f"R: {_NUMBERS} = DT_DOUBLE", f"dtype: {_NUMBERS} = DT_INT64"],
)
_sampler(
    "StatelessRandomPoisson",
    _poisson,
    SEED,
    [*SEEDED, "lam: Rtype"],
    [f"Rtype: {_NUMBERS}", f"dtype: {_NUMBERS}", f"T: {INDEX}", SEED_TYPE],
)


def _classes_shape(logits: Operand, count: Operand, *seed: Operand) -> Shape:
    rows, classes = logits.with_rank(2)
    check_source(*seed)
    if classes == 0:
        raise logits.refuse("have a class")
    if (count.scalar() or 0) < 0:
        raise ValueError(f"num_samples must not be negative, got {count.value}.")
    return rows, count.value


def _categorical(name: str, source: Source, seed: list[str], attrs: list[str]) -> Op:
    @random_op(
        name,
        ["logits: T", "num_samples: int32", *seed],
        ["output: output_dtype"],
        [*attrs, f"output_dtype: {INDEX} = DT_INT64"],
        shape=_classes_shape,
        static=["num_samples", "seed"],
        stateful=source is STATE,
        summary=f"Draw classes by the softmax of each row of `logits`, with {source.what} stream.",
    )
    def definition(blocks: Blocks, logits: Array, count: int, *given: Any, **attrs: Any) -> Array:
        rows = len(logits)
        stream = source.open(blocks, rows * 8 * -(-count // 4), given, attrs)
        wide = np.where(np.isfinite(logits), logits.astype(np.float64), -math.inf)
        totals = np.exp(wide - wide.max(1, keepdims=True)).cumsum(1)
        draws = stream.uniform(rows * count, dtypes.float64).reshape(rows, count)
        return search_rows(totals, draws * totals[:, -1:], after_equals=True)

    return definition


_categorical("Multinomial", STATE, [], [*SEEDS, f"T: {REAL}"])
_categorical("StatelessMultinomial", SEED, ["seed: Tseed"], [f"T: {REAL}", SEED_TYPE])
