"""Python's operators on tensors. Importing this module installs them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from pixgraph._src.api import arithmetic, indexing
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.tensor import SymbolicTensor, Tensor
from pixgraph._src.opgen import generated_functions as functions, generated_ops as ops
from pixgraph._src.runtime.variables import GraphVariable, Variable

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


def _variables_equality(of_tensors: Callable[[Tensor, Any], Any]) -> Callable[[Variable, Any], Any]:
    def compare(x: Variable, y: Any) -> Any:
        # Among themselves variables go by identity, since they are kept in dicts and lists.
        is_value = isinstance(y, Tensor | np.ndarray | np.generic | Number | list)
        by_value = is_value and not isinstance(x, GraphVariable)
        return of_tensors(x.value(), y) if by_value else NotImplemented

    return compare


def _in_place(name: str, sign: str) -> Callable[[Variable, Any], Tensor]:
    def rebind(x: Variable, y: Any) -> Tensor:
        message = f"{sign}= gives a tensor, and leaves {x.name} as it was. Use assign_{name}."
        warnings.warn(message, stacklevel=2)
        return _ARITHMETIC[name](x.value(), y, name=name)

    return rebind


for _name, _method in _METHODS.items():
    setattr(Tensor, f"__{_name}__", _method)
    if _name in ("eq", "ne"):
        setattr(Variable, f"__{_name}__", _variables_equality(_method))
    else:
        setattr(Variable, f"__{_name}__", lambda x, *others, f=_method: f(x.value(), *others))
for _name, _sign in (("add", "+"), ("sub", "-")):
    setattr(Variable, f"__i{_name}__", _in_place(_name, _sign))
