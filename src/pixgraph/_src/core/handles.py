"""Resource and variant tensors, each element of which is a Python object."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
import numpy.typing as npt

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType

T = TypeVar("T")


def box(item: object, dtype: DType = dtypes.variant) -> npt.NDArray[Any]:
    """Return a scalar that holds `item`. A variant's item must never change afterwards."""
    return np.array((item,), dtypes.to_numpy(dtype))


def unbox(scalar: npt.NDArray[Any], kind: type[T]) -> T:
    (item,) = scalar.item()
    if not isinstance(item, kind):
        raise ValueError(f"expected a handle of a {kind.__name__}, got a {type(item).__name__}.")
    return item


@runtime_checkable
class Summable(Protocol):
    """A variant's item through which a stored graph passes gradients."""

    def zeros_like(self) -> Self: ...
    def plus(self, other: Self) -> Self: ...


def zeros_like(x: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """Return zeros like a tensor of any dtype, variants included."""
    if x.dtype == dtypes.to_numpy(dtypes.variant):
        return _each(lambda item: item.zeros_like(), x)
    return np.full(x.shape, b"" if x.dtype == object else 0, x.dtype)


def add(x: npt.NDArray[Any], y: npt.NDArray[Any]) -> npt.NDArray[Any]:
    if x.dtype == dtypes.to_numpy(dtypes.variant):
        return _each(lambda first, second: first.plus(second), x, y)
    return np.asarray(x + y)


def _each(function: Callable[..., object], *variants: npt.NDArray[Any]) -> npt.NDArray[Any]:
    result = np.empty_like(variants[0])
    for at in np.ndindex(result.shape):
        items = [unbox(x[*at, ...], object) for x in variants]
        if not all(isinstance(item, Summable) for item in items):
            raise TypeError(f"a {type(items[0]).__name__} has no arithmetic.")
        result[at] = box(function(*items))
    return result
