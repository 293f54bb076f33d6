"""Reading and updating parts of a variable."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, kernels
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import op, ops
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.ops.calculus import sum_over_copies
from pixgraph._src.ops.common import INDEX, NUMBERS_OR_QUANTIZED, divide_towards_zero, is_integer
from pixgraph._src.ops.indexing import MASK_ATTRS, MASKS
from pixgraph._src.ops.state.cell import Cell, cell_of, reference_update, resource_update

_INDICES, _INDEX_TYPE = "indices: Tindices", f"Tindices: {INDEX}"
_ORDERED = "{floats, int32, int64}"


@op(
    "ResourceGather",
    ["resource: resource", _INDICES],
    ["output: dtype"],
    ["batch_dims: int = 0", "validate_indices: bool = true", "dtype: type", _INDEX_TYPE],
    stateful=True,
    gives_way=True,
)
def ResourceGather(resource: Array, indices: Array, *, batch_dims: int, dtype: DType) -> Array:
    """Take the slices of a variable at `indices`, along the axis after its `batch_dims`."""
    value, axis = cell_of(resource).read(dtypes.to_numpy(dtype)), np.array(batch_dims, np.int32)
    axis += indices.ndim if batch_dims < 0 else 0
    return kernels.run(ops.GatherV2, value, indices, axis, batch_dims=batch_dims)


@ResourceGather.gradient("resource")
def _(g: Tensor, resource: Tensor, indices: Tensor, *, batch_dims: int) -> Tensor:
    value = ops.ReadVariableOp(resource, dtype=g.dtype)
    axis = ops.Rank(indices) + batch_dims if batch_dims < 0 else batch_dims
    return sum_over_copies(
        g, value, lambda x: ops.GatherV2(x, indices, axis, batch_dims=batch_dims)
    )


@op(
    "ResourceGatherNd",
    ["resource: resource", _INDICES],
    ["output: dtype"],
    ["dtype: type", _INDEX_TYPE],
    stateful=True,
)
def ResourceGatherNd(resource: Array, indices: Array, *, dtype: DType) -> Array:
    """Take the slices of a variable whose indices are along the last axis of `indices`."""
    return kernels.run(ops.GatherNd, cell_of(resource).read(dtypes.to_numpy(dtype)), indices)


def check_rows(value: Array, indices: Array, updates: Array) -> None:
    """Require a slice of `updates` for each index, and that those are rows of `value`."""
    if updates.shape != (wanted := (*indices.shape, *value.shape[1:])):
        raise ValueError(f"the updates must have shape {list(wanted)}, got {list(updates.shape)}.")
    outside = indices[(indices < 0) | (indices >= len(value))]
    if outside.size:
        raise ValueError(f"index {outside[0]} is not in [0, {len(value)}).")


def _combine_rows(value: Array, rows: Array, updates: Array, combine: np.ufunc | None) -> None:
    if combine is None:
        # At a scalar index, NumPy would store a string's array in place of the string.
        value[rows.ravel()] = updates.reshape(rows.size, *value.shape[1:])
    elif combine is np.divide and is_integer(value):
        if not updates.all():
            raise ValueError("cannot divide integers by zero.")
        for at, row in np.ndenumerate(rows):
            value[row] = divide_towards_zero(value[row], updates[at])
    else:
        combine.at(value, rows, updates)


def _define_scatter(verb: str, combine: np.ufunc | None, types: str, what: str) -> None:
    summary = f"{what} the rows of a variable at `indices`."
    locking = f"use_locking: bool = {'false' if combine else 'true'}"

    @reference_update(
        f"Scatter{verb}",
        ["ref: Ref(T)", _INDICES, "updates: T"],
        [f"T: {types}", _INDEX_TYPE, locking],
        summary,
    )
    @resource_update(
        f"ResourceScatter{verb}",
        ["resource: resource", _INDICES, "updates: dtype"],
        [f"dtype: {NUMBERS_OR_QUANTIZED if combine else 'type'}", _INDEX_TYPE],
        summary,
    )
    def _(cell: Cell, indices: Array, updates: Array) -> None:
        value = cell.read(updates.dtype).copy()
        if not updates.ndim:
            updates = np.broadcast_to(updates, (*indices.shape, *value.shape[1:]))
        check_rows(value, indices, updates)
        _combine_rows(value, indices, updates, combine)
        cell.keep(value)


def _define_scatter_nd(verb: str, what: str) -> None:
    summary = f"{what} the slices of a variable that GatherNd would return."
    inputs, policy = [_INDICES, "updates: T"], 'bad_indices_policy: string = ""'
    any_type = ["T: type", _INDEX_TYPE, "use_locking: bool = true", policy]
    numbers = [f"T: {NUMBERS_OR_QUANTIZED}", _INDEX_TYPE, "use_locking: bool = false", policy]

    @reference_update(
        f"ScatterNd{verb}",
        ["ref: Ref(T)", *inputs],
        any_type if verb == "Update" else numbers,
        summary,
    )
    @resource_update(f"ResourceScatterNd{verb}", ["ref: resource", *inputs], any_type, summary)
    def _(cell: Cell, indices: Array, updates: Array, *, bad_indices_policy: str) -> None:
        scatter, value = getattr(ops, f"TensorScatter{verb}"), cell.read(updates.dtype)
        value = kernels.run(scatter, value, indices, updates, bad_indices_policy=bad_indices_policy)
        cell.keep(value)


for _verb, _combine, _types, _what in (
    ("Update", None, "type", "Write `updates` to"),
    ("Add", np.add, NUMBERS_OR_QUANTIZED, "Add `updates` to"),
    ("Sub", np.subtract, NUMBERS_OR_QUANTIZED, "Subtract `updates` from"),
    ("Mul", np.multiply, NUMBERS_OR_QUANTIZED, "Multiply by `updates`"),
    ("Div", np.divide, NUMBERS_OR_QUANTIZED, "Divide by `updates`"),
    ("Min", np.minimum, _ORDERED, "Lower to `updates`"),
    ("Max", np.maximum, _ORDERED, "Raise to `updates`"),
):
    _define_scatter(_verb, _combine, _types, _what)
    if _verb not in ("Mul", "Div"):
        _define_scatter_nd(_verb, _what)

_RANGE = ["begin: Index", "end: Index", "strides: Index", "value: T"]
_SLICING = ["T: type", f"Index: {INDEX}", *MASK_ATTRS]
_WRITES_A_SLICE = "Write `value` to the part of a variable that StridedSlice would return."


@reference_update("StridedSliceAssign", ["ref: Ref(T)", *_RANGE], _SLICING, _WRITES_A_SLICE)
@resource_update(
    "ResourceStridedSliceAssign", ["ref: resource", *_RANGE], _SLICING, _WRITES_A_SLICE
)
def _(cell: Cell, *inputs: Array, **attrs: Any) -> None:
    masks = {mask: attrs[mask] for mask in MASKS}
    value = cell.read(inputs[-1].dtype)
    cell.keep(kernels.run(ops.TensorStridedSliceUpdate, value, *inputs, **masks))
