"""The part of tf.data that serving code uses: slice a request, map over it, and batch it again."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes, handles, limits, shapes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import common_shape

_SOURCE = ["Toutput_types: list(type) >= 1", "output_shapes: list(shape) >= 1"]
_ELEMENT = ["output_types: list(type) >= 1", _SOURCE[1]]
_METADATA = 'metadata: string = ""'
_INPUT = "input_dataset: variant"


class Dataset(NamedTuple):
    """Nothing is computed until the elements are asked for, and then one at a time, in order."""

    elements: Callable[[], Iterable[Sequence[Array]]]


def _elements(handle: Array) -> Iterator[Sequence[Array]]:
    return iter(handles.unbox(handle, Dataset).elements())


def _flags(**defaults: bool) -> list[str]:
    return [f"{name}: bool = {str(default).lower()}" for name, default in defaults.items()]


def _dataset(name: str, inputs: list[str], attrs: list[str], **more: Any) -> Callable[[Rule], Op]:
    return op(name, inputs, ["handle: variant"], attrs, shape=lambda *_: (), **more)


@_dataset("TensorDataset", ["components: Toutput_types"], [*_SOURCE, _METADATA], stateful=True)
def TensorDataset(components: list[Array]) -> Array:
    """Return a dataset whose one element is `components`."""
    return handles.box(Dataset(lambda: [components]))


@_dataset(
    "TensorSliceDataset",
    ["components: Toutput_types"],
    [*_SOURCE, *_flags(is_files=False), _METADATA, *_flags(replicate_on_split=False)],
    stateful=True,
)
def TensorSliceDataset(components: list[Array]) -> Array:
    """Return a dataset with an element for each row of `components`."""
    if len({x.shape[:1] for x in components}) > 1 or not components[0].ndim:
        found = [list(x.shape) for x in components]
        raise ValueError(f"components must have the same number of rows, got shapes {found}.")
    rows = range(len(components[0]))
    return handles.box(Dataset(lambda: ([x[row, ...] for x in components] for row in rows)))


def _map(handle: Array, captured: list[Array], *threads: Array, f: Kernel) -> Array:
    """Return a dataset of what `f` makes of each element and of `other_arguments`."""
    return handles.box(Dataset(lambda: (f(*element, *captured) for element in _elements(handle))))


def _define_map(name: str, inputs: list[str], hints: list[str]) -> None:
    attrs = ["f: func", "Targuments: list(type) >= 0", *_ELEMENT]
    attrs += [*_flags(use_inter_op_parallelism=True), *hints, _METADATA]
    _dataset(name, [_INPUT, "other_arguments: Targuments", *inputs], attrs)(_map)


_define_map("MapDataset", [], _flags(preserve_cardinality=False, force_synchronous=False))
_define_map(
    "ParallelMapDataset",
    ["num_parallel_calls: int32"],
    _flags(sloppy=False, preserve_cardinality=False),
)
_define_map(
    "ParallelMapDatasetV2",
    ["num_parallel_calls: int64"],
    [
        'deterministic: string = "default"',
        *_flags(preserve_cardinality=False, use_unbounded_threadpool=False),
    ],
)


@_dataset(
    "BatchDatasetV2",
    [_INPUT, "batch_size: int64", "drop_remainder: bool"],
    [*_flags(parallel_copy=False), *_ELEMENT, _METADATA],
)
def BatchDatasetV2(handle: Array, size: Array, drop_remainder: Array = False) -> Array:
    """Return a dataset that stacks each `batch_size` elements into one."""
    if size.item() < 1:
        raise ValueError(f"batch_size must be positive, got {size}.")

    def stack(parts: Sequence[Array]) -> Array:
        common_shape(Operand("each element of a batch", part.shape) for part in parts)
        limits.check_array([len(parts), *parts[0].shape], parts[0].dtype)
        return np.stack(parts)

    def batches() -> Iterator[list[Array]]:
        elements = _elements(handle)
        while batch := list(itertools.islice(elements, size.item())):
            if len(batch) == size or not drop_remainder:
                yield list(map(stack, zip(*batch, strict=True)))

    return handles.box(Dataset(batches))


BatchDatasetV2.alias(
    "BatchDataset", inputs=BatchDatasetV2.inputs[:2], attrs=BatchDatasetV2.attrs[1:]
)


@_dataset(
    "PrefetchDataset",
    [_INPUT, "buffer_size: int64"],
    [
        *_ELEMENT,
        "slack_period: int = 0",
        *_flags(legacy_autotune=True),
        "buffer_size_min: int = 0",
        _METADATA,
    ],
)
def PrefetchDataset(handle: Array, size: Array) -> Array:
    """Return the same dataset."""
    return handle


@op(
    "DatasetToSingleElement",
    ["dataset: variant"],
    ["components: output_types"],
    [*_ELEMENT, _METADATA],
    stateful=True,
)
def DatasetToSingleElement(handle: Array, *, output_types: Sequence[DType]) -> Sequence[Array]:
    """Return the element of a dataset that has exactly one."""
    found = list(itertools.islice(_elements(handle), 2))
    if len(found) != 1:
        raise ValueError(f"the dataset must have one element, got {'more' if found else 'none'}.")
    if (held := [dtypes.of_numpy(x.dtype) for x in found[0]]) != list(output_types):
        raise ValueError(f"output_types is {list(output_types)}, but the dataset holds {held}.")
    return found[0]


@DatasetToSingleElement.shape
def _(handle: Operand, *, output_shapes: Sequence[shapes.TensorShape]) -> list[Shape]:
    handle.with_rank(0)
    return list(map(shapes.as_shape, output_shapes))
