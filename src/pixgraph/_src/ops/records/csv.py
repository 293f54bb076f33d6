"""Lines of comma-separated values. Python's reader accepts much that TensorFlow refuses."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.strings.editing import as_bytes
from pixgraph._src.ops.strings.numbers import parse_numbers


def _fields(line: bytes, delimiter: bytes, quotes: bool) -> Iterator[bytes]:
    end = re.escape(delimiter)
    forms = rb'"((?:[^"]|"")*)"|([^"\r\n%s]*)' if quotes else rb"()([^\r\n%s]*)"
    field, position = re.compile(rb"[\r\n]*+(?:%s)(%s|\Z)" % (forms % end, end)), 0
    # Line breaks are skipped where a field would start, and are no field by themselves.
    while line[position:].strip(b"\r\n") or line[position - 1 :] == delimiter:
        if not (match := field.match(line, position)):
            raise ValueError(f"{line[:80]!r} has a stray quote or line break.")
        yield match[2] or (match[1] or b"").replace(b'""', b'"')
        if not match[3]:
            return
        position = match.end()


@op(
    "DecodeCSV",
    ["records: string", "record_defaults: OUT_TYPE"],
    ["output: OUT_TYPE"],
    [
        "OUT_TYPE: list({float, double, int32, int64, string}) >= 1",
        'field_delim: string = ","',
        "use_quote_delim: bool = true",
        'na_value: string = ""',
        "select_cols: list(int) = []",
    ],
)
def DecodeCSV(
    records: Array,
    defaults: list[Array],
    *,
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: Sequence[int],
) -> list[Array]:
    """Return a tensor for each column. A field that is empty or `na_value` takes its default."""
    table = np.empty((records.size, len(defaults)), object)
    needed = select_cols[-1] + 1 if select_cols else None  # What follows may be malformed.
    for row, line in zip(table, records.flat, strict=True):
        fields = list(
            itertools.islice(_fields(line, as_bytes(field_delim), use_quote_delim), needed)
        )
        fields = [fields[i] for i in select_cols if i < len(fields)] if select_cols else fields
        if len(fields) != len(row):
            raise ValueError(f"expected {len(row)} fields, got {len(fields)} in {line[:80]!r}.")
        row[:] = fields

    def column(number: int, default: Array) -> Array:
        texts, dtype = table[:, number], dtypes.of_numpy(default.dtype)
        given = np.array([text not in (b"", as_bytes(na_value)) for text in texts], bool)
        if not (default.size or given.all()):
            raise ValueError(f"record {given.argmin()} lacks field {number}, which has no default.")
        values = np.resize(default, len(texts))
        values[given] = (
            texts[given] if texts.dtype == values.dtype else parse_numbers(texts[given], dtype)
        )
        return values.reshape(records.shape)

    return [column(number, default) for number, default in enumerate(defaults)]


@DecodeCSV.shape
def _(
    records: Operand, defaults: list[Operand], *, field_delim: str, select_cols: Sequence[int]
) -> list[Shape]:
    if len(as_bytes(field_delim)) != 1:
        raise ValueError(f"field_delim must be one byte, got {field_delim!r}.")
    chosen = list(select_cols)
    if chosen and (chosen != sorted({i for i in chosen if i >= 0}) or len(chosen) != len(defaults)):
        raise ValueError(f"select_cols must be {len(defaults)} rising indices, got {chosen}.")
    for default in defaults:
        if default.shape not in (None, (), (None,), (0,), (1,)):
            raise default.refuse("have one value or none")
    return [records.shape] * len(defaults)
