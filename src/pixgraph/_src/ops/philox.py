"""TensorFlow's random numbers: the Philox 4x32-10 stream, and distributions over its words.

Philox is from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pixgraph._src.core import dtypes, native
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array

# From a key, a counter, a count and a stride to the blocks at those counters, four words each.
Blocks: TypeAlias = Callable[[int, int, int, int], Array]

_WORD, _LONG = 2**32 - 1, 2**64 - 1


def blocks(key: int, counter: int, count: int, stride: int) -> Array:
    return blocks_at(key, counter, np.arange(count, dtype=np.uint64) * np.uint64(stride))


def blocks_at(key: int, counter: int, offsets: Array) -> Array:
    low = np.uint64(counter & _LONG) + offsets
    high = np.uint64(counter >> 64 & _LONG) + (low < np.uint64(counter & _LONG))
    a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
    for step in range(10):
        first, second = (key + step * 0x9E3779B9) & _WORD, ((key >> 32) + step * 0xBB67AE85) & _WORD
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = right >> 32 ^ b ^ first, right & _WORD, left >> 32 ^ d ^ second, left & _WORD
    return np.stack([a, b, c, d], 1).astype(np.uint32)


def blocks_natively(key: int, counter: int, count: int, stride: int) -> Array:
    words = np.empty((count, 4), np.uint32)
    native.philox(key, counter & _LONG, counter >> 64 & _LONG, stride, words)
    return words


class Stream(NamedTuple):
    """The numbers from a 64-bit key and a 128-bit counter onwards."""

    blocks: Blocks
    key: int
    counter: int

    @classmethod
    def of_seed(cls, blocks: Blocks, seed: list[int]) -> Stream:
        """Scramble two numbers, so that neighbouring seeds give unrelated streams."""
        key, high = cls(blocks, 0x02461E293EC8F720, joined(*seed)).integers(2, dtypes.uint64)
        return cls(blocks, int(key), joined(0, int(high)))

    def words(self, count: int) -> Array:
        return self.blocks(self.key, self.counter, -(-count // 4), 1).ravel()[:count]

    def integers(self, count: int, dtype: DType) -> Array:
        return self.words(count * dtype.size // 4).view(dtypes.to_numpy(dtype))

    def integers_between(self, count: int, low: Array, high: Array) -> Array:
        if count and low >= high:
            raise ValueError(f"minval must be below maxval, got {low} and {high}.")
        unsigned = dtypes.uint32 if low.itemsize == 4 else dtypes.uint64
        offsets = self.integers(count, unsigned) % max(int(high) - int(low), 1)
        return offsets.view(low.dtype) + low

    def uniform(self, count: int, dtype: DType) -> Array:
        return fractions(self.words(count * _words_each(dtype)), dtype)

    def normal(self, count: int, dtype: DType) -> Array:
        return box_muller(self.words((count + count % 2) * _words_each(dtype)), dtype)[:count]

    def truncated_normal(self, count: int, dtype: DType) -> Array:
        """Each block's worth of results is drawn from a stretch of the stream of its own."""
        size = 4 // _words_each(dtype)
        groups = -(-count // size)
        results, filled = np.zeros((groups, size)), np.zeros(groups, int)
        step = 0
        while len(short := np.flatnonzero(filled < size)):
            words = self.blocks(self.key, self.counter + step, groups, 64 * size)[short]
            for draws in box_muller(words.ravel(), dtype).reshape(-1, size).T:
                fits = (np.abs(draws) < 2) & (filled[short] < size)
                results[short[fits], filled[short[fits]]] = draws[fits]
                filled[short[fits]] += 1
            step += 1
        return results.ravel()[:count]


def joined(low: int, high: int) -> int:
    """Return a counter from its two halves."""
    return (high & _LONG) << 64 | low & _LONG


def _words_each(dtype: DType) -> int:
    return 2 if dtype is dtypes.float64 else 1


def fractions(words: Array, dtype: DType) -> Array:
    """Return numbers in [0, 1), from as many low bits as the type's mantissa has."""
    bits = int(dtypes.limits(dtype).nmant)
    if dtype is dtypes.float64:
        return ((words[::2].astype(np.uint64) << 32 | words[1::2]) & (2**bits - 1)) * 2.0**-bits
    return (words & (2**bits - 1)).view(np.int32).astype(np.float32) * 2.0**-bits


def box_muller(words: Array, dtype: DType) -> Array:
    uniform = fractions(words, dtype if dtype is dtypes.float64 else dtypes.float32)
    radius = np.sqrt(-2 * np.log(np.maximum(uniform[::2], 1e-7)))
    angle = (uniform[1::2].astype(np.float64) * math.tau).astype(uniform.dtype)
    return np.stack([np.sin(angle) * radius, np.cos(angle) * radius], 1).ravel()
