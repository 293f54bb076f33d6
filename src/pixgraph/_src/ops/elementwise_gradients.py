"""The gradients of the elementwise ops, and the ops that TensorFlow's graphs hold for some."""

from __future__ import annotations

from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import binary_gradient, only_where, unary_gradient
from pixgraph._src.ops.common import common_shape, conjugate
from pixgraph._src.ops.elementwise import INEXACT


def _by_base(g: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    # 0 ** 0 has the slope 0, and not NaN.
    return g * y * x ** only_where(ops.NotEqual(y, 0), y - 1)


def _by_exponent(g: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    return g * z * ops.Log(ops.SelectV2(x > 0, x, 1))


# From the upstream gradient g, the input x and the output y.
unary_gradient(ops.Abs, lambda g, x, y: g * ops.Sign(x))
unary_gradient(ops.Neg, lambda g, x, y: -g)
unary_gradient(ops.Sign, lambda g, x, y: ops.ZerosLike(g))
unary_gradient(ops.Square, lambda g, x, y: g * (2 * x))
unary_gradient(ops.Sqrt, lambda g, x, y: ops.SqrtGrad(y, g))
unary_gradient(ops.Rsqrt, lambda g, x, y: ops.RsqrtGrad(y, g))
unary_gradient(ops.Reciprocal, lambda g, x, y: ops.ReciprocalGrad(y, g))
unary_gradient(ops.Exp, lambda g, x, y: g * y)
unary_gradient(ops.Expm1, lambda g, x, y: g * ops.Exp(x))
unary_gradient(ops.Log, lambda g, x, y: g / x)
unary_gradient(ops.Log1p, lambda g, x, y: g / (1 + x))
unary_gradient(ops.Sin, lambda g, x, y: g * ops.Cos(x))
unary_gradient(ops.Cos, lambda g, x, y: -g * ops.Sin(x))
unary_gradient(ops.Tan, lambda g, x, y: g * (1 + y * y))
unary_gradient(ops.Asin, lambda g, x, y: g * ops.Rsqrt(1 - x * x))
unary_gradient(ops.Acos, lambda g, x, y: -g * ops.Rsqrt(1 - x * x))
unary_gradient(ops.Atan, lambda g, x, y: g / (1 + x * x))
unary_gradient(ops.Tanh, lambda g, x, y: g * (1 - y * y))
unary_gradient(ops.Sinh, lambda g, x, y: g * ops.Cosh(x))
unary_gradient(ops.Cosh, lambda g, x, y: g * ops.Sinh(x))
unary_gradient(ops.Asinh, lambda g, x, y: g / ops.Cosh(y))
unary_gradient(ops.Acosh, lambda g, x, y: g / ops.Sinh(y))
unary_gradient(ops.Atanh, lambda g, x, y: g / (1 - x * x))
unary_gradient(ops.Sigmoid, lambda g, x, y: g * y * (1 - y))
for _staircase in (ops.Floor, ops.Ceil, ops.Rint, ops.Round, ops.FloorDiv, ops.TruncateDiv):
    _staircase.flat_in("x", "y")

# For each of the inputs x and y, from those, g and the output z. Ties go to x.
binary_gradient(ops.Add, lambda g, *_: g, lambda g, *_: g)
binary_gradient(ops.AddV2, lambda g, *_: g, lambda g, *_: g)
binary_gradient(ops.Sub, lambda g, *_: g, lambda g, *_: -g)
binary_gradient(ops.Mul, lambda g, x, y, z: g * y, lambda g, x, y, z: g * x)
binary_gradient(ops.Div, lambda g, x, y, z: g / y, lambda g, x, y, z: -g * z / y)
binary_gradient(ops.RealDiv, lambda g, x, y, z: g / y, lambda g, x, y, z: -g * z / y)
binary_gradient(
    ops.DivNoNan, lambda g, x, y, z: ops.DivNoNan(g, y), lambda g, x, y, z: ops.DivNoNan(-g * z, y)
)
binary_gradient(ops.FloorMod, lambda g, *_: g, lambda g, x, y, z: -g * ops.Rint((x - z) / y))
binary_gradient(ops.Mod, lambda g, *_: g, lambda g, x, y, z: -g * ops.Rint((x - z) / y))
binary_gradient(
    ops.MulNoNan, lambda g, x, y, z: ops.MulNoNan(g, y), lambda g, x, y, z: ops.MulNoNan(x, g)
)
binary_gradient(ops.NextAfter, lambda g, *_: g, lambda g, *_: ops.ZerosLike(g), inputs=("x1", "x2"))
binary_gradient(ops.Pow, _by_base, _by_exponent)
binary_gradient(
    ops.Atan2,
    lambda g, y, x, z: g * x / (x * x + y * y),
    lambda g, y, x, z: -g * y / (x * x + y * y),
    inputs="yx",
)
binary_gradient(
    ops.Maximum, lambda g, x, y, z: only_where(x >= y, g), lambda g, x, y, z: only_where(x < y, g)
)
binary_gradient(
    ops.Minimum, lambda g, x, y, z: only_where(x <= y, g), lambda g, x, y, z: only_where(x > y, g)
)
binary_gradient(
    ops.SquaredDifference, lambda g, x, y, z: 2 * g * (x - y), lambda g, x, y, z: 2 * g * (y - x)
)


def _by_output(of: str, chain: Rule, curvature: Rule, *, has_pole: bool = True) -> Op:
    """Define the gradient op of a function whose slope follows from its output y.

    At a pole, a `dy` of 0 gives 0, so that a term that is masked out sends no NaN back.
    """

    @op(
        f"{of}Grad",
        ["y: T", "dy: T"],
        ["z: T"],
        [f"T: {INEXACT}"],
        shape=lambda *both: common_shape(both),
        summary=f"Return the gradient of {of}'s input, from its output `y` and that one's `dy`.",
    )
    def definition(y: Array, dy: Array) -> Array:
        if not has_pole:  # Nor does TensorFlow conjugate these.
            return chain(y, dy)
        return namespace(y).where(dy == 0, dy, chain(conjugate(y), dy))

    definition.gradient("y")(lambda g, y, dy: g * dy * curvature(y))
    definition.gradient("dy")(lambda g, y, dy: definition(y, g))
    return definition


ReciprocalGrad = _by_output("Reciprocal", lambda y, dy: -dy * y * y, lambda y: -2 * y)
SqrtGrad = _by_output("Sqrt", lambda y, dy: 0.5 * dy / y, lambda y: -0.5 / (y * y))
RsqrtGrad = _by_output("Rsqrt", lambda y, dy: -0.5 * (dy * y) * (y * y), lambda y: -1.5 * y * y)
SigmoidGrad = _by_output(
    "Sigmoid", lambda y, dy: dy * y * (1 - y), lambda y: 1 - 2 * y, has_pole=False
)
TanhGrad = _by_output("Tanh", lambda y, dy: dy * (1 - y * y), lambda y: -2 * y, has_pole=False)
