"""The rules for ops that only move elements: crops, flips, pads and changes of shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.backends.fused.images import Images, UnfusableError
from pixgraph._src.core import native
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import OPS, Rule, with_attrs
from pixgraph._src.ops.image.stages import dtype_of
from pixgraph._src.ops.indexing import subscript_of

_MOST_PICKED_CHANNELS = 4  # They are copied one element at a time.


def _picked(x: Images, picks: Sequence[Array]) -> Images:
    """Take, along each axis, the elements that an array of indices names."""
    is_whole = [
        len(some) == size and (some == np.arange(size)).all()
        for some, size in zip(picks, x.shape, strict=True)
    ]
    if not all(is_whole[: x.rows_axis]):
        raise UnfusableError("it picks whole images")
    rows, columns, *channels = (np.array(some, np.int32) for some in picks[x.rows_axis :])
    stage = x.stage
    if not all(is_whole[x.rows_axis : x.rows_axis + 2]):
        stage = native.pick_pixels(stage, rows, columns)
    if channels and not is_whole[-1]:
        if len(channels[0]) > _MOST_PICKED_CHANNELS:
            raise UnfusableError("it picks many channels")
        stage = native.pick_channels(stage, channels[0])
    return x.then(stage)


def _indices(x: Images) -> list[Array]:
    return list(map(np.arange, x.shape))


def _blank(x: Images) -> Array:
    return np.ndarray(x.shape, np.uint8, b"\0", strides=[0] * len(x.shape))


def _strided_slice(x: Images, *bounds: list[int], **masks: Any) -> Images:
    begin, end, strides = bounds
    subscript = subscript_of(begin, end, strides, masks)
    entries = [entry for entry in subscript if entry is not None]
    rest = entries.index(...)
    entries[rest : rest + 1] = [slice(None)] * (len(x.shape) - len(entries) + 1)
    picks = [np.atleast_1d(all_[entry]) for all_, entry in zip(_indices(x), entries, strict=True)]
    return _picked(x, picks).reshaped(_blank(x)[subscript].shape)


def _slice(x: Images, begin: list[int], size: list[int]) -> Images:
    ranges = zip(_indices(x), begin, size, strict=True)
    return _picked(x, [all_[start:][: None if n == -1 else n] for all_, start, n in ranges])


def _reverse(x: Images, axes: list[int]) -> Images:
    picks = _indices(x)
    for axis in axes:
        picks[axis] = picks[axis][::-1]
    return _picked(x, picks)


def _mirror_pad(x: Images, paddings: list[list[int]], *, mode: Any) -> Images:
    pairs = zip(_indices(x), paddings, strict=True)
    return _picked(x, [np.pad(a, pad, mode.lower()) if any(pad) else a for a, pad in pairs])


def _tile(x: Images, multiples: list[int]) -> Images:
    return _picked(x, list(map(np.tile, _indices(x), multiples)))


def _gather(x: Images, indices: Array, axis: int, *, batch_dims: int) -> Images:
    if batch_dims or indices.ndim != 1:
        raise UnfusableError("its indices are no plain list")
    picks = _indices(x)
    picks[axis] = indices
    return _picked(x, picks)


def _pad(x: Images, paddings: list[list[int]], value: Array = 0) -> Images:
    at = x.rows_axis
    if any(map(any, paddings[:at] + paddings[at + 2 :])):
        raise UnfusableError("it adds whole images or channels")
    (top, bottom), (left, right) = paddings[at : at + 2]
    fill = np.asarray(value, dtype_of(x.stage)).tobytes()
    return x.then(native.pad(x.stage, top, bottom, left, right, fill))


def _transpose(x: Images, order: list[int]) -> Images:
    if order != list(range(len(order))):
        raise UnfusableError("it reads down columns")
    return x


def _select(condition: Array, then: Images, otherwise: Images) -> Images:
    """This is how each image of a batch is flipped, or not."""
    sizes, at = (1,) * (len(then.shape) - condition.ndim) + condition.shape, then.rows_axis
    if then.shape != otherwise.shape or sizes[at:] != (1,) * (len(then.shape) - at):
        raise UnfusableError("it chooses pixel by pixel")
    flags = np.broadcast_to(condition.reshape(sizes[:at]), then.shape[:at]).astype(np.int32)
    return then.with_values(native.choose_images(otherwise.stage, then.stage, flags.ravel()))


def _reshaping(name: str) -> Rule:
    def rule(x: Images, *others: Any, **attrs: Any) -> Images:
        return x.reshaped(with_attrs(OPS[name].kernel, attrs)(_blank(x), *others).shape)

    return rule


RESHAPES = ("Reshape", "ExpandDims", "Squeeze", "EnsureShape")
RULES: dict[str, Rule] = {name: _reshaping(name) for name in RESHAPES} | {
    "StridedSlice": _strided_slice,
    "Slice": _slice,
    "ReverseV2": _reverse,
    "MirrorPad": _mirror_pad,
    "Tile": _tile,
    "GatherV2": _gather,
    "Transpose": _transpose,
    "SelectV2": _select,
    "Pad": _pad,
    "PadV2": _pad,
}
