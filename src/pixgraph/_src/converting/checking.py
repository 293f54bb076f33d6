"""Runs a model and its conversion on one image, to see how far apart they are."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.batch.choosing import Call
from pixgraph._src.batch.feeding import ImageFunction
from pixgraph._src.batch.preparing import Preparation
from pixgraph._src.converting.parts import Source
from pixgraph._src.core import composite, dtypes, limits, shapes
from pixgraph._src.core.composite import Spec
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.signatures import key_for
from pixgraph._src.storage.images import read_image

# From the inputs by key to the outputs by key.
Runner = Callable[[Mapping[str, Any]], Mapping[str, Any]]


class Difference(NamedTuple):
    """`largest` is infinite where shapes, strings or the places of NaNs differ."""

    key: str
    largest: float
    magnitude: float  # Of the original's largest value.


class Check:
    """Making one runs the original, so that a wrong image is found before anything is written."""

    def __init__(
        self,
        source: Source,
        image: Path,
        preparation: Preparation,
        sizes: Mapping[str, shapes.Shape],
    ) -> None:
        # The usual backend shares its lowering with the ONNX file, and so would share its faults.
        part = source._replace(backend="reference").start()
        specs = {key: part.signature._input_ports[key].spec for key in part.inputs}
        if not specs:
            raise ValueError("--check needs an input for the image, and the model has none.")
        named = [x for name in source.inputs for x in (name, key_for(name)) if x in specs]
        key = max([*named, *specs], key=lambda x: _likeness(specs[x]))  # The first, of equals.
        self.signature_key = part.key
        spec, shape = specs.pop(key), sizes.get(key, sizes.get(""))
        others = {x: _made_up(x, own, sizes.get(x)) for x, own in specs.items()}
        call = Call(part.signature, key, part.settings | others)
        of_one = (1, *shape[1:]) if shape and len(shape) == 4 else shape
        function = ImageFunction(call, preparation, of_one)
        if preparation.size is None and spec.dtype is not dtypes.string:  # Any picture will do.
            height, width, _ = read_image(image, 1, upright=True).shape
            size = function.read.fitting_size((height, width))
            function = ImageFunction(call, preparation._replace(size=size), of_one)
        feed, is_batch = function.read(image)
        self._inputs = others | {key: feed.repeat(shape[0] or 1, 0) if is_batch and shape else feed}
        self._specs = part.signature.structured_outputs
        self._expected = function.outputs_for(self._inputs[key])

    def differences(self, run: Runner) -> Iterator[Difference]:
        results = run(self._inputs)
        for key, spec in self._specs.items():
            wanted, got = (composite.split(spec, x[key]) for x in (self._expected, results))
            pairs = [
                _compared(np.asarray(a), np.asarray(b)) for a, b in zip(wanted, got, strict=True)
            ]
            yield Difference(key, *map(max, zip(*pairs, strict=True)))


def _likeness(spec: Spec) -> int:
    """Tell how much an input looks like an image, or like the bytes of its file."""
    if not isinstance(spec, TensorSpec):
        return 0
    if spec.shape.rank is None or spec.dtype is dtypes.string:
        return 2
    if spec.shape.rank not in (3, 4):
        return 1
    return 3 if spec.shape.as_list()[-1] in (None, 1, 3, 4) else 2


def _made_up(key: str, spec: Spec, shape: shapes.Shape) -> Array:
    """Both models get the same numbers, so any will do that they take."""
    if not isinstance(spec, TensorSpec) or spec.dtype is dtypes.string:
        raise ValueError(f"--check has no value for {key!r}. Make it a constant with --set.")
    warnings.warn(
        f"--check gives the input {key!r} made-up numbers. --set gives it others.", stacklevel=1
    )
    sizes = [size or 1 for size in shape or shapes.as_shape(spec.shape) or ()]
    limits.check_array(sizes, np.float64)
    fractions = np.random.default_rng(0).uniform(0.5, 1, sizes)
    one_or_false = 1 if spec.dtype.is_integer else 0  # So a flag such as `is_training` is off.
    values = fractions if spec.dtype.is_floating else np.full(sizes, one_or_false)
    return values.astype(dtypes.to_numpy(spec.dtype))


def _compared(wanted: Array, got: Array) -> tuple[float, float]:
    if wanted.shape != got.shape or wanted.dtype == object:
        return 0.0 if np.array_equal(wanted, got) else math.inf, 0.0
    wanted, got = wanted.astype(complex), got.astype(complex)
    differs = (wanted != got) & ~(np.isnan(wanted) & np.isnan(got))
    gaps = np.nan_to_num(np.abs(wanted[differs] - got[differs]), nan=math.inf, posinf=math.inf)
    return float(gaps.max(initial=0)), float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
