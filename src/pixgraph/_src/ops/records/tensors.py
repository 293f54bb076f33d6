"""A tensor as a serialized TensorProto, and back."""

from __future__ import annotations

from pixgraph._src.core import dtypes, tensor_proto
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.records.features import parse_all
from pixgraph._src.proto.tensor_pb2 import TensorProto


def require_data(dtype: DType) -> None:
    if dtype in (dtypes.resource, dtypes.variant):
        raise TypeError(f"a {dtype.name} tensor has no serialized form here.")


@op("SerializeTensor", ["tensor: T"], ["serialized: string"], ["T: type"], shape=lambda _: ())
def SerializeTensor(tensor: Array, *, T: DType) -> bytes:
    """Return `tensor` as a serialized TensorProto."""
    require_data(T)
    return tensor_proto.make_proto(tensor).SerializeToString()


@op("ParseTensor", ["serialized: string"], ["output: out_type"], ["out_type: type"])
def ParseTensor(serialized: Array, *, out_type: DType) -> Array:
    """Return the tensor that a serialized TensorProto holds."""
    require_data(out_type)
    (proto,) = parse_all(serialized, TensorProto)
    if (held := dtypes.as_dtype(proto.dtype)) is not out_type:
        raise ValueError(f"out_type is {out_type.name}, but the tensor is {held.name}.")
    return tensor_proto.make_ndarray(proto)


@ParseTensor.shape
def _(serialized: Operand) -> Shape:
    serialized.with_rank(0)
    return None
