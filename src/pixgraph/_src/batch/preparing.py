"""From a file to the array that a model's input takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixgraph._src.api.image.resizing import resize
from pixgraph._src.batch.values import example
from pixgraph._src.core import dtypes, shapes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import describe
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.storage.images import read_image, read_whole

_CHANNEL_COUNTS = (1, 2, 3, 4)
_SMALLEST_FLAT_SIDE = 8


class Preparation(NamedTuple):
    """`mean` and `scale` hold one number, or one for each channel, and count pixels to 255."""

    upright: bool = True
    example_key: str | None = None
    size: tuple[int, int] | None = None
    mean: Sequence[float] = ()
    scale: Sequence[float] = ()


class Reader:
    """Reads files for one input. Making one raises if that cannot take them as asked."""

    def __init__(self, spec: TensorSpec, preparation: Preparation) -> None:
        self._dtype, self._asked = spec.dtype, preparation
        self._axes = _axes_of(spec)
        self._sizes = dict(zip(self._axes, shapes.as_shape(spec.shape) or (), strict=True))
        self._channels = self._sizes.get("C", 1) or 3
        self._flat_size = _flat_size(spec)
        _, key, size, mean, scale = preparation
        is_string, is_float = spec.dtype is dtypes.string, spec.dtype.is_floating
        for misplaced, problem in (
            (key is not None and not is_string, "--example-key is for a string input"),
            (size and is_string, "--resize is for an input of pixels"),
            ((mean or scale) and not is_float, "--mean and --scale are for a float input"),
        ):
            if misplaced:
                raise ValueError(f"{problem}, and {spec.name!r} takes {spec.dtype.name}.")
        if not size and self._flat_size and (side := _side_of_square(self._flat_size)):
            size = side, side
        channels = self._layout(size)[1] if size else self._channels
        if not {len(mean), len(scale)} <= {0, 1, channels}:
            raise ValueError(
                "--mean and --scale take one number, or one for each channel, and the model "
                f"takes {channels}."
            )

    def __call__(self, path: Path) -> tuple[Array, bool]:
        """Return the array, and whether its first axis is a batch."""
        if self._dtype is dtypes.string:
            data = read_whole(path)
            if self._asked.example_key is not None:
                data = example({self._asked.example_key: [data]})
            return np.array(data, object).reshape([1] * len(self._axes)), "N" in self._axes

        pixels = read_image(path, self._channels, upright=self._asked.upright)
        axes, channels = self._layout(self._asked.size or pixels.shape[:2])
        if channels != pixels.shape[2]:
            pixels = read_image(path, channels, upright=self._asked.upright)
        image = self._converted(pixels)
        if "F" in axes:
            image = image.reshape(-1)
        elif "CH" in axes:
            image = image.transpose(2, 0, 1)
        elif "C" not in axes:
            image = image[..., 0]
        return image[None] if "N" in axes else image, "N" in axes

    def fitting_size(self, otherwise: tuple[int, int]) -> tuple[int, int]:
        """Return the height and width that the input takes, with `otherwise` where it takes any."""
        if self._flat_size and (side := _side_of_square(self._flat_size)):
            return side, side
        return self._sizes.get("H") or otherwise[0], self._sizes.get("W") or otherwise[1]

    def _layout(self, size: tuple[int, ...]) -> tuple[str, int]:
        """Return the axes and the channels for an image of this size.

        [None, 784] may be a grey image of that width, or a batch of flat ones.
        """
        wanted = self._sizes.get("H"), self._sizes.get("W")
        if "F" not in self._axes and shapes.compatible(wanted, size):
            return self._axes, self._channels
        if self._flat_size:
            channels, rest = divmod(self._flat_size, math.prod(size))
            if channels in (1, 3) and not rest:
                return self._axes.replace("HW", "NF"), channels
            takes = f"{self._flat_size:,} values of an image"
            wanted = (_side_of_square(self._flat_size),) * 2
        else:
            takes = "images of height {} and width {}".format(
                *("any" if x is None else x for x in wanted)
            )
        fitting = "x".join(str(x or letter) for x, letter in zip(wanted, "HW", strict=True))
        raise ValueError(
            f"the model takes {takes}, and this one has height {size[0]} and width {size[1]}. "
            f"Pass --resize {fitting}."
        )

    def _converted(self, pixels: Array) -> Array:
        """Floats run from 0 to 1, and uint16 to 65535. Other integers hold 8-bit values."""
        dtype, asked, peak = self._dtype, self._asked, np.iinfo(pixels.dtype).max
        if asked.size and asked.size != pixels.shape[:2]:
            resized = np.asarray(resize(pixels, asked.size))
            pixels = resized if dtype.is_floating else np.rint(resized).astype(pixels.dtype)
        if dtype.is_floating:
            wide = dtypes.to_numpy(dtypes.float64 if dtype is dtypes.float64 else dtypes.float32)
            if asked.mean or asked.scale:
                mean, scale = (
                    np.array(asked.mean or 0, wide),
                    np.array(asked.scale or 1 / 255, wide),
                )
                pixels = (pixels / wide.type(peak / 255) - mean) * scale
            else:
                pixels = pixels * wide.type(1 / peak)  # As convert_image_dtype does.
        elif dtype is dtypes.uint16:
            pixels = pixels * np.uint16(257 if pixels.dtype == np.uint8 else 1)
        elif pixels.dtype == np.uint16:
            pixels = pixels >> 8
        return pixels.astype(dtypes.to_numpy(dtype), copy=False)


def _axes_of(spec: TensorSpec) -> str:
    """Return what the input's axes are, as letters: batch (N), height, width and channels.

    F is all of an image's values in a row.
    """
    dims = shapes.as_shape(spec.shape) or ()
    if spec.dtype is dtypes.string:
        if len(dims) > 2 or not shapes.compatible(dims, (1,) * len(dims)):
            raise ValueError(
                f"The input {spec.name!r} has shape {describe(dims)}, which cannot hold one string."
            )
        return "NC"[: len(dims)]
    if not (spec.dtype.is_floating or (spec.dtype.is_integer and spec.dtype.max >= 255)):
        raise ValueError(
            f"The input {spec.name!r} takes {spec.dtype.name}, which cannot hold pixels."
        )
    if len(dims) == 1 and _flat_size(spec):
        return "F"
    layouts = {2: ["HW"], 3: ["HWC", "NHW", "CHW"], 4: ["NHWC", "NCHW"]}.get(len(dims), [])
    if len(dims) > 2 and dims[-3] in (1, 3) and dims[-1] is None:  # No image has so few rows.
        layouts = layouts[1:]
    for axes in layouts:
        sizes = dict(zip(axes, dims, strict=True))
        if sizes.get("N") in (None, 1) and sizes.get("C") in (None, *_CHANNEL_COUNTS):
            return axes
    raise ValueError(
        f"The input {spec.name!r} has shape {describe(dims)}, which is not that of one image with "
        "up to 4 channels, or of a batch of one."
        + (
            f" If it is a batch, pass --batch {dims[0]}."
            if len(dims) == 4 and (dims[0] or 1) > 1
            else ""
        )
    )


def _flat_size(spec: TensorSpec) -> int | None:
    """Return the length of the input's one row, if that may be an image, as 784 is for MNIST."""
    match shapes.as_shape(spec.shape):
        case (int(size),) | (None | 1, int(size)) if size >= _SMALLEST_FLAT_SIDE**2:
            return size
    return None


def _side_of_square(values: int) -> int | None:
    sides = {math.isqrt(values // channels): channels for channels in (1, 3)}
    return next((side for side, channels in sides.items() if side**2 * channels == values), None)
