"""What a conversion is told of a signature's inputs: their values, or their shapes."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pixgraph._src.core import shapes
from pixgraph._src.core.inference import Known
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.core.tensor import SymbolicTensor, TensorSpec
from pixgraph._src.models.signatures import Signature
from pixgraph._src.runtime.concrete import conform
from pixgraph._src.survey.propagation import Propagation

_HIGHEST_RANK = 5


@dataclass(frozen=True)
class Input:
    key: str
    tensor: SymbolicTensor
    shape: Shape
    value: Array | None = None  # Set if it becomes a constant.
    is_flagged: bool = False  # By --set or --shape.

    @property
    def is_open(self) -> bool:
        return self.shape is None or None in self.shape

    @property
    def has_open_batch(self) -> bool:
        """The first of [height, width] or [height, width, channels] is no batch."""
        dims = self.shape or ()
        return dims[:1] == (None,) and (len(dims) > 3 or dims[1:2] != (None,))

    def with_one_in_a_batch(self) -> Input:
        return replace(self, shape=(1, *(self.shape or ())[1:])) if self.has_open_batch else self

    @property
    def shape_flag(self) -> str:
        sizes = ["N" if size is None else str(size) for size in self.shape or ()]
        sizes = ["?", *sizes[1:]] if self.has_open_batch and "N" in sizes[1:] else sizes
        return flag("--shape", f"{self.key}={','.join(sizes) or 'N,N,...'}")

    @property
    def set_flag(self) -> str:
        return flag("--set", f"{self.key}=VALUE")


def flag(name: str, argument: str) -> str:
    return f"{name} {shlex.quote(argument)}"


def inputs_of(
    signature: Signature, settings: Mapping[str, Array], given: Mapping[str, Dims]
) -> Iterator[Input]:
    ports = signature._input_ports
    for name, keys in (("--set", settings), ("--shape", given)):
        if unknown := sorted(keys.keys() - ports.keys()):
            raise ValueError(f"{name} names {unknown}, but the inputs are {list(ports)}.")
    for key, (spec, (tensor,)) in ports.items():
        assert isinstance(spec, TensorSpec)
        if key in settings:
            value = np.array(conform(settings[key], spec, repr(key)))
            yield Input(key, tensor, value.shape, value, is_flagged=True)
            continue
        stated = shapes.as_shape(spec.shape)
        if not shapes.compatible(stated, given.get(key)):
            wanted, got = shapes.describe(stated), shapes.describe(given[key])
            raise ValueError(f"Input {key!r} must have shape {wanted}, and --shape gives {got}.")
        shape = shapes.merge(stated, given.get(key))
        shape = _only_rank(signature, tensor) if shape is None else shape
        yield Input(key, tensor, shape, is_flagged=key in given)


def _only_rank(signature: Signature, tensor: SymbolicTensor) -> Shape:
    """ONNX must be told an input's rank. Where the model is silent, its ops may take only one."""
    fitting = [
        shape
        for shape in ((None,) * rank for rank in range(_HIGHEST_RANK + 1))
        if Propagation(signature._subgraph.nodes, {tensor: Known(shape)}).fits
    ]
    return fitting[0] if len(fitting) == 1 else None
