"""Numbers to strings and back."""

from __future__ import annotations

import math

import numpy as np

from pixgraph._src.core import dtypes, limits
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


@op(
    "AsString",
    ["input: T"],
    ["output: string"],
    [
        "T: {floats, complexes, signed, unsigned, bool, string, variant}",
        "precision: int = -1",
        "scientific: bool = false",
        "shortest: bool = false",
        "width: int = -1",
        'fill: string = ""',
    ],
    shape=unchanged,
)
def AsString(
    x: Array, *, T: DType, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> Array:
    """Write each element as C's printf does, with `fill` as the flag ahead of `width`."""
    if T is dtypes.variant:
        raise TypeError("a variant has no written form here.")
    if fill not in ("", *" +-0#"):
        raise ValueError(f"fill must be empty, a space or one of + - 0 #, got {fill!r}.")
    if scientific and shortest:
        raise ValueError("scientific and shortest cannot both be true.")
    if (scientific or shortest or precision >= 0) and not (T.is_floating or T.is_complex):
        raise ValueError(f"precision, scientific and shortest are not for {T.name}.")
    if T.is_bool:
        return each(lambda truth: b"true" if truth else b"false", x)
    limits.check_bytes(x.size * max(width, precision), "the strings")
    letter = "g" if shortest else "e" if scientific else "f"
    letter = "d" if T.is_integer else "s" if T is dtypes.string else letter
    if T.is_unsigned and fill in ("+", " "):  # C's %u writes no sign, and Python's does.
        fill = ""
    sizes = f"{width}" * (width > 0) + f".{precision}" * (precision >= 0)
    form = f"%{fill}{sizes}{letter}".encode()

    def real(number: float) -> bytes:
        if math.isfinite(number):
            return form % number
        # C pads these with spaces alone, and shows the sign of a NaN.
        text = form.replace(b"%0", b"%") % math.copysign(math.inf, number)
        return text.replace(b"inf", b"nan") if math.isnan(number) else text

    if T.is_complex:
        return each(lambda z: b"(%s,%s)" % (real(z.real), real(z.imag)), x)
    return each(real, x.astype(np.float64)) if T.is_floating else each(form.__mod__, x)
