"""Arrays to TensorProto and back."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from pixgraph._src.core import dtypes, limits
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.proto.tensor_pb2 import TensorProto

# Where a dtype's values are when they are not in tensor_content, and the type of that field.
_FIELDS: dict[str, tuple[str, npt.DTypeLike]] = {
    "float16": ("half_val", np.int32),
    "bfloat16": ("half_val", np.int32),
    "float32": ("float_val", np.float32),
    "float64": ("double_val", np.float64),
    "complex64": ("scomplex_val", np.float32),
    "complex128": ("dcomplex_val", np.float64),
    "int64": ("int64_val", np.int64),
    "uint32": ("uint32_val", np.uint32),
    "uint64": ("uint64_val", np.uint64),
    "bool": ("bool_val", np.bool_),
    "string": ("string_val", object),
}


_MOST_AXES = 64  # NumPy's.
_MOST_WRITTEN_AT_ONCE = 1 << 12  # Elements. Shape inference looks at small constants' values.


class Abridged:
    """A constant whose last stated value stands for all the rest. It is written out when needed."""

    def __init__(self, stated: npt.NDArray[Any], shape: tuple[int, ...]) -> None:
        self.stated, self.shape = stated, shape
        self.dtype, self.size = stated.dtype, math.prod(shape)

    @cached_property
    def whole(self) -> npt.NDArray[Any]:
        values = np.full(self.size, self.stated[-1:])
        values[: len(self.stated)] = self.stated
        values.flags.writeable = False
        return values.reshape(self.shape)


def check_usable(constant: npt.NDArray[Any] | Abridged) -> None:
    """Refuse what `read_constant` gave if it is too large to compute with, or to copy."""
    limits.check_array(constant.shape, constant.dtype)
    if constant.dtype != object:
        return
    if isinstance(constant, Abridged):
        limits.check_strings(constant.stated, len(constant.stated[-1]) * constant.size)
    elif constant.size > 1 and not any(constant.strides):
        limits.check_bytes(len(constant.flat[0]) * constant.size, "the strings")


def usable(constant: npt.NDArray[Any] | Abridged) -> npt.NDArray[Any]:
    check_usable(constant)
    return constant.whole if isinstance(constant, Abridged) else constant


def make_proto(constant: npt.NDArray[Any] | Abridged) -> TensorProto:
    array = usable(constant)
    dtype = dtypes.of_numpy(array.dtype)
    proto = TensorProto(
        dtype=dtypes.to_enum(dtype), tensor_shape=TensorShape(array.shape).as_proto()
    )
    if dtype is dtypes.string:
        proto.string_val.extend(array.flat)
    elif not array.dtype.hasobject:  # A handle means nothing outside this process.
        proto.tensor_content = array.tobytes()
    return proto


def make_ndarray(proto: TensorProto) -> npt.NDArray[Any]:
    """Return the value of a TensorProto, as a read-only array."""
    return usable(read_constant(proto))


def read_constant(proto: TensorProto) -> npt.NDArray[Any] | Abridged:
    """As `make_ndarray`, but it takes little more memory than the message, whatever that claims."""
    dtype = dtypes.of_enum(proto.dtype)
    shape = tuple(dim.size for dim in proto.tensor_shape.dim)
    if dtype is dtypes.string:
        limits.check_axes_of_strings(len(shape))
    if len(shape) > _MOST_AXES:
        raise ValueError(f"a tensor has at most {_MOST_AXES} axes, got {len(shape)}.")
    if proto.tensor_shape.unknown_rank or min(shape, default=0) < 0:
        raise ValueError(f"a tensor's shape must be fully known, got {list(shape)}.")
    count = math.prod(shape)
    if (count or math.prod(filter(None, shape))) * dtype.size >= 1 << 63:
        raise ValueError(f"no tensor can have the shape {list(shape)}.")
    if dtype in (dtypes.resource, dtypes.variant):  # Such a constant loads, and no op takes it.
        return np.broadcast_to(np.array((None,), dtypes.to_numpy(dtype)), shape)
    if content := proto.tensor_content:
        values = _from_content(content, dtype, count)
    else:
        values = _from_field(proto, dtype)[:count]
    if count > len(values) == 1:
        return np.broadcast_to(values[0:1].reshape(()), shape)  # Costs no memory, however large.
    if count > len(values):
        abridged = Abridged(values, shape)
        return abridged if count > _MOST_WRITTEN_AT_ONCE else abridged.whole
    values.flags.writeable = False
    return values.reshape(shape)


def _from_content(content: bytes, dtype: dtypes.DType, count: int) -> npt.NDArray[Any]:
    if dtype is dtypes.string:
        return np.array(_split_strings(content, count), dtype=object)
    if len(content) != count * dtype.size:
        raise ValueError(
            f"a tensor of {count} {dtype.name} values needs {count * dtype.size} bytes, "
            f"got {len(content)}."
        )
    return np.frombuffer(content, dtypes.to_numpy(dtype))


def _from_field(proto: TensorProto, dtype: dtypes.DType) -> npt.NDArray[Any]:
    """Return the typed values, or a single zero if there are none."""
    values = typed_values(proto, dtype)
    if len(values):
        return values
    return np.array([b""], dtype=object) if values.dtype.hasobject else np.zeros(1, values.dtype)


def typed_values(proto: TensorProto, dtype: dtypes.DType) -> npt.NDArray[Any]:
    """Return what is in the field for `dtype`, however much the shape calls for."""
    field, field_type = _FIELDS.get(dtype.name, ("int_val", np.int32))
    target = dtypes.to_numpy(dtype)
    values = np.fromiter(getattr(proto, field), field_type)
    if proto.float8_val:
        return np.frombuffer(proto.float8_val, target)
    if field == "half_val":
        return values.astype(np.uint16).view(target)
    return values.view(target) if dtype.is_complex else values.astype(target, copy=False)


def _split_strings(content: bytes, count: int) -> list[bytes]:
    """Split `count` varint lengths, followed by the bytes of all the strings."""
    lengths: list[int] = []
    position = length = shift = 0
    while len(lengths) < count and position < len(content) and shift < 64:
        byte = content[position]
        position += 1
        length |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            lengths.append(length)
            length = shift = 0
    if len(lengths) != count or position + sum(lengths) != len(content):
        raise ValueError(f"the {len(content)} bytes of a tensor do not hold {count} strings.")
    strings = []
    for length in lengths:
        strings.append(content[position : position + length])
        position += length
    return strings
