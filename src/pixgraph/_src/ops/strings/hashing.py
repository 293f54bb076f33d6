"""FarmHash fingerprints, which are the same on every machine."""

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


@op("Fingerprint", ["data: T", "method: string"], ["fingerprint: uint8"], ["T: type"])
def Fingerprint(data: Array, method: Array) -> Array:
    """Return eight bytes for each row of `data`. The one `method` is farmhash64."""
    if method.item() != b"farmhash64":
        raise ValueError(f"method must be farmhash64, got {method.item()!r}.")
    if data.dtype != object and data.dtype.hasobject:
        raise TypeError("a resource or a variant has no fingerprint.")
    if data.dtype != object or data.ndim > 1:
        numbers = _fingerprints(data) if data.dtype == object else data
        data = np.fromiter((row.tobytes() for row in numbers), object)
    return _fingerprints(data).astype("<u8").view(np.uint8).reshape(-1, 8)


@Fingerprint.shape
def _(data: Operand, method: Operand) -> Shape:
    method.with_rank(0)
    return (data.with_rank_at_least(1) or [None])[0], 8
