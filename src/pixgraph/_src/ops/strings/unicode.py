"""Ops that read strings as characters."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op, with_attrs
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import INDEX, unchanged
from pixgraph._src.ops.sparse.partitions import check_splits, row_count, splits_of
from pixgraph._src.ops.strings.editing import each

_REPLACEMENT = "replacement_char: int = 65533"
_OUTPUT_ENCODING = "output_encoding: {'UTF-8', 'UTF-16-BE', 'UTF-32-BE'}"
_MARK_INVALID, _MARKS = "pixgraph.mark_invalid", range(0xDC00, 0xE000)
_SPLITS = f"Tsplits: {INDEX} = DT_INT64"


def _change_case(case: str) -> None:
    @op(
        f"String{case.title()}",
        ["input: string"],
        ["output: string"],
        ['encoding: string = ""'],
        shape=unchanged,
        summary=f"Put ASCII letters in {case} case, or all letters if `encoding` is utf-8.",
    )
    def _(strings: Array, *, encoding: str) -> Array:
        if encoding not in ("", "utf-8"):
            raise ValueError(f"encoding must be empty or 'utf-8', got {encoding!r}.")
        if not encoding:
            return each(getattr(bytes, case), strings)
        # TensorFlow hands these to ICU as C strings, which end at the first zero byte.
        change = getattr(str, case)
        return each(lambda x: change(x.split(b"\0")[0].decode(errors="replace")).encode(), strings)


_change_case("lower")
_change_case("upper")


def _mark_invalid(error: Any) -> tuple[str, int]:
    """Stand for bytes that make no character by a lone surrogate, which tells how many they are."""
    count = min(error.end - error.start, len(_MARKS) - 1)
    return chr(_MARKS[count]), error.start + count


codecs.register_error(_MARK_INVALID, _mark_invalid)


def _characters(text: bytes, encoding: str) -> Iterator[tuple[int | None, int]]:
    """Yield each code point, or None for bytes that make none, and where it starts."""
    start = position = 0
    if encoding in ("utf-16", "utf-32"):  # A mark gives the byte order, and else it is big-endian.
        encoding += "-le" if text.startswith("\ufeff".encode(f"{encoding}-le")) else "-be"
        position = len(text) - len(text.removeprefix("\ufeff".encode(encoding)))
    for character in text[position:].decode(encoding, _MARK_INVALID):
        is_valid = ord(character) not in _MARKS
        yield ord(character) if is_valid else None, start
        position += len(character.encode(encoding)) if is_valid else _MARKS.index(ord(character))
        start = position


_DECODED = ["row_splits: Tsplits", "char_values: int32"]


@op(
    "UnicodeDecodeWithOffsets",
    ["input: string"],
    [*_DECODED, "char_to_byte_starts: int64"],
    [
        "input_encoding: string",
        "errors: {'strict', 'replace', 'ignore'} = 'replace'",
        _REPLACEMENT,
        "replace_control_characters: bool = false",
        _SPLITS,
    ],
    shape=lambda _: [(None,)] * 3,
)
def UnicodeDecodeWithOffsets(strings: Array, **attrs: Any) -> tuple[Array, Array, Array]:
    """Return the code points of each string as a ragged tensor, and the byte where each starts."""
    try:
        b"?".decode(attrs["input_encoding"], "ignore")  # Which refuses codecs that are not of text.
    except LookupError:
        raise ValueError(f"input_encoding {attrs['input_encoding']!r} is not known.") from None
    encoding = codecs.lookup(attrs["input_encoding"]).name
    lowest = 0x20 if attrs["replace_control_characters"] else 0

    def decode(text: bytes) -> Iterator[tuple[int, int]]:
        for code, start in _characters(text, encoding):
            if code is None and attrs["errors"] == "strict":
                raise ValueError(f"byte {start} of {text[:80]!r} is not valid {encoding}.")
            if code is not None and code >= lowest:
                yield code, start
            elif attrs["errors"] != "ignore":
                yield attrs["replacement_char"], start

    rows = [list(decode(text)) for text in strings.flat]
    codes, starts = np.array([*itertools.chain(*rows)], np.int64).reshape(-1, 2).T
    return splits_of(list(map(len, rows))), codes, starts


UnicodeDecodeWithOffsets.alias(
    "UnicodeDecode",
    outputs=_DECODED,
    summary="Return the code points of each string, as a ragged tensor.",
    kernel=lambda strings, **attrs: UnicodeDecodeWithOffsets.kernel(strings, **attrs)[:2],
    shape_rule=lambda _: [(None,)] * 2,
)


@op(
    "UnicodeEncode",
    ["input_values: int32", "input_splits: Tsplits"],
    ["output: string"],
    [
        "errors: {'ignore', 'replace', 'strict'} = 'replace'",
        _OUTPUT_ENCODING,
        _REPLACEMENT,
        _SPLITS,
    ],
)
def UnicodeEncode(
    codes: Array, splits: Array, *, errors: str, output_encoding: str, replacement_char: int
) -> Array:
    """Return a string for each row of a ragged tensor of code points."""
    check_splits([splits], len(codes))
    valid = (codes >= 0) & (codes <= 0x10FFFF) & ((codes < 0xD800) | (codes > 0xDFFF))
    if errors == "strict" and not valid.all():
        raise ValueError(f"{codes[~valid][0]} is not the code point of a character.")
    if errors == "ignore":
        codes, splits = codes[valid], splits_of(valid)[splits]
    else:
        codes = np.where(valid, codes, replacement_char)
    text = codes.astype("<u4").tobytes().decode("utf-32-le")
    rows = (text[start:stop].encode(output_encoding) for start, stop in itertools.pairwise(splits))
    return np.fromiter(rows, object)


@UnicodeEncode.shape
def _(codes: Operand, splits: Operand) -> Shape:
    codes.with_rank(1)
    return (row_count(splits),)


@op(
    "UnicodeTranscode",
    ["input: string"],
    ["output: string"],
    [
        "input_encoding: string",
        _OUTPUT_ENCODING,
        *UnicodeDecodeWithOffsets.attrs[1:-1],
    ],
    shape=unchanged,
)
def UnicodeTranscode(strings: Array, **attrs: Any) -> Array:
    """Write each string in another encoding."""
    splits, codes, _ = UnicodeDecodeWithOffsets.kernel(strings, **attrs)
    return with_attrs(UnicodeEncode.kernel, attrs)(codes, splits).reshape(strings.shape)
