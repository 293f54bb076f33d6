"""From Python and NumPy values to the arrays that tensors hold, by TensorFlow's dtype rules."""

from __future__ import annotations

import contextlib
import enum
import reprlib
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from pixgraph._src.core import dtypes, foreign, limits, nest
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import Dimension, TensorShape
from pixgraph._src.core.tensor import Readable, Tensor

_PLAIN = {int, float, bool}


class Say(enum.IntEnum):
    """How much say a value has in the dtype that it shares with other inputs."""

    EMPTY = 0  # An empty list takes any dtype.
    PYTHON = 1
    NUMPY_SCALAR = 2
    NUMPY = 3
    TENSOR = 4  # Never converted.


def leaf_types(value: list[Any] | tuple[Any, ...]) -> set[type]:
    """Return the types of what nested lists and tuples hold."""
    types = set(map(type, value))
    if types <= _PLAIN:
        return types
    nested = {kind for kind in types if issubclass(kind, list | tuple)}
    if nested:
        types = (types - nested).union(*(leaf_types(x) for x in value if type(x) in nested))
    return types


def holds_tensors(value: object) -> bool:
    return isinstance(value, list | tuple) and any(
        issubclass(kind, Tensor | Readable) for kind in leaf_types(value)
    )


def read(value: Any) -> tuple[Array, Say]:
    """Return a value that holds no tensors as an array, with nothing rounded yet."""
    kind = type(value)
    if kind is float or kind is bool:
        return np.array(value), Say.PYTHON
    if kind is int and -(2**31) <= value < 2**31:
        return np.array(value, np.int32), Say.PYTHON
    if isinstance(value, bytes | str):
        return _strings(value), Say.PYTHON
    if isinstance(value, np.generic):
        return _numpy(np.asarray(value)), Say.NUMPY_SCALAR
    if isinstance(value, TensorShape):
        value.assert_is_fully_defined()
        return _python(value.as_list(), {int})
    if isinstance(value, list | tuple):
        types = leaf_types(value)
        if not types <= _PLAIN and any(map(foreign.is_foreign, types)):
            value = nest.map_leaves(foreign.unwrapped, value)  # Which refuses a symbolic one.
        return _python(value, types)
    if isinstance(value, int | float | complex | range | Dimension):
        return _python(value, {kind})
    if value is None or isinstance(value, dict | set):
        raise ValueError(f"Cannot make a tensor of {reprlib.repr(value)}.")
    return _numpy(np.asarray(foreign.unwrapped(value))), Say.NUMPY


def natural_dtype(dtype: np.dtype[Any], say: Say) -> DType:
    """Return the dtype of a value that nothing else decides. Python's floats are float32."""
    return dtypes.float32 if say <= Say.PYTHON and dtype == np.float64 else dtypes.of_numpy(dtype)


def coerce(array: Array, say: Say, dtype: DType) -> Array:
    """Convert to the dtype that an input must have. Floats may round; nothing else may change."""
    return (
        array
        if dtypes.of_numpy(array.dtype) is dtype
        else converter(array.dtype, say, dtype)(array)
    )


def converter(held: np.dtype[Any], say: Say, dtype: DType) -> Callable[[Array], Array]:
    """Return the function by which `coerce` converts arrays of `held`, so that it can be kept."""
    source, target = dtypes.of_numpy(held), dtypes.to_numpy(dtype)

    @np.errstate(all="ignore")
    def rounded(array: Array) -> Array:
        return array.astype(target)

    def exact(array: Array) -> Array:
        converted = rounded(array)
        if (converted != array).any():
            raise TypeError(
                f"{_show(array)} does not fit in {dtype.name}. Use pg.cast to force it."
            )
        return converted

    def refused(array: Array) -> NoReturn:
        what = f"a {source.name} tensor" if say is Say.TENSOR else _show(array)
        raise TypeError(f"expected {dtype.name}, got {what}. Convert it with pg.cast.")

    real = source.is_integer or source.is_floating or source.is_bool
    if say is Say.TENSOR:
        return refused
    if (
        say is Say.EMPTY
        or (real and dtype.is_floating)
        or (dtype.is_complex and (real or source.is_complex))
    ):
        return rounded
    if real and dtype.is_integer and not (say is Say.PYTHON and source.is_floating):
        return exact
    return refused


def _python(value: Any, types: set[type]) -> tuple[Array, Say]:
    if types == {int}:
        with contextlib.suppress(OverflowError, ValueError):  # The usual case: sizes and axes.
            return np.array(value, np.int32), Say.PYTHON
    if any(issubclass(kind, bytes | str) for kind in types):
        return _strings(value), Say.PYTHON
    try:
        array = np.array(value)
    except ValueError:
        raise ValueError(f"The rows of {reprlib.repr(value)} differ in length.") from None
    if Dimension in types:
        array = np.vectorize(lambda x: int(x) if type(x) is Dimension else x)(array)
    if not types:
        return array, Say.EMPTY
    if any(issubclass(kind, np.ndarray | np.inexact) for kind in types):
        if array.dtype == np.float64 and types & _PLAIN:  # Python's numbers take the others' type.
            array = array.astype(np.result_type(*nest.leaves(value)), copy=False)
        return _numpy(array), Say.NUMPY
    if array.dtype.hasobject:
        raise ValueError(f"Cannot make a tensor of {reprlib.repr(value)}.")
    if array.dtype.kind in "iu" and ((usual := array.astype(np.int32)) == array).all():
        array = usual
    return array, Say.PYTHON


def _numpy(array: Array) -> Array:
    dtype = dtypes.of_numpy(array.dtype)
    if dtype is dtypes.string:
        return _strings(array)
    return array if array.dtype.isnative else array.astype(dtypes.to_numpy(dtype))


def _strings(value: Any) -> Array:
    # Through objects, because NumPy's own strings drop trailing zero bytes.
    items = np.array(value, dtype=object)
    limits.check_axes_of_strings(items.ndim)
    for index, item in np.ndenumerate(items):
        if not isinstance(item, bytes | str):
            raise ValueError(f"Cannot make a tensor of strings that holds {reprlib.repr(item)}.")
        items[index] = item.encode() if isinstance(item, str) else bytes(item)
    return items


def _show(array: Array) -> str:
    return reprlib.repr(array.tolist()) if array.size <= 16 else f"an array of {array.dtype}"
