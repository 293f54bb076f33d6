"""Strings as plain bytes: raw numbers, Base64 and compression."""

from __future__ import annotations

import base64
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pixgraph._src.core import deadlines, dtypes, limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dim, Shape
from pixgraph._src.ops.common import unchanged

_LITTLE_ENDIAN = "little_endian: bool = true"
_BASE64 = re.compile(rb"[\w-]*")
_MOST_INFLATION = 1032  # Bytes that one byte of DEFLATE can stand for.
_PIECE = 1 << 12


def _count(length: int, out_type: dtypes.DType) -> int:
    if length % out_type.size:
        raise ValueError(f"{length} bytes are not a whole number of {out_type.name} values.")
    return length // out_type.size


def _numbers(strings: Iterable[bytes], out_type: dtypes.DType, little_endian: bool) -> Array:
    raw = np.frombuffer(b"".join(strings), np.uint8)
    if out_type == dtypes.bool:
        return raw != 0
    if not little_endian:  # The two parts of a complex number keep their order.
        raw = raw.reshape(-1, out_type.real_dtype.size)[:, ::-1].flatten()
    return raw.view(dtypes.to_numpy(out_type))


def _with_axis(strings: Operand, size: Dim = None) -> Shape:
    return None if strings.shape is None else (*strings.shape, size)


@op(
    "DecodeRaw",
    ["bytes: string"],
    ["output: out_type"],
    ["out_type: {floats, complexes, signed, bool, uint16, uint8}", _LITTLE_ENDIAN],
    shape=_with_axis,
)
def DecodeRaw(strings: Array, *, out_type: dtypes.DType, little_endian: bool) -> Array:
    """Read strings of one length as numbers, along a new last axis."""
    length, *others = sorted(set(map(len, strings.flat))) or [0]
    if others:
        raise ValueError(f"the strings must have one length, got {length} and {others[-1]}.")
    shape = *strings.shape, _count(length, out_type)
    return _numbers(strings.flat, out_type, little_endian).reshape(shape)


@op(
    "DecodePaddedRaw",
    ["input_bytes: string", "fixed_length: int32"],
    ["output: out_type"],
    ["out_type: {floats, signed, uint16, uint8}", _LITTLE_ENDIAN],
    static=["fixed_length"],
)
def DecodePaddedRaw(
    strings: Array, fixed_length: int, *, out_type: dtypes.DType, little_endian: bool
) -> Array:
    """Read strings as numbers, once each is cut or padded with zeros to `fixed_length` bytes."""
    fitted = (string[:fixed_length].ljust(fixed_length, b"\0") for string in strings.flat)
    shape = *strings.shape, _count(fixed_length, out_type)
    return _numbers(fitted, out_type, little_endian).reshape(shape)


@DecodePaddedRaw.shape
def _(strings: Operand, fixed_length: Operand, *, out_type: dtypes.DType) -> Shape:
    length = fixed_length.scalar()
    if length is not None and length <= 0:
        raise ValueError(f"fixed_length must be positive, got {length}.")
    return _with_axis(strings, length and _count(length, out_type))


def _each(convert: Callable[[bytes], bytes], strings: Array) -> Array:
    return np.fromiter(map(convert, strings.flat), object, strings.size).reshape(strings.shape)


@op("EncodeBase64", ["input: string"], ["output: string"], ["pad: bool = false"], shape=unchanged)
def EncodeBase64(strings: Array, *, pad: bool) -> Array:
    """Encode in the Base64 that is safe in URLs, with - and _ in place of + and /."""
    return _each(lambda x: base64.urlsafe_b64encode(x).rstrip(b"" if pad else b"="), strings)


@op("DecodeBase64", ["input: string"], ["output: string"], shape=unchanged)
def DecodeBase64(strings: Array) -> Array:
    """Decode the Base64 that is safe in URLs, with - and _ for + and /. Padding is optional."""

    def decode(text: bytes) -> bytes:
        bare = text if len(text) % 4 else text.removesuffix(b"=").removesuffix(b"=")
        if len(bare) % 4 == 1 or not _BASE64.fullmatch(bare):
            raise ValueError(f"expected Base64 with - and _ for + and /, got {text[:40]!r}.")
        return base64.urlsafe_b64decode(bare + b"==")

    return _each(decode, strings)


def _zlib_pieces(data: bytes) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for start in range(0, len(data), _PIECE):
        yield inflater.decompress(data[start : start + _PIECE])
        if inflater.eof:
            return
    if data:
        raise EOFError("it is cut short")


def _gzip_pieces(data: bytes) -> Iterator[bytes]:
    with gzip.open(io.BytesIO(data)) as file:
        while piece := file.read(1 << 16):
            yield piece


def _check_inflated(pieces: Iterable[bytes]) -> None:
    total = 0
    for piece in pieces:
        deadlines.check()
        limits.check_bytes(total := total + len(piece), "the start of the strings")


@op(
    "DecodeCompressed",
    ["bytes: string"],
    ["output: string"],
    ["compression_type: string = ''"],
    shape=unchanged,
)
def DecodeCompressed(strings: Array, *, compression_type: str) -> Array:
    """Decompress each string. `compression_type` is "ZLIB", "GZIP" or, for none, empty."""
    if not compression_type:
        return strings
    pieces = {"ZLIB": _zlib_pieces, "GZIP": _gzip_pieces}.get(compression_type)
    if pieces is None:
        raise ValueError(
            f"compression_type must be '', 'ZLIB' or 'GZIP', got {compression_type!r}."
        )
    try:
        # Only inflating tells the size, so where that may be too much a first pass keeps nothing.
        if sum(map(len, strings.flat)) * _MOST_INFLATION > limits.current.tensor_bytes:
            _check_inflated(piece for x in strings.flat for piece in pieces(x))
        return _each(lambda x: b"".join(pieces(x)), strings)
    except (zlib.error, gzip.BadGzipFile, EOFError) as error:
        raise ValueError(f"a string is not valid {compression_type}: {error}.") from None
