"""Runs a signature on one image, in the form that its input asks for."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from pixgraph._src.core import dtypes, shapes
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import describe
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.signatures import Signature, check_runnable
from pixgraph._src.opgen.generated_ops import placeholder
from pixgraph._src.storage.images import read_image

_CHANNEL_COUNTS = (1, 2, 3, 4)


class ImageFunction:
    """A signature that takes one image. Making one raises if the signature cannot be used so."""

    def __init__(self, signature: Signature, *, upright: bool) -> None:
        _, specs = signature.structured_input_signature
        if len(specs) != 1:
            listed = ", ".join(f"{key} {spec.shape}" for key, spec in specs.items()) or "none"
            raise ValueError(f"The signature must have one input, for the image. It has: {listed}.")
        ((self._key, self._spec),) = specs.items()
        self._axes = _axes_of(self._spec)
        dims = shapes.as_shape(self._spec.shape) or (None,) * len(self._axes)
        self._sizes = dict(zip(self._axes, dims, strict=True))
        check_runnable(signature)
        self._signature = signature
        self._upright = upright
        self._batched_outputs: set[str] | None = None
        self.output_keys = list(signature.structured_outputs)

    def __call__(self, path: Path) -> dict[str, Array]:
        """Return the outputs for one file, without their batch axis."""
        channels = self._sizes.get("C", 1) or 3
        feed = self._arrange(read_image(path, channels, upright=self._upright))
        outputs = {key: np.asarray(x) for key, x in self._signature(**{self._key: feed}).items()}
        if self._batched_outputs is None:
            self._batched_outputs = self._find_batched_outputs(feed.shape)
        return {
            key: x[0, ...]
            if x.shape[:1] == (1,) and (x.ndim > 3 or key in self._batched_outputs)
            else x
            for key, x in outputs.items()
        }

    def _arrange(self, pixels: Array) -> Array:
        wanted = self._sizes["H"], self._sizes["W"]
        if not shapes.compatible(wanted, pixels.shape[:2]):
            height, width = ("any" if size is None else size for size in wanted)
            raise ValueError(
                f"the model takes images of height {height} and width {width}, and this one has "
                f"height {pixels.shape[0]} and width {pixels.shape[1]}."
            )
        pixels = _convert(pixels, self._spec.dtype)
        image = pixels.transpose(2, 0, 1) if "CH" in self._axes else pixels
        image = image if "C" in self._axes else image[..., 0]
        return image[None] if "N" in self._axes else image

    def _find_batched_outputs(self, shape: tuple[int, ...]) -> set[str]:
        """Tell a batch of one from, say, a list of boxes that happens to hold one.

        Given the whole shape of the input, only sizes that depend on its pixels stay unknown.
        Outputs of rank 4 or more need no such test: they are batches of images.
        """
        if "N" not in self._axes:
            return set()
        with Graph().as_default():
            outputs = self._signature(**{self._key: placeholder(self._spec.dtype, shape)})
        known = {key: shapes.as_shape(tensor.shape) for key, tensor in outputs.items()}
        return {key for key, dims in known.items() if dims is None or dims[:1] == (1,)}


def _axes_of(spec: TensorSpec) -> str:
    """Return what the input's axes are, as letters: batch (N), height, width and channels."""
    dims = shapes.as_shape(spec.shape)
    if not (spec.dtype.is_floating or (spec.dtype.is_integer and spec.dtype.max >= 255)):
        raise ValueError(
            f"The input {spec.name!r} takes {spec.dtype.name}, which cannot hold pixels."
        )
    if dims is None:
        return "NHWC"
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
    )


def _convert(pixels: Array, dtype: dtypes.DType) -> Array:
    """Floats run from 0 to 1, and uint16 to 65535. Other integers hold 8-bit values."""
    if dtype.is_floating:
        wide = dtypes.float64 if dtype is dtypes.float64 else dtypes.float32
        scale = wide.as_numpy_dtype(1 / np.iinfo(pixels.dtype).max)  # As convert_image_dtype does.
        pixels = pixels * scale
    elif dtype is dtypes.uint16:
        pixels = pixels * np.uint16(257 if pixels.dtype == np.uint8 else 1)
    elif pixels.dtype == np.uint16:
        pixels = pixels >> 8
    return pixels.astype(dtypes.to_numpy(dtype), copy=False)
