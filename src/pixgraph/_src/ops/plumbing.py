"""Ops that compute nothing: constants, placeholders, identities, checks and prints."""

from __future__ import annotations

import itertools
import sys
from typing import Any, NoReturn

import numpy as np

from pixgraph._src.core import dtypes, shapes, tensor_proto
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op
from pixgraph._src.core.shapes import Shape, TensorShape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import unchanged


@op("Const", [], ["output: dtype"], ["value: tensor", "dtype: type"])
def Const(*, value: Array) -> Array:
    """Return the tensor `value`."""
    return tensor_proto.usable(value)


@Const.shape
def _(*, value: Array, dtype: DType) -> Shape:
    held = dtypes.of_numpy(value.dtype)
    if dtypes.to_numpy(dtype) != value.dtype:
        raise ValueError(f"value is {held.name}, but dtype is {dtype.name}.")
    return tuple(value.shape)


@op(
    "Placeholder",
    [],
    ["output: dtype"],
    ["dtype: type", "shape: shape = {unknown_rank: true}"],
    fed=True,
)
def Placeholder(*, dtype: DType, shape: TensorShape) -> NoReturn:
    """Stand for a tensor that is fed when the graph runs."""
    raise ValueError(f"you must feed a value for this placeholder: {dtype.name}, of shape {shape}.")


@Placeholder.shape
def _(*, shape: TensorShape) -> Shape:
    return shapes.as_shape(shape)


@op(
    "PlaceholderWithDefault",
    ["input: dtype"],
    ["output: dtype"],
    ["dtype: type", "shape: shape"],
    fed=True,
)
def PlaceholderWithDefault(default: Array) -> Array:
    """Return `input`, unless another value of `shape` is fed."""
    return default


@PlaceholderWithDefault.shape
def _(default: Operand, *, shape: TensorShape) -> Shape:
    shape.assert_is_compatible_with(default.shape)
    return shapes.as_shape(shape)


def _identity(name: str, summary: str, *attrs: str) -> Op:
    return op(
        name,
        ["input: T"],
        ["output: T"],
        ["T: type", *attrs],
        shape=unchanged,
        summary=summary,
        self_checking=True,
        rearranges=True,
    )(lambda x: x)


Identity = _identity("Identity", "Return `input`.")
Snapshot = _identity("Snapshot", "Return `input`.")
StopGradient = _identity("StopGradient", "Return `input`, as a constant for gradients.")


@op("IdentityN", ["input: T"], ["output: T"], ["T: list(type) >= 1"], self_checking=True)
def IdentityN(tensors: list[Array]) -> list[Array]:
    """Return a list of tensors as it is."""
    return tensors


@IdentityN.shape
def _(tensors: list[Operand]) -> list[Shape]:
    return [tensor.shape for tensor in tensors]


@op("EnsureShape", ["input: T"], ["output: T"], ["shape: shape", "T: type"])
def EnsureShape(x: Array) -> Array:
    """Return `input`, or fail if it does not have `shape`."""
    return x


@EnsureShape.shape
def _(x: Operand, *, shape: TensorShape) -> Shape:
    return x.shape if shape.rank is None else x.with_shape(*shape.as_list())


@op(
    "CheckNumerics",
    ["tensor: T"],
    ["output: T"],
    ["T: {floats}", "message: string"],
    shape=unchanged,
    stateful=True,
)
def CheckNumerics(x: Array, *, message: str) -> Array:
    """Return `tensor`, or fail with `message` if it holds NaN or an infinity."""
    if not np.isfinite(x).all():
        found = [name for name, test in (("Inf", np.isinf), ("NaN", np.isnan)) if test(x).any()]
        raise ValueError(f"{message}: the tensor has {' and '.join(found)} values.")
    return x


@CheckNumerics.gradient("tensor")
def _(g: Tensor, x: Tensor, *, message: str) -> Tensor:
    return CheckNumerics(g, message=f"the gradient at {message}")


CheckNumerics.alias("CheckNumericsV2")
StopGradient.flat_in("input")
PreventGradient = _identity(
    "PreventGradient",
    "Return `input`, and fail with `message` if its gradient is asked for.",
    'message: string = ""',
)


@PreventGradient.gradient("input")
def _(g: Tensor, x: Tensor, *, message: str) -> NoReturn:
    raise LookupError(f"The graph forbids this gradient: {message}")


@Snapshot.gradient("input")
@Identity.gradient("input")
@IdentityN.gradient("input")
@EnsureShape.gradient("input")
@PlaceholderWithDefault.gradient("input")
def _(g: Any, x: Any) -> Any:
    return g


Identity.alias("DebugGradientIdentity")
Identity.alias("GuaranteeConst", stateful=True)
DeepCopy = Identity.alias(
    "DeepCopy",
    inputs=["x: T"],
    outputs=["y: T"],
    stateful=True,
    summary="Return `x`.",
    gradient_rules={},
)
DeepCopy.gradient("x")(lambda g, x: g)
Const.alias("HostConst")


@op("NoOp")
def NoOp() -> None:
    """Do nothing, after the node's control inputs have run."""


@op(
    "Assert",
    ["condition: bool", "data: T"],
    [],
    ["T: list(type) >= 1", "summarize: int = 3"],
    stateful=True,
)
def Assert(condition: Array, data: list[Array], *, summarize: int) -> None:
    """Fail, showing up to `summarize` values of each of `data`, unless `condition` is true."""
    if not condition:
        raise ValueError("assertion failed: " + " ".join(_summary(x, summarize) for x in data))


@Assert.shape
def _(condition: Operand, data: list[Operand]) -> None:
    condition.with_rank(0)


@op(
    "Print",
    ["input: T", "data: U"],
    ["output: T"],
    [
        "T: type",
        "U: list(type) >= 0",
        'message: string = ""',
        "first_n: int = -1",
        "summarize: int = 3",
    ],
    shape=unchanged,
    stateful=True,
)
def Print(x: Array, data: list[Array], *, resources: Any, instance: Any, **attrs: Any) -> Array:
    """Return `input`. The `first_n` times, write `message` and some of `data` to standard error."""
    if not 0 <= attrs["first_n"] <= next(resources.setdefault(instance, itertools.count())):
        shown = (_summary(tensor, attrs["summarize"]) for tensor in data)
        print(attrs["message"], *shown, sep="", file=sys.stderr)
    return x


Print.gradient("input")(lambda g, x, data: g)
Print.flat_in("data")


@op(
    "PrintV2",
    ["input: string"],
    [],
    ['output_stream: string = "stderr"', 'end: string = "\\n"'],
    stateful=True,
)
def PrintV2(text: Array, *, output_stream: str, end: str) -> None:
    """Write a string to "stdout" or "stderr". Logs go to the second, and files are refused."""
    if output_stream not in ("stdout", "stderr", "log(info)", "log(warning)", "log(error)"):
        raise ValueError(f"output_stream must be stdout, stderr or a log, got {output_stream!r}.")
    stream = sys.stdout if output_stream == "stdout" else sys.stderr
    print(text.item().decode(errors="replace"), end=end, file=stream)


@PrintV2.shape
def _(text: Operand) -> None:
    text.scalar()


def _summary(tensor: Array, limit: int) -> str:
    shown = tensor.ravel()[: None if limit < 0 else limit]
    words = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in shown]
    return f"[{' '.join(words)}{'...' if shown.size < tensor.size else ''}]"
