"""Windows of one size, each at its own place in its own image."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, ops
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.common import as_sizes


def _shape(
    images: Operand, size: Operand, offsets: Operand, *, uniform_noise: bool, noise: str
) -> Shape:
    if noise not in ("", "uniform", "gaussian", "zero"):
        raise ValueError(f"noise must be 'uniform', 'gaussian' or 'zero', got {noise!r}.")
    if uniform_noise and noise not in ("", "uniform"):
        raise ValueError(f"uniform_noise must be false where noise is {noise!r}.")
    batch, _, _, channels = images.with_rank(4)
    sizes = as_sizes(Operand(size.name, size.with_shape(2), size.value)) or ()
    return offsets.with_shape(batch, 2)[0], *sizes, channels


def _background(images: Array, shape: tuple[int, ...], noise: str) -> Array:
    """No seed reaches this noise, in TensorFlow either."""
    if noise == "zero" or not images.size:
        return np.zeros(shape, np.float32)
    axes = (1, 2, 3) if noise == "uniform" else (1, 2)
    low, high = images.min(axes, keepdims=True), images.max(axes, keepdims=True)
    if noise == "uniform":
        return low + np.random.default_rng().random(shape, np.float32) * (high - low)
    normal = np.random.default_rng().standard_normal(shape, np.float32)
    return (images.mean(axes, keepdims=True) + normal * images.std(axes, keepdims=True)).clip(
        low, high
    )


def _glimpse(name: str, corners: Rule, what: str) -> Op:
    @op(
        name,
        ["input: float", "size: int32", "offsets: float"],
        ["glimpse: float"],
        [
            *(f"{flag}: bool = true" for flag in ("centered", "normalized", "uniform_noise")),
            'noise: string = "uniform"',
        ],
        shape=_shape,
        static=["size"],
        unrepeatable=True,
        summary=f"Cut a window out of each image, with `noise` beyond its edges.\n\n{what}",
    )
    def definition(images: Array, size: list[int], offsets: Array, **attrs: Any) -> Array:
        if not np.isfinite(offsets).all():
            raise ValueError("offsets must be finite.")
        whole, half = np.array(images.shape[1:3], np.float32), np.array(size, np.float32) / 2
        starts = corners(offsets * whole if attrs["normalized"] else offsets, whole, half, attrs)
        noise = attrs["noise"] or ("uniform" if attrs["uniform_noise"] else "gaussian")
        windows = _background(images, (len(images), *size, images.shape[3]), noise)
        for window, image, (top, left) in zip(windows, images, starts.tolist(), strict=True):
            target = window[max(-int(top), 0) :, max(-int(left), 0) :]
            part = image[max(int(top), 0) :, max(int(left), 0) :][: len(target), : target.shape[1]]
            target[: len(part), : part.shape[1]] = part
        return windows

    @definition.gradient("input")
    def _(g: Tensor, images: Tensor, size: Tensor, offsets: Tensor, **attrs: Any) -> Tensor:
        """A glimpse of the pixels' own places, counted from 1, tells where each was taken from."""
        sizes = ops.Shape(images)
        counts = (
            ops.Cast(ops.Range(1, sizes[axis] + 1, 1), DstT=dtypes.float32) for axis in range(3)
        )
        axes = [ops.Reshape(x, [-1] + [1] * (2 - axis)) for axis, x in enumerate(counts)]
        places = ops.Pack([ops.BroadcastTo(x, sizes[:3]) for x in axes], axis=3)
        flags = {name: attrs[name] for name in ("centered", "normalized")}
        taken = definition(places, size, offsets, **flags, uniform_noise=False, noise="zero")
        indices = ops.Cast(taken, DstT=dtypes.int32)
        return ops.ScatterNd(indices, g, ops.AddV2(sizes, [1, 1, 1, 0]))[1:, 1:, 1:]

    definition.flat_in("offsets")
    return definition


def _around(offsets: Array, whole: Array, half: Array, attrs: dict[str, Any]) -> Array:
    return (offsets / 2 + whole / 2 if attrs["centered"] else offsets) - half


def _mostly_from(offsets: Array, whole: Array, half: Array, attrs: dict[str, Any]) -> Array:
    if attrs["centered"] and attrs["normalized"]:
        return _around(offsets, whole, half, attrs)
    return offsets + whole / 2 if attrs["centered"] else offsets


_glimpse(
    "ExtractGlimpse",
    _around,
    "Each (y, x) of `offsets` is a window's middle. `normalized` makes the image's size the unit.\n"
    "`centered` halves the unit, and puts 0 at the image's middle.",
)
_glimpse(
    "ExtractGlimpseV2",
    _mostly_from,
    "Each (y, x) of `offsets` is a window's top left corner: from the image's middle with\n"
    "`centered`, and in units of its size with `normalized`. With both, see ExtractGlimpse.",
)
