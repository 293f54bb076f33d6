"""Hashes and fingerprints, which are the same on every machine."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import unchanged
from pixgraph._src.ops.strings.editing import each


def _fingerprints(strings: Array) -> Array:
    from farmhash import Fingerprint64

    return np.asarray(each(Fingerprint64, strings), np.uint64)


@op(
    "StringToHashBucketFast",
    ["input: string"],
    ["output: int64"],
    ["num_buckets: int >= 1"],
    shape=unchanged,
)
def StringToHashBucketFast(strings: Array, *, num_buckets: int) -> Array:
    """Return each string's 64-bit FarmHash fingerprint, modulo `num_buckets`."""
    return _fingerprints(strings) % np.uint64(num_buckets)


def _murmur(text: bytes) -> int:
    """Return Appleby's MurmurHash64A, from TensorFlow's seed."""

    def scrambled(x: int) -> int:
        return x * 0xC6A4A7935BD1E995 % 2**64

    state = 0xDECAFCAFFE ^ scrambled(len(text))
    for at in range(0, len(text), 8):
        word = int.from_bytes(text[at : at + 8], "little")
        if at + 8 <= len(text):
            word = scrambled(word)
            word = scrambled(word ^ word >> 47)
        state = scrambled(state ^ word)
    state = scrambled(state ^ state >> 47)
    return state ^ state >> 47


@op(
    "StringToHashBucket",
    ["string_tensor: string"],
    ["output: int64"],
    ["num_buckets: int >= 1"],
    shape=unchanged,
)
def StringToHashBucket(strings: Array, *, num_buckets: int) -> Array:
    """Return each string's 64-bit MurmurHash, modulo `num_buckets`."""
    return each(lambda text: _murmur(text) % num_buckets, strings)


@op("Fingerprint", ["data: T", "method: string"], ["fingerprint: uint8"], ["T: type"])
def Fingerprint(data: Array, method: Array) -> Array:
    """Return eight bytes for each row of `data`. The one `method` is farmhash64."""
    if method.item() != b"farmhash64":
        raise ValueError(f"method must be farmhash64, got {method.item()!r}.")
    if data.dtype != object and data.dtype.hasobject:
        raise TypeError("a resource or a variant has no fingerprint.")
    if data.dtype != object or data.size != len(data):  # A row of one string is hashed only once.
        numbers = _fingerprints(data) if data.dtype == object else data
        data = np.fromiter((row.tobytes() for row in numbers), object)
    return _fingerprints(data).astype("<u8").view(np.uint8).reshape(-1, 8)


@Fingerprint.shape
def _(data: Operand, method: Operand) -> Shape:
    method.with_rank(0)
    return (data.with_rank_at_least(1) or [None])[0], 8
