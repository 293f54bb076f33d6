"""The ops of `tf.random.Generator`, whose Philox counter and key are three int64s in a variable."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Rule, op
from pixgraph._src.ops import philox
from pixgraph._src.ops.common import as_sizes
from pixgraph._src.ops.philox import Stream
from pixgraph._src.ops.random import AUTO_SELECT, PHILOX
from pixgraph._src.ops.state.cell import cell_of

_BLOCKS_PER_NUMBER = 256  # Reserved, since some distributions draw again until they succeed.


def _skip(resource: Array, algorithm: Array, count: int) -> Array:
    """Move a generator on by `count` numbers, and return the state that it had."""
    if algorithm not in (PHILOX, AUTO_SELECT):
        raise ValueError(f"the algorithm must be Philox, which is {PHILOX}, got {algorithm}.")
    cell = cell_of(resource)
    with cell.lock:
        state = cell.read(np.dtype(np.int64))
        if state.ndim != 1 or len(state) < 3:
            raise ValueError(f"the state must be 3 or more numbers, got shape {list(state.shape)}.")
        counter = philox.joined(*state[:2].tolist()) + _BLOCKS_PER_NUMBER * count
        moved = state.view(np.uint64).copy()
        moved[:2] = counter % 2**64, (counter >> 64) % 2**64
        cell.keep(moved.view(np.int64))
    return state[:3]


@op(
    "RngReadAndSkip",
    ["resource: resource", "alg: int32", "delta: uint64"],
    ["value: int64"],
    shape=lambda resource, alg, delta: (*alg.with_rank(0), *delta.with_rank(0), 3),
    stateful=True,
)
def RngReadAndSkip(resource: Array, algorithm: Array, delta: Array) -> Array:
    """Return a generator's counter and key, and move it on by `delta` numbers."""
    return _skip(resource, algorithm, int(delta))


RngReadAndSkip.alias(
    "RngSkip",
    inputs=["resource: resource", "algorithm: int64", "delta: int64"],
    outputs=[],
    summary="Move a generator on by `delta` numbers.",
)


def _define_draw(name: str, draw: Rule, dtype: str, what: str, *bounds: str) -> None:
    @op(
        name,
        ["resource: resource", "algorithm: int64", "shape: shape_dtype", *bounds],
        ["output: dtype"],
        [f"dtype: type = {dtype}", "shape_dtype: type = DT_INT64"],
        shape=lambda resource, algorithm, shape, *_: as_sizes(shape),
        summary=f"Draw {what} from a generator.",
        static=["shape"],
        stateful=True,
    )
    def _(resource: Array, algorithm: Array, shape: list[int], *bounds: Array, dtype: Any) -> Array:
        count = math.prod(shape)
        low, high, key = _skip(resource, algorithm, count).tolist()
        blocks = philox.blocks_natively if native.IS_BUILT else philox.blocks
        stream = Stream(blocks, key % 2**64, philox.joined(low, high))
        return draw(stream, count, *bounds or [dtype]).reshape(shape)


_define_draw("StatefulUniform", Stream.uniform, "DT_FLOAT", "floats in [0, 1)")
_define_draw("StatefulStandardNormalV2", Stream.normal, "DT_FLOAT", "standard normal numbers")
_define_draw("StatefulTruncatedNormal", Stream.truncated_normal, "DT_FLOAT", "normals in (-2, 2)")
_define_draw("StatefulUniformFullInt", Stream.integers, "DT_UINT64", "any integers of `dtype`")
_define_draw(
    "StatefulUniformInt",
    Stream.integers_between,
    "DT_INT64",
    "integers in [`minval`, `maxval`)",
    "minval: dtype",
    "maxval: dtype",
)
