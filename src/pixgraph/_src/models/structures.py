"""The nested Python values and specs that TensorFlow 2 stores beside its functions."""

from __future__ import annotations

import collections
import functools
import keyword
from collections.abc import Sequence
from typing import Any

from pixgraph._src.core import composite, dtypes, limits, tensor_proto
from pixgraph._src.core.composite import RaggedTensorSpec, SparseTensorSpec, Spec
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.errors import InvalidArgumentError, UnimplementedError
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import Tensor, TensorSpec
from pixgraph._src.proto.structure_pb2 import StructuredValue, TypeSpecProto

_MOST_RAGGED_AXES = 254


def decode(proto: StructuredValue, depth: int = 0) -> Any:
    """Return the value. Dicts come sorted by key, which is the order of their tensors in a call."""
    if depth > limits.current.nesting_depth:
        raise limits.exceeded("nesting_depth", f"A stored structure nests {depth:,} deep")
    inner = functools.partial(decode, depth=depth + 1)
    kind = proto.WhichOneof("kind")
    value: Any = getattr(proto, kind) if kind else None
    match kind:
        case None | "none_value":
            return None
        case "list_value" | "tuple_value":
            return (list if kind == "list_value" else tuple)(map(inner, value.values))
        case "dict_value":
            return {key: inner(value.fields[key]) for key in sorted(value.fields)}
        case "named_tuple_value":
            pairs = value.values
            return named_tuple(value.name, [x.key for x in pairs], [inner(x.value) for x in pairs])
        case "tensor_spec_value" | "bounded_tensor_spec_value":
            return TensorSpec(value.shape, dtypes.of_enum(value.dtype), value.name or None)
        case "type_spec_value":
            return decode_spec(value)
        case "tensor_shape_value":
            return TensorShape(value)
        case "tensor_dtype_value":
            return dtypes.of_enum(value)
        case "tensor_value" | "numpy_value":
            return tensor_proto.make_ndarray(value)
    return value


def named_tuple(name: str, fields: list[str], items: list[Any]) -> Any:
    name = name if name.isidentifier() and not keyword.iskeyword(name) else "Structure"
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
        return SparseTensorSpec(*_state(proto, TensorShape, DType))
    if proto.type_spec_class != TypeSpecProto.RAGGED_TENSOR_SPEC:
        name = proto.type_spec_class_name or "composite tensor"
        message = f"pixgraph passes dense, sparse and ragged values, and not a {name}."
        raise UnimplementedError(None, None, message)
    spec = RaggedTensorSpec(*_state(proto, TensorShape, DType, int, DType))
    if not 0 <= spec.ragged_rank <= _MOST_RAGGED_AXES:
        raise ValueError(f"A ragged_rank cannot be {spec.ragged_rank}.")
    return spec if spec.ragged_rank else TensorSpec(spec.shape, spec.dtype)


def _state(proto: TypeSpecProto, *kinds: type) -> Sequence[Any]:
    state = decode(proto.type_state)
    if not isinstance(state, tuple | list) or tuple(map(type, state)) != kinds:
        wanted = ", ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"The spec of a sparse or ragged value must hold {wanted}.")
    return state


def check_parts(specs: Sequence[Spec], tensors: Sequence[Tensor]) -> None:
    """Refuse tensors that are not those of values of these specs."""
    parts = [part for spec in specs for part in composite.parts_of(spec)]
    if len(parts) != len(tensors):
        raise ValueError(f"It describes {len(parts)} tensors, and the graph has {len(tensors)}.")
    for part, tensor in zip(parts, tensors, strict=True):
        if tensor.dtype not in (part.dtype, dtypes.unknown):
            raise ValueError(f"It describes a {part.dtype.name}, and the graph has {tensor!r}.")


def joined(spec: Spec, parts: Sequence[Tensor], label: str) -> Any:
    """Put a result together. A model may compute parts that do not fit each other."""
    try:
        return composite.join(spec, parts)
    except ValueError as error:
        raise InvalidArgumentError(
            None, None, f"The parts of {label} do not fit: {error}"
        ) from None
