"""Arithmetic, comparisons and logic, one element at a time. Binary ops broadcast."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

import numpy as np

from pixgraph._src.core import handles, limits
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import (
    NUMBERS,
    NUMBERS_OR_QUANTIZED,
    any_wrong,
    broadcast,
    common_shape,
    conjugate,
    divide_towards_zero,
    is_integer,
    unchanged,
    widen_halves,
)

FLOATS = "{floats}"
INEXACT = "{floats, complexes}"
SIGNED = "{floats, complexes, signed}"
REAL = "{floats, signed, unsigned}"
INTEGERS = "{signed, unsigned}"
BOOL = "bool"


def _elementwise(
    inputs: str, output: str, types: str, result: str
) -> Callable[..., Callable[[Rule], Op]]:
    element = "bool" if types == BOOL else "T"
    return functools.partial(
        op,
        inputs=[f"{name}: {element}" for name in inputs],
        outputs=[f"{output}: {result or element}"],
        attrs=[] if types == BOOL else [f"T: {types}"],
        shape=broadcast if len(inputs) > 1 else unchanged,
        self_checking=True,
    )


def _define(register: Callable[[Rule], Op], function: str | Rule) -> Op:
    """Define an op by a function, or by the name of one in the array namespace."""
    if callable(function):
        return register(function)
    definition = register(lambda *arrays: getattr(namespace(arrays[0]), function)(*arrays))
    definition.native(getattr(np, function))  # Which spares each call the lookup.
    return definition


def unary(name: str, types: str, function: str | Rule, summary: str, result: str = "") -> Op:
    return _define(_elementwise("x", "y", types, result)(name, summary=summary), function)


def binary(
    name: str, types: str, function: str | Rule, summary: str, result: str = "", inputs: str = "xy"
) -> Op:
    return _define(_elementwise(inputs, "z", types, result)(name, summary=summary), function)


def _reciprocal(x: Array) -> Array:
    if is_integer(x):
        raise TypeError("integers have no reciprocal. Cast them to a float type.")
    return namespace(x).reciprocal(x)


def _rsqrt(x: Array) -> Array:
    return (1 / namespace(x).sqrt(widen_halves(x))).astype(x.dtype)


def _sigmoid(x: Array) -> Array:
    return (1 / (1 + namespace(x).exp(-widen_halves(x)))).astype(x.dtype)


def _round(x: Array) -> Array:
    return x if is_integer(x) else namespace(x).rint(x)


def _add(x: Array, y: Array) -> Array:
    if x.dtype.hasobject:
        limits.check_joined([x, y])
    return x + y


def _divide(x: Array, y: Array) -> Array:
    return divide_towards_zero(x, y) if is_integer(x) else x / y


def _divide_or_zero(x: Array, y: Array) -> Array:
    xp = namespace(x)
    return xp.where(y == 0, xp.zeros((), x.dtype), x / y)


def _real_quotient(x: Array, y: Array) -> Array:
    if x.dtype.kind == "c":
        raise TypeError("a complex quotient cannot be rounded. Use RealDiv.")
    return x / y


def _truncate_divide(x: Array, y: Array) -> Array:
    return divide_towards_zero(x, y) if is_integer(x) else namespace(x).trunc(_real_quotient(x, y))


def _multiply_or_zero(x: Array, y: Array) -> Array:
    xp = namespace(x)
    return xp.where(y == 0, xp.zeros((), x.dtype), x * y)


def _count_bits(x: Array) -> Array:
    return namespace(x).bitwise_count(x.view(f"u{x.dtype.itemsize}"))


def _shift(move: Rule) -> Rule:
    return lambda x, y: move(x, y.clip(0, 8 * y.dtype.itemsize - 1))


def _floor_divide(x: Array, y: Array) -> Array:
    # NumPy's float `//` floors the exact quotient: 1 // 0.1 is 9 there, and 10 in TensorFlow.
    return x // y if is_integer(x) else namespace(x).floor(_real_quotient(x, y))


def _squared_difference(x: Array, y: Array) -> Array:
    difference = x - y
    return difference * conjugate(difference)


Abs = unary("Abs", "{floats, signed}", "abs", "Return the absolute value of `x`.")
Neg = unary("Neg", SIGNED, "negative", "Return `-x`.")
Sign = unary("Sign", SIGNED, "sign", "Return -1, 0 or 1, by the sign of `x`.")
Square = unary("Square", NUMBERS, "square", "Return `x * x`.")
Sqrt = unary("Sqrt", INEXACT, "sqrt", "Return the square root of `x`.")
Rsqrt = unary("Rsqrt", INEXACT, _rsqrt, "Return `1 / sqrt(x)`.")
Reciprocal = unary("Reciprocal", SIGNED, _reciprocal, "Return `1 / x`.")
Exp = unary("Exp", INEXACT, "exp", "Return e to the power of `x`.")
Expm1 = unary("Expm1", INEXACT, "expm1", "Return `exp(x) - 1`, accurately near 0.")
Log = unary("Log", INEXACT, "log", "Return the natural logarithm of `x`.")
Log1p = unary("Log1p", INEXACT, "log1p", "Return `log(1 + x)`, accurately near 0.")
Sin = unary("Sin", INEXACT, "sin", "Return the sine of `x`, which is in radians.")
Cos = unary("Cos", INEXACT, "cos", "Return the cosine of `x`, which is in radians.")
Tan = unary("Tan", INEXACT, "tan", "Return the tangent of `x`, which is in radians.")
Asin = unary("Asin", INEXACT, "asin", "Return the angle whose sine is `x`.")
Acos = unary("Acos", INEXACT, "acos", "Return the angle whose cosine is `x`.")
Atan = unary("Atan", INEXACT, "atan", "Return the angle whose tangent is `x`.")
Tanh = unary("Tanh", INEXACT, "tanh", "Return the hyperbolic tangent of `x`.")
Sinh = unary("Sinh", INEXACT, "sinh", "Return the hyperbolic sine of `x`.")
Cosh = unary("Cosh", INEXACT, "cosh", "Return the hyperbolic cosine of `x`.")
Asinh = unary("Asinh", INEXACT, "asinh", "Return the inverse hyperbolic sine of `x`.")
Acosh = unary("Acosh", INEXACT, "acosh", "Return the inverse hyperbolic cosine of `x`.")
Atanh = unary("Atanh", INEXACT, "atanh", "Return the inverse hyperbolic tangent of `x`.")
Sigmoid = unary("Sigmoid", INEXACT, _sigmoid, "Return `1 / (1 + exp(-x))`.")
Floor = unary("Floor", FLOATS, "floor", "Round `x` down.")
Ceil = unary("Ceil", FLOATS, "ceil", "Round `x` up.")
Rint = unary("Rint", FLOATS, "rint", "Round `x` to the nearest whole number, halves to even.")
Round = unary("Round", SIGNED, _round, "Round `x` to the nearest whole number, halves to even.")
IsNan = unary("IsNan", FLOATS, "isnan", "Tell where `x` is NaN.", BOOL)
IsInf = unary("IsInf", FLOATS, "isinf", "Tell where `x` is infinite.", BOOL)
IsFinite = unary("IsFinite", FLOATS, "isfinite", "Tell where `x` is finite.", BOOL)
Invert = unary("Invert", INTEGERS, operator.invert, "Flip each bit of `x`.")
PopulationCount = unary(
    "PopulationCount", INTEGERS, _count_bits, "Count the set bits of `x`.", "uint8"
)
LogicalNot = unary("LogicalNot", BOOL, "logical_not", "Return `not x`.")

_SHIFTS = "`y` is clipped to the positions of the bits."
Add = binary("Add", "{floats, complexes, signed, uint8, string}", _add, "Return `x + y`.")
AddV2 = binary("AddV2", NUMBERS, operator.add, "Return `x + y`.")
Sub = binary("Sub", NUMBERS, operator.sub, "Return `x - y`.")
Mul = binary("Mul", NUMBERS, operator.mul, "Return `x * y`.")
Div = binary("Div", NUMBERS, _divide, "Return `x / y`, towards zero for integers.")
RealDiv = binary("RealDiv", NUMBERS, _divide, "Return `x / y`, towards zero for integers.")
DivNoNan = binary("DivNoNan", INEXACT, _divide_or_zero, "Return `x / y`, or 0 where `y` is 0.")
MulNoNan = binary("MulNoNan", INEXACT, _multiply_or_zero, "Return `x * y`, or 0 where `y` is 0.")
TruncateDiv = binary("TruncateDiv", NUMBERS, _truncate_divide, "Return `x / y`, towards zero.")
Mod = binary("Mod", "{floats, int32, int64}", "fmod", "Return the remainder, with the sign of `x`.")
FloorDiv = binary("FloorDiv", NUMBERS, _floor_divide, "Return `x / y`, rounded down.")
FloorMod = binary("FloorMod", REAL, operator.mod, "Return the remainder, with the sign of `y`.")
Pow = binary("Pow", SIGNED, "pow", "Return `x` to the power of `y`.")
Atan2 = binary("Atan2", FLOATS, "atan2", "Return the angle of the point (x, y).", inputs="yx")
Maximum = binary("Maximum", REAL, "maximum", "Return the larger of `x` and `y`. NaN wins.")
Minimum = binary("Minimum", REAL, "minimum", "Return the smaller of `x` and `y`. NaN wins.")
SquaredDifference = binary(
    "SquaredDifference",
    "{floats, complexes, int32, int64}",
    _squared_difference,
    "Return the squared magnitude of `x - y`.",
)
Less = binary("Less", REAL, operator.lt, "Return `x < y`.", BOOL)
LessEqual = binary("LessEqual", REAL, operator.le, "Return `x <= y`.", BOOL)
Greater = binary("Greater", REAL, operator.gt, "Return `x > y`.", BOOL)
GreaterEqual = binary("GreaterEqual", REAL, operator.ge, "Return `x >= y`.", BOOL)
LogicalAnd = binary("LogicalAnd", BOOL, "logical_and", "Return `x and y`.")
LogicalOr = binary("LogicalOr", BOOL, "logical_or", "Return `x or y`.")
BitwiseAnd = binary("BitwiseAnd", INTEGERS, operator.and_, "Return `x & y`.")
BitwiseOr = binary("BitwiseOr", INTEGERS, operator.or_, "Return `x | y`.")
BitwiseXor = binary("BitwiseXor", INTEGERS, operator.xor, "Return `x ^ y`.")
LeftShift = binary("LeftShift", INTEGERS, _shift(operator.lshift), f"Return `x << y`. {_SHIFTS}")
RightShift = binary("RightShift", INTEGERS, _shift(operator.rshift), f"Return `x >> y`. {_SHIFTS}")


@Mod.check
@TruncateDiv.check
@Div.check
@RealDiv.check
@FloorDiv.check
@FloorMod.check
def _(x: Array, y: Array) -> None:
    if is_integer(y) and x.size and any_wrong(y == 0):
        raise ValueError("integer division by zero.")


TruncateMod = Mod.alias("TruncateMod")


def _equality(name: str, compare: Rule, summary: str) -> Op:
    def shape(x: Operand, y: Operand, *, incompatible_shape_error: bool) -> Shape:
        if incompatible_shape_error:
            return broadcast(x, y)
        try:
            result = broadcast(x, y)
        except ValueError:
            return ()
        # Until the sizes are known, the result may yet turn out to be that scalar.
        certain = () in (x.shape, y.shape) or None not in (*(x.shape or ()), *(y.shape or ()))
        return result if certain else None

    def kernel(x: Array, y: Array, *, incompatible_shape_error: bool) -> Array:
        try:
            if x.dtype == object:  # NumPy holds the GIL while it compares them.
                limits.check_joined([x, y])
            return compare(x, y)
        except ValueError:
            if incompatible_shape_error:
                raise
            return compare(0, 1)

    summary += " Without `incompatible_shape_error`, shapes that clash are simply unequal."
    attrs = ["T: type", "incompatible_shape_error: bool = true"]
    return op(name, ["x: T", "y: T"], ["z: bool"], attrs, shape=shape, summary=summary)(kernel)


Equal = _equality("Equal", operator.eq, "Return `x == y`.")
NotEqual = _equality("NotEqual", operator.ne, "Return `x != y`.")


@op(
    "ApproximateEqual",
    ["x: T", "y: T"],
    ["z: bool"],
    [f"T: {NUMBERS_OR_QUANTIZED}", "tolerance: float = 1e-5"],
    shape=lambda *both: common_shape(both),
)
def ApproximateEqual(x: Array, y: Array, *, tolerance: float) -> Array:
    """Return `abs(x - y) <= tolerance`."""
    return abs(x - y) <= tolerance


@op(
    "NextAfter",
    ["x1: T", "x2: T"],
    ["output: T"],
    ["T: {float, double} = DT_FLOAT"],
    shape=broadcast,
)
def NextAfter(start: Array, towards: Array) -> Array:
    """Return the float next to `x1`, in the direction of `x2`."""
    return namespace(start).nextafter(start, towards)


@op(
    "AddN",
    ["inputs: N * T"],
    ["sum: T"],
    ["N: int >= 1", "T: {floats, complexes, signed, unsigned, quantized, variant}"],
    shape=common_shape,
)
def AddN(inputs: list[Array]) -> Array:
    """Return the sum of tensors of one shape."""
    return functools.reduce(handles.add if inputs[0].dtype.hasobject else operator.add, inputs)


@AddN.gradient("inputs")
def _(g: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    return [g] * len(inputs)
