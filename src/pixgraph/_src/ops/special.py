"""The error function, the gamma function and their kin, which NumPy lacks.

The polynomials are fitted on first use, to the scalar functions of Python's `math`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.registry import Op, Rule, ops
from pixgraph._src.ops.calculus import binary_gradient, cast, unary_gradient
from pixgraph._src.ops.elementwise import FLOATS, INEXACT, binary, unary

_BLOCK = 2**15  # Elements, so few that a long formula's intermediate values stay in cache.
_ERF_SLOPE = 2 / math.sqrt(math.pi)
_ERF_IS_ONE = 4.5  # From here on, with room to spare, in float32.
_ERFC_IS_ZERO = 27.5  # And in float64.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4...
_SHIFT = 10  # From here on, the asymptotic series of the gamma function are exact in float64.


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """The coefficients start with the constant."""
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    total += coefficients[0]
    return total


def _fit(points: Array, values: Array, degree: int, weights: Array = None) -> list[float]:
    """Fit by least squares. A second fit, to what is left, gains the last bits."""
    found = np.zeros(degree + 1)
    for _ in range(2):
        rest = values - _polynomial(points, found.tolist())
        found += np.polynomial.polynomial.polyfit(points, rest, degree, w=weights)
    return list(map(float, found))


def _nodes(low: float, high: float) -> Array:
    return low + (high - low) * (1 + np.cos((np.arange(400) + 0.5) * np.pi / 400)) / 2


def _each(function: Callable[[float], float], points: Array) -> Array:
    return np.array(list(map(function, points)))


@functools.cache
def _erf_by_tanh() -> list[float]:
    x = _nodes(0, 4)
    erf = _each(math.erf, x)
    return _fit(x * x, np.atanh(erf) / x, 6, (1 - erf * erf) * x / erf)


@functools.cache
def _erf_near_zero() -> list[float]:
    x = _nodes(0, 1)
    return _fit(x * x, _each(math.erf, x) / x, 11)


@functools.cache
def _erfc_tail(single: bool) -> list[float]:
    """Fit erfc(x) exp(x²) (x + 3), which is tame as a function of (x - 3) / (x + 3)."""
    t = _nodes(-1, 0.55 if single else 0.795)
    x = 3 * (1 + t) / (1 - t)
    return _fit(
        (x - 3) / (x + 3), _each(math.erfc, x) / _gaussian(x) * (x + 3), 9 if single else 23
    )


def _gaussian(x: Array) -> Array:
    """Return exp(-x²), whose error would grow with x if the square were rounded."""
    xp = namespace(x)
    coarse = xp.rint(x * 128) * (1 / 128)
    return xp.exp(-coarse * coarse) * xp.exp((coarse - x) * (coarse + x))


def _erfc(x: Array) -> Array:
    xp = namespace(x)
    size = xp.abs(x).clip(0, _ERFC_IS_ZERO)
    shifted = size + 3
    tail = _polynomial((size - 3) / shifted, _erfc_tail(x.dtype.itemsize == 4))
    tail *= _gaussian(size) / shifted
    return xp.abs(2 * (x < 0).astype(x.dtype) - tail)


def _erf(x: Array) -> Array:
    xp = namespace(x)
    if x.dtype.itemsize == 4:
        x = x.clip(-_ERF_IS_ONE, _ERF_IS_ONE)
        return xp.tanh(x * _polynomial(x * x, _erf_by_tanh()))
    near = x * _polynomial(x * x, _erf_near_zero())
    return xp.where(xp.abs(x) < 1, near, xp.copysign(1 - _erfc(xp.abs(x)), x))


def _inverse_erf(y: Array, rest: Array) -> Array:
    """`rest` is 1 - |y|, which the caller may know better than y tells."""
    xp, size = namespace(y), abs(y)
    # Winitzki's approximation is within 0.4%, and each of Halley's steps triples the digits.
    log = xp.where(size < 0.5, xp.log1p(-y * y), xp.log(rest * (1 + size))) / 0.147
    middle = 2 / (math.pi * 0.147) + log * (0.147 / 2)
    x = xp.sqrt(xp.sqrt(middle * middle - log) - middle)
    for _ in range(2):  # On the logarithm, since the tail is too steep for a plain step.
        tail = _erfc(x)
        slope = _ERF_SLOPE * _gaussian(x)
        excess = xp.where(size < 0.5, _erf(x) - size, xp.log(rest / tail) * tail) / slope
        x = x - excess / (1 + excess * xp.where(size < 0.5, x, x - slope / (2 * tail)))
    return xp.copysign(xp.where(rest == 0, math.inf, x), y)


def _erfinv(y: Array) -> Array:
    return _inverse_erf(y, 1 - abs(y))


def _ndtri(p: Array) -> Array:
    return math.sqrt(2) * _inverse_erf(2 * p - 1, 2 * namespace(p).minimum(p, 1 - p))


def _lgamma(x: Array) -> Array:
    xp = namespace(x)
    terms = [b / (2 * n * (2 * n - 1)) for n, b in enumerate(_BERNOULLI, 1)]
    positive = xp.where(x < 0.5, 1 - x, x)
    # Stirling's series, as the change from the nearer root, so that nothing cancels there.
    root = xp.where(positive < 1.5, 1.0, 2.0)
    step, start, end = positive - root, root + _SHIFT, positive + _SHIFT
    result = (start - 0.5) * xp.log1p(step / start) + step * (xp.log(end) - 1)
    result += _polynomial(end**-2, terms) / end - _polynomial(start**-2, terms) / start
    result -= sum(xp.log1p(step / (root + k)) for k in range(_SHIFT))
    reflected = math.log(math.pi) - xp.log(xp.abs(xp.sin(math.pi * (x - xp.rint(x))))) - result
    return xp.where(xp.isinf(x), math.inf, xp.where(x < 0.5, reflected, result))


def _digamma(x: Array) -> Array:
    xp = namespace(x)
    positive = xp.where(x > 0, x, 1 - x)
    end, terms = positive + _SHIFT, [0, *(b / (2 * n) for n, b in enumerate(_BERNOULLI, 1))]
    result = xp.log(end) - 0.5 / end - _polynomial(end**-2, terms)
    result -= sum(1 / (positive + k) for k in range(_SHIFT))
    fraction = xp.where(x == xp.rint(x), xp.where(x == 0, 0, math.nan), x - xp.rint(x))
    return xp.where(x > 0, result, result - math.pi / xp.tan(math.pi * fraction))


def _special(name: str, formula: Rule, what: str, least: type = np.float64) -> Op:
    """Define an op by a formula, which works in floats at least as wide as `least`."""

    def block(x: Array) -> Array:
        wide = x.astype(np.promote_types(x.dtype, least), copy=False)
        return formula(wide).astype(x.dtype, copy=False)

    def kernel(x: Array) -> Array:
        if namespace(x) is not np:
            return block(x)
        flat, result = x.ravel(), np.empty(x.size, x.dtype)
        for start in range(0, x.size, _BLOCK):
            result[start : start + _BLOCK] = block(flat[start : start + _BLOCK])
        return result.reshape(x.shape)

    return unary(name, FLOATS, kernel, f"Return {what}.")


Erf = _special("Erf", _erf, "the error function of `x`", np.float32)
Erfc = _special("Erfc", _erfc, "`1 - erf(x)`, accurately where it is small", np.float32)
Erfinv = _special("Erfinv", _erfinv, "the number whose error function is `x`")
Ndtri = _special("Ndtri", _ndtri, "the standard normal distribution's quantile `x`")
Lgamma = _special("Lgamma", _lgamma, "`log(abs(gamma(x)))`")
Digamma = _special("Digamma", _digamma, "the derivative of Lgamma")

unary_gradient(Erf, lambda g, x, y: g * _ERF_SLOPE * ops.Exp(-x * x))
unary_gradient(Erfc, lambda g, x, y: -g * _ERF_SLOPE * ops.Exp(-x * x))
unary_gradient(Erfinv, lambda g, x, y: g / _ERF_SLOPE * ops.Exp(y * y))
unary_gradient(Ndtri, lambda g, x, y: g * math.sqrt(math.tau) * ops.Exp(y * y / 2))
unary_gradient(Lgamma, lambda g, x, y: g * Digamma(x))


def _zero_with_x(name: str, formula: Rule, what: str, by_y: Rule) -> Op:
    def kernel(x: Array, y: Array) -> Array:
        return namespace(x).where(x == 0, x, formula(x, y))

    definition = binary(name, INEXACT, kernel, f"Return `{what}`, or 0 where `x` is 0.")
    binary_gradient(
        definition,
        # A term that is left out, as those of a cross-entropy are, passes no infinity back.
        lambda g, x, y, z: g * definition(cast(ops.NotEqual(x, 0), x.dtype), y),
        lambda g, x, y, z: g * by_y(x, y),
    )
    return definition


Xdivy = _zero_with_x("Xdivy", lambda x, y: x / y, "x / y", lambda x, y: ops.Xdivy(-x, y * y))
Xlogy = _zero_with_x("Xlogy", lambda x, y: x * namespace(y).log(y), "x * log(y)", Xdivy)
Xlog1py = _zero_with_x(
    "Xlog1py", lambda x, y: x * namespace(y).log1p(y), "x * log1p(y)", lambda x, y: Xdivy(x, 1 + y)
)
