"""Ops that combine elements along axes: sums, extremes, their places and running totals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import cast, only_where, widened
from pixgraph._src.ops.common import (
    INDEX,
    NUMBERS_OR_QUANTIZED,
    conjugate,
    divide_towards_zero,
    is_integer,
    splice,
    unknown_sizes,
    widen_halves,
)

_Reduce: TypeAlias = Callable[[Array, tuple[int, ...]], Array]

_ORDERED = "{floats, signed, unsigned, quantized}"
_AXIS_TYPE = f"Tidx: {INDEX} = DT_INT32"
_MANY, _FEW_CHANNELS = 4096, 8


def reduced_shape(x: Operand, axes: Operand, *, keep_dims: bool) -> Shape:
    chosen = [None] if axes.value is None else np.ravel(axes.value).tolist()
    if x.shape is None or None in chosen:
        return unknown_sizes(x.rank if keep_dims else None)
    reduced = x.axes(chosen)  # type: ignore[arg-type]
    sizes = [(1 if axis in reduced else size, axis) for axis, size in enumerate(x.shape)]
    return tuple(size for size, axis in sizes if keep_dims or axis not in reduced)


def _reduction(name: str, types: str | None, reduce: _Reduce, what: str) -> Op:
    def kernel(x: Array, axes: Any, *, keep_dims: bool) -> Array:
        xp = namespace(x)
        axes = (axes,) if isinstance(axes, int) else tuple(np.ravel(axes).tolist())
        result = xp.asarray(reduce(x, axes)).astype(x.dtype, copy=False)
        return xp.expand_dims(result, axes) if keep_dims else result

    element = "T" if types else "bool"
    return op(
        name,
        [f"input: {element}", "reduction_indices: Tidx"],
        [f"output: {element}"],
        ["keep_dims: bool = false", *([f"T: {types}"] if types else []), _AXIS_TYPE],
        shape=reduced_shape,
        summary=f"Return {what} along the given axes, which `keep_dims` keeps with size 1.",
        static=["reduction_indices"],
    )(kernel)


def _in_long_runs(reduce: _Reduce) -> _Reduce:
    """Spare a reduction NumPy's inner loop over the last axis, where that holds a few channels."""

    def stepwise(x: Array, axes: tuple[int, ...]) -> Array:
        if namespace(x) is not np or not axes or x.size < _MANY or x.shape[-1] > _FEW_CHANNELS:
            return reduce(x, axes)
        *outer, inner = sorted(axis % x.ndim for axis in axes)
        if inner == x.ndim - 1 and not outer:  # Whole planes at a time.
            return reduce(np.ascontiguousarray(np.moveaxis(x, -1, 0)), (0,))
        if inner < x.ndim - 1 and outer:  # Whole rows at a time, which leaves little.
            x = np.expand_dims(reduce(x, tuple(outer)), outer)
        return reduce(x, axes)

    return stepwise


@_in_long_runs
def _wide_sum(x: Array, axes: tuple[int, ...]) -> Array:
    # Added one by one, as NumPy does along outer axes, float32 drifts over millions of pixels.
    widest = {"i": "int64", "u": "uint64", "c": "complex128"}.get(x.dtype.kind, "float64")
    return x.sum(axes, dtype=widest)


def _mean(x: Array, axes: tuple[int, ...]) -> Array:
    total, count = _wide_sum(x, axes), math.prod(x.shape[axis] for axis in axes)
    return divide_towards_zero(total, max(count, 1)) if is_integer(x) else total / count


def _norm(x: Array, axes: tuple[int, ...]) -> Array:
    return namespace(x).sqrt(_wide_sum(widen_halves(x) * conjugate(widen_halves(x)), axes))


def _limit(x: Array, sign: int) -> Any:
    """Return the lowest or the highest value that `x` could hold."""
    if x.dtype.kind == "b":
        return sign > 0
    dtype = dtypes.of_numpy(x.dtype)
    return sign * math.inf if dtype.is_floating else dtype.max if sign > 0 else dtype.min


_product = _in_long_runs(lambda x, axes: widen_halves(x).prod(axes))
_largest = _in_long_runs(lambda x, axes: x.max(axes, initial=_limit(x, -1)))
_smallest = _in_long_runs(lambda x, axes: x.min(axes, initial=_limit(x, 1)))

Sum = _reduction("Sum", NUMBERS_OR_QUANTIZED, _wide_sum, "the sum")
Mean = _reduction("Mean", NUMBERS_OR_QUANTIZED, _mean, "the mean")
Prod = _reduction("Prod", NUMBERS_OR_QUANTIZED, _product, "the product")
Max = _reduction("Max", _ORDERED, _largest, "the largest value")
Min = _reduction("Min", _ORDERED, _smallest, "the smallest value")
EuclideanNorm = _reduction("EuclideanNorm", NUMBERS_OR_QUANTIZED, _norm, "the Euclidean norm")
All = _reduction("All", None, _in_long_runs(lambda x, a: x.all(a)), "whether all are true")
Any_ = _reduction("Any", None, _in_long_runs(lambda x, a: x.any(a)), "whether any is true")


def _with_kept_axes(reduced: Tensor, x: Tensor, axes: Tensor) -> Tensor:
    """Reshape what was reduced from `x`, so that it broadcasts against it."""
    axes, rank = cast(axes, dtypes.int32), ops.Rank(x)
    is_reduced = ops.UnsortedSegmentSum(ops.OnesLike(axes), axes % rank, rank) > 0
    return ops.Reshape(reduced, ops.SelectV2(is_reduced, 1, ops.Shape(x)))


@Sum.gradient("input")
def _spread(g: Tensor, x: Tensor, axes: Tensor) -> Tensor:
    return ops.BroadcastTo(g if g.ndim == 0 else _with_kept_axes(g, x, axes), ops.Shape(x))


@Mean.gradient("input")
def _(g: Tensor, x: Tensor, axes: Tensor) -> Tensor:
    before, after = (ops.Size(tensor, out_type=dtypes.int64) for tensor in (x, g))
    wide = widened(g)
    return _spread(cast(wide / cast(before // ops.Maximum(after, 1), wide.dtype), g.dtype), x, axes)


@Max.gradient("input")
@Min.gradient("input")
def _(g: Tensor, x: Tensor, axes: Tensor, *, result: Tensor) -> Tensor:
    wins, wide = ops.Equal(x, _with_kept_axes(result, x, axes)), widened(g)
    ties = Sum(cast(wins, wide.dtype), axes, keep_dims=True)
    return only_where(wins, cast(_with_kept_axes(wide, x, axes) / ties, g.dtype))


@EuclideanNorm.gradient("input")
def _(g: Tensor, x: Tensor, axes: Tensor, *, result: Tensor) -> Tensor:
    return x * _with_kept_axes(g / result, x, axes)


@Prod.gradient("input")
def _(g: Tensor, x: Tensor, axes: Tensor) -> Tensor:
    zeros = cast(ops.Equal(x, 0), x.dtype)
    nonzero = x + zeros
    others = Prod(nonzero, axes, keep_dims=True) / nonzero
    no_other_zero = ops.Equal(Sum(zeros, axes, keep_dims=True), zeros)
    return only_where(no_other_zero, _with_kept_axes(g, x, axes) * others)


def _place_shape(x: Operand, axis: Operand) -> Shape:
    dims, chosen = x.with_rank_at_least(1), axis.scalar()
    if dims is None or chosen is None:
        return unknown_sizes(None if dims is None else len(dims) - 1)
    if dims[x.axis(chosen)] == 0:
        raise x.refuse(f"have an element on axis {chosen}")
    return splice(dims, x.axis(chosen))


def _place_of_extreme(name: str, sign: int, axis_types: str, output_types: str) -> Op:
    def kernel(x: Array, axis: int, *, T: DType, output_type: DType) -> Array:
        xp = namespace(x)
        if T.is_floating:
            x = xp.where(xp.isnan(x), _limit(x, -sign), x)
        places = x.argmax(axis) if sign > 0 else x.argmin(axis)
        return places.astype(dtypes.to_numpy(output_type))

    extreme = "largest" if sign > 0 else "smallest"
    return op(
        name,
        ["input: T", "dimension: Tidx"],
        ["output: output_type"],
        [
            "T: {floats, signed, unsigned, quantized, bool}",
            f"Tidx: {axis_types} = DT_INT32",
            f"output_type: {output_types} = DT_INT64",
        ],
        shape=_place_shape,
        summary=f"Return the first index of the {extreme} value along an axis. NaN never wins.",
        static=["dimension"],
    )(kernel)


ArgMax = _place_of_extreme("ArgMax", 1, "{int16, int32, int64}", "{int16, uint16, int32, int64}")
ArgMin = _place_of_extreme("ArgMin", -1, INDEX, INDEX)


def _scan_shape(x: Operand, axis: Operand) -> Shape:
    if axis.scalar() is not None and x.shape is not None:
        x.axis(axis.value)
    return x.shape


def _scan(name: str, types: str, function: Rule, neutral: float, what: str) -> Op:
    def kernel(x: Array, axis: int, *, exclusive: bool, reverse: bool) -> Array:
        xp = namespace(x)
        terms = widen_halves(x).swapaxes(axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            terms = xp.concat([xp.full_like(terms[:1], neutral), terms[:-1]])
        totals = function(terms)
        return totals[:: -1 if reverse else 1].swapaxes(axis, 0).astype(x.dtype, copy=False)

    return op(
        name,
        ["x: T", "axis: Tidx"],
        ["out: T"],
        [
            "exclusive: bool = false",
            "reverse: bool = false",
            f"T: {types}",
            _AXIS_TYPE,
        ],
        shape=_scan_shape,
        summary=f"Return running {what} along `axis`. `exclusive` omits each element itself.",
        static=["axis"],
    )(kernel)


Cumsum = _scan("Cumsum", NUMBERS_OR_QUANTIZED, lambda x: x.cumsum(0, x.dtype), 0, "sums")
Cumprod = _scan("Cumprod", NUMBERS_OR_QUANTIZED, lambda x: x.cumprod(0, x.dtype), 1, "products")
CumulativeLogsumexp = _scan(
    "CumulativeLogsumexp", "{floats}", np.logaddexp.accumulate, -math.inf, "log-sum-exps"
)


@Cumsum.gradient("x")
def _(g: Tensor, x: Tensor, axis: Tensor, *, exclusive: bool, reverse: bool) -> Tensor:
    return Cumsum(g, axis, exclusive=exclusive, reverse=not reverse)


@Cumprod.gradient("x")
def _(g: Tensor, x: Tensor, axis: Tensor, *, exclusive: bool, reverse: bool) -> Tensor:
    def times_x(factors: Tensor) -> Tensor:
        products = Cumprod(factors, axis, exclusive=exclusive, reverse=reverse)
        return Cumsum(g * products, axis, exclusive=exclusive, reverse=not reverse)

    # The first zero cannot be divided out, so the products are taken again with a 1 in its place.
    is_zero = ops.Equal(x, 0)
    first_zero = is_zero & ops.Equal(Cumsum(cast(is_zero, dtypes.int32), axis, reverse=reverse), 1)
    at_zero = times_x(ops.SelectV2(first_zero, 1, x))
    return ops.SelectV2(first_zero, at_zero, ops.DivNoNan(times_x(x), x))


@op(
    "Softmax",
    ["logits: T"],
    ["softmax: T"],
    ["T: {floats}"],
    shape=lambda x: x.with_rank_at_least(1),
)
def Softmax(logits: Array) -> Array:
    """Return `exp(logits)`, scaled to add up to 1 along the last axis."""
    wide = widen_halves(logits)
    shifted = wide - wide.max(-1, keepdims=True, initial=-math.inf)
    # Correctly rounded. The last bit of a blur's weights decides how a flat area truncates.
    powers = namespace(wide).exp(shifted.astype(np.float64)).astype(wide.dtype)
    return powers * (1 / powers.sum(-1, keepdims=True))


@Softmax.gradient("logits")
def _(g: Tensor, logits: Tensor, *, result: Tensor) -> Tensor:
    return (g - Sum(g * result, -1, keep_dims=True)) * result
