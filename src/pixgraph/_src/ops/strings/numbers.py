"""Numbers to strings and back."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import op
from pixgraph._src.ops.common import unchanged
from pixgraph._src.ops.strings.editing import each


def parse_numbers(strings: Array, dtype: DType) -> Array:
    def parse(text: bytes) -> float:
        try:
            if b"_" in text:  # Which only Python allows.
                raise ValueError
            if dtype.is_floating:
                return float.fromhex(text.decode()) if b"x" in text.lower() else float(text)
            if not dtype.min <= (number := int(text)) <= dtype.max:
                raise ValueError
        except (ValueError, OverflowError):
            raise ValueError(f"{text[:80]!r} cannot be read as {dtype.name}.") from None
        return number

    return np.asarray(each(parse, strings), dtypes.to_numpy(dtype))


@op(
    "StringToNumber",
    ["string_tensor: string"],
    ["output: out_type"],
    ["out_type: {float, double, int32, int64, uint32, uint64} = DT_FLOAT"],
    shape=unchanged,
)
def StringToNumber(strings: Array, *, out_type: DType) -> Array:
    """Read each string as a number."""
    return parse_numbers(strings, out_type)
