"""Ops that make tensors or pick from them, by sizes and indices that the model may compute."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import layers, tensors
from pixgraph._src.backends.onnx.nodes import INT64
from pixgraph._src.backends.onnx.sizes import Size, are_known, is_from_shapes
from pixgraph._src.backends.onnx.values import UnsupportedError
from pixgraph._src.converting.onnx import arrays as xp
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.rules.table import RULES, by_backend, converts
from pixgraph._src.core.dtypes import DType
from pixgraph._src.ops.nn.windows import Window

RULES |= {
    "BroadcastTo": xp.broadcast_to,
    "Fill": lambda sizes, value: xp.broadcast_to(value.reshape(), np.ravel(sizes).tolist()),
    "ZerosLike": lambda x: xp.full_like(x, 0),
    "OnesLike": lambda x: xp.full_like(x, 1),
    "Gather": lambda x, indices: xp.take(x, indices, 0),
}


@converts("Reshape")
def _(x: Traced, shape: Any) -> Traced:
    sizes = np.ravel(shape).tolist()
    if all(map(is_from_shapes, sizes)):
        return x.reshape(*sizes)
    # Any of these could turn out to be the -1.
    known = [None if isinstance(size, Size) or size == -1 else size for size in sizes]
    return xp.apply("Reshape", x, xp.asarray(sizes, INT64), shape=known, allowzero=1)


@converts("ConcatV2")
def _concatenate(parts: Sequence[Traced], axis: Any) -> Traced:
    return Traced(tensors.concatenated([x.value for x in parts if 0 not in x.shape], axis))


RULES["Concat"] = lambda axis, parts: _concatenate(parts, axis)


@converts("Range")
def _(start: Any, limit: Any, delta: Any, *, Tidx: DType) -> Traced:
    dtype = Tidx.as_numpy_dtype
    if Tidx.is_integer:
        count = limit - start if delta == 1 else -((start - limit) // delta)
    else:
        count = xp.ceil(xp.abs((xp.asarray(limit, dtype) - start) / delta))
    steps = xp.arange(count, dtype)
    return steps if Tidx.is_integer and (start, delta) == (0, 1) else steps * delta + start


@converts("LinSpace")
def _(start: Traced, stop: Traced, count: Any) -> Traced:
    steps, last = xp.arange(count, start.dtype), xp.asarray(count - 1, start.dtype)
    between = xp.where(steps == last, stop, start + (stop - start) / last * steps)
    return xp.where(steps == 0, start, between)


@converts("OneHot")
def _(indices: Traced, depth: Any, on: Traced, off: Traced, *, axis: int) -> Traced:
    chosen = xp.where(indices.astype(INT64)[..., None] == xp.arange(depth), on, off)
    order = list(range(indices.ndim))
    order.insert(axis % chosen.ndim, indices.ndim)
    return Traced(chosen.value.transpose(order))


@converts("GatherV2")
def _(x: Traced, indices: Traced, axis: int, *, batch_dims: int) -> Traced:
    batch = batch_dims + indices.ndim * (batch_dims < 0)
    if not batch:
        return xp.take(x, indices, axis)
    if axis % x.ndim != batch:
        raise UnsupportedError("its axis does not follow its batch axes")
    return _gather_slices(x, indices[..., None], batch)


@converts("GatherNd")
def _gather_slices(x: Traced, indices: Traced, batch: int = 0) -> Traced:
    shape = *indices.shape[:-1], *x.shape[batch + int(indices.shape[-1]) :]
    return xp.apply("GatherND", x, indices.astype(INT64), shape=shape, batch_dims=batch)


@converts("Where")
def _(x: Traced) -> Traced:
    if not x.ndim:
        raise UnsupportedError("its input is a scalar")
    return xp.apply("NonZero", x.astype(bool), shape=(x.ndim, None), dtype=INT64).T


@converts("MirrorPad")
def _(x: Traced, paddings: list[list[Any]], *, mode: str) -> Any:
    widths = np.ravel(paddings).tolist()
    if mode == "REFLECT" or (are_known(widths) and max(widths) <= 1):
        return by_backend("MirrorPad", (x, paddings), {"mode": mode})
    for axis, (size, (before, after)) in enumerate(zip(x.shape, paddings, strict=True)):
        if (before, after) != (0, 0):
            at = xp.arange(before + size + after) - before
            x = xp.take(x, xp.minimum(xp.maximum(at, -1 - at), 2 * size - 1 - at), axis)
    return x


@converts("ExtractImagePatches")
def _(images: Traced, *, ksizes: Sequence[int], **attrs: Any) -> Traced:
    axes = layers.sweep_over(Window(4, attrs), images.shape, tuple(ksizes[1:3])).axes
    borders = [(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)]
    padded = Traced(tensors.padded(images.value, borders))
    rows, columns = (
        xp.arange(axis.steps)[:, None] * axis.stride + xp.arange(axis.taps) * axis.rate
        for axis in axes
    )
    windows = xp.take(xp.take(padded, columns, 2), rows, 1).value.swapaxes(2, 3)
    return Traced(windows).reshape(*windows.shape[:3], -1)
