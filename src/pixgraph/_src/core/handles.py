"""Resource and variant tensors, each element of which is a Python object."""

from __future__ import annotations

from typing import Any, TypeVar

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
