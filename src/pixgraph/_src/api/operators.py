"""Python's operators on tensors. Importing this module installs them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pixgraph._src.api import arithmetic, indexing
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.tensor import Readable, SymbolicTensor, Tensor
from pixgraph._src.opgen import generated_functions as functions, generated_ops as ops

Function = Callable[..., Tensor]


def _by_dtype(dtype: dtypes.DType, special: Function, usual: Function) -> Function:
    def choose(*operands: Any, name: str | None) -> Tensor:
        tensor = operands[0] if isinstance(operands[0], Tensor) else operands[1]
        return (special if tensor.dtype is dtype else usual)(*operands, name=name)

    return choose


_ARITHMETIC: dict[str, Function] = {
    "add": arithmetic.add,
    "sub": functions.subtract,
    "mul": functions.multiply,
    "truediv": arithmetic.truediv,
    "floordiv": functions.floordiv,
    "mod": functions.floormod,
    "pow": ops.pow,
    "matmul": arithmetic.matmul,
    "and": _by_dtype(dtypes.bool, ops.logical_and, ops.bitwise_and),
    "or": _by_dtype(dtypes.bool, ops.logical_or, ops.bitwise_or),
    "xor": _by_dtype(dtypes.bool, arithmetic.logical_xor, ops.bitwise_xor),
}
_invert = _by_dtype(dtypes.bool, ops.logical_not, ops.invert)


def _equality(op: Function, if_same: bool) -> Callable[[Tensor, Any], Any]:
    def compare(x: Tensor, y: Any) -> Any:
        # Outside a trace, symbolic tensors are the keys of feed dicts, and compare by identity.
        is_key = isinstance(x, SymbolicTensor) and not x.graph.building_function
        if y is None or is_key or not context.process.v2_behavior:
            return (x is y) == if_same
        # Concrete tensors whose shapes clash are unequal. In a trace, that would hide the shape.
        return op(x, y, incompatible_shape_error=isinstance(x, SymbolicTensor))

    return compare


_METHODS: dict[str, Callable[..., Any]] = {
    **{name: lambda x, y, f=f, name=name: f(x, y, name=name) for name, f in _ARITHMETIC.items()},
    **{f"r{n}": lambda y, x, f=f, name=n: f(x, y, name=name) for n, f in _ARITHMETIC.items()},
    "lt": ops.less,
    "le": ops.less_equal,
    "gt": ops.greater,
    "ge": ops.greater_equal,
    "eq": _equality(ops.equal, True),
    "ne": _equality(ops.not_equal, False),
    "neg": functions.negative,
    "abs": ops.abs,
    "invert": lambda x: _invert(x, name=None),
    "getitem": indexing.subscript,
}
for _name, _method in _METHODS.items():
    setattr(Tensor, f"__{_name}__", _method)
    if _name not in ("eq", "ne"):  # Variables are the keys of dicts.
        setattr(Readable, f"__{_name}__", lambda x, *others, f=_method: f(x.value(), *others))
