"""Ops that a model logs with."""

from __future__ import annotations

import re
import time

import numpy as np

from pixgraph._src.core import deadlines, dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.strings.editing import as_bytes

_ESCAPES = {b"\n": b"n", b"\r": b"r", b"\t": b"t", b'"': b'"', b"'": b"'", b"\\": b"\\"}


def _element(x: Array) -> bytes:
    dtype = dtypes.of_numpy(x.dtype)
    if dtype is dtypes.string:
        special = re.compile(rb"""[\0-\x1f\x7f"'\\]""")
        escaped = special.sub(lambda m: b"\\" + _ESCAPES.get(m[0], b"%03o" % m[0][0]), x.item())
        return b'"%s"' % escaped
    if dtype.is_complex:
        return b"(%s,%s)" % (_element(x.real), _element(x.imag))
    if dtype.is_floating:
        x = widen_halves(x)
        few, enough = (6, 9) if x.dtype == np.float32 else (15, 17)
        short = b"%.*g" % (few, x)
        return short if x.dtype.type(short) == x else b"%.*g" % (enough, x)
    return b"%d" % x if dtype.is_integer or dtype.is_bool else b"?"


def _shown(x: Array, edge: int, depth: int = 1) -> bytes:
    """Write a tensor with `edge` items from both ends of each axis, or all if that is negative."""
    if not x.ndim:
        return _element(x)
    deadlines.check()
    places = range(len(x))
    kept = [*places[:edge], None, *places[len(x) - edge :]] if 0 <= 2 * edge < len(x) else places
    gap = b" " if x.ndim == 1 else b"\n" * (x.ndim - 1) + b" " * depth
    items = (b"..." if i is None else _shown(x[i, ...], edge, depth + 1) for i in kept)
    return b"[%s]" % gap.join(items)


@op(
    "StringFormat",
    ["inputs: T"],
    ["output: string"],
    [
        "T: list(type) >= 0",
        'template: string = "%s"',
        'placeholder: string = "%s"',
        "summarize: int = 3",
    ],
)
def StringFormat(inputs: list[Array], *, template: str, placeholder: str, summarize: int) -> bytes:
    """Return `template` with a summary of each of `inputs` in place of each `placeholder`."""
    first, *rest = as_bytes(template).split(as_bytes(placeholder))
    return first + b"".join(_shown(x, summarize) + y for x, y in zip(inputs, rest, strict=True))


@StringFormat.shape
def _(inputs: list[Operand], *, template: str, placeholder: str) -> tuple[()]:
    if (count := template.count(placeholder)) != len(inputs):
        raise ValueError(f"template has {count} placeholders, for {len(inputs)} inputs.")
    return ()


@op("Timestamp", [], ["ts: double"], shape=lambda: (), stateful=True)
def Timestamp() -> float:
    """Return the seconds since the start of 1970, in UTC."""
    return time.time()
