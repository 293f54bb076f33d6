"""Runs a signature on one image, in the form that its input asks for."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch.choosing import Call
from pixgraph._src.batch.values import example
from pixgraph._src.core import dtypes, shapes
from pixgraph._src.core.composite import RaggedTensor, SparseTensor, SparseTensorSpec
from pixgraph._src.core.errors import InvalidArgumentError
from pixgraph._src.core.inference import Known
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import Shape, describe
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.signatures import Port, check_runnable
from pixgraph._src.runtime.concrete import conform_parts
from pixgraph._src.storage.images import read_image
from pixgraph._src.survey.propagation import Propagation

_CHANNEL_COUNTS = (1, 2, 3, 4)
# What is tried for an input that does not state its shape, until the nodes that read it agree.
_IMAGE_GUESSES = [
    (*batch, *dims)
    for batch in ([1], [])
    for dims in ((None, None, 3), (None, None, 1), (None, None, 4), (3, None, None))
]
_STRING_GUESSES = [(), (1,)]


class ImageFunction:
    """A call that takes one image. Making one raises if it cannot be used so."""

    def __init__(self, call: Call, *, upright: bool, example_key: str | None) -> None:
        self._signature, self._key, self._settings = call
        self._upright, self._example_key = upright, example_key
        self._batched_outputs: set[str] | None = None
        self.output_keys = list(self._signature.structured_outputs)
        spec = self._signature._input_ports[self._key].spec
        if not isinstance(spec, TensorSpec):
            raise ValueError(f"The input {self._key!r} is sparse or ragged, so takes no image.")
        self._dtype = spec.dtype
        if example_key is not None and spec.dtype is not dtypes.string:
            raise ValueError(
                f"--example-key is for a string input, and {self._key!r} takes {spec.dtype.name}."
            )
        for key, output in self._signature.structured_outputs.items():
            if output.dtype in (dtypes.resource, dtypes.variant):
                raise ValueError(f"The output {key!r} is a {output.dtype.name}, and not an array.")
        check_runnable(self._signature)

        dims = self._likeliest_shape(shapes.as_shape(spec.shape))
        self._axes = _axes_of(TensorSpec(dims, spec.dtype, self._key))
        self._sizes = dict(zip(self._axes, dims or (), strict=True))

    def __call__(self, path: Path) -> dict[str, Any]:
        """Return the outputs for one file, without their batch axis."""
        feed = self._contents(path) if self._dtype is dtypes.string else self._pixels(path)
        try:
            outputs = self._signature(**{self._key: feed}, **self._settings)
        except InvalidArgumentError as error:
            if self._example_key is None and error.op and "Example" in error.op.type:
                raise ValueError(f"{error} To wrap the file in one, pass --example-key.") from None
            raise
        if self._batched_outputs is None:
            self._batched_outputs = self._find_batched_outputs(feed.shape)
        return {key: _unbatched(x, key in self._batched_outputs) for key, x in outputs.items()}

    def _contents(self, path: Path) -> Array:
        data = path.read_bytes()
        if self._example_key is not None:
            data = example({self._example_key: [data]})
        return np.array(data, object).reshape([1] * len(self._axes))

    def _pixels(self, path: Path) -> Array:
        pixels = read_image(path, self._sizes.get("C", 1) or 3, upright=self._upright)
        wanted = self._sizes["H"], self._sizes["W"]
        if not shapes.compatible(wanted, pixels.shape[:2]):
            height, width = ("any" if size is None else size for size in wanted)
            raise ValueError(
                f"the model takes images of height {height} and width {width}, and this one has "
                f"height {pixels.shape[0]} and width {pixels.shape[1]}."
            )
        pixels = _convert(pixels, self._dtype)
        image = pixels.transpose(2, 0, 1) if "CH" in self._axes else pixels
        image = image if "C" in self._axes else image[..., 0]
        return image[None] if "N" in self._axes else image

    def _likeliest_shape(self, stated: Shape) -> Shape:
        """Where the rank or the channels are left open, see what the network makes of each."""
        guesses: list[Any] = [stated]
        if self._dtype is dtypes.string and stated is None:
            guesses = _STRING_GUESSES if self._example_key is None else _STRING_GUESSES[::-1]
        elif stated is None:
            guesses = _IMAGE_GUESSES
        elif stated[1:] == (None, None, None) and self._dtype is not dtypes.string:
            guesses = [(stated[0], *dims[1:]) for dims in _IMAGE_GUESSES if len(dims) == 4]
        fits = (dims for dims in guesses if len(guesses) == 1 or self._follow(dims).fits)
        likeliest: Shape = next(fits, guesses[0])
        return likeliest

    def _follow(self, shape: Shape) -> Propagation:
        ports = self._signature._input_ports
        given = {ports[self._key].tensors[0]: Known(shape)}
        for key, value in self._settings.items():
            parts = conform_parts(value, ports[key].spec, key)
            given.update(zip(ports[key].tensors, (Known(x.shape) for x in parts), strict=True))
        return Propagation(self._signature._subgraph.nodes, given)

    def _find_batched_outputs(self, shape: tuple[int, ...]) -> set[str]:
        """Tell a batch of one from, say, a list of boxes that happens to hold one.

        Given the whole shape of the input, only sizes that depend on its pixels stay unknown.
        """
        if "N" not in self._axes:
            return set()
        shapes_found, ports = self._follow(shape), self._signature._output_ports
        return {key for key, port in ports.items() if _has_one_row(port, shapes_found)}


def _has_one_row(port: Port, found: Propagation) -> bool:
    parts = [found.known.get(x, x._known) for x in port.tensors]
    if isinstance(port.spec, TensorSpec):
        return parts[0].shape is None or parts[0].shape[:1] == (1,)
    if isinstance(port.spec, SparseTensorSpec):
        return parts[2].value is not None and parts[2].value.tolist()[:1] == [1]
    return parts[1].shape == (2,)


def _unbatched(value: Any, batched: bool) -> Any:
    if isinstance(value, RaggedTensor):
        if not (batched and value.shape[0] == 1):
            return value
        return value.values if isinstance(value.values, RaggedTensor) else np.asarray(value.values)
    if isinstance(value, SparseTensor):
        if not (batched and len(value.shape) > 1):
            return value
        return SparseTensor(value.indices[:, 1:], value.values, value.dense_shape[1:])
    array = np.asarray(value)
    # An output of rank 4 or more is a batch of images, whatever else is known.
    return array[0, ...] if array.shape[:1] == (1,) and (batched or array.ndim > 3) else array


def _axes_of(spec: TensorSpec) -> str:
    """Return what the input's axes are, as letters: batch (N), height, width and channels."""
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
