"""The nested Python values and specs that TensorFlow 2 stores beside its functions."""

from __future__ import annotations

import collections
import functools
from typing import Any

from pixgraph._src.core import dtypes, tensor_proto
from pixgraph._src.core.composite import RaggedTensorSpec, SparseTensorSpec, Spec
from pixgraph._src.core.errors import UnimplementedError
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.proto.structure_pb2 import StructuredValue, TypeSpecProto


def decode(proto: StructuredValue) -> Any:
    """Return the value. Dicts come sorted by key, which is the order of their tensors in a call."""
    kind = proto.WhichOneof("kind")
    value: Any = getattr(proto, kind) if kind else None
    match kind:
        case None | "none_value":
            return None
        case "list_value" | "tuple_value":
            return (list if kind == "list_value" else tuple)(map(decode, value.values))
        case "dict_value":
            return {key: decode(value.fields[key]) for key in sorted(value.fields)}
        case "named_tuple_value":
            pairs = value.values
            return named_tuple(value.name, [x.key for x in pairs], [decode(x.value) for x in pairs])
        case "tensor_spec_value" | "bounded_tensor_spec_value":
            return TensorSpec(value.shape, value.dtype, value.name or None)
        case "type_spec_value":
            return decode_spec(value)
        case "tensor_shape_value":
            return TensorShape(value)
        case "tensor_dtype_value":
            return dtypes.as_dtype(value)
        case "tensor_value" | "numpy_value":
            return tensor_proto.make_ndarray(value)
    return value


def named_tuple(name: str, fields: list[str], items: list[Any]) -> Any:
    name = name if name.isidentifier() else "Structure"
    return _tuple_type(name, tuple(fields))(*items)


@functools.lru_cache(1024)
def _tuple_type(name: str, fields: tuple[str, ...]) -> Any:
    define: Any = collections.namedtuple
    kind = define(name, fields, rename=True)
    kind.__reduce__ = lambda self: (named_tuple, (name, fields, list(self)))  # No module has it.
    return kind


def encode_spec(spec: RaggedTensorSpec) -> TypeSpecProto:
    state = [
        StructuredValue(tensor_shape_value=spec.shape.as_proto()),
        StructuredValue(tensor_dtype_value=dtypes.to_enum(spec.dtype)),
        StructuredValue(int64_value=spec.ragged_rank),
        StructuredValue(tensor_dtype_value=dtypes.to_enum(spec.row_splits_dtype)),
    ]
    return TypeSpecProto(
        type_spec_class=TypeSpecProto.RAGGED_TENSOR_SPEC,
        type_state={"tuple_value": {"values": state}},
        type_spec_class_name="RaggedTensorSpec",
        num_flat_components=1 + spec.ragged_rank,
    )


def decode_spec(proto: TypeSpecProto) -> Spec:
    if proto.type_spec_class == TypeSpecProto.SPARSE_TENSOR_SPEC:
        return SparseTensorSpec(*decode(proto.type_state))
    if proto.type_spec_class != TypeSpecProto.RAGGED_TENSOR_SPEC:
        name = proto.type_spec_class_name or "composite tensor"
        message = f"pixgraph passes dense, sparse and ragged values, and not a {name}."
        raise UnimplementedError(None, None, message)
    spec = RaggedTensorSpec(*decode(proto.type_state))
    return spec if spec.ragged_rank else TensorSpec(spec.shape, spec.dtype)
