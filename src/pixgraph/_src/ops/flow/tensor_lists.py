"""TensorFlow 2's TensorList. It is a value: each op returns a new list, and leaves its input."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes, handles, shapes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape, TensorShape
from pixgraph._src.ops.common import INDEX
from pixgraph._src.ops.flow.elements import (
    check_stack,
    concatenated,
    fit,
    pieces,
    places,
    rows_of,
    stacked,
    zeros,
)
from pixgraph._src.ops.flow.vector import Vector

_LIST, _NEW_LIST = "input_handle: variant", "output_handle: variant"
_TENSOR, _SHAPE = "tensor: element_dtype", "element_shape: shape_type"
_DTYPE, _SHAPE_TYPE = "element_dtype: type", f"shape_type: {INDEX}"


class TensorList(NamedTuple):
    dtype: DType
    element_shape: Shape
    size: int = 0
    items: Vector = Vector()
    limit: int = -1

    def put(self, index: int, item: Array) -> TensorList:
        """Return the list with an item set, grown to hold it if need be."""
        fit(self.element_shape, item, self.dtype)
        if index < 0:
            raise ValueError(f"an index must not be negative, got {index}.")
        dtype, shape, size, items, limit = self
        return TensorList(dtype, shape, max(size, index + 1), items.set(index, item), limit)

    def put_all(self, indices: Iterable[int], items: Iterable[Array]) -> TensorList:
        for index, item in zip(indices, items, strict=True):
            self = self.put(index, item)
        return self

    def push(self, item: Array) -> TensorList:
        if self.size == self.limit:
            raise ValueError(f"the list is full, with {self.limit} elements.")
        return self.put(self.size, item)

    def resized(self, size: int) -> TensorList:
        if size < 0:
            raise ValueError(f"a list's size must not be negative, got {size}.")
        items = self.items
        for index in places(self.size)[size:]:
            items = items.set(index, None)
        return self._replace(size=size, items=items)

    def require(self, index: int) -> int:
        if not 0 <= index < self.size:
            raise ValueError(f"index {index} is out of range for a list of {self.size} elements.")
        return index

    def take(self, indices: Iterable[int], hint: Array) -> list[Array]:
        """Return these items, with zeros for those that were never set."""
        items = [self.items.get(self.require(index)) for index in indices]
        if all(item is not None for item in items):
            return items
        shape = shapes.merge(self.element_shape, _as_shape(hint))
        if shapes.count_elements(shape) is None:
            others = (x.shape for x in map(self.items.get, places(self.size)) if x is not None)
            shape = functools.reduce(shapes.merge, others, shape)
        blank = zeros(shape, self.dtype)
        return [blank if item is None else item for item in items]

    def stack(self, indices: Sequence[int], hint: Array) -> Array:
        shape = shapes.merge(self.element_shape, _as_shape(hint))
        check_stack(len(indices), shape, self.dtype)
        return stacked(self.take(indices, hint), shape, self.dtype)

    def zeros_like(self) -> TensorList:
        items = Vector()
        for index in places(self.size):
            if (item := self.items.get(index)) is not None:
                items = items.set(index, handles.zeros_like(item))
        return self._replace(items=items)

    def plus(self, other: TensorList) -> TensorList:
        """Add item to item, as the gradients of a list that is read twice are."""
        if other.size != self.size:
            raise ValueError(f"cannot add lists of {self.size} and {other.size} elements.")
        items = self.items
        for index in places(self.size):
            mine, theirs = items.get(index), other.items.get(index)
            if theirs is not None:
                items = items.set(index, theirs if mine is None else handles.add(mine, theirs))
        shape = shapes.merge(self.element_shape, other.element_shape)
        return self._replace(items=items, element_shape=shape)


def _as_shape(sizes: Array) -> Shape:
    """Read an element shape, in which -1 stands for an unknown size or, by itself, rank."""
    if sizes.ndim != 1 and sizes.tolist() != -1:
        raise ValueError(f"element_shape must be a vector or -1, got {sizes.tolist()}.")
    return tuple(None if size < 0 else size for size in sizes.tolist()) if sizes.ndim else None


def _open(handle: Array, dtype: DType | None = None) -> TensorList:
    items = handles.unbox(handle, TensorList)
    if dtype is not None and dtype is not items.dtype:
        raise ValueError(f"the list holds {items.dtype.name}, and not {dtype.name}.")
    return items


def _hinted(hint: Operand, *outer: int | None) -> Shape:
    if not isinstance(hint.value, list):
        return None
    return (*outer, *(None if size is None or size < 0 else size for size in hint.value))


def _list_op(
    name: str, inputs: Sequence[str], outputs: Sequence[str], *attrs: str, **more: Any
) -> Callable[[Rule], Op]:
    """Its shape rule only informs, and by default says that the result is a scalar."""
    return op(name, inputs, outputs, attrs, **{"shape": lambda *_: (), **more}, self_checking=True)


@_list_op(
    "EmptyTensorList", [_SHAPE, "max_num_elements: int32"], ["handle: variant"], _DTYPE, _SHAPE_TYPE
)
def _(shape: Array, limit: Array, *, element_dtype: DType) -> Array:
    """Return an empty list. A `max_num_elements` of -1 sets no limit."""
    return handles.box(TensorList(element_dtype, _as_shape(shape), limit=limit.item()))


@_list_op(
    "TensorListReserve", [_SHAPE, "num_elements: int32"], ["handle: variant"], _DTYPE, _SHAPE_TYPE
)
def _(shape: Array, size: Array, *, element_dtype: DType) -> Array:
    """Return a list of elements that are not set, and so read as zeros."""
    return handles.box(TensorList(element_dtype, _as_shape(shape)).resized(size.item()))


@_list_op("TensorListFromTensor", [_TENSOR, _SHAPE], [_NEW_LIST], _DTYPE, _SHAPE_TYPE)
def _(tensor: Array, shape: Array, *, element_dtype: DType) -> Array:
    """Return a list of the rows of `tensor`."""
    rows, items = rows_of(tensor), TensorList(element_dtype, _as_shape(shape))
    return handles.box(items.put_all(range(len(rows)), rows))


_SCATTERED = [_TENSOR, "indices: int32", _SHAPE]


@_list_op("TensorListScatter", _SCATTERED, [_NEW_LIST], _DTYPE, _SHAPE_TYPE)
def _scatter(
    tensor: Array, indices: Array, shape: Array, size: Array = -1, *, element_dtype: DType
) -> Array:
    """Return a list with the rows of `tensor` at `indices`."""
    items = TensorList(element_dtype, _as_shape(shape), size=max(int(size), 0))
    targets = indices.tolist() if size == -1 else map(items.require, indices.tolist())
    return handles.box(items.put_all(targets, rows_of(tensor, len(indices))))


_scatter.alias("TensorListScatterV2", inputs=[*_SCATTERED, "num_elements: int32"])


@_list_op(
    "TensorListScatterIntoExistingList", [_LIST, _TENSOR, "indices: int32"], [_NEW_LIST], _DTYPE
)
def _(handle: Array, tensor: Array, indices: Array) -> Array:
    """Return a list with the elements at `indices` set to the rows of `tensor`."""
    return handles.box(_open(handle).put_all(indices.tolist(), rows_of(tensor, len(indices))))


@_list_op("TensorListSplit", [_TENSOR, _SHAPE, "lengths: int64"], [_NEW_LIST], _DTYPE, _SHAPE_TYPE)
def _(tensor: Array, shape: Array, lengths: Array, *, element_dtype: DType) -> Array:
    """Return a list of runs of these `lengths` along the first axis of `tensor`."""
    items = TensorList(element_dtype, _as_shape(shape))
    return handles.box(items.put_all(range(len(lengths)), pieces(tensor, lengths)))


@_list_op(
    "TensorListSetItem",
    [_LIST, "index: int32", "item: element_dtype"],
    [_NEW_LIST],
    _DTYPE,
    "resize_if_index_out_of_bounds: bool = false",
)
def _(handle: Array, index: Array, item: Array, *, resize_if_index_out_of_bounds: bool) -> Array:
    """Return a list with one element set."""
    items, at = _open(handle), index.item()
    return handles.box(items.put(at if resize_if_index_out_of_bounds else items.require(at), item))


@_list_op("TensorListPushBack", [_LIST, _TENSOR], [_NEW_LIST], _DTYPE)
def _(handle: Array, item: Array) -> Array:
    """Return a list with `tensor` added at its end."""
    return handles.box(_open(handle).push(item))


@_list_op(
    "TensorListPushBackBatch",
    ["input_handles: variant", _TENSOR],
    ["output_handles: variant"],
    _DTYPE,
    shape=lambda lists, _: lists.with_rank(1),
)
def _(lists: Array, tensor: Array) -> Array:
    """Return each of a vector of lists with its row of `tensor` added at its end."""
    pairs = zip(rows_of(lists), rows_of(tensor, len(lists)), strict=True)
    return stacked([handles.box(_open(x).push(row)) for x, row in pairs], (), dtypes.variant)


@_list_op(
    "TensorListConcatLists",
    ["input_a: variant", "input_b: variant"],
    ["output: variant"],
    _DTYPE,
    shape=lambda a, b: shapes.merge(a.shape, b.shape),
)
def _(first: Array, second: Array) -> Array:
    """Return each list of `input_a` followed by the one at the same place in `input_b`."""
    joined = np.empty(shapes.merge(first.shape, second.shape), first.dtype)  # type: ignore[type-var]
    for at in np.ndindex(first.shape):
        a, b = _open(first[*at, ...]), _open(second[*at, ...])
        items = a.items
        for index in places(b.size):
            items = items.set(a.size + index, b.items.get(index))
        joined[at] = handles.box(a._replace(size=a.size + b.size, items=items))
    return joined


@_list_op("TensorListResize", [_LIST, "size: int32"], [_NEW_LIST])
def _(handle: Array, size: Array) -> Array:
    """Return a list that is cut to `size`, or extended by elements that are not set."""
    return handles.box(_open(handle).resized(size.item()))


@_list_op("TensorListLength", [_LIST], ["length: int32"])
def _(handle: Array) -> int:
    """Return the number of elements."""
    return _open(handle).size


@_list_op("TensorListElementShape", [_LIST], [_SHAPE], _SHAPE_TYPE, shape=None)
def _(handle: Array) -> list[int] | int:
    """Return the shape of the elements, with -1 for what is unknown."""
    shape = _open(handle).element_shape
    return -1 if shape is None else [-1 if size is None else size for size in shape]


@_list_op(
    "TensorListGetItem",
    [_LIST, "index: int32", "element_shape: Tshape"],
    ["item: element_dtype"],
    _DTYPE,
    f"Tshape: {INDEX} = DT_INT32",
    shape=lambda handle, index, hint: _hinted(hint),
)
def _(handle: Array, index: Array, hint: Array, *, element_dtype: DType) -> Array:
    """Return one element."""
    return _open(handle, element_dtype).take([index.item()], hint)[0]


@_list_op(
    "TensorListPopBack",
    [_LIST, "element_shape: int32"],
    [_NEW_LIST, _TENSOR],
    _DTYPE,
    shape=lambda handle, hint: ((), _hinted(hint)),
)
def _(handle: Array, hint: Array, *, element_dtype: DType) -> tuple[Array, Array]:
    """Return a list without its last element, and that element."""
    if not (items := _open(handle, element_dtype)).size:
        raise ValueError("the list is empty.")
    return handles.box(items.resized(items.size - 1)), items.take([items.size - 1], hint)[0]


@_list_op(
    "TensorListGather",
    [_LIST, "indices: int32", "element_shape: int32"],
    ["values: element_dtype"],
    _DTYPE,
    shape=lambda handle, indices, hint: _hinted(hint, *indices.with_rank(1)),
)
def _(handle: Array, indices: Array, hint: Array, *, element_dtype: DType) -> Array:
    """Stack the elements at `indices`."""
    return _open(handle, element_dtype).stack(indices.ravel().tolist(), hint)


@_list_op(
    "TensorListStack",
    [_LIST, "element_shape: int32"],
    [_TENSOR],
    _DTYPE,
    "num_elements: int = -1",
    shape=lambda _, hint, *, num_elements: _hinted(
        hint, None if num_elements < 0 else num_elements
    ),
)
def _(handle: Array, hint: Array, *, element_dtype: DType, num_elements: int) -> Array:
    """Stack all the elements."""
    items = _open(handle, element_dtype)
    if num_elements not in (-1, items.size):
        raise ValueError(f"the list must have {num_elements} elements, got {items.size}.")
    return items.stack(places(items.size), hint)


def _concatenated(items: TensorList, hint: Shape, lengths: Sequence[int]) -> tuple[Array, Array]:
    """An element that is not set takes its length from the shape, or else from `lengths`."""
    shape = shapes.merge(items.element_shape, hint)
    check_stack(items.size, shape, items.dtype)
    found = list(map(items.items.get, places(items.size)))
    inner = None if shape is None else shape[1:]
    inner = functools.reduce(shapes.merge, (x.shape[1:] for x in found if x is not None), inner)
    for index in (at for at, item in enumerate(found) if item is None):
        fixed = shape[0] if shape else None
        length = lengths[index] if fixed is None and index < len(lengths) else fixed
        found[index] = zeros(None if inner is None else (length, *inner), items.dtype)
    return concatenated(found, inner, items.dtype)


@_list_op(
    "TensorListConcat",
    [_LIST],
    [_TENSOR, "lengths: int64"],
    _DTYPE,
    "element_shape: shape = {unknown_rank: true}",
    shape=lambda *_: (None, (None,)),
)
def _concat(handle: Array, *, element_dtype: DType, element_shape: TensorShape) -> Any:
    """Join the elements along their first axis, and return their lengths too."""
    return _concatenated(_open(handle, element_dtype), shapes.as_shape(element_shape), [])


def _concat_v2(handle: Array, hint: Array, lengths: Array, *, element_dtype: DType) -> Any:
    return _concatenated(_open(handle, element_dtype), _as_shape(hint), lengths.tolist())


_concat.alias(
    "TensorListConcatV2",
    inputs=[_LIST, _SHAPE, "leading_dims: int64"],
    attrs=[_DTYPE, _SHAPE_TYPE],
    kernel=_concat_v2,
)
