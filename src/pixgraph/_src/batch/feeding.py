"""Runs a signature on one image, in the form that its input asks for."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from pixgraph._src.batch.choosing import Call
from pixgraph._src.batch.preparing import Preparation, Reader
from pixgraph._src.core import dtypes, shapes
from pixgraph._src.core.composite import RaggedTensor, SparseTensor, SparseTensorSpec
from pixgraph._src.core.errors import InvalidArgumentError
from pixgraph._src.core.inference import Known
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import Shape
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.signatures import Port, check_runnable
from pixgraph._src.runtime.concrete import conform_parts
from pixgraph._src.storage.access import distrusting
from pixgraph._src.survey.propagation import Propagation

# What is tried for an input that does not state its shape, until the nodes that read it agree.
_IMAGE_GUESSES = [
    (*batch, *dims)
    for batch in ([1], [])
    for dims in ((None, None, 3), (None, None, 1), (None, None, 4), (3, None, None))
]
_STRING_GUESSES = [(), (1,)]

Outputs: TypeAlias = dict[str, Any]  # Arrays, and sparse and ragged tensors.


class ImageFunction:
    """A call that takes one image. Making one raises if it cannot be used so."""

    def __init__(self, call: Call, preparation: Preparation, shape: Shape = None) -> None:
        """`shape` takes the place of the one that the input states."""
        self._signature, self._key, self._settings = call
        self._example_key = preparation.example_key
        self._batched_outputs: set[str] | None = None
        self.output_keys = list(self._signature.structured_outputs)
        spec = self._signature._input_ports[self._key].spec
        if not isinstance(spec, TensorSpec):
            raise ValueError(f"The input {self._key!r} is sparse or ragged, so takes no image.")
        self._dtype = spec.dtype
        for key, output in self._signature.structured_outputs.items():
            if output.dtype in (dtypes.resource, dtypes.variant):
                raise ValueError(f"The output {key!r} is a {output.dtype.name}, and not an array.")
        check_runnable(self._signature)

        dims = self._likeliest_shape(shape or shapes.as_shape(spec.shape))
        self.read = Reader(TensorSpec(dims, spec.dtype, self._key), preparation)

    def __call__(self, feed: Array, is_batch: bool) -> Outputs:
        """Return the outputs for what `read` gave, without their batch axis."""
        outputs = self.outputs_for(feed)
        batched = self.batched_outputs(feed.shape) if is_batch else ()
        return {key: unbatched(x, key in batched) for key, x in outputs.items()}

    def outputs_for(self, feed: Array) -> Any:
        try:
            with distrusting(feed):  # A file's bytes may spell a path.
                return self._signature(**{self._key: feed}, **self._settings)
        except InvalidArgumentError as error:
            if self._example_key is None and error.op and "Example" in error.op.type:
                raise ValueError(f"{error} To wrap the file in one, pass --example-key.") from None
            raise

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

    def batched_outputs(self, shape: tuple[int, ...]) -> set[str]:
        """Tell a batch of one from, say, a list of boxes that happens to hold one.

        Given the whole shape of the input, only sizes that depend on its pixels stay unknown.
        """
        if self._batched_outputs is None:
            found, ports = self._follow(shape), self._signature._output_ports
            self._batched_outputs = {key for key, x in ports.items() if _has_one_row(x, found)}
        return self._batched_outputs


def _has_one_row(port: Port, found: Propagation) -> bool:
    parts = [found.known.get(x, x._known) for x in port.tensors]
    if isinstance(port.spec, TensorSpec):
        return parts[0].shape is None or parts[0].shape[:1] == (1,)
    if isinstance(port.spec, SparseTensorSpec):
        return parts[2].value is not None and parts[2].value.tolist()[:1] == [1]
    return parts[1].shape == (2,)


def unbatched(value: Any, batched: bool) -> Any:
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
