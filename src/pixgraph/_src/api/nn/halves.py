"""Sums of 16-bit floats overflow or lose their small terms, so they are done in float32."""

from pixgraph._src.api.arrays import cast
from pixgraph._src.core import dtypes
from pixgraph._src.core.tensor import Tensor


def widened(x: Tensor) -> Tensor:
    return cast(x, dtypes.float32) if x.dtype.is_floating and x.dtype.size == 2 else x
