"""An array that JAX traces and that computes as NumPy's does, so the portable kernels run on it.

JAX's own arrays promote types by other rules, saturate where NumPy wraps around, and let a product
fuse with a sum. Any of those would change which pixel a warp reads.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.lib.mixins import NDArrayOperatorsMixin

from pixgraph._src.core.kernels import STAND_INS, Array
from pixgraph._src.core.registry import Rule
from pixgraph._src.ops.common import any_wrong

_R = TypeVar("_R", bound=Rule)

_PRODUCTS = frozenset(("multiply", "square", "prod"))
_FRESH = frozenset(("zeros", "full", "copy"))
_REGROUPED = frozenset(("add", "subtract", "divide"))
_is_guarded = contextvars.ContextVar("is_guarded", default=False)


class UntraceableError(Exception):
    """Its message tells a user why a step cannot be compiled."""


@jax.tree_util.register_pytree_node_class
class Traced(NDArrayOperatorsMixin):
    """Only a fresh one may be assigned to, since what NumPy would make a view of is a copy here."""

    def __init__(self, value: Array, fresh: bool = False) -> None:
        self.value = value
        self._fresh = fresh

    def tree_flatten(self) -> tuple[tuple[Array], None]:
        return (self.value,), None

    @classmethod
    def tree_unflatten(cls, _: None, values: tuple[Array]) -> Traced:
        return cls(*values)

    def __array_namespace__(self) -> Any:
        return xp

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Traced:
        if method != "__call__" or options:
            raise UntraceableError("its kernel needs NumPy")
        return _apply_ufunc(ufunc, inputs)

    def __array_function__(self, function: Rule, _: Any, arguments: Any, keywords: Any) -> Any:
        return getattr(xp, function.__name__)(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.value, name)
        return _lifted(found, name) if callable(found) else _wrapped(found)

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        return Traced(_converted(self.value, np.dtype(dtype)))

    def take(self, indices: Array, axis: int) -> Traced:
        return Traced(jnp.take(self.value, raw(indices), axis, mode="clip"))

    def __getitem__(self, key: Any) -> Traced:
        return Traced(self.value[raw(key)])

    def __setitem__(self, key: Any, part: Array) -> None:
        if not self._fresh:
            raise UntraceableError("its kernel needs NumPy")
        self.value = self.value.at[raw(key)].set(as_traced(part).astype(self.dtype).value)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Traced]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> NoReturn:
        raise UntraceableError("its kernel branches on the values")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise UntraceableError("its kernel needs NumPy")

    __index__ = __bool__


def _in_place(combine: Rule) -> Rule:
    return lambda x, y: combine(x, y).astype(x.dtype)


for _name in ("add", "sub", "mul", "truediv"):
    setattr(Traced, f"__i{_name}__", _in_place(getattr(operator, _name)))


class _Linalg:
    """NumPy factors in double precision, and refuses a singular matrix."""

    def cross(self, a: Traced, b: Traced) -> Traced:
        return Traced(jnp.linalg.cross(a.value, b.value))

    def diagonal(self, x: Traced) -> Traced:
        return Traced(jnp.linalg.diagonal(x.value))

    def det(self, matrix: Traced) -> Traced:
        return Traced(jnp.linalg.det(self._double(matrix)))

    def solve(self, matrix: Traced, rhs: Traced) -> Traced:
        solution = Traced(jnp.linalg.solve(self._double(matrix), self._double(rhs)))
        any_wrong(~np.isfinite(solution))
        return solution

    def _double(self, x: Traced) -> Array:
        return x.astype(np.promote_types(x.dtype, np.float64)).value


class _Namespace:
    """What `namespace` gives for a Traced. Its ufuncs are NumPy's, which come back to the array."""

    linalg = _Linalg()

    def take(self, x: Array, indices: Array, axis: int) -> Traced:
        return as_traced(x).take(indices, axis)

    def __getattr__(self, name: str) -> Any:
        own = getattr(np, name, None)
        return own if isinstance(own, np.ufunc | type) else _lifted(getattr(jnp, name), name)


xp: Any = _Namespace()


def stand_in(function: Rule) -> Callable[[_R], _R]:
    """Define what runs in place of a `replaceable` function, if any argument is traced."""

    def define(replacement: _R) -> _R:
        STAND_INS.setdefault(Traced, {})[function] = replacement
        return replacement

    return define


@contextlib.contextmanager
def exactly() -> Iterator[None]:
    """Hide each operation from XLA's algebra, in a program whose options are not ours to set.

    It would turn x / c into x * (1 / c) and regroup sums, which moves what `floor` gives.
    """
    token = _is_guarded.set(True)
    try:
        yield
    finally:
        _is_guarded.reset(token)


def raw(tree: Any) -> Any:
    """Return JAX's arrays in place of ours."""
    if isinstance(tree, list | tuple):
        return (list if isinstance(tree, list) else tuple)(map(raw, tree))
    return tree.value if isinstance(tree, Traced) else tree


def as_traced(x: Any) -> Traced:
    return x if isinstance(x, Traced) else Traced(jnp.asarray(raw(x)))


def outline(shape: Any, dtype: Any) -> Any:
    return jax.ShapeDtypeStruct(shape, dtype)  # type: ignore[no-untyped-call]


def _wrapped(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return tuple(map(_wrapped, result))
    return Traced(result) if isinstance(result, jax.Array) else result


def _lifted(function: Rule, name: str) -> Rule:
    def call(*arguments: Any, **keywords: Any) -> Any:
        result = function(*raw(arguments), **{key: raw(x) for key, x in keywords.items()})
        if name in _FRESH:
            return Traced(result, fresh=True)
        return _wrapped(_rounded(result) if name in _PRODUCTS else result)

    return call


def _apply_ufunc(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> Traced:
    # A Python number adapts to the arrays beside it.
    given = [
        type(x) if type(x) in (int, float, complex) else np.result_type(_type(x)) for x in inputs
    ]
    *types, result_type = ufunc.resolve_dtypes((*given, None))
    operands = [
        _converted(x.value, dtype) if isinstance(x, Traced) else np.asarray(x).astype(dtype)
        for x, dtype in zip(inputs, types, strict=True)
    ]
    if ufunc is not np.matmul:
        np.broadcast_shapes(*(x.shape for x in operands))  # For NumPy's error.
    if ufunc is np.power and result_type.kind == "i":
        any_wrong(Traced(jnp.asarray(operands[1]) < 0))
    wide = [x.astype(np.float32) if _is_float(x.dtype) and x.itemsize == 2 else x for x in operands]
    name, is_guarded = ufunc.__name__, _is_guarded.get()
    if is_guarded and name == "divide":  # The divisor must not look like a constant.
        wide[1] = jnp.where(wide[0] != wide[0], wide[0], wide[1])
    result = getattr(jnp, name)(*wide)
    is_kept = name in _PRODUCTS or (is_guarded and name in _REGROUPED)
    return Traced(_converted(_rounded(result) if is_kept else result, result_type))


def _type(x: Any) -> Any:
    return x.dtype if isinstance(x, Traced) else np.asarray(x).dtype


@functools.cache
def _is_float(dtype: Any) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.floating))


def _rounded(product: Array) -> Array:
    """Keep a product from fusing with a sum. No option of XLA's does, nor does a barrier."""
    if not _is_float(product.dtype):
        return product
    return lax.select(lax.ne(product, product), lax.full_like(product, np.nan), product)


def _converted(x: Array, dtype: np.dtype[Any]) -> Array:
    """Convert as NumPy and TensorFlow do on x86, where XLA would saturate an integer."""
    if x.dtype == dtype and not x.weak_type:
        return x
    if not (_is_float(x.dtype) and dtype.kind in "iu"):
        return x.astype(dtype)
    x = x.astype(np.float32) if x.itemsize == 2 else x
    signed = np.iinfo(np.int64 if dtype.itemsize == 8 or dtype == np.uint32 else np.int32)
    whole = jnp.where(x < -float(signed.min), x.astype(signed.dtype), signed.min).astype(dtype)
    return jnp.where(x >= 2.0**63, x.astype(dtype), whole) if dtype == np.uint64 else whole
